"""A sampling frame drawn over a picture, for the sample trial, the tests and the benchmark."""

import cv2
import numpy as np

_UNIT = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float32)
_FINE = 16  # OpenCV draws at a sixteenth of a pixel with `shift=4`


def draw_frame(
    rgb: np.ndarray,
    corners: np.ndarray,
    width: float,
    colour: tuple[int, ...] = (235, 235, 230),
    crossbars: int = 0,
    hidden: float = 0.0,
    seed: int = 0,
) -> np.ndarray:
    """`corners` are the inner ones. Leaf-shaped gaps hide the share `hidden` of it."""
    rng, corners = np.random.default_rng(seed), corners.astype(np.float32)
    to_picture = cv2.getPerspectiveTransform(_UNIT, corners)
    x, y = 2 * width / np.hypot(*(corners[[1, 3]] - corners[0]).T)
    mask = np.zeros(rgb.shape[:2], np.uint8)

    def fill(shape: np.ndarray, value: int) -> None:
        points = cv2.perspectiveTransform(shape[None].astype(np.float32), to_picture) - 0.5
        cv2.fillPoly(mask, [np.rint(points * _FINE).astype(np.int32)], (value,), shift=4)

    fill(_UNIT * (1 + x, 1 + y), 1)
    fill(_UNIT, 0)
    for middle in np.linspace(-1, 1, crossbars + 2)[1:-1]:
        fill(_UNIT * (x / 2, 1) + (middle, 0), 1)
    # A round bar is lighter along its middle.
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    places, side = np.argwhere(mask), np.hypot(*(corners[1] - corners[0]))
    checked = tuple(places[:: max(len(places) // 5000, 1)].T)
    while mask[checked].mean() > 1 - hidden:
        row, column = places[rng.integers(len(places))].tolist()
        axes = (round(side * rng.uniform(0.04, 0.14)), round(side * rng.uniform(0.008, 0.025)))
        cv2.ellipse(mask, (column, row), axes, rng.uniform(0, 180), 0, 360, (0,), -1)
    shown, drawn = mask > 0, rgb.copy()
    light = 0.8 + 0.2 * np.minimum(3 * depth[shown] / width, 1)
    drawn[shown] = (light[:, None] * colour + rng.normal(0, 2, (len(light), 1))).clip(0, 255)
    return drawn
