import numpy as np
import pytest
from scipy.stats import f_oneway

from wheatdet.counting.figures import Figures
from wheatdet.trials import statistics
from wheatdet.trials.layout import PlotKey
from wheatdet.trials.places import fields
from wheatdet.trials.rows import ImageRow, PlotRow


def heads(row):
    return row.heads


def trial(values):
    return [
        PlotRow(
            attributes={"row": str(y), "col": str(x), "line": f"L{(x + 3 * y) % 10}"},
            key=PlotKey("", f"{y} {x}"),
            figures=Figures(int(n), int(n), n),
        )
        for (y, x), n in np.ndenumerate(values)
    ]


def test_only_a_plot_far_from_both_is_pointed_out():
    values = np.random.default_rng(0).normal(400, 15, (6, 10))
    y, x = np.indices(values.shape)
    values[(x + 3 * y) % 10 == 4] += 200  # a genotype that really has more heads
    values[2, 5] = 150
    (field,) = fields(trial(values)).values()
    assert [x.plot.label for x in statistics.outliers(field, heads)] == ["2 5"]


def test_repeatability_is_the_intraclass_correlation():
    rng = np.random.default_rng(0)
    counts = (rng.normal(400, 40, (30, 1)) + rng.normal(0, 30, (30, 3))).astype(int)
    plots = [
        PlotRow(
            key=PlotKey("", ""),
            attributes={},
            figures=Figures(1, 1, 1),
            photos=[ImageRow(name="", figures=Figures(x, x, x)) for x in own],
        )
        for own in counts
    ]
    found, ratio = statistics.agreement(plots, heads)[""], f_oneway(*counts).statistic
    assert found.repeatability == pytest.approx((ratio - 1) / (ratio + 2))
    assert found.variation == pytest.approx(
        counts.var(axis=1, ddof=1).mean() ** 0.5 / counts.mean()
    )
