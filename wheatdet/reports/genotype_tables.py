"""`trial.csv` and `genotypes.csv`, which are also sheets of the workbook."""

from collections.abc import Sequence

from wheatdet.reports.columns import Cell
from wheatdet.results.summary import Summary
from wheatdet.trials.genotypes import Visit, repeats_genotypes

Rows = list[list[Cell]]


def genotype_tables(
    summary: Summary, visits: Sequence[Visit], sites: Sequence[str], in_full: bool = False
) -> dict[str, Rows]:
    """By name, with their titles first. `in_full` adds the verdicts, ranks and intervals."""
    if not repeats_genotypes(visits):
        return {}
    unit = "heads_per_m2" if any(x.heads_per_m2 is not None for x in summary.plots) else "heads"
    trial: Rows = [[*sites, "date", "plots", "genotypes", "mean", "cv", "heritability", "verdict"]]
    titles = ("date", "genotype", "plots", unit, "standard_error", "low", "high", "rank")
    means: Rows = [[*sites, *titles]]
    for x in visits:
        where = [*(x.plot.attributes[title] for title in sites), x.plot.date]
        trial.append([*where, x.plots, x.genotypes, x.mean, x.cv, x.heritability, x.verdict])
        means += [[*where, *own, rank] for rank, own in enumerate(x.ranking, 1)]
    if in_full:
        return {"trial": trial, "genotypes": means}
    return {"trial": [x[:-1] for x in trial], "genotypes": [x[:-3] for x in means]}
