"""Sweeps, through Hydra's own sweepers and launchers."""

import json
import os
import re
import shlex
import signal
import time
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import yaml

from tests.helpers import TINY, finish, rows, start, write_text
from tests.shared import REPOSITORY
from wheatdet.jobs.evaluation.sweep_summary import SweepRun, summarise, summary_folder
from wheatdet.models.model_file import read_model
from wheatdet.training import sweeps

PAGE = (REPOSITORY / "docs/sweeps.md").read_text()
ODD = "é [1] a=b"


@pytest.fixture
def work(tmp_path, monkeypatch, small_set):
    """A working folder with the manual's files."""
    monkeypatch.chdir(tmp_path)
    Path("my_labels").symlink_to(small_set)
    for name, text in re.findall(r"as\s`(lab/\S+)`:\s+```yaml\n(.*?)```", PAGE, re.DOTALL):
        write_text(tmp_path / name, text)
    return tmp_path


def from_the_manual(run_dir, *more):
    lines = re.findall(r"^python train.py (.*)", PAGE.replace("\\\n", ""), re.MULTILINE)
    (line,) = (x for x in lines if f"run_dir={run_dir}" in x)
    return ["train", *shlex.split(line), *TINY, "epochs=1", *more]


@pytest.fixture
def untrained(monkeypatch, demo_model):
    """Runs that only write a model with a known score, and fail for seed 13. Lists them."""
    model, configs = read_model(demo_model), []

    def run(request):
        configs.append(config := request.settled())
        if config["seed"] == 13:
            return 2
        scores = {"wda": config["optimizer"]["lr"] * 100}
        record = {"seed": config["seed"], "split": {"val": "a"}, "validation": scores}
        path = Path(config["run_dir"], "model.safetensors")
        replace(model, info=replace(model.info, provenance=record)).save(path)
        return 0

    monkeypatch.setattr(sweeps, "_in_a_process", run)
    return configs


def test_a_lab_s_experiment_and_its_repeat(cli, work):
    cli(*from_the_manual("runs/soft"))
    cli(*from_the_manual("runs/again"))
    first, again = (
        yaml.safe_load(Path(f"runs/{x}/config.yaml").read_text()) for x in ("soft", "again")
    )
    assert first["augment"]["colour"] == 0.5
    assert again == first | {"seed": 1, "run_dir": str(Path("runs/again"))}


def test_a_failed_run_leaves_the_others_and_ranks_start_inside(cli, work):
    more = ("seed=0", f"data.root=no {ODD},my_labels", "trainer.devices=2", f"run_dir={ODD}")
    cli(*from_the_manual("runs/grid", *more), status=1)
    assert [(x["run"], x["overrides"]) for x in rows(f"{ODD}/sweep.csv")] == [
        ("1", "data.root=my_labels")
    ]
    assert torch.load(f"{ODD}/1/last.ckpt")["global_step"] == 3  # half of one process's steps
    assert sorted(x.name for x in work.iterdir()) == ["lab", "my_labels", ODD]
    assert not Path(ODD, "0").exists()


@pytest.mark.parametrize("run_dir", ["runs/parallel", "runs/jobs"])
def test_launchers(work, run_dir):
    finish(start(*from_the_manual(run_dir, f"run_dir={ODD}")))
    assert sorted(x["overrides"] for x in rows(f"{ODD}/sweep.csv")) == ["seed=0", "seed=1"]
    assert [read_model(f"{ODD}/{x}").info.provenance["seed"] for x in "01"] == [0, 1]
    assert Path(ODD, ".submitit").exists() == (run_dir == "runs/jobs")
    assert sorted(x.name for x in work.iterdir()) == ["lab", "my_labels", ODD]


def test_optuna_gets_a_real_run_s_score(cli, work, demo_model):
    words = [x for x in from_the_manual("runs/search") if not x.startswith("model.")]
    cli(*words, f"init={demo_model}", "hydra.sweeper.n_trials=1")
    best = yaml.safe_load(Path("runs/search/optimization_results.yaml").read_text())
    assert (
        best["best_value"] == read_model("runs/search/0").info.provenance["validation"]["wda"] > 0
    )
    typed = json.loads(Path("runs/search/0/run.json").read_text())["overrides"]
    assert f"optimizer.lr={best['best_params']['optimizer.lr']}" in typed


def test_optuna_maximises_and_outlasts_failures(cli, work, untrained):
    search = ("hydra.sweeper.n_trials=8", "hydra.sweeper.sampler.seed=0", "seed=0,13")
    cli(*from_the_manual("runs/search", *search, "hydra.sweeper.storage=sqlite:///x.db"), status=1)
    rates = [x["optimizer"]["lr"] for x in untrained if x["seed"] == 0]
    best = yaml.safe_load(Path("runs/search/optimization_results.yaml").read_text())
    assert best["best_params"]["optimizer.lr"] == max(rates)
    assert 1 < len(rates) == len(rows("runs/search/sweep.csv")) < len(untrained) == 8
    again = from_the_manual("runs/search", "hydra.sweeper.n_trials=2", "seed=13", "run_dir=none")
    assert "No run finished" in cli(*again, status=1)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ("epocs=1,2", "Did you mean epochs?"),
        ("epochs=1,0", "above 0"),
        ("model=ssd,yolo", "fast_rcnn"),
        ("resume=a,b", "cannot resume"),
        ("seed=interval(0,1)", "does not support"),
        ("hydra/sweeper=optuna hydra/launcher=submitit_local lr=interval(0,1)", "optimizer.lr"),
        ("hydra/launcher=nothing", "joblib"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_run(cli, work, untrained, wrong, message):
    assert message in cli("train", "-m", *wrong.split(), status=2)
    assert not untrained and not Path("runs").exists()


def test_values_reach_a_run_intact(cli, work, untrained):
    steps = "[{_target_:a.Blur,p:0.5,name:'x, y'},{_target_:a.B,limit:[1,2]}]"
    words = ("hydra.mode=MULTIRUN", f"augment.steps={steps}", "data.hold_out=[a,b],[c]")
    cli(
        "train",
        *words,
        "data.root=${x} 2024_06",
        "run_dir=a,b",
        "hydra.sweep.subdir=é${data.hold_out.0}",
    )
    assert [x["data"]["hold_out"] for x in untrained] == [["a", "b"], ["c"]]
    assert untrained[1]["augment"]["steps"] == [
        {"_target_": "a.Blur", "p": 0.5, "name": "x, y"},
        {"_target_": "a.B", "limit": [1, 2]},
    ]
    assert untrained[1]["data"]["root"] == "${x} 2024_06"
    assert [x["run"] for x in rows("a,b/sweep.csv")] == ["éa", "éc"]


def test_a_sweep_replaces_only_its_own_files(cli, work, untrained):
    words = ("train", "-m", "run_dir=out")
    cli(*words, "seed=13", status=1)
    cli(*words, "seed=0,1,2")
    assert "overwrite=true" in cli(*words, "seed=0,1", status=2)
    cli(*words, "seed=0,13", "overwrite=true", status=1)
    assert [x["run"] for x in rows("out/sweep.csv")] == ["0"]
    write_text(work / "out/multirun.yaml", "mine")
    assert "in the way" in cli(*words, "overwrite=true", status=2)
    assert Path("out/multirun.yaml").read_text() == "mine\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_run_and_ends_the_sweep(work, number):
    sweep = start(*from_the_manual("runs/grid", "epochs=1000", "trainer.log_every_n_steps=1"))
    metrics = Path("runs/grid/0/metrics.csv")
    while sweep.poll() is None and not (metrics.exists() and rows(metrics)):
        time.sleep(0.05)
    (os.killpg if number == signal.SIGINT else os.kill)(sweep.pid, number)  # Ctrl-C reaches all
    assert "Saved. Continue with" in finish(sweep, 128 + number)
    assert torch.load("runs/grid/0/last.ckpt")["global_step"] > 0
    assert not Path("runs/grid/1").exists()


def test_the_summary_averages_and_ranks_only_like_with_like(demo_model, tmp_path):
    model, runs = read_model(demo_model), []
    scores = {
        ("a", "x"): (0.5, 0.6),
        ("a", "y"): (0.7, 0.8),
        ("b", "x"): (0.6, 0.7),
        ("b", "y"): (0.7, 0.8),
        ("c", "z"): (0.9, 0.9),
    }
    for (setting, images), own in scores.items():
        for seed, wda in enumerate(own):
            record = {"seed": seed, "split": {"val": images}, "validation": {"wda": wda}}
            runs.append(
                SweepRun(
                    tmp_path / str(len(runs)),
                    [f"k={setting}", f"data.fold={images}", f"seed={seed}"],
                )
            )
            replace(model, info=replace(model.info, provenance=record)).save(
                runs[-1].folder / "model.safetensors"
            )
    with summary_folder(tmp_path, False) as folder:
        assert "not compared" in summarise(runs, folder)
    titles = ("overrides", "val_wda", "val_wda_sd", "val_wda_sd_of_seeds", "images", "rank")
    assert [tuple(map(x.get, titles)) for x in rows(tmp_path / "summary.csv")] == [
        ("k=b", "0.700", "0.082", "0.071", "A", "1"),
        ("k=a", "0.650", "0.129", "0.071", "A", "2"),
        ("k=c", "0.900", "0.000", "0.000", "B", ""),
    ]
