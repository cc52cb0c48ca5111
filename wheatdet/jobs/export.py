"""The ONNX graph for other programs, in which one threshold counts as `count` does.

The graph keeps three outputs and one threshold, so it cannot hand out each image's own. It moves
the image's scores instead, so that those which pass its own threshold pass the common one.
"""

import torch
from torch import Tensor, nn

from wheatdet.data.images.reading import PADDING_COLOUR
from wheatdet.export.onnx_graph import export_graph
from wheatdet.models.architecture import SCORE_FLOOR
from wheatdet.models.build import load_detector
from wheatdet.models.model_file import ModelFile, ModelInfo
from wheatdet.models.threshold_rule import COUNTED_SCORES, HIGHEST_FACTOR, ThresholdRule
from wheatdet.ops import expand_dims

_APART = 1e-4  # keeps an image's threshold off the scores that stay in place


def counting_graph(model: ModelFile) -> bytes:
    network: nn.Module = load_detector(model)
    if rule := model.info.threshold_rule:
        network = AtOneThreshold(network, model.info, rule).eval()
    return export_graph(model, network).SerializeToString()


class AtOneThreshold(nn.Module):
    """The detector, with each image's scores stretched linearly on both sides of its threshold."""

    def __init__(self, detector: nn.Module, info: ModelInfo, rule: ThresholdRule) -> None:
        super().__init__()
        self.detector, self.head_px, self.rule = detector, info.head_px, rule
        self.threshold, wda = info.thresholds["count"], info.thresholds["wda"]
        lowest, highest = (self.threshold * x for x in (rule.lowest_factor, HIGHEST_FACTOR))
        # Scores beyond these stay, so the WDA threshold keeps its meaning unless it is in the way.
        self.low = wda if wda < lowest else SCORE_FLOOR
        self.high = wda if wda > highest else 1.0

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        boxes, scores, image_index, *classes = self.detector(images)
        own = self.threshold * self._factors(images, scores, image_index)
        own = own.clamp(self.low + _APART, self.high - _APART)[image_index]
        end = torch.where(scores < own, self.low, self.high)
        moved = self.threshold + (scores - own) * (end - self.threshold) / (end - own)
        moved = moved.where((scores > self.low) & (scores < self.high), scores)
        return boxes, moved, image_index, *classes

    def _factors(self, images: Tensor, scores: Tensor, image_index: Tensor) -> Tensor:
        """`ThresholdRule.factor` of each image, (B,). Padding is not ground."""
        ground = (images.float() - torch.tensor(PADDING_COLOUR)).abs().sum(3).clamp(max=1)
        room, rule = ground.sum((1, 2)) / self.head_px**2, self.rule
        prior, usual = (
            (rule.prior_cover * room).round().clamp(min=rule.fewest_prior),
            rule.usual_score,
        )
        in_image = expand_dims(torch.arange(images.shape[0]), [1]) == image_index
        own = in_image * scores * (scores >= COUNTED_SCORES)
        typical = (own.square().sum(1) + prior * usual**2) / (own.sum(1) + prior * usual)
        factors = ((typical / usual) ** rule.power).clamp(rule.lowest_factor, HIGHEST_FACTOR)
        return (1000 * factors).round() / 1000
