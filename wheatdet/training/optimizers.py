"""The optimiser, and the parts of the detector that it leaves alone."""

from typing import Any

import torch
from timm.optim import Muon
from torch import nn

from wheatdet.errors import UserError


def frozen_parts(detector: nn.Module, names: list[str]) -> list[nn.Module]:
    modules = dict(detector.named_modules())
    if unknown := [name for name in names if name not in modules]:
        known = ", ".join(name for name in modules if name and name.count(".") <= 2)
        raise UserError(f"optimizer.frozen: the model has no part {unknown[0]}. It has {known}.")
    return [modules[name] for name in names]


def make_optimizer(
    detector: nn.Module, settings: dict[str, Any], fused: bool
) -> torch.optim.Optimizer:
    parameters = [p for p in detector.parameters() if p.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [p for p in parameters if p.dim() > 1]},
        {"params": [p for p in parameters if p.dim() <= 1], "weight_decay": 0.0},
    ]
    common = {name: settings[name] for name in ("lr", "weight_decay")}
    if settings["name"] == "adamw":
        return torch.optim.AdamW(groups, **common, fused=fused)
    return Muon(groups, **common, momentum=0.95, nesterov=True, betas=(0.9, 0.99))
