"""From the heads that show to all the ears, by a line through counts on the ground."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import msgspec
import numpy as np

from wheatdet.metrics.intervals import LEVEL
from wheatdet.trials.design import alike_in, treatment_columns
from wheatdet.trials.layout import PlotKey
from wheatdet.trials.layouts.roles import genotype_column
from wheatdet.trials.rows import Ears, PlotRow

FEWEST_PLOTS = 4
_FEWEST_EARS, _MOST_EARS = 0.6, 3  # times the visible heads
_SLIP, _NOISE = 2.5, 0.1  # times a plot's expected ears, and the median count
_REACH = 1.0  # from the middle of the counted densities, in their range


class GroundCount(msgspec.Struct, frozen=True):
    """These are stored."""

    plot: PlotKey
    date: str
    ears_per_m2: float


@dataclass(frozen=True)
class EarLine:
    visit: str
    points: np.ndarray  # (N, 2): visible heads, and ears on the ground, per square metre
    intercept: float
    slope: float
    r2: float
    left_out_rmse: float

    def at(self, densities: np.ndarray) -> list[Ears]:
        """With 90% intervals for a count on the ground in each of those plots."""
        from scipy.special import stdtrit  # SciPy is slow to import

        (x, y), plots = self.points.T, len(self.points)
        variance = np.sum((y - self.intercept - self.slope * x) ** 2) / (plots - 2)
        spread = np.sqrt(variance * (1 + _leverage(densities, x)))
        reach = stdtrit(plots - 2, (1 + LEVEL) / 2) * spread
        line = self.intercept + self.slope * densities
        # A steep line would leave a thin plot fewer ears than its photos show.
        ears = np.maximum(line, densities * np.min(y[x > 0] / x[x > 0], initial=1))
        bounds = [(line - reach).clip(0), np.maximum(line + reach, ears)]
        return list(map(Ears, *np.array([ears, *bounds]).tolist()))


def with_ears(
    plots: list[PlotRow], counts: Sequence[GroundCount]
) -> tuple[list[PlotRow], list[EarLine], list[str]]:
    """Each site and date has a line of its own, since the hidden share changes. Also notes."""
    counted = defaultdict(list)
    for count in counts:
        counted[count.plot, count.date].append(count.ears_per_m2)
    visits, lines, notes, unused = defaultdict(list), [], [], set(counted)
    for place, plot in enumerate(plots):
        if plot.heads_per_m2 is not None and not plot.excluded:
            visits[plot.visit].append(place)
    plots = list(plots)
    for visit, places in visits.items():
        own = (x for x in map(plots.__getitem__, places) if x.usable)
        known = {(x.key, x.date): x.heads_per_m2 or 0 for x in own if (x.key, x.date) in counted}
        unused -= known.keys()
        if not known:
            continue
        points = np.array([(x, fmean(counted[key])) for key, x in known.items()])
        notes += _slips([(key[0], x, y) for key, x in known.items() for y in counted[key]])
        if isinstance(line := _line(visit, points), str):
            notes.append(f"There is no ears_per_m2{visit and f' for {visit}'}: {line}.")
            continue
        lines.append(line)
        notes += _gaps(line, [plots[x] for x in places], {key for key, _ in known})
        estimates = line.at(np.array([plots[x].heads_per_m2 for x in places]))
        for place, ears in zip(places, estimates, strict=True):
            plots[place] = msgspec.structs.replace(plots[place], ears=ears)
    if unused:
        key, date = min(unused)
        notes.append(
            "Ground counts that are not used, because their plots have no usable density on that "
            f"date: {len(unused):,}, such as {key.label}{date and f' on {date}'}."
        )
    return plots, lines, notes


def _slips(counts: list[tuple[PlotKey, float, float]]) -> list[str]:
    """Of plots, their visible heads and their ears. A lost digit or a wrong unit bends the line."""
    x, y = np.array([own[1:] for own in counts]).T
    if len(x) < FEWEST_PLOTS or not np.median(x):
        return []
    usual = x * (ratio := np.median(y) / np.median(x))
    is_far = np.maximum(y, usual) > _SLIP * np.minimum(y, usual) + _NOISE * np.median(y)
    high = f"The ground counts are {ratio:.1f} times the visible heads. Are they per square metre?"
    return [high] * bool(ratio > _MOST_EARS) + [
        f"Check the ground count of {counts[n][0].label}: it is {y[n]:,.0f}, where the other plots "
        f"suggest about {usual[n]:,.0f}."
        for n in np.flatnonzero(is_far)
    ]


def _gaps(line: EarLine, plots: list[PlotRow], counted: set[PlotKey]) -> list[str]:
    """Where the line is a guess, because no plot like these was counted on the ground."""
    x, gaps = line.points[:, 0], []
    genotype = genotype_column(plots[0].attributes, plots[0].genotypes_by)
    for title in treatment_columns(plots, genotype) if genotype else ():
        gaps += [
            f"with {title}={own[0].attributes[title]}"
            for own in alike_in(plots, [title])
            if counted.isdisjoint(y.key for y in own)
        ]
    beyond = np.abs(np.array([y.heads_per_m2 for y in plots]) - (x.min() + x.max()) / 2)
    if (beyond > _REACH * np.ptp(x)).any():
        gaps.append(f"far outside {x.min():.0f} to {x.max():.0f} visible heads per square metre")
    visit = line.visit and f" for {line.visit}"
    note = (
        f"No plot {' or '.join(gaps)} was counted on the ground{visit}, so there ears_per_m2 may "
        "be further off than its interval says. Count some of them too."
    )
    return [note] if gaps else []


def _line(visit: str, points: np.ndarray) -> EarLine | str:
    """Or why there is none."""
    x, y = points.T
    if len(x) < FEWEST_PLOTS:
        return f"it takes ground counts in {FEWEST_PLOTS} plots with a usable density, not {len(x)}"
    if y.sum() < _FEWEST_EARS * x.sum():
        return "the ground counts are far below the visible heads. Give them per square metre"
    if not (np.ptp(x) and np.ptp(y)) or (leverage := _leverage(x, x)).max() > 0.999:
        return "the plots with ground counts are too alike. Count thin and dense ones"
    slope, intercept = np.polyfit(x, y, 1)
    errors = y - intercept - slope * x
    left_out = np.sqrt(np.mean((errors / (1 - leverage)) ** 2))
    if slope <= 0 or left_out >= y.std() * len(y) / (len(y) - 1):  # the other plots' mean does so
        return "plots with more visible heads have hardly more ears. Count thin and dense ones"
    return EarLine(visit, points, intercept, slope, 1 - errors.var() / y.var(), left_out)


def _leverage(at: np.ndarray, x: np.ndarray) -> np.ndarray:
    return (1 + (at - x.mean()) ** 2 / x.var()) / len(x)
