"""What someone who knows Lightning and Hydra expects to work."""

import inspect
import re

import pytest
import torch
from lightning import Trainer

import wheatdet
from tests.helpers import rows
from tests.shared import REPOSITORY
from tests.training.saboteurs import LOSS, PLUGIN
from wheatdet.errors import UserError
from wheatdet.models.model_file import read_model
from wheatdet.training import DetectorModule
from wheatdet.training import train as training

CALLBACKS = "lightning.pytorch.callbacks"


def column(run, name):
    return [float(x[name]) for x in rows(run / "metrics.csv") if x[name]]


def test_the_manual_s_plain_trainer(small_set, demo_model, tmp_path, monkeypatch):
    page = (REPOSITORY / "docs/extending.md").read_text()
    (script,) = [x for x in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "Trainer(" in x]
    assert len([line for line in script.splitlines() if line]) <= 10
    script = script.replace('"my_labels"', f"{str(small_set)!r}, crops_per_image=1")
    script = script.replace('"bundled"', repr(str(demo_model))).replace("epochs=10", "epochs=2")
    monkeypatch.chdir(tmp_path)
    exec(script, names := {})
    assert names["trainer"].callback_metrics["val_wda"] > 0.3
    best = names["trainer"].checkpoint_callback.best_model_path
    for model in (best, "mine.safetensors"):
        assert wheatdet.load(model).count(small_set / "images/val0.jpg").count in (2, 3)
    assert names["trainer"].validate(names["module"], datamodule=names["data"])[0]["val_wda"] > 0.3


@pytest.mark.parametrize("old", [False, True])
def test_load_from_checkpoint(cli, tiny, tmp_path, demo_model, old):
    path = demo_model.with_suffix(".ckpt") if old else tmp_path / "run/best.ckpt"
    if not old:
        cli("train", *tiny, "epochs=1")
    loaded, saved = DetectorModule.load_from_checkpoint(path).model_file(), read_model(path)
    assert loaded.info == saved.info
    assert all((loaded.weights[name] == value).all() for name, value in saved.weights.items())


def test_a_checkpoint_cannot_name_code_to_run(cli, tiny, tmp_path, monkeypatch):
    cli("train", *tiny, "epochs=1")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "trap.py").write_text("open(__file__ + '.ran', 'w').close()")
    checkpoint = torch.load(path := tmp_path / "run/last.ckpt")
    checkpoint["hyper_parameters"] |= {"plugins": ["trap"], "_instantiator": "trap.run"}
    torch.save(checkpoint, path)
    DetectorModule.load_from_checkpoint(path)
    checkpoint["hyper_parameters"]["objective"]["loss"] = {"_target_": "trap.Loss"}
    torch.save(checkpoint, path)
    with pytest.raises(UserError, match="not part of wheatdet"):
        DetectorModule.load_from_checkpoint(path)
    assert not (tmp_path / "trap.py.ran").exists()


def test_early_stopping_leaves_a_finished_model(cli, tiny, tmp_path):
    stop = f"_target_:{CALLBACKS}.EarlyStopping,monitor:val_wda,mode:max,patience:1,min_delta:2"
    cli("train", *tiny, "epochs=50", f"+callbacks.stop={{{stop}}}")
    assert len(column(tmp_path / "run", "val_wda")) == 2
    cli("train", f"resume={tmp_path / 'run'}")
    assert read_model(tmp_path / "run").info.provenance["step"] <= 12
    assert len(column(tmp_path / "run", "val_wda")) == 2


def test_stock_callbacks_and_loggers(cli, tiny, tmp_path):
    top = f"_target_:{CALLBACKS}.ModelCheckpoint,monitor:val_wda,dirpath:{tmp_path}/top"
    cli(
        "train",
        *tiny,
        "epochs=1",
        "trainer.log_every_n_steps=1",
        f"+callbacks.rate={{_target_:{CALLBACKS}.LearningRateMonitor}}",
        f"+callbacks.top={{{top}}}",
        "+logger.own={_target_:lightning.pytorch.loggers.CSVLogger}",
    )
    assert column(tmp_path / "run", "lr-Muon/pg1") and len(list(tmp_path.glob("top/*.ckpt"))) == 1
    assert column(tmp_path / "run/lightning_logs/version_0", "val_wda")


@pytest.mark.parametrize(
    ("overrides", "rates"),
    [
        (["scheduler=constant"], [1] * 6),
        (["scheduler=linear", "scheduler.final=0.4"], [1, 0.9, 0.8, 0.7, 0.6, 0.5]),
        (["scheduler=steps", "scheduler.at=[0.5]", "optimizer=adamw"], [1, 1, 1, 0.1, 0.1, 0.1]),
        (
            [
                "scheduler=constant",
                "scheduler={_target_:torch.optim.lr_scheduler.ExponentialLR,gamma:0.5}",
            ],
            [1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32],
        ),
    ],
)
def test_schedules(cli, tiny, tmp_path, overrides, rates):
    plain = ("optimizer.lr=0.001", "optimizer.warmup_steps=0", "trainer.log_every_n_steps=1")
    cli("train", *tiny, "epochs=1", *plain, *overrides)
    assert column(tmp_path / "run", "lr") == pytest.approx([x / 1000 for x in rates])


def test_a_loss_with_parameters_is_trained_and_saved(cli, tiny, tmp_path):
    own = ("loss=plugin", LOSS.replace(".Loss", ".LearntLoss"))
    cli("train", *tiny, "epochs=2", PLUGIN, *own, "optimizer.warmup_steps=0")
    module = DetectorModule.load_from_checkpoint(
        tmp_path / "run/last.ckpt", plugins=["tests.training.saboteurs"]
    )
    assert abs(module.objective.loss.log_weight.item()) > 1e-3
    assert wheatdet.load(tmp_path / "run").info.provenance["step"] > 0


def test_overrides_beside_init(cli, tiny_run, demo_model, tmp_path):
    start = [*tiny_run, f"init={demo_model}", "epochs=1"]
    assert "model.channels" in cli("train", *start, "model.channels=8", status=2)
    assert "model.levels" in cli("train", *start, "model=ssd_multibox", status=2)
    cli("train", *start, "model=fast_rcnn", "model.nms_iou=0.3", "data.scale=0.4")
    info = read_model(tmp_path / "run").info
    assert info.architecture.second_stage and (info.architecture.nms_iou, info.scale) == (0.3, 0.4)


@pytest.mark.parametrize(
    "override",
    [
        "epochs=9",
        "minutes=9",
        "optimizer=adamw",
        "loss=multibox",
        "experiment=multibox",
        "scheduler=linear",
        "callbacks=early_stopping",
        "init=bundled",
        "model=fast_rcnn",
        "overwrite=true",
    ],
)
def test_overrides_beside_resume_are_refused(cli, finished_run, override):
    assert "keeps its own" in cli("train", f"resume={finished_run}", override, status=2)


@pytest.mark.parametrize("name", sorted(inspect.signature(Trainer).parameters))
def test_every_trainer_key_reaches_lightning_or_is_refused(cli, tiny, monkeypatch, name):
    class Built(Exception):
        pass

    def record(**arguments):
        raise Built(arguments)

    monkeypatch.setattr(training, "Trainer", record)
    try:
        said = cli("train", *tiny, f"trainer.{name}=7", status=2)
    except Built as built:
        assert built.args[0][name] == 7
    else:
        assert f"trainer.{name}" in said
