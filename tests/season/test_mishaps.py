"""Single steps of a season that the state machine does not take."""

import errno
import fcntl
import json
import os
import shutil
import zipfile
from pathlib import Path

import geopandas
import numpy as np
import openpyxl
import pandas
import pytest
from PIL import ExifTags, Image

import wheatdet
from tests.helpers import SQUARE, contents, field, rows, write_book, write_field, write_text
from tests.jobs.test_mosaics import write_plots, write_raster
from tests.season.world import retagged
from wheatdet.app import previews, work
from wheatdet.app.requests import Form
from wheatdet.errors import UserError
from wheatdet.jobs.edit import Change, edit
from wheatdet.results.count_results import CountResults

TRIAL = ("in", "--gsd-mm", 0.3, "--plots", "layout.csv")
CORNERS = ",".join(map(str, SQUARE.ravel()))


@pytest.fixture
def heads(count):
    write_text(Path("layout.csv"), "plot,genotype", "101,A", "102,B")
    return [len(write_field(Path(f"in/{101 + n}.jpg"), heads=8 + 4 * n, seed=n)) for n in range(2)]


def table(name, *titles):
    return [
        tuple(x[y] for y in titles) if titles[1:] else x[titles[0]] for x in rows(f"out/{name}.csv")
    ]


def change(name, action, **values):
    results = CountResults.open(Path("out"))
    edit(
        results, next(x for x in results.subjects if x.path.name == name), Change(action, **values)
    )


def with_comment(path, seed, plot, trait="canopy"):
    comment = {"observation_unit": {"observation_unit_db_id": plot}}
    comment["observation_variable"] = {"observation_variable_name": trait}
    (exif := Image.Exif())[ExifTags.IFD.Exif] = {ExifTags.Base.UserComment: json.dumps(comment)}
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    field(seed=seed)[0].save(path, exif=exif)


def test_undated_visits_are_flagged_until_they_are_dated(count, heads):
    count(*TRIAL)
    more = len(write_field(Path("in/101_b.jpg"), seed=5))
    count("in", "--resume")
    assert table("plots", "reasons", "usable") == [("undated", "no"), ("", "yes")]
    for date in ("2026-06-20", "2026-06-10"):
        count("in", "--resume", "--date", date)
    assert table("plots", "date", "heads", "status")[:2] == [
        ("2026-06-10", str(heads[0]), "ok"),
        ("2026-06-20", str(more), "ok"),
    ]
    assert "there are none" in count("in", "--resume", "--date", "2026-06-30", status=2)


def test_a_typed_correction_changes_a_date(cli, count, heads):
    count(*TRIAL, "--date", "2026-06-01")
    write_text(
        Path("out/corrections.csv"), "edit,image,action,value", "1,in/101.jpg,date,15/06/2026"
    )
    cli("report", "out")
    assert table("counts", "date") == ["2026-06-15", "2026-06-01"]


def test_a_photo_that_is_moved_out_of_its_folders_keeps_plot_and_date(count, heads):
    write_field(old := Path("in/2026-06-10/102/IMG_0001.jpg"), seed=7)
    count(*TRIAL)
    then = rows("out/plots.csv")
    old.rename("in/IMG_0001.jpg")
    count("in", "--resume")
    assert rows("out/plots.csv") == then


@pytest.mark.parametrize(
    ("folder", "date"), [("backup 2026-07-01", "06-10"), ("2026-06-11", "06-11")]
)
def test_a_folder_s_date_can_be_mended_but_a_backup_has_none(count, heads, folder, date):
    write_field(Path("in/2026-06-10/102.jpg"), seed=7)
    count(*TRIAL)
    Path("in/2026-06-10").rename(Path("in", folder))
    count("in", "--resume")
    assert table("counts", "date")[-1] == f"2026-{date}"


def test_a_copy_of_the_whole_folder_is_the_same_photos(count, heads):
    count(*TRIAL, "--date", "2026-06-01")
    shutil.copytree("in", "disk/in")
    count("disk/in", "--resume")
    assert table("counts", "image", "status", "date") == [
        (f"disk/in/{x}.jpg", "ok", "2026-06-01") for x in (101, 102)
    ]


def test_a_copy_gives_its_plot_to_an_original_that_has_none(count, heads):
    shutil.copy("in/101.jpg", "in/a.jpg")
    shutil.copy("in/102.jpg", "in/101_wrong.jpg")
    count(*TRIAL)
    assert table("plots", "heads", "reasons") == [
        (str(heads[0]), ""),
        (str(heads[1]), "shared_photo"),
    ]
    change("101_wrong.jpg", "exclude")
    count("in", "--resume")
    assert table("plots", "heads", "reasons") == [(str(x), "") for x in heads]


@pytest.mark.parametrize("way", list(Image.Transpose))
def test_a_turned_copy_adds_nothing_unless_a_person_says_so(cli, count, heads, way):
    Image.open("in/101.jpg").transpose(way).save("in/101_turned.jpg", quality=90)
    count(*TRIAL)
    assert table("plots", "photos", "heads")[0] == ("1", str(heads[0]))
    change("101_turned.jpg", "distinct")
    cli("report", "out")
    assert table("plots", "photos")[0] == "2"


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.parametrize("again", ["--resume", "--overwrite"])
def test_edits_and_dates_follow_the_pixels_in_any_format(count, suffix, again):
    image, path = field()[0], Path(f"a.{suffix}")
    image.save(path, lossless=True)
    count(path, "--date", "2026-06-01")
    change(path.name, "check")
    (exif := Image.Exif())[ExifTags.Base.Artist] = "Station"
    image.save(path, lossless=True, exif=exif)
    count(path, again)
    assert table("counts", "checked", "status", "date") == [("yes", "ok", "2026-06-01")]


def test_a_changed_file_is_review_and_a_reused_name_is_a_new_photo(count, heads):
    count(*TRIAL, "--date", "2026-06-01")
    new = [len(write_field(Path("in/101.jpg"), heads=4, seed=8))]
    count("in", "--resume", "--date", "2026-06-01")
    assert table("counts", "heads", "reasons")[0] == (str(new[0]), "replaced")
    new.append(len(write_field(Path("in/101.jpg"), heads=6, seed=9)))
    count("in", "--resume", "--date", "2026-06-08")
    assert table("plots", "heads")[:2] == list(map(str, new))


def week(number, *plots, dated=False):
    """The camera's names again, on the next week's photos. Returns their heads, and their rows."""
    shutil.rmtree("in", ignore_errors=True)
    Path("in").mkdir()
    (exif := Image.Exif())[ExifTags.IFD.Exif] = {
        ExifTags.Base.DateTimeOriginal: f"2026:06:0{number}"
    }
    heads = []
    for n in range(2):
        image, boxes = field(heads=3 + 2 * n + 4 * number, seed=10 * number + n)
        image.save(f"in/IMG_000{n}.jpg", exif=exif, quality=92)
        heads.append(str(len(boxes)))
    date = f"2026-06-0{number}" if dated else ""
    return heads, [f"IMG_000{n}.jpg,{plot},{date}" for n, plot in enumerate(plots)]


@pytest.mark.parametrize("report_first", [False, True])
@pytest.mark.parametrize("way", ["undated", "dated", "appended", "another file"])
def test_a_new_week_s_table_leaves_the_last_week_s_photos_alone(cli, count, way, report_first):
    first, lines = week(1, "A", "B", dated=way != "undated")
    count("in", "--gsd-mm", 0.3, "--plots", write_text(Path("t.csv"), "image,plot,date", *lines))
    second, more = week(2, "B", "A", dated=way != "undated")
    path = Path("u.csv" if way == "another file" else "t.csv")
    write_text(path, "image,plot,date", *(lines if way == "appended" else []), *more)
    if report_first:
        cli("report", "out", "--plots", path)
    for _ in range(2):
        count("in", "--plots", path, "--resume")
        assert sorted(table("plots", "plot", "date", "heads", "usable")) == [
            ("A", "2026-06-01", first[0], "yes"),
            ("A", "2026-06-02", second[1], "yes"),
            ("B", "2026-06-01", first[1], "yes"),
            ("B", "2026-06-02", second[0], "yes"),
        ]


def test_last_week_s_table_does_not_place_this_week_s_photos_in_silence(cli, count):
    count("in", "--plots", write_text(Path("t.csv"), "image,plot,date", *week(1, "A", "B")[1]))
    week(2)
    count("in", "--resume")
    cli("report", "out")
    assert table("plots", "usable") == ["yes", "no"] * 2


def test_typed_edits_and_corners_stay_with_their_pictures(cli, count):
    first, _ = week(1)
    corners = write_text(
        Path("q.csv"), "image,x1,y1,x2,y2,x3,y3,x4,y4", "IMG_0000.jpg,0,0,512,0,512,512,0,512"
    )
    count("in", "--quadrat-m", 0.15, "--quadrats", corners)
    lines = (
        "1,in/IMG_0000.jpg,add,9,9,19,19",
        "2,in/IMG_0000.jpg,check",
        "3,in/IMG_0001.jpg,add,900,9,950,19",
    )
    write_text(Path("out/corrections.csv"), "edit,image,action,x1,y1,x2,y2", *lines)
    second, _ = week(2)
    assert "boxes outside" in count("in", "--resume")
    assert table("counts", "heads", "checked", "area_m2")[:3] == [
        (str(int(first[0]) + 1), "yes", "0.0225"),
        (second[0], "no", ""),
        (first[1], "no", ""),
    ]
    with Path("out/quadrats.csv").open("a") as file:
        file.write("in/IMG_0000.jpg,1,1,511,1,511,511,1,511\n")
    cli("report", "out")
    assert table("counts", "area_m2")[:2] == ["0.0225"] * 2


@pytest.mark.parametrize("options", [("North.csv",), ("t.xlsx", "--plots-sheet", "North")])
def test_another_site_s_folder_does_not_get_this_site_s_genotypes(count, options):
    write_text(Path("North.csv"), "plot,genotype", "101,A")
    write_book("t.xlsx", North=[["plot", "line"], [101, "A"]], South=[["plot", "line"], [101, "C"]])
    for seed, folder in enumerate(("North/2026-06-01", "South/2026-06-02")):
        write_field(Path(f"in/{folder}/101.jpg"), seed=seed)
    count("in", "--plots", *options)
    assert table("counts", "plot", "reasons") == [("101", ""), ("", "other_site")]


@pytest.mark.parametrize("again", ["--resume", "--overwrite"])
def test_a_backup_folder_changes_neither_site_nor_date(count, again):
    write_text(Path("layout.csv"), "site,plot", "North,101", "South,101")
    write_field(Path("in/North/2026-06-08/101.jpg"))
    count(*TRIAL)
    shutil.move("in/North/2026-06-08", "backup 2026-07-01")
    count("backup 2026-07-01", *TRIAL[1:], again)
    assert table("counts", "plot", "date") == [("101 (North)", "2026-06-08")]


def test_a_copy_whose_photos_have_changed_is_asked_what_it_means(
    cli, count, heads, tmp_path, monkeypatch
):
    count(*TRIAL, "--date", "2026-06-01")
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name} copy")))
    shutil.rmtree("in")
    write_field(Path("in/101.jpg"), seed=8)
    assert "name the photos" in cli("count", "--out", "out", "--resume", status=2)
    write_text(Path("layout.csv"), "plot,genotype", "101,Mended", "102,B")
    assert "Say which" in cli("report", "out", status=2)
    cli("report", "out", "--plots", "layout.csv")
    cli("count", "in", "--out", "out", "--resume", "--date", "2026-06-08")
    assert table("plots", "genotype", "photos")[:2] == [("Mended", "1")] * 2


def test_files_that_differ_only_between_the_sampled_parts(count):
    blank = Image.new("RGB", (512, 2048), (74, 56, 40))
    for seed in range(2):
        blank.paste(field(heads=5 + 5 * seed, seed=seed)[0], (0, 200))
        blank.save(f"{seed}.bmp")
    count("0.bmp", "1.bmp", "--gsd-mm", 0.3)
    assert len(set(table("counts", "heads"))) == 2 and "duplicate" not in "".join(
        table("counts", "reasons")
    )


def test_a_second_site_s_layout_does_not_take_the_first_s_photos(count, heads):
    count(*TRIAL, "--date", "2026-06-01")
    write_field(Path("south/101.jpg"), seed=6)
    write_text(Path("south.csv"), "plot,genotype", "101,X", "102,Y")
    assert "one layout" in count("south", "--plots", "south.csv", "--resume", status=2)
    count("south", "--resume", "--date", "2026-06-01")
    assert table("plots", "reasons") == ["mixed_photos", ""]


def test_a_layout_is_read_again_where_the_photos_came_along(
    cli, count, heads, tmp_path, monkeypatch
):
    count(*TRIAL)
    shutil.copytree(tmp_path, copy := tmp_path.with_name(f"{tmp_path.name} copy"))
    write_text(copy / "layout.csv", "plot,genotype", "101,Mended", "102,B")
    monkeypatch.chdir(copy)
    cli("report", "out")
    assert table("plots", "genotype") == ["Mended", "B"]


def test_the_scale_changes_for_all_photos_or_none(cli, count, heads):
    count(*TRIAL)
    density = float(table("plots", "heads_per_m2")[0])
    assert "wheatdet report" in count("in", "--gsd-mm", 0.33, "--resume", status=2)
    Path("in/101.jpg").unlink()
    cli("report", "out", "--gsd-mm", 0.33)
    assert float(table("plots", "heads_per_m2")[0]) == pytest.approx(density / 1.21, 1e-5)
    count("in", "--resume")
    assert table("counts", "scale") == ["0.5", "0.55"]
    cli("report", "out", "--gsd-mm", 0.6)
    assert table("plots", "usable") == ["no", "no"]


def test_no_edit_clears_a_doubt_about_the_scale(cli, count):
    for seed in range(4):
        write_field(Path(f"in/{seed}.jpg"), (640, 640), 30, seed)
    write_text(
        Path("q.csv"), "image,x1,y1,x2,y2,x3,y3,x4,y4", *(f"{x}.jpg,{CORNERS}" for x in range(4))
    )
    count("in", "--quadrat-m", 0.4, "--quadrats", "q.csv", "--scale", "native")
    change("0.jpg", "check")
    change("1.jpg", "frame", to=(SQUARE + np.eye(4, 2)).ravel().tolist())
    cli("report", "out")
    assert table("counts", "reasons") == ["wrong_scale"] * 4


@pytest.mark.parametrize("share", [0.63, 0.75, 0.9])
def test_one_scale_does_not_fit_photos_that_were_saved_smaller(count, share):
    for seed in range(5):
        image = field((768, 768), 25, seed)[0]
        image.resize((round(768 * share),) * 2 if seed > 2 else image.size).save(f"{seed}.jpg")
    field((384, 384), 7, 9)[0].save("crop.jpg")
    count(".", "--gsd-mm", 0.3)
    assert table("counts", "usable") == ["yes"] * 3 + ["no"] * 2 + ["yes"]


def test_one_photo_in_python_has_its_scale_checked(demo_model):
    count = wheatdet.load(demo_model).count(field((1600, 1600), 130)[0], gsd_mm=0.19)
    assert count.count >= 100 and count.reasons[0].code == "wrong_scale"


def test_a_zero_stays_in_the_analysis(count, heads):
    field(heads=0, seed=3)[0].save("in/102.jpg", quality=92)
    count(*TRIAL)
    assert table("plots", "heads", "reasons", "usable")[1] == ("0", "no_heads", "yes")
    assert "102,0.0" in Path("out/breedbase/undated.csv").read_text()


def test_corners_stay_and_can_be_edited_in_the_results(cli, count):
    boxes = write_field(Path("a.jpg"), (640, 640), 20)
    write_text(Path("q.csv"), "image,x1,y1,x2,y2,x3,y3,x4,y4", f"a.jpg,{CORNERS}")
    count("a.jpg", "--quadrat-m", 0.13, "--quadrats", "q.csv")
    then = rows("out/counts.csv")
    Path("q.csv").unlink()
    count("a.jpg", "--resume")
    assert rows("out/counts.csv") == then
    lines = ("image,x1,y1,x2,y2,x3,y3,x4,y4,why", "a.jpg,0,0,440,0,440,440,0,440,mine")
    write_text(Path("out/quadrats.csv"), *lines)
    cli("report", "out")
    assert table("counts", "heads") == [
        str(((boxes[:, :2] + boxes[:, 2:]) < 880).all(axis=1).sum())
    ]
    assert "mine" in Path("out/.wheatdet/kept/quadrats.csv").read_text()


def test_an_edit_is_saved_whole_or_not_at_all(cli, count, heads, monkeypatch):
    count(*TRIAL)
    change("102.jpg", "check")
    data, real = (path := Path("out/corrections.csv")).read_bytes(), Path.write_bytes

    def full(own, content):
        real(own, content[:-90])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        with pytest.raises(OSError, match="No space"):
            change("101.jpg", "check")
        assert "No space" in cli("report", "out", status=2)
    assert path.read_bytes() == data
    for cut in (data[:-40], b"".join(data.splitlines(True)[:-2])):
        path.write_bytes(cut)
        with pytest.raises(UserError, match=r"middle of its last row|should have"):
            CountResults.open(Path("out"))


def test_corrections_that_went_through_pandas(cli, count, heads):
    count(*TRIAL)
    for action in ("add", "add", "undo"):
        change("101.jpg", action, box=[200, 200, 212, 212])
    saved = pandas.read_csv("out/corrections.csv")
    saved.astype({"rows": float, "value": float})[::-1].to_csv("out/corrections.csv")
    cli("report", "out")
    assert table("counts", "heads")[0] == str(heads[0] + 1)


def test_damage_to_both_logs_is_refused_with_a_way_on(cli, count, heads):
    count(*TRIAL, "--date", "2026-06-01")
    for name in ("0.jsonl", "0.spare"):
        data = (path := Path("out/.journal", name)).read_bytes()
        path.write_bytes(data.replace(b'"Counted"', b'"Cuonted"', 1))
    before = contents(Path("out"))
    assert "both damaged" in cli("report", "out", status=2)
    assert "both damaged" in count("in", "--resume", status=2) and contents(Path("out")) == before
    count(*TRIAL, "--overwrite")
    assert table("plots", "heads", "date") == [(str(x), "2026-06-01") for x in heads]


def test_field_book_s_other_fields_and_traits(count):
    write_text(Path("layout.csv"), "plot_id,plot", "AYT_1,1", "AYT_2,2")
    photos = [
        ("AYT_1", "canopy"),
        ("AYT_2", "canopy"),
        ("AYT_2", "rust"),
        ("DRY_AYT_1", "canopy"),
        ("2", "canopy"),
    ]
    for seed, (plot, trait) in enumerate(photos):
        with_comment(f"in/{plot}_{trait}_2026-06-15 14_03_01.123+02_00.jpg", seed, plot, trait)
    count(*TRIAL)
    assert table("plots", "photos", "reasons") == [("1", ""), ("2", "mixed_photos")]
    assert table("counts", "reasons").count("other_field") == 2


@pytest.mark.parametrize(
    ("lines", "header", "names"),
    [
        (
            ["subplot_name,plot_name", "T_1_s1,T_1", "T_1_s2,T_1"],
            "observationunit_name",
            ["T_1_s1", "T_1_s2"],
        ),
        (
            ["ObservationUnitDbId,line", "48211,a", "48212,b"],
            "observationUnitDbId",
            ["48211", "48212"],
        ),
    ],
)
def test_breedbase_gets_the_unit_that_was_photographed(count, lines, header, names):
    write_text(Path("layout.csv"), *lines)
    for seed, name in enumerate(names):
        write_field(Path(f"in/{name}.jpg"), seed=seed)
    count(*TRIAL)
    sheet = rows("out/breedbase/undated.csv")
    assert [x[header] for x in sheet] == names and "." not in [list(x.values())[1] for x in sheet]


def test_what_a_server_or_a_multispectral_camera_adds_is_skipped(count, heads, monkeypatch):
    write_field(Path("in/@eaDir/101.jpg/SYNOPHOTO_THUMB_M.jpg"), seed=4)
    for band in ("G", "NIR"):
        field(seed=5)[0].convert("L").save(f"in/101_MS_{band}.TIF")
    Path("in/closed").mkdir()
    real = os.scandir

    def scandir(path):
        if str(path).endswith("closed"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    count(*TRIAL)
    assert table("plots", "heads", "status") == [(str(x), "ok") for x in heads]
    assert table("skipped", "file") == [
        f"in/{x}" for x in ("101_MS_G.TIF", "101_MS_NIR.TIF", "@eaDir", "closed")
    ]


def test_a_drive_without_locks_and_a_scanner_that_holds_files(count, heads, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    def replace(source, target, real=os.replace, tried=set()):  # noqa: B006
        if Path(target).exists() and target not in tried:
            tried.add(target)
            raise PermissionError(errno.EACCES, "Access is denied")
        real(source, target)

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(os, "replace", replace)
    count(*TRIAL)
    change("101.jpg", "check")
    assert (
        table("counts", "heads") == list(map(str, heads))
        and not Path("out/counts (2).csv").exists()
    )


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (['"plot"\t"line"', '"1"\t102\t"b"', '"2"\t101\t"a"'], [("102", "b"), ("101", "a")]),
        (['"plot" "line"', '"1" 102 "b c"', '"2" 101 "a"'], [("102", "b c"), ("101", "a")]),
        (["plot;line", "101;312,5", "102;298"], [("101", "312.5"), ("102", "298")]),
    ],
)
def test_layouts_from_r_and_with_decimal_commas(count, heads, lines, expected):
    write_text(Path("layout.csv"), *lines)
    count(*TRIAL)
    assert table("plots", "plot", "line") == expected
    if ";" in lines[0]:
        assert openpyxl.load_workbook("out/results.xlsx")["Plots"]["B2"].value == 312.5


def test_a_doubtful_encoding_is_asked_for_and_forgotten_once_the_file_is_utf_8(cli, count, heads):
    lines = ("plot;line", "101;Květuše", "102;Łucja")
    write_text(Path("layout.csv"), *lines, encoding="cp1250")
    assert "--encoding" in count(*TRIAL, status=2)
    count(*TRIAL, "--encoding", "cp1250")
    write_text(Path("layout.csv"), *lines)
    cli("report", "out")
    assert table("plots", "line") == ["Květuše", "Łucja"]


def test_a_sketch_does_not_stand_in_for_the_list(count, heads):
    plots = [["Name", "Rute"], *([f"Variety {x % 2}", x] for x in range(101, 109))]
    write_book("t.xlsx", data=plots, sketch=[[105, None, None, 108], [101, None, None, 104]])
    count("in", "--plots", "t.xlsx")
    assert table("plots", "Rute") == [str(x) for x in range(101, 109)]
    assert "row" not in rows("out/plots.csv")[0]


def test_a_zipped_export_is_named(count, heads):
    with zipfile.ZipFile("export.zip", "w") as archive:
        archive.write("layout.csv", "trial_database.csv")
    assert "Unpack it, and give trial_database.csv" in count(
        "in", "--plots", "export.zip", status=2
    )


def test_polygons_with_twin_columns_may_be_mended_but_not_moved(cli, count):
    boxes = [(0, 0, 450, 900), (450, 0, 900, 900)]
    write_raster(Path("a.tif"))
    write_plots(Path("p.geojson"), boxes, Plot=["A1", "A2"], plot=[1, 2])
    count("a.tif", "--plots", "p.geojson")
    Path("a.tif").unlink()
    write_plots(Path("p.geojson"), boxes, Plot=["B1", "B2"], plot=[1, 2])
    cli("report", "out")
    layer = geopandas.read_file("out/results.gpkg", layer="plots")
    assert layer["Plot"].tolist() == ["B1", "B2"] and layer["plot_2"].tolist() == ["1", "2"]
    write_plots(Path("p.geojson"), boxes[::-1], Plot=["B1", "B2"], plot=[1, 2])
    assert "other polygons need a new count" in cli("report", "out", status=2)


def test_a_season_keeps_to_one_of_the_bundled_models(cli, count, heads):
    cli("count", "in", "--model", "fast", "--out", "out")
    write_field(Path("in/103.jpg"), seed=5)
    said = cli("count", "--model", "bundled", "--out", "out", "--resume", status=2)
    assert "the model changed" in said
    cli("count", "--out", "out", "--resume")
    assert "with the fast model" in Path("out/report.html").read_text("utf-8")
    wheatdet.load("fast").count("in", out="out", resume=True)
    assert CountResults.open(Path("out")).library.options.model == "fast"
    assert table("counts", "heads") == [
        str(x.count) for x in wheatdet.load("fast").count("in").values()
    ]


def test_overlays_are_still_known_after_damage_to_the_ledger(cli, count, heads):
    count(*TRIAL, "--overlays")
    Path("out/.journal/count.0.jsonl").write_bytes(bytes(64))
    cli("report", "out")
    before = contents(Path("out/overlays"))
    count("in", "--resume")
    assert len(before) == 2 and contents(Path("out/overlays")) == before


def test_a_plot_chosen_at_one_site_is_never_another_site_s(cli, count, heads):
    lines = ("site,plot", "North,101", "North,102", "South,101", "South,102")
    write_text(Path("layout.csv"), *lines)
    write_field(Path("in/North/102_b.jpg"), seed=5)
    write_field(Path("in/North/101_b.jpg"), seed=6)
    count(*TRIAL)
    change("101.jpg", "plot", plot="101 (South)")
    write_text(Path("layout.csv"), *lines[:3])
    cli("report", "out")
    assert table("counts", "image", "plot", "reasons")[0] == ("in/101.jpg", "", "lost_plot")


def test_a_photo_that_is_left_out_and_deleted_does_not_block_a_recount(count, heads):
    Image.open("in/101.jpg").reduce(2).save("in/101 copy.jpg")
    write_field(Path("in/102_bad.jpg"), seed=5)
    count(*TRIAL)
    for name in ("101 copy.jpg", "102_bad.jpg"):
        Path("in", name).unlink()
    with pytest.raises(UserError, match="and 1 more"):
        work.recount(Path("out").resolve(), None)
    for name in ("101 copy.jpg", "102_bad.jpg"):
        change(name, "exclude")
    (said,) = previews.update(Path("out").resolve(), Form(recount=True))["changes"]
    assert said.endswith("lose their rows: 2.")
    work.recount(Path("out").resolve(), None)
    assert table("plots", "heads", "status") == [(str(x), "ok") for x in heads]


def test_a_broken_photo_of_a_later_call_leaves_the_earlier_visit_alone(count, heads):
    count(*TRIAL, "--date", "2026-06-10")
    write_text(Path("in/101_b.jpg"), "cut")
    count("in", "--resume", status=1)
    assert sorted(table("plots", "plot", "date", "status")) == [
        ("101", "", "failed"),
        ("101", "2026-06-10", "ok"),
        ("102", "2026-06-10", "ok"),
    ]


def test_a_plot_whose_only_photo_is_a_copy_that_is_left_out_is_settled(cli, count, heads):
    shutil.copy("in/101.jpg", "in/102.jpg")
    count(*TRIAL)
    change("102.jpg", "exclude")
    cli("report", "out")
    assert table("plots", "status") == ["ok", "excluded"]


def test_a_preview_says_what_happens_to_earlier_photos(count, heads):
    count(*TRIAL)
    write_text(Path("layout.csv"), "plot,genotype", "101,A", "102,WRONG")
    assert previews.update(Path("out").resolve(), Form(date="2026-06-17"))["changes"] == [
        "Earlier pictures that get another date: 2, such as in/101.jpg, from none to 2026-06-17.",
        "Earlier pictures that get another genotype: 1, such as in/102.jpg, from B to WRONG.",
    ]


def test_a_day_that_is_yet_to_come_is_refused(count, heads):
    assert "up to today" in count(*TRIAL, "--date", "2096-06-10", status=2)


def test_a_copy_does_not_take_the_row_of_a_photo_that_was_tagged_meanwhile(count, heads):
    count(*TRIAL)
    shutil.copy("in/102.jpg", "in/101_copy.jpg")
    Path("in/102.jpg").write_bytes(retagged(Path("in/102.jpg").read_bytes()))
    count("in", "--resume")
    assert table("plots", "heads") == list(map(str, heads))
