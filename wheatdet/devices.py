"""What this machine can really run. torch is imported only where the answer needs it."""

import math
import os
import re
import shutil
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_CPU_BUILD = (
    "this torch is built without CUDA, as pip's is on Windows. Install torch and torchvision "
    "again with the command for CUDA on pytorch.org."
)
_OLD_DRIVER = "it finds no card. If nvidia-smi shows one, its driver may be too old for this torch."


def usable_cores() -> int:
    """This process's share of the cores, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no such cgroup, or the quota is "max"
            quota, period = (int(x) for name in names for x in (_CGROUP / name).read_text().split())
            cores = min(cores or 1, math.ceil(quota / period)) if quota > 0 else cores
    return max((cores or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", "1")), 1)


@cache
def cuda_works() -> bool:
    """A card may be too old for torch's build. If there is one that fails, this says why."""
    try:
        import torch

        if not torch.cuda.is_available():
            if shutil.which("nvidia-smi") and "CUDA_VISIBLE_DEVICES" not in os.environ:
                raise RuntimeError(_OLD_DRIVER if torch.version.cuda else _CPU_BUILD)
            return False
        index = int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count()
        return bool(torch.ones(1, device=f"cuda:{index}").mul(2).item())
    except (ImportError, OSError, RuntimeError, AssertionError) as error:
        reason = str(error).partition("\n")[0]
        print(f"Using the CPU, because torch cannot use the GPU: {reason}", file=sys.stderr)
        return False


def has_native_bfloat16(device: str) -> bool:
    """Where it is emulated, it is some twenty times slower than float32."""
    import torch

    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "ALL"
    return bool(
        device == "cpu"
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and re.search("ALL|DEFAULT|BF16|FP16|AMX|AVX10", cap.upper())
        and torch.cpu.get_capabilities().get("avx512_bf16")
    )
