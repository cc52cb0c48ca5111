"""A slow detector for the bundled models to learn from: DINOv2, with a small network's detail.

DINOv2 knows far more kinds of picture than a ResNet, but its patches are too coarse for a tight
box. So the first layers of a trained detector, which do not learn, add a finer map.
"""

from typing import Any

import torch
from torch import Tensor, nn

from recipes.stages import FIRST
from wheatdet.models.architecture import Architecture
from wheatdet.models.backbone import Backbone
from wheatdet.models.model_file import read_model
from wheatdet.models.muon import Muon
from wheatdet.models.neck import FeaturePyramid
from wheatdet.models.ssd import SSD

_BLOCKS, _FROZEN_BLOCKS = 10, 3
_TOP_RATE, _RATE_DECAY = 0.04, 0.85  # of the last block over the head, and from block to block
_UNFOLDED = 64  # channels that each quarter of a patch gets


class TwoBackbones(nn.Module):
    def __init__(self, coarse: Backbone, pretrained: bool) -> None:
        super().__init__()
        self.coarse, self.fine = coarse, Backbone("resnet18", 8, 8, False).requires_grad_(False)
        if pretrained:
            weights = read_model(FIRST).weights
            self.fine.load_state_dict(
                {x: torch.tensor(weights[f"backbone.{x}"]) for x in self.fine.state_dict()}
            )
        transformer: Any = coarse.requires_grad_(False).body.model
        transformer.blocks, coarse.body.out_indices = transformer.blocks[:_BLOCKS], [_BLOCKS - 1]
        for depth, block in enumerate(transformer.blocks[_FROZEN_BLOCKS:][::-1]):
            for parameter in block.requires_grad_().parameters():
                parameter.rate = _TOP_RATE * _RATE_DECAY**depth
        width = coarse.channels[0]
        self.norm = nn.BatchNorm2d(width)
        self.unfold = nn.Sequential(nn.Conv2d(width, 4 * _UNFOLDED, 1), nn.PixelShuffle(2))
        self.channels = [self.fine.channels[0] + _UNFOLDED, width]

    def forward(self, images: Tensor) -> list[Tensor]:
        (fine,), (coarse,) = self.fine.eval()(images), self.coarse(images)
        coarse = self.norm(coarse.contiguous(memory_format=torch.channels_last))
        unfolded = self.unfold(coarse)[:, :, : fine.shape[2], : fine.shape[3]]
        return [torch.cat([fine, unfolded], dim=1), coarse]


class Teacher(SSD):
    def __init__(self, architecture: Architecture, pretrained: bool) -> None:
        super().__init__(architecture, pretrained)
        both: Any = TwoBackbones(self.backbone, pretrained)
        self.backbone = both
        self.neck = FeaturePyramid([8, 16], both.channels, architecture.channels, 8, 16)


def optimizer(groups: list[dict[str, Any]], lr: float, weight_decay: float) -> Muon:
    """Muon for the new layers, and AdamW at far lower rates for the transformer."""
    split = [
        group | {"params": own} | ({"lr": lr * rate, "use_fallback": True} if rate else {})
        for group in groups
        for rate in sorted({getattr(x, "rate", 0) for x in group["params"]})
        if (own := [x for x in group["params"] if getattr(x, "rate", 0) == rate])
    ]
    return Muon(split, lr=lr, weight_decay=weight_decay, nesterov=True, betas=(0.9, 0.99))
