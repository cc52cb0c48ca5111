"""timm's Muon, at the same speed on hardware without bfloat16."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import timm.optim
import torch
from torch.overrides import TorchFunctionMode

from wheatdet.devices import has_native_bfloat16


class _InFloat32(TorchFunctionMode):
    """timm orthogonalises in bfloat16, and has no option for it."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if kwargs and kwargs.get("dtype") is torch.bfloat16:
            kwargs = kwargs | {"dtype": torch.float32}
        return function(*args, **kwargs or {})


class Muon(timm.optim.Muon):
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        native = has_native_bfloat16(self.param_groups[0]["params"][0].device.type)
        with nullcontext() if native else _InFloat32():
            super().step()
        return loss
