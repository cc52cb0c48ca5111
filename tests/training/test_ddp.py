"""Two CPU processes. A hang fails through the helpers' time limit."""

import json
import socket

import pytest
import torch

from tests.helpers import finish, start, torchrun, write_dataset
from tests.training.saboteurs import LOSS, PLUGIN
from wheatdet.data.labels.formats import read_dataset
from wheatdet.jobs.evaluation.detect import own_labels
from wheatdet.models.model_file import read_model

EMPTY_RANK = (PLUGIN, "augment._target_=tests.training.saboteurs.NoHeadsOnLastRank")


def checkpoint(tmp_path):
    return torch.load(tmp_path / "run/last.ckpt")


def test_validation_over_three_images_equals_one_process(
    cli, tiny_run, small_set, tmp_path, demo_model
):
    finish(
        start(
            "train", *tiny_run, *EMPTY_RANK, f"init={demo_model}", "epochs=2", "trainer.devices=2"
        )
    )
    assert checkpoint(tmp_path)["global_step"] == 6
    best = tmp_path / "run/best.ckpt"
    cli(
        "evaluate",
        "--model",
        best,
        "--data",
        small_set,
        "--scale",
        "native",
        "--out",
        tmp_path / "val",
    )
    alone = json.loads((tmp_path / "val/metrics.json").read_text())
    together = read_model(best).info.provenance["validation"]
    assert alone["images"] == 3 and alone["ap50"] > 0.3
    assert together == pytest.approx({name: alone[name] for name in together}, abs=1e-5)


def test_minutes_stop_two_stages_under_torchrun(tiny, tmp_path):
    finish(torchrun("wheatdet", "train", *tiny, *EMPTY_RANK, "model=fast_rcnn", "minutes=0.15"))
    assert checkpoint(tmp_path)["wheatdet"]["progress"]["fraction"] >= 1
    assert read_model(tmp_path / "run").info.architecture.second_stage


def test_a_signal_to_one_rank_stops_both_and_they_resume(tiny, tmp_path):
    overrides = (*tiny, PLUGIN, LOSS, "epochs=3", "trainer.devices=2")
    finish(start("train", *overrides, env={"SABOTAGE": "4:15"}), 143)
    assert checkpoint(tmp_path)["global_step"] == 4
    finish(start("train", f"resume={tmp_path / 'run'}", PLUGIN))
    assert checkpoint(tmp_path)["global_step"] == 9


def test_tasks_that_slurm_starts(tiny, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    job = {
        "SLURM_NTASKS": "2",
        "SLURM_NTASKS_PER_NODE": "2",
        "SLURM_JOB_NAME": "test",
        "SLURM_NODEID": "0",
    }
    job |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    tasks = [
        start(
            "train",
            "trainer=slurm",
            *tiny,
            "epochs=1",
            env=job | {"SLURM_PROCID": x, "SLURM_LOCALID": x},
        )
        for x in "01"
    ]
    assert ["cpu x 2" in finish(task) for task in tasks] == [True, False]
    assert checkpoint(tmp_path)["global_step"] == 3


@pytest.mark.parametrize(("before", "after", "signalled", "steps"), [(1, 2, 8, 13), (2, 1, 4, 14)])
def test_resuming_on_another_number_of_devices(tiny, tmp_path, before, after, signalled, steps):
    """Either way it stops after 16 of its 36 crops."""
    overrides = (*tiny, PLUGIN, LOSS, "epochs=3", f"trainer.devices={before}")
    finish(start("train", *overrides, env={"SABOTAGE": f"{signalled}:15"}), 143)
    finish(start("train", f"resume={tmp_path / 'run'}", PLUGIN, f"trainer.devices={after}"))
    saved = checkpoint(tmp_path)
    assert saved["global_step"] == steps and saved["DetectorDataModule"]["crops_done"] == 36
    assert saved["wheatdet"]["progress"]["fraction"] == 1


def test_a_plain_sbatch_script_starts_its_own_ranks(tiny):
    job = {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "test", "SLURM_PROCID": "0", "SLURM_LOCALID": "0"}
    assert "cpu x 2" in finish(start("train", *tiny, "epochs=1", "trainer.devices=2", env=job))


def test_ranks_share_the_unlabelled_images_and_keep_their_order(tiny_run, tmp_path, demo_model):
    new = write_dataset(tmp_path / "new", side=256, heads=(2, 5, 8), test=3) / "images"
    overrides = (f"data.unlabelled=[{new}]", f"init={demo_model}", "epochs=1", "trainer.devices=2")
    finish(start("train", *tiny_run, *overrides))
    together = checkpoint(tmp_path)["DetectorDataModule"]["own_labels"]
    alone = own_labels(read_model(demo_model), read_dataset(new.parent).images)
    assert len({len(x["boxes"]) for x in alone}) == 3
    assert together == alone
