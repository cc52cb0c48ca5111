"""The rows of a mosaic's plots. Two mosaics are never added up."""

from collections.abc import Mapping

import msgspec
import numpy as np

from wheatdet.counting.figures import Figures
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.review.reasons import Reason, because, without
from wheatdet.results.library import Entry, Library, Subject
from wheatdet.results.records import Region
from wheatdet.results.replay import CorrectedBoxes
from wheatdet.results.revision import revise
from wheatdet.trials.rows import ImageRow, PlotRow


def mosaic_rows(
    library: Library,
    entry: Entry,
    row: ImageRow,
    marks: Mapping[Subject, CorrectedBoxes],
    doubt: Reason | None,
) -> tuple[ImageRow, dict[Subject, PlotRow]]:
    """The mosaic's own row covers its plots, so it gains and loses what they do."""
    assert library.layout
    layout, mosaic = library.layout, entry.count.mosaic if entry.count else None
    regions = mosaic.regions if mosaic else entry.failure.regions if entry.failure else []
    if len(regions) != len(layout.plots):
        regions = [Region([], None)] * len(layout.plots)
    sites = {x.site for x, region in zip(layout.keys, regions, strict=False) if region.tally}
    several = sum(x.seen.kind == "mosaic" for x in library.entries) > 1
    of_the_file = tuple(x for x in row.reasons if x.code == "replaced")
    if not row.date and any(x.date for x in library.matches.values()):
        of_the_file += (because("undated"),)
    plots, before, after = {}, [], []
    for index, region in enumerate([] if row.duplicate_of else regions):
        if sites and layout.keys[index].site not in sites:
            continue
        own = marks.get(subject := Subject(entry, index))
        now, checked = revise(subject, GroundScale(), None, own), bool(own and own.checked)
        inherited = (
            *filter(None, [doubt]),
            *(without(of_the_file, "check") if checked else of_the_file),
        )
        plots[subject] = plot = PlotRow(
            key=layout.keys[index],
            attributes=layout.plots[index] | ({"mosaic": row.name} if several else {}),
            figures=now.figures if now else None,
            reasons=(*inherited, *now.reasons) if now else region.reasons or row.reasons,
            checked=checked,
            excluded=row.excluded or bool(own and own.exclusion is not None),
            date=row.date,
            coverage=region.coverage,
            drawn_m2=region.drawn_m2,
            mosaic=row.name,
            outline=np.reshape(region.outline, (-1, 2)),
        )
        if own and now and region.tally:
            before.append(region.tally.figures)
            after += [] if plot.excluded else [now.figures]
    if row.figures and before:
        checked = all(x.checked or x.excluded for x in plots.values() if x.figures)
        figures = row.figures.exchanged(Figures.total(before), Figures.total(after))
        row = msgspec.structs.replace(row, figures=figures, checked=checked)
    return row, plots
