"""No command loses a file: each keeps what is not its own, or refuses and changes nothing."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import geopandas
import pytest

from tests.helpers import FIXTURES, contents, rows, write_field, write_text
from tests.jobs.test_mosaics import write_plots
from wheatdet.errors import UserError
from wheatdet.outputs.folder import OutputFolder

GRID = ("grid", "--corners", "1,44 1.001,44 1.001,43.999 1,43.999", "--rows", 2, "--columns", 3)


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    heads = [len(write_field(tmp_path / f"in/{seed}.jpg", seed=seed)) for seed in range(3)]
    write_text(
        tmp_path / "known.csv", "image,heads", *(f"in/{i}.jpg,{n}" for i, n in enumerate(heads))
    )
    return heads


@pytest.fixture
def refused(cli, tmp_path):
    def call(*arguments):
        before = contents(tmp_path)
        said = cli(*arguments, status=2)
        assert contents(tmp_path) == before
        return said

    return call


def test_overwriting_removes_only_its_own_files(count, tmp_path):
    for name in ("plots.csv", "submission.csv", "results.gpkg", "overlays/x.jpg", ".journal/diary"):
        write_text(tmp_path / "out" / name, "mine")
    mine = contents(tmp_path / "out")
    count("in", "--overwrite", "--overlays")
    write_text(tmp_path / "out/overlays/1.jpg", "drawn on")
    assert "1.jpg is from an earlier run. It has changed" in count("in", "--overwrite")
    assert contents(tmp_path / "out").items() >= mine.items()
    assert sorted(x.name for x in (tmp_path / "out/overlays").iterdir()) == ["1.jpg", "x.jpg"]


@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
@pytest.mark.parametrize("name", ["counts.csv", "detections.csv", "report.html"])
def test_an_edited_result_is_never_replaced(count, refused, demo_model, tmp_path, flag, name):
    count("in")
    (path := tmp_path / "out" / name).write_bytes(path.read_bytes().replace(b"1", b"7", 1))
    assert "has changed" in refused("count", "in", "--model", demo_model, "--out", "out", flag)


def test_inputs_are_never_outputs(cli, count, refused, demo_model, tmp_path):
    shutil.copytree("in", "overlays")
    for _ in range(2):
        count("overlays", "--overwrite", out=".")
    assert contents(tmp_path / "overlays") == contents(tmp_path / "in")
    cli("calibrate", "known.csv", "--model", demo_model, "--out", "m.safetensors")
    os.link("known.csv", "link.csv")
    write_text(tmp_path / "in/detections.csv", "image,x1,y1,x2,y2", "0.jpg,1,1,50,50")
    for call in (
        "count overlays --overlays --out .",
        "calibrate known.csv --out link.csv",
        "calibrate known.csv --out in/0.jpg",
        "export --model m.safetensors --out ./m.safetensors",
        "evaluate --data in/detections.csv --out in",
    ):
        assert "is an input" in refused(*call.split(), "--overwrite")


def test_an_earlier_result_that_is_an_input_stays(cli, demo, demo_model, tmp_path):
    cli("evaluate", "--data", demo, "--model", demo_model, "--out", "out")
    found = (tmp_path / "out/detections.csv").read_bytes()
    cli(
        "evaluate",
        "--data",
        demo,
        "--predictions",
        "out/detections.csv",
        "--out",
        "out",
        "--overwrite",
    )
    assert (tmp_path / "out/detections.csv").read_bytes() == found


def test_other_inputs_are_added(count, tmp_path):
    count("in")
    write_field(tmp_path / "south/0.jpg", seed=9)
    (tmp_path / "in/2.jpg").unlink()
    count("south", "--resume")
    names = [x["image"] for x in rows("out/counts.csv")]
    assert names == ["in/0.jpg", "in/1.jpg", "in/2.jpg", "south/0.jpg"]


def test_select_keeps_added_and_corrected_files(cli, refused, demo_model, tmp_path):
    call = ("select", "in", "--model", demo_model, "--out", "picked", "--overwrite", "--n")
    cli(*call, 3)
    write_text(tmp_path / "picked/images/0.json", "labels")
    cli(*call, 1)
    assert sorted(x.suffix for x in (tmp_path / "picked/images").iterdir()) == [".jpg", ".json"]
    write_text(tmp_path / "picked/cvat.xml", "<annotations/>")
    assert "cvat.xml" in refused(*call, 1)


def test_grid_replaces_only_its_own_grid(cli, refused, tmp_path):
    write_plots(tmp_path / "farm.gpkg", [(0, 0, 9, 9)], soil=["clay"])
    write_text(tmp_path / "trial.dbf", "mine")
    assert "farm.gpkg" in refused(*GRID, "--out", "farm.gpkg", "--overwrite")
    assert "trial.dbf" in refused(*GRID, "--out", "trial.shp")
    cli(*GRID, "--out", "new.shp")
    assert "--overwrite" in refused(*GRID, "--out", "new.shp")
    cli(*GRID[:-1], 5, "--out", "new.shp", "--overwrite")
    assert len(geopandas.read_file("new.shp")) == 10


def test_a_table_that_is_open_in_excel_does_not_end_the_job(count, photos, tmp_path, monkeypatch):
    def locked(call, target):
        def guarded(*arguments, **options):
            if target(*arguments).name == "counts.csv" and (tmp_path / "out/counts.csv").exists():
                raise PermissionError(13, "in use by another process")
            return call(*arguments, **options)

        return guarded

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", locked(Path.open, lambda path, *_: path))
        patch.setattr(os, "replace", locked(os.replace, lambda _, path: Path(path)))
        assert "The new one is out/counts (2).csv" in count("in")
    assert [int(x["heads"]) for x in rows("out/counts (2).csv")] == photos
    count("in", "--resume")
    assert len(rows("out/counts.csv")) == 3 and not Path("out/counts (2).csv").exists()


def test_an_edit_during_a_job_is_kept(tmp_path):
    with OutputFolder(tmp_path / "out", "test", ["a.csv"]) as out:
        out.append("a.csv", b"1\n")
        (tmp_path / "out/a.csv").write_text("edited\n")
        out.append("a.csv", b"2\n")
        out.write("a.csv", "final")
        with pytest.raises(UserError, match="Another job"), OutputFolder(out.root, "test", []):
            pass
    assert (tmp_path / "out/a.csv").read_text() == "edited\n2\n"
    assert (tmp_path / "out/a (2).csv").read_text() == "final"


def test_a_ledger_cannot_name_files_outside_its_folder(count, tmp_path):
    names = ("../known.csv", str(tmp_path / "known.csv"))
    write_text(tmp_path / "out/.wheatdet/count.0.jsonl", *(json.dumps([x, "*"]) for x in names))
    count("in", "--overwrite")
    assert (tmp_path / "known.csv").exists()


@pytest.fixture
def released(tmp_path):
    """Folders that 0.1.0 wrote, with the user's own files added."""
    with zipfile.ZipFile(FIXTURES / "format1_folders.zip") as archive:
        archive.extractall(tmp_path)
    for name in ("plots.csv", "overlays/poster.jpg", "notes.txt"):
        write_text(tmp_path / "counted" / name, "mine")


@pytest.mark.parametrize("flag", ["--resume", "--overwrite"])
def test_a_count_of_0_1_0_goes_on(count, released, tmp_path, flag):
    old = (tmp_path / "counted/counts.csv").read_bytes()
    count("photos", "--overlays", "--gsd-mm", 0.3, flag, out="counted")
    count("photos", "--overlays", "--gsd-mm", 0.3, out="fresh")
    now = contents(tmp_path / "counted")
    assert now["counts.csv"] == (tmp_path / "fresh/counts.csv").read_bytes()
    assert now["plots.csv"] == now["overlays/poster.jpg"] == now["notes.txt"] == b"mine\n"
    assert now[".wheatdet/kept/counts.csv"].startswith(old)


def test_other_results_of_0_1_0_are_never_replaced(refused, released, demo_model):
    model = ("--model", demo_model, "--overwrite")
    assert "not wheatdet's own" in refused("select", "photos", "--n", 1, *model, "--out", "picked")
    assert "not wheatdet's own" in refused(*GRID, "--out", "grid.geojson", "--overwrite")
