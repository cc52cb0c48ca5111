"""Which RoI pooling kernels a device gets: compiled ones that pass a check, or the reference."""

import os
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from wheatdet.ops import compiler, roi_reference


@dataclass(frozen=True)
class Kernels:
    description: str
    pool: Callable[[Tensor, Tensor, float, Tensor, Tensor, Tensor], None]
    roi_pool_backward: Callable[[Tensor, Tensor, Tensor, Tensor], None]
    repeatable: bool = True  # the gradient's terms are always added in the same order


REFERENCE = Kernels("pure torch", roi_reference.pool, roi_reference.roi_pool_backward)

_chosen: dict[str, Kernels] = {}
_lock = threading.Lock()


def kernels_for(device: torch.device) -> Kernels:
    with _lock:
        if device.type not in _chosen:
            _chosen[device.type] = _choose(device)
        return _chosen[device.type]


def compiled_kernels(kind: str) -> Kernels:
    library = compiler.load_library(kind)
    operators = getattr(torch.ops, f"wheatdet_{kind}")
    return Kernels(
        f"compiled ({library})",
        operators.pool.default,
        operators.roi_pool_backward.default,
        repeatable=kind == "cpu",
    )


def agrees_with_reference(kernels: Kernels, device: torch.device) -> bool:
    """Compare values, argmax and gradients with the CPU reference, on small awkward input."""
    generator = torch.Generator().manual_seed(0)
    features = torch.randint(-9, 9, (2, 11, 13, 83), generator=generator)
    gradient = torch.randint(-3, 3, (24, 3, 2, 83), generator=generator)
    rois = torch.randint(-8, 34, (24, 5), generator=generator).float()
    rois[:, 0] %= 2

    def run(using: Kernels, on: torch.device, dtype: torch.dtype) -> list[Tensor]:
        output = torch.empty(gradient.shape, device=on, dtype=dtype)
        argmax = torch.empty_like(output, dtype=torch.int32)
        sums, fault = torch.zeros(features.shape, device=on), argmax.new_zeros(1)
        using.pool(features.to(on, dtype), rois.to(on), 0.5, output, argmax, fault)
        using.roi_pool_backward(gradient.to(on, dtype), rois.to(on), argmax, sums)
        return [result.cpu().float() for result in (output, argmax, sums, fault)]

    expected = run(REFERENCE, torch.device("cpu"), torch.float32)
    return all(
        all(map(torch.equal, run(kernels, device, dtype), expected))
        for dtype in (torch.float32, torch.float16, torch.bfloat16)
    )


def _choose(device: torch.device) -> Kernels:
    try:
        if device.type not in ("cpu", "cuda"):
            raise compiler.BuildError("there are none for this kind of device")
        kernels = compiled_kernels(device.type)
        if not agrees_with_reference(kernels, device):
            raise compiler.BuildError("their results differ from the reference")
    except RuntimeError as error:
        message = f"No compiled RoI pooling kernels for {device.type}: {error}."
        if os.environ.get("WHEATDET_REQUIRE_KERNELS") == "1":
            raise compiler.BuildError(message) from error
        warnings.warn(f"{message} Using pure torch: the same results, slower.", stacklevel=2)
        return REFERENCE
    return kernels
