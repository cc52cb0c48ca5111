"""Layers and losses that stay finite and differentiable on empty input."""

from wheatdet.layers.conv import Conv2d
from wheatdet.layers.losses import binary_cross_entropy_with_logits, cross_entropy, smooth_l1_loss
from wheatdet.layers.tensors import cat

__all__ = ["Conv2d", "binary_cross_entropy_with_logits", "cat", "cross_entropy", "smooth_l1_loss"]
