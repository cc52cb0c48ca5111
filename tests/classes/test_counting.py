"""A head's class reaches every table and picture, and follows a person's corrections."""

import json
from collections import Counter
from dataclasses import replace

import geopandas
import numpy as np
import onnxruntime
import openpyxl
import pytest
from PIL import Image

import wheatdet
from tests.blue_heads import CLASSES, painted, write_painted
from tests.helpers import rows, write_text
from tests.jobs.test_mosaics import write_plots, write_raster
from wheatdet.data.boxes import as_boxes, ious
from wheatdet.data.labels.formats import read_dataset
from wheatdet.jobs.adapting.checked_data import export_checked
from wheatdet.jobs.edit import Change, edit
from wheatdet.models.model_file import read_model
from wheatdet.results.count_results import CountResults

COLUMNS = [f"class_{x}" for x in CLASSES]


def agreement(boxes, classes, true_boxes, true_classes):
    nearest = ious(as_boxes(boxes), true_boxes).argmax(axis=1)
    return np.mean(np.array(true_classes)[nearest] == classes)


def box_of(row):
    return [float(row[x]) for x in ("x1", "y1", "x2", "y2")]


@pytest.fixture
def counted(cli, class_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("A1_a", "A1_b", "A2_a"), 4):
        write_painted(tmp_path / f"in/{name}.jpg", seed=seed)
    Image.new("RGB", (320, 320), (74, 56, 40)).save(tmp_path / "in/A3_a.jpg")
    write_text(tmp_path / "layout.csv", "plot,class_plain", "A1,x", "A2,y", "A3,z", "A4,w")
    options = ("--plots", "layout.csv", "--overlays", "--submission", "coco")
    assert "blå: " in cli("count", "in", "--model", class_model, "--out", "out", *options)
    return tmp_path / "out"


@pytest.mark.parametrize("options", [{}, {"tta": True}, {"tile": 640}])
def test_the_classes_are_right_and_the_heads_are_the_same(
    class_model, demo_model, tmp_path, options
):
    image, *truth = painted((1100, 900), 40, seed=7)
    replace(read_model(demo_model), graph=None).save(before := tmp_path / "before.safetensors")
    found, plain = (wheatdet.load(x, **options).count(image) for x in (class_model, before))
    np.testing.assert_array_equal(found.boxes, plain.boxes)
    assert plain.classes == [] and set(found.classes) == set(CLASSES)
    assert agreement(found.boxes, found.classes, *truth) > 0.9


def test_every_table_adds_up(counted):
    heads, images, plots = (rows(counted / f"{x}.csv") for x in ("detections", "counts", "plots"))
    each = Counter((x["image"], f"class_{x['class']}") for x in heads)
    assert all(int(x[y]) == each[x["image"], y] for x in images for y in COLUMNS)
    assert all(sum(int(x[y]) for y in COLUMNS) == int(x["heads"]) for x in images)
    for name in COLUMNS:
        own = [int(x[name]) for x in images]
        assert [x[name] for x in plots] == [str(own[0] + own[1]), str(own[2]), "0", ""]
    assert plots[0]["plot_class_plain"] == "x"
    sheet = openpyxl.load_workbook(counted / "results.xlsx")["Plots"]
    assert [x.value for x in sheet[2]][-2:] == [int(plots[0][x]) for x in COLUMNS]
    categories = [x["category_id"] for x in json.loads((counted / "coco_results.json").read_text())]
    assert [CLASSES[x - 1] for x in categories] == [x["class"] for x in heads]


def test_corrections_keep_each_head_s_class(cli, counted, demo_model):
    results = CountResults.open(counted)
    subject, heads = results.subjects[0], rows(counted / "detections.csv")
    plain, blue = (
        [box_of(x) for x in heads if x["class"] == y and "A1_a" in x["image"]] for y in CLASSES
    )
    overlay = (counted / "overlays/A1_a.jpg").read_bytes()

    def after(*change, **more):
        edit(results, subject, Change(*change, **more))
        figures = results.summary().by_subject[subject].figures
        return figures.classes["plain"] - len(plain), figures.classes["blå"] - len(blue)

    assert after("class", plain[0], class_name="blå") == (-1, 1)
    assert after("undo") == (0, 0)
    assert after("move", blue[0], [2, 2, 30, 30]) == (0, 0)
    assert after("remove", plain[1]) == (-1, 0)
    assert after("add", [480, 480, 500, 500]) == (0, 0)
    assert after("class", [480, 480, 500, 500], class_name="blå") == (-1, 1)
    assert after("check") == (-1, 1)
    with pytest.raises(wheatdet.UserError, match="no class red"):
        after("class", plain[0], class_name="red")
    cli("report", counted)
    assert int(rows(counted / "counts.csv")[0]["class_blå"]) == len(blue) + 1
    assert (counted / "overlays/A1_a.jpg").read_bytes() != overlay
    (exported,) = read_dataset(export_checked(CountResults.open(counted))).images
    assert Counter(exported.classes) == {"plain": len(plain) - 1, "blå": len(blue) + 1}

    cli("count", "in", "--model", demo_model, "--out", counted, "--overwrite")
    row = rows(counted / "counts.csv")[0]
    assert int(row["heads"]) == len(plain) + len(blue) and not row.keys() & COLUMNS
    assert "class" not in rows(counted / "detections.csv")[0]


def test_a_mosaic_s_plots_have_classes(cli, class_model, tmp_path):
    image, boxes, classes = painted((1500, 700), 40)
    mosaic = write_raster(tmp_path / "m.tif", np.asarray(image).transpose(2, 0, 1))
    plots = write_plots(
        tmp_path / "p.gpkg", [(0, 0, 750, 700), (750, 0, 1500, 700)], plot=["a", "b"]
    )
    out = tmp_path / "out"
    cli("count", mosaic, "--plots", plots, "--tile", 640, "--model", class_model, "--out", out)
    heads = rows(out / "detections.csv")
    assert agreement(list(map(box_of, heads)), [x["class"] for x in heads], boxes, classes) > 0.9
    layer = Counter(geopandas.read_file(out / "results.gpkg", layer="detections")["class"])
    assert layer == {x: sum(int(y[f"class_{x}"]) for y in rows(out / "plots.csv")) for x in CLASSES}


def test_packing_and_export_keep_the_classes(cli, class_model, class_labels, tmp_path):
    cli(
        "pack",
        "--model",
        class_model,
        "--data",
        class_labels,
        "--out",
        packed := tmp_path / "p.safetensors",
    )
    cli("export", "--model", packed, "--out", tmp_path / "x.onnx")
    image, *truth = painted(seed=3)
    found = wheatdet.load(packed).count(image)
    assert agreement(found.boxes, found.classes, *truth) > 0.9
    assert wheatdet.load(packed).count(np.full((64, 64, 3), (74, 56, 40), np.uint8)).classes == []
    session = onnxruntime.InferenceSession(tmp_path / "x.onnx")
    facts = {x: json.loads(y) for x, y in session.get_modelmeta().custom_metadata_map.items()}
    boxes, scores, _, places = session.run(None, {"images": np.asarray(image.reduce(2))[None]})
    kept = scores >= facts["threshold"]
    assert agreement(2 * boxes[kept], np.array(facts["classes"])[places[kept]], *truth) > 0.9


def test_an_ensemble_needs_the_same_classes(class_model, demo_model):
    image = painted(seed=3)[0]
    alone, twice = (wheatdet.load(x).count(image) for x in (class_model, [class_model] * 2))
    assert Counter(alone.classes) == Counter(twice.classes)
    with pytest.raises(wheatdet.UserError, match="same classes"):
        wheatdet.load([class_model, demo_model])


def test_a_typed_class_is_applied_or_reported(cli, counted):
    head = next(x for x in rows(counted / "detections.csv") if x["class"] == "plain")
    box, before = ",".join(map(str, box_of(head))), rows(counted / "counts.csv")[0]
    typed = [f"class,{box},BLÅ", "add,1,1,9,9,blå", f"class,{box},", "class,500,1,509,9,blå"]
    lines = (f"{n},{head['image']},{x}" for n, x in enumerate([*typed[2:], *typed[:2]], 1))
    write_text(counted / "corrections.csv", "edit,image,action,x1,y1,x2,y2,value", *lines)
    assert "2 classes that are not applied" in cli("report", counted)
    assert int(rows(counted / "counts.csv")[0]["class_blå"]) == int(before["class_blå"]) + 2
