"""Genotypes and ground counts, through the commands."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import wheatdet
from tests.helpers import rows, write_book, write_field, write_text

LAYOUT = [
    f"{site},{101 + n},{'=abc'[n % 4]},{n // 4}" for site in ("North", "South") for n in range(8)
]


def write_trial(date="2026-06-15"):
    for n in range(8):
        seed = n + int(date[-2:])
        write_field(
            Path(f"in/North/{date}/{101 + n}.jpg"), heads=4 + 3 * (n % 4) + n // 5, seed=seed
        )
    write_text(Path("layout.csv"), "site,plot,genotype,rep", *LAYOUT)
    return "in", "--gsd-mm", 0.3, "--plots", "layout.csv"


def write_ears(plots, title="site,plot,ears_per_m2", more=""):
    lines = (f"North,{x['plot']}.0,{50 + 1.5 * float(x['heads_per_m2']):.2f}{more}" for x in plots)
    return write_text(Path("ears.csv"), title, *lines, f"North,101,NA{more}", f",Mean,500{more}")


def test_the_tables_rank_the_genotypes(count, cli):
    count(*write_trial())
    (trial,), means = rows("out/trial.csv"), rows("out/genotypes.csv")
    assert list(trial) == "site date plots genotypes mean cv heritability".split()
    assert list(means[0]) == "site date genotype plots heads_per_m2 standard_error".split()
    assert [trial[x] for x in ("site", "plots", "genotypes")] == ["North", "8", "4"]
    assert [x["genotype"] for x in means] == ["c", "b", "a", "'="]
    own = [float(x["heads_per_m2"]) for x in rows("out/plots.csv") if x["genotype"] == "c"]
    assert float(means[0]["heads_per_m2"]) == pytest.approx(sum(own) / 2, rel=1e-4)
    sheet = openpyxl.load_workbook("out/results.xlsx")["Genotypes"]
    assert [x.value for x in sheet[1]][-3:] == ["low", "high", "rank"]
    assert f"Heritability {float(trial['heritability']):.2f}" in Path("out/report.html").read_text(
        "utf-8"
    )

    write_text(
        Path("layout.csv"), "site,plot,genotype", *(f"North,{x},g{x}" for x in range(101, 109))
    )
    cli("report", "out")
    assert not Path("out/trial.csv").exists() and not Path("out/genotypes.csv").exists()


def test_treatments_have_rows_of_their_own_in_the_files_and_in_pandas(count):
    arguments = write_trial()
    lines = (f"{101 + n},{'ab'[n % 2]},{n // 4},{120 * (n // 2 % 2)}" for n in range(8))
    write_text(Path("layout.csv"), "plot,genotype,rep,nitrogen", *lines)
    count(*arguments)
    assert [(x["nitrogen"], x["plots"]) for x in rows("out/trial.csv")] == [
        ("0", "4"),
        ("120", "4"),
    ]
    assert "Genotypes, nitrogen=120 2026-06-15" in Path("out/report.html").read_text("utf-8")
    job = wheatdet.report("out")
    for name in ("trial", "genotypes"):
        written = pd.read_csv(f"out/{name}.csv", dtype={"nitrogen": str})
        pd.testing.assert_frame_equal(job.to_pandas(name), written, rtol=1e-4)
    with pytest.raises(wheatdet.UserError, match="repeats no genotype"):
        wheatdet.report("out", genotype_column="-").to_pandas("trial")


def test_no_sheet_of_ground_counts_is_dropped_silently(count, cli):
    count(*write_trial())
    titles = ["site", "plot", "ears_per_m2"]
    ears = [["North", x["plot"], 1.5 * float(x["heads_per_m2"])] for x in rows("out/plots.csv")]
    sheets = {"Ann": [titles, *ears[:3]], "Bo": [titles, *ears[3:6]], "Empty": []}
    write_book("ears.xlsx", **sheets, Bare=ears[6:], Old=[titles, ["North", 101, 5]])
    (book := openpyxl.load_workbook("ears.xlsx"))["Old"].sheet_state = "hidden"
    book.save("ears.xlsx")
    said = " ".join(cli("report", "out", "--ground-counts", "ears.xlsx").split())
    assert "in 6 plots: R² 1.00" in said and "ears_per_m2: Bare, Old." in said
    write_book("ears.xlsx", June=[titles, *ears], July=[titles, *ears])
    assert "sheet July, row 2" in cli("report", "out", status=2)


def test_a_ground_count_under_a_ditto_mark_is_of_the_plot_above(count, cli):
    count(*write_trial())
    plots = rows("out/plots.csv")[:5]
    lines = [
        f"North,{name},{share * float(x['heads_per_m2'])}"
        for x in plots
        for name, share in ((x["plot"], 1), ("do.", 2))
    ]
    table = write_text(Path("ears.csv"), "site,plot,ears_per_m2", *lines)
    cli("report", "out", "--ground-counts", table)
    first = rows("out/plots.csv")[0]
    assert float(first["ears_per_m2"]) == pytest.approx(1.5 * float(first["heads_per_m2"]), abs=0.1)


def test_ground_counts_stay_with_their_visit(count, cli):
    count(*write_trial())
    plots = rows("out/plots.csv")
    assert "ears_per_m2" not in plots[0]
    assert "R² 1.00" in cli("report", "out", "--ground-counts", write_ears(plots[:5]))
    expected = [50 + 1.5 * float(x["heads_per_m2"]) for x in plots]
    write_trial("2026-06-29")
    for _ in ("with the table", "and once it has gone"):
        count("--resume")
        first, second = (rows("out/plots.csv")[x::2] for x in (0, 1))
        assert [float(x["ears_per_m2"]) for x in first] == pytest.approx(expected, abs=0.1)
        assert {x["ears_per_m2"] for x in second} == {""}
        Path("ears.csv").unlink(missing_ok=True)

    write_ears(second[3:])
    assert "add a column `date`" in cli("report", "out", status=2)
    write_ears(second[3:], "site,plot,ears_per_m2,date", ",29.06.2026")
    cli("report", "out")
    assert [bool(x["ears_per_m2"]) for x in rows("out/plots.csv")[:2]] == [False, True]

    write_text(Path("layout.csv"), "Location,plot,genotype,rep", *LAYOUT[:7], *LAYOUT[8:])
    assert "no usable density on that date: 1," in cli("report", "out", "--plots", "layout.csv")
    cli("report", "out", "--ground-counts", "")
    assert "ears_per_m2" not in rows("out/plots.csv")[0]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["plot,ears_per_m2", "101,500"], "add the column site"),
        (["site,plot,ears_per_m2", "North,999,500"], "no single plot"),
        (["site,plot,ears_per_m2", "North,101,-5"], "from 0 to 3,000"),
        (["site,plot,ears_per_m2", "North,101,500", "North,,520"], "row 3: the plot is empty"),
        (["plot,ears", "101,500"], "ears_per_m2"),
    ],
)
def test_a_wrong_table_is_refused_before_counting(count, lines, words):
    table = write_text(Path("ears.csv"), *lines)
    assert words in count(*write_trial(), "--ground-counts", table, status=2)
    assert not Path("out").exists()
