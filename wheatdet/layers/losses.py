"""Losses whose mean over no targets is a graph-connected 0 instead of NaN."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Loss = Callable[..., Tensor]


def empty_safe(loss: Loss, weigh_targets: Loss | None = None) -> Loss:
    """Wrap a torch loss. `weigh_targets` gives the mean's divisor where it is not the size."""

    @wraps(loss)
    def safe(input: Tensor, target: Tensor, *, reduction: str = "mean", **options: Any) -> Tensor:
        if reduction != "mean":
            return loss(input, target, reduction=reduction, **options)
        each = loss(input, target, reduction="none", **options)
        if weigh_targets is None or target.is_floating_point():
            return each.mean() if each.numel() else each.sum()
        divisor = weigh_targets(target, **options)
        return each.sum() / torch.where(divisor > 0, divisor, 1)

    return safe


def _weigh_classes(
    target: Tensor, weight: Tensor | None = None, ignore_index: int = -100, **_: Any
) -> Tensor:
    counted = target != ignore_index
    return counted.sum() if weight is None else (weight[target * counted] * counted).sum()


cross_entropy = empty_safe(functional.cross_entropy, _weigh_classes)
binary_cross_entropy_with_logits = empty_safe(functional.binary_cross_entropy_with_logits)
smooth_l1_loss = empty_safe(functional.smooth_l1_loss)
