import json
import zipfile
from pathlib import Path

import pytest

from tests.helpers import FIXTURES, contents, rows, write_dataset


@pytest.fixture
def evaluate(cli, demo_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_dataset(tmp_path / "set", side=256, heads=(4, 6, 5), val=4, test=16)
    return lambda out, *more: cli(
        "evaluate", "--model", demo_model, "--data", "set", "--out", out, *more
    )


def test_paired_differences(cli, evaluate):
    names = ("base", "same", "strict_&_<b>")
    for name, threshold in zip(names, ("count", "count", 0.99), strict=True):
        evaluate(name, "--threshold", threshold)
    cli("compare", *names, "--out", "out")
    table = {
        (x.pop("name"), x.pop("metric")): list(map(float, x.values()))
        for x in rows("out/comparison.csv")
    }
    metrics = {x: json.loads(Path(x, "metrics.json").read_text()) for x in names}
    for (name, metric), (value, change, low, high) in table.items():
        assert (value, change) == (metrics[name][metric], value - metrics["base"][metric])
        assert low - 1e-3 <= change <= high + 1e-3 and (name != "same" or low == high == 0)
    assert table[names[2], "wda"][3] < 0 and table[names[2], "ap50"][2:] == [0, 0]
    assert {x["domain"] for x in rows("out/per_domain.csv")} == {"site0", "site1"}
    assert r"strict\_\&\_$<$b$>$ &" in Path("out/table.tex").read_text()
    page = Path("out/report.html").read_text()
    assert page.count("accuracy fell") == 4 and page.count("<img") == 8 and "_<b>" not in page
    assert metrics[names[2]]["errors"]["missed"] == metrics["base"]["heads"]
    assert "<h3>Missed</h3>" in Path(names[2], "report.html").read_text()


def test_other_images_are_refused_and_inputs_are_kept(cli, evaluate):
    evaluate("a")
    evaluate("b", "--split", "val")
    assert "did not score the same images" in cli("compare", "a", "b", "--out", "out", status=2)
    evaluate("c")
    before = contents(Path("a"))
    assert "input" in cli("compare", "a", "c", "--out", "a", "--overwrite", status=2)
    assert contents(Path("a")) == before and not Path("out").exists()


def test_an_evaluation_of_0_1_0(cli, tmp_path, monkeypatch):
    zipfile.ZipFile(FIXTURES / "format1_folders.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    zipfile.ZipFile(FIXTURES / "format1_folders.zip").extractall(tmp_path / "again")
    cli("compare", "scored", "again/scored", "--out", "out")
    assert {float(x["difference"] or 0) for x in rows("out/comparison.csv")} == {0}
