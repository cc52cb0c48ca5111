"""Geometry for the small SVG charts in the templates, which keep matplotlib out of counting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wheatdet.reports.layouts import Layout

RAMP = ("#f7f4c8", "#a8d58a", "#3f9b6b", "#1d5f6e", "#1b2a55")  # light to dark
_RAMP_RGB = np.array([list(bytes.fromhex(colour[1:])) for colour in RAMP])
_MAP_WIDTH = 1000


@dataclass(frozen=True)
class Histogram:
    title: str
    counts: list[int]
    edges: list[float]
    median: float


@dataclass(frozen=True)
class Patch:
    points: str
    colour: str
    label: str
    flagged: bool


@dataclass(frozen=True)
class FieldMap:
    title: str
    patches: list[Patch]
    width: float
    height: float
    low: float
    high: float


def histogram(title: str, values: Sequence[float] | np.ndarray) -> Histogram | None:
    if len(values) < 2:
        return None
    counts, edges = np.histogram(values, min(max(round(len(values) ** 0.5), 5), 30))
    return Histogram(title, counts.tolist(), edges.tolist(), float(np.median(values)))


def field_map(title: str, plots: Layout, values: Sequence[float | None]) -> FieldMap | None:
    outlines = list(plots.values())
    known = [value for value in values if value is not None]
    if not known:
        return None
    corners = np.concatenate(outlines)
    origin, extent = corners.min(axis=0), np.ptp(corners, axis=0)
    zoom, low, high = _MAP_WIDTH / extent.max(), min(known), max(known)
    patches = [
        Patch(
            " ".join(f"{x:.1f},{y:.1f}" for x, y in (outline - origin) * zoom),
            "#d9d9d9" if value is None else _shade((value - low) / (high - low or 1)),
            f"{plot.name}: {'no figure' if value is None else round(value, 1)}",
            plot.status == "review",
        )
        for plot, outline, value in zip(plots, outlines, values, strict=True)
    ]
    return FieldMap(title, patches, extent[0] * zoom, extent[1] * zoom, low, high)


def _shade(share: float) -> str:
    stops = np.linspace(0, 1, len(RAMP))
    return "#" + bytes(round(np.interp(share, stops, channel)) for channel in _RAMP_RGB.T).hex()
