import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.blue_heads import CLASSES
from tests.helpers import TINY, TINY_MODEL, write_dataset, write_field, write_text
from tests.training.conftest import leave_the_process_as_it_was  # noqa: F401
from wheatdet.counting.review.evidence import detection_stats
from wheatdet.data.boxes import Detections, as_boxes, centres
from wheatdet.data.labels.formats import read_dataset
from wheatdet.models.model_file import read_model
from wheatdet.training import DetectorDataModule

NAMED = "data.classes=[plain, blå]"


@pytest.fixture
def train(cli, class_labels, tmp_path):
    def run(*overrides, status=0):
        has_model = any(x.startswith("init=") for x in overrides)
        usual = [x for x in TINY if not (has_model and x in TINY_MODEL)]
        own = (f"data.root={class_labels}", f"run_dir={tmp_path / 'run'}", "epochs=1")
        return cli("train", *usual, *own, *overrides, status=status)

    return run


def test_the_experiment_changes_nothing_of_detection(train, demo_model, tmp_path):
    before = read_model(demo_model)
    before = replace(before, info=replace(before.info, usual_score=0.8))
    before.save(start := tmp_path / "start.safetensors")
    assert "as blå" in train("experiment=classes", f"init={start}", NAMED)
    after = read_model(tmp_path / "run")
    assert after.info.classes == CLASSES
    assert replace(after.info, architecture=None, provenance={}) == replace(
        before.info, architecture=None, provenance={}
    )
    for name in (x for x in before.weights if "num_batches" not in x):
        np.testing.assert_array_equal(after.weights[name], before.weights[name], name)


def test_both_stages_and_the_classes_train_from_scratch(train, cli, tmp_path):
    plain = write_dataset(tmp_path / "plain", train=2)
    said = train("model=fast_rcnn", NAMED, f"+data.extra.plain={{root:{plain},share:0.4}}")
    model = read_model(tmp_path / "run")
    assert model.info.architecture.second_stage and model.info.classes == CLASSES
    weights = sum(y.size for x, y in model.weights.items() if x.endswith(("weight", "bias")))
    assert re.search(rf"{weights / 1e6:.2f} million parameters.* 0\.\d+ GMAC .* \d+ ms", said)
    events = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload()
    assert set(events.Tags()["images"]) == {"train_crops", "val_errors"}
    assert "as blå" in cli("train", f"resume={tmp_path / 'run'}")


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ([], "data.classes="),
        (["data.classes=[plain,blue]"], "'blue', but the labels have blå, plain"),
        (["data.classes=[plain]"], "two or more"),
        (["experiment=classes", "init=fast"], "data.classes="),
    ],
)
def test_wrong_classes_are_refused(train, overrides, words):
    assert words in train(*overrides, status=2)


def test_classes_reach_the_batches_by_name_and_not_by_their_number_in_the_file(
    class_labels, tmp_path
):
    def first_batch(root):
        data = DetectorDataModule(root, classes=CLASSES, workers=0)
        data.setup()
        data.data.train.sort(key=lambda x: x.file.name)
        return next(iter(data.train_dataloader())).truth

    write_text(tmp_path / "data.yaml", "names: [weed, blå, plain]")
    for image in read_dataset(class_labels).images:
        boxes = np.c_[centres(image.boxes), image.boxes[:, 2:] - image.boxes[:, :2]] / 512
        own = zip((2 - CLASSES.index(x) for x in image.classes), boxes, strict=True)
        lines = [" ".join(map(str, [number, *box])) for number, box in own]
        write_text(
            tmp_path / f"labels/{image.split}/{image.file.stem}.txt", *lines, "0 .5 .5 .1 .1"
        )
        (folder := tmp_path / "images" / image.split).mkdir(parents=True, exist_ok=True)
        shutil.copy(image.file, folder)
    ours, theirs = first_batch(class_labels), first_batch(tmp_path)
    assert ours.classes[ours.valid].unique().tolist() == [0, 1]
    assert ours.classes.tolist() == theirs.classes.tolist()


def test_a_run_does_not_resume_on_changed_classes(train, cli, class_labels, tmp_path):
    root = shutil.copytree(class_labels, tmp_path / "own")
    train(NAMED, f"data.root={root}")
    text = (root / "labels.csv").read_text("utf-8")
    (root / "labels.csv").write_text(text.replace("plain", "blå", 1), "utf-8")
    assert "not what this run was training on" in cli(
        "train", f"resume={tmp_path / 'run'}", status=2
    )


def test_scale_is_judged_by_each_class_s_own_size(demo_model, tmp_path):
    """One image has only the small class, and the others only the large."""
    lines = []
    for number in range(6):
        write_field(tmp_path / f"{number}.jpg")
        side, name = (150, "large") if number else (30, "small")
        split = "val" if number == 5 else "train"
        lines += [
            f"{number}.jpg,{x},9,{x + side},{9 + side},{name},{split}" for x in range(0, 300, 50)
        ]
    write_text(tmp_path / "labels.csv", "image,xmin,ymin,xmax,ymax,label,split", *lines)
    (data := DetectorDataModule(tmp_path, classes=["small", "large"])).setup()
    assert not data.data.outliers
    assert data.data.head_px / data.data.scale == pytest.approx((30 * 150) ** 0.5, rel=0.01)
    info = data.describe(read_model(demo_model).info)
    for side, name in ((30, "small"), (150, "large")):
        found = Detections(as_boxes([0, 0, side, side]), np.ones(1), np.array([name]))
        assert detection_stats(found, info.scale, info).size == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("form", ["coco", "yolo", "cvat"])
def test_convert_keeps_classes(cli, class_labels, tmp_path, form):
    cli("data", "convert", class_labels, "--to", form, "--out", tmp_path / "out")
    before, after = (
        {x.file.name: x.classes for x in read_dataset(y).images}
        for y in (class_labels, tmp_path / "out")
    )
    assert before == after


def test_select_s_pre_labels_have_classes(cli, class_model, class_labels, tmp_path):
    cli("select", class_labels, "--n", 3, "--model", class_model, "--out", tmp_path / "out")
    assert read_dataset(tmp_path / "out/cvat.xml").classes == sorted(CLASSES)
    for name, words in (("README.txt", '<Label value="blå"/>'), ("label_studio.json", '"plain"')):
        assert words in (tmp_path / "out" / name).read_text("utf-8")
