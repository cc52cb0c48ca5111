"""From boxes in pixels to the regions that RoI pooling takes."""

import torch
from torch import Tensor

from wheatdet.ops import expand_dims
from wheatdet.ops.boxes import centres, sizes


def rois_around(boxes: Tensor, image: Tensor, stride: int, context: float = 1.0) -> Tensor:
    """(K, 5), each `context` times as wide as its box (K, 4) in the image (K,)."""
    # A RoI's corners are cell indices, and cell i is centred half a stride past i * stride.
    centre, half = centres(boxes) - stride / 2, sizes(boxes) * context / 2
    regions = torch.cat([centre - half, centre + half], dim=1).clamp(min=0)
    regions = regions.where(regions < torch.inf, 0.0)  # an overflow shows in the boxes anyway
    return torch.cat([expand_dims(image, [1]).float(), regions], dim=1)
