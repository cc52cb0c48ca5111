import re
from pathlib import Path

import pytest

from tests.helpers import rows, write_field, write_text


@pytest.fixture
def heads(tmp_path):
    return [len(write_field(tmp_path / f"in/{i}.jpg", heads=4 + 3 * i, seed=i)) for i in range(4)]


@pytest.fixture
def plots(count, heads):
    def run(*lines, options=(), status=0, encoding="utf-8"):
        table = write_text(Path("p.csv"), *lines, encoding=encoding)
        said = count("in", "--plots", table, "--overwrite", *options, status=status)
        return said if status else rows("out/plots.csv")

    return run


def two_plots(title, *values):
    return [f"image,plot,{title}", *(f"{i}.jpg,{i % 2},{x}" for i, x in enumerate(values))]


@pytest.mark.parametrize("title", ["Height (m)", "Area (m²)", "GSD mm"])
def test_a_column_describes_the_plot(plots, title):
    (row,) = plots(f"image,plot,{title}", "0.jpg,1,0.72", options=("--gsd-mm", 0.3))
    assert (row[title], float(row["area_m2"])) == ("0.72", pytest.approx(0.1536**2, 1e-5))


def test_a_photo_s_scale_may_repeat_the_option_but_not_contradict_it(plots):
    table = ("image,plot,gsd_mm", "0.jpg,1,0.3")
    assert plots(*table, options=("--gsd-mm", 0.3))[0]["status"] == "ok"
    for option in (("--gsd-mm", 0.31), ("--area-m2", 0.3)):
        assert "row 2: its gsd_mm 0.3 conflicts" in plots(*table, options=option, status=2)


@pytest.mark.parametrize(
    ("title", "first", "second"),
    [
        ("date", "2026-06-02", "2026-06-16"),
        ("photo_date", "2026-06-02 10:00", "2026-06-16 10:00"),
        ("date", "2026-06-02", ""),
        ("Wiederholung", "1", "2"),
        ("site", "North", "South"),
        ("plot_id", "101", "201"),
    ],
)
def test_occasions_are_never_pooled(plots, heads, title, first, second):
    table = plots(*two_plots(title, first, first, second, second))
    assert [(x[title], int(x["heads"])) for x in table] == list(
        zip([first] * 2 + [second] * 2, heads, strict=True)
    )


@pytest.mark.parametrize(
    ("title", "first", "second"),
    [
        ("notes", "lodged", "sunny"),
        ("photo no", "1", "2"),
        ("taken", "2026-06-02T10:00:07Z", "2026-06-02T10:01:30Z"),
        ("variety", "Apache", ""),
    ],
)
def test_photos_of_one_occasion_are_pooled(plots, heads, title, first, second):
    table = plots(*two_plots(title, first, first, second, second))
    assert [int(x["heads"]) for x in table] == [heads[0] + heads[2], heads[1] + heads[3]]


def test_another_field_s_photo_is_not_taken(plots, heads, tmp_path):
    for name, folder in (("0.jpg", "a"), ("1.jpg", "b"), ("2.jpg", "c"), ("3.jpg", "c")):
        (tmp_path / "in" / folder).mkdir(exist_ok=True)
        (tmp_path / "in" / name).rename(tmp_path / "in" / folder / name)
    table = plots("image,plot", "a/0.jpg,1", "a/1.jpg,2", "z/2.jpg,3", "D:\\DCIM\\3.jpg,4")
    assert [x["status"] for x in table] == ["ok", "failed", "review", "ok"]
    assert table[1]["heads"] == "" and "another folder" in table[2]["note"]


@pytest.mark.parametrize(
    ("encoding", "name", "options"),
    [
        ("gbk", "小区一", ()),
        ("shift_jis", "試験区あ", ()),
        ("cp1251", "Делянка один", ()),
        ("cp1252", "Château", ()),
        ("cp1250", "Łąka wschód", ("--encoding", "cp1250")),
    ],
)
def test_names_come_out_as_typed(plots, encoding, name, options):
    assert (
        plots("image,plot", f"0.jpg,{name}", encoding=encoding, options=options)[0]["plot"] == name
    )
    assert ("give its encoding" in Path("out/report.html").read_text()) != bool(options)
    assert Path("out/plots.csv").read_bytes().startswith(b"\xef\xbb\xbf")  # or Excel garbles it


def test_the_field_map_is_never_invented(plots):
    def places():
        found = re.findall(
            r'<polygon points="([\d.]+),([\d.]+).*?<title>(\w+)',
            page := Path("out/report.html").read_text(),
        )
        return {name: (float(x) > 0, float(y) > 0) for x, y, name in found}, page.count("Field map")

    plots("image,plot", "0.jpg,A", "1.jpg,B", "2.jpg,C")
    assert places() == ({}, 0)
    plots("image,plot,Row,col", "0.jpg,A,2,2", "1.jpg,B,1,2", "2.jpg,C,1,1")
    assert places() == ({"A": (True, True), "B": (True, False), "C": (False, False)}, 1)
    plots("image,plot,range,row,date", "0.jpg,A,1,1,June", "1.jpg,A,1,1,July")
    assert places()[1] == 2
