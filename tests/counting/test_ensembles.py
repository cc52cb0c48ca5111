import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import wheatdet
from tests.helpers import field, rows, write_dataset, write_field, write_text
from wheatdet.counting import ensemble
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.fusion import fuse
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.sources import Photo
from wheatdet.data.boxes import Detections, as_boxes, ious
from wheatdet.models.ensembles import joined
from wheatdet.models.model_file import read_model


@pytest.fixture
def other(demo_model, tmp_path):
    """The same network, at another scale and threshold."""
    model = read_model(demo_model)
    info = replace(model.info, scale=0.44, thresholds={"count": 0.3, "wda": 0.3})
    replace(model, info=info).save(path := tmp_path / "other.safetensors")
    return path


@pytest.mark.parametrize("seed", range(4))
def test_fusion_is_the_plain_greedy_one(seed):
    rng = np.random.default_rng(seed)
    corners = [rng.uniform(0, 150, (n, 2)) for n in rng.integers(0, 200, 3)]
    views = [
        Detections(as_boxes(np.c_[x, x + 25]), rng.uniform(0.1, 1, len(x)).astype("f"))
        for x in corners
    ]
    left = sorted(
        ((s, n, *b) for n, x in enumerate(views) for b, s in zip(x.boxes, x.scores, strict=True)),
        reverse=True,
    )
    left, expected = np.array(left), []
    while len(left):
        same = ious(left[:1, 2:], left[:, 2:])[0] > 0.5
        own, left = left[same], left[~same]
        score = sum(own[own[:, 1] == n, 0].max(initial=0) for n in range(3)) / 3
        expected.append([*np.average(own[:, 2:], axis=0, weights=own[:, 0]), score])
    found = fuse(views)
    np.testing.assert_allclose(np.c_[found.boxes, found.scores], expected, atol=1e-3)


def test_each_member_has_its_own_scale_and_threshold(demo_model, monkeypatch):
    """Both find the same heads, but one scores them far lower, at half the size."""
    model, seen = read_model(demo_model), []
    strengths = np.linspace(0.1, 0.9, 9, dtype="f")

    def make_engine(own, _):
        def engine(pixels):
            seen.append(pixels.shape[1])
            boxes = as_boxes([(x, 0.1, x + 0.05, 0.2) for x in strengths]) * pixels.shape[1]
            return Detections(boxes, strengths * own.info.thresholds["count"] / 0.45)

        engine.name, engine.workers = "", 1
        return engine

    monkeypatch.setattr(ensemble, "make_engine", make_engine)
    members = [
        replace(
            model, info=replace(model.info, scale=x, thresholds=dict.fromkeys(("count", "wda"), y))
        )
        for x, y in ((0.25, 0.1), (0.5, 0.45))
    ]
    found = HeadCounter(joined(members)).count(Photo(field()[0]), GroundScale(model.info.gsd_mm))
    assert seen == [256, 128]
    np.testing.assert_allclose(np.sort(found.boxes[:, 0]), strengths[4:] * 512, atol=0.01)


def test_a_model_with_itself_counts_as_it_does_alone():
    image = field((1024, 1024), 40)[0]
    alone, twice = (wheatdet.load(x, scale="native").count(image) for x in ("fast", ["fast"] * 2))
    assert alone.count == twice.count > 5


def test_results_remember_their_ensemble(cli, demo_model, other, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = [len(write_field(tmp_path / "in/a.jpg"))]
    cli("count", "in", "--model", demo_model, "--model", other, "--out", "out")
    truth.append(len(write_field(tmp_path / "in/b.jpg", heads=7, seed=1)))
    cli("count", "--resume", "--out", "out")
    cli("count", "--resume", "--model", other, "--model", demo_model, "--out", "out")
    assert "model changed" in cli("count", "--resume", "--model", other, "--out", "out", status=2)
    heads = [int(x["heads"]) for x in rows(tmp_path / "out/counts.csv")]
    assert heads == pytest.approx(truth, abs=1)
    assert "an ensemble of" in (tmp_path / "out/report.html").read_text("utf-8")
    assert [
        x.heads for x in wheatdet.load([other, demo_model]).count("in", out="own").images
    ] == heads


def test_an_ensemble_is_evaluated_and_calibrated(cli, demo_model, other, tmp_path):
    both, data = (
        ("--model", demo_model, "--model", other),
        write_dataset(tmp_path / "d", 384, (6,), val=4),
    )
    cli("evaluate", *both, "--data", data, "--out", tmp_path / "scores")
    assert json.loads((tmp_path / "scores/metrics.json").read_text())["wda"] > 0.8
    table = write_text(data / "counts.txt", "image,heads", *(f"val{n}.jpg,5" for n in range(4)))
    cli("calibrate", table, *both, "--out", stored := tmp_path / "both.safetensors")
    other.unlink()
    assert sum(x.count for x in wheatdet.load(stored).count(data / "images").values()) == 20
    assert "ensemble" in cli("export", "--model", stored, "--out", tmp_path / "x.onnx", status=2)


def test_the_count_lies_between_the_members_where_they_disagree(demo_model, monkeypatch):
    """Each is sure of another half of the heads, so no mean score reaches the threshold."""
    model, halves = read_model(demo_model), iter((0, 1))
    boxes = as_boxes([(x, 9, x + 20, 29) for x in range(0, 250, 25)])

    def make_engine(*_):
        scores = (
            np.where(np.arange(10) % 2 == next(halves), 1.1, 0.2) * model.info.thresholds["count"]
        )
        engine = partial(lambda found, _: found, Detections(boxes, scores.astype("f")))
        engine.name, engine.workers = "", 1
        return engine

    monkeypatch.setattr(ensemble, "make_engine", make_engine)
    assert HeadCounter(joined([model] * 2), scale="native").count(Photo(field()[0])).count == 5
