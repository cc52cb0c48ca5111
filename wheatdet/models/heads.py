"""The layers that turn features into scores and box offsets."""

import math
from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from wheatdet.layers import Conv2d
from wheatdet.models.neck import conv_block
from wheatdet.ops import expand_dims, squeeze_dims

_FIRST_SCORE = 0.01  # nearly every prior is background, so start there


class DenseHead(nn.Module):
    """Predicts a logit and four offsets for each prior of one level."""

    def __init__(self, channels: int, depth: int, priors_per_cell: int) -> None:
        super().__init__()
        self.tower = nn.Sequential(*(conv_block(channels, channels) for _ in range(depth)))
        self.score = _predictor(channels, priors_per_cell, -math.log(1 / _FIRST_SCORE - 1))
        self.offset = _predictor(channels, 4 * priors_per_cell)

    def forward(self, level: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Map (B, C, H, W) to logits (B, A), offsets (B, A, 4) and the tower's (B, C, H, W)."""
        features = self.tower(level)
        logits = self.score(features).permute(0, 2, 3, 1).flatten(1)
        offsets = self.offset(features).permute(0, 2, 3, 1).unflatten(3, (-1, 4)).flatten(1, 3)
        return logits.float(), offsets.float(), features


class DetailMap(nn.Module):
    """The first stage's features at twice their resolution, with the backbone's finer edges."""

    def __init__(self, widths: list[int], channels: int) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(conv_block(width, channels, 1) for width in widths)
        self.merge = conv_block(channels, channels)

    def forward(self, features: Tensor, finer: Sequence[Tensor]) -> Tensor:
        """`finer` is empty where the backbone has no such map."""
        coarse, *fine = (f(x) for f, x in zip(self.laterals, (features, *finer), strict=True))
        if not fine:
            return self.merge(functional.interpolate(coarse, scale_factor=2))
        return self.merge(fine[0] + functional.interpolate(coarse, size=fine[0].shape[2:]))


class BoxHead(nn.Module):
    """Rescores and refines pooled proposals. It has no BatchNorm, which fails on one proposal."""

    def __init__(self, inputs: int, pool_size: int, channels: int, placed: bool) -> None:
        """With `placed`, it is told where in the pooled region the proposal lies."""
        super().__init__()
        self.place = Conv2d(4, channels, 1) if placed else None
        self.tower = nn.Sequential(
            Conv2d(inputs, channels, pool_size),
            Conv2d(channels, channels, 1, activation=nn.ReLU()),
        )
        self.score = _predictor(channels, 1)
        self.offset = _predictor(channels, 4)

    def forward(self, pooled: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """Map (K, C, pool_size, pool_size) and (K, 4) to logits (K,) and offsets (K, 4)."""
        hidden = self.tower[0](pooled)
        if self.place:
            hidden = hidden + self.place(expand_dims(places, [2, 3]))
        features = self.tower[1](hidden.relu())
        logits = squeeze_dims(self.score(features), [1, 2, 3])
        return logits.float(), squeeze_dims(self.offset(features), [2, 3]).float()


def _predictor(inputs: int, outputs: int, bias: float = 0.0) -> Conv2d:
    layer = Conv2d(inputs, outputs, 1)
    nn.init.normal_(layer.weight, std=0.01)
    assert layer.bias is not None
    nn.init.constant_(layer.bias, bias)
    return layer
