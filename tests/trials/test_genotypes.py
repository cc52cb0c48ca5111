from pathlib import Path

import msgspec
import numpy as np
import pytest
from scipy import stats

from tests.helpers import rows
from wheatdet.counting.figures import Figures
from wheatdet.counting.review.reasons import because
from wheatdet.reports.genotype_tables import as_in_csv, genotype_tables
from wheatdet.results.summary import Summary
from wheatdet.trials.ears import GroundCount, with_ears
from wheatdet.trials.genotypes import analyse
from wheatdet.trials.layout import PlotKey
from wheatdet.trials.rows import ImageRow, PlotRow

PLOTS, ANSWERS = (rows(Path(__file__).with_name("lme4") / f"{x}.csv") for x in ("plots", "answers"))


def density(row):
    return row.heads_per_m2


def figures(value):
    return Figures(int(value), int(value), float(value), 1.0)


def plot(number, value, **attributes):
    own = {x: str(y) for x, y in attributes.items()}
    return PlotRow(key=PlotKey("", str(number)), attributes=own, figures=figures(value))


def trial(name):
    own = [x for x in PLOTS if x["trial"] == name]
    titles = [x for x in ("genotype", "rep", "block", "row", "column") if own[0][x]]
    return [plot(n, float(x["heads"]), **{y: x[y] for y in titles}) for n, x in enumerate(own)]


@pytest.mark.parametrize("name", dict.fromkeys(x["trial"] for x in PLOTS))
def test_it_agrees_with_lme4(name):
    (visit,), expected = analyse(trial(name), density), [x for x in ANSWERS if x["trial"] == name]
    ours = {x.genotype: x for x in visit.ranking}
    assert len(ours) == len(expected)
    for x in expected:
        assert ours[x["genotype"]].mean == pytest.approx(float(x["mean"]), rel=0.001, abs=0.05)
        assert ours[x["genotype"]].standard_error == pytest.approx(float(x["error"]), rel=0.005)
    assert visit.heritability == pytest.approx(float(expected[0]["heritability"]), abs=0.002)
    assert visit.cv == pytest.approx(float(expected[0]["cv"]), rel=0.005)
    assert [x.mean for x in visit.ranking] == sorted((x.mean for x in ours.values()), reverse=True)


def test_without_a_design_it_is_a_one_way_analysis_of_variance():
    values = np.random.default_rng(0).normal(400, 30, (12, 3)) + 15 * np.arange(12)[:, None]
    plots = [plot((g, r), x, line=g) for (g, r), x in np.ndenumerate(values)]
    spoilt = msgspec.structs.replace(plot("x", 0, line=0), reasons=(because("blurred"),))
    (visit,) = analyse([*plots, spoilt], density)
    assert visit.heritability == pytest.approx(1 - 1 / stats.f_oneway(*values).statistic, abs=1e-4)
    assert [x.mean for x in visit.ranking] == pytest.approx(sorted(values.mean(1), reverse=True))


def test_spellings_are_one_genotype_and_a_lone_replicate_gives_way_to_blocks():
    def respelt(number, own):
        name = f"Line{own['genotype']}" if number % 2 else f"LINE {own['genotype']}"
        return {"genotype": name, "Rep": "1", "Block": own["rep"]}

    plots = trial("only_replicates")
    changed = [
        msgspec.structs.replace(x, attributes=respelt(n, x.attributes)) for n, x in enumerate(plots)
    ]
    changed += [plot(f"x{n}", 999, genotype="NA", Rep=1, Block=n) for n in range(2)]
    (before,), (after,) = analyse(plots, density), analyse(changed, density)
    assert [x.mean for x in after.ranking] == pytest.approx([x.mean for x in before.ranking])
    assert "adjusted for Block." in after.verdict


def test_rows_that_each_replicate_numbers_anew_are_its_own():
    plots = trial("balanced")

    def with_places(place):
        changed = (
            msgspec.structs.replace(x, attributes=x.attributes | place(x.attributes)) for x in plots
        )
        return [x.mean for x in analyse(list(changed), density)[0].ranking]

    anew = with_places(lambda x: {"row": str(int(x["row"]) % 2)})
    assert anew == pytest.approx(
        with_places(lambda x: {"column": x["rep"] + x["column"]}), rel=1e-4
    )


def with_columns(plots, more):
    return [
        msgspec.structs.replace(x, attributes=x.attributes | more(n, x.attributes))
        for n, x in enumerate(plots)
    ]


@pytest.mark.parametrize(
    ("title", "reps_run_on"), [("N rate", False), ("Irrigation", True), ("Row spacing", False)]
)
def test_each_treatment_is_analysed_by_itself(title, reps_run_on):
    low, rng = trial("balanced"), np.random.default_rng(0)
    high = [plot(f"h{n}", x.heads + rng.normal(200, 20), **x.attributes) for n, x in enumerate(low)]
    high = with_columns(high, lambda _, x: {"rep": str(int(x["rep"]) + 3 * reps_run_on)})
    both = with_columns(low + high, lambda n, _: {title: "low" if n < len(low) else "high"})
    visits = analyse(both[1:], density)
    assert [x.plot.visit for x in visits] == [f"{title}=low", f"{title}=high"]
    for visit, own in zip(visits, (low[1:], high), strict=True):
        assert visit.ranking == analyse(own, density)[0].ranking


@pytest.mark.parametrize("name", ["balanced", "checks_only", "alpha", "augmented"])
def test_what_only_describes_the_plots_is_no_treatment(name):
    rng, plots = np.random.default_rng(0), trial(name)

    def described(number, own):
        return {
            "treatment": f"Line {own['genotype']}",
            "seed rate": str(300 + int(own["genotype"]) % 3),
            "plant density": str(rng.integers(200, 210)),
            "lodged": str(rng.integers(2)),
            "scored by": "AB"[int(own["rep"]) % 2],
            "half": str(number // 10 % 2),
            "Sowing date": f"2025-10-1{int(own['rep']) // 3}",
            "plot name": f"P{number}",
        }

    (visit,) = analyse(with_columns(plots, described), density)
    assert visit.ranking == analyse(plots, density)[0].ranking


@pytest.mark.parametrize(
    ("lines", "values", "words"),
    [
        ("abcd", [1, 2, 3, 4], "No genotype is repeated"),
        ("aaaa", [1, 2, 3, 4], "Fewer than two"),
        ("aabc", [1, 2, 3, 4], "Too few repeated"),
        ("aabb", [0, 0, 0, 0], "the same figure"),
    ],
)
def test_a_design_that_supports_no_figure_says_why(lines, values, words):
    plots = [plot(n, y, line=x) for n, (x, y) in enumerate(zip(lines, values, strict=True))]
    (visit,) = analyse(plots, density)
    assert words in visit.verdict and not visit.ranking and visit.heritability is None


@pytest.mark.parametrize(
    ("of_photos", "of_plots", "words"), [(70, 5, "Twice as many"), (5, 50, "hardly help")]
)
def test_more_photos_are_advised_where_the_error_lies_between_photos(of_photos, of_plots, words):
    rng, plots = np.random.default_rng(0), []
    for number, worth in enumerate(rng.normal(400, 35, 30).repeat(2)):
        own = rng.normal(rng.normal(worth, of_plots), of_photos, 2)
        photos = [ImageRow(name="", figures=figures(x)) for x in own]
        plots.append(
            msgspec.structs.replace(plot(number, own.mean(), line=number // 2), photos=photos)
        )
    assert words in analyse(plots, density)[0].verdict


def test_a_genotype_s_classes_are_shares_of_all_its_usable_heads():
    def sick(number, line, heads, blighted, **more):
        own = Figures(heads, heads, heads, 1, classes={"ok": heads - blighted, "ill": blighted})
        return msgspec.structs.replace(plot(number, 0, line=line), figures=own, **more)

    plots = [sick(0, "a", 100, 10), sick(1, "A", 300, 90), sick(2, "a", 9, 9, excluded=True)]
    plots += [plot(n, 0, line="b") for n in (3, 4)]
    summary = Summary({}, {}, plots, [], [], classes=("ok", "ill"))
    means = as_in_csv("genotypes", genotype_tables(summary, analyse(plots, density))["genotypes"])
    assert [x[-2:] for x in means] == [["share_ok", "share_ill"], [0.75, 0.25], [None, None]]


def test_the_line_of_ears_and_its_intervals():
    rng, inside = np.random.default_rng(0), []
    for _ in range(150):
        ears = rng.normal(60 + 1.2 * (seen := rng.uniform(250, 600, 20)), 30)
        counts = [GroundCount(PlotKey("", str(n)), "", ears[n]) for n in range(6)]
        plots, lines, _ = with_ears([plot(n, x) for n, x in enumerate(seen)], counts)
        if not lines:  # six plots may be too alike by chance
            continue
        inside += [x.ears.low < y < x.ears.high for x, y in zip(plots[6:], ears[6:], strict=True)]
    assert np.mean(inside) == pytest.approx(0.9, abs=0.03) and len(inside) > 2000
    (line,), x, y = lines, seen[:6], ears[:6]
    assert line.r2 == pytest.approx(stats.linregress(x, y).rvalue ** 2)
    misses = [
        np.polyval(np.polyfit(np.delete(x, n), np.delete(y, n), 1), x[n]) - y[n] for n in range(6)
    ]
    assert line.left_out_rmse == pytest.approx(np.sqrt(np.mean(np.square(misses))))


@pytest.mark.parametrize(
    ("seen", "ears", "words"),
    [
        ([1, 2, 3], [2, 3, 4], "not 3"),
        ([1, 2, 3, 4], [9, 7, 8, 5], "hardly more ears"),
        ([1, 2, 3, 4, 5], [5, 8, 4, 8, 6], "hardly more ears"),
        ([100, 200, 300, 400], [30, 60, 95, 120], "per square metre"),
        ([1, 1, 1, 4], [2, 3, 2, 5], "too alike"),
    ],
)
def test_ground_counts_that_give_no_line_say_why(seen, ears, words):
    counts = [GroundCount(PlotKey("", str(n)), "", x) for n, x in enumerate(ears)]
    plots, lines, (*_, note) = with_ears([plot(n, x) for n, x in enumerate(seen)], counts)
    assert words in note and not lines and not any(x.ears for x in plots)


@pytest.mark.parametrize("lines", [4, 8])
def test_genotypes_that_do_not_differ_are_seldom_told_apart_in_a_small_field(lines):
    rng, visits = np.random.default_rng(0), []
    for _ in range(100):
        names = np.r_[rng.permutation(lines), rng.permutation(lines)]
        places = [{"rep": n // lines, "row": n // 4, "column": n % 4} for n in range(2 * lines)]
        plots = [
            plot(n, rng.normal(400, 50), genotype=f"G{x}", **{k: str(v) for k, v in own.items()})
            for n, (x, own) in enumerate(zip(names, places, strict=True))
        ]
        visits += analyse(plots, density)
    assert sum("chance" not in x.verdict for x in visits) <= 10
    assert not any("row, column" in x.verdict for x in visits)


def test_sowing_dates_that_lie_weeks_apart_are_a_treatment():
    early, late = ({"Sowing date": x} for x in ("2025-10-01", "2025-10-22"))
    plots = trial("balanced")
    both = [
        plot((n, d["Sowing date"]), x.heads, **x.attributes, **d)
        for d in (early, late)
        for n, x in enumerate(plots)
    ]
    assert [x.plots for x in analyse(both, density)] == [len(plots)] * 2


def test_the_least_significant_difference_is_that_of_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    values = rng.normal(400, 30, (8, 3)) + 15 * np.arange(8)[:, None] + (0, 150, -90)
    (visit,) = analyse(
        [plot(n, x, line=n[0], rep=n[1]) for n, x in np.ndenumerate(values)], density
    )
    errors = values - values.mean(0) - values.mean(1, keepdims=True) + values.mean()
    least = stats.t.ppf(0.975, 14) * (2 * np.sum(errors**2) / 14 / 3) ** 0.5
    assert f"over {least:.0f} apart" in visit.verdict
    assert least < visit.ranking[0].high - visit.ranking[0].mean


def test_a_block_that_is_empty_for_some_plots_is_named():
    plots = with_columns(trial("only_replicates"), lambda n, _: {"rep": ""} if n < 3 else {})
    assert "rep is empty for 3 of the plots" in analyse(plots, density)[0].verdict


def ears_of(plots, counted):
    return with_ears(plots, [GroundCount(PlotKey("", str(n)), "", x) for n, x in counted.items()])


def test_a_thin_plot_has_at_least_its_visible_heads():
    plots = [plot(n, x) for n, x in enumerate([300, 400, 500, 600, 160])]
    (*_, thin), _, notes = ears_of(plots, {0: 310, 1: 490, 2: 710, 3: 890})
    assert thin.ears.low < thin.ears[0] == 160 <= thin.ears.high and not notes


def test_plots_unlike_any_that_was_counted_on_the_ground_are_named():
    seen = [200, 220, 240, 260] * 2 + [300, 400, 500, 520] * 2
    plots = [plot(n, x, line=n % 4, N=n // 8 * 180) for n, x in enumerate(seen)]
    counted = {n: 1.2 * x + n % 2 for n, x in enumerate(seen)}
    (note,) = ears_of(plots, {n: counted[n] for n in range(4)})[2]
    assert "with N=180 or far outside 200 to 260" in note
    assert not ears_of(plots, {n: counted[n] for n in (0, 3, 8, 11)})[2]
    assert "count of 5: it is 2,650" in ears_of(plots, counted | {5: 2650})[2][0]


@pytest.mark.parametrize(
    ("factors", "words"), [([1, 1, 1, 0.25, 1, 1], "count of 3:"), ([4] * 6, "4.8 times")]
)
def test_a_ground_count_in_another_unit_is_named(factors, words):
    seen = np.linspace(300, 550, 6)
    (note,) = ears_of([plot(*x) for x in enumerate(seen)], dict(enumerate(1.2 * seen * factors)))[
        2
    ][:1]
    assert words in note


def test_fillers_are_no_genotypes():
    plots = trial("only_replicates")
    names = ["Filler", "guard plot", "Border (Apache)", "unknown", "", "Guardian", "X"]
    more = [plot(f"x{n}", 400, genotype=x, rep=1) for n, x in enumerate(names)]
    (before,), (after,) = analyse(plots, density), analyse(plots + more, density)
    assert after.genotypes == before.genotypes + 2 and "left out: 5." in after.verdict
