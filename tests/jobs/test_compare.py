import json
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from tests.helpers import FIXTURES, contents, rows, write_dataset
from wheatdet.data.images.identity import photo_id
from wheatdet.models.model_file import read_model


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


def test_a_model_that_learnt_from_the_scored_images_is_named(cli, evaluate, demo_model):
    model, ids = read_model(demo_model), [photo_id(x) for x in Path("set/images").glob("test*")]
    split = {"train": " ".join(ids[:3]), "unlabelled": " ".join(ids[3:5]), "val": ids[5]}
    replace(model, info=replace(model.info, provenance={"split": split})).save("model.safetensors")
    evaluate("fair")
    cli("evaluate", "--model", ".", "--data", "set", "--split", "test", "--out", "seen")
    metrics = json.loads(Path("seen/metrics.json").read_text())
    assert metrics["overlap"] == {"trained": 3, "self_trained": 2, "fitted": 1}
    reworded = metrics | {"notes": ["A file called trained on.jpg is odd."]}
    as_in_0_2_0 = {x: value for x, value in metrics.items() if x != "overlap"}
    for stored in (reworded, as_in_0_2_0):
        Path("seen/metrics.json").write_text(json.dumps(stored))
        said = cli("compare", "fair", "seen", "--out", "out", "--overwrite")
        assert [x for x in said.splitlines() if "trained on" in x] == [
            "seen: The model was trained on 3 of these images, so the scores are too high.",
            "seen: The model was self-trained on 2 of these images, without their labels.",
        ]
