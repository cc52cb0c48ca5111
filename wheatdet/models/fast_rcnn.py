"""The two-stage detector: the SSD head proposes, and a box head rescores and refines."""

import torch
from torch import Tensor

from wheatdet import layers
from wheatdet.models.architecture import SCORE_FLOOR, Architecture
from wheatdet.models.heads import BoxHead
from wheatdet.models.nms import batched_nms
from wheatdet.models.regions import rois_around
from wheatdet.models.ssd import SSD, scores_of
from wheatdet.models.structures import DenseOutput, Objective, Truth
from wheatdet.ops import RoIPool, expand_dims
from wheatdet.ops.boxes import decode, generalized_iou, iou
from wheatdet.ops.priors import VARIANCES

_PROPOSAL_IOU = 0.7  # loose, so that the second stage has rivals to choose between
_CONTEXT = 1.2  # the pooled region over the proposal: a box cannot grow into what it cannot see
_TRAINING_PROPOSALS = 64  # for each image; at inference there is no limit
_MATCH_IOU = 0.5
_BOX_WEIGHT = 2.0


class FastRCNN(SSD):
    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__(architecture, pretrained)
        second = architecture.second_stage
        assert second
        self.pool = RoIPool(second.pool_size, 1 / self.strides[0])
        self.box_head = BoxHead(architecture.channels, second.pool_size, second.channels)

    def detect(self, output: DenseOutput) -> tuple[Tensor, Tensor, Tensor]:
        image, prior, first_scores = self.propose(output, _PROPOSAL_IOU)
        logits, boxes = self.refine(output.features, output.boxes[image, prior], image)
        scores = (first_scores * scores_of(logits)).sqrt()
        scores = scores * (scores >= SCORE_FLOOR)  # NMS passes over a score of 0
        keep = batched_nms(boxes, scores, image, output.logits.shape[0], self.architecture.nms_iou)
        return boxes[keep], scores[keep], image[keep]

    def losses(self, output: DenseOutput, truth: Truth, objective: Objective) -> dict[str, Tensor]:
        proposals, image = self._training_proposals(output)
        logits, boxes = self.refine(output.features, proposals, image)
        overlap = iou(expand_dims(proposals, [1]), truth.boxes[image]) * truth.valid[image]
        best, owner = overlap.max(dim=1)
        matched = best >= _MATCH_IOU
        giou_loss = (1 - generalized_iou(boxes, truth.boxes[image, owner])) * matched
        # The score learns how well the proposal fits, so that NMS prefers the better box.
        quality = (2 * best - 0.5).clamp(0, 1)
        return super().losses(output, truth, objective) | {
            "roi_score": layers.binary_cross_entropy_with_logits(logits, quality),
            "roi_box": _BOX_WEIGHT * giou_loss.sum() / matched.sum().clamp(min=1),
        }

    def refine(self, features: Tensor, proposals: Tensor, image: Tensor) -> tuple[Tensor, Tensor]:
        """Map (K, 4) proposals of the images (K,) to logits (K,) and boxes (K, 4)."""
        rois = rois_around(proposals, image, self.strides[0], _CONTEXT)
        logits, offsets = self.box_head(self.pool(features, rois))
        return logits, decode(offsets, proposals, offsets.new_tensor(VARIANCES))

    @torch.no_grad()
    def _training_proposals(self, output: DenseOutput) -> tuple[Tensor, Tensor]:
        """Each image's best-scoring boxes, whatever their score, as inference would thin them."""
        logits, prior = output.logits.topk(min(4 * _TRAINING_PROPOSALS, output.logits.shape[1]))
        boxes = output.boxes.take_along_dim(expand_dims(prior, [2]), dim=1).flatten(0, 1)
        batch, candidates = prior.shape
        image = torch.arange(batch, device=prior.device).repeat_interleave(candidates)
        # A diverged run should reach the loss check, which names its images.
        scores = logits.flatten().sigmoid().nan_to_num(0) * boxes.isfinite().all(dim=1)
        keep = batched_nms(boxes.nan_to_num(0, 0, 0), scores, image, batch, _PROPOSAL_IOU)
        boxes, image = boxes[keep], image[keep]
        rank = torch.arange(len(image), device=image.device) - torch.searchsorted(image, image)
        return boxes[rank < _TRAINING_PROPOSALS], image[rank < _TRAINING_PROPOSALS]
