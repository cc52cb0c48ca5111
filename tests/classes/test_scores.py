import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.blue_heads import CLASSES
from tests.helpers import write_dataset
from wheatdet.data.boxes import Detections, as_boxes
from wheatdet.metrics.classes import class_metrics
from wheatdet.metrics.matching import ImageResult


def at(*places):
    return as_boxes([(x, 0, x + 10, 10) for x in places])


def test_a_case_worked_by_hand():
    found = Detections(
        at(0, 20, 40, 90, 60), np.float32([0.9, 0.8, 0.7, 0.6, 0.1]), np.array([*"aabba"])
    )
    unnamed = ImageResult("y", "", at(0), found)
    scores = class_metrics(
        [ImageResult("x", "", at(0, 20, 40, 60), found, 1, (*"abba",)), unnamed], 0.5, "abc"
    )
    assert scores["confusion"] == [[1, 0, 0, 1], [1, 1, 0, 0], [0, 0, 0, 0], [0, 1, 0, 0]]
    assert scores["class_accuracy"] == pytest.approx(2 / 3)
    assert [(x["precision"], x["recall"]) for x in scores["classes"].values()] == [
        (0.5, 0.5),
        (0.5, 0.5),
        (None, None),
    ]
    assert scores["classes"]["c"]["ap50"] is None


def test_ap50_of_each_class_is_coco_s():
    rng, results, true, found = np.random.default_rng(0), [], [], []
    for image in range(6):
        boxes, names = at(*range(0, 400, 20)), rng.choice(["a", "b"], 20)
        moved = as_boxes(boxes + rng.normal(0, 1.5, boxes.shape))
        own = Detections(
            moved, rng.random(20, np.float32), np.where(rng.random(20) < 0.7, names, "a")
        )
        results.append(ImageResult("x", "", boxes, own, 1, tuple(names)))
        for rows, parts in (
            (true, (boxes, own.scores, names)),
            (found, (moved, own.scores, own.classes)),
        ):
            for (x1, y1, x2, y2), score, name in zip(*(x.tolist() for x in parts), strict=True):
                row = {"image_id": image, "category_id": "ab".index(name), "score": score}
                rows.append(
                    row
                    | {
                        "bbox": [x1, y1, x2 - x1, y2 - y1],
                        "id": len(rows) + 1,
                        "area": 1,
                        "iscrowd": 0,
                    }
                )
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": x} for x in range(6)],
        "annotations": true,
        "categories": [{"id": 0}, {"id": 1}],
    }
    truth.createIndex()
    oracle = COCOeval(truth, truth.loadRes(found), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    ours = [x["ap50"] for x in class_metrics(results, 0.5, "ab")["classes"].values()]
    assert ours == pytest.approx(oracle.eval["precision"][0, :, :, 0, -1].mean(axis=0))


def test_evaluate_scores_classes_where_the_labels_have_them(
    cli, class_model, class_labels, tmp_path
):
    def evaluate(name, *options):
        said = cli("evaluate", *options, "--out", tmp_path / name)
        return json.loads((tmp_path / name / "metrics.json").read_text()), said

    own, said = evaluate("model", "--model", class_model, "--data", class_labels)
    assert list(own["classes"]) == CLASSES and "as blå" in said
    assert min(x[y] for x in own["classes"].values() for y in ("ap50", "precision", "recall")) > 0.7
    assert np.sum(own["confusion"][:-1]) == own["heads"]
    assert "Found as blå" in (tmp_path / "model/report.html").read_text("utf-8")

    table = ("--predictions", tmp_path / "model/detections.csv", "--threshold", own["threshold"])
    again, _ = evaluate("table", *table, "--data", class_labels, "--head-class", "plain,blå")
    assert again["classes"] == own["classes"]

    plain, said = evaluate(
        "plain", "--model", class_model, "--data", write_dataset(tmp_path / "d", val=2)
    )
    assert "classes" not in plain and "not scored" in said and plain["heads"] == 6
