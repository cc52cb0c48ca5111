"""The layers that turn features into scores and box offsets."""

import math

from torch import Tensor, nn

from wheatdet.layers import Conv2d
from wheatdet.models.neck import conv_block
from wheatdet.ops import squeeze_dims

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


class BoxHead(nn.Module):
    """Rescores and refines pooled proposals. It has no BatchNorm, which fails on one proposal."""

    def __init__(self, inputs: int, pool_size: int, channels: int) -> None:
        super().__init__()
        self.tower = nn.Sequential(
            Conv2d(inputs, channels, pool_size, activation=nn.ReLU()),
            Conv2d(channels, channels, 1, activation=nn.ReLU()),
        )
        self.score = _predictor(channels, 1)
        self.offset = _predictor(channels, 4)

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """Map (K, C, pool_size, pool_size) to logits (K,) and offsets (K, 4)."""
        features = self.tower(pooled)
        logits = squeeze_dims(self.score(features), [1, 2, 3])
        return logits.float(), squeeze_dims(self.offset(features), [2, 3]).float()


def _predictor(inputs: int, outputs: int, bias: float = 0.0) -> Conv2d:
    layer = Conv2d(inputs, outputs, 1)
    nn.init.normal_(layer.weight, std=0.01)
    assert layer.bias is not None
    nn.init.constant_(layer.bias, bias)
    return layer
