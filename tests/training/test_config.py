import pytest
import yaml
from lightning import Callback

from wheatdet.errors import UserError
from wheatdet.models.architecture import Architecture
from wheatdet.models.build import build_detector
from wheatdet.settings.files import config_groups
from wheatdet.training.components import build
from wheatdet.training.config import compose_config
from wheatdet.training.hardware import trainer_arguments

CHOICES = [
    f"{group}={x}" for group, names in config_groups().items() for x in names if x != "plugin"
]


@pytest.mark.parametrize("choice", CHOICES)
def test_every_config_builds(choice):
    config = compose_config([choice])
    parts = (config["augment"], config["scheduler"], *config["objective"].values())
    assert all(callable(build("x", x)) for x in parts)
    assert all(isinstance(build("x", x), Callback) for x in config["callbacks"].values())
    assert trainer_arguments(config["trainer"])["precision"] != "auto"
    if choice.startswith(("model", "experiment")) and not config["init"]:
        del config["model"]["pretrained"]
        assert build_detector(Architecture.from_dict(config["model"])).strides[0] == 8


@pytest.mark.parametrize(
    "path",
    [
        "Données/essai (2)",
        "2024_06",
        "a=b",
        "a,b",
        "~/x",
        "C:\\d\\",
        "l'été",
        "${x}",
        "[1]",
        "true",
    ],
)
def test_paths_need_no_second_quotes(path):
    config = compose_config([f"data.root={path}", f"run_dir={path}"])
    assert config["data"]["root"] == config["run_dir"] == path


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], (30, None)),
        (["minutes=2"], (None, 2)),
        (["minutes=2", "epochs=5"], (5, 2)),
        (["experiment=finetune", "epochs=5"], (5, None)),
    ],
)
def test_which_limits_hold(overrides, expected):
    config = compose_config(overrides)
    assert (config["epochs"], config["minutes"]) == expected


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("epocs=3", "Did you mean epochs?"),
        ("+epocs=3", "Did you mean epochs?"),
        ("lr=0.1", "Did you mean optimizer.lr?"),
        ("+data.batchsize=4", "Did you mean data.batch_size?"),
        ("+model.chanels=4", "Did you mean model.channels?"),
        ("+validation.evry_epochs=4", "Did you mean validation.every_epochs?"),
        ("optimizer.momentun=0.5", "Did you mean optimizer.momentum?"),
        ("optimizer.name=adam", "adamw"),
        ("scheduler.finl=0.5", "Did you mean scheduler.final?"),
        ("objective.loss.box_weigt=1", "Did you mean objective.loss.box_weight?"),
        ("+callbacks.x.patience=1", "needs a _target_"),
        ("+trainer.callbacks=[a]", "+callbacks.NAME"),
        ("+trainer.max_time=00:01:00:00", "minutes=N"),
        ("trainer.sync_batchnorm=true", "needs GPUs"),
        ("data.val_share=0.3", "no effect"),
        ("data.negative_share=0.3", "no effect"),
        ("objective=multibox", "objective holds several settings"),
        ("loss=plugin", "objective.loss needs a _target_"),
        ("hydra.run.dir=x", "run_dir"),
        ("model=yolo", "fast_rcnn"),
        ("minutes=ten", "minutes must be"),
        ("epochs=0", "above 0"),
        ("seed=1,2", "-m"),
        ("trainer.devicez=2", "trainer.devicez"),
        ("trainer.precision=7", "trainer setting"),
        ("augment.zoom=big", "augment"),
        ("augment.size=0", "size"),
        ("data.root=nowhere", "does not exist"),
        ("resume=nowhere", "nothing to resume"),
        ("--fast", "Unknown option"),
        ("data", "key=value"),
    ],
)
def test_a_wrong_override_gets_one_message(cli, tiny, tmp_path, override, message):
    assert message in cli("train", *tiny, override, status=2)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "config",
    [
        {"_target_": "os.getcwd"},
        {"_target_": "wheatdet.data.augment.os.getcwd"},
        {"_target_": "wheatdet.data.augment.field.interleave"},
        {"_target_": "wheatdet.data.augment.FieldAugment", "size": [{"_target_": "os.getcwd"}]},
        {"_target_": "wheatdet.data.augment.FieldAugment", "size": "${oc.env:HOME}"},
    ],
)
def test_foreign_targets_are_refused(config):
    with pytest.raises(UserError, match=r"not part of wheatdet|does not define|interpolation"):
        build("x", config)


def test_cfg_job_and_help(cli):
    assert yaml.safe_load(cli("train", "--cfg", "job", "model=fast_rcnn"))["model"]["second_stage"]
    assert "model=dinov2|fast_rcnn|ssd|ssd_multibox" in cli("train", "--help")
