"""Non-maximum suppression over a batch, as one operator so that it exports with any batch size."""

import torch
from torch import Tensor
from torchvision.ops import nms

from wheatdet.ops import expand_dims


@torch.library.custom_op("wheatdet::nms_by_image", mutates_args=())
def nms_by_image(boxes: Tensor, scores: Tensor, iou: float) -> Tensor:
    """Indices of the boxes (K, 4) to keep. Row b of scores (B, K) is 0 outside image b."""
    kept = [boxes.new_zeros(0, dtype=torch.long)]
    for row in scores:
        (members,) = row.nonzero(as_tuple=True)
        kept.append(members[nms(boxes[members], row[members], iou)])
    return torch.cat(kept)


@nms_by_image.register_fake
def _(boxes: Tensor, scores: Tensor, iou: float) -> Tensor:
    return boxes.new_empty(torch.library.get_ctx().new_dynamic_size(), dtype=torch.long)


def batched_nms(
    boxes: Tensor, scores: Tensor, image_index: Tensor, batch: int, iou: float
) -> Tensor:
    """The rows that NMS keeps, by image and then by falling score. Nothing caps their number."""
    rows = expand_dims(torch.arange(batch, device=boxes.device), [1])
    ranks = scores.where(~scores.isnan(), 2.0)  # a fault must not be suppressed
    return nms_by_image(boxes, (rows == image_index) * ranks, iou)
