"""A look at a count before the long job: a few counted pictures, and how photos match plots."""

import time
from collections import Counter
from typing import TYPE_CHECKING, Any

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.inputs import open_source
from wheatdet.counting.rows import ImageRow, figures_of
from wheatdet.counting.sources import Photo
from wheatdet.errors import UserError
from wheatdet.jobs.counting.clues import spread_over, try_layout
from wheatdet.jobs.counting.plan import CountJob, CountPlan
from wheatdet.jobs.counting.tasks import PhotoTask
from wheatdet.jobs.inputs import describe
from wheatdet.reports import overlays

if TYPE_CHECKING:
    from wheatdet.jobs.counting.mosaic_task import MosaicTask

_PICTURES, _SIDE, _LISTED = 3, 900, 6


def preview_matches(plan: CountPlan, job: CountJob) -> dict[str, Any] | None:
    if not (layout := plan.layout):
        return None
    matches, by_tags = try_layout(layout, plan.files, [x.as_posix() for x in job.paths])
    pairs = list(zip(plan.files, matches.of_photos, strict=True))
    matched = [(file, x) for file, x in pairs if x.plot is not None]
    unmatched = [(file, x) for file, x in pairs if x.plot is None] * (not by_tags)
    return {
        "matched": len(matched),
        "unmatched": len(unmatched),
        "by_tags": by_tags,
        "plots": len(layout.plots),
        "plots_with_photos": len({x.plot for _, x in matched}),
        "dates": sorted(Counter(x.date for _, x in matched).items()),
        "examples": [
            [file.name, "" if x.plot is None else layout.labels[x.plot], x.date, x.doubt or x.by]
            for file, x in (*spread_over(matched, _LISTED), *unmatched[:_LISTED])
        ],
    }


def preview_pictures(plan: CountPlan, counter: HeadCounter) -> dict[str, Any]:
    photos = [x for x in plan.tasks if isinstance(x, PhotoTask)]
    began = time.perf_counter()
    pictures = [_photo(x) for x in spread_over(photos, _PICTURES)]
    each = (time.perf_counter() - began) / max(len(pictures), 1) / counter.predictor.engine.workers
    pictures += [_mosaic(x) for x in plan.mosaics[:_PICTURES]]
    notes = [*describe(plan.skipped), *(plan.layout.notes if plan.layout else [])]
    seconds = None if plan.mosaics else each * len(photos)
    return {"pictures": pictures, "total": len(plan.tasks), "seconds": seconds, "notes": notes}


def _photo(task: PhotoTask) -> dict[str, Any]:
    try:
        count = task.counter.count(
            source := open_source(task.path, task.page), task.given_scale, task.frame
        )
    except UserError as error:
        return {"name": task.path.name, "note": str(error)}
    row = ImageRow(path=task.path, frame=count.frame, **figures_of(count))
    image = overlays.draw_count(source, count.boxes, row, min(_SIDE / max(source.size), 1))
    figures = {"heads": row.heads, "density": row.heads_per_m2, "note": row.note}
    return {"name": task.path.name, "url": overlays.as_data_url(image), **figures}


def _mosaic(task: "MosaicTask") -> dict[str, Any]:
    """A small part of its middle tile."""
    if not task.mosaic:
        return {"name": task.path.name, "note": task.refusal}
    if not (tiles := task.mosaic.tiles):
        return {"name": task.path.name, "note": "no plot lies on it"}
    x1, y1, x2, y2 = tiles[len(tiles) // 2].core
    window = (x1, y1, min(x2, x1 + _SIDE), min(y2, y1 + _SIDE))
    scale, predictor = task.mosaic.scale, task.mosaic.counter.predictor
    found = predictor.detect(pixels := task.raster.read(scale, window))
    found = found.above(task.mosaic.counter.threshold_for(found, pixels[0][..., 0].size))
    image = overlays.draw(Photo(pixels[0]), {overlays.HEAD: found.boxes}, 1)
    return {
        "name": f"A part of {task.path.name}",
        "url": overlays.as_data_url(image),
        "heads": len(found),
    }
