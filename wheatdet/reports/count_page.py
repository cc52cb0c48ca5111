"""The report of a count. Its size does not grow with the number of images."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.inputs import open_source
from wheatdet.counting.rows import ImageRow, PlotRow
from wheatdet.data.boxes import Detections
from wheatdet.errors import UserError
from wheatdet.reports import charts, overlays
from wheatdet.reports.layouts import field_layouts
from wheatdet.reports.pages import Picture, render
from wheatdet.reports.summary import Summary

_PICTURES = 18
_LISTED = 200
_MAPS = 4
_WHOLE_WITHIN = 2500  # network pixels; a thumbnail of more would show no heads, so it is cropped


def count_page(
    summary: Summary, heads_of: Callable[[int], Detections], counter: HeadCounter
) -> bytes:
    subjects: Sequence[ImageRow | PlotRow] = summary.plots or summary.images
    dense = any(row.heads_per_m2 is not None for row in subjects)
    unit = "Heads per square metre" if dense else "Heads"

    def value(row: ImageRow | PlotRow) -> float | None:
        return row.heads_per_m2 if dense else row.heads

    fields = list(field_layouts(summary.plots).items())
    maps = [
        charts.field_map(f"{unit}, {title}" if title else unit, x, list(map(value, x)))
        for title, x in fields[:_MAPS]
    ]
    every_row: list[ImageRow | PlotRow] = [*summary.images, *summary.plots]
    flagged = sorted((row for row in every_row if row.note), key=lambda row: row.status)
    spread = [x for row in subjects if (x := value(row)) is not None]
    return render(
        "count.html",
        summary=summary,
        maps=list(filter(None, maps)),
        more_maps=max(len(fields) - _MAPS, 0),
        ramp=charts.RAMP,
        spread=charts.histogram(f"{unit} in each {'plot' if summary.plots else 'image'}", spread),
        flagged=flagged[:_LISTED],
        more_flagged=max(len(flagged) - _LISTED, 0),
        pictures=_pictures(summary, heads_of),
        threshold=counter.threshold,
        synthetic=counter.info.provenance.get("synthetic_data"),
    )


def _pictures(summary: Summary, heads_of: Callable[[int], Detections]) -> list[Picture]:
    """Flagged ones first, then an even sample from the sparsest to the densest."""
    index_of = {row.name: index for index, row in enumerate(summary.images)}
    mapped = {plot.raster for plot in summary.plots}
    rows: list[ImageRow | PlotRow] = [row for row in summary.images if row.path not in mapped]
    rows += [plot for plot in summary.plots if plot.raster]
    chosen = [row for row in rows if row.status == "review"][:_PICTURES]
    sound = sorted((row for row in rows if row.status == "ok"), key=lambda row: row.heads or 0)
    places = np.linspace(0, len(sound) - 1, min(_PICTURES - len(chosen), len(sound)))
    chosen += [sound[round(place)] for place in places]

    def picture(row: ImageRow | PlotRow) -> Picture | None:
        file = row.path if isinstance(row, ImageRow) else row.raster
        assert file
        index = index_of[row.name if isinstance(row, ImageRow) else file.as_posix()]
        scale, heads = summary.images[index].scale or 1, heads_of(index)
        outline = row.outline if isinstance(row, PlotRow) else None
        try:
            source = open_source(file, summary.images[index].page)
            boxes = {overlays.HEAD: heads.moved(factor=1 / source.to_stored).boxes}
            if outline is None and max(source.size) * scale > _WHOLE_WITHIN:
                outline = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * source.size
            if outline is None:
                url, shown = overlays.thumbnail(source, boxes), ""
            else:
                url = overlays.as_data_url(overlays.draw(source, boxes, scale, outline))
                shown = "its middle is shown"
        except UserError:  # the file has gone since it was counted
            return None
        caption = "; ".join(filter(None, (f"{row.heads} heads", shown, row.note)))
        return Picture(url, row.name, caption, bool(row.note))

    with ThreadPoolExecutor(2) as pool:
        return list(filter(None, pool.map(picture, chosen)))
