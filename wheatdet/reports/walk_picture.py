"""The picture of a whole walk, which shows what was covered and which picture answers for it."""

import io
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageDraw

from wheatdet.counting.walk import Walk
from wheatdet.data.boxes import centres
from wheatdet.errors import UserError
from wheatdet.reports import overlays
from wheatdet.results.count_results import CountResults
from wheatdet.results.walk_rows import Joined

_PHOTO_SIDE = 500


def draw_walk(
    walk: Walk, picture: Callable[[int], tuple[np.ndarray, float]], classes: Sequence[str]
) -> tuple[Image.Image, list[list[np.ndarray]]]:
    """With a dot on each head that counts; and each part's outlines. See `panorama.stitched`."""
    from wheatdet.walks.panorama import stitched  # OpenCV is slow to import

    pixels, moves, outlines = stitched(walk.parts, walk.placing, picture)
    pen = ImageDraw.Draw(image := Image.fromarray(pixels))
    for index, move in moves.items():
        piece, part = walk.pieces[index], walk.parts[index]
        assert part
        heads = piece.heads[part.holds_heads(piece.heads.boxes)]
        radius = max(abs(move.turn) * piece.side / 9, 0.8)
        for colour, boxes in overlays.by_colour(heads, classes).items():
            for point in move(centres(boxes) @ (1, 1j)):
                pen.circle((point.real, point.imag), radius, colour)
    return image, outlines


def from_preview(jpeg: bytes, width: int) -> tuple[np.ndarray, float]:
    image = Image.open(io.BytesIO(jpeg))
    return np.asarray(image), image.width / width


def walk_picture(
    results: CountResults, joined: Joined
) -> tuple[Image.Image, list[list[np.ndarray]]]:
    """A photo that has gone is grey. Of a video's frames, small copies are stored."""

    def picture(index: int) -> tuple[np.ndarray, float]:
        subject = joined.pictures[index].subject
        count = subject.entry.count
        assert count and count.size
        if count.film:
            return from_preview(count.film.frames[subject.frame or 0].preview.read(), count.size[0])
        zoom = min(_PHOTO_SIDE / max(count.size), 1)
        try:
            return np.asarray(overlays.draw(results.picture(subject), {}, zoom)), zoom
        except UserError:
            return np.full((1, 1, 3), 128, np.uint8), 1 / max(count.size)

    return draw_walk(joined.walk, picture, results.summary().classes)
