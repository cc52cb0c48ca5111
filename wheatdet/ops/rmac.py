"""R-MAC (Tolias et al., arXiv 1511.05879), with the regions of Caffe2's RMACRegions."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import normalize

from wheatdet.ops.dims import squeeze_dims
from wheatdet.ops.roi_pooling import roi_pool


def rmac_regions(input: Tensor, scales: int = 3, overlap: float = 0.4) -> Tensor:
    """The square regions of (N, C, H, W) features as float32 (R, 5) RoIs, ends included."""
    if input.dim() != 4 or scales < 1:
        raise ValueError(
            f"rmac_regions needs (N, C, H, W) and scales >= 1: {input.shape}, {scales}"
        )
    images, _, height, width = input.shape
    squares = _squares(height, width, scales, overlap) if input.numel() else []
    rows = [(image, *square) for image in range(images) for square in squares]
    return torch.tensor(rows, dtype=torch.float32, device=input.device).reshape(len(rows), 5)


def rmac_descriptor(input: Tensor, scales: int = 3, overlap: float = 0.4) -> Tensor:
    """One unit vector for each image: (N, C, H, W) gives (N, C)."""
    regions = rmac_regions(input, scales, overlap)
    maxima = normalize(squeeze_dims(roi_pool(input, regions, 1), [2, 3]).float(), dim=1)
    per_image = len(regions) // max(len(input), 1)
    return normalize(maxima.reshape(len(input), per_image, input.shape[1]).sum(dim=1), dim=1)


@lru_cache(maxsize=256)
def _squares(height: int, width: int, scales: int, overlap: float) -> list[tuple[int, ...]]:
    """The arithmetic is float32 on purpose: float64 picks other regions on some shapes."""
    short = min(height, width)
    extra = 0
    if height != width:
        steps = _float32(abs(height - width)) / _float32(range(1, 7))
        area = _float32(short * short)
        extra = 1 + int(((area - short * steps) / area - _float32(overlap)).abs().argmin())

    squares = []
    for level in range(1, scales + 1):
        if (side := 2 * short // (level + 1)) == 0:
            break
        xs = _starts(width, side, level + extra * (width > height))
        ys = _starts(height, side, level + extra * (height > width))
        squares += [(x, y, x + side - 1, y + side - 1) for x in xs for y in ys]
    return list(squares)


def _starts(length: int, side: int, count: int) -> list[int]:
    spacing = _float32(length - side) / _float32(max(count - 1, 1))
    return (spacing * _float32(range(count))).long().clamp(max=length - side).tolist()


def _float32(value: float | range) -> Tensor:
    return torch.tensor(value, dtype=torch.float32, device="cpu")
