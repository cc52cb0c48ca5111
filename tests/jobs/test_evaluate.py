import json
import shutil

import pytest

from tests.helpers import rows, write_text

NAMES = [
    "wda",
    "kaggle_score",
    "ap50",
    "ap",
    "count_mae",
    "count_rmse",
    "count_rrmse",
    "count_bias",
    "count_r2",
    "images",
]


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_count_evaluate_and_predictions_agree(cli, demo, demo_model, tmp_path):
    cli("evaluate", "--data", demo, "--model", demo_model, "--out", tmp_path / "model")
    cli("count", demo / "images", "--model", demo_model, "--out", tmp_path / "count")
    counted = {x["image"].split("/")[-1]: x["heads"] for x in rows(tmp_path / "count/counts.csv")}
    scored = {x["image"]: x["heads"] for x in rows(tmp_path / "model/per_image.csv")}
    assert len(scored) == 12 and scored.items() <= counted.items()

    direct = metrics(tmp_path / "model")
    assert direct["wda"] > 0.8 and all(set(NAMES) <= set(x) for x in direct["per_domain"].values())
    table = ("evaluate", "--data", demo, "--predictions")
    cli(
        *table,
        tmp_path / "model/detections.csv",
        "--threshold",
        direct["threshold"],
        "--out",
        tmp_path / "all",
    )
    cli(*table, tmp_path / "count/detections.csv", "--out", tmp_path / "counted")
    assert [metrics(tmp_path / "all")[x] for x in NAMES] == pytest.approx(
        [direct[x] for x in NAMES], abs=2e-3
    )
    assert metrics(tmp_path / "counted")["wda"] == pytest.approx(direct["wda"])
    assert (tmp_path / "model/report.html").read_text().count("<figure") == 9


@pytest.fixture
def score(cli, tmp_path):
    (tmp_path / "test.csv").write_text(
        "image_name,BoxesString,domain\na.png,0 0 10 10;20 20 30 30,$x<\n"
        "b.png,no_box,$x<\nc.png,0 0 9 9,y\n"
    )

    def run(table, *options, status=0):
        (tmp_path / "found.txt").write_text(f"image,x1,y1,x2,y2,score\n{table}")
        out = tmp_path / "out"
        shutil.rmtree(out, ignore_errors=True)
        files = ("--data", tmp_path / "test.csv", "--predictions", tmp_path / "found.txt")
        said = cli("evaluate", *files, "--out", out, *options, status=status)
        return said if status else metrics(out)

    return run


def test_every_row_counts_unless_a_threshold_is_given(score):
    table = "some/where/a.png,0,0,10,10,0.9\nsome/where/a.png,20,20,30,30,0.001\n"
    assert (score(table)["wda"], score(table)["count_bias"]) == pytest.approx((0.5, -1 / 3))
    assert score(table, "--threshold", 0.9)["wda"] == 0.375
    assert score("")["wda"] == 0.25


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("z.png,0,0,1,1,1\n", "names no image"),
        ("a.png,9,9,1,1,1\n", "inverted"),
        ("n/a.png,0,0,1,1,1\ns/a.png,0,0,1,1,1\n", "several images"),
    ],
)
def test_unusable_predictions(score, table, message):
    assert message in score(table, status=2)


@pytest.fixture
def score_table(cli, tmp_path):
    """Two heads and a weed in each of six domains."""
    shapes = ("0,0,10,10,head", "20,20,30,30,head", "50,50,60,60,weed")
    lines = (f"{name}.png,{shape},{name}" for name in "abcdef" for shape in shapes)
    labels = write_text(tmp_path / "labels.csv", "image,x1,y1,x2,y2,label,domain", *lines)

    def run(titles, *found, status=0):
        table = write_text(tmp_path / "found.txt", f"image,x1,y1,x2,y2{titles}", *found)
        files = ("--data", labels, "--predictions", table, "--out", tmp_path / "out")
        said = cli("evaluate", *files, "--head-class", "head", "--overwrite", status=status)
        return said if status else metrics(tmp_path / "out")

    return run


def test_scores_under_other_names(score_table):
    found = ("a.png,70,70,80,80,0.05", "a.png,0,0,10,10,0.9", "a.png,20,20,30,30,0.9")
    for title in ("scores", "Probability", "det_conf"):
        assert score_table(f",{title}", *found)["per_domain"]["a"]["ap50"] == 1
    assert "column likelihood looks like scores" in score_table(",likelihood", *found, status=2)


def test_the_head_class_chooses_among_detections(score_table):
    found = ("a.png,0,0,10,10,head", "a.png,20,20,30,30,head", "a.png,50,50,60,60,weed")
    assert score_table(",class", *found)["per_domain"]["a"]["wda"] == 1


def test_the_interval_over_domains(score_table):
    scores = score_table(
        "", *(f"{x}.png,{box}" for x in "abc" for box in ("0,0,10,10", "20,20,30,30"))
    )
    assert scores["wda_interval"] == [0.5, 0.5]
    # The 2.5% and 97.5% points of a binomial with six trials, over six.
    assert scores["wda_interval_over_domains"] == pytest.approx([1 / 6, 5 / 6])
