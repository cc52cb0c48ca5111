"""A first look at a trial. Only usable figures take part, and nothing here changes a figure."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from wheatdet.trials.design import alike_in, treatment_columns
from wheatdet.trials.layouts.roles import genotype_column, is_treatment
from wheatdet.trials.places import Field
from wheatdet.trials.rows import PlotRow, Row

Value = Callable[[Row], float | None]

_NEIGHBOURS, _FEWEST_PLOTS = 8, 6
_FAR, _LEAST_SHARE = 3.0, 0.2  # robust standard deviations, and of the expected value


@dataclass(frozen=True)
class Agreement:
    plots: int  # with more than one photo
    variation: float  # the standard deviation within plots, over the mean
    repeatability: float | None  # the share of one photo's variance that is between plots
    variance: float  # between one plot's photos


@dataclass(frozen=True)
class Outlier:
    plot: PlotRow
    value: float
    neighbours: float
    replicates: float | None  # None where the layout names no genotypes


def agreement(plots: Sequence[PlotRow], value: Value) -> dict[str, Agreement]:
    """By visit: a one-way analysis of variance of the photos."""
    groups = defaultdict(list)
    for plot in _sound(plots, value):
        if len(plot.photos) > 1 and not plot.overlaps:  # or they would agree by themselves
            groups[plot.visit].append([value(photo) or 0 for photo in plot.photos])
    found = {}
    for date, own in sorted(groups.items()):
        sizes, means = np.array(list(map(len, own))), np.array(list(map(statistics.fmean, own)))
        photos = np.concatenate(own)
        within = np.sum((photos - means.repeat(sizes)) ** 2) / (len(photos) - len(own))
        repeatability = None
        if len(own) >= _FEWEST_PLOTS and photos.std():
            between = sizes @ (means - photos.mean()) ** 2 / (len(own) - 1)
            typical = (len(photos) - sizes @ sizes / len(photos)) / (len(own) - 1)
            repeatability = max(float((between - within) / (between + (typical - 1) * within)), 0)
        variation = float(within**0.5 / (photos.mean() or 1))
        found[date] = Agreement(len(own), variation, repeatability, float(within))
    return found


def outliers(field: Field, value: Value) -> list[Outlier]:
    """Plots far above, or far below, both their neighbours and their other replicates.

    Each treatment is judged by itself. Where no genotypes show one, its title and size must.
    """
    plots = list(field)
    title = genotype_column(plots[0].attributes, plots[0].genotypes_by)
    treatments = (title and treatment_columns(plots, title)) or [
        x
        for x in filter(is_treatment, plots[0].attributes)
        if len(alike_in(plots, [x])) * _FEWEST_PLOTS <= len(plots)
    ]
    return [x for own in alike_in(plots, treatments) for x in _outliers(own, field, title, value)]


def _outliers(alike: list[PlotRow], field: Field, title: str | None, value: Value) -> list[Outlier]:
    import cv2

    if len(sound := _sound(alike, value)) < _FEWEST_PLOTS:
        return []
    plots, values = list(sound), np.array(list(sound.values()))
    places = np.array([field[plot].mean(axis=0) for plot in plots], np.float32)
    _, nearest = cv2.batchDistance(places, places, cv2.CV_32F, K=min(_NEIGHBOURS + 1, len(plots)))
    around = np.median(values[nearest[:, 1:].astype(int)], axis=1)
    way, fellows = _way(values, around), np.full(len(plots), np.nan)
    if title:
        members = defaultdict(list)
        for index, plot in enumerate(plots):
            members[plot.attributes[title] or index].append(index)
        for own in members.values():
            for index in own if own[1:] else []:
                fellows[index] = statistics.median(values[x] for x in own[:20] if x != index)
        way *= way == _way(values, fellows)
    return [
        Outlier(plots[x], values[x], around[x], fellows[x] if title else None)
        for x in np.flatnonzero(way)
    ]


def _way(values: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """1 far above, -1 far below, and otherwise 0."""
    residuals = np.nan_to_num(values - expected)
    known = np.abs(residuals[~np.isnan(expected)])
    limit = np.maximum(
        _FAR * 1.4826 * np.median(known) if len(known) else 0, _LEAST_SHARE * expected
    )
    return np.sign(residuals) * (np.abs(residuals) > limit)


def _sound(plots: Sequence[PlotRow], value: Value) -> dict[PlotRow, float]:
    return {x: figure for x in plots if x.usable and (figure := value(x)) is not None}
