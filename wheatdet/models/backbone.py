"""A timm backbone, cut to the strides that the pyramid uses."""

import math
from contextlib import suppress
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from wheatdet.errors import UserError
from wheatdet.models.pruning import narrow
from wheatdet.plugins import import_plugin, named_plugins

# How vision transformers and Swin transformers are told to take any image size.
_ANY_SIZE: tuple[dict[str, Any], ...] = ({"dynamic_img_size": True}, {"strict_img_size": False})


class Backbone(nn.Module):
    """Maps (B, H, W, 3) RGB images, valued 0 to 255, to one feature map for each of `strides`."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        name: str,
        finest: int,
        coarsest: int,
        pretrained: bool,
        widths: dict[str, int] | None = None,
    ) -> None:
        super().__init__()
        _require_registered(name)
        outline = _features(name, pretrained=False).feature_info
        stages = dict(zip(outline.reduction(), outline.out_indices, strict=True))
        self.patch = None
        if len(stages) == 1 and (patch := min(stages)).bit_count() > 1:
            # Pictures are resized so that a patch of 14 pixels covers 16 of theirs.
            self.patch, stages = patch, {2 ** round(math.log2(patch)): stages[patch]}
        self.strides = sorted(s for s in stages if finest <= s <= coarsest and s.bit_count() == 1)
        if not self.strides:
            raise UserError(
                f"{name} has strides {sorted(stages)}; the pyramid needs a power of two "
                f"from {finest} to {coarsest}."
            )
        self.body = _features(name, pretrained, out_indices=[stages[s] for s in self.strides])
        _drop_unused_blocks(self.body)
        narrow(self.body, widths or {})
        self.channels_last_output = getattr(self.body, "output_fmt", None) == "NHWC"
        for key in ("mean", "std"):
            self.register_buffer(key, torch.tensor(self.body.pretrained_cfg[key]) * 255)
        with torch.no_grad():
            self.channels = [level.shape[1] for level in self.eval()(torch.zeros(1, 64, 64, 3))]
        self.train()

    def forward(self, images: Tensor) -> list[Tensor]:
        # Whole rows at once: broadcasting over an axis of 3 costs a sixth of an 8-bit pass.
        width = images.shape[2]
        rows = (images.flatten(2).float() - self.mean.repeat(width)) / self.std.repeat(width)
        pixels = rows.unflatten(2, (width, 3)).permute(0, 3, 1, 2)
        if self.patch:
            stride = self.strides[0]
            cells = [(side + stride - 1) // stride for side in pixels.shape[2:]]
            padding = (0, cells[1] * stride - width, 0, cells[0] * stride - pixels.shape[2])
            size = [n * self.patch for n in cells]
            pixels = functional.interpolate(functional.pad(pixels, padding), size, mode="bilinear")
        levels = self.body(pixels)
        return [x.permute(0, 3, 1, 2) if self.channels_last_output else x for x in levels]


def _require_registered(name: str) -> None:
    """Only names that timm already knows: a hub address in a model file must fetch nothing."""
    for plugin in named_plugins():
        import_plugin(plugin)
    if ":" in name or not timm.is_model(name):
        raise UserError(
            f"The backbone {name!r} is not a timm model. If a module of yours registers it, "
            "name that module in the WHEATDET_PLUGINS environment variable."
        )


def _features(name: str, pretrained: bool, **options: Any) -> Any:
    try:
        config = timm.get_pretrained_cfg(name)
        if not (config and config.fixed_input_size):
            return timm.create_model(name, pretrained, features_only=True, **options)
        for any_size in _ANY_SIZE:
            with suppress(TypeError):
                return timm.create_model(
                    name, pretrained, features_only=True, **options, **any_size
                )
    except (RuntimeError, OSError) as error:
        raise UserError(f"timm could not provide the backbone {name}: {error}") from error
    raise UserError(f"The backbone {name} takes only one image size; choose another.")


def _drop_unused_blocks(body: Any) -> None:
    """MobileNets and EfficientNets run every stage, and a wide convolution for the classifier."""
    last_stage = body.feature_info.get_dicts()[-1].get("stage")
    if last_stage and hasattr(body, "blocks"):
        body.blocks = body.blocks[:last_stage]
        if [type(block).__name__ for block in body.blocks[-1]] == ["ConvBnAct"]:
            body.blocks[-1] = nn.Identity()
