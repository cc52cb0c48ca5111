"""The second stage that gives each head a class. It never changes a box or a score."""

import torch
from torch import Tensor, nn

from wheatdet import layers
from wheatdet.models.neck import conv_block
from wheatdet.models.regions import rois_around
from wheatdet.models.structures import DenseOutput, Truth
from wheatdet.ops import RoIPool, squeeze_dims
from wheatdet.ops.boxes import sizes

_CHANNELS, _POOL_SIZE, _HIDDEN = 32, 4, 128
_PATCH = 4  # pixels
_JITTER = 0.08  # of a true box's side, so that it is as loose as a found one


class Classifier(nn.Module):
    """It also sees the pixels, because a detector learns to ignore colour, and a class may not."""

    def __init__(self, widths: list[int], stride: int, classes: int) -> None:
        super().__init__()
        self.stride = stride
        self.colour = nn.Sequential(
            nn.Conv2d(3, _CHANNELS // 2, _PATCH, _PATCH, _PATCH // 2 - 1),
            nn.ReLU(inplace=True),
            conv_block(_CHANNELS // 2, _CHANNELS, stride=2),
        )
        self.laterals = nn.ModuleList(conv_block(width, _CHANNELS, 1) for width in widths)
        self.merge = conv_block(_CHANNELS, _CHANNELS)
        self.pool = RoIPool(_POOL_SIZE, 1 / stride)
        self.head = nn.Sequential(
            layers.Conv2d(_CHANNELS, _HIDDEN, _POOL_SIZE, activation=nn.ReLU()),
            layers.Conv2d(_HIDDEN, classes, 1),
        )

    def appearance(self, images: Tensor, levels: list[Tensor]) -> Tensor:
        """The map that is pooled. It has the size of the first level."""
        pixels = images.permute(0, 3, 1, 2).float() / 64 - 2
        own, *others = (lateral(x) for lateral, x in zip(self.laterals, levels, strict=True))
        for other in (self.colour(pixels), *others):
            own = own + nn.functional.interpolate(other, size=own.shape[2:])
        return self.merge(own)

    def forward(self, appearance: Tensor, boxes: Tensor, image: Tensor) -> Tensor:
        """Map (K, 4) boxes of the images (K,) to logits (K, classes)."""
        pooled = self.pool(appearance, rois_around(boxes, image, self.stride))
        return squeeze_dims(self.head(pooled), [2, 3]).float()

    def loss(self, output: DenseOutput, truth: Truth) -> Tensor:
        assert truth.classes is not None
        image, head = (truth.classes >= 0).nonzero().unbind(1)
        boxes = truth.boxes[image, head]
        noise = torch.randn(boxes.shape).to(boxes.device)  # the CPU's generator follows the seed
        boxes = boxes + _JITTER * noise * sizes(boxes).repeat(1, 2)
        return layers.cross_entropy(
            self(output.appearance, boxes, image), truth.classes[image, head]
        )
