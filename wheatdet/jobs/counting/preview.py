"""A look at a count before the long job: a few counted pictures, and how photos match plots."""

import time
from collections import Counter
from typing import TYPE_CHECKING, Any

from wheatdet.counting.inputs import open_source
from wheatdet.counting.review.crosschecks import checked_together
from wheatdet.counting.sources import Photo
from wheatdet.errors import UserError
from wheatdet.jobs.counting.clues import spread_over
from wheatdet.jobs.counting.plan import CountPlan
from wheatdet.jobs.counting.tasks import PhotoTask
from wheatdet.jobs.inputs import describe
from wheatdet.reports import overlays
from wheatdet.trials.rows import ImageRow

if TYPE_CHECKING:
    from wheatdet.jobs.counting.mosaic_task import MosaicTask

_PICTURES, _SIDE, _LISTED = 3, 900, 6


def preview_matches(plan: CountPlan) -> dict[str, Any] | None:
    if not plan.library.matcher:
        return None
    layout, pairs = plan.library.matcher.layout, plan.library.matches.items()
    matched = [(entry, x) for entry, x in pairs if x.plot is not None]
    unmatched = [] if plan.by_codes else [(entry, x) for entry, x in pairs if x.plot is None]
    return {
        "matched": len(matched),
        "unmatched": len(unmatched),
        "by_tags": plan.by_codes,
        "plots": len(layout.plots),
        "plots_with_photos": len({x.plot for _, x in matched}),
        "dates": sorted(Counter(x.date for _, x in matched).items()),
        "examples": [
            [
                entry.seen.name.rpartition("/")[2],
                "" if x.plot is None else layout.keys[x.plot].label,
                x.date,
                str(x.reason or x.by),
            ]
            for entry, x in (*spread_over(matched, _LISTED), *unmatched[:_LISTED])
        ],
    }


def preview_pictures(plan: CountPlan) -> dict[str, Any]:
    photos = [x for x in plan.tasks if isinstance(x, PhotoTask)]
    mosaics = [x for x in plan.tasks if not isinstance(x, PhotoTask)]
    began = time.perf_counter()
    pictures = _photos(list(spread_over(photos, _PICTURES)))
    each = (
        (time.perf_counter() - began)
        / max(len(pictures), 1)
        / plan.counter.predictor.engine.workers
    )
    pictures += [_mosaic(x) for x in mosaics[:_PICTURES]]  # type: ignore[arg-type]
    layout = plan.library.layout
    notes = [*describe(dict(plan.arrivals.skipped.values())), *(layout.notes if layout else [])]
    seconds = None if mosaics else each * len(photos)
    return {"pictures": pictures, "total": len(plan.tasks), "seconds": seconds, "notes": notes}


def _photos(tasks: list[PhotoTask]) -> list[dict[str, Any]]:
    shown, counts, grounds = [], [], []
    for task in tasks:
        shown.append(own := dict[str, Any](name=task.path.name))
        try:
            source = open_source(task.path, task.seen.page)
            counts.append(count := task.counter.count(source, task.ground, task.quadrat))
        except UserError as error:
            own["note"] = str(error)
            continue
        grounds.append(task.ground)
        row = ImageRow(name=task.seen.name, figures=count.figures, quadrat=count.quadrat)
        image = overlays.draw_count(source, count.boxes, row, min(_SIDE / max(source.size), 1))
        own |= {"url": overlays.as_data_url(image), "heads": row.heads, "density": row.heads_per_m2}
    counted = (x for x in shown if "url" in x)
    for own, count in zip(counted, checked_together(counts, grounds), strict=True):
        own["note"] = count.note
    return shown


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
