"""The time to analyse a trial of 2,000 plots on three dates, with SciPy's import."""

import time
from itertools import product

import numpy as np

from wheatdet.counting.figures import Figures
from wheatdet.trials.genotypes import analyse
from wheatdet.trials.layout import PlotKey
from wheatdet.trials.rows import PlotRow

_PLOTS, _GENOTYPES, _DATES = 2000, 1000, ("2026-06-01", "2026-06-15", "2026-06-29")


def simulated(columns: int, block: int, date: str, rng: np.random.Generator) -> list[PlotRow]:
    number = np.arange(_PLOTS)
    genotypes = np.concatenate([rng.permutation(_GENOTYPES) for _ in range(_PLOTS // _GENOTYPES)])
    design = {"genotype": genotypes, "rep": number // _GENOTYPES}
    design |= {"block": number % _GENOTYPES // block} if block else {}
    design |= {"row": number // columns, "column": number % columns}
    effects = (rng.normal(0, 25, _PLOTS)[x] for x in (*design.values(), number))
    return [
        PlotRow(
            key=PlotKey("", str(n)),
            attributes={name: str(own[n]) for name, own in design.items()},
            figures=Figures(int(value), int(value), value, 1),
            date=date,
        )
        for n, value in enumerate(450 + np.sum(list(effects), axis=0))
    ]


if __name__ == "__main__":
    for block, columns in product((0, 10), (40, 10, 4)):
        rng = np.random.default_rng(0)
        plots = [x for date in _DATES for x in simulated(columns, block, date, rng)]
        began = time.process_time()
        assert all(x.ranking for x in analyse(plots, lambda x: x.heads_per_m2))
        field = f"{columns} columns of {_PLOTS // columns}, blocks of {block or _GENOTYPES}"
        print(f"{field}: {time.process_time() - began:.1f} CPU s")
