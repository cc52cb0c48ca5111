"""Tensor helpers."""

from collections.abc import Sequence

import torch
from torch import Tensor


def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """`torch.cat`, without the copy when there is only one tensor."""
    return tensors[0] if len(tensors) == 1 else torch.cat(list(tensors), dim)
