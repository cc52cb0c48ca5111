"""Matchers decide which true box, if any, each prior answers for."""

from dataclasses import dataclass

import torch
from torch import Tensor

from wheatdet.models.structures import DenseOutput, Matches, Truth
from wheatdet.ops import expand_dims
from wheatdet.ops.boxes import centres, iou


@dataclass(frozen=True)
class TaskAlignedMatcher:
    """Each true box takes the priors inside it that already score and fit it best (TOOD)."""

    top_k: int = 7
    score_power: float = 0.5
    iou_power: float = 4.0

    @torch.no_grad()
    def __call__(self, output: DenseOutput, truth: Truth) -> Matches:
        gt_boxes = expand_dims(truth.boxes, [2])
        overlap = iou(gt_boxes, expand_dims(output.boxes, [1]))  # (B, M, A)
        scores = expand_dims(output.logits.sigmoid(), [1])
        eligible = _holds_centre(gt_boxes, output.priors) & expand_dims(truth.valid, [2])
        alignment = scores**self.score_power * overlap**self.iou_power * eligible

        best = alignment.topk(min(self.top_k, alignment.shape[2]), dim=2).indices
        taken = torch.zeros_like(eligible).scatter(2, best, True) & eligible
        owner = (overlap * taken).argmax(dim=1, keepdim=True)  # a contested prior: the higher IoU
        taken &= torch.zeros_like(taken).scatter(1, owner, True)

        alignment = alignment * taken
        best_overlap = (overlap * taken).amax(dim=2, keepdim=True)
        quality = alignment / alignment.amax(dim=2, keepdim=True).clamp(min=1e-30) * best_overlap
        return Matches(truth.boxes.take_along_dim(owner.mT, dim=1), quality.amax(dim=1))


@dataclass(frozen=True)
class IouMatcher:
    """SSD's rule: every prior above an IoU threshold, and the best prior of every true box."""

    threshold: float = 0.5

    @torch.no_grad()
    def __call__(self, output: DenseOutput, truth: Truth) -> Matches:
        valid = expand_dims(truth.valid, [2])
        overlap = iou(expand_dims(truth.boxes, [2]), output.priors)  # (B, M, A)
        claim = overlap.scatter(2, overlap.argmax(dim=2, keepdim=True), 2.0) * valid
        strongest, owner = claim.max(dim=1)
        gt_boxes = truth.boxes.take_along_dim(expand_dims(owner, [2]), dim=1)
        return Matches(gt_boxes, (strongest >= self.threshold).float())


def _holds_centre(gt_boxes: Tensor, priors: Tensor) -> Tensor:
    """(B, M, A): priors centred in the box; the nearest ones for a box that lies between cells."""
    (x, y), (x1, y1, x2, y2) = centres(priors).unbind(-1), gt_boxes.unbind(-1)
    beyond = torch.maximum(torch.maximum(x1 - x, x - x2), torch.maximum(y1 - y, y - y2))
    return beyond <= beyond.amin(dim=2, keepdim=True).clamp(min=0)
