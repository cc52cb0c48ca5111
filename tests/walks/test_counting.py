"""Through the commands, with the small model. The oracle is its count of the still strip."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import zxingcpp
from PIL import Image

import wheatdet
from tests.helpers import field, rows, write_text
from tests.walks.strips import HEIGHT, WIDTH, cut, film, strip, with_alley
from tests.walks.test_video import IPHONE
from wheatdet.data.sources.drawn_frames import draw_frame
from wheatdet.jobs.adapting import lessons
from wheatdet.jobs.edit import Change, edit
from wheatdet.jobs.history import history, reverse
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Subject

SCALE = ("--gsd-mm", 0.3)
THERE_AND_BACK = np.interp(range(100), [0, 30, 40, 55, 99], [0, 700, 700, 350, 1300])


def area_of(length, width=WIDTH):
    return length * width * 0.0003**2


@pytest.fixture(scope="module")
def model(demo_model):
    return wheatdet.load(demo_model)


@pytest.fixture(scope="module")
def still(model):
    """The heads in the strip's first so many pixels."""
    return lambda length: model.count(strip()[0][:length, :, ::-1], gsd_mm=0.3).count


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "A1_2026-06-15.mp4", THERE_AND_BACK)


def zoomed(picture, factor):
    matrix = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 0, factor)
    return cv2.warpAffine(picture, matrix, (WIDTH, HEIGHT))


def photos(plot, tops, seed=0):
    Path("in").mkdir(exist_ok=True)
    for top in tops:
        cv2.imwrite(f"in/{plot}_at{top}_2026-06-15.jpg", cut(top, seed))
    return "--plots", write_text(Path("layout.csv"), "plot", "A1", "A2")


def figures(row):
    return int(row["heads"]), float(row["area_m2"])


def near(heads, area_m2):
    return pytest.approx(heads, rel=0.05), pytest.approx(area_m2, rel=0.02)


def test_overlap_follows_the_layout_and_the_edits_without_the_photos(count, cli, still):
    layout = photos("A1", [0, 180, 400, 590, 800])
    photos("A2", [0, 500], seed=1)
    count("in", *SCALE)
    own = rows("out/counts.csv")
    shutil.rmtree("in")
    printed, (joined, apart) = cli("report", "out", *layout), rows("out/plots.csv")
    assert figures(joined) == near(still(1200), area_of(1200)) and joined["usable"] == "yes"
    assert figures(apart) == pytest.approx(np.sum([figures(x) for x in own[5:]], axis=0))
    assert list(map(figures, rows("out/counts.csv"))) == list(map(figures, own))
    assert f"{figures(joined)[0] + figures(apart)[0]} visible heads in 7 images" in printed
    assert not CountResults.open(Path("out")).library.overlaps.unsaved

    results = CountResults.open(Path("out"))
    first, _, middle, _, last, *_ = results.subjects
    edit(results, first, Change("add", (300, 20, 360, 80)))
    edit(results, first, Change("add", (300, 335, 360, 395)))  # in the next one's part
    edit(results, middle, Change("exclude"))
    assert results.summary().plots[0].heads - results.summary().plots[0].model_heads == 1
    assert results.summary().plots[0].area_m2 == pytest.approx(area_of(1190), rel=0.01)
    edit(results, last, Change("plot", plot="A2"))
    areas = [x.area_m2 for x in results.summary().plots]
    assert areas == pytest.approx([area_of(980), area_of(1200)], rel=0.01)


def test_a_doubtful_overlap_is_review_until_a_person_decides(count, monkeypatch):
    monkeypatch.setattr("wheatdet.walks.registration._SURE", (400, 1))
    count("in", *SCALE, *photos("A1", [0, 200]))
    plot = rows("out/plots.csv")[0]
    assert "unsure_overlap" in plot["reasons"] and plot["usable"] == "no"
    edit(results := CountResults.open(Path("out")), results.subjects[1], Change("distinct"))
    assert results.summary().plots[0].usable


def test_two_shots_of_one_frame_are_one_sample(count, video):
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * 215 + 400
    Path("in").mkdir()
    for name, seed, turn in [("A1_a", 0, 0), ("A1_b", 0, 25), ("A2_a", 1, 0), ("A2_b", 2, 0)]:
        ground = np.asarray(field((800, 800), 40, seed)[0])
        framed = Image.fromarray(draw_frame(ground, square, 12, (30, 70, 200)))
        framed.rotate(turn, Image.Resampling.BICUBIC).crop((70, 70, 730, 730)).save(
            f"in/{name}.png"
        )
    shutil.copy(video, "in/A2_walk.mp4")  # it has no density, and so stays out of its plot
    count("in", "--quadrat-m", 0.13, "--plots", write_text(Path("layout.csv"), "plot", "A1", "A2"))
    heads = [int(x["heads"]) for x in rows("out/counts.csv")]
    once, twice = map(figures, rows("out/plots.csv"))
    assert once[0] in heads[:2] and once[1] == pytest.approx(0.13**2)
    assert twice == pytest.approx((sum(heads[2:4]), 2 * 0.13**2))


def test_a_video_has_one_row_and_shares_its_ground_with_photos(count, cli, video, still, model):
    layout = photos("A1", [1500])
    shutil.copy(video, "in")
    count("in", *SCALE, *layout, "--overlays")
    row, _ = rows("out/counts.csv")
    assert figures(row) == near(still(1700), area_of(1700))
    assert (row["plot"], row["date"], row["usable"]) == ("A1", "2026-06-15", "yes")
    assert figures(rows("out/plots.csv")[0]) == near(still(1900), area_of(1900))
    found = [x["image"] for x in rows("out/detections.csv")]
    assert sum(x.startswith(f"in/{video.name}#t=") for x in found) == int(row["heads"])
    width, height = Image.open(f"out/overlays/{video.name}.jpg").size
    assert width / height == pytest.approx(1700 / WIDTH, rel=0.03)

    own = model.count(video, gsd_mm=0.3)
    assert (own.count, own.area_m2) == pytest.approx(figures(row), rel=1e-4)
    assert len(own.to_pandas()) == own.count and own.plot().size == (width, height)
    assert max(own.frames.items())[1].plot().size == (WIDTH, HEIGHT)

    shutil.rmtree("in")
    cli("report", "out", "--gsd-mm", 0.33)
    assert figures(rows("out/counts.csv")[0]) == pytest.approx(
        (own.count, own.area_m2 * 1.21), rel=1e-3
    )
    cli("report", "out", "--height-m", 1)
    row = rows("out/counts.csv")[0]
    assert row["heads_per_m2"] == "" and "video_scale" in row["reasons"]


def test_a_frames_edits_reach_the_video_and_survive_a_recount(count, video):
    count(video, *SCALE)
    results = CountResults.open(Path("out"))
    (whole, *frames), before = results.subjects, results.summary().images[0]
    edit(results, frames[2], Change("add", (300, 170, 360, 230)))
    edit(results, whole, Change("date", date="2026-06-01"))
    edit(results, frames[0], Change("exclude"))
    edit(results, frames[1], Change("exclude"))
    assert results.summary().images[0].area_m2 < 0.95 * before.area_m2
    for _ in range(2):
        reverse(results, history(results).undo.edit.number)
    for frame in frames:
        edit(results, frame, Change("check"))
    assert list(lessons.checked(results)) == frames
    count(video, *SCALE, "--overwrite")
    row = rows("out/counts.csv")[0]
    assert (row["heads"], row["checked"], row["date"]) == (
        str(before.heads + 1),
        "yes",
        "2026-06-01",
    )


def test_what_a_phone_leaves_in_a_folder(count):
    photos("IMG", [0])
    shutil.copy(IPHONE, "in/IMG_at0_2026-06-15.MOV")
    Path("in/cut.mov").write_bytes(IPHONE.read_bytes()[:9000])
    Path("in/old.avi").write_bytes(b"RIFF")
    count("in", status=1)
    assert [(x["image"], x["heads"] == "") for x in rows("out/counts.csv")] == [
        ("in/IMG_at0_2026-06-15.jpg", False),
        ("in/cut.mov", True),
    ]
    assert "Live Photo" in (skipped := Path("out/skipped.csv").read_text()) and "old.avi" in skipped


def test_a_tag_at_the_start_names_the_plot_and_a_lost_track_is_review(count):
    code = zxingcpp.create_barcode("A2", zxingcpp.BarcodeFormat.QRCode).to_image(scale=5)
    tagged, code = cut(0), np.asarray(code)
    tagged[: len(code), : len(code)] = code[..., None]
    film(Path("in/VID_0001.mp4"), [tagged, *range(0, 300, 20), *range(1400, 1800, 10)])
    count("in", *SCALE, *photos("A1", []))
    row = rows("out/counts.csv")[0]
    assert (row["plot"], row["usable"]) == ("A2", "no") and "track_lost" in row["reasons"]


@pytest.mark.parametrize(
    ("pictures", "gsd_mm", "code"),
    [
        (lambda: (cv2.blur(cut(x), (1, 25)) for x in range(0, 600, 20)), 0.3, "blurred"),
        (lambda: range(0, 1000, 50), 0.3, "too_quick"),
        (
            lambda: (np.hstack([cut(0, 1)[:, :100], cut(x)[:, 100:]]) for x in range(0, 900, 25)),
            0.3,
            "in_view",
        ),
        (
            lambda: (
                cv2.circle(cut(x), (320, 330), 130, (200, 90, 40), -1) for x in range(0, 900, 25)
            ),
            0.3,
            "in_view",
        ),
        (lambda: (zoomed(cut(x), 1 + x / 4000) for x in range(0, 1200, 25)), 0.3, "height_changed"),
        (lambda: range(0, 60, 20), 1.3, "coarse"),
    ],
)
def test_a_bad_film_is_not_ok(tmp_path, model, pictures, gsd_mm, code):
    found = model.count(film(tmp_path / "a.mp4", pictures()), gsd_mm=gsd_mm)
    assert code in {x.code for x in found.reasons} and not found.row().usable


def test_blank_frames_are_no_ground(tmp_path, model):
    dark = [np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * 15
    found = model.count(film(tmp_path / "a.mp4", [*dark, *range(0, 500, 20)]), gsd_mm=0.3)
    assert found.area_m2 == pytest.approx(area_of(880), rel=0.05) and found.row().usable
    with pytest.raises(wheatdet.UserError, match="blank"):
        model.count(film(tmp_path / "b.mp4", dark))


def test_an_alley_is_flagged_until_the_crop_is_marked(count, cli, model):
    Image.fromarray(with_alley()).save("a.jpg", quality=92)
    count("a.jpg", *SCALE)
    results = CountResults.open(Path("out"))
    before, photo = results.summary().images[0], Subject(results.library.entries[0])
    assert "not_crop" in rows("out/counts.csv")[0]["reasons"] and not before.usable
    assert model.count("a.jpg", gsd_mm=0.3).reasons == before.reasons

    edit(results, photo, Change("check"))
    assert not results.summary().images[0].usable
    with pytest.raises(wheatdet.UserError, match="next to nothing"):
        edit(results, photo, Change("crop", to=[-9, -9, -1, -9, -1, -1, -9, -1]))
    top, bottom = ([0, a, 1400, a, 1400, b, 0, b] for a, b in ((0, 800), (1700, 2400)))
    edit(results, photo, Change("crop", to=top + bottom))
    assert not lessons.checked(results)
    cli("report", "out", "--area-m2", 1.1 * area_of(2400, 1400))
    row = rows("out/counts.csv")[0]
    assert figures(row) == near(before.heads, 1.1 * area_of(1500, 1400)) and row["status"] == "ok"
    edit(results, photo, Change("crop"))
    assert "not_crop" in {x.code for x in results.summary().images[0].reasons}


def test_an_alley_that_a_walk_crosses_is_flagged(tmp_path, model):
    ground = with_alley()[:, :WIDTH, ::-1]
    walk = film(tmp_path / "a.mp4", (ground[x : x + HEIGHT].copy() for x in range(0, 2000, 25)))
    assert "not_crop" in {x.code for x in model.count(walk, gsd_mm=0.3).reasons}
