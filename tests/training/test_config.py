import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from lightning import Callback

from tests.helpers import write_text
from tests.shared import REPOSITORY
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
        (["minutes=null"], (30, None)),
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
        ("hydra.job.chdir=true", "working folder"),
        ("hydra.verbos=true", "hydra.verbos"),
        ("--config-dir=nowhere", "does not exist"),
        ("--config-name=nothing", "nothing"),
        ("--experimental-rerun=config.pickle", "resume="),
        ("--resolve", "--cfg"),
        ("--cfg=most", "invalid choice"),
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


@pytest.fixture
def lab(cli, tmp_path, monkeypatch):
    """The settings of `experiment=mine`, a file with these lines in a folder of the user's."""
    monkeypatch.chdir(tmp_path)

    def show(lines, *more, status=0):
        write_text(tmp_path / "lab/experiment/mine.yaml", "# @package _global_", lines)
        words = ("experiment=mine", "--config-dir", "lab", *more, "--cfg", "job", "--resolve")
        said = cli("train", *words, status=status)
        return said if status else yaml.safe_load(said)

    return show


@pytest.mark.parametrize(
    ("lines", "typed"),
    [
        ("minutes: 2", "minutes=2"),
        ("minutes: 2\nepochs: 30", "minutes=2 epochs=30"),
        ("data: {scale: 0.5}", "data.scale=0.5"),
        ("data: {folds: 2, fold: 0}", "data.folds=2 data.fold=0"),
        ("init: fast\nmodel: {nms_iou: 0.45}", "init=fast model.nms_iou=0.45"),
        ("init: fast\ndata: {scale: 0.5}", "init=fast data.scale=0.5"),
        ("defaults: [override /model: fast_rcnn]\ninit: fast", "init=fast model=fast_rcnn"),
        ("defaults: [finetune]\nepochs: 5", "experiment=finetune epochs=5"),
    ],
)
def test_a_lab_s_setting_does_what_a_typed_one_does(lab, lines, typed):
    assert lab(lines) == compose_config(typed.split()) != compose_config([])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("epocs: 3", "Did you mean epochs?"),
        ("data: {batchsize: 3}", "Did you mean data.batch_size?"),
        ("trainer: {max_epochs: 3}", "epochs=N"),
        ("data: {negative_share: 0.3}", "no effect"),
        ("seed: ${sead}", "sead"),
        ("seed: [", "mine.yaml"),
        ("defaults: [mine]", "another name"),
        ("plugins: [this]", "plugins=[this]"),
        ("hydra: {callbacks: {x: {_target_: this.X}}}", "plugins=[this]"),
        ("hydra: {job: {env_set: {WHEATDET_PLUGINS: this}}}", "plugins=[this]"),
        ("hydra: {sweeper: {params: {plugins: '[this]'}}}", "plugins=[this]"),
        ("hydra: {job_logging: {handlers: {x: {class: this.X}}}}", "plugins=[this]"),
    ],
)
def test_a_lab_s_wrong_setting_is_refused(lab, lines, message):
    assert message in lab(lines, status=2)


def test_what_is_typed_comes_after_a_lab_s_file(lab, monkeypatch):
    config = lab("minutes: 2\ndata: {rescale: true}", "epochs=5", "data.scale=1")
    assert (config["epochs"], config["minutes"], config["data"]["rescale"]) == (5, None, False)
    assert lab("plugins: [mine]", "plugins=[mine]")["plugins"] == ["mine"]
    monkeypatch.setenv("WHEATDET_PLUGINS", "mine")
    assert lab("plugins: [mine]")["plugins"] == ["mine"]


def test_a_lab_s_groups_and_first_config(lab, cli):
    write_text(Path("lab/site/north.yaml"), "# @package _global_", "data: {gsd_mm: 0.4}")
    write_text(Path("lab/data/copy.yaml"), (REPOSITORY / "configs/data/folder.yaml").read_text())
    config = lab("run_dir: runs/${hydra:runtime.choices.site}", "+site=north", "data=copy")
    assert (config["data"]["gsd_mm"], config["run_dir"]) == (0.4, "runs/north")
    assert "site=north" in cli("train", "-cd", "lab", "--help")

    write_text(Path("lab/ours.yaml"), "defaults: [train, _self_]", "minutes: 4")
    for flag in ("--config-dir", "--config-path"):
        shown = cli("train", flag, "lab", "--config-name", "ours", "--cfg", "job", "--resolve")
        assert yaml.safe_load(shown) == compose_config(["minutes=4"])
    write_text(Path("lab/ours.yaml"), "hydra: {searchpath: [pkg://this]}")
    assert "plugins=[this]" in cli("train", "-cd", "lab", "-cn", "ours", status=2)


def test_hydra_s_flags_answer_without_torch(tmp_path):
    calls = [
        "--help",
        "--hydra-help",
        "--info",
        "--cfg all",
        "--cfg hydra -p hydra.run run_dir=a=é",
        "--cfg job --package callbacks.ema --resolve",
        "epocs=3",
        "-m seed=0,1 epocs=3",
    ]
    code = (
        "import sys; from wheatdet.cli import run; "
        f"print([run(['train', *x.split()]) for x in {calls}], 'torch' in sys.modules)"
    )
    path = f"import sys; sys.path.insert(0, {str(REPOSITORY)!r}); "
    command = [sys.executable, "-X", "utf8", "-c", path + code]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8").stdout
    assert said.endswith("[0, 0, 0, 0, 0, 0, 2, 2] False\n")
    assert all(x in said for x in ("--shell-completion", "Defaults Tree", "dir: a=é", "decay: 0.9"))
    assert not list(tmp_path.iterdir())


def test_a_run_is_a_hydra_job(cli, tiny, tmp_path, monkeypatch):
    """Its folder may be Hydra's setting, and its config.yaml starts the same run again."""
    monkeypatch.chdir(tmp_path)
    settings = [x for x in tiny if not x.startswith("run_dir")]
    cli("train", *settings, "epochs=1", "hydra.run.dir=é/${seed}", "hydra.output_subdir=.hydra")
    assert "epochs=1" in json.loads(Path("é/0/run.json").read_text())["overrides"]
    assert "epochs=1" in Path("é/0/.hydra/overrides.yaml").read_text()
    cli("train", "--config-dir", "é/0", "--config-name", "config", "run_dir=null")
    (again,) = Path("runs").iterdir()
    assert (again / "metrics.csv").read_text() == Path("é/0/metrics.csv").read_text()
    assert sorted(x.name for x in tmp_path.iterdir()) == ["runs", "é"]
    assert not [*again.glob(".hydra"), *again.glob("*.log")]


@pytest.mark.parametrize(
    ("more", "teacher"),
    [
        ([], "bundled"),
        (["init=fast"], "fast"),
        (["teacher=null"], None),
        (["data.scale=1"], None),
        (["init=runs/own"], None),
        (["init=runs/own", "teacher=runs/own"], "runs/own"),
    ],
)
def test_a_bundled_model_teaches_its_own_fine_tuning(more, teacher):
    assert compose_config(["experiment=finetune", "data.root=x", *more])["teacher"] == teacher
