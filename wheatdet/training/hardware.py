"""Settling `auto` values for the machine at hand."""

import ctypes
import inspect
import os
import platform
from typing import Any

import cv2
import torch
from lightning import Trainer
from lightning.pytorch.plugins import TorchSyncBatchNorm
from lightning.pytorch.plugins.environments import LightningEnvironment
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
    elif not _started_by_srun(arguments):  # or Lightning waits for the tasks of a plain sbatch job
        arguments["plugins"].append(LightningEnvironment())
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
    tasks = int(os.environ.get("SLURM_NTASKS", "1"))
    as_if = "MASTER_ADDR" in os.environ and arguments["devices"] * arguments["num_nodes"] == tasks
    return tasks > 1 and "LOCAL_RANK" not in os.environ and ("SLURM_STEP_ID" in os.environ or as_if)


def _cores_per_rank(trainer: Trainer) -> int:
    """torchrun and srun have shared the cores out already."""
    own = isinstance(getattr(trainer.strategy, "cluster_environment", None), LightningEnvironment)
    return max(usable_cores() // (trainer.num_devices if own else 1), 1)
