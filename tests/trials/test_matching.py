from pathlib import Path

import pytest

from wheatdet.counting.rows import ImageRow
from wheatdet.errors import UserError
from wheatdet.trials.dates import column_dates, date_in
from wheatdet.trials.layout import Layout
from wheatdet.trials.layouts.lists import as_layout
from wheatdet.trials.matching import match_photos

NAMED = ["AYT_26_1", "AYT_26_11", "AYT 26 1 b", "2026-01-12"]
NUMBERED = [str(x) for x in (*range(1, 31), 101, 2026)]


def match(ids, name, pattern=None, **clues):
    layout = Layout("a.csv", "list", [{"plot": x} for x in ids], ["plot"], pattern=pattern)
    (found,) = match_photos(
        layout, [ImageRow(path=Path("7/in", name), **clues)], ["7/in"]
    ).of_photos
    return (None if found.plot is None else ids[found.plot]), found


@pytest.mark.parametrize(
    ("ids", "name", "plot", "date"),
    [
        (NAMED, "AYT_26_1_canopy_photo_1_2026-06-05-12-52-10.jpg", "AYT_26_1", "2026-06-05"),
        (NAMED, "AYT_26_11_photo_2026-06-15 14_03_22.123+02_00.jpg", "AYT_26_11", "2026-06-15"),
        (NAMED, "ayt-26-001 (2).JPG", "AYT_26_1", ""),
        (NAMED, "AYT 26 1 b.jpg", "AYT 26 1 b", ""),
        (NAMED, "AYT_26_111.jpg", None, ""),
        (NAMED, "XAYT_26_1.jpg", None, ""),
        (NAMED, "15 June 2026/AYT_26_11/IMG_0001.jpg", "AYT_26_11", "2026-06-15"),
        (NAMED, "2026-01-12_20260615.jpg", "2026-01-12", "2026-06-15"),
        (NAMED, "2026-01-12.jpg", "2026-01-12", ""),
        (NUMBERED, "007.jpg", "7", ""),
        (NUMBERED, "plot7_2.jpg", "7", ""),
        (NUMBERED, "101_rep_2_2026-06-15_14-03-22.jpg", "101", "2026-06-15"),
        (NUMBERED, "101_leaf 3 photo_2_2026-06-05-12-52-10.jpg", "101", "2026-06-05"),
        (NUMBERED, "canopy_photo_12_2026-06-15 14_03_22.123Z.jpg", "12", "2026-06-15"),
        (NUMBERED, "IMG_0007.jpg", None, ""),
        (NUMBERED, "DSC00007.jpg", None, ""),
        (NUMBERED, "IMG_20260615_142511.jpg", None, "2026-06-15"),
        (NUMBERED, "Trial 2026/12/IMG_0007.jpg", "12", ""),
        (["7", "007"], "007.jpg", "007", ""),
    ],
)
def test_ids_are_matched_whole(ids, name, plot, date):
    found, details = match(ids, name)
    assert (found, details.date, details.doubt) == (plot, date, "")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("101_2.jpg", "{plot}_*"), ("101/2.jpg", "{plot}/*"), ("2_101.jpg", "*_{plot}")],
)
def test_two_plots_that_fit_are_named_with_the_option_that_decides(name, pattern):
    found, details = match(NUMBERED, name)
    assert found is None and "2 or 101" in details.doubt and "--name-pattern" in details.doubt
    assert match(NUMBERED, name, pattern)[0] == "101"


def test_comments_and_tags():
    assert match(NUMBERED, "3.jpg", tagged_plot="12")[0] == "12"
    assert match(NAMED, "a.jpg", codes=["trial=x;plot=AYT_26_11"])[0] == "AYT_26_11"
    assert match(NAMED, "AYT_26_1.jpg", tagged_plot="AYT_26_11")[1].doubt
    assert match(NAMED, "a.jpg", codes=["AYT_26_1", "AYT_26_11"])[1].doubt
    assert match(NUMBERED, "a.jpg", codes=["seed lot 12"])[0] is None


def plots_of(plots, names, plot_id=None):
    photos = [ImageRow(path=Path(x)) for x in names]
    return [
        x.plot for x in match_photos(as_layout("a.csv", plots, plot_id), photos, ["."]).of_photos
    ]


def test_two_columns_of_ids():
    plots = [{"plot_id": f"T_{x}", "plot": str(x), "plot name": str(7 - x)} for x in range(1, 7)]
    assert plots_of(plots, ["T_3_1.jpg", "T_4_2.jpg", "T_9_1.jpg"]) == [2, 3, None]
    with pytest.raises(UserError, match=r"plot name and plot .* --plot-id"):
        plots_of(plots, ["1.jpg", "2.jpg"])
    assert plots_of(plots, ["1.jpg", "2.jpg"], "Plot Name") == [5, 4]


def test_a_folder_tells_two_sites_apart():
    plots = [{"plot": "101", "line": x, "site": y} for x, y in ("aN", ("b", "South"))]
    assert plots_of(plots, ["south/101.jpg", "101.jpg"]) == [1, None]


def test_dates():
    assert date_in("a_05-06-2026") == "05-06-2026" and date_in("5.6.2026") == "2026-06-05"
    assert date_in("DJI_20260615140322_0001") == "2026-06-15" and date_in("20261345") == ""
    assert column_dates(["05/06/2026", "15/06/2026 10:00"]) == ["2026-06-05", "2026-06-15"]
    assert column_dates(["46188", "week 2"]) == ["2026-06-15", "week 2"]
    assert column_dates(["6/5/2026", "6/15/2026"]) == ["2026-06-05", "2026-06-15"]
    assert match(NAMED, "a_05-06-2026.jpg", taken="2026-06-05")[1].date == "2026-06-05"
    assert match(NAMED, "PXL_20260614_230000123.jpg", taken="2026-06-15")[1].date == "2026-06-15"
