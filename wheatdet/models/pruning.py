"""A ResNet of basic blocks with fewer channels, and the fit from fewer channels to more."""

import torch
from torch import Tensor, nn


def narrow(body: nn.Module, widths: dict[str, int]) -> None:
    """`layer2` is the width of a stage's output, and `layer2.0` that inside one of its blocks."""
    if not widths:
        return
    inputs = _resize(body, "conv1", "bn1", 3, widths.get("layer1"))
    for name, block in body.named_modules():
        if name.count(".") == 1 and hasattr(block, "conv2"):
            inner = _resize(block, "conv1", "bn1", inputs, widths.get(name))
            outputs = _resize(block, "conv2", "bn2", inner, widths.get(name.partition(".")[0]))
            if isinstance(block.downsample, nn.Module):
                _resize(block.downsample, "0", "1", inputs, outputs)
            inputs = outputs


def _resize(parent: nn.Module, conv: str, norm: str, inputs: int, outputs: int | None) -> int:
    old = getattr(parent, conv)
    outputs = outputs or old.out_channels
    if (inputs, outputs) != (old.in_channels, old.out_channels):
        new = nn.Conv2d(inputs, outputs, old.kernel_size, old.stride, old.padding, bias=False)
        setattr(parent, conv, new)
        setattr(parent, norm, nn.BatchNorm2d(outputs))
    return outputs


def least_squares(x: Tensor, y: Tensor) -> Tensor:
    """The (C, D) matrix that best takes `x` (N, C) to `y` (N, D), with a little ridge."""
    gram = (x.T @ x).double()
    gram += 1e-4 * gram.diag().mean() * torch.eye(len(gram), device=x.device)
    return torch.linalg.solve(gram, (x.T @ y).double()).float()
