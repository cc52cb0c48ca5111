"""Arithmetic on (..., 4) x1 y1 x2 y2 boxes. Leading axes broadcast."""

import torch
from torch import Tensor

_TINY = 1e-9  # makes the IoU of two zero-area boxes 0
_MAX_LOG_GROWTH = 5.0  # keeps exp() finite while the regressor is still untrained


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def iou(a: Tensor, b: Tensor) -> Tensor:
    overlap, union = _overlap_and_union(a, b)
    return overlap / union


def generalized_iou(a: Tensor, b: Tensor) -> Tensor:
    overlap, union = _overlap_and_union(a, b)
    hull = _area(torch.minimum(a[..., :2], b[..., :2]), torch.maximum(a[..., 2:], b[..., 2:]))
    return overlap / union - (hull - union) / hull.clamp(min=_TINY)


def encode(boxes: Tensor, priors: Tensor, variances: Tensor) -> Tensor:
    """The variance-coded offsets that `decode` turns back into `boxes`."""
    shift = (centres(boxes) - centres(priors)) / sizes(priors)
    growth = (sizes(boxes) / sizes(priors)).clamp(min=_TINY).log()
    return torch.cat([shift, growth], dim=-1) / variances


def decode(offsets: Tensor, priors: Tensor, variances: Tensor) -> Tensor:
    offsets = offsets * variances
    centre = centres(priors) + offsets[..., :2] * sizes(priors)
    half = sizes(priors) * offsets[..., 2:].clamp(max=_MAX_LOG_GROWTH).exp() / 2
    return torch.cat([centre - half, centre + half], dim=-1)


def _area(low: Tensor, high: Tensor) -> Tensor:
    extent = (high - low).clamp(min=0)
    return extent[..., 0] * extent[..., 1]


def _overlap_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    overlap = _area(torch.maximum(a[..., :2], b[..., :2]), torch.minimum(a[..., 2:], b[..., 2:]))
    union = _area(a[..., :2], a[..., 2:]) + _area(b[..., :2], b[..., 2:]) - overlap
    return overlap, union.clamp(min=_TINY)
