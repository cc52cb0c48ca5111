"""What the parts of a detector pass to each other. B images, A priors, M true boxes at most."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor, nn


class Truth(NamedTuple):
    boxes: Tensor  # (B, M, 4), padded; M is at least 1
    valid: Tensor  # (B, M), false for padding
    classes: Tensor | None = None  # (B, M), places in the model's classes; -1 where unknown


@dataclass(frozen=True)
class DenseOutput:
    logits: Tensor  # (B, A)
    offsets: Tensor  # (B, A, 4)
    boxes: Tensor  # (B, A, 4), the decoded offsets
    priors: Tensor  # (A, 4)
    variances: Tensor  # (A, 4)
    steps: Tensor  # (A, 2), from a prior's index to its twin's in the next column and row
    features: Tensor  # (B, C, H, W), the finest level after the head's convolutions
    domains: Tensor | None = None  # (B,), in training: each image's place in `domain_names`
    domain_names: Sequence[str] = ()
    maps: Sequence[Tensor] = ()  # the backbone's, finest first
    appearance: Tensor | None = None  # (B, C, H, W), which the classifier pools


@dataclass(frozen=True)
class Matches:
    gt_boxes: Tensor  # (B, A, 4), the box that each prior should predict
    quality: Tensor  # (B, A), the score that it should predict; 0 for background


Matcher = Callable[[DenseOutput, Truth], Matches]
Loss = Callable[[DenseOutput, Matches], dict[str, Tensor]]


class Objective(nn.Module):
    """A matcher or a loss that is a Module is trained and saved with the detector."""

    def __init__(self, matcher: Matcher, loss: Loss) -> None:
        super().__init__()
        self.matcher, self.loss = matcher, loss

    def forward(self, output: DenseOutput, truth: Truth) -> dict[str, Tensor]:
        return self.loss(output, self.matcher(output, truth))
