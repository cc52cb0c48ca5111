"""The inner edge of a bar that was found in a small copy, measured in the picture itself."""

import cv2
import numpy as np
from PIL import Image

from wheatdet.counting.quadrat.bars import Bar, distance, fall
from wheatdet.counting.quadrat.lines import Line, straight_fit

_PARTS, _SAMPLES = 10, 24  # of a side, and in each part
_STEP, _PAST = 0.25, 4  # across the bar, and beyond its edge: in the copy's pixels
_FEWEST_PARTS, _FEWEST_SAMPLES = 4, 8
_STRAIGHT, _MOVED = 0.4, 2


def inner_edge(
    picture: Image.Image, small: np.ndarray, bar: Bar, ends: np.ndarray, inside: np.ndarray
) -> Line | None:
    """None if it is not sharp and straight. All positions are those of a copy of size `small`."""
    line = bar.line
    way = np.sign(inside @ line.normal - line.offset)
    first, last = ends @ line.direction
    rows, columns = round((bar.width / 2 + _PAST) / _STEP), _PARTS * _SAMPLES
    outline = [
        (along * line.direction + (line.offset + way * across * _STEP) * line.normal + small / 2)
        for along, across in ((first, -0.5), (first, rows - 0.5), (last, rows - 0.5), (last, -0.5))
    ]
    quad = (np.array(outline) * np.divide(picture.size, small)).ravel().tolist()
    strip = picture.transform(
        (columns, rows), Image.Transform.QUAD, quad, Image.Resampling.BILINEAR
    )
    colours = cv2.cvtColor(np.asarray(strip.convert("RGB")), cv2.COLOR_RGB2Lab)
    unlike = distance(colours.astype(np.float32), bar.colour)
    likeness, places = (1 - unlike / bar.contrast).clip(0), np.linspace(first, last, columns)
    # Where a leaf lies over the bar, or its colour goes on inside, there is no edge to measure.
    clear = (unlike[0] < bar.tolerance) & (unlike[-1] > bar.tolerance)
    points = []
    for part in np.arange(columns).reshape(_PARTS, -1):
        if len(own := part[clear[part]]) >= _FEWEST_SAMPLES:
            profile = likeness[:, own].mean(axis=1)
            depth = fall(profile, (profile[0] + profile[-1]) / 2) * _STEP
            points += [(places[own].mean(), depth)] if abs(depth - bar.width / 2) < _MOVED else []
    while len(points) >= _FEWEST_PARTS:
        along, depths = np.transpose(points)
        slope, shift = straight_fit(along, depths)
        if (misfit := np.abs(slope * along + shift - depths)).max() <= _STRAIGHT:
            return Line(line.angle - way * slope, line.offset + way * shift)
        del points[misfit.argmax()]
    return None
