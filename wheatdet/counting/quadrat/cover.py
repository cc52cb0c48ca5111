"""How much of a quadrat is hidden by a thing that is neither crop nor ground, such as a sheet."""

import cv2
import numpy as np
from PIL import Image

from wheatdet.counting.quadrat.geometry import Quadrat

MOST_COVERED = 0.085  # a tenth, less the rim that is lost in measuring
_CELLS = 128  # along each side of the frame
_NARROWEST = 9  # cells; leaves and crossbars are narrower
_SMALLEST = 0.03  # of the frame
# A cell's difference from its neighbours, over its light: shade dims a texture, but keeps it.
_SMOOTH, _GLARE = 0.021, 20
_BLACK = 8  # a level that shows nothing
_SOLID = 0.72  # of its convex hull; leaves fray the outline of a gap
_SAME_COLOUR = 12  # levels


def covered_share(overview: Image.Image, size: tuple[int, int], quadrat: Quadrat) -> float:
    """`overview` is a copy, at any scale, of a photo of this `size`."""
    corners = np.array(quadrat.corners) * np.divide(overview.size, size)
    rgb, covered = _straightened(overview, corners), np.zeros((_CELLS, _CELLS), np.uint8)
    for plain in (_smooth(rgb), _painted(rgb)):
        for patch in _patches(plain):
            colour = np.median(rgb[(patch & plain) > 0], axis=0)
            if not _is_soil(colour, overview, patch.mean() * quadrat.pixels / np.prod(size)):
                covered |= patch
    return float(covered.mean())


def _straightened(overview: Image.Image, corners: np.ndarray) -> np.ndarray:
    """Nine samples to a cell average out noise, at a cost that does not grow with the photo."""
    outline = corners[[0, 3, 2, 1]].ravel().tolist()
    square = overview.transform((3 * _CELLS, 3 * _CELLS), Image.Transform.QUAD, outline)
    return np.asarray(square.convert("RGB").reduce(3))


def _smooth(rgb: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(rgb.astype(np.float32), cv2.COLOR_RGB2GRAY)
    light = cv2.blur(grey, (3, 3))
    roughness = cv2.blur(np.abs(grey - light), (3, 3)) / (light + _GLARE)
    smooth = ((roughness < _SMOOTH) & (light > _BLACK)).view(np.uint8)
    # A thing's own edge makes its outer two cells rough.
    return cv2.dilate(cv2.morphologyEx(smooth, cv2.MORPH_OPEN, _disc(5)), np.ones((5, 5)))


def _painted(rgb: np.ndarray) -> np.ndarray:
    """Paper white, blue or red, which print and folds do not hide."""
    red, green, blue = rgb.astype(np.int16).transpose(2, 0, 1)
    white = (np.minimum(green, blue) > 165) & (np.abs(red - blue) < 20) & (np.abs(red - green) < 15)
    coloured = (blue > 1.5 * red + 10) & (blue > green + 10) | (red > 1.8 * green + 25)
    return cv2.medianBlur(
        cv2.morphologyEx((white | coloured).view(np.uint8), cv2.MORPH_CLOSE, _disc(3)), 5
    )


def _patches(mask: np.ndarray) -> list[np.ndarray]:
    """The large and solid parts, with whatever is printed on them."""
    filled, patches = np.zeros_like(mask), []
    # Only solid outlines are filled, as a net of gaps between leaves encloses the crop itself.
    for outline in _outlines(mask):
        cv2.drawContours(part := np.zeros_like(mask), [outline], 0, (1,), cv2.FILLED)
        if mask[part > 0].mean() > 0.5:
            filled |= part
    for outline in _outlines(cv2.morphologyEx(filled | mask, cv2.MORPH_OPEN, _disc(_NARROWEST))):
        if cv2.contourArea(outline) > _SOLID * cv2.contourArea(cv2.convexHull(outline)):
            patches.append(cv2.drawContours(np.zeros_like(mask), [outline], 0, (1,), cv2.FILLED))
    return patches


def _outlines(mask: np.ndarray) -> list[np.ndarray]:
    found, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [x for x in found if cv2.contourArea(x) > _SMALLEST * mask.size]


def _is_soil(colour: np.ndarray, overview: Image.Image, share_of_photo: float) -> bool:
    """Soil is brown or grey like a board or a hand, but it shows elsewhere in the photo too."""
    red, green, blue = colour
    if not (red + 5 >= green >= blue - 10 and 45 < red < 200):
        return False
    everywhere = np.asarray(overview.resize((96, 96), Image.Resampling.NEAREST).convert("RGB"))
    alike = np.abs(everywhere - colour).max(axis=2) < _SAME_COLOUR
    return bool((alike[1:] & alike[:-1]).mean() > 1.2 * share_of_photo)  # in patches, not specks


def _disc(width: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
