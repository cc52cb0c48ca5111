"""The single-stage detector."""

from torch import Tensor, nn

from wheatdet.layers import cat
from wheatdet.models.architecture import SCORE_FLOOR, Architecture
from wheatdet.models.backbone import Backbone
from wheatdet.models.heads import DenseHead
from wheatdet.models.neck import FeaturePyramid
from wheatdet.models.structures import DenseOutput, Objective, Truth
from wheatdet.models.suppression import survivors
from wheatdet.ops import PriorBox
from wheatdet.ops.boxes import decode


class SSD(nn.Module):
    """Images are (B, H, W, 3) RGB, valued 0 to 255, of any size."""

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture = architecture
        levels = sorted(architecture.levels, key=lambda level: level.stride)
        self.strides = [level.stride for level in levels]
        self.backbone = Backbone(
            architecture.backbone, self.strides[0], architecture.backbone_stride, pretrained
        )
        self.neck = FeaturePyramid(
            self.backbone.strides,
            self.backbone.channels,
            architecture.channels,
            finest=self.strides[0],
            coarsest=max(architecture.neck_stride, self.strides[-1]),
        )
        priors = [PriorBox(x.stride, x.min_sizes, x.max_sizes, x.aspect_ratios) for x in levels]
        self.priors = nn.ModuleList(priors)
        self.heads = nn.ModuleList(
            DenseHead(architecture.channels, architecture.head_depth, prior.per_cell)
            for prior in priors
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the boxes (K, 4), scores (K,) and image indices (K,) of the whole batch."""
        return self.propose(self.dense(images), SCORE_FLOOR, self.architecture.nms_iou)

    def losses(self, output: DenseOutput, truth: Truth, objective: Objective) -> dict[str, Tensor]:
        return objective(output, truth)

    def pyramid(self, images: Tensor) -> dict[int, Tensor]:
        return self.neck(self.backbone(images))

    def dense(self, images: Tensor) -> DenseOutput:
        """A prediction for every prior."""
        pyramid = self.pyramid(images)
        levels = [
            (*head(pyramid[stride]), *prior(pyramid[stride]))
            for stride, head, prior in zip(self.strides, self.heads, self.priors, strict=True)
        ]
        logits, level_offsets, features, level_priors, level_variances = zip(*levels, strict=True)
        offsets, priors, variances = cat(level_offsets, 1), cat(level_priors), cat(level_variances)
        boxes = decode(offsets, priors, variances)
        return DenseOutput(cat(logits, 1), offsets, boxes, priors, variances, features[0])

    @staticmethod
    def propose(output: DenseOutput, floor: float, iou: float) -> tuple[Tensor, Tensor, Tensor]:
        scores = output.logits.sigmoid()
        image, prior = (scores >= floor).nonzero().unbind(1)
        return survivors(
            output.boxes[image, prior], scores[image, prior], image, scores.shape[0], iou
        )
