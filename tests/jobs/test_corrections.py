"""Edits, as the app makes them, through every later job."""

import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import wheatdet
from tests.helpers import FIXTURES, SQUARE, field, rows, write_field, write_framed, write_text
from tests.jobs.test_mosaics import write_plots, write_raster
from wheatdet.app import trial, work
from wheatdet.app.views import Views
from wheatdet.counting.review.evidence import detection_stats
from wheatdet.counting.review.trust import review_reasons
from wheatdet.data.boxes import Detections, as_boxes
from wheatdet.data.labels.formats import read_dataset
from wheatdet.data.labels.resolution import recorded_resolution
from wheatdet.errors import UserError
from wheatdet.jobs.adapting import learn, lessons
from wheatdet.jobs.adapting.checked_data import export_checked
from wheatdet.jobs.edit import Change, edit, version_of
from wheatdet.jobs.history import history, reverse
from wheatdet.metrics.intervals import bias_interval
from wheatdet.models.model_file import read_model
from wheatdet.results.corrections import Edit, Target
from wheatdet.results.count_results import CountResults
from wheatdet.results.replay import CorrectedBoxes, replay

OPTIONS = ("--gsd-mm", 0.3, "--plots", "layout.csv")
NEW = [200, 200, 212, 212]


def opened(root="out"):
    return CountResults.open(Path(root).resolve())


def change(index, action, results=None, **values):
    results = results or opened()
    edit(results, results.subjects[index], Change(action, **values))


def first_box(index):
    return (results := opened()).marks(results.subjects[index]).boxes[0].tolist()


def column(name, table="counts.csv"):
    return [x[name] for x in rows(Path("out", table))]


@pytest.fixture
def heads(count, tmp_path):
    for seed in range(3):
        write_field(tmp_path / f"in/P{seed}.jpg", seed=seed)
    write_text(tmp_path / "layout.csv", "plot,line", "P0,a", "P1,b", "P2,c")
    count("in", *OPTIONS)
    return list(map(int, column("heads")))


def held_out(results):
    return lessons.held_out(results, lessons.fair_sample(results))


def test_edits_survive_report_resume_and_a_recount(cli, count, heads):
    detections = Path("out/detections.csv").read_bytes()
    change(0, "add", box=NEW)
    change(1, "remove", box=first_box(1))
    change(1, "check")
    change(2, "plot", plot="P0")
    expected = [heads[0] + 1, heads[1] - 1, heads[2]]
    for again in (
        lambda: cli("report", "out"),
        lambda: count("in", *OPTIONS, "--resume"),
        lambda: count(Path("in").resolve(), *OPTIONS, "--overwrite"),
        lambda: count("in", *OPTIONS, "--overwrite"),
    ):
        again()
        assert column("heads") == list(map(str, expected)) and column("checked") == [
            "no",
            "yes",
            "no",
        ]
        assert column("model_heads") == list(map(str, heads))
        assert column("heads", "plots.csv") == [
            str(expected[0] + expected[2]),
            str(expected[1]),
            "",
        ]
    assert Path("out/detections.csv").read_bytes() == detections
    count("in", *OPTIONS, "--overwrite", "--threshold", 0.99)
    assert column("heads") == ["1", str(expected[1]), "0"] and column("status")[1] == "ok"


def test_a_better_model_does_not_double_an_edit():
    head, duplicate, missed = [0, 0, 50, 50], [5, 5, 55, 55], [100, 0, 150, 50]
    marks = CorrectedBoxes(as_boxes([head, duplicate]))
    steps = [marks.step("remove", duplicate), marks.step("add", missed)]
    edits = [Edit(n, Target("a", "p"), [step]) for n, step in enumerate(steps, 1)]
    for found in ([head, duplicate], [head], [head, [102, 3, 149, 55]]):
        assert replay(as_boxes(found), edits).boxes.tolist() == [head, missed]


def test_random_edits_are_replayed_and_undone_exactly(heads):
    rng, results = np.random.default_rng(0), opened()
    states = [results.marks(results.subjects[0]).boxes]
    for _ in range(40):
        boxes = states[-1]
        box = boxes[rng.integers(len(boxes))]
        if adding := len(boxes) < 3 or rng.random() < 0.5:  # on top of another, the hardest case
            change(0, "add", results, box=(box + rng.uniform(0, 4)).tolist())
        else:
            change(0, "remove", results, box=box.tolist())
        states.append((again := opened()).marks(again.subjects[0]).boxes)
        assert len(states[-1]) == len(boxes) + (1 if adding else -1)
    for boxes in states[-2::-1]:
        change(0, "undo", results)
        assert results.marks(results.subjects[0]).boxes == pytest.approx(boxes, abs=0.01)


def test_every_edit_is_of_the_version_that_was_seen(count, heads):
    one, other, box = opened(), opened(), first_box(0)
    seen = version_of(other, other.subjects[0])
    change(0, "add", one, box=NEW, version=seen)
    for action in ("add", "remove", "check", "undo", "plot", "date", "exclude", "distinct"):
        with pytest.raises(UserError, match="another window"):
            change(0, action, other, box=box, plot="P1", date="2026-06-01", version=seen)
    assert one.summary().heads == other.summary().heads == sum(heads) + 1
    seen = version_of(other, other.subjects[1])
    count("in", *OPTIONS, "--overwrite", "--threshold", 0.99)
    with pytest.raises(UserError, match="another window"):
        change(1, "check", version=seen)


def test_undo_and_redo_are_a_stack_over_all_pictures(heads):
    rng, results = np.random.default_rng(1), opened()
    done, undone = [], []
    for step in rng.choice(["edit", "undo", "redo"], 120, p=[0.3, 0.4, 0.3]):
        undo, redo = history(results)
        assert (bool(undo), bool(redo)) == (bool(done), bool(undone))
        if step == "edit":
            done, undone = [*done, int(rng.integers(3))], []
            change(done[-1], "add", results, box=NEW)
        elif own := undo if step == "undo" else redo:
            source, target = (done, undone) if step == "undo" else (undone, done)
            target.append(source.pop())
            assert reverse(results, own.edit.number).subject == results.subjects[target[-1]]
        assert [x.heads for x in opened().summary().images] == [
            own + done.count(n) for n, own in enumerate(heads)
        ]
    with pytest.raises(UserError, match="newer edits"):
        reverse(results, 999)


def test_a_photo_that_is_left_out_adds_nothing(cli, heads):
    change(0, "exclude")
    assert f"{sum(heads[1:])} visible heads in 2 images" in cli("report", "out")
    assert (column("status")[0], column("heads", "plots.csv")[0]) == ("excluded", "")


def test_edits_are_not_applied_to_another_picture_of_that_name(count, heads):
    change(0, "check")
    other = write_field(Path("in/P0.jpg"), heads=3, seed=50)
    assert "kept, but not applied" in count("in", *OPTIONS, "--resume")
    assert column("heads")[0] == str(len(other))


def test_the_file_may_be_saved_again_by_a_spreadsheet(cli, heads):
    change(0, "add", box=[200.5, 200.5, 212, 212])
    path = Path("out/corrections.csv")
    text = path.read_text("utf-8-sig").replace(",", ";").replace(".50", ",5").replace(".00", "")
    path.write_text(text, "cp1252")
    change(1, "add", box=NEW)
    assert opened().summary().heads == sum(heads) + 2
    path.write_text(path.read_text().replace("add", "ad", 1))
    assert "row 2" in cli("report", "out", status=2)


def test_a_placed_frame_gives_the_density(cli, count):
    boxes = write_field(Path("a.jpg"), (640, 640), 20)
    count("a.jpg", "--quadrat-m", 0.13)
    change(0, "check")
    assert opened().summary().images[0].status == "review"
    change(0, "frame", to=[0, 0, 440, 440, 440, 0, 0, 440])
    cli("report", "out")
    (row,), inside = rows("out/counts.csv"), ((boxes[:, :2] + boxes[:, 2:]) < 880).all(axis=1).sum()
    assert (row["heads"], row["status"], row["checked"]) == (str(inside), "ok", "no")
    assert float(row["heads_per_m2"]) == pytest.approx(inside / 0.13**2, 1e-5)
    assert column("source", "quadrats.csv") == ["user"]


def test_a_mosaic_s_plots(cli, count):
    import geopandas

    write_raster(Path("a.tif"))
    write_plots(Path("p.geojson"), [(0, 0, 450, 900), (450, 0, 900, 900)])
    count("a.tif", "--plots", "p.geojson")
    before = list(map(int, column("heads", "plots.csv")))
    with pytest.raises(UserError, match="outside this plot"):
        change(1, "add", box=NEW)
    change(0, "add", box=NEW)
    cli("report", "out")
    assert geopandas.read_file("out/results.gpkg", layer="plots")["heads"].tolist() == [
        before[0] + 1,
        before[1],
    ]
    assert column("heads") == [str(sum(before) + 1)]


def test_a_mosaic_s_duplicate_can_be_settled(count):
    shutil.copy(write_raster(Path("a.tif")), "b.tif")
    write_plots(Path("p.geojson"), [(0, 0, 450, 900), (450, 0, 900, 900)])
    count("a.tif", "b.tif", "--plots", "p.geojson")
    change(2, "exclude")
    items = Views(results := opened(), set()).overview()["items"]
    assert [x["status"] == "excluded" for x in items] == [False, False, True]
    reverse(results, 1)
    change(2, "distinct")
    assert len(opened().summary().plots) == 4 and not opened().summary().notes


def test_a_count_of_0_1_0_can_be_corrected(cli, tmp_path, monkeypatch):
    zipfile.ZipFile(FIXTURES / "format1_folders.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    shutil.move("counted", "out")
    before = int(column("heads")[0])
    change(0, "add", box=[20, 20, 26, 26])
    cli("report", "out")
    assert (column("heads")[0], column("model_heads")[0]) == (str(before + 1), str(before))


def test_only_what_was_checked_is_exported(count):
    for seed in range(2):
        write_framed(Path(f"in/{seed}.jpg"), seed=seed, colour=(30, 70, 200))
    count("in", "--quadrat-m", 0.13)
    with pytest.raises(UserError, match="No photo is marked"):
        export_checked(opened())
    change(0, "check")
    (image,) = read_dataset(export_checked(opened())).images
    assert (
        len(image.boxes)
        == int(column("heads")[0])
        < len((results := opened()).marks(results.subjects[0]).boxes)
    )
    assert image.boxes.max() <= np.ptp(SQUARE, axis=0).max() + 4
    x, y = np.transpose(SQUARE)
    side = (abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2) ** 0.5
    assert recorded_resolution(image.file) == pytest.approx(130 / side, rel=0.02)


def test_the_export_has_today_s_resolution_if_one_is_known(cli, count):
    def exported(out):
        change(0, "check", opened(out))
        return recorded_resolution(read_dataset(export_checked(opened(out))).images[0].file)

    write_field(Path("a.png"))
    count("a.png")
    assert exported("out") is None
    cli("report", "out", "--gsd-mm", 0.32)
    assert exported("out") == 0.32
    mosaic = write_raster(Path("m.tif"), np.asarray(field()[0]).transpose(2, 0, 1))
    count(mosaic, "--plots", write_plots(Path("p.geojson"), [(0, 0, 450, 450)]), out="mosaic")
    assert exported("mosaic") == pytest.approx(0.3, rel=0.01)


def test_a_layout_is_not_taken_back(cli, heads):
    for command in (("report", "out"), ("count", "--out", "out", "--resume")):
        assert "cannot be taken back" in cli(*command, "--plots", "", status=2)
    with pytest.raises(UserError, match="cannot be taken back"):
        wheatdet.report("out", plots="")
    cli("count", "--out", "out", "--resume", "--quadrats", "", "--template", "")
    assert column("heads", "plots.csv") == list(map(str, heads))


def checked_as_labelled(count, photos, *options):
    truth = [write_field(Path(f"in/{seed:02}.jpg"), seed=seed) for seed in range(photos + 3)]
    count("in", "--gsd-mm", 0.3, *options)
    results = opened()
    for index, boxes in enumerate(truth[:photos]):
        for box in results.marks(results.subjects[index]).boxes.tolist():
            change(index, "remove", results, box=box)
        for box in boxes.tolist():
            change(index, "add", results, box=box)
        change(index, "check", results)
    return list(map(len, truth))


def test_calibrating_on_checked_photos_mends_the_rest(count, tmp_path):
    scores = (write_field(Path("x.jpg")), count("x.jpg", out="x"), rows("x/detections.csv"))[-1]
    too_high = np.quantile([float(x["score"]) for x in scores], 0.25)
    truth = checked_as_labelled(count, 5, "--threshold", too_high, "--date", "2026-06-01")
    out, before = tmp_path / "out", trial.learning(opened())
    share, low, high = before["bias"]
    assert low < share < high < 0 and sum(map(int, column("heads")[5:])) < sum(truth[5:]) - 2
    lesson = learn.calibrate(opened())
    assert lesson.model and lesson.judged_on == 5 and lesson.biases[0] == pytest.approx(share)
    work.recount(out, lesson.model)
    assert list(map(int, column("heads")[:5])) == truth[:5]
    assert set(column("date")) == {"2026-06-01"}
    assert sum(map(int, column("heads")[5:])) == pytest.approx(sum(truth[5:]), abs=2)
    change(5, "check")
    results = opened()
    assert list(held_out(results)) == [results.subjects[5]]
    after = trial.learning(results)
    assert after["bias"] is None and after["lesson"]["in_use"] and not after["can_calibrate"]
    work.recount(out, "bundled")
    assert len(held_out(opened())) == 6


def test_a_gain_within_the_noise_is_no_verdict():
    rng = np.random.default_rng(0)
    true = rng.integers(20, 80, (400, 10))
    noisy, other = (true + rng.integers(-5, 6, true.shape) for _ in range(2))
    assert np.mean([learn.is_better(*x) for x in zip(noisy, other, true, strict=True)]) < 0.05
    short = (0.8 * noisy).round()
    assert np.mean([learn.is_better(*x) for x in zip(short, other, true, strict=True)]) > 0.95
    assert not learn.is_better(true[0] + np.r_[1, 1, [0] * 8], true[0], true[0])


def test_a_model_of_the_user_s_is_not_judged_on_exported_pictures(heads):
    change(0, "check")
    export_checked(opened())
    change(1, "check")
    assert list(held_out(results := opened())) == [results.subjects[1]]


def test_calibrating_adds_no_doubt():
    scores = np.float32([0.8] * 20 + [0.1] * 12)
    found = Detections(as_boxes([[0, 0, 50, 50]] * len(scores)), scores)
    info = replace(read_model().info, thresholds={"count": 0.3})
    lowered = replace(info, thresholds={"count": 0.12}, count_spread={"trained_threshold": 0.3})
    for own in (info, lowered):
        seen = detection_stats(found, 1, own)
        assert review_reasons(found, own.thresholds["count"], seen, None, own) == []


def test_the_interval_covers_the_field_s_bias():
    rng = np.random.default_rng(0)
    true = rng.integers(20, 80, (1000, 10))
    intervals = np.array([bias_interval(rng.binomial(x, 0.8), x)[1:] for x in true])
    assert np.mean((intervals[:, 0] < -0.2) & (intervals[:, 1] > -0.2)) == pytest.approx(
        0.9, abs=0.03
    )


def test_a_frame_of_quite_another_size_needs_the_heads_checked(count):
    write_framed(Path("a.jpg"))
    count("a.jpg", "--quadrat-m", 0.13)
    change(0, "frame", to=[0, 0, 640, 0, 640, 640, 0, 640])
    assert "scale of another frame" in opened().summary().images[0].note
    change(0, "check")
    assert opened().summary().images[0].status == "ok"
