"""A stored tally under today's scale, frame and corrections. The network is not needed."""

from typing import NamedTuple

import numpy as np

from wheatdet.counting.figures import Figures
from wheatdet.counting.ground import GroundScale
from wheatdet.counting.quadrat.geometry import Quadrat, within
from wheatdet.counting.quadrat.surround import covers
from wheatdet.counting.review.reasons import Reason, because, without
from wheatdet.data.boxes import centres
from wheatdet.results.library import Subject
from wheatdet.results.records import Counted, Tally
from wheatdet.results.replay import CorrectedBoxes

NOT_LOOKED_AT = "not_looked_at"
_SAME_SCALE = 1.4  # the model reads heads well within this factor of their size


class Revised(NamedTuple):
    figures: Figures
    reasons: tuple[Reason, ...]
    gsd_mm: float | None
    quadrat: Quadrat | None
    checked: bool = False  # all the ground that counts


def revise(
    subject: Subject, ground: GroundScale, corners: Quadrat | None, marks: CorrectedBoxes | None
) -> Revised | None:
    """`corners` are those of a table. A frame that was placed in the page comes first."""
    count, tally = subject.entry.count, subject.tally
    if not (count and tally):
        return None
    placed = (marks and marks.quadrat) or corners
    quadrat = placed or count.own_quadrat if ground.quadrat_m else None
    now = Revised(tally.figures, tally.reasons, count.gsd_mm, quadrat)
    regauged = bool(count.size) and (ground != count.given or quadrat != count.quadrat)
    if not (regauged or (marks and marks.changed)):
        return now
    area_m2 = tally.figures.area_m2
    if regauged:
        gsd_mm, area_m2, reasons = _gauged(count, tally, ground, quadrat)
        now = now._replace(gsd_mm=gsd_mm, reasons=reasons)
    found, bounds = tally.detections, quadrat.corners if quadrat and area_m2 else None
    own = _inside(found.heads.boxes, bounds)
    boxes = counted_boxes(subject, marks.boxes, bounds) if marks else own
    edge = None if bounds else found.ground
    figures = Figures.of(boxes, area_m2, edge, found.side, model_heads=len(own))
    frame = quadrat if bounds else None
    checked = bool(marks and marks.checked and covers(marks.within, count.size, frame))
    reasons = without(now.reasons, "check") if checked else now.reasons
    return now._replace(figures=figures, reasons=reasons, checked=checked)


def counted_boxes(
    subject: Subject, boxes: np.ndarray, corners: list[list[float]] | None = None
) -> np.ndarray:
    """Those in the frame or the plot. Heads may have been checked inside another outline."""
    mosaic = subject.entry.count.mosaic if subject.entry.count else None
    if mosaic and mosaic.to_stored and subject.region is not None:
        return _inside(boxes, np.multiply(mosaic.regions[subject.region].outline, mosaic.to_stored))
    return _inside(boxes, corners)


def _inside(boxes: np.ndarray, outline: np.ndarray | list[list[float]] | None) -> np.ndarray:
    return boxes if outline is None else boxes[within(outline, centres(boxes))]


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
        sound, added = (
            quadrat.judge(size, count.size) if quadrat else (False, [because("no_frame")])
        )
        gsd_mm = quadrat.gsd_mm(size) if quadrat and sound else None
    elif not ground.height_m:
        gsd_mm = ground.gsd_of(count.ground_pixels, None)[0]
    elif count.gsd_mm and count.given.height_m:
        gsd_mm = count.gsd_mm * ground.height_m / count.given.height_m
    else:  # the focal length was not read
        gsd_mm, added = None, [because("no_area")]
    if not covers(count.looked, count.size, quadrat if gsd_mm else None):
        gsd_mm, added = None, [*added, because(NOT_LOOKED_AT)]
    if not gsd_mm:
        return None, None, (*added, *kept)
    if not 1 / _SAME_SCALE <= gsd_mm / (count.gsd_mm or gsd_mm) <= _SAME_SCALE:
        added.append(because("other_scale"))
    area_m2 = size.area_m2 if size else count.ground_pixels * (gsd_mm / 1000) ** 2
    return gsd_mm, area_m2, (*added, *kept)
