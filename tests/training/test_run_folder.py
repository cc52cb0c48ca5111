"""What a run writes, what it leaves alone, and how later commands use its record."""

import json
import shutil
import warnings
import zipfile

import pytest
import torch

from tests.helpers import FIXTURES, TINY, contents, rows, write_dataset, write_text
from tests.training.saboteurs import PLUGIN
from wheatdet.jobs.pack import images_for_packing
from wheatdet.models.model_file import read_model


@pytest.fixture
def unsplit(tmp_path):
    return write_dataset(tmp_path / "set", train=10)


def names_in(run, split):
    return {x["image"] for x in rows(run / "split.csv") if x["split"] == split}


def test_a_project_s_own_files_are_never_replaced(cli, tiny, tmp_path):
    write_text(tmp_path / "run/config.yaml", "mine: true")
    write_text(tmp_path / "run/metrics.csv", "a,b")
    before = contents(tmp_path / "run")
    for overwrite in ("false", "true"):
        assert "config.yaml" in cli("train", *tiny, f"overwrite={overwrite}", status=2)
        assert contents(tmp_path / "run") == before


def test_overwriting_keeps_what_the_user_added(cli, tiny, tmp_path):
    cli("train", *tiny, "epochs=1")
    (old_log,) = (run := tmp_path / "run").glob("tensorboard/events.*")
    mine = [write_text(run / x, "mine") for x in ("notes.txt", "tensorboard/a.txt", "good.ckpt")]
    cli("train", *tiny, "epochs=1", "seed=1", "overwrite=true")
    assert [x.read_text() for x in mine] == ["mine\n"] * 3 and not old_log.exists()
    assert read_model(run).info.provenance["seed"] == 1


def test_a_run_does_not_replace_the_model_that_it_starts_from(cli, tiny, tiny_run, tmp_path):
    cli("train", *tiny, "epochs=1")
    before = contents(run := tmp_path / "run")
    assert "input" in cli("train", *tiny_run, f"init={run}", "overwrite=true", status=2)
    assert contents(run) == before


@pytest.mark.parametrize("how", ["data.val_share=0.4", "data.hold_out=[site1]"])
def test_evaluate_and_pack_use_the_run_s_own_split(cli, unsplit, tmp_path, how):
    run = tmp_path / "run"
    cli("train", *TINY, f"data.root={unsplit}", f"run_dir={run}", "epochs=1", "seed=3", how)
    val = names_in(run, "val")
    assert len(val) >= 4 and len(val | names_in(run, "train")) == 10

    moved = shutil.move(unsplit, tmp_path / "moved")
    alone = shutil.copy(run / "model.safetensors", tmp_path / "alone.safetensors")
    for number, model in enumerate((run, alone)):
        out = tmp_path / f"scores{number}"
        cli("evaluate", "--model", model, "--data", moved, "--out", out)
        assert json.loads((out / "metrics.json").read_text())["images"] == len(val)
        assert {x.name for x in images_for_packing(read_model(model), moved, None, None)[1]} == val


def test_checkpoints_name_no_folder(cli, tiny_run, small_set, demo_model, tmp_path):
    cli("train", *tiny_run, "epochs=1", f"init={demo_model}")
    for name in ("last.ckpt", "best.ckpt", "model.safetensors"):
        data = (tmp_path / "run" / name).read_bytes()
        assert not [x for x in (tmp_path, small_set, FIXTURES) if str(x).encode() in data]


def test_the_caller_s_warnings_are_as_they_were(cli, tiny):
    cli("train", *tiny, "epochs=1")  # libraries add filters of their own as they are imported
    before = list(warnings.filters)
    cli("train", *tiny, "epochs=1", "overwrite=true")
    assert warnings.filters == before


def test_a_run_is_packed_at_its_end(cli, tiny, tmp_path):
    assert "packed with" in cli("train", *tiny, "epochs=1", "pack=true")
    assert read_model(tmp_path / "run").graph


def test_a_run_that_cannot_pack_says_so(cli, tiny, tmp_path, monkeypatch):
    def fail(*_):
        raise RuntimeError("an operator has no ONNX form\nand a long trace")

    monkeypatch.setattr("wheatdet.jobs.pack.export_graph", fail)
    said = cli("train", *tiny, "epochs=1", "pack=true")
    assert "slower on a CPU: an operator has no ONNX form\n" in said and "long trace" not in said
    assert read_model(tmp_path / "run").graph is None


def test_a_run_that_0_1_0_left_unfinished_resumes(cli, tmp_path):
    zipfile.ZipFile(FIXTURES / "format1_folders.zip").extractall(tmp_path)
    run, data = tmp_path / "run", tmp_path / "labels.csv"
    stopped, logged = torch.load(run / "last.ckpt"), rows(run / "metrics.csv")
    cli("train", f"resume={run}", f"data.root={data}", PLUGIN, "pack=false")
    ended = torch.load(run / "last.ckpt")
    assert (stopped["global_step"], ended["global_step"]) == (6, 15)
    assert all(
        x.items() <= y.items() for x, y in zip(logged, rows(run / "metrics.csv"), strict=False)
    )
    cli("evaluate", "--model", run, "--data", data, "--out", tmp_path / "scores")
    scores = json.loads((tmp_path / "scores/metrics.json").read_text())
    assert scores["images"] == len(names_in(run, "val"))


def test_the_format_1_checkpoint_resumes(cli, demo, tmp_path):
    (run := tmp_path / "run").mkdir()
    shutil.copy(FIXTURES / "format1.ckpt", run / "last.ckpt")
    cli("train", f"resume={run}", f"data.root={demo}", "pack=false")
    assert (
        read_model(run).info.architecture == read_model(FIXTURES / "format1.ckpt").info.architecture
    )
