"""Settling `auto` values for the machine at hand."""

import ctypes
import inspect
import os
import platform
from typing import Any

import cv2
import torch
from lightning import Trainer

from wheatdet.counting.engines import usable_cores
from wheatdet.errors import UserError

_OWN_ARGUMENTS = {"callbacks", "logger", "plugins", "default_root_dir", "max_time", "self"}


def trainer_arguments(settings: dict[str, Any]) -> dict[str, Any]:
    if unknown := set(settings) - (set(inspect.signature(Trainer).parameters) - _OWN_ARGUMENTS):
        raise UserError(f"Wrong override: trainer.{min(unknown)} is not a setting of the trainer.")
    arguments = dict(settings)
    if arguments["accelerator"] == "auto" and torch.cuda.is_available():
        arguments["accelerator"] = "cuda"
    if "TORCHELASTIC_RUN_ID" in os.environ:
        arguments["devices"] = int(os.environ["LOCAL_WORLD_SIZE"])
        arguments["num_nodes"] = int(os.environ["WORLD_SIZE"]) // arguments["devices"]
    if arguments["precision"] == "auto":
        arguments["precision"] = _fastest_precision(arguments["accelerator"])
    return arguments


def loader_settings(data: dict[str, Any], trainer: Trainer) -> tuple[int, int]:
    """Batch size and workers. On a CPU, workers would only take cores from the network."""
    on_cpu = trainer.strategy.root_device.type == "cpu"
    spare = _cores_per_rank(trainer) // 8 if on_cpu else min(_cores_per_rank(trainer) - 1, 12)
    batch_size = (8 if on_cpu else 16) if data["batch_size"] == "auto" else data["batch_size"]
    return batch_size, spare if data["workers"] == "auto" else data["workers"]


def tune_process(trainer: Trainer) -> None:
    cv2.setNumThreads(0)
    if trainer.num_devices > 1:
        torch.set_num_threads(min(_cores_per_rank(trainer), torch.get_num_threads()))
    if trainer.strategy.root_device.type == "cpu" and platform.libc_ver()[0] == "glibc":
        # By default glibc hands every activation back to the kernel, and faults it in again.
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def _cores_per_rank(trainer: Trainer) -> int:
    shared = 1 if "LOCAL_WORLD_SIZE" in os.environ or "SLURM_NTASKS" in os.environ else None
    return max(usable_cores() // (shared or trainer.num_devices), 1)


def _fastest_precision(accelerator: str) -> str:
    if accelerator in ("cuda", "gpu") and torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "bf16-mixed" if native else "16-mixed"
    return "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"
