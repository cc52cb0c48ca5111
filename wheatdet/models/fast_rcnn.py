"""The two-stage detector: the SSD head proposes, and a box head rescores and refines."""

import torch
from torch import Tensor

from wheatdet import layers
from wheatdet.models.architecture import SCORE_FLOOR, Architecture
from wheatdet.models.heads import BoxHead, DetailMap
from wheatdet.models.nms import batched_nms
from wheatdet.models.regions import rois_around
from wheatdet.models.ssd import SSD, scores_of
from wheatdet.models.structures import DenseOutput, Objective, Truth
from wheatdet.models.voting import voted_boxes
from wheatdet.ops import RoIPool, expand_dims
from wheatdet.ops.boxes import decode, generalized_iou, iou, sizes
from wheatdet.ops.priors import VARIANCES

_RIVAL_IOU = 0.7  # loose: suppression at this leaves several boxes on a head
_CONTEXT = 1.2  # the pooled region over the proposal: a box cannot grow into what it cannot see
_TRAINING_PROPOSALS = 64  # for each image; at inference there is no limit
_FEWEST_PROPOSALS, _FAINT = 8, 0.05  # weaker ones are nearly all background
_MATCH_IOU, _WORTHLESS_IOU = 0.5, 0.45
_PLACE_UNIT = 8  # brings a place to about unit size
_BOX_WEIGHT = 2.0


class FastRCNN(SSD):
    """With a detail map it refines the SSD's finished boxes. Without, it thins rivals itself."""

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        second = architecture.second_stage
        assert second
        super().__init__(architecture, pretrained, finer := 2 if second.detail else 1)
        widths = [architecture.channels, *self.backbone.channels[: self.finer_maps]]
        self.detail = DetailMap(widths, second.detail) if second.detail else None
        self.pool_stride = self.strides[0] // finer
        self.pool = RoIPool(second.pool_size, 1 / self.pool_stride)
        inputs = second.detail or architecture.channels
        self.box_head = BoxHead(inputs, second.pool_size, second.channels, bool(second.detail))

    def detect(self, output: DenseOutput) -> tuple[Tensor, Tensor, Tensor]:
        nms_iou = self.architecture.nms_iou
        image, prior, first_scores = self.propose(output, nms_iou if self.detail else _RIVAL_IOU)
        logits, boxes = self.refine(output, self._proposals(output, image, prior), image)
        scores = (first_scores * scores_of(logits)).sqrt()
        scores = scores * (scores >= SCORE_FLOOR)  # NMS passes over a score of 0
        nms_iou = _RIVAL_IOU if self.detail else nms_iou
        keep = batched_nms(boxes, scores, image, output.logits.shape[0], nms_iou)
        return boxes[keep], scores[keep], image[keep]

    def losses(self, output: DenseOutput, truth: Truth, objective: Objective) -> dict[str, Tensor]:
        proposals, image = self._training_proposals(output)
        logits, boxes = self.refine(output, proposals, image)
        overlap = iou(expand_dims(proposals, [1]), truth.boxes[image]) * truth.valid[image]
        best, owner = overlap.max(dim=1)
        matched, gt_boxes = best >= _MATCH_IOU, truth.boxes[image, owner]
        giou_loss = (1 - generalized_iou(boxes, gt_boxes)) * matched
        # The score learns how well the refined box fits, so that tight boxes rank first.
        fit = iou(boxes.detach(), gt_boxes) * truth.valid[image, owner]
        quality = (2 * (fit - _WORTHLESS_IOU)).clamp(0, 1)
        return super().losses(output, truth, objective) | {
            "roi_score": layers.binary_cross_entropy_with_logits(logits, quality),
            "roi_box": _BOX_WEIGHT * giou_loss.sum() / matched.sum().clamp(min=1),
        }

    def refine(
        self, output: DenseOutput, proposals: Tensor, image: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Map (K, 4) proposals of the images (K,) to logits (K,) and boxes (K, 4)."""
        features, stride = output.features, self.pool_stride
        if self.detail:
            features = self.detail(features, output.maps[: self.finer_maps])
        rois = rois_around(proposals, image, stride, _CONTEXT)
        # Pooling rounds a region to whole cells, by as much as the head is to correct.
        rounded = (rois[:, 1:] / stride + 0.5).floor() * stride + stride / 2
        places = _PLACE_UNIT * (proposals - rounded) / sizes(proposals).repeat(1, 2).clamp(min=4)
        logits, offsets = self.box_head(self.pool(features, rois), places)
        return logits, decode(offsets, proposals, offsets.new_tensor(VARIANCES))

    def _proposals(self, output: DenseOutput, image: Tensor, prior: Tensor) -> Tensor:
        return voted_boxes(output, image, prior) if self.detail else output.boxes[image, prior]

    @torch.no_grad()
    def _training_proposals(self, output: DenseOutput) -> tuple[Tensor, Tensor]:
        """Each image's best-scoring boxes, with rivals, which give it more to learn from."""
        logits, prior = output.logits.topk(min(4 * _TRAINING_PROPOSALS, output.logits.shape[1]))
        batch, candidates = prior.shape
        image = torch.arange(batch, device=prior.device).repeat_interleave(candidates)
        boxes = output.boxes[image, prior := prior.flatten()]
        # A diverged run should reach the loss check, which names its images.
        scores = logits.flatten().sigmoid().nan_to_num(0) * boxes.isfinite().all(dim=1)
        keep = batched_nms(boxes.nan_to_num(0, 0, 0), scores, image, batch, _RIVAL_IOU)
        rank = torch.arange(len(keep), device=keep.device) - torch.searchsorted(
            image[keep], image[keep]
        )
        keep = keep[
            (rank < _TRAINING_PROPOSALS) & ((rank < _FEWEST_PROPOSALS) | (scores[keep] > _FAINT))
        ]
        return self._proposals(output, image[keep], prior[keep]), image[keep]
