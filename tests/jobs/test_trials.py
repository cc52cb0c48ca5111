"""From a breeder's photos and layout to the tables."""

import json
import shutil
import zipfile
from pathlib import Path
from urllib.parse import quote

import numpy as np
import openpyxl
import pytest
import zxingcpp
from PIL import ExifTags, Image

import wheatdet
from tests.helpers import FIXTURES, contents, field, rows, write_book, write_field, write_text
from tests.jobs.test_mosaics import write_plots, write_raster
from wheatdet.counting.counter import HeadCounter

LAYOUT = [
    ["Plot ID", "Row", "Column", "Entry"],
    ["T_1", 1, 1, "007"],
    ["T_11", 1, 2, "=x"],
    ["T_3", 2, 2, "007"],
]
OLD, NEW = "_photo_1_2026-06-05-01-02-03.jpg", "_photo_2026-06-15 14_03_22.123+02_00.jpg"
NAMES = [f"T_1{OLD}", f"T_11{OLD}", f"T_11{OLD}".replace("_1_2", "_2_2"), f"T_1{NEW}", "IMG_1.jpg"]
OPTIONS = ("--gsd-mm", 0.3, "--plots", "layout.xlsx")


@pytest.fixture
def heads(tmp_path):
    write_book(tmp_path / "layout.xlsx", Layout=LAYOUT)
    return [len(write_field(tmp_path / "in" / x, heads=4 + i, seed=i)) for i, x in enumerate(NAMES)]


@pytest.fixture
def counted(monkeypatch):
    names, count = [], HeadCounter.count
    monkeypatch.setattr(HeadCounter, "count", lambda *x: names.append(x[1].path.name) or count(*x))
    return names


def figures(*titles):
    return [tuple(x[title] for title in titles) for x in rows("out/plots.csv")]


def sheet(name):
    return list(openpyxl.load_workbook("out/results.xlsx")[name].values)


def test_one_row_for_each_plot_and_date(count, heads):
    assert "1 image without a plot, such as in/IMG_1.jpg" in count("in", *OPTIONS)
    assert list(rows("out/plots.csv")[0])[:7] == [*LAYOUT[0], "date", "photos", "heads"]
    assert figures("Plot ID", "date", "photos", "heads") == [
        ("T_1", "2026-06-05", "1", str(heads[0])),
        ("T_1", "2026-06-15", "1", str(heads[3])),
        ("T_11", "2026-06-05", "2", str(heads[1] + heads[2])),
        ("T_11", "2026-06-15", "0", ""),
        ("T_3", "2026-06-05", "0", ""),
        ("T_3", "2026-06-15", "0", ""),
    ]
    density = [float(x) if x else None for (x,) in figures("heads_per_m2")]
    assert sheet("By date")[:3] == [
        (*LAYOUT[0], "2026-06-05", "2026-06-15"),
        ("T_1", 1, 1, "007", pytest.approx(density[0], 1e-5), pytest.approx(density[1], 1e-5)),
        ("T_11", 1, 2, "=x", pytest.approx(density[2], 1e-5), None),
    ]
    assert openpyxl.load_workbook("out/results.xlsx")["Plots"]["D4"].data_type == "s"
    assert ("photo", "in/IMG_1.jpg", "no plot") in [x[:3] for x in sheet("Needs a look")]
    assert Path("out/breedbase/2026-06-15.csv").read_text().splitlines() == [
        "observationunit_name,Spike number - spike/m2|CO_321:0001599",
        f"T_1,{density[1]:.1f}",
        "T_11,.",
        "T_3,.",
    ]
    assert Path("out/report.html").read_text().count("Field map") == 2


def test_a_doubtful_plot_is_missing_in_breedbase(count, heads):
    Image.open(path := f"in/{NAMES[0]}").point(lambda x: x // 8).save(path)
    count("in", *OPTIONS)
    assert figures("status")[0] == ("review",)
    assert "T_1,." in Path("out/breedbase/2026-06-05.csv").read_text()


def test_field_book_s_export_and_comment_leave_the_collector_out(count, heads, tmp_path):
    uri = "content://x/document/" + quote("primary:plot_data/f/photo/IMG_1.jpg", safe="")
    observed = [("T_3", uri), ("T_3", "gone.jpg"), ("T_1", "NA"), ("T_11", "85")]
    lines = [
        f'"{x}","photo","{y}","2026-06-20 23:30:00.000-05:00","Zelda","48.123; 2.456"'
        for x, y in observed
    ]
    write_text(tmp_path / "export.csv", "name,trait,value,timestamp,person,location", *lines)
    exif, comment = (
        Image.Exif(),
        {"observation_unit": {"observation_unit_db_id": "T_11"}, "collector": "Zelda"},
    )
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.UserComment: b"ASCII\0\0\0" + json.dumps(comment).encode(),
        ExifTags.Base.DateTimeOriginal: "2026:06:20 10:00:00",
    }
    field(seed=9)[0].save("in/renamed.jpg", exif=exif)
    count("in", "--plots", "export.csv")
    last = {
        x[0]: x[2:] for x in figures("name", "date", "photos", "coverage") if x[1] == "2026-06-20"
    }
    assert last == {"T_3": ("1", "0.5"), "T_1": ("0", "0"), "T_11": ("1", "1")}
    written = (
        b"".join(contents(Path("out")).values())
        + str([sheet(x) for x in ("Plots", "Photos")]).encode()
    )
    assert b"Zelda" not in written and b"48.123" not in written


@pytest.mark.parametrize("kind", ["QRCode", "Code128"])
def test_a_tag_in_the_picture(count, cli, heads, kind):
    for number, plot in enumerate(("T_3", "T_11")):
        code = zxingcpp.create_barcode(plot, getattr(zxingcpp.BarcodeFormat, kind))
        image, _ = field(seed=20 + number)
        image.paste(Image.fromarray(np.array(code.to_image(scale=3))), (40, 300))
        Path("tagged").mkdir(exist_ok=True)
        image.save(f"tagged/IMG_000{number + 1}.jpg", quality=92)
    count("tagged", *OPTIONS)
    assert [x["plot"] for x in rows("out/counts.csv")] == ["T_3", "T_11"]
    shutil.rmtree("tagged")
    cli("report", "out")
    assert [x["plot"] for x in rows("out/counts.csv")] == ["T_3", "T_11"]


def test_a_layout_that_fits_nothing_is_refused_before_the_work(count, heads, counted):
    write_text(Path("other.csv"), "plot,line", "X1,a", "X2,b")
    assert "--plot-id" in count("in", "--plots", "other.csv", status=2)
    assert not counted and not Path("out").exists()


def test_report_takes_another_layout_without_photos_or_model(count, cli, heads, counted):
    count("in", *OPTIONS, out="direct")
    count("in", "--gsd-mm", 0.3)
    shutil.rmtree("in")
    counted.clear()
    cli("report", "out", "--plots", "layout.xlsx")
    for name in ("plots.csv", "counts.csv", "breedbase/2026-06-05.csv"):
        assert Path("out", name).read_bytes() == Path("direct", name).read_bytes()
    write_text(Path("one.csv"), "image,plot,date", "IMG_1.jpg,Z,20/06/2026")
    assert [(x.label, x.heads) for x in wheatdet.report("out", plots="one.csv").plots] == [
        ("Z", heads[4])
    ]
    assert [x.name for x in Path("out/breedbase").iterdir()] == ["2026-06-20.csv"]
    Path("one.csv").unlink()
    cli("report", "out")
    assert figures("plot") == [("Z",)] and not counted
    assert "no finished count" in cli("report", ".", status=2)


def test_next_week_s_photos_are_all_that_resume_counts(count, heads, counted):
    count("in", *OPTIONS, "--overlays")
    write_field(Path("in/T_3_20260622.jpg"), seed=30)
    write_book("layout.xlsx", Layout=[*LAYOUT, ["T_4", 2, 1, "x"]])
    counted.clear()
    model = wheatdet.load(count.model)
    summary = model.count(
        "in", gsd_mm=0.3, plots="layout.xlsx", overlays=True, out="out", resume=True
    )
    assert counted == ["T_3_20260622.jpg"] and len(summary.plots) == 12 == len(figures("date"))
    assert len(list(Path("out/overlays").iterdir())) == 6


def test_undated_photos_of_two_visits_are_not_pooled_in_silence(count, heads):
    for seed, folder in enumerate(("first", "second")):
        write_field(Path("visits", folder, "T_1.jpg"), seed=seed)
    count("visits", *OPTIONS)
    assert "no date" in figures("note")[0][0]
    count("visits/first", *OPTIONS, "--date", "2026-06-01", "--overwrite")
    count("visits", *OPTIONS, "--date", "2026-06-08", "--resume")
    assert figures("date", "status")[:2] == [("2026-06-01", "ok"), ("2026-06-08", "ok")]
    assert "would join" in count("in", *OPTIONS, "--date", "2026-06-01", out="b", status=2)


def test_a_mosaic_s_date(count, cli):
    import rasterio

    write_plots(Path("plots.geojson"), [(0, 0, 900, 900)])
    for name, options, date in (
        ("a.tif", (), "2026-06-01"),
        ("b_20260602.tif", (), "2026-06-02"),
        ("c.tif", ("--date", "2026-06-03"), "2026-06-03"),
    ):
        write_raster(Path(name))
        with rasterio.open(name, "r+") as file:
            file.update_tags(TIFFTAG_DATETIME="2026:06:01 10:00:00")
        count(name, "--plots", "plots.geojson", "--overwrite", *options)
        assert figures("date", "photos") == [(date, "1")]
    before = Path("out/plots.csv").read_bytes()
    cli("report", "out")
    assert Path("out/plots.csv").read_bytes() == before


def test_a_count_of_0_1_0_takes_a_layout(cli, tmp_path, monkeypatch):
    zipfile.ZipFile(FIXTURES / "format1_folders.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    before = rows("counted/counts.csv")
    write_text(Path("p.csv"), "image,plot", *(f"{x['image']},A" for x in before))
    cli("report", "counted")
    cli("report", "counted", "--plots", "p.csv")
    assert all(
        x.items() <= y.items() for x, y in zip(before, rows("counted/counts.csv"), strict=True)
    )
    assert int(rows("counted/plots.csv")[0]["heads"]) == sum(int(x["heads"]) for x in before)


def test_the_report_lists_a_lone_photo_s_doubt_once(count):
    write_field(Path("in/A1.jpg"), heads=0)
    write_text(Path("layout.csv"), "plot", "A1")
    count("in", "--plots", "layout.csv")
    listed = Path("out/report.html").read_text("utf-8").partition("Needs attention")[2]
    table = listed.partition("</table>")[0]
    assert table.count("no heads were found") == 1 and "in/A1.jpg: no heads" in table
