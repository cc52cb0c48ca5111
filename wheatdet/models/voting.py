"""Box voting: several cells see each head, and their mean box is better than the best one's."""

import torch
from torch import Tensor

from wheatdet.models.structures import DenseOutput
from wheatdet.ops import expand_dims
from wheatdet.ops.boxes import iou

_REACH = 2  # cells on each side; polling all boxes would cost the square of their number
_SAME_HEAD_IOU = 0.5


def voted_boxes(output: DenseOutput, image: Tensor, prior: Tensor) -> Tensor:
    """For each of K priors, the mean of the boxes around it that agree, weighted by score."""
    reach = torch.arange(-_REACH, _REACH + 1, device=prior.device)
    across, down = (expand_dims(step, [1]) * reach for step in output.steps[prior].unbind(1))
    around = (expand_dims(across, [1]) + expand_dims(down, [2])).flatten(1)
    around, priors = around + expand_dims(prior, [1]), output.logits.shape[1]
    # Cells past the end of a row wrap to the far side of the image, where no box agrees.
    exists = (around >= 0) & (around < priors)
    voters = around * exists + expand_dims(image, [1]) * priors
    boxes, scores = output.boxes.flatten(0, 1)[voters], output.logits.flatten()[voters].sigmoid()
    own = expand_dims(output.boxes[image, prior], [1])
    weights = expand_dims(scores**2 * (exists & (iou(own, boxes) > _SAME_HEAD_IOU)), [2])
    shift = (weights * (boxes - own)).sum(dim=1) / weights.sum(dim=1).clamp(min=1e-9)
    return own[:, 0] + shift
