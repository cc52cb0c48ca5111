"""Results of 0.1.0 and 0.2.0 open whole and give the same figures, with or without their photos."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import geopandas
import numpy as np
import pytest

from tests.helpers import FIXTURES, contents, rows, write_field, write_text
from wheatdet.models.model_file import read_model
from wheatdet.results.count_results import CountResults

FIGURES = "heads area_m2 heads_per_m2 heads_low heads_high model_heads checked date".split()
PICTURES = ("photos", "framed", "listed", "weekly", "from_0_1_0/photos", "flight_20260612.tif")
FINISHED = [
    *(
        ("format2_folders", x)
        for x in ("season", "quadrat", "table", "mosaic", "from_0_1_0/counted")
    ),
    *(("format1_trials", x) for x in ("table", "mosaic")),
    ("format1_folders", "counted"),
]


@pytest.fixture
def unpack(tmp_path, monkeypatch, demo_model):
    monkeypatch.chdir(tmp_path)

    def run(archive="format2_folders", archived=False):
        zipfile.ZipFile(FIXTURES / f"{archive}.zip").extractall(tmp_path)
        shutil.copy(demo_model, "model.safetensors")
        for name in PICTURES if archived else ():
            shutil.rmtree(name, ignore_errors=True)
        if archived:
            Path(PICTURES[-1]).unlink(missing_ok=True)

    return run


def tables(folder):
    names = ("counts.csv", "plots.csv", "detections.csv", "quadrats.csv", "skipped.csv")
    return {x: rows(Path(folder, x)) for x in names if Path(folder, x).exists()}


def assert_same_figures(then, now):
    assert then.keys() == now.keys()
    for name in then:
        changed = {"note", "status", "coverage"} if name in ("counts.csv", "plots.csv") else set()
        titles = [x for x in then[name][0] if x not in changed]
        before, after = (sorted([x[y] for y in titles] for x in own[name]) for own in (then, now))
        assert before == after, name


def status_of(folder):
    return int(any(x["status"] == "failed" for x in rows(Path(folder, "counts.csv"))))


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize(("archive", "folder"), FINISHED)
def test_a_finished_count_gives_the_same_figures(cli, unpack, archive, folder, archived):
    unpack(archive, archived)
    then, before = tables(folder), contents(Path(folder))
    shown = CountResults.open(Path(folder)).summary()
    assert contents(Path(folder)) == before  # opening changes nothing
    assert [str(x.heads or 0) for x in shown.images] == [
        x["heads"] or "0" for x in then["counts.csv"]
    ]
    for _ in range(2):
        cli("report", folder, status=status_of(folder))
        assert_same_figures(then, now := tables(folder))
    assert [x["status"] for x in now["counts.csv"] if x["image"] != "listed/3.jpg"] == [
        x["status"]
        for x in then["counts.csv"]
        if x["image"] != "listed/3.jpg"  # it has no plot
    ]
    after = contents(Path(folder))
    visible = {x for x in before if not x.startswith((".", "breedbase"))}
    assert visible <= after.keys() and after.get("corrections.csv") == before.get("corrections.csv")


@pytest.mark.parametrize("archived", [False, True])
def test_a_season_goes_on(cli, unpack, archived):
    unpack(archived=archived)
    Path("photos/South/103_b.jpg").unlink(missing_ok=True)
    then = rows("season/plots.csv")
    heads = len(write_field(Path("photos/North/101_c.jpg"), (384, 384), 7, seed=200))
    cli("count", "photos", "--date", "2026-06-30", "--out", "season", "--resume")
    now = rows("season/plots.csv")
    assert [x["heads"] for x in now if x["date"] == "2026-06-30"] == [str(heads), "", ""]
    assert [[x[y] for y in FIGURES if y in x] for x in now if x["date"] < "2026-06-30"] == [
        [x[y] for y in FIGURES if y in x] for x in then
    ]
    assert Path("season/overlays/101_c.jpg").exists()


@pytest.mark.parametrize(("folder", "inputs"), [("quadrat", "framed"), ("mosaic", PICTURES[-1])])
def test_nothing_is_counted_again(cli, unpack, monkeypatch, folder, inputs):
    unpack()
    then = tables(folder)
    monkeypatch.setattr("wheatdet.counting.engines.OnnxEngine.__call__", None)
    cli("count", inputs, "--out", folder, "--resume")
    assert_same_figures(then, tables(folder))


def test_a_mosaic_keeps_its_place_on_the_map(cli, unpack):
    unpack(archived=True)
    then = {x: geopandas.read_file("mosaic/results.gpkg", layer=x) for x in ("detections", "plots")}
    cli("report", "mosaic")
    heads, plots = (geopandas.read_file("mosaic/results.gpkg", layer=x) for x in then)
    assert plots.geometry.geom_equals(then["plots"].geometry).all()
    assert len(heads) == plots["heads"].sum() and heads["score"].isna().sum() == 1
    earlier = then["detections"].bounds.to_numpy()
    gaps = np.abs(heads.dropna().bounds.to_numpy()[:, None] - earlier).max(axis=2).min(axis=1)
    assert gaps.max() < 1e-5


@pytest.mark.parametrize(
    ("folder", "inputs", "options"),
    [
        ("stopped", "listed", ("--gsd-mm", 0.3, "--date", "2026-06-03")),
        (
            "stopped_mosaic",
            PICTURES[-1],
            ("--plots", "plots.geojson", "--inset-m", 0.003, "--tile", 640),
        ),
    ],
)
def test_a_stopped_job_finishes(cli, unpack, folder, inputs, options):
    unpack()
    assert "--resume" in cli("report", folder, status=2)
    cli("count", inputs, "--out", folder, "--resume")
    cli("count", inputs, *options, "--model", "model.safetensors", "--out", "fresh")
    assert_same_figures(tables("fresh"), tables(folder))


@pytest.mark.parametrize("archived", [False, True])
def test_a_stopped_update_keeps_its_dates_and_edits(cli, unpack, archived):
    unpack()
    then = rows("stopped_update/counts.csv")
    for name in ("101_a", "102_a", "101_b") if archived else ():
        Path(f"weekly/{name}.jpg").unlink()
    cli("count", "--out", "stopped_update", "--resume")
    now = {x["image"]: x for x in rows("stopped_update/counts.csv")}
    assert [x["date"][-2:] for x in now.values()] == ["10", "20", "10", "20"]
    assert all(now[x["image"]]["heads_per_m2"] == x["heads_per_m2"] for x in then)


def test_a_copy_without_its_ledger(cli, unpack):
    unpack()
    then = tables("season")
    shutil.rmtree("season/.wheatdet")
    cli("report", "season", status=1)
    assert_same_figures(then, tables("season"))


def test_another_trial_s_layout_is_not_taken(cli, unpack):
    unpack()
    write_text(Path("south/layout.csv"), "site,plot,genotype", "North,101,Other")
    shutil.move("season", "south/season")
    cli("report", "south/season", status=1)
    assert rows("south/season/plots.csv")[0]["genotype"] == "Alpha"


@pytest.mark.parametrize("name", ["job.json", "results.json", "settings.json", "0.jsonl"])
def test_damage_is_refused_and_a_new_count_keeps_the_edits(cli, unpack, name):
    unpack()
    os.truncate(f"quadrat/.journal/{name}", 20)
    before = contents(Path("quadrat"))
    assert f"{name} is damaged" in cli("report", "quadrat", status=2)
    assert contents(Path("quadrat")) == before
    cli(
        "count",
        "framed",
        "--quadrat-m",
        0.13,
        "--model",
        "model.safetensors",
        "--out",
        "quadrat",
        "--overwrite",
    )
    assert rows("quadrat/counts.csv")[2]["checked"] == "yes"


def test_a_kill_while_the_folder_is_converted(cli, unpack, monkeypatch):
    unpack()
    then, real = tables("quadrat"), os.replace
    for survived in range(6):
        left = [None] * survived
        with monkeypatch.context() as patch, pytest.raises(IndexError):
            patch.setattr(os, "replace", lambda *x, left=left: (left.pop(), real(*x)))
            cli("report", "quadrat")
        assert CountResults.open(Path("quadrat")).summary().heads == 58
    cli("report", "quadrat")
    assert_same_figures(then, tables("quadrat"))


@pytest.mark.parametrize("archived", [False, True])
def test_a_new_bundled_model_is_never_mixed_with_the_last(cli, unpack, archived):
    unpack("format1_folders")
    settings = json.loads((path := Path("counted/.journal/settings.json")).read_text())
    command = ("count", "photos", "--out", "counted", "--resume")
    assert "the model changed" in cli(*command, status=2)
    first = "c53b8d23f35794e8a8f6b0d02e8c5fdaf18a477b069c02887680261ba7f7ab9f"
    path.write_text(json.dumps(settings | {"model": first}))
    if archived:
        Path("photos/0.jpg").unlink()
        assert "photos/0.jpg is no longer there" in cli(*command, status=2)
    else:
        assert "counted again" in cli(*command)
        used = CountResults.open(Path("counted")).library.call.model
        assert used.settings["model"] == read_model().fingerprint()


def test_a_later_format_is_refused(cli, count, monkeypatch):
    write_field(Path("a.jpg"))
    with monkeypatch.context() as patch:
        patch.setattr("wheatdet.results.records.FORMAT", 4)
        count("a.jpg")
    assert "later wheatdet" in cli("report", "out", status=2)
    assert "later wheatdet" in count("a.jpg", "--overwrite", status=2)
