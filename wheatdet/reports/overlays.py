"""Pictures with boxes drawn on them."""

import base64
import io
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from wheatdet.counting.counter import inside
from wheatdet.counting.quadrat.geometry import within
from wheatdet.counting.sources import Source, canvas
from wheatdet.data.boxes import Detections, centres
from wheatdet.data.images.resampling import scaled_size
from wheatdet.data.names import distinct_names, stem
from wheatdet.metrics.matching import ImageResult
from wheatdet.trials.rows import ImageRow

# Apart from each other and from a canopy, for colour-blind readers too.
HEAD, MISS, FALSE_ALARM = "#00e5ff", "#ffe600", "#ff2d95"
SCORED = {"hit": HEAD, "miss": MISS, "false alarm": FALSE_ALARM}
_OF_CLASSES = (
    HEAD,
    FALSE_ALARM,
    MISS,
    "#ffffff",
    "#ff7a00",
    "#9d7bff",
    "#39ff88",
    "#2a6bff",
    "#c98f6b",
)
_NO_CLASS, _CROP = "#909090", "#b6ff5c"
THUMBNAIL_SIDE = 512
_MAX_OVERLAY_SIDE = 8000


def draw(
    source: Source,
    boxes: Mapping[str, np.ndarray],
    scale: float,
    outline: np.ndarray | None = None,
) -> Image.Image:
    """`boxes` are by colour, in the source's pixels. With `outline`, a square at its middle."""
    size = np.array(scaled_size(source.size, scale))
    zoom, low, extent = size / source.size, np.zeros(2, int), size
    if outline is not None:
        around = (outline.min(axis=0) + outline.max(axis=0)) / 2
        extent = np.minimum(THUMBNAIL_SIDE, size)
        low = (around * zoom - extent / 2).clip(0, size - extent).astype(int)
    x1, y1, x2, y2 = np.r_[low, low + extent].tolist()
    image = canvas(source, scale, (x1, y1, x2, y2))
    pen = ImageDraw.Draw(image)
    if outline is not None:
        pen.line((outline * zoom - low).ravel().tolist(), fill="white", width=3)
    for colour, own in boxes.items():
        placed = own * np.tile(zoom, 2) - np.tile(low, 2)
        for box in placed[((placed[:, 2:] > 0) & (placed[:, :2] < extent)).all(axis=1)]:
            pen.rectangle(
                box.tolist(), outline=colour, width=2 if min(box[2:] - box[:2]) > 14 else 1
            )
    return image


def thumbnail(source: Source, boxes: Mapping[str, np.ndarray], side: int = THUMBNAIL_SIDE) -> str:
    return as_data_url(draw(source, boxes, min(side / max(source.size), 1)))


def as_data_url(image: Image.Image) -> str:
    data = io.BytesIO()
    image.save(data, "JPEG", quality=75)
    return f"data:image/jpeg;base64,{base64.b64encode(data.getbuffer()).decode()}"


def overlay_names(photos: Sequence[Path]) -> list[str]:
    return [f"overlays/{x}" for x in distinct_names(f"{stem(path.name)}.jpg" for path in photos)]


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    return dict(zip(classes, cycle(_OF_CLASSES)))


def by_colour(heads: Detections, classes: Sequence[str]) -> dict[str, np.ndarray]:
    """`classes` are the model's."""
    if not classes:
        return {HEAD: heads.boxes}
    own = class_colours(classes)
    colours = [own.get(x, _NO_CLASS) for x in heads.class_names()]
    return {x: heads.boxes[np.array(colours) == x] for x in sorted(set(colours))}


def scored_boxes(result: ImageResult, threshold: float) -> dict[str, np.ndarray]:
    """The hits, the misses and the false alarms, by colour."""
    found = result.kept(threshold)
    claimed = result.claimed[: len(found)]
    missed = np.delete(result.gt_boxes, claimed[claimed >= 0], axis=0)
    return {HEAD: found[claimed >= 0], MISS: missed, FALSE_ALARM: found[claimed < 0]}


def contact_sheet(pictures: Sequence[Image.Image], columns: int = 4) -> Image.Image:
    width, height = (np.max([x.size for x in pictures], axis=0) + 4).tolist()
    size = width * min(len(pictures), columns), height * -(-len(pictures) // columns)
    sheet = Image.new("RGB", size, "white")
    for place, picture in enumerate(pictures):
        sheet.paste(picture, (width * (place % columns) + 2, height * (place // columns) + 2))
    return sheet


def draw_count(
    source: Source, heads: Detections, row: ImageRow, scale: float, classes: Sequence[str] = ()
) -> Image.Image:
    """The counted heads, the frame if there is one, and a key to the model's classes."""
    heads = inside(heads, row.quadrat if row.area_m2 else None)
    if row.crop:
        heads = heads[np.any([within(np.array(x), centres(heads.boxes)) for x in row.crop], axis=0)]
    pen = ImageDraw.Draw(image := draw(source, by_colour(heads, classes), scale))
    for area in row.crop:
        corners = np.array([*area, area[0]]) * np.divide(image.size, source.size)
        pen.line(corners.ravel().tolist(), _CROP, max(max(image.size) // 300, 3), "curve")
    if row.quadrat:
        corners = np.array(row.quadrat.corners)[[0, 1, 2, 3, 0]] * np.divide(
            image.size, source.size
        )
        colour, width = MISS if row.area_m2 else FALSE_ALARM, max(max(image.size) // 300, 4)
        pen.line(corners.ravel().tolist(), colour, width, "curve")
    height, names = max(max(image.size) // 45, 14), heads.class_names()
    for line, (name, colour) in enumerate(class_colours(classes).items()):
        place, words = (height / 2, height * (0.4 + 1.25 * line)), f"{name}: {names.count(name)}"
        pen.text(place, words, colour, _font(height), stroke_width=height // 7, stroke_fill="black")
    return image


def overlay(
    source: Source, heads: Detections, row: ImageRow, classes: Sequence[str]
) -> Image.Image:
    """At twice the network's view, which shows each head well, but never enlarged."""
    scale = min(2 * (row.scale or 1), 1, _MAX_OVERLAY_SIDE / max(source.size))
    return draw_count(source, heads, row, scale, classes)


def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own has no accents, and no Cyrillic or Greek."""
    import matplotlib

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)
