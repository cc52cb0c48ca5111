"""For each site and date: whether the counts tell the genotypes apart, and which are best."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, harmonic_mean
from typing import NamedTuple

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from wheatdet.trials.design import alike_in, incomplete, level, random_factors, treatment_columns
from wheatdet.trials.layout import PlotKey
from wheatdet.trials.layouts.roles import genotype_column, is_genotype
from wheatdet.trials.rows import PlotRow
from wheatdet.trials.statistics import Value, agreement

_FEWEST_REPEATS, _FEW_REPEATS = 2, 10  # degrees of freedom for the error
_SMALL, _LEAST_LEFT = 40, 6  # plots; degrees of freedom
_BEYOND_CHANCE = 0.95
_WORTH_PHOTOS = 0.03  # of heritability
_UNREPEATED = "No genotype is repeated, so its own worth cannot be told from its plot's."
_VERDICTS = (
    (0.7, "so the counts tell the genotypes apart well"),
    (0.4, "so only large differences between genotypes can be trusted"),
    (0.0, "so the ranking is mostly chance"),
)


class AdjustedMean(NamedTuple):
    genotype: str
    plots: int
    mean: float
    standard_error: float
    low: float  # of a 95% interval
    high: float


@dataclass(frozen=True)
class Visit:
    """Without `ranking`, the design supports no figure, and `verdict` says why."""

    plot: PlotRow  # any of them, for its site and date
    treatments: list[str]  # the columns in which all its plots are alike, and others differ
    plots: int
    genotypes: int
    mean: float | None
    verdict: str
    cv: float | None = None
    heritability: float | None = None
    ranking: list[AdjustedMean] = field(default_factory=list)  # the highest first
    classes: dict[str, Counter[str]] = field(default_factory=dict)  # each genotype's heads


def analyse(plots: Sequence[PlotRow], value: Value) -> list[Visit]:
    """Nothing where the layout names no genotypes. Only usable figures take part."""
    title = genotype_column(plots[0].attributes, plots[0].genotypes_by) if plots else None
    if not title:
        return []
    named, unnamed = defaultdict(list), Counter[tuple[str, str]]()
    for plot in plots:
        if is_genotype(plot.attributes[title]):
            named[plot.key.site, plot.date].append(plot)
        else:
            unnamed[plot.key.site, plot.date] += 1
    visits = []
    for key in sorted(named):
        left_out = f" Plots that are fillers or have no genotype are left out: {unnamed[key]}."
        for visit in _by_treatment(named[key], title, value):
            is_noted = visit.ranking and unnamed[key]
            visits.append(replace(visit, verdict=visit.verdict + left_out) if is_noted else visit)
    return visits


def repeats_genotypes(visits: Sequence[Visit]) -> bool:
    return any(x.verdict != _UNREPEATED for x in visits)


def _by_treatment(rows: list[PlotRow], title: str, value: Value) -> Iterator[Visit]:
    """Each is analysed as a site of its own, or its effect would count as error."""
    treatments = treatment_columns(list({x.key: x for x in rows}.values()), title)
    for own in alike_in(rows, treatments):
        site = " ".join(
            [own[0].key.site, *(f"{x}={own[0].attributes[x] or '(empty)'}" for x in treatments)]
        )
        named = msgspec.structs.replace(own[0], key=own[0].key._replace(site=site.strip()))
        yield _visit(own, named, treatments, title, value)


def _visit(
    rows: list[PlotRow], named: PlotRow, treatments: list[str], title: str, value: Value
) -> Visit:
    figures: dict[PlotKey, list[float]] = defaultdict(list)
    heads: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if row.figures and row.usable and (figure := value(row)) is not None:
            figures[row.key].append(figure)  # two flights of one day are of one plot
            heads[level(row.attributes[title])].update(row.figures.classes)
    planned = {x.key: x for x in rows}
    plots = [row for key, row in planned.items() if key in figures]
    values = np.array([fmean(figures[x.key]) for x in plots])
    spelt = np.array([x.attributes[title] for x in plots], str)
    _, first, genotypes = np.unique(list(map(level, spelt)), return_index=True, return_inverse=True)
    names = spelt[first]
    known = (named, treatments, len(plots), len(names), float(values.mean()) if plots else None)
    if len({level(x.attributes[title]) for x in rows}) == len(planned):
        return Visit(*known, _UNREPEATED)
    if len(names) < 2:
        return Visit(*known, "Fewer than two genotypes have a usable figure.")
    if (freedom := len(plots) - len(names)) < _FEWEST_REPEATS:
        return Visit(*known, "Too few repeated plots have a usable figure to measure the error.")
    sizes = np.bincount(genotypes)
    if np.allclose(values, (np.bincount(genotypes, values) / sizes)[genotypes]):
        return Visit(*known, "Repeated plots have the same figure, so the error is unknown.")

    from scipy.special import fdtri, stdtrit  # SciPy is slow to import

    from wheatdet.trials.reml import Design

    kept = [x in figures for x in planned]  # a lost plot does not change the design
    levels = random_factors(list(planned.values())).items()
    factors = {x: np.unique(own[kept], return_inverse=True)[1] for x, own in levels}
    factors = {x: own for x, own in factors.items() if 1 < own.max() + 1 < len(plots)}
    factors, left = _affordable(factors, freedom) if len(plots) <= _SMALL else (factors, freedom)
    try:
        with threadpool_limits(1, "blas"):  # on a busy computer, threads cost 200 times as long
            design = Design(values, genotypes, list(factors.values()))
            (means, errors, variance, apart), ratio = design.means(), design.genotypic_ratio()
    except np.linalg.LinAlgError:
        return Visit(*known, "The rows and columns explain every figure, so the error is unknown.")
    reach, repeats = stdtrit(freedom, 0.975) * errors, harmonic_mean(sizes.tolist())
    columns = (names, sizes, means, errors, means - reach, means + reach)
    ranking = list(map(AdjustedMean, *(x.tolist() for x in columns)))
    heritability = ratio / (ratio + 1 / repeats)
    by_chance = 1 - 1 / fdtri(len(names) - 1, left, _BEYOND_CHANCE)
    verdict = (
        _meaning(heritability, by_chance) + " " + _advice(plots, value, heritability, variance)
    )
    if freedom < _FEW_REPEATS:
        verdict += " With so few repeated plots, these figures are rough."
    verdict += (
        f" Two means that are over {stdtrit(left, 0.975) * apart:.0f} apart typically differ "
        "beyond chance, even if their intervals overlap: that is the least significant difference."
    )
    verdict += " " + _method(plots, title, list(factors))
    cv = variance**0.5 / float(values.mean())
    ranking.sort(key=lambda x: -x.mean)
    return Visit(*known, verdict, cv, heritability, ranking, {x: heads[level(x)] for x in names})


def _method(plots: list[PlotRow], genotype: str, factors: list[str]) -> str:
    fitted = f"are adjusted for {', '.join(factors).rstrip('.')}"
    fitted = fitted if factors else "are not adjusted for any column, such as rep or block"
    gaps = (
        f" The column {title} is empty for {number} of the plots, which are taken as one group."
        for title, number in incomplete(plots, factors).items()
    )
    own = f"The genotypes are those of the column {genotype}, and their means {fitted}."
    return own + "".join(gaps)


def _affordable(factors: dict[str, np.ndarray], freedom: int) -> tuple[dict[str, np.ndarray], int]:
    """In a small trial, rows and columns could take up all the error, and leave none to measure."""
    kept, left = {}, freedom
    for title, levels in factors.items():
        if left - levels.max() >= min(_LEAST_LEFT, freedom / 2):
            kept[title], left = levels, left - levels.max()
    return kept, left


def _meaning(heritability: float, by_chance: float) -> str:
    """Genotypes that do not differ reach `by_chance` in one trial of twenty, by an F test."""
    words = next(words for least, words in _VERDICTS if heritability >= least)
    if _VERDICTS[-2][0] <= heritability < by_chance:
        words = "but in a trial this small, chance alone could give that"
    share = f"About {heritability:.0%} of the variation between the genotypes' means is their own"
    return f"{share}, {words}."


def _advice(plots: list[PlotRow], value: Value, heritability: float, variance: float) -> str:
    """Twice the photos would halve the part of the error that comes from sampling a plot."""
    if any(x.mosaic for x in plots):
        return "Whole plots were counted, so only more replicates would raise that."
    if not (photos := agreement(plots, value).get(plots[0].visit)):
        return "To learn whether more photos would help, take two or more in some plots."
    sampling = photos.variance * fmean(1 / max(len(x.photos), 1) for x in plots)
    left = 1 - min(sampling / variance, 1) / 2
    better = heritability / (heritability + (1 - heritability) * left)
    if better - heritability < _WORTH_PHOTOS:
        return "More photos of each plot would hardly help."
    return f"Twice as many photos of each plot would raise that to about {better:.0%}."
