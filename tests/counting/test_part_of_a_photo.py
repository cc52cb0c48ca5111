"""The network sees a frame and its margin, and no density comes from any other ground."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.helpers import field, rows, write_framed, write_text
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.engines import make_engine
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.quadrat.geometry import Quadrat, QuadratSize
from wheatdet.counting.quadrat.surround import covers, looked_at, window_around
from wheatdet.counting.sources import Photo, thumbnail_of
from wheatdet.data.boxes import Detections, as_boxes, centres
from wheatdet.data.sources.drawn_frames import draw_frame
from wheatdet.jobs.adapting.calibrate import fit_model
from wheatdet.jobs.edit import Change, edit
from wheatdet.models.model_file import read_model
from wheatdet.results.corrections import Edit, Step, Target
from wheatdet.results.count_results import CountResults
from wheatdet.results.replay import CorrectedBoxes, replay

SIZE, SIDE_M = (1600, 800), 0.15
LEFT = np.array([(100, 150), (600, 150), (600, 650), (100, 650)])
RIGHT = LEFT + np.array([900, 0])
GROUND = GroundScale(quadrat_m=QuadratSize.parse(SIDE_M))


def framed(**options):
    image, boxes = field(SIZE, 60)
    return Image.fromarray(draw_frame(np.asarray(image), LEFT, 14, **options)), boxes


def heads_in(corners):
    return pytest.approx(Quadrat.of_user(corners).holds(centres(framed()[1])).sum(), abs=2)


def change(action, corners=()):
    results = CountResults.open(Path("out"))
    edit(results, results.subjects[0], Change(action, to=np.ravel(corners).tolist()))


def row():
    (only,) = CountResults.open(Path("out")).summary().images
    return only


def heads_on_the_right(folder):
    results = CountResults.open(Path(folder))
    boxes = results.marks(results.subjects[0]).boxes
    return boxes[boxes[:, 0] > 750]


def is_unseen():
    return row().heads_per_m2 is None and "not_looked_at" in [x.code for x in row().reasons]


@pytest.fixture
def results(count, tmp_path):
    (tmp_path / "in").mkdir()
    framed()[0].save(tmp_path / "in/a.jpg", quality=95)
    count("in", "--quadrat-m", SIDE_M)
    assert row().heads == heads_in(LEFT) and heads_in(RIGHT).expected > 5


def test_the_network_sees_little_but_the_frame(demo_model):
    model, seen = read_model(demo_model), []
    engine = make_engine(model, "cpu")

    def watched(pixels):
        seen.append(pixels[..., 0].size)
        return engine(pixels)

    watched.workers = 1
    count = HeadCounter(model, device=watched).count(Photo(framed()[0]), GROUND)
    assert sum(seen) < 0.4 * np.prod(SIZE) * count.scale**2 and count.count == heads_in(LEFT)


@pytest.mark.parametrize("scale", [0.11, 0.5, 1.7])
@pytest.mark.parametrize("shift", [(0, 0), (-102, -150), (1000, 152), (333.3, 7.7)])
def test_a_frame_is_inside_what_was_looked_at_for_it(scale, shift):
    frame = Quadrat.of_user(LEFT + np.array(shift))
    looked = looked_at(window_around(frame, SIZE, scale, 37), SIZE, scale, 37)
    assert looked and covers(looked, SIZE, frame) and not covers(looked, SIZE, None)


def test_the_edge_of_the_padding_is_no_head(demo_model):
    def engine(pixels):
        assert pixels.shape == (128, 128, 3)
        return Detections(as_boxes([(70, 10, 110, 50), (90, 60, 128, 100)]), np.ones(2, "f"))

    engine.workers = 1
    predictor = HeadCounter(read_model(demo_model), device=engine).predictor
    found = predictor.detect((np.zeros((100, 100, 3), np.uint8), None))
    assert found.boxes.tolist() == [[70, 10, 100, 50]]


def test_burnt_out_bars_are_no_fault_of_the_picture(demo_model):
    rgb = np.array(field(SIZE, 60)[0])
    inside = rgb[150:650, 100:600].copy()
    rgb[125:675, 75:625] = 255
    rgb[150:650, 100:600] = inside
    count = HeadCounter(read_model(demo_model)).count(Photo(rgb), GROUND, Quadrat.of_user(LEFT))
    assert count.area_m2 and "overexposed" not in [x.code for x in count.reasons]


def test_the_thumbnail_is_the_same_from_a_coarser_decoding(tmp_path):
    field((2016, 1512), 90)[0].save(path := tmp_path / "a.jpg")
    whole, half = (thumbnail_of(Photo(path).overview(x), (2016, 1512), 0.51) for x in (1, 0.5))
    assert np.abs(np.subtract(list(whole), list(half))).max() <= 1


@pytest.mark.usefixtures("results")
class TestAMovedFrame:
    def test_a_nudge_needs_no_photo(self, cli):
        shutil.rmtree("in")
        change("frame", LEFT + 5)
        cli("report", "out")
        assert row().heads_per_m2 and row().heads == heads_in(LEFT + 5)

    @pytest.mark.parametrize("command", [("report", "out"), ("count", "--out", "out", "--resume")])
    def test_it_has_no_density_until_it_is_counted_again(self, cli, command):
        first = row().figures
        change("frame", RIGHT)
        assert is_unseen()
        cli(*command)
        assert row().heads_per_m2 and row().heads == heads_in(RIGHT)
        assert len(rows("out/detections.csv")) == row().heads
        change("undo")
        assert is_unseen()
        cli(*command)
        assert row().figures == first and row().quadrat.source == "found"

    def test_a_much_smaller_frame_is_counted_at_its_own_scale(self, cli, count):
        small = (LEFT - LEFT.mean(axis=0)) * 0.6 + LEFT.mean(axis=0)
        change("frame", small)
        assert "other_scale" in [x.code for x in row().reasons]
        cli("report", "out")
        corners = ",".join(map(str, small.ravel()))
        write_text(Path("given.csv"), "image,x1,y1,x2,y2,x3,y3,x4,y4", f"in/a.jpg,{corners}")
        count("in", "--quadrat-m", SIDE_M, "--quadrats", "given.csv", out="direct")
        assert rows("out/counts.csv") == rows("direct/counts.csv")

    def test_it_waits_for_the_photo(self, cli):
        change("frame", RIGHT)
        Path("in").rename("away")
        cli("report", "out")
        assert is_unseen() and rows("out/counts.csv")[0]["heads_per_m2"] == ""
        Path("away").rename("in")
        cli("report", "out")
        assert row().heads == heads_in(RIGHT)

    def test_a_check_of_the_frame_is_none_of_the_whole_photo(self, cli):
        change("check")
        shutil.rmtree("in")
        cli("report", "out", "--gsd-mm", 0.3)
        assert is_unseen() and not row().checked

    def test_a_count_from_the_start_follows_the_edit(self, count):
        change("frame", RIGHT)
        count("in", "--quadrat-m", SIDE_M, "--overwrite")
        assert row().heads_per_m2 and row().heads == heads_in(RIGHT)

    @pytest.mark.parametrize("table", ["given.csv", "out/quadrats.csv"])
    def test_by_a_table(self, cli, table):
        corners = ",".join(map(str, RIGHT.ravel()))
        write_text(Path(table), "image,x1,y1,x2,y2,x3,y3,x4,y4", f"in/a.jpg,{corners}")
        change("check")
        cli("count", "--out", "out", "--resume", "--quadrats", table)
        assert row().heads_per_m2 and row().heads == heads_in(RIGHT) and not row().checked

    def test_a_check_does_not_empty_the_new_ground(self, cli):
        change("check")
        change("frame", RIGHT)
        cli("report", "out")
        assert row().heads == heads_in(RIGHT) and not row().checked
        change("check")
        assert row().heads == heads_in(RIGHT) and row().checked

    def test_another_kind_of_scale_takes_the_whole_photo(self, cli, count):
        change("check")
        first = row().figures
        cli("report", "out", "--gsd-mm", 0.3)
        count("in", "--gsd-mm", 0.3, out="whole")
        assert np.array_equal(heads_on_the_right("out"), heads_on_the_right("whole"))
        assert len(heads_on_the_right("out")) > 20 and not row().checked
        assert row().area_m2 == pytest.approx(np.prod(SIZE) * 0.0003**2)
        cli("report", "out", "--quadrat-m", SIDE_M)
        assert row().area_m2 == first.area_m2 and row().heads == pytest.approx(first.heads, abs=1)


@pytest.mark.parametrize(
    ("scale", "area"),
    [(("--quadrat-m", SIDE_M), SIDE_M**2), (("--height-m", 1), np.prod(SIZE) * 0.0003**2)],
)
def test_a_scale_that_needs_the_photo_gets_a_second_look(cli, count, scale, area):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({37386: 10.0, 41486: 3333.3, 41488: 3})  # 3,333 pixels
    framed()[0].save("a.jpg", exif=exif, quality=95)
    count("a.jpg", "--gsd-mm", 0.29)
    assert "counted at another: 1." in cli("report", "out", "--gsd-mm", 0.31)
    Path("a.jpg").rename("away")
    said = cli("report", "out", *scale)
    assert "could not be: 1." in said and "follow" not in said
    assert [x.code for x in row().reasons] == ["no_area"]
    Path("away").rename("a.jpg")
    assert "again" not in cli("report", "out")
    assert row().area_m2 == pytest.approx(area, rel=0.01)
    count("a.jpg", *scale, out="direct")
    assert rows("out/counts.csv") == rows("direct/counts.csv")


def test_a_frame_that_is_not_there_is_sought_once(cli, count):
    field()[0].save("a.jpg")
    count("a.jpg", "--gsd-mm", 0.3)
    cli("report", "out", "--quadrat-m", SIDE_M)
    Path("a.jpg").unlink()
    assert "again" not in cli("report", "out") and row().reasons[0].code == "no_frame"


def test_another_model_never_counts_it_again(cli, demo_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    framed()[0].save("a.jpg", quality=95)
    (model := read_model(demo_model)).save("own.safetensors")
    cli("count", "a.jpg", "--model", "own.safetensors", "--quadrat-m", SIDE_M, "--out", "out")
    change("frame", RIGHT)
    model.info.thresholds["count"] += 0.1
    model.save("own.safetensors")
    assert "Put its earlier file back" in cli("report", "out") and is_unseen()
    assert "earlier file as --model" in cli("count", "--out", "out", "--resume", status=2)


def test_a_moved_frame_keeps_its_interval(cli, demo_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    framed()[0].save("a.jpg", quality=95)
    scores = np.random.default_rng(0).uniform(0.3, 1, (10, 40))
    fit_model(read_model(demo_model), list(scores), 0.5, np.arange(25, 35))[0].save(
        "own.safetensors"
    )
    cli("count", "a.jpg", "--model", "own.safetensors", "--quadrat-m", SIDE_M, "--out", "out")
    before = row().figures
    change("frame", np.add(row().quadrat.corners, 0.1))
    assert before.interval and row().figures.interval == before.interval


def test_a_check_ends_at_the_frame_even_if_the_network_saw_more(cli, count, tmp_path):
    write_framed(tmp_path / "in/a.jpg")
    count("in", "--quadrat-m", 0.13)
    assert CountResults.open(Path("out")).subjects[0].entry.count.looked is None
    change("check")
    assert row().checked
    cli("report", "out", "--gsd-mm", 0.3)
    assert not row().checked


def test_a_check_that_the_frame_took_back_holds_no_heads():
    then, now = as_boxes([[0, 0, 9, 9], [20, 20, 29, 29]]), as_boxes([[0, 0, 9, 9]])
    target, corners = Target("a.jpg", ""), [Step("corner", x) for x in LEFT.tolist()]
    check = Edit(1, target, CorrectedBoxes(then).snapshot(None))
    assert len(replay(now, [check]).boxes) == 2
    assert len(replay(now, [check, Edit(2, target, corners)]).boxes) == 1
