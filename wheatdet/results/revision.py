"""A stored tally under today's scale, frame and corrections. The network is not needed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wheatdet.counting.figures import Figures, Spread
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.quadrat.geometry import Quadrat, within
from wheatdet.counting.quadrat.surround import covers
from wheatdet.counting.review.alleys import alley_doubts
from wheatdet.counting.review.reasons import Reason, because, without
from wheatdet.counting.walk import Piece
from wheatdet.data.boxes import Detections, centres, ious
from wheatdet.results.library import Subject
from wheatdet.results.records import Counted, Tally
from wheatdet.results.replay import SAME_HEAD, CorrectedBoxes
from wheatdet.walks.parts import Ground, Outline, Part

NOT_LOOKED_AT, NO_AREA = "not_looked_at", "no_area"  # counting again settles both
OTHER_SCALE = "other_scale"
_SAME_SCALE = 1.4  # the model reads heads well within this factor of their size


class Revised(NamedTuple):
    figures: Figures
    reasons: tuple[Reason, ...]
    gsd_mm: float | None
    quadrat: Quadrat | None
    checked: bool = False  # all the ground that counts
    crop: tuple[Outline, ...] = ()


def revise(
    subject: Subject,
    ground: GroundScale,
    corners: Quadrat | None,
    marks: CorrectedBoxes | None,
    spread: Spread = None,
) -> Revised | None:
    """`corners` are those of a table. A frame that was placed in the page comes first."""
    count, tally = subject.counted, subject.tally
    if not (count and tally):
        return None
    placed = (marks and marks.quadrat) or corners
    quadrat = placed or count.own_quadrat if ground.quadrat_m else None
    now = Revised(tally.figures, tally.reasons, count.gsd_mm, quadrat)
    regauged = bool(count.size) and (ground != count.given or quadrat != count.quadrat)
    if not (regauged or (marks and (marks.changed or marks.crop))):
        return now
    area_m2 = tally.figures.area_m2
    if regauged:
        gsd_mm, area_m2, reasons = _gauged(count, tally, ground, quadrat)
        now = now._replace(gsd_mm=gsd_mm, reasons=reasons)
    found, bounds = tally.detections, quadrat.corners if quadrat and area_m2 else None
    own = _inside(found.heads, bounds)
    heads = counted(subject, corrected(tally, marks), bounds) if marks else own
    edge = None if bounds else found.ground
    spread = None if marks and marks.changed else spread  # it is the model's error
    figures = Figures.of(heads, area_m2, edge, found.side, spread, len(own))
    frame = quadrat if bounds else None
    checked = bool(marks and marks.checked and covers(marks.within, count.size, frame))
    reasons = without(now.reasons, "check") if checked else now.reasons
    if marks and marks.crop and count.size and not count.mosaic:
        now = now._replace(figures=figures, crop=marks.crop)
        piece = piece_of(subject, now, marks)
        figures = piece.figures(Part(piece.ground))
    # A small change of scale finds no other alley, and ten thousand photos may be waiting.
    is_near = 1 / _SAME_SCALE < (now.gsd_mm or 0) / (count.gsd_mm or np.inf) < _SAME_SCALE
    if marks or quadrat or not is_near:
        reasons = without(reasons, "crop")
        if now.gsd_mm and edge and count.features and not (quadrat or now.crop):
            reasons += (*alley_doubts(heads.boxes, edge, count.ground_pixels, now.gsd_mm),)
    return now._replace(figures=figures, reasons=reasons, checked=checked)


def piece_of(subject: Subject, now: Revised, marks: CorrectedBoxes | None) -> Piece:
    count, tally = subject.counted, subject.tally
    assert count and tally
    found, whole = tally.detections, (0, 0, *(count.size or (1, 1)))
    heads = found.heads
    own = corrected(tally, marks) if marks and marks.changed else heads
    if now.quadrat and now.gsd_mm:
        ground, edge = Ground(now.quadrat.corners, now.crop, is_quadrat=True), None
        pixels = now.quadrat.pixels
    else:
        ground, edge = Ground.of(found.ground or whole, now.crop), found.ground
        pixels = count.ground_pixels
    area_m2 = now.gsd_mm and pixels * (now.gsd_mm / 1000) ** 2
    return Piece(ground, own, heads, area_m2, edge, found.side, now.reasons)


def corrected(tally: Tally, marks: CorrectedBoxes) -> Detections:
    """The heads as a person left them. One that they drew or moved has no score.

    A head has the class that they gave it; else that of the model's box there, or else the first.
    """
    stored = tally.detections
    if not marks.changed:
        return stored.heads
    found = stored.candidates
    rows = {x: n for n, x in enumerate(_as_saved(found.boxes))}
    own = np.array([rows.get(x, -1) for x in _as_saved(marks.boxes)], int)
    scores = np.r_[found.scores, np.float32("nan")][own]
    if not stored.classes:
        return Detections(marks.boxes, scores)
    for head in np.flatnonzero(own < 0):
        overlap = np.r_[ious(marks.boxes[[head]], found.boxes)[0], SAME_HEAD]
        own[head] = overlap.argmax()
    guesses = np.array([*found.class_names(), stored.classes[0]])[own]
    names = [
        class_called(x, stored.classes) or y for x, y in zip(marks.named, guesses, strict=True)
    ]
    return Detections(marks.boxes, scores, np.array(names, str))


def class_called(typed: str, classes: Sequence[str]) -> str:
    """Empty if the model has none of that name, in any letter case."""
    alike = (x for x in classes if x.casefold() == typed.casefold())
    return typed if typed in classes else next(alike, "")


def _as_saved(boxes: np.ndarray) -> list[bytes]:
    """`corrections.csv` keeps two decimals."""
    return list(map(bytes, boxes.astype(float).round(2)))


def counted(
    subject: Subject, heads: Detections, corners: list[list[float]] | None = None
) -> Detections:
    """Those in the frame or the plot. Heads may have been checked inside another outline."""
    mosaic = subject.entry.count.mosaic if subject.entry.count else None
    if mosaic and mosaic.to_stored and subject.region is not None:
        return _inside(heads, np.multiply(mosaic.regions[subject.region].outline, mosaic.to_stored))
    return _inside(heads, corners)


def _inside(heads: Detections, outline: np.ndarray | list[list[float]] | None) -> Detections:
    return heads if outline is None else heads[within(outline, centres(heads.boxes))]


def _gauged(
    count: Counted, tally: Tally, ground: GroundScale, quadrat: Quadrat | None
) -> tuple[float | None, float | None, tuple[Reason, ...]]:
    """Millimetres per pixel, the area, and the reasons that go with them."""
    assert count.size
    kept, added = without(tally.reasons, "corners"), list[Reason]()
    if [x is None for x in vars(ground).values()] != [
        x is None for x in vars(count.given).values()
    ]:
        kept = without(kept, "scale")
    if size := ground.quadrat_m:
        lacking = because("no_frame" if count.given.quadrat_m else NO_AREA)  # or none was sought
        sound, added = quadrat.judge(size, count.size) if quadrat else (False, [lacking])
        gsd_mm = quadrat.gsd_mm(size) if quadrat and sound else None
    elif not ground.height_m:
        gsd_mm = ground.gsd_of(count.ground_pixels, None)[0]
    elif count.gsd_mm and count.given.height_m:
        gsd_mm = count.gsd_mm * ground.height_m / count.given.height_m
    else:  # the focal length was not read
        gsd_mm, added = None, [because(NO_AREA)]
    if not covers(count.looked, count.size, quadrat if gsd_mm else None):
        gsd_mm, added = None, [*added, because(NOT_LOOKED_AT)]
    if not gsd_mm:
        return None, None, (*added, *kept)
    if not 1 / _SAME_SCALE <= gsd_mm / (count.gsd_mm or gsd_mm) <= _SAME_SCALE:
        added.append(because(OTHER_SCALE))
    area_m2 = size.area_m2 if size else count.ground_pixels * (gsd_mm / 1000) ** 2
    return gsd_mm, area_m2, (*added, *kept)
