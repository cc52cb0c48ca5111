"""A look at a count before the long job: a few counted pictures, and what the plan has decided."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from wheatdet.counting.counter import Count
from wheatdet.counting.inputs import open_source, video_scale
from wheatdet.counting.review.crosschecks import ENOUGH_HEADS, checked_together
from wheatdet.counting.review.reasons import Reason, because
from wheatdet.counting.sources import Photo
from wheatdet.errors import UserError
from wheatdet.jobs.counting.clues import spread_over
from wheatdet.jobs.counting.plan import CountPlan
from wheatdet.jobs.counting.tasks import PhotoTask
from wheatdet.reports import overlays
from wheatdet.results.library import Entry, Library
from wheatdet.trials.layouts.roles import genotype_column
from wheatdet.trials.matching import Match
from wheatdet.trials.rows import ImageRow

if TYPE_CHECKING:
    from wheatdet.jobs.counting.mosaic_task import MosaicTask
    from wheatdet.jobs.counting.video_task import VideoTask

_SHOWN, _MOST_COUNTED, _SIDE = 3, 15, 900


@dataclass
class Picture:
    name: str
    url: str = ""
    heads: int | None = None
    density: float | None = None
    reasons: Sequence[Reason] = ()


class News(NamedTuple):
    """How many pictures a call brings to a library, or changes in it."""

    new: int
    copies: int  # of the new ones, that were counted before
    undated: int  # of the new ones
    replacing: int  # earlier pictures whose file and date a new one takes
    moved: int
    gone: int
    again: int  # earlier pictures to count again
    undated_earlier: int


def new_entries(plan: CountPlan) -> list[Entry]:
    return [x for x in plan.library.entries if x.arrival == plan.library.arrival]


def news_of(plan: CountPlan) -> News:
    library, new = plan.library, new_entries(plan)
    earlier = [x for x in library.entries if x.arrival < library.arrival]
    left, came = ({x.place for x in own} for own in (plan.arrivals.gone, plan.arrivals.seen))
    dates = {x: match.date for x, match in library.matches.items()}
    gone = Counter(
        any(dates.get(y) == dates[x] for y in x.successors)
        for x in earlier
        if x.gone and x.seen.place in left
    )
    counted = {x.seen.photo for x in plan.tasks}
    return News(
        new=len(new),
        copies=sum(bool(x.count) for x in new),
        undated=sum(not (dates[x] or x.count) for x in new),
        replacing=gone[True],
        moved=sum(not x.gone and x.seen.place in came for x in earlier),
        gone=gone[False],
        again=sum(x.seen.photo in counted for x in earlier),
        undated_earlier=sum(not (dates[x] or x.gone) for x in earlier),
    )


def changes_to_earlier(before: Library, now: Library) -> list[str]:
    """Sentences on the counted pictures that get another date, plot or genotype."""
    matches = {x.sightings[-1]: match for x, match in now.matches.items()}
    changes: dict[str, list[str]] = defaultdict(list)
    for entry, old in before.matches.items():
        if new := matches.get(entry.sightings[-1]):
            was, will = _facts(before, old), _facts(now, new)
            if None in (old.plot, new.plot):  # then it goes without saying
                del was["genotype"]
            for what in (x for x in was if was[x] != will[x]):
                step = f"from {was[what] or 'none'} to {will[what] or 'none'}"
                changes[what].append(f"{entry.seen.name}, {step}")
    known = (x for x in before.entries if x.count and x.seen.is_identified)
    lost = [x for x in known if x.sightings[-1] not in matches]
    dropped = f"Pictures that are left out and no longer there, and lose their rows: {len(lost):,}."
    return [dropped] * bool(lost) + [
        f"Earlier pictures that get another {what}: {len(own):,}, such as {own[0]}."
        for what, own in changes.items()
    ]


def _facts(library: Library, match: Match) -> dict[str, str]:
    layout, genotype = library.layout, ""
    if layout and match.plot is not None:
        plot = layout.plots[match.plot]
        genotype = plot.get(genotype_column(plot, layout.genotypes_by) or "", "")
    return {"date": match.date, "plot": library.plot_key(match.plot).label, "genotype": genotype}


def counted_pictures(plan: CountPlan) -> tuple[list[Picture], float | None]:
    """Also the seconds that the whole job will take, if that can be told."""
    photos = [x for x in plan.tasks if isinstance(x, PhotoTask)]
    others = [x for x in plan.tasks if not isinstance(x, PhotoTask)]
    began = time.process_time()  # one picture alone is spread over the cores
    pictures = _photos(photos)
    each = (time.process_time() - began) / max(len(pictures), 1)
    seconds = None if others else each * len(photos) / plan.counter.predictor.engine.workers
    parts = [_video(x) if x.seen.kind == "video" else _mosaic(x) for x in others[:_SHOWN]]  # type: ignore[arg-type]
    return pictures[:_SHOWN] + parts, seconds


def _photos(tasks: list[PhotoTask]) -> list[Picture]:
    """As many as the job's check of the scale needs to have a say."""
    spread = (*spread_over(tasks, _SHOWN), *spread_over(tasks, _MOST_COUNTED))
    pictures, counted = list[Picture](), list[tuple[Picture, Count, PhotoTask]]()
    for task in {x.seen.photo: x for x in spread}.values():
        sound = (
            x for _, x, _ in counted if x.head_size and all(y.about != "area" for y in x.reasons)
        )
        heads = sum(x.count for x in sound)
        if len(pictures) >= _SHOWN and not 0 < heads < ENOUGH_HEADS:
            break
        pictures.append(picture := Picture(task.seen.name))
        try:
            source = open_source(task.path, task.seen.page)
            count = task.counter.count(source, task.ground, task.quadrat)
        except UserError as error:
            picture.reasons = [because("unreadable", str(error))]
            continue
        counted.append((picture, count, task))
        picture.heads, picture.density = count.count, count.heads_per_m2
        if len(pictures) <= _SHOWN:
            row = ImageRow(name=task.seen.name, figures=count.figures, quadrat=count.quadrat)
            image = overlays.draw_count(source, count.heads, row, min(_SIDE / max(source.size), 1))
            picture.url = overlays.as_data_url(image)
    judged = checked_together([x[1] for x in counted], [x[2].ground for x in counted])
    for (picture, _, _), count in zip(counted, judged, strict=True):
        picture.reasons = count.reasons
    return pictures


def _video(task: "VideoTask") -> Picture:
    """The first frame that it would count."""
    from wheatdet.counting.videos import counted_frames

    ground, doubts = video_scale(task.ground)
    try:
        with closing(counted_frames(task.counter, task.path, ground)) as frames:
            source, frame = next(frames)
    except UserError as error:
        return Picture(task.seen.name, reasons=[because("unreadable", str(error))])
    count, zoom = frame.count, min(_SIDE / max(source.size), 1)
    url = overlays.as_data_url(overlays.draw_count(source, count.heads, ImageRow(name=""), zoom))
    reasons = (*doubts, *dict.fromkeys(checked_together([count], [ground])[0].reasons))
    return Picture(f"A frame of {task.seen.name}", url, count.count, count.heads_per_m2, reasons)


def _mosaic(task: "MosaicTask") -> Picture:
    """A small part of its middle tile."""
    if not (task.mosaic and (tiles := task.mosaic.tiles)):
        why = "no plot lies on it" if task.mosaic else task.refusal
        return Picture(task.path.name, reasons=[because("unreadable", why)])
    x1, y1, x2, y2 = tiles[len(tiles) // 2].core
    window = (x1, y1, min(x2, x1 + _SIDE), min(y2, y1 + _SIDE))
    scale, predictor = task.mosaic.scale, task.mosaic.counter.predictor
    found = predictor.detect(pixels := task.raster.read(scale, window))
    found = found.above(task.mosaic.counter.threshold_for(found, pixels[0][..., 0].size))
    image = overlays.draw(Photo(pixels[0]), {overlays.HEAD: found.boxes}, 1)
    return Picture(f"A part of {task.path.name}", overlays.as_data_url(image), len(found))
