"""Drawn pictures without wheat, which teach the detector that sky, grit and gear are not heads."""

import cv2
import numpy as np


def draw_clutter(size: int, rng: np.random.Generator) -> np.ndarray:
    """Overlapping shapes of all sizes under rough noise: the statistics of natural scenes."""
    base, spread = rng.uniform(30, 220) + rng.normal(0, 25, 3), rng.uniform(15, 70)
    canvas = np.full((size, size, 3), base.clip(0, 255), np.uint8)
    radii = np.sort(rng.uniform(1.5, 5) / rng.uniform(0.001, 1, rng.integers(10, 700)) ** 0.6)
    for radius in radii[::-1]:
        colour = (base + rng.normal(0, spread) + rng.normal(0, spread / 4, 3)).clip(0, 255).tolist()
        centre = rng.uniform(0, size, 2)
        corners = centre + rng.normal(0, radius, (5, 2)) * rng.uniform(0.15, 1, 2)
        cv2.fillConvexPoly(canvas, cv2.convexHull(corners.astype(np.int32)), colour, cv2.LINE_AA)
    # Grain that comes in patches, as on stone and bark, looks most like spikelets.
    patchiness = np.exp(rng.uniform(0, 0.7) * _noise(size, rng.integers(4, 24), rng))
    grain = sum(rng.uniform(0, 22) * _noise(size, size // step, rng) for step in (2, 3, 5))
    shade = sum(rng.uniform(0, 22) * _noise(size, cells, rng) for cells in (4, 16))
    return (canvas + (grain * patchiness + shade)[..., None]).clip(0, 255).astype(np.uint8)


def _noise(size: int, cells: int | np.integer, rng: np.random.Generator) -> np.ndarray:
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)
