import errno
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.helpers import finish, rows, start
from tests.training.saboteurs import LOSS, PLUGIN
from wheatdet.models.model_file import read_model


def weights(model):
    return np.concatenate([x.ravel() for x in read_model(model).weights.values()])


def saved_step(run):
    return torch.load(run / "last.ckpt", weights_only=True)["global_step"]


@pytest.mark.parametrize(
    ("batch", "number", "step", "more"),
    [
        (6, signal.SIGTERM, 6, []),  # the end of an epoch
        (8, signal.SIGINT, 8, []),
        (11, signal.SIGTERM, 11, []),
        (18, signal.SIGTERM, 18, []),  # the end of the run
        (7, signal.SIGTERM, 3, ["trainer.accumulate_grad_batches=4"]),
    ],
)
def test_a_signalled_run_resumes_exactly(
    cli, tiny, tmp_path, monkeypatch, batch, number, step, more
):
    run, overrides = tmp_path / "run", [*tiny, "epochs=3", PLUGIN, LOSS, *more]
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setenv("SABOTAGE", f"{batch}:{number}")
        cli("train", *overrides)
    assert stop.value.code == 128 + number and saved_step(run) == step

    assert "keeps its own seed" in cli("train", f"resume={run}", PLUGIN, "seed=5", status=2)
    assert "add plugins=" in cli("train", f"resume={run}", status=2)
    cli("train", f"resume={run}", PLUGIN)
    cli("train", *overrides, f"run_dir={tmp_path / 'unbroken'}")
    assert np.array_equal(weights(run / "last.ckpt"), weights(tmp_path / "unbroken/last.ckpt"))
    assert read_model(run).info == read_model(tmp_path / "unbroken").info
    assert sum(bool(row["val_wda"]) for row in rows(run / "metrics.csv")) == 3


def test_a_killed_run_resumes_from_its_timed_checkpoint(cli, tiny, tmp_path):
    overrides = [*tiny, "epochs=3", PLUGIN, LOSS, "checkpoint_minutes=1e-9"]
    finish(start("train", *overrides, env={"SABOTAGE": "10:9"}), -9)
    assert saved_step(tmp_path / "run") == 9
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    cli("train", f"resume={moved}", PLUGIN)
    assert saved_step(Path(moved)) == 18


def test_the_time_budget_carries_over(cli, tiny, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setenv("SABOTAGE", "2:15")
        cli("train", *tiny, "minutes=60", PLUGIN, LOSS)
    checkpoint = torch.load(last := tmp_path / "run/last.ckpt")
    checkpoint["wheatdet"]["progress"]["seconds"] = 3600
    torch.save(checkpoint, last)
    cli("train", f"resume={tmp_path / 'run'}", PLUGIN)
    assert saved_step(tmp_path / "run") == 3


def test_other_data_is_not_resumed_on(cli, tiny, small_set, tmp_path):
    cli("train", *tiny, "epochs=1")
    shutil.copytree(small_set, root := tmp_path / "copy")
    cli("train", f"resume={tmp_path / 'run'}", f"data.root={root}")
    (table := root / "competition_train.csv").write_text(
        "\n".join(table.read_text().split("\n")[:-2])
    )
    assert "not what this run" in cli(
        "train", f"resume={tmp_path / 'run'}", f"data.root={root}", status=2
    )


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EACCES])
def test_a_failed_write_is_an_error_and_keeps_the_checkpoint(
    cli, tiny, tmp_path, monkeypatch, code
):
    write, calls = Path.write_bytes, []

    def fail_on_the_third(path, data):
        calls.extend([path] if "last" in path.name else [])
        if len(calls) < 3:
            return write(path, data)
        write(path, data[:1000])
        raise OSError(code, "refused")

    monkeypatch.setattr(Path, "write_bytes", fail_on_the_third)
    assert "Cannot write" in cli("train", *tiny, "epochs=3", status=2)
    assert saved_step(tmp_path / "run") == 6 and not list((tmp_path / "run").glob("*partial*"))


def test_a_non_finite_loss_names_its_images(cli, tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("SABOTAGE", "8:nan")
    said = cli("train", *tiny, "epochs=3", PLUGIN, LOSS, "checkpoint_minutes=1e-9", status=2)
    assert "The loss is nan" in said and said.count(".jpg") == 2
    assert (
        saved_step(tmp_path / "run") == 7 and np.isfinite(weights(tmp_path / "run/last.ckpt")).all()
    )
