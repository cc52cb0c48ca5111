"""From the heads that show to all the ears, by a line through counts on the ground."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import msgspec
import numpy as np

from wheatdet.metrics.intervals import LEVEL
from wheatdet.trials.layout import PlotKey
from wheatdet.trials.rows import Ears, PlotRow

FEWEST_PLOTS = 4
_FEWEST_EARS = 0.6  # of the visible heads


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
        ears = self.intercept + self.slope * densities
        return list(map(Ears, *np.clip([ears, ears - reach, ears + reach], 0, None).tolist()))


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
        known = {(x.key, x.date): x.heads_per_m2 for x in own if (x.key, x.date) in counted}
        unused -= known.keys()
        if not known:
            continue
        line = _line(visit, np.array([(x, fmean(counted[key])) for key, x in known.items()]))
        if isinstance(line, str):
            notes.append(f"There is no ears_per_m2{visit and f' for {visit}'}: {line}.")
            continue
        lines.append(line)
        estimates = line.at(np.array([plots[x].heads_per_m2 for x in places]))
        for place, ears in zip(places, estimates, strict=True):
            plots[place] = msgspec.structs.replace(plots[place], ears=ears)
    if unused:
        key, date = min(unused)
        notes.append(
            f"{len(unused)} ground counts are not used, because their plots have no usable density "
            f"on that date, such as {key.label}{date and f' on {date}'}."
        )
    return plots, lines, notes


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
