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


@pytest.mark.parametrize("genotypes", [True, False])
def test_a_plot_is_unusual_only_within_its_treatment(genotypes):
    values = np.random.default_rng(0).normal(450, 15, (10, 10))
    values[:, 4] -= 200  # a strip without nitrogen
    values[3, 4], values[7, 8] = 450, 250  # each would suit the other treatment
    for plot in (plots := trial(values)):
        plot.attributes["nitrogen"] = "low" if plot.attributes["col"] == "4" else "high"
        if not genotypes:
            del plot.attributes["line"]
    (field,) = fields(plots).values()
    assert {x.plot.label for x in statistics.outliers(field, heads)} == {"7 8"} | (
        set() if genotypes else {"3 4"}  # it has no replicate in its treatment to confirm that
    )
