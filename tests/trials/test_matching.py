import pytest

from wheatdet.data.images.clues import Tags
from wheatdet.errors import UserError
from wheatdet.trials.clues import Clues
from wheatdet.trials.dates import column_dates, date_in, is_iso
from wheatdet.trials.id_columns import with_id_columns
from wheatdet.trials.layout import Layout
from wheatdet.trials.layouts.roles import as_layout, with_sites
from wheatdet.trials.matching import Matcher

NAMED = ["AYT_26_1", "AYT_26_11", "AYT 26 1 b", "2026-01-12"]
NUMBERED = [str(x) for x in (*range(1, 31), 100, 101, 1101, 2026)]


def matches(layout, photos):
    return Matcher(with_id_columns(with_sites(layout), photos)).match([[x] for x in photos])


def match(ids, name, pattern=None, codes=(), tagged_plot="", taken=""):
    layout = Layout("AYT.csv", "list", [{"plot": x} for x in ids], ["plot"], pattern=pattern)
    clues = Clues(f"7/in/{name}", name.count("/") + 1, Tags(taken, tagged_plot), codes)
    (found,) = matches(layout, [clues])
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
        (NUMBERED, "101_2026-06-15.jpg", "101", "2026-06-15"),
        (NUMBERED, "101_2026-06-15_left.jpg", "101", "2026-06-15"),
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
    assert (found, details.date) == (plot, date)
    assert details.reason is None if plot else details.reason.code == "no_plot"


@pytest.mark.parametrize(
    "name",
    [
        *("DJI_20260615101200_0001_D", "DJI_100_0007", "100_0007", "101_0007", "100_0007_0012"),
        *("SAM_0007", "MAX_1101", "IMGP0007", "_DSC1101", "P1001101", "GX010007", "0007"),
        *("20260615_101200_007", "20260615_101200_1", "20260615_001", "WP_20260615_007"),
        *("IMG_20260615_101200_1", "IMG-20260615-WA0007", "IMG_20260615_101", "capture_101"),
        *("photo_5_2026-06-15_10-12-00", "WhatsApp Image 2026-06-15 at 10.12.07 (1)", "out-7"),
        *("signal-2026-06-15-101200_002", "WIN_20260615_10_12_07_Pro", "still_0012", "unknown_12"),
    ],
)
def test_no_number_that_a_device_wrote_is_an_id(name):
    assert match(NUMBERED, f"{name}.JPG")[0] is None
    assert match(NUMBERED, f"8/{name}.JPG")[0] == "8"


@pytest.mark.parametrize(
    ("name", "plot"),
    [
        *(("7_left", "7"), ("2026-06-15_7", "7"), ("wheat_101", "101"), ("AYT_7", "7")),
        *(
            ("AYT_1101", "1101"),
            ("101_IMG_0007", "101"),
            ("IMG_0012_plot_7", "7"),
            ("101_001", "101"),
        ),
    ],
)
def test_a_number_where_a_person_puts_it(name, plot):
    assert match(NUMBERED, f"{name}.jpg")[0] == plot


@pytest.mark.parametrize(
    ("name", "clock", "date"),
    [
        ("2026-06-05/7.jpg", "2000-01-01", "2026-06-05"),
        ("2026-06-05/IMG_20000101_000312.jpg", "2000-01-01", "2026-06-05"),
        ("2026/06/05/7.jpg", "2025-03-04", "2026-06-05"),
        ("sown 2025-10-15/7.jpg", "2026-06-05", "2026-06-05"),
        ("7.jpg", "2026-01-01", ""),
    ],
)
def test_a_folder_mends_a_wrong_clock(name, clock, date):
    assert match(NUMBERED, name, taken=clock)[1].date == date


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("101_2.jpg", "{plot}_*"), ("101/2.jpg", "{plot}/*"), ("2_101.jpg", "*_{plot}")],
)
def test_two_plots_that_fit_are_named_with_the_option_that_decides(name, pattern):
    found, details = match(NUMBERED, name)
    assert found is None and details.reason.values[1] == "2 or 101"
    assert "--name-pattern" in str(details.reason)
    assert match(NUMBERED, name, pattern)[0] == "101"


def test_comments_and_tags():
    assert match(NUMBERED, "3.jpg", tagged_plot="12")[0] == "12"
    assert match(NAMED, "a.jpg", codes=["trial=x;plot=AYT_26_11"])[0] == "AYT_26_11"
    assert match(NAMED, "AYT_26_1.jpg", tagged_plot="AYT_26_11")[1].reason.code == "clues_disagree"
    assert match(NAMED, "a.jpg", codes=["AYT_26_1", "AYT_26_11"])[1].reason.code == "clues_disagree"
    assert match(NUMBERED, "a.jpg", codes=["seed lot 12"])[0] is None


def plots_of(plots, names, plot_id=None):
    photos = [Clues(x, x.count("/")) for x in names]
    return [x.plot for x in matches(as_layout("a.csv", plots, plot_id), photos)]


def test_two_columns_of_ids():
    plots = [{"plot_id": f"T_{x}", "plot": str(x), "plot name": str(7 - x)} for x in range(1, 7)]
    assert plots_of(plots, ["T_3_1.jpg", "T_4_2.jpg", "T_9_1.jpg"]) == [2, 3, None]
    with pytest.raises(UserError, match=r"plot name and plot .* --plot-id"):
        plots_of(plots, ["1.jpg", "2.jpg"])
    assert plots_of(plots, ["1.jpg", "2.jpg"], "Plot Name") == [5, 4]


def test_a_folder_tells_two_sites_apart():
    plots = [{"plot": "101", "line": x, "site": y} for x, y in ("aN", ("b", "South"))]
    assert plots_of(plots, ["south/101.jpg", "101.jpg"]) == [1, None]


@pytest.mark.parametrize(
    ("columns", "folders"),
    [
        ({"trial": ["AYT_N", "AYT_S"], "location": ["North", "South"]}, ["North", "South"]),
        ({"site": ["1", "2"]}, ["site 1", "Site02"]),
        ({"Standort": ["North", "North East"]}, ["north", "north-east"]),
    ],
)
def test_any_column_may_tell_sites_apart(columns, folders):
    plots = [
        {"plot": plot, "line": f"L{plot}{site}", **{x: y[site] for x, y in columns.items()}}
        for site in (0, 1)
        for plot in ("101", "102")
    ]
    assert plots_of(plots, [f"{x}/{y}.jpg" for x in folders for y in (101, 102)]) == [0, 1, 2, 3]


def test_a_folder_of_another_site_gives_no_plot():
    plots = [{"plot": str(x), "site": "North" if x < 3 else "South"} for x in range(1, 5)]
    assert plots_of(plots, ["North/1.jpg", "South/2.jpg"]) == [0, None]


def test_a_treatment_is_no_id():
    plots = [{"plot": f"AYT_{n}", "treatment": x} for n, x in enumerate("ABCDEF", 1)]
    assert plots_of(plots, [f"AYT_5_{x}.jpg" for x in "ABC"]) == [4, 4, 4]


def test_dates():
    assert date_in("a_05-06-2026") == "05-06-2026" and date_in("5.6.2026") == "2026-06-05"
    assert date_in("DJI_20260615140322_0001") == "2026-06-15" and date_in("20261345") == ""
    assert column_dates(["05/06/2026", "15/06/2026 10:00"]) == ["2026-06-05", "2026-06-15"]
    assert is_iso("2026-06-30") and not is_iso("2026-06-31")
    assert column_dates(["46188", "week 2"]) == ["2026-06-15", "week 2"]
    assert column_dates(["6/5/2026", "6/15/2026"]) == ["2026-06-05", "2026-06-15"]
    assert match(NAMED, "a_05-06-2026.jpg", taken="2026-06-05")[1].date == "2026-06-05"
    assert match(NAMED, "PXL_20260614_230000123.jpg", taken="2026-06-15")[1].date == "2026-06-15"
