import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch

import wheatdet
from tests.helpers import FIXTURES, field
from tests.shared import SHARED, needs_shared
from wheatdet.data.boxes import ious
from wheatdet.models.build import load_detector
from wheatdet.models.model_file import BUNDLED, FORMAT_VERSION, read_model


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def rewritten(source, target, **changes):
    model = read_model(source)
    metadata = {"wheatdet": json.dumps(json.loads(model.info.to_json()) | changes)}
    safetensors.numpy.save_file(model.weights, target, metadata)
    return target


def test_format_1_model_still_counts():
    image, boxes = field()
    assert wheatdet.load(FIXTURES / "format1.safetensors").count(image).count == len(boxes)


def test_format_1_checkpoint_still_opens():
    model = read_model(FIXTURES / "format1.ckpt")
    assert load_detector(model).architecture.channels == 16
    assert set(model.info.thresholds) == {"count", "wda"}


def test_saving_changes_nothing(demo_model, tmp_path):
    model = read_model(demo_model)
    model.save(tmp_path / "model.safetensors")
    again = read_model(tmp_path)
    assert (again.info, again.graph) == (model.info, model.graph)
    assert all(np.array_equal(again.weights[name], x) for name, x in model.weights.items())


@pytest.mark.parametrize("name", ["format1.safetensors", "format1.ckpt"])
@pytest.mark.parametrize("share", [0, 0.001, 0.9])
def test_truncated_files_are_named(name, share, tmp_path):
    data = (FIXTURES / name).read_bytes()
    (tmp_path / name).write_bytes(data[: int(share * len(data))])
    with pytest.raises(
        wheatdet.UserError, match=r"is not a wheatdet (model, or|checkpoint: it) is truncated"
    ):
        read_model(tmp_path / name)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": FORMAT_VERSION + 1}, "Upgrade wheatdet"),
        ({"_target_": "os.getcwd"}, "not a wheatdet model"),
        ({"scale": 0}, "not positive"),
    ],
)
def test_foreign_metadata(demo_model, tmp_path, changes, message):
    with pytest.raises(wheatdet.UserError, match=message):
        read_model(rewritten(demo_model, tmp_path / "x.safetensors", **changes))


def test_a_checkpoint_runs_no_code(tmp_path):
    torch.save({"wheatdet": Trap(tmp_path / "ran")}, tmp_path / "x.ckpt")
    with pytest.raises(wheatdet.UserError, match="plain data"):
        read_model(tmp_path / "x.ckpt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("name", "size"), [("bundled", 16e6), ("fast", 5e6)])
def test_a_bundled_model_is_small_and_ready_for_onnx_runtime(name, size):
    assert BUNDLED[name].stat().st_size <= size and read_model(name).graph


def test_a_run_called_fast_keeps_its_name(demo_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fast").mkdir()
    assert read_model("fast").path == BUNDLED["fast"]
    read_model(demo_model).save(tmp_path / "fast/model.safetensors")
    assert read_model("fast").fingerprint() == read_model(demo_model).fingerprint()


@pytest.mark.parametrize("name", ["format1.safetensors", "format1.ckpt", None])
def test_a_damaged_file_is_refused(name, demo_model, tmp_path):
    data = bytearray((FIXTURES / name).read_bytes() if name else read_model(demo_model).to_bytes())
    middle = len(data) // 2
    if name:  # a lost block
        data[middle : middle + 2**16] = bytes(2**16)
    else:  # today's files have a checksum, which shows one bit
        data[middle] ^= 1
    (path := tmp_path / (name or "x.safetensors")).write_bytes(data)
    with pytest.raises(wheatdet.UserError, match="is damaged: its content is not what was saved"):
        read_model(path)


def test_the_bundled_model_finds_wheat():
    image, truth = field((1024, 1024), 40)
    count = wheatdet.load().count(image)
    assert abs(count.count - len(truth)) <= 1 and count.status == "ok"
    assert np.mean(ious(truth, count.boxes).max(axis=1) > 0.5) > 0.9


@needs_shared
def test_the_bundled_model_s_accuracy_on_real_wheat(cli, tmp_path):
    cli("evaluate", "--data", SHARED / "gwhd", "--split", "val", "--out", tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text())["wda"] > 0.775
