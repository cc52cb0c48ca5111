"""The losses of the dense head."""

from dataclasses import dataclass

import torch
from torch import Tensor

from wheatdet import layers
from wheatdet.models.structures import DenseOutput, Matches
from wheatdet.ops.boxes import encode, generalized_iou


@dataclass(frozen=True)
class TaskAlignedLoss:
    """Cross-entropy against each match's quality, and GIoU weighted by it."""

    box_weight: float = 3.0

    def __call__(self, output: DenseOutput, matches: Matches) -> dict[str, Tensor]:
        total = matches.quality.sum().clamp(min=1)
        score = layers.binary_cross_entropy_with_logits(
            output.logits, matches.quality, reduction="sum"
        )
        giou_loss = (1 - generalized_iou(output.boxes, matches.gt_boxes)) * matches.quality
        return {"score": score / total, "box": self.box_weight * giou_loss.sum() / total}


@dataclass(frozen=True)
class MultiBoxLoss:
    """SSD's loss: cross-entropy on the matches and the hardest negatives, smooth L1 on offsets."""

    negatives_per_match: int = 3
    min_negatives: int = 8  # so that an image without heads still teaches

    def __call__(self, output: DenseOutput, matches: Matches) -> dict[str, Tensor]:
        positive = matches.quality > 0
        wanted = self.negatives_per_match * positive.sum(dim=1, keepdim=True)
        hardness = output.logits.detach().masked_fill(positive, -torch.inf)
        rank = hardness.argsort(dim=1, descending=True).argsort(dim=1)
        used = positive | (rank < wanted.clamp(min=self.min_negatives))
        score = layers.binary_cross_entropy_with_logits(
            output.logits[used], positive[used].float(), reduction="sum"
        )
        gt_offsets = encode(matches.gt_boxes, output.priors, output.variances)
        box = 4 * layers.smooth_l1_loss(output.offsets[positive], gt_offsets[positive])
        return {"score": score / positive.sum().clamp(min=1), "box": box}
