import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import wheatdet
from tests.helpers import field, rows, write_dataset, write_field
from tests.shared import SHARED, needs_shared
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.counting.torch_engine import TorchEngine
from wheatdet.data.boxes import Detections, as_boxes, ious
from wheatdet.metrics.thresholds import RULE
from wheatdet.models.architecture import SecondStage
from wheatdet.models.build import build_detector, load_detector
from wheatdet.models.model_file import read_model
from wheatdet.models.threshold_rule import ThresholdRule


@pytest.fixture(scope="module")
def model(demo_model):
    return wheatdet.load(demo_model)


def test_a_path_an_image_and_an_array_agree(model, tmp_path):
    image, truth = field((700, 420), seed=1)
    image.save(tmp_path / "a.png")
    counts = [model.count(x) for x in (str(tmp_path / "a.png"), image, np.asarray(image))]
    assert all(np.array_equal(count.boxes, counts[0].boxes) for count in counts)
    assert counts[0].count == len(counts[0].scores) == len(truth)
    assert ious(truth, counts[0].boxes).max(axis=1).min() > 0.5
    assert counts[0].area_m2 is counts[0].heads_per_m2 is None


def test_folders_and_tables(model, tmp_path):
    truth = write_field(tmp_path / "in" / "a.jpg")
    assert {k.name: v.count for k, v in model.count(tmp_path / "in").items()} == {
        "a.jpg": len(truth)
    }
    assert model.count(tmp_path / "in", out=tmp_path / "out", overlays=True).heads == len(truth)
    assert rows(tmp_path / "out/counts.csv")[0]["heads"] == str(len(truth))


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (31, 33)])
def test_odd_sizes(model, size):
    assert model.count(Image.new("RGB", size, (74, 56, 40))).count == 0


@pytest.mark.parametrize("zoom", [0.5, 2, 3])
def test_the_scale_is_found_from_the_image(model, zoom):
    image, truth = field((768, 768), 30)
    count = model.count(image.resize((int(768 * zoom),) * 2))
    assert count.scale * zoom == pytest.approx(0.5, rel=0.3)
    assert abs(count.count - len(truth)) <= 1


@pytest.mark.parametrize(("left", "heads"), [(0, 0), (40, 1)])
def test_a_sliver_at_the_edge_does_not_choose_the_scale(demo_model, left, heads):
    counter = HeadCounter(read_model(demo_model))
    side = counter.info.head_px
    found = Detections(as_boxes([left, 50, left + side, 50 + side]), np.float32([0.99]))
    counter.predictor.engine = lambda pixels: found[: int(len(pixels) > 256)]  # only when enlarged
    assert counter.count(Photo(Image.new("RGB", (256, 256)))).count == heads


def test_an_image_at_the_training_scale_takes_one_pass(demo_model):
    counter, calls = HeadCounter(read_model(demo_model)), []
    engine = counter.predictor.engine
    counter.predictor.engine = lambda pixels: calls.append(pixels.shape) or engine(pixels)
    assert counter.count(Photo(field((1024, 1024), 40)[0])).scale == 0.5
    assert calls == [(512, 512, 3)]


@pytest.mark.parametrize("given", [{"gsd_mm": 0.15}, {"area_m2": 0.027}, {"height_m": 0.3}])
@pytest.mark.parametrize(
    "tags", [{41989: 55.4}, {37386: 8.0, 41486: 5000.0, 41488: 3, 40962: 2400}]
)
def test_known_scales(model, tmp_path, given, tags):
    # A focal length of 2,000 pixels, given as 35 mm equivalent or by the sensor's resolution.
    image, truth = field((600, 500))
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({k: round(v) if k == 41989 else v for k, v in tags.items()})
    image.resize((1200, 1000)).save(tmp_path / "a.jpg", exif=exif)
    count = model.count(tmp_path / "a.jpg", **given)
    assert (count.scale, count.area_m2) == pytest.approx((0.25, 0.027), rel=0.02)
    assert count.heads_per_m2 == pytest.approx(len(truth) / 0.027, rel=0.1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"gsd_mm": 20}, "too coarse"),
        ({"gsd_mm": 0.0003}, "unit"),
        ({"height_m": 1}, "focal length"),
        ({"gsd_mm": 1, "area_m2": 1}, "only one"),
        ({"area_m2": float("nan")}, "above 0"),
    ],
)
def test_unusable_scales(model, given, message):
    with pytest.raises(wheatdet.UserError, match=message):
        model.count(field()[0], **given)


def test_a_wrong_scale_is_flagged(model):
    assert model.count(field()[0], gsd_mm=0.3).status == "ok"
    assert [x.code for x in model.count(field()[0], gsd_mm=0.12).reasons] == ["wrong_scale"]
    assert "coarse" in model.count(field()[0], gsd_mm=1.5).note


def test_transparent_pixels_have_no_heads_and_no_area(model):
    image, _ = field((1024, 512), 30)
    image.putalpha(Image.fromarray(np.uint8(np.indices((512, 1024))[1] < 512) * 255))
    count = model.count(image, gsd_mm=0.3)
    assert count.area_m2 == pytest.approx((512 * 0.0003) ** 2)
    assert count.count > 5 and count.boxes[:, 0].max() < 512


def test_views_are_mapped_back(demo_model):
    image, truth = field((700, 420), seed=1)
    count = wheatdet.load(demo_model, tta=True).count(image)
    assert count.count == len(truth) and ious(truth, count.boxes).max(axis=1).min() > 0.6


def test_torch_and_onnx_runtime_agree(demo_model):
    packed, photo = read_model(demo_model), Photo(field((1024, 1024), 40)[0])
    quick, exact = (
        HeadCounter(x, device="cpu").count(photo) for x in (packed, replace(packed, graph=None))
    )
    assert quick.count == exact.count and ious(quick.boxes, exact.boxes).max(axis=1).min() > 0.6


NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=[pytest.mark.cuda, NO_GPU])])
def test_batching_gives_each_caller_its_own_boxes(demo_model, device):
    engine = TorchEngine(load_detector(read_model(demo_model)).to(device), batch_pixels=10**6)
    views = [np.asarray(field((256, 256 + 64 * (i % 2)), 4, i)[0].reduce(2)) for i in range(12)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(engine, views))
    for view, found in zip(views, together, strict=True):
        assert len(found) and np.allclose(found.boxes, engine(view).boxes, 0, 1e-3)


@needs_shared
def test_landscapes_never_pass_as_wheat():
    counts = wheatdet.load().count(SHARED / "formats/exif/landscape").values()
    assert len(counts) == 9 and all(x.status == "review" or x.count == 0 for x in counts)


@pytest.mark.parametrize("second_stage", [None, SecondStage(2, 8)])
@pytest.mark.parametrize("value", [torch.nan, -torch.inf])
def test_an_overflow_fails_the_image(demo_model, second_stage, value):
    model = read_model(demo_model)
    detector = build_detector(replace(model.info.architecture, second_stage=second_stage)).eval()
    detector.heads[0].score.register_forward_hook(
        lambda *call: call[2].index_fill(2, torch.tensor(3), value)
    )
    counter = HeadCounter(model)
    counter.predictor.engine = TorchEngine(detector)
    with pytest.raises(wheatdet.UserError, match="not finite"):
        counter.count(Photo(field()[0]))


def test_the_caller_s_warnings_are_left_alone(model, tmp_path):
    for seed in range(24):
        write_field(tmp_path / f"{seed}.tif", (96, 96), 1, seed)
    model.count(tmp_path / "0.tif")  # libraries may add filters as they are imported
    before = list(warnings.filters)
    with ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(model.count, tmp_path.iterdir()))) == 24
    assert warnings.filters == before


def test_a_threshold_that_follows_the_image(cli, demo_model, tmp_path):
    """Every command must use the same one."""
    model = read_model(demo_model)
    info = replace(model.info, thresholds={"count": 0.95, "wda": 0.95}, usual_score=0.99)
    replace(model, info=info).save(path := tmp_path / "m.safetensors")
    root = write_dataset(tmp_path / "set", side=512, heads=(12,), val=3)
    cli("count", root / "images", "--model", path, "--out", tmp_path / "a")
    cli("evaluate", "--data", root, "--model", path, "--out", tmp_path / "b")
    counted = [int(x["heads"]) for x in rows(tmp_path / "a/counts.csv")]
    assert counted == [int(x["heads"]) for x in rows(tmp_path / "b/per_image.csv")]
    own, fixed = (
        wheatdet.load(path, threshold=x).count(root / "images/val0.jpg") for x in ("count", "wda")
    )
    assert own.threshold < fixed.threshold == 0.95 and counted[0] == own.count > fixed.count


@pytest.mark.parametrize("constants", [{}, RULE])
def test_the_threshold_falls_in_a_dense_unsure_stand_but_hardly_in_a_thin_one(constants):
    factor = ThresholdRule(0.68, **constants).factor
    thin, dense = (factor(np.full(n, 0.55), 200) for n in (5, 80))
    assert thin > 0.9 and dense < 0.7
    weak = np.array([0.3, 0.2, 0.05])
    assert factor(weak, 200) > 0.9 and factor(weak, 10) > 0.7
    assert factor(np.zeros(0), 200) == 1


def test_a_file_without_constants_keeps_the_rule_that_it_was_made_with():
    typical = (20 * 0.5**2 + 30 * 0.7**2) / (20 * 0.5 + 30 * 0.7)
    assert ThresholdRule(0.7).factor(np.full(20, 0.5), 200) == round((typical / 0.7) ** 3, 3)


@pytest.mark.parametrize("constants", [{}, RULE])
def test_more_of_the_same_ground_has_the_same_threshold(constants):
    scores, rule = np.random.default_rng(0).uniform(0.1, 0.8, 30), ThresholdRule(0.68, **constants)
    small, large = (rule.factor(np.tile(scores, n), 200 * n) for n in (1, 12))
    assert 0.65 < small == large < 1
