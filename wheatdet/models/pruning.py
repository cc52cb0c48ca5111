"""Removing channels from inside a ResNet's basic blocks, which leaves their outputs' shape."""

import torch
from torch import Tensor, nn


def narrow_blocks(body: nn.Module, widths: dict[str, int]) -> None:
    for name, width in widths.items():
        keep_channels(body.get_submodule(name), torch.arange(width))


@torch.no_grad()
def keep_channels(block: nn.Module, kept: Tensor) -> None:
    first, norm, second = map(block.get_submodule, ("conv1", "bn1", "conv2"))
    for layer, axis in ((first, 0), (norm, 0), (second, 1)):
        for name, values in layer.named_parameters():
            setattr(layer, name, nn.Parameter(values.index_select(axis, kept)))
    for name in ("running_mean", "running_var"):
        setattr(norm, name, norm.get_buffer(name)[kept])
    for layer, name in ((first, "out_channels"), (norm, "num_features"), (second, "in_channels")):
        setattr(layer, name, len(kept))
