"""What a layout's columns mean, by their titles: a plot's id, its site, its genotype."""

import re
from collections.abc import Iterable
from dataclasses import replace

from wheatdet.data.names import words
from wheatdet.errors import UserError
from wheatdet.trials.ids import fold
from wheatdet.trials.layout import NO_COLUMN, Layout

DESIGN = set("row col column range pass rep replicate block entry x y".split())
SITES = set("site location loc trial env environment field year sheet station farm".split())
_PLOT_WORDS = set(
    "plot plots subplot parcelle parcela parzelle parcella unit observationunit eu".split()
)
_ID_WORDS = set("id name barcode code label tag uid unique qr plotid plotname".split())
_FILLER_WORDS = set("no nr num number n field observation db experimental plotno".split())
_GENOTYPES = (
    "genotype germplasm accession variety cultivar line hybrid sorte variété entry treatment"
)
_BLOCKS = (  # from the largest to the smallest
    "replicate rep reps replication repetition répétition wiederholung wdh",
    "block blk bloc bloque",
    "subblock iblock incompleteblock",
)
_TREATMENT = re.compile(
    r"treat|trt|traitement|tratamiento|behandlung|management|regime|nitrogen|fertili|irrigat|water"
    r"|drought|stress|fungicide|tillage|sowing|seeding|density|\b(n|rate|dose)\b"
)
_NOT_A_PLOT = re.compile(
    r"(fill(er)?|border|guard|buffer|road|alley|path|blank|empty|total|sum|mean|average)s?[\d_ ]*"
    r"|x|\W*"
)
_NO_GENOTYPE = re.compile(
    r"(fill(er)?|border|guard|buffer|discard|unknown)s?(?![a-z]).*|n/?a|nan|[-?.]?"
)


def id_rank(title: str) -> int:
    """How surely a column's title means a plot's id: 3 for "Plot ID", 0 for "Plot size"."""
    own = set(words(title)) - _FILLER_WORDS
    if title.casefold() == "plotno" or (own and own <= _PLOT_WORDS):
        return 2
    if not own or not own <= _PLOT_WORDS | _ID_WORDS:
        return 0
    return 1 if own == {"name"} else 3


def genotype_column(titles: Iterable[str], chosen: str = "") -> str | None:
    if chosen:
        return None if chosen == NO_COLUMN else chosen
    named = {word: x for x in reversed(list(titles)) for word in words(x) if "type" not in words(x)}
    return next((named[word] for word in _GENOTYPES.split() if word in named), None)


def block_columns(titles: Iterable[str]) -> list[str]:
    """Those of replicates, blocks and their parts, the largest first."""
    meant = {"".join(y for y in words(x) if y not in _FILLER_WORDS | {"id"}): x for x in titles}
    found = ([meant[word] for word in kind.split() if word in meant] for kind in _BLOCKS)
    return [x[0] for x in found if x]


def is_design(title: str) -> bool:
    """It says which plot this is, or where it lies."""
    own = set(words(title)) - _FILLER_WORDS - _ID_WORDS
    return bool(id_rank(title) or (own and own <= DESIGN))


def is_treatment(title: str) -> bool:
    return bool(_TREATMENT.search(" ".join(words(title))))


def groups_plots(title: str) -> bool:
    """Many plots share each of its values: a site, a date, a replicate, a row or a treatment."""
    is_shared = is_design(title) or is_treatment(title) or _is_site(title) or block_columns([title])
    return bool(is_shared and not id_rank(title)) or words(title) == ["date"]


def is_filler(cell: str) -> bool:
    return bool(_NOT_A_PLOT.fullmatch(cell.casefold()))


def is_genotype(cell: str) -> bool:
    return not _NO_GENOTYPE.fullmatch(cell.strip().casefold())


def as_layout(file: str, plots: list[dict[str, str]], plot_id: str | None) -> Layout | None:
    """Choose the columns that could be ids, and drop the rows that are no plots."""
    values = {title: [x[title] for x in plots if not is_filler(x[title])] for title in plots[0]}
    distinct = {title: len(set(own)) / len(plots) for title, own in values.items() if own}
    named = sorted(
        (x for x in distinct if id_rank(x) > 1), key=lambda x: (-round(distinct[x], 1), -id_rank(x))
    )
    others = [x for x in distinct if x not in named and DESIGN.isdisjoint(words(x))]
    possible = (x for x in others if distinct[x] > 0.9 and x != genotype_column(distinct))
    ids = named or sorted(possible, key=lambda x: -id_rank(x))[:1]
    ids = ids or [x for x in others if id_rank(x) and any(map(_is_site, distinct))]
    ids = ids + [
        x
        for x in others
        if x not in ids
        and len(set(values[x])) == len(values[x])
        and not any(cell[:1].isdigit() for cell in values[x])
    ]
    if plot_id:
        ids = [x for x in distinct if words(x) == words(plot_id)]
    if not ids:
        return None
    lettered = any(len(x) == 1 and x.isalpha() for x in values[ids[0]])  # then X is a plot too
    kept = [x for x in plots if not is_filler(x[ids[0]]) or (lettered and x[ids[0]] in ("x", "X"))]
    note = (
        f"{len(plots) - len(kept)} rows of {file} are fillers or have no {ids[0]}, so are no plots."
    )
    notes = [note] if len(kept) < len(plots) else []
    return with_dividers(Layout(file, "list", kept, ids, notes=notes))


def with_dividers(layout: Layout, site: str = "") -> Layout:
    """Where an id is used twice, as at two sites, find the columns that tell its plots apart."""
    plots, key = layout.plots, layout.id_columns[0]
    dividing: list[str] = []

    def number(*titles: str) -> int:
        return len({tuple(x[title] for title in titles) for x in plots})

    for title in sorted(plots[0], key=lambda x: (x != site, 0 if _is_site(x) else number(x))):
        if (before := number(key, *dividing)) == len(plots):
            break
        if number(key, *dividing, title) > before:
            dividing.append(title)
    once = list({tuple(x.values()): x for x in plots}.values())
    return replace(layout, plots=once, dividing=dividing)


def with_sites(layout: Layout) -> Layout:
    """Those with a site's title, and what else but the design tells plots of one id apart."""

    layout = replace(layout, plots=[dict(x) for x in layout.plots])
    for title in filter(_is_site, layout.plots[0]):  # North and north are one site
        spellings: dict[tuple[str, ...], str] = {}
        for plot in layout.plots:
            plot[title] = spellings.setdefault(
                tuple(fold(plot[title]).removesuffix(".").split()), plot[title]
            )

    def names_sites(title: str) -> bool:
        own = {x[title] for x in layout.plots}
        if title in layout.dividing and layout.kind != "photos":
            return _is_site(title) or DESIGN.isdisjoint(words(title))
        few = title in layout.dividing or 2 * len(own) <= max(len(layout.plots), 4)
        return _is_site(title) and len(own - {""}) > 1 and few and title not in layout.id_columns

    return replace(layout, site_columns=list(filter(names_sites, layout.plots[0])))


def with_chosen(layout: Layout, site: str | None, genotype: str | None) -> Layout:
    """The user's choice of columns overrules their titles."""
    for title in filter(None, (site, genotype)):
        if title not in (*layout.plots[0], NO_COLUMN):
            raise UserError(f"{layout.file} has no column {title}.")
    if site == NO_COLUMN:
        layout = replace(layout, site_columns=[])
    elif site:
        layout = with_dividers(layout, site) if layout.kind == "list" else layout
        layout = replace(layout, site_columns=[site])
    return replace(layout, genotypes_by=genotype or "")


def _is_site(title: str) -> bool:
    own = set(words(title))
    return bool(own & SITES) and own <= SITES | _ID_WORDS | _FILLER_WORDS
