"""Folds, domains in the loss, and other networks."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import timm
import torch

import wheatdet
from tests.helpers import TINY, field, rows, write_dataset
from tests.shared import REPOSITORY
from tests.training.saboteurs import LOSS, PLUGIN
from wheatdet.data.boxes import as_boxes, ious
from wheatdet.data.labels.formats import read_dataset
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.labels.splits import cross_validation
from wheatdet.models.backbone import Backbone
from wheatdet.models.build import load_detector
from wheatdet.models.model_file import read_model
from wheatdet.training import DetectorModule
from wheatdet.training.callbacks.distillation import unexplained

PAGE = (REPOSITORY / "docs/extending.md").read_text()


@pytest.mark.parametrize("seed", range(20))
def test_folds_score_each_domain_once_and_calibrate_on_others(seed):
    rng = np.random.default_rng(seed)
    sizes, folds = rng.integers(4, 30, rng.integers(1, 12)), int(rng.integers(2, 5))
    splits = ["train"] * 5 + ["test"] + (["val"] if seed % 2 else [])
    images = [
        LabelledImage(
            f"{domain} {n}",
            None,
            as_boxes([]),
            "",
            domain=str(domain),
            split=splits[n % len(splits)],
        )
        for domain, size in enumerate(sizes)
        for n in range(size)
    ]
    usable = [x.name for x in images if x.split != "test"]
    parts = [cross_validation(images, folds, fold, 0.15, []) for fold in range(folds)]
    assert sorted(x.name for _, val, _ in parts for x in val) == sorted(usable)
    assert np.ptp([len(val) for _, val, _ in parts]) <= (max(sizes) if len(sizes) >= folds else 1)
    for train, val, calibration in parts:
        assert (
            train
            and calibration
            and sorted(x.name for x in train + val + calibration) == sorted(usable)
        )
        assert {x.domain for x in val}.isdisjoint(x.domain for x in train + calibration) == (
            len(sizes) >= folds
        )


def test_a_fold_s_threshold_is_fitted_without_it(cli, tiny_run, small_set, demo_model, tmp_path):
    cli("train", *tiny_run, f"init={demo_model}", "epochs=1", "data.folds=2", "data.fold=1")
    split, model = rows(tmp_path / "run/split.csv"), wheatdet.load(tmp_path / "run", scale="native")
    assert {x["domain"] for x in split if x["split"] == "val"} == {"site1"}
    assert {x["domain"] for x in split if x["split"] != "val"} == {"site0"}
    true = {
        x["image_name"]: len(x["BoxesString"].split()) > 1 and x["BoxesString"].count(";") + 1
        for x in rows(small_set / "competition_val.csv")
    }
    fitted = [x["image"] for x in split if x["split"] == "calibration"]
    assert (
        sum(model.count(small_set / "images" / x).count - true[x] for x in fitted)
        == 0
        < len(fitted)
    )
    assert "data.fold" in cli("train", *tiny_run, "data.folds=2", status=2)


@pytest.fixture
def from_the_manual(cli, small_set, tmp_path, monkeypatch):
    def run(module, *more):
        code, command = re.search(
            rf"as `{module}.py`.*?```python\n(.*?)```.*?```sh\nwheatdet (.*?)```", PAGE, re.DOTALL
        ).groups()
        monkeypatch.chdir(tmp_path)
        monkeypatch.syspath_prepend(tmp_path)
        Path(f"{module}.py").write_text(code)
        cli(
            *shlex.split(command.replace("\\\n", "")),
            *TINY,
            f"data.root={small_set}",
            "epochs=2",
            *more,
        )

    return run


def test_group_dro_weighs_the_domains(from_the_manual):
    from_the_manual("my_dro", "data.batch_size=4")
    weights = DetectorModule.load_from_checkpoint(
        "runs/dro/last.ckpt", plugins=["my_dro"]
    ).objective.loss.log_weights
    assert abs(weights[0] + weights[1]) < 1e-5 and weights[0] != 0 and not weights[2:].any()


def exports_faithfully(cli, run):
    cli("export", "--model", run, "--out", "a.onnx")
    pixels = np.asarray(field((320, 224))[0])[None]
    scores = onnxruntime.InferenceSession("a.onnx").run(["scores"], {"images": pixels})[0]
    expected = wheatdet.load(run, scale=1).count(pixels[0]).candidates.scores
    return len(scores) > 0 and np.allclose(np.sort(scores)[-5:], np.sort(expected)[-5:], atol=2e-3)


def test_a_detector_from_a_plugin(from_the_manual, cli, monkeypatch):
    from_the_manual("my_detector", "optimizer.warmup_steps=0", "optimizer.lr=0.05")
    assert "WHEATDET_PLUGINS" in cli("export", "--model", "runs/peaks", "--out", "a.onnx", status=2)
    monkeypatch.setenv("WHEATDET_PLUGINS", "my_detector")
    assert read_model("runs/peaks").info.architecture.detector["window"] == 5
    assert exports_faithfully(cli, "runs/peaks")


@pytest.fixture
def small_dinov2(monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(
        timm, "create_model", lambda *x, **y: create(*x, **y, depth=3, embed_dim=24, num_heads=2)
    )
    return "vit_small_patch14_reg4_dinov2.lvd142m"


def test_a_patch_of_14_covers_16_pixels(small_dinov2):
    backbone, images = Backbone(small_dinov2, 8, 16, False).eval(), torch.zeros(2, 100, 200, 3)
    images[1, 64:80, 160:176] = 255
    (features,) = backbone(images)
    assert backbone.strides == [16] and features.shape[2:] == (7, 13)
    assert divmod(int((features[1] - features[0]).norm(dim=0).argmax()), 13) == (4, 10)


def test_dinov2_trains_counts_and_exports(cli, tiny, small_dinov2, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli(
        "train",
        *tiny,
        f"model.backbone={small_dinov2}",
        "epochs=2",
        "optimizer.warmup_steps=0",
        "optimizer.lr=0.05",
    )
    assert exports_faithfully(cli, "run")


def test_self_training_keeps_its_labels_over_a_resume(
    cli, tiny_run, demo_model, tmp_path, monkeypatch
):
    new = write_dataset(tmp_path / "new", side=256, heads=(4,), test=3)
    folders = (f"data.unlabelled=[{new}/images]", "epochs=2", PLUGIN, LOSS)
    assert "without init" in cli("train", *tiny_run, *folders, status=2)
    overrides = [*tiny_run, *folders, f"init={demo_model}"]
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setenv("SABOTAGE", "8:15")
        cli("train", *overrides)
    cli("train", f"resume={tmp_path / 'run'}", PLUGIN)
    cli("train", *overrides, f"run_dir={tmp_path / 'unbroken'}")
    resumed, unbroken = (read_model(tmp_path / x).weights for x in ("run", "unbroken"))
    assert all(np.array_equal(resumed[x], unbroken[x]) for x in unbroken)

    labels = torch.load(tmp_path / "run/last.ckpt")["DetectorDataModule"]["own_labels"]
    true = [x.boxes for x in read_dataset(new).images]
    assert (
        np.concatenate(
            [ious(x, as_boxes(y["boxes"])).max(axis=1) for x, y in zip(true, labels, strict=True)]
        ).mean()
        > 0.6
    )
    assert "self-trained on 3" in cli(
        "evaluate", "--model", tmp_path / "run", "--data", new, "--out", tmp_path / "s"
    )


def test_a_damaged_student_comes_nearer_to_its_teacher_than_by_labels_alone(
    cli, tiny_run, demo_model, tmp_path
):
    teacher = read_model(demo_model)
    rng = np.random.default_rng(0)
    damaged = {
        name: x * (rng.random(x.shape) < 0.7) if x.ndim == 4 else x
        for name, x in teacher.weights.items()
    }
    replace(teacher, weights=damaged, graph=None).save(init := tmp_path / "damaged.safetensors")
    plain = (
        *tiny_run,
        f"init={init}",
        "epochs=8",
        "validation.keep=last",
        "validation.every_epochs=8",
        "optimizer.warmup_steps=1",
        "optimizer.lr=0.01",
    )
    cli("train", *plain, f"run_dir={tmp_path / 'plain'}")

    cli("train", *plain, f"teacher={demo_model}", "distillation.views=0.3")

    images = torch.tensor(np.asarray(field((384, 384), 9)[0].reduce(2)))[None]
    aim, taught, alone = (
        load_detector(read_model(x)).dense(images).features
        for x in (demo_model, tmp_path / "run", tmp_path / "plain")
    )
    assert unexplained(taught, aim) < 0.9 * unexplained(alone, aim)
