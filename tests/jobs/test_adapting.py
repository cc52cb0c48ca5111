import json
import shutil
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import wheatdet
from tests.helpers import field, rows, write_field
from wheatdet.counting.figures import Figures
from wheatdet.counting.review.reasons import because
from wheatdet.data.labels.formats import read_dataset
from wheatdet.jobs.adapting import lessons
from wheatdet.jobs.adapting.calibrate import fit_model
from wheatdet.jobs.adapting.learn import field_bias
from wheatdet.models.model_file import read_model
from wheatdet.trials.rows import ImageRow


def test_select_skips_copies_and_writes_pre_labels(cli, demo_model, tmp_path):
    for seed in range(4):
        write_field(tmp_path / f"in/{seed}/photo.jpg", seed=seed)
    Image.open(tmp_path / "in/0/photo.jpg").resize((480, 480)).save(tmp_path / "in/copy.webp")
    (tmp_path / "in/broken.jpg").touch()
    out = tmp_path / "picked"
    assert "Only 4" in cli(
        "select", tmp_path / "in", "--n", 5, "--model", demo_model, "--out", out, status=1
    )
    table = rows(out / "selection.csv")
    assert [x["rank"] for x in table] == list("1234") and all(x["reason"] for x in table)
    assert sum(x["image"].endswith(("0/photo.jpg", "copy.webp")) for x in table) == 1

    labelled = read_dataset(out)
    assert labelled.format == "cvat" and "model-labelled" in (out / "cvat.xml").read_text()
    model = wheatdet.load(demo_model)
    assert all(len(x.boxes) == model.count(x.file).count > 0 for x in labelled.images)
    # Accepting every prediction in Label Studio gives the same boxes.
    tasks = json.loads((out / "label_studio.json").read_text())
    (out / "done.json").write_text(
        json.dumps([x | {"annotations": x["predictions"]} for x in tasks])
    )
    for ours, theirs in zip(labelled.images, read_dataset(out / "done.json").images, strict=True):
        assert ours.path == theirs.path
        np.testing.assert_allclose(ours.boxes, theirs.boxes, atol=0.02)


def test_select_draws_at_random_and_crops(cli, demo_model, tmp_path):
    for seed in range(4):
        write_field(tmp_path / f"in/{seed}.jpg", (700, 500), seed=seed)
    options = "--n", 2, "--crop", 400, "--model", demo_model
    cli("select", tmp_path / "in", *options, "--out", tmp_path / "out")
    assert [x["reason"] for x in rows(tmp_path / "out/selection.csv")] == ["at random"] * 2
    assert [Image.open(x).size for x in (tmp_path / "out/images").iterdir()] == [(400, 400)] * 2


@pytest.fixture
def known(demo, tmp_path):
    images = [x for x in read_dataset(demo).images if x.split == "test"]
    (tmp_path / "photos").mkdir()
    for image in images:
        shutil.copy(image.file, tmp_path / "photos")
    (tmp_path / "known.csv").write_text(
        "image,heads\n" + "".join(f"{x.name},{len(x.boxes)}\n" for x in images)
    )
    (tmp_path / "p.csv").write_text("image,plot\n" + "".join(f"{x.name},1\n" for x in images))
    return sum(len(x.boxes) for x in images)


def test_calibrating_removes_the_bias_and_adds_intervals(cli, demo_model, tmp_path, known):
    model = read_model(demo_model)
    scores = np.concatenate(
        [x.scores for x in wheatdet.load(demo_model).count(tmp_path / "photos").values()]
    )
    strict = model.info.thresholds | {"count": float(np.quantile(scores, 0.25))}
    replace(model, info=replace(model.info, thresholds=strict)).save(tmp_path / "model.safetensors")
    fitted = tmp_path / "fitted.safetensors"
    assert "leave-one-out" in cli(
        "calibrate", tmp_path / "known.csv", "--model", tmp_path, "--out", fitted
    )
    cli(
        "count",
        tmp_path / "photos",
        "--model",
        fitted,
        "--plots",
        tmp_path / "p.csv",
        "--out",
        tmp_path / "out",
    )
    (plot,) = rows(tmp_path / "out/plots.csv")
    assert int(plot["heads"]) == pytest.approx(known, abs=1)
    for row in (plot, *rows(tmp_path / "out/counts.csv")):
        assert 0 <= int(row["heads_low"]) <= int(row["heads"]) <= int(row["heads_high"])


def test_scoring_the_images_of_a_calibration_is_noted(cli, demo, demo_model, tmp_path, known):
    fitted, images = tmp_path / "fitted.safetensors", len(list((tmp_path / "photos").iterdir()))
    cli("calibrate", tmp_path / "known.csv", "--model", demo_model, "--out", fitted)
    before, after = (
        cli("evaluate", "--model", x, "--data", demo, "--out", tmp_path / name)
        for name, x in (("before", demo_model), ("after", fitted))
    )
    assert "calibrated on" not in before and f"calibrated on {images} of these images" in after


def test_calibrating_beside_copies_of_the_photos(cli, demo_model, tmp_path, known):
    shutil.copytree(tmp_path / "photos", tmp_path / "picked/images")
    call = ("calibrate", tmp_path / "known.csv", "--model", demo_model, "--out")
    assert f"{known} heads" in cli(*call, tmp_path / "a.safetensors")
    write_field(tmp_path / "picked/images/synthetic_test_00.jpg", seed=99)
    assert "could be" in cli(*call, tmp_path / "b.safetensors", status=2)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("synthetic_test_00,4", "at least 3"),
        ("nowhere.jpg,4", "found no image"),
        ("synthetic_test_00,4.5", "whole number"),
        ("synthetic_test_00,4\nsynthetic_test_00.jpg,5", "twice"),
        ("synthetic_test_00,400\nsynthetic_test_01,400\nsynthetic_test_02,400", "no threshold"),
    ],
)
def test_unusable_counts(cli, demo_model, tmp_path, known, table, message):
    (tmp_path / "known.csv").write_text(f"image,heads\n{table}\n")
    call = (
        "calibrate",
        tmp_path / "known.csv",
        "--model",
        demo_model,
        "--out",
        tmp_path / "x.safetensors",
    )
    assert message in cli(*call, status=2)


def field_scores():
    """Of ten photos: 40 clear heads, 10 faint ones, and 30 bits of leaf in each."""
    rng = np.random.default_rng(0)
    kinds = ((0.4, 0.9, 40), (0.14, 0.3, 10), (0.02, 0.09, 30))
    return [np.concatenate([rng.uniform(*x) for x in kinds]) for _ in range(10)]


def test_a_field_that_is_undercounted_by_a_fifth_is_calibrated():
    model, after = fit_model(read_model(), field_scores(), 0.349, np.full(10, 50))
    assert 0.09 < model.info.thresholds["count"] < 0.14 and abs(after.sum() - 500) <= 2


def test_a_threshold_in_the_noise_is_refused_however_it_is_approached():
    once, _ = fit_model(read_model(), field_scores(), 0.349, np.full(10, 50))
    for model in (read_model(), once):
        with pytest.raises(wheatdet.UserError, match="counts leaves and soil") as refusal:
            fit_model(model, field_scores(), model.info.thresholds["count"], np.full(10, 65))
        assert "hidden" not in str(refusal.value)  # checked boxes are on visible heads


def test_counts_from_the_ground_are_refused(cli, demo_model, tmp_path, known):
    lines = [f"{x['image']},{round(1.3 * int(x['heads']))}\n" for x in rows(tmp_path / "known.csv")]
    (tmp_path / "known.csv").write_text("image,heads\n" + "".join(lines))
    out = tmp_path / "x.safetensors"
    said = cli("calibrate", tmp_path / "known.csv", "--model", demo_model, "--out", out, status=2)
    assert "Were hidden ears counted" in said and not out.exists()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_select_s_copies_hold_only_pixels(cli, demo_model, tmp_path, suffix):
    exif = Image.Exif()
    exif.get_ifd(0x8825)[28] = "secret farm"
    (tmp_path / "in").mkdir()
    field()[0].save(
        photo := tmp_path / f"in/a.{suffix}", exif=exif.tobytes(), xmp=b"secret", comment="secret"
    )
    photo.write_bytes(photo.read_bytes() + (b"a secret preview" if suffix == "jpg" else b""))
    assert b"secret" in photo.read_bytes()
    cli("select", photo, "--n", 1, "--model", demo_model, "--out", tmp_path / "out")
    (copy,) = (tmp_path / "out/images").iterdir()
    assert b"secret" not in copy.read_bytes()
    assert suffix == "webp" or Image.open(copy).tobytes() == Image.open(photo).tobytes()


@dataclass(eq=False)
class Picture:
    key: float
    tally: SimpleNamespace
    figures: Figures


@pytest.mark.parametrize("doubtful_first", [True, False])
def test_the_bias_is_the_field_s_though_doubtful_pictures_are_checked(monkeypatch, doubtful_first):
    """Of 200 pictures, the model misses 40% of the heads in 30, and 2% in the rest."""
    rng, estimates = np.random.default_rng(0), []
    monkeypatch.setattr(lessons, "_checkable", lambda rows: rows)
    for _ in range(200):
        pictures = []
        for n, true in enumerate(rng.integers(40, 80, 200).tolist()):
            found, doubts = (0.6, [because("blurred")]) if n < 30 else (0.98, [])
            figures = Figures(true, int(rng.binomial(true, found)), true)
            pictures.append(Picture(rng.random(), SimpleNamespace(reasons=doubts), figures))
        done = {*sorted(pictures, key=lambda x: x.key)[:20], *pictures[: 30 * doubtful_first]}
        table = {x: ImageRow(name="", figures=x.figures, checked=x in done) for x in pictures}
        sample = lessons.fair_sample(table)
        assert doubtful_first or set(sample) == done  # no check at random is wasted
        estimates.append(
            [field_bias(list(x.values()))[0] for x in (sample, lessons.checked(table))]
        )
    fair, of_all = np.mean(estimates, axis=0)
    assert fair == pytest.approx(-0.15 * 0.4 - 0.85 * 0.02, abs=0.007)
    assert not doubtful_first or of_all < -0.2
