"""RoI pooling in plain torch, for wherever nothing can be compiled. Same calls as the kernels."""

import torch
from torch import Tensor

from wheatdet.ops.dims import expand_dims

_CORNER_LIMIT = 2.0**60


def pool(
    features: Tensor, rois: Tensor, scale: float, output: Tensor, argmax: Tensor, fault: Tensor
) -> None:
    """Pool (N, H, W, C) into (K, rows, columns, C): all bins at once, a cell of each at a time."""
    images, height, width, _ = features.shape
    image = rois[:, 0]
    if not (rois.isfinite().all() and ((image >= 0) & (image < images) & (image % 1 == 0)).all()):
        fault.fill_(1)
        return
    top, heights = _bins(rois[:, 2], rois[:, 4], scale, output.shape[1], height)
    left, widths = _bins(rois[:, 1], rois[:, 3], scale, output.shape[2], width)
    top, heights = expand_dims(top, [2]), expand_dims(heights, [2])
    left, widths = expand_dims(left, [1]), expand_dims(widths, [1])
    image = expand_dims(image.long(), [1, 2])

    best = torch.zeros_like(output)
    where = torch.full_like(output, -1, dtype=torch.int32)
    cells = features.flatten(1, 2)
    for down in range(int(heights.max()) if len(rois) else 0):
        for across in range(int(widths.max())):
            inside = (down < heights) & (across < widths)
            cell = ((top + down) * width + left + across) * inside
            value = cells[image, cell]
            take = expand_dims(inside, [3]) & ((where < 0) | (~(value <= best) & ~best.isnan()))
            best = torch.where(take, value, best)
            where = torch.where(take, expand_dims(cell, [3]).int(), where)
    output.copy_(best)
    if argmax.numel():
        argmax.copy_(where)


def roi_pool_backward(gradient: Tensor, rois: Tensor, argmax: Tensor, sums: Tensor) -> None:
    _, height, width, channels = sums.shape
    first_cell = expand_dims(rois[:, 0].long(), [1, 2, 3]) * (height * width)
    index = (first_cell + argmax) * channels + torch.arange(channels, device=sums.device)
    filled = argmax >= 0
    sums.view(-1).index_add_(0, index[filled], gradient[filled].to(sums.dtype))


def _bins(low: Tensor, high: Tensor, scale: float, count: int, limit: int) -> tuple[Tensor, Tensor]:
    """The first cell and the length of each bin along one axis, both (K, count)."""
    start, end = (expand_dims(_corner(x, scale), [1]) for x in (low, high))
    extent = (end - start + 1).clamp(min=1).float()
    # Dividing by a Python number multiplies by its reciprocal on CUDA, which rounds differently.
    size = extent / torch.full_like(extent, count)
    edges = torch.arange(count + 1, device=low.device, dtype=torch.float32) * size
    first = (edges[:, :-1].floor().long() + start).clamp(0, limit)
    return first, (edges[:, 1:].ceil().long() + start).clamp(0, limit) - first


def _corner(coordinate: Tensor, scale: float) -> Tensor:
    value = (coordinate * scale).clamp(-_CORNER_LIMIT, _CORNER_LIMIT)
    whole = value.floor()
    return whole.long() + (value - whole >= 0.5)
