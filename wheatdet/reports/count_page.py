"""The report of a count. It has a fixed number of pictures, however many were counted."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from wheatdet.counting.rows import ImageRow, PlotRow, Row
from wheatdet.errors import UserError
from wheatdet.reports import charts, overlays
from wheatdet.reports.attention import attention, figure_of
from wheatdet.reports.pages import Figure, render
from wheatdet.results.count_results import Counted, CountResults
from wheatdet.results.summary import Summary
from wheatdet.trials import statistics
from wheatdet.trials.places import axes, fields

_PICTURES = 18
_WHOLE_WITHIN = 2500  # network pixels; a thumbnail of more would show no heads, so it is cropped


def count_page(summary: Summary, results: CountResults) -> bytes:
    (unit, value), state, plots = figure_of(summary), results.state, summary.plots
    subjects: list[Row] = [*plots] or [*summary.images]
    upward = bool(state.layout and state.layout.upward)
    maps = [
        charts.field_map(f"{unit}, {title}" if title else unit, x, list(map(value, x)), axes(plots))
        for title, x in fields(plots, upward).items()
    ]
    spread = [x for row in subjects if (x := value(row)) is not None]
    genotypes = statistics.genotype_means(plots, value)
    return render(
        "count.html",
        summary=summary,
        state=state,
        unit=unit,
        maps=list(filter(None, maps)),
        ramp=charts.RAMP,
        spread=charts.histogram(f"{unit} in each {'plot' if plots else 'image'}", spread),
        genotypes=genotypes,
        dates=sorted({date for means in genotypes.values() for date in means}),
        agreement=statistics.agreement(plots, value),
        flagged=attention(summary),
        pictures=_pictures(summary, results),
    )


def _pictures(summary: Summary, results: CountResults) -> list[Figure]:
    """Flagged ones first, then an even sample from the sparsest to the densest."""
    now = results.as_now(summary)
    rows = [row for row in now if row.record]
    chosen = [row for row in rows if now[row].status == "review"][:_PICTURES]
    sound = sorted(
        (row for row in rows if now[row].status == "ok"), key=lambda x: now[x].heads or 0
    )
    places = np.linspace(0, len(sound) - 1, min(_PICTURES - len(chosen), len(sound)))
    chosen += [sound[round(place)] for place in places]
    marks = {row: results.marks(row).boxes for row in chosen}

    def picture(original: Counted) -> Figure | None:
        row, scale = now[original], results.image_of(original).scale or 1
        outline = row.outline if isinstance(row, PlotRow) else None
        try:
            source, shown = results.picture(original), ""
            boxes = marks[original] / np.tile(source.to_stored, 2)
            if isinstance(row, ImageRow) and (
                row.frame or max(source.size) * scale <= _WHOLE_WITHIN
            ):
                zoom = min(overlays.THUMBNAIL_SIDE / max(source.size), 1)
                image = overlays.draw_count(source, boxes, row, zoom)
            else:
                whole = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * source.size
                image = overlays.draw(
                    source, {overlays.HEAD: boxes}, scale, whole if outline is None else outline
                )
                shown = "its middle is shown"
        except UserError:  # the file has gone since it was counted
            return None
        caption = "; ".join(filter(None, (f"{row.heads} heads", shown, row.note)))
        return Figure(overlays.as_data_url(image), row.name, caption, bool(row.note))

    with ThreadPoolExecutor(2) as pool:
        return list(filter(None, pool.map(picture, chosen)))
