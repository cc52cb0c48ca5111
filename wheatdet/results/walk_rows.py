"""The rows that take each piece of ground once: a video's, and that of a plot's pictures."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import msgspec

from wheatdet.counting.figures import Figures, Spread
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.inputs import video_scale
from wheatdet.counting.quadrat.geometry import Quadrat
from wheatdet.counting.review.filming import joining_doubts, video_doubts
from wheatdet.counting.review.reasons import because, without
from wheatdet.counting.walk import Walk
from wheatdet.results.library import Entry, Library, Subject
from wheatdet.results.records import Overlap
from wheatdet.results.replay import CorrectedBoxes
from wheatdet.results.revision import Revised, piece_of, revise
from wheatdet.trials.rows import ImageRow, PlotRow

Marks = Mapping[Subject, CorrectedBoxes]


class Picture(NamedTuple):
    """A photo or a frame, with all that its figures follow from. It is a key to cache them by."""

    subject: Subject
    ground: GroundScale
    marks: CorrectedBoxes | None
    corners: tuple[tuple[float, ...], ...] = ()  # that a table gives its quadrat


class Joined(NamedTuple):
    """Pictures that are one walk. That is worked out only where the stored figures do not serve."""

    pictures: tuple[Picture, ...]
    overlaps: tuple[Overlap, ...] = ()

    @property
    def subjects(self) -> list[Subject]:
        return [x.subject for x in self.pictures]

    @property
    def walk(self) -> Walk:
        return _walk_of(self)


def pictures_of(library: Library, entry: Entry, marks: Marks) -> tuple[Picture, ...]:
    ground = library.ground_of(entry)
    if frames := library.frames_of(entry):
        return tuple(Picture(x, video_scale(ground)[0], marks.get(x)) for x in frames)
    given = library.corners.get(library.identity(entry.seen.photo))
    corners = tuple(map(tuple, given.corners)) if given else ()
    return (Picture(Subject(entry), ground, marks.get(Subject(entry)), corners),)


def revised(picture: Picture) -> Revised:
    given = Quadrat(list(map(list, picture.corners)), "user") if picture.corners else None
    now = revise(picture.subject, picture.ground, given, picture.marks)
    assert now
    return now


def is_left_out(picture: Picture) -> bool:
    """Of a frame. A photo that is left out is not among a plot's pictures."""
    marks = picture.marks
    return picture.subject.frame is not None and bool(marks and marks.exclusion is not None)


@lru_cache(4096)  # the page asks again after each edit
def _walk_of(joined: Joined) -> Walk:
    starts, links = dict[str, int](), []
    for place, picture in enumerate(joined.pictures):
        if (count := picture.subject.entry.count) and not picture.subject.frame:
            starts.setdefault(count.photo, place)
            own = count.film.links if count.film else []
            links += [x.between(x.a + place, x.b + place) for x in own]
    links += [
        x.link.between(starts[x.one] + x.link.a, starts[x.other] + x.link.b)
        for x in joined.overlaps
    ]
    pieces = [piece_of(x.subject, revised(x), x.marks) for x in joined.pictures]
    return Walk(
        pieces, links, frozenset(n for n, x in enumerate(joined.pictures) if is_left_out(x))
    )


def revised_video(library: Library, video: Joined) -> Revised:
    entry = video.pictures[0].subject.entry
    assert library.call and entry.count and entry.count.film and entry.count.size
    count, (ground, doubts) = entry.count, video_scale(library.ground_of(entry))
    if ground == entry.count.film.frames[0].count.given and not any(
        x.marks for x in video.pictures
    ):
        return Revised(count.tally.figures, (*doubts, *count.tally.reasons), count.gsd_mm, None)
    kept = [revised(x) for x in video.pictures if not is_left_out(x)]
    if not kept:
        return Revised(Figures(0, 0, 0), (), None, None)
    times = [x.time for x in entry.count.film.frames]
    reasons = (*doubts, *video_doubts(video.walk, times, entry.count.size))
    figures, checked = video.walk.figures(library.call.model.spread), all(x.checked for x in kept)
    return Revised(figures, reasons, kept[0].gsd_mm, None, checked)


def video_rows(video: Joined, row: ImageRow) -> tuple[ImageRow, dict[Subject, ImageRow]]:
    """The video's own, and its frames'. Each frame's figures are its own, as a photo's are."""
    row = msgspec.structs.replace(
        row,
        excluded=row.excluded or all(map(is_left_out, video.pictures)),
        reasons=without(row.reasons, "check") if row.checked else row.reasons,
    )

    def frame_row(picture: Picture) -> ImageRow:
        now, count = revised(picture), picture.subject.counted
        return ImageRow(
            name=picture.subject.name,
            figures=now.figures,
            reasons=now.reasons,
            checked=now.checked,
            excluded=row.excluded or is_left_out(picture),
            date=row.date,
            scale=count.scale if count else None,
            gsd_mm=now.gsd_mm,
            plot=row.plot,
            crop=now.crop,
        )

    return row, {x.subject: frame_row(x) for x in video.pictures}


def joined_plot(
    library: Library, plot: PlotRow, entries: Sequence[Entry], marks: Marks, spread: Spread
) -> tuple[PlotRow, Joined, dict[ImageRow, Figures]] | None:
    """`entries` are those of its photos. Also what each of those adds; None if none overlap."""
    own = (x for x in entries if not ((said := marks.get(Subject(x))) and said.distinct))
    compared = [x for x in own if x.count]
    if not (overlaps := library.overlaps.among([x.count for x in compared if x.count])):
        return None
    # Of two shots of one quadrat, the first in this order counts.
    rows = dict(zip(entries, plot.photos, strict=True))
    order = sorted(
        entries, key=lambda x: (x not in compared, not rows[x].checked, len(rows[x].reasons))
    )
    groups = [pictures_of(library, x, marks) for x in order]
    joined = Joined(tuple(y for x in groups for y in x), tuple(overlaps))
    walk, shares = joined.walk, {}
    for entry, own_pictures, end in zip(order, groups, accumulate(map(len, groups)), strict=True):
        places = range(end - len(own_pictures), end)
        shares[rows[entry]] = Figures.total([walk.shares[x] for x in places if x in walk.shares])
    owners = [x.subject.entry for x in joined.pictures]
    between = [x for x in walk.links if owners[x.a] is not owners[x.b]]
    reasons = joining_doubts(walk, between)
    if link := next((x for x in between if x in walk.placing.doubtful), None):
        names = sorted(owners[x].seen.name.rpartition("/")[2] for x in (link.a, link.b))
        reasons.append(because("unsure_overlap", *names))
    row = msgspec.structs.replace(
        plot, figures=walk.figures(spread), reasons=(*plot.reasons, *reasons), overlaps=True
    )
    return row, joined, shares
