"""The page names what is on it, never an option of the command line."""

import ast
import re

from tests.shared import REPOSITORY
from wheatdet.app import wording
from wheatdet.counting.review.reasons import KINDS

OPTION = re.compile(r"--[a-z{]|`wheatdet|\b(gsd_mm|area_m2|height_m|quadrat_m)\b(?![:}])")
REACHED = ("app", "counting", "results", "trials", "jobs/counting", "data/tables")
# The page has no such setting, or checks it first.
NOT_FROM_THE_PAGE = (
    "--tile|--device|--crs|--rows|--corners|--quadrats|--port|--date must|the scale changed|"
    "holds an earlier count, which|wheatdet evaluate|--ground-counts"
)


def refusals():
    for path in (x for y in REACHED for x in (REPOSITORY / "wheatdet" / y).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "").endswith("Error"):
                parts = (
                    x.value
                    for y in node.args[:1]
                    for x in ast.walk(y)
                    if isinstance(x, ast.Constant)
                )
                coded = node.args[1:] and node.func.id != "FieldError"
                yield "".join(map(str, parts)), getattr(node.args[1], "value", "") if coded else ""


def test_each_refusal_that_names_an_option_has_words_of_the_page_s():
    found = list(refusals())
    bare = [x for x, code in found if OPTION.search(x) and code not in wording.REFUSALS]
    assert [x for x in bare if not re.search(NOT_FROM_THE_PAGE, x)] == []
    assert wording.REFUSALS.keys() <= {code for _, code in found}


def test_no_words_of_the_page_s_name_an_option():
    notes = [wording.REASONS.get(code, kind.sentence) for code, kind in KINDS.items()]
    assert [x for x in (*notes, *wording.REFUSALS.values()) if OPTION.search(x)] == []
    for words in wording.REFUSALS.values():
        assert words.format(*range(5))
