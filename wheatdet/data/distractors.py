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
    rough = canvas.astype(np.float32)
    for cells in (4, 16, size // 4, size // 2):
        noise = rng.normal(0, rng.uniform(0, 22), (cells, cells)).astype(np.float32)
        rough += cv2.resize(noise, (size, size), interpolation=cv2.INTER_CUBIC)[..., None]
    return rough.clip(0, 255).astype(np.uint8)
