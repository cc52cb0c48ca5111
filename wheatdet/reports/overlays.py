"""Pictures with boxes drawn on them."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from wheatdet.counting.sources import Source
from wheatdet.data.boxes import centres
from wheatdet.data.images.resampling import scaled_size
from wheatdet.data.names import distinct_names, stem
from wheatdet.trials.rows import ImageRow

# Apart from each other and from a canopy, for colour-blind readers too.
HEAD, MISS, FALSE_ALARM = "#00e5ff", "#ffe600", "#ff2d95"
SCORED = {"hit": HEAD, "miss": MISS, "false alarm": FALSE_ALARM}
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
    image = Image.fromarray(source.read(scale, (x1, y1, x2, y2))[0])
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


def draw_count(source: Source, boxes: np.ndarray, row: ImageRow, scale: float) -> Image.Image:
    """The counted heads, and the frame if there is one."""
    if row.quadrat and row.area_m2:
        boxes = boxes[row.quadrat.holds(centres(boxes))]
    image = draw(source, {HEAD: boxes}, scale)
    if row.quadrat:
        corners = np.array(row.quadrat.corners)[[0, 1, 2, 3, 0]] * np.divide(
            image.size, source.size
        )
        colour, width = MISS if row.area_m2 else FALSE_ALARM, max(max(image.size) // 300, 4)
        ImageDraw.Draw(image).line(corners.ravel().tolist(), colour, width, "curve")
    return image


def save_overlay(source: Source, boxes: np.ndarray, row: ImageRow, path: Path) -> None:
    """At twice the network's view, which shows each head well, but never enlarged."""
    scale = min(2 * (row.scale or 1), 1, _MAX_OVERLAY_SIDE / max(source.size))
    draw_count(source, boxes, row, scale).save(path, "JPEG", quality=88)
