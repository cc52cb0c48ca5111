"""What the parts of a detector pass to each other. B images, A priors, M true boxes at most."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor


class Truth(NamedTuple):
    boxes: Tensor  # (B, M, 4), padded; M is at least 1
    valid: Tensor  # (B, M), false for padding


@dataclass(frozen=True)
class DenseOutput:
    logits: Tensor  # (B, A)
    offsets: Tensor  # (B, A, 4)
    boxes: Tensor  # (B, A, 4), the decoded offsets
    priors: Tensor  # (A, 4)
    variances: Tensor  # (A, 4)
    steps: Tensor  # (A, 2), from a prior's index to its twin's in the next column and row
    features: Tensor  # (B, C, H, W), the finest level after the head's convolutions


@dataclass(frozen=True)
class Matches:
    gt_boxes: Tensor  # (B, A, 4), the box that each prior should predict
    quality: Tensor  # (B, A), the score that it should predict; 0 for background


Matcher = Callable[[DenseOutput, Truth], Matches]
Loss = Callable[[DenseOutput, Matches], dict[str, Tensor]]


@dataclass(frozen=True)
class Objective:
    matcher: Matcher
    loss: Loss

    def __call__(self, output: DenseOutput, truth: Truth) -> dict[str, Tensor]:
        return self.loss(output, self.matcher(output, truth))
