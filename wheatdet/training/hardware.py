"""Settling `auto` values for the machine at hand."""

import ctypes
import inspect
import os
import platform
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import torch
from lightning import Trainer
from lightning.pytorch.plugins import TorchSyncBatchNorm
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment
from timm.layers import convert_sync_batchnorm

from wheatdet.devices import cuda_works, has_native_bfloat16, usable_cores
from wheatdet.errors import UserError
from wheatdet.settings.rules import Config, refuse_unknown


class SyncBatchNorm(TorchSyncBatchNorm):
    """torch's converter drops the activation inside timm's BatchNormAct2d."""

    def apply(self, model: torch.nn.Module) -> torch.nn.Module:
        return convert_sync_batchnorm(model)

    def revert(self, model: torch.nn.Module) -> torch.nn.Module:
        return model


def trainer_arguments(settings: Config) -> Config:
    refuse_unknown(settings, inspect.signature(Trainer).parameters, "trainer.")
    arguments: dict[str, Any] = settings | {"plugins": []}
    if arguments["accelerator"] == "auto":
        arguments["accelerator"] = "cuda" if cuda_works() else "cpu"
    on_cuda = arguments["accelerator"] in ("cuda", "gpu") and torch.cuda.is_available()
    if "TORCHELASTIC_RUN_ID" in os.environ:
        arguments["devices"] = int(os.environ["LOCAL_WORLD_SIZE"])
        arguments["num_nodes"] = int(os.environ["WORLD_SIZE"]) // arguments["devices"]
    else:  # left to itself, Lightning would go by the job's name
        environment = SLURMEnvironment if _started_by_srun(arguments) else LightningEnvironment
        try:
            arguments["plugins"].append(environment())
        except RuntimeError as error:
            raise UserError(f"Wrong SLURM setting: {error}") from error
    if arguments["precision"] == "auto":
        native = has_native_bfloat16("cuda" if on_cuda else arguments["accelerator"])
        arguments["precision"] = "bf16-mixed" if native else "16-mixed" if on_cuda else "32-true"
    if arguments.pop("sync_batchnorm", False):
        if not on_cuda:
            raise UserError("trainer.sync_batchnorm needs GPUs.")
        arguments["plugins"].append(SyncBatchNorm())
    return arguments


def loader_settings(data: Config, trainer: Trainer) -> tuple[int, int]:
    """Batch size and workers. On a CPU, workers would only take cores from the network."""
    on_cpu = trainer.strategy.root_device.type == "cpu"
    spare = _cores_per_rank(trainer) // 8 if on_cpu else min(_cores_per_rank(trainer) - 1, 12)
    batch_size = (8 if on_cpu else 16) if data["batch_size"] == "auto" else data["batch_size"]
    return batch_size, spare if data["workers"] == "auto" else data["workers"]


def tune_process(trainer: Trainer) -> None:
    cv2.setNumThreads(0)
    torch.set_num_threads(min(_cores_per_rank(trainer), torch.get_num_threads()))
    if trainer.strategy.root_device.type == "cpu" and platform.libc_ver()[0] == "glibc":
        # By default glibc hands every activation back to the kernel, and faults it in again.
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def _started_by_srun(arguments: Config) -> bool:
    """Whether each SLURM task is a rank. A script or a shell has tasks too, but runs only once."""
    tasks, devices = int(os.environ.get("SLURM_NTASKS", "1")), arguments["devices"]
    if tasks == 1 or "LOCAL_RANK" in os.environ or _in_interactive_step():
        return False
    numbered = isinstance(devices, int) and devices > 0
    fits = numbered and devices * arguments["num_nodes"] == tasks
    if "SLURM_STEP_ID" not in os.environ:
        return fits and "MASTER_ADDR" in os.environ
    if fits or not numbered:
        return True
    # The first task cannot tell whether there are others, but they can.
    mismatch = f"SLURM has {tasks} tasks, which is not trainer.devices times trainer.num_nodes"
    if int(os.environ.get("SLURM_PROCID", "0")):
        raise UserError(f"{mismatch}. With srun, give trainer=slurm and --ntasks-per-node.")
    print(f"{mismatch}, so this task trains without the others.", file=sys.stderr)
    return False


def _in_interactive_step() -> bool:
    """Only such a task reads from a terminal. An srun typed in it inherits the variable."""
    with suppress(KeyError, OSError):
        return Path(f"/proc/{os.environ['SLURM_TASK_PID']}/fd/0").readlink().match("/dev/pts/*")
    return "SLURM_PTY_PORT" in os.environ


def _cores_per_rank(trainer: Trainer) -> int:
    """torchrun and srun have shared the cores out already."""
    own = isinstance(getattr(trainer.strategy, "cluster_environment", None), LightningEnvironment)
    return max(usable_cores() // (trainer.num_devices if own else 1), 1)
