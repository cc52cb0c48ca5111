"""The report of a count. It has a fixed number of pictures, however many were counted."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image

from wheatdet.errors import UserError
from wheatdet.reports import charts, overlays
from wheatdet.reports.attention import figure_of, without_repeats
from wheatdet.reports.pages import Figure, render
from wheatdet.reports.walk_picture import walk_picture
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Subject
from wheatdet.results.summary import Summary
from wheatdet.trials import statistics
from wheatdet.trials.genotypes import Visit
from wheatdet.trials.places import axes, fields
from wheatdet.trials.rows import ImageRow, PlotRow, Row

_PICTURES = 18
_WHOLE_WITHIN = 2500  # network pixels; a thumbnail of more would show no heads, so it is cropped


def count_page(results: CountResults, visits: list[Visit], notes: list[str]) -> bytes:
    summary, library = results.summary(), results.library
    assert library.call
    (unit, value), plots = figure_of(summary), summary.plots
    subjects: list[Row] = [*plots] or [*summary.images]
    upward = bool(library.layout and library.layout.upward)
    maps = [
        charts.field_map(f"{unit}, {title}" if title else unit, x, list(map(value, x)), axes(plots))
        for title, x in fields(plots, upward).items()
    ]
    spread = [x for row in subjects if (x := value(row)) is not None]
    return render(
        "count.html",
        summary=summary,
        model=library.call.model,
        notes=notes,
        unit=unit,
        maps=list(filter(None, maps)),
        ramp=charts.RAMP,
        spread=charts.histogram(f"{unit} in each {'plot' if plots else 'image'}", spread),
        visits=visits,
        ears=list(map(charts.ear_chart, summary.ear_lines or ())),
        agreement=statistics.agreement(plots, value),
        classes=summary.total.classes,
        colours=overlays.class_colours(summary.classes),
        flagged=without_repeats(summary),
        pictures=_pictures(summary, results),
    )


def _pictures(summary: Summary, results: CountResults) -> list[Figure]:
    """Flagged ones first, then an even sample from the sparsest to the densest."""
    now = summary.by_subject
    rows = [x for x in now if x.frame is None and (x.tally or x.entry in summary.videos)]
    chosen = [row for row in rows if now[row].status == "review"][:_PICTURES]
    sound = sorted(
        (row for row in rows if now[row].status == "ok"), key=lambda x: now[x].heads or 0
    )
    places = np.linspace(0, len(sound) - 1, min(_PICTURES - len(chosen), len(sound)))
    chosen += [sound[round(place)] for place in places]
    stills = [x for x in chosen if x.tally]
    heads = dict(zip(stills, results.heads(stills), strict=True))

    def picture(original: Subject) -> Figure | None:
        assert original.entry.count
        row, scale = now[original], original.entry.count.scale
        if video := summary.videos.get(original.entry):
            (image := walk_picture(results, video)[0]).thumbnail((2 * overlays.THUMBNAIL_SIDE,) * 2)
            return figure(image, row, f"the whole walk, in {len(video.pictures)} frames")
        outline = row.outline if isinstance(row, PlotRow) else None
        try:
            source, shown = results.picture(original), ""
            own = heads[original].moved(factor=1 / source.to_stored)
            if isinstance(row, ImageRow) and (
                row.quadrat or max(source.size) * scale <= _WHOLE_WITHIN
            ):
                zoom = min(overlays.THUMBNAIL_SIDE / max(source.size), 1)
                image = overlays.draw_count(source, own, row, zoom, summary.classes)
            else:
                whole = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * source.size
                boxes = overlays.by_colour(own, summary.classes)
                image = overlays.draw(source, boxes, scale, whole if outline is None else outline)
                shown = "its middle is shown"
        except UserError:  # the file has gone since it was counted
            return None
        return figure(image, row, shown)

    def figure(image: Image.Image, row: ImageRow | PlotRow, shown: str) -> Figure:
        caption = "; ".join(filter(None, (f"{row.heads} heads", shown, row.note)))
        return Figure(overlays.as_data_url(image), row.name, caption, bool(row.note))

    with ThreadPoolExecutor(2) as pool:
        return list(filter(None, pool.map(picture, chosen)))
