"""Small oriented patches around a picture's spots, which another view of the same ground shares.

They follow the idea of multi-scale oriented patches. OpenCV's SIFT takes many times as long, and
neither it nor ORB knows a mirrored picture again.
"""

from dataclasses import dataclass

import cv2
import numpy as np

_ZOOMS = 2 ** (-np.arange(8) / 3)
_SPOTS = 110  # at the first zoom, and fewer at the others
_RADII, _ANGLES = (2, 4, 6, 8), 16
_MARGIN = _RADII[-1] + 1
_TONES = 16 * np.sqrt(np.arange(256, dtype="f4") + 4)  # so that the shade has spots too

_CIRCLE = np.exp(2j * np.pi * np.arange(_ANGLES) / _ANGLES)
_RINGS = np.outer(_RADII, _CIRCLE).ravel().astype("c8")
# The terms of each ring's Fourier series that are kept: a wider ring holds more.
_RING, _HARMONIC = np.nonzero(np.arange(6) < [[2], [4], [5], [6]])
_WEIGHTS = np.sqrt(_RADII)[_RING] * np.where(_HARMONIC, 1, 0.5)


@dataclass(frozen=True, eq=False)
class Patches:
    """Places and vectors are complex numbers, x + iy."""

    centres: np.ndarray  # (N,)
    axes: np.ndarray  # (N,) a patch's direction; the length is its scale
    mirrored: np.ndarray  # (N,) whether it was flipped to be described
    descriptors: np.ndarray  # (N, D) int8, of length 127

    def __len__(self) -> int:
        return len(self.centres)


def find_patches(grey: np.ndarray) -> Patches:
    """About 400 of them, in a uint8 picture of about 256 x 256 pixels."""
    level = cv2.LUT(grey, _TONES)
    found = [(np.zeros(0, "c8"), np.zeros(0), np.zeros((0, len(_RINGS)), "f4"))]
    for zoom in _ZOOMS.tolist():
        level = cv2.resize(level, [max(round(x * zoom), 1) for x in grey.shape[::-1]])
        smooth = cv2.GaussianBlur(level, (7, 7), 1.2)
        if len(spots := _spots(smooth, round(_SPOTS * zoom**1.2))):
            x_y = (spots[:, None] + _RINGS).view("f4").reshape(len(spots), -1, 2)
            detail = smooth - cv2.blur(smooth, (7, 7))
            rings = cv2.remap(detail, x_y[..., 0], x_y[..., 1], cv2.INTER_LINEAR)
            found.append(((spots + 0.5 + 0.5j) / zoom, np.full(len(spots), 1 / zoom), rings))
    centres, scales, rings = map(np.concatenate, zip(*found, strict=True))
    directions, mirrored, descriptors = _described(rings)
    return Patches(centres, (scales * directions).astype("c8"), mirrored, descriptors)


def _spots(smooth: np.ndarray, most: int) -> np.ndarray:
    """The strongest peaks of the Hessian's determinant, which a straight leaf does not have."""
    xx, yy, xy = (cv2.Sobel(smooth, -1, x, y) for x, y in ((2, 0), (0, 2), (1, 1)))
    strength = xx * yy - xy * xy
    peaks = (strength == cv2.dilate(strength, np.ones((5, 5)))) & (strength > 0.1)
    peaks[:_MARGIN] = peaks[-_MARGIN:] = peaks[:, :_MARGIN] = peaks[:, -_MARGIN:] = False
    flat, width = strength.ravel(), smooth.shape[1]
    places = np.flatnonzero(peaks)
    places = places[np.argsort(-flat[places])[:most]]
    steps = np.array([[1], [width]])
    before, after = flat[places - steps], flat[places + steps]
    dx, dy = (after - before) / (2 * (2 * flat[places] - before - after) + 1e-6)  # a parabola's top
    return (places % width + dx + 1j * (places // width + dy)).astype("c8")


def _described(rings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each ring's Fourier series, turned to face the patch's bright side and flipped one way."""
    series = np.fft.rfft(rings.reshape(-1, len(_RADII), _ANGLES))[:, _RING, _HARMONIC] * _WEIGHTS
    directions = np.exp(-1j * np.angle(series[:, _HARMONIC == 1].sum(axis=1)))
    series *= np.vander(directions, _HARMONIC.max() + 1, increasing=True)[:, _HARMONIC]
    mirrored = series[:, _HARMONIC == 2].imag.sum(axis=1) < 0
    odd = series.imag[:, _HARMONIC > 0] * np.where(mirrored, -1, 1)[:, None]
    values = np.hstack([series.real, odd])
    values *= 127 / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-6)
    return directions, mirrored, values.round().astype("i1")
