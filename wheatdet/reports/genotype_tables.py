"""`trial.csv` and `genotypes.csv`, which are also sheets of the workbook."""

from collections.abc import Sequence

from wheatdet.reports.columns import Cell
from wheatdet.results.summary import Summary
from wheatdet.trials.genotypes import Visit, repeats_genotypes

Rows = list[list[Cell]]

_ONLY_IN_THE_WORKBOOK = {"trial": ["verdict"], "genotypes": ["low", "high", "rank"]}


def genotype_tables(summary: Summary, visits: Sequence[Visit]) -> dict[str, Rows]:
    """By name, with their titles first, as the workbook has them."""
    if not repeats_genotypes(visits):
        return {}
    unit = "heads_per_m2" if any(x.heads_per_m2 is not None for x in summary.plots) else "heads"
    apart = [*summary.site_columns, *dict.fromkeys(y for x in visits for y in x.treatments)]
    titles = ["plots", "genotypes", "mean", "cv", "heritability"]
    trial: Rows = [[*apart, "date", *titles, *_ONLY_IN_THE_WORKBOOK["trial"]]]
    titles = ["genotype", "plots", unit, "standard_error", *(f"share_{x}" for x in summary.classes)]
    means: Rows = [[*apart, "date", *titles, *_ONLY_IN_THE_WORKBOOK["genotypes"]]]
    for x in visits:
        alike = {y: x.plot.attributes[y] for y in (*summary.site_columns, *x.treatments)}
        where = [*map(alike.get, apart), x.plot.date]
        trial.append([*where, x.plots, x.genotypes, x.mean, x.cv, x.heritability, x.verdict])
        for rank, (genotype, plots, mean, error, low, high) in enumerate(x.ranking, 1):
            heads = x.classes[genotype]
            shares = (heads[y] / heads.total() if heads else None for y in summary.classes)
            means.append([*where, genotype, plots, mean, error, *shares, low, high, rank])
    return {"trial": trial, "genotypes": means}


def as_in_csv(name: str, rows: Rows) -> Rows:
    return [x[: -len(_ONLY_IN_THE_WORKBOOK[name])] for x in rows]
