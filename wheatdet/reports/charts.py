"""Geometry for the small SVG charts in the templates, which keep matplotlib out of counting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wheatdet.trials.ears import EarLine
from wheatdet.trials.places import Field

RAMP = ("#f7f4c8", "#a8d58a", "#3f9b6b", "#1d5f6e", "#1b2a55")  # light to dark
_RAMP_RGB = np.array([list(bytes.fromhex(colour[1:])) for colour in RAMP])
_MAP_SIZE, _TICK_SPACING = np.array([1000, 440]), 24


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
    ticks: Sequence[tuple[float, float, str]]  # x, y and text of the rows' and columns' numbers
    caption: str


@dataclass(frozen=True)
class EarChart:
    """Places are shares of `top`, which both axes run to."""

    line: EarLine
    top: int
    dots: list[list[float]]
    ends: list[list[float]]  # of the line


def ear_chart(line: EarLine) -> EarChart:
    top, x = 100 * (int(line.points.max()) // 100 + 1), np.sort(line.points[:, 0])[[0, -1]]
    ends = np.c_[x, line.intercept + line.slope * x]
    return EarChart(line, top, (line.points / top).tolist(), (ends / top).tolist())


def histogram(title: str, values: Sequence[float] | np.ndarray) -> Histogram | None:
    if len(values) < 2:
        return None
    counts, edges = np.histogram(values, min(max(round(len(values) ** 0.5), 5), 30))
    return Histogram(title, counts.tolist(), edges.tolist(), float(np.median(values)))


def field_map(
    title: str, plots: Field, values: Sequence[float | None], axes: tuple[str, str] | None
) -> FieldMap | None:
    outlines = list(plots.values())
    known = [value for value in values if value is not None]
    if not known:
        return None
    corners = np.concatenate(outlines)
    origin, extent = corners.min(axis=0), np.ptp(corners, axis=0)
    zoom, low, high = min(_MAP_SIZE / extent), min(known), max(known)
    patches = [
        Patch(
            " ".join(f"{x:.1f},{y:.1f}" for x, y in ((outline - origin) * zoom).tolist()),
            "#d9d9d9" if value is None else _SHADES[round(99 * (value - low) / (high - low or 1))],
            f"{plot.name}: {'no figure' if value is None else round(value, 1)}",
            plot.status == "review",
        )
        for plot, outline, value in zip(plots, outlines, values, strict=True)
    ]
    ticks, caption = [], ""
    if axes and not any(plot.mosaic for plot in plots):
        caption = f"{axes[0]} runs down the side, and {axes[1]} across."
        for axis, name in zip((1, 0), axes, strict=True):
            places = {
                x.attributes[name]: (y[:, axis].mean() - origin[axis]) * zoom
                for x, y in plots.items()
            }
            for text in sorted(places, key=places.__getitem__)[:: int(_TICK_SPACING / zoom) + 1]:
                ticks.append((-20, places[text] + 5, text) if axis else (places[text], -8, text))
    return FieldMap(title, patches, extent[0] * zoom, extent[1] * zoom, low, high, ticks, caption)


def _shade(share: float) -> str:
    stops = np.linspace(0, 1, len(RAMP))
    return "#" + bytes(round(np.interp(share, stops, channel)) for channel in _RAMP_RGB.T).hex()


_SHADES = [_shade(step / 99) for step in range(100)]
