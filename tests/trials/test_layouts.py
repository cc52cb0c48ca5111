import pytest

from tests.helpers import write_book, write_text
from wheatdet.errors import UserError
from wheatdet.trials.layouts.plot_files import LayoutOptions, read_layout

LIST = [["Plot ID", "Row", "Col", "Line"], ["T_1", 1, 1, "A"], ["T_2", 1, 2, "B"]]


@pytest.fixture
def read(tmp_path):
    def run(options=None, **sheets):
        return read_layout(
            write_book(tmp_path / "a.xlsx", **sheets), LayoutOptions(**options or {})
        )

    return run


def places(layout):
    return {x["plot"]: (int(x["row"]), int(x["column"])) for x in layout.plots}


def test_a_list_with_titles_merged_cells_fillers_and_remarks(read):
    lines = [["Plot layout 2026"], ["Plot size", "6 m2"], [], ["Rep", "Plot", "Line"]]
    lines += [[1, "007", "A"], [None, 8, "=x"], [None, "Filler", "F"], [], ["Rep", "Plot", "Line"]]
    lines += [[2, 9, "A"], [], ["Sown on 3 October"], "A1:C1", "A5:A7", "A12:C12"]
    layout = read(Notes=[["Ask the farm first"]], Layout=lines)
    assert [list(x.values()) for x in layout.plots] == [
        ["1", "007", "A"],
        ["1", "8", "=x"],
        ["2", "9", "A"],
    ]
    assert layout.id_columns == ["Plot"] and "1 rows" in layout.notes[0]


@pytest.mark.parametrize(
    ("title", "typed", "meant"),
    [
        ("Block", "1..2..1.", "11122211"),
        ("Nitrogen", "a.b.b.a.", "aabbbbaa"),
        ("Site", ".a..b...", ".aaabbbb"),
        ("Variety", "a...b...", "aaaabbbb"),
        ("Remark", 'a""b"..c', "aaabb..c"),
        ("Remark", "a...b...", None),
        ("Variety", "a.b.a.b.", None),  # only the checks are named
        ("Fungicide", "a.a.a.a.", None),
        ("Treatment", "ab.ba.a.", None),
        ("Treatment", "...a.b..", None),
    ],
)
def test_a_value_that_is_typed_once_for_its_group(read, title, typed, meant):
    lines = [[n, x.strip(".") or None] for n, x in enumerate(typed, 101)]
    layout = read(Layout=[["Plot", title], *lines])
    assert "".join(x[title] or "." for x in layout.plots) == (meant or typed)
    assert bool(layout.notes) == bool(meant and '"' not in typed)


def test_a_table_of_photos_may_have_values_that_are_typed_once(read):
    lines = [["a", 1, "Mons"], ["b", '"', None], ["c", 2, None], ["d", 1, "Rennes"], ["e", 2, None]]
    layout = read(Photos=[["image", "plot", "site"], *lines])
    plots = [layout.plots[x.plot] for x in layout.listed]
    assert [x["site"][0] + x["plot"] for x in plots] == ["M1", "M1", "M2", "R1", "R2"]


def test_headings_between_the_rows_become_columns(read):
    titles, lines = ["Plot", "Line"], [["Field layout 2026"]]
    for site in ("Rennes", "Mons"):
        lines += [[f"Site: {site}"], titles, ["Block 1"], [1, "A"], ["Block 2"], [2, "B"], []]
    layout = read(Layout=[*lines, ["Trial sown late"]])
    assert list(layout.plots[0]) == ["Plot", "Line", "site", "block"]
    assert [(x.site, y["block"]) for x, y in zip(layout.keys, layout.plots, strict=True)] == [
        (x, y) for x in ("Rennes", "Mons") for y in "12"
    ]


@pytest.mark.parametrize(
    "lines",
    [
        [
            [None, "Col 1", "Col 2", "Col 3"],
            ["Row 2", 6, 5, 4],
            ["Row 1", 1, 2, 3],
            [None, "Road"],
            "B4:D4",
        ],
        [[None, 1, 2, 3], [2, 6, 5, 4], [1, 1, 2, 3]],
        [["Trial 2026"], ["Border", 6, 5, 4, 2], [], ["Border", 1, 2, 3, 1], [None, "A", "B", "C"]],
    ],
)
def test_a_map_with_labels_along_any_edge(read, lines):
    layout = read(Map=lines)
    assert places(layout) == {
        "1": (1, 1),
        "2": (1, 2),
        "3": (1, 3),
        "4": (2, 3),
        "5": (2, 2),
        "6": (2, 1),
    }
    assert layout.upward


@pytest.mark.parametrize("lines", [[[1, 2, 3], [6, 5, 4]], [[1, 3, 5], [2, 4, 6]]])
def test_plots_numbered_from_one_are_not_taken_for_labels(read, lines):
    expected = {str(x): (r, c) for r, row in enumerate(lines, 1) for c, x in enumerate(row, 1)}
    assert places(read(Map=lines)) == expected


def test_a_map_with_genotypes_and_replicates(read):
    lines = [
        ["Rep 1", "101\nApache", "Filler", "102\nSoissons"],
        [None, "201\nSoissons", "202\nApache"],
    ]
    layout = read(Map=[*lines, "A1:A2"])
    assert layout.plots[1] == {
        "plot": "102",
        "row": "1",
        "column": "3",
        "rep": "1",
        "genotype": "Soissons",
    }


def test_a_map_of_genotypes_is_refused_unless_a_list_is_beside_it(read):
    genotypes = [["LINE-1", "LINE-2"], ["LINE-2", "LINE-1"]]
    with pytest.raises(UserError, match="must name each plot once"):
        read(Map=genotypes)
    assert len(read(Map=genotypes, List=LIST).plots) == 2


def test_sheets_about_the_same_plots_add_columns(read):
    layout = read(Map=[["T_2", "T_1"]], List=[[x[0], x[3]] for x in LIST])
    assert layout.plots[0] == {"Plot ID": "T_1", "Line": "A", "row": "1", "column": "2"}
    assert list(read(Map=[["T_2", "T_1"]], List=LIST).plots[0]) == LIST[0]


def test_sheets_that_disagree_are_other_plots(read):
    other = [LIST[0], ["T_1", 1, 1, "B"], ["T_2", 1, 2, "A"]]
    assert read(North=LIST, South=other).labels == [
        "T_1 (North)",
        "T_2 (North)",
        "T_1 (South)",
        "T_2 (South)",
    ]
    assert read({"plots_sheet": "south"}, North=LIST, South=other).plots[0]["Line"] == "B"
    with pytest.raises(UserError, match="North, South"):
        read({"plots_sheet": "East"}, North=LIST, South=other)


@pytest.mark.parametrize(
    ("mark", "encoding"), [(";", "cp1252"), ("\t", "utf-16"), (",", "utf-8-sig")]
)
def test_text_tables_as_spreadsheets_save_them(tmp_path, mark, encoding):
    lines = ["Essai blé 2026", "", mark.join(["Parcelle", "Variété"]), mark.join(["007", "Hélios"])]
    layout = read_layout(write_text(tmp_path / "a.csv", *lines, encoding=encoding), LayoutOptions())
    assert layout.plots == [{"Parcelle": "007", "Variété": "Hélios"}]


def test_unusable_workbooks(read, tmp_path):
    with pytest.raises(UserError, match="holds no plots"):
        read(Empty=[])
    with pytest.raises(UserError, match="no column Code"):
        read({"plot_id": "Code"}, List=LIST)
    with pytest.raises(UserError, match="cannot be read as a workbook"):
        read_layout(write_text(tmp_path / "b.xlsx", "text"), LayoutOptions())
    with pytest.raises(UserError, match="far outside"):
        read(List=[*LIST, *[[]] * 2000, [None] * 1000 + [1]])


def test_a_table_that_has_been_through_other_programs(tmp_path):
    lines = (
        "person,location,timestamp,value,trait,plot",
        "Zelda,48;2,2026-06-15,a.jpg,photo,7.0",
        ",,,,,Total",
    )
    assert read_layout(write_text(tmp_path / "a.csv", *lines), LayoutOptions()).plots == [
        {"plot": "7"}
    ]
    with pytest.raises(UserError, match="holds no plots"):
        read_layout(write_text(tmp_path / "a.csv", "plot,row,column"), LayoutOptions())


def test_a_map_whose_labels_skip_a_row(read):
    assert places(read(Map=[["Row 3", "A5", "A6"], [None, "A3", "A4"], ["Row 1", "A1", "A2"]]))[
        "A3"
    ] == (2, 1)


@pytest.mark.parametrize("ids", [["W1", "W2", "X1", "X2"], ["V", "W", "X", "Y"]])
def test_a_plot_may_be_called_x(read, ids):
    assert read(List=[["plot", "line"], *([x, "a"] for x in ids)]).labels == ids


def test_one_site_in_several_spellings(read):
    sites = ["Gödöllő", "GÖDÖLLŐ", "Go\u0308do\u0308llo\u030b", "South", "South", "south."]
    layout = read(List=[["plot", "site"], *enumerate(sites, 1)])
    assert [x.site for x in layout.keys] == ["Gödöllő"] * 3 + ["South"] * 3
