"""The single-stage detector."""

import torch
from torch import Tensor, nn

from wheatdet.layers import cat
from wheatdet.models.architecture import SCORE_FLOOR, Architecture
from wheatdet.models.backbone import Backbone
from wheatdet.models.classifier import Classifier
from wheatdet.models.detector import Detector
from wheatdet.models.heads import DenseHead
from wheatdet.models.neck import FeaturePyramid
from wheatdet.models.nms import batched_nms
from wheatdet.models.structures import DenseOutput, Objective, Truth
from wheatdet.models.voting import voted_boxes
from wheatdet.ops import PriorBox
from wheatdet.ops.boxes import decode


class SSD(Detector):
    def __init__(
        self, architecture: Architecture, pretrained: bool = False, finer: int = 1
    ) -> None:
        """With `finer`, the backbone also gives maps that many times finer than the pyramid."""
        super().__init__()
        self.architecture = architecture
        levels = sorted(architecture.levels, key=lambda level: level.stride)
        self.strides = [level.stride for level in levels]
        self.backbone = Backbone(
            architecture.backbone,
            self.strides[0] // finer,
            architecture.backbone_stride,
            pretrained,
            architecture.block_widths,
        )
        self.finer_maps = sum(x < self.strides[0] for x in self.backbone.strides)
        self.neck = FeaturePyramid(
            self.backbone.strides[self.finer_maps :],
            self.backbone.channels[self.finer_maps :],
            architecture.channels,
            finest=self.strides[0],
            coarsest=max(architecture.neck_stride, self.strides[-1]),
        )
        priors = [PriorBox(x.stride, x.min_sizes, x.max_sizes, x.aspect_ratios) for x in levels]
        self.priors = nn.ModuleList(priors)
        self.per_cell = [prior.per_cell for prior in priors]
        self.heads = nn.ModuleList(
            DenseHead(architecture.channels, architecture.head_depth, n) for n in self.per_cell
        )
        self.classifier = None
        if architecture.classes:
            widths = [architecture.channels, *self.backbone.channels[self.finer_maps :]]
            self.classifier = Classifier(widths, self.strides[0], len(architecture.classes))

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        boxes, scores, image = self.detect(output := self.dense(images))
        if not self.classifier:
            return boxes, scores, image
        return boxes, scores, image, self.classifier(output.appearance, boxes, image).argmax(dim=1)

    def detect(self, output: DenseOutput) -> tuple[Tensor, Tensor, Tensor]:
        image, prior, scores = self.propose(output, self.architecture.nms_iou)
        return voted_boxes(output, image, prior), scores, image

    def losses(self, output: DenseOutput, truth: Truth, objective: Objective) -> dict[str, Tensor]:
        parts = objective(output, truth)
        return parts | {"class": self.classifier.loss(output, truth)} if self.classifier else parts

    def dense(self, images: Tensor) -> DenseOutput:
        maps = self.backbone(images)
        pyramid = self.neck(coarse := maps[self.finer_maps :])
        levels = [
            (*head(pyramid[stride]), *prior(pyramid[stride]))
            for stride, head, prior in zip(self.strides, self.heads, self.priors, strict=True)
        ]
        logits, level_offsets, features, level_priors, level_variances = zip(*levels, strict=True)
        offsets, priors, variances = cat(level_offsets, 1), cat(level_priors), cat(level_variances)
        boxes = decode(offsets, priors, variances)
        steps = cat([_steps(*level) for level in zip(features, self.per_cell, strict=True)])
        own = (cat(logits, 1), offsets, boxes, priors, variances, steps, features[0])
        seen = self.classifier.appearance(images, [own[-1], *coarse]) if self.classifier else None
        return DenseOutput(*own, maps=maps, appearance=seen)

    @staticmethod
    def propose(output: DenseOutput, iou: float) -> tuple[Tensor, Tensor, Tensor]:
        """The image indices, prior indices and scores, each (K,), of what NMS keeps."""
        dense_scores = scores_of(output.logits)
        image, prior = (~(dense_scores < SCORE_FLOOR)).nonzero().unbind(1)
        scores = dense_scores[image, prior]
        keep = batched_nms(output.boxes[image, prior], scores, image, dense_scores.shape[0], iou)
        return image[keep], prior[keep], scores[keep]


def scores_of(logits: Tensor) -> Tensor:
    """NaN where the network overflowed. It passes the floor and NMS, so that the caller sees it."""
    return logits.sigmoid().where(logits.abs() < torch.inf, torch.nan)


def _steps(level: Tensor, per_cell: int) -> Tensor:
    rows, columns = level.shape[2:]
    across = level.new_full((rows * columns * per_cell,), per_cell, dtype=torch.long)
    return torch.stack([across, across * columns], dim=1)
