"""SSD prior boxes, with the semantics of Paddle's PriorBox."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from wheatdet.ops.dims import expand_dims

VARIANCES = (0.1, 0.1, 0.2, 0.2)


def prior_box(
    feature_size: Sequence[int],
    image_size: Sequence[int],
    min_sizes: Sequence[float],
    max_sizes: Sequence[float] = (),
    aspect_ratios: Sequence[float] = (1.0,),
    variances: Sequence[float] = VARIANCES,
    flip: bool = False,
    clip: bool = False,
    step_w: float = 0.0,
    step_h: float = 0.0,
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
    *,
    device: torch.device | str | None = None,
    dtype: torch.dtype | None = None,
) -> tuple[Tensor, Tensor]:
    """Return boxes and variances, each (H, W, P, 4). Boxes are fractions of the image size."""
    if len(variances) != 4:
        raise ValueError(f"variances needs 4 values, not {len(variances)}")
    shapes = _cell_shapes(min_sizes, max_sizes, aspect_ratios, flip, min_max_aspect_ratios_order)
    (rows, columns), (height, width) = feature_size, image_size
    if step_w == 0 or step_h == 0:
        step_w, step_h = width / max(columns, 1), height / max(rows, 1)

    dtype = dtype or torch.get_default_dtype()
    exact = torch.promote_types(dtype, torch.float32)  # half precision cannot count cells
    halves = torch.tensor(shapes, device=device, dtype=exact) / 2
    x = expand_dims((torch.arange(columns, device=device, dtype=exact) + offset) * step_w, [0, 2])
    y = expand_dims((torch.arange(rows, device=device, dtype=exact) + offset) * step_h, [1, 2])
    corners = (
        (x - halves[:, 0]) / width,
        (y - halves[:, 1]) / height,
        (x + halves[:, 0]) / width,
        (y + halves[:, 1]) / height,
    )
    boxes = torch.stack(torch.broadcast_tensors(*corners), dim=-1).to(dtype)
    if clip:
        boxes = boxes.clamp(0, 1)
    return boxes, boxes.new_tensor(variances).expand_as(boxes)


class PriorBox(nn.Module):
    """The priors of one pyramid level, in pixels."""

    def __init__(
        self,
        stride: int,
        min_sizes: Sequence[float],
        max_sizes: Sequence[float] = (),
        aspect_ratios: Sequence[float] = (),
    ) -> None:
        super().__init__()
        self.stride = stride
        self.shapes = (tuple(min_sizes), tuple(max_sizes), tuple(aspect_ratios))
        self.per_cell = len(_cell_shapes(*self.shapes, flip=True, max_second=False))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Map (B, C, H, W) features to boxes and variances, each (H * W * per_cell, 4)."""
        boxes, variances = prior_box(
            features.shape[2:],
            (1, 1),  # dividing by 1 leaves pixels
            *self.shapes,
            flip=True,
            step_w=self.stride,
            step_h=self.stride,
            device=features.device,
            dtype=torch.float32,
        )
        return boxes.flatten(0, 2), variances.flatten(0, 2)


def _cell_shapes(
    min_sizes: Sequence[float],
    max_sizes: Sequence[float],
    aspect_ratios: Sequence[float],
    flip: bool,
    max_second: bool,
) -> list[tuple[float, float]]:
    """The (width, height) of each prior in one cell."""
    if not min_sizes or min(*min_sizes, *max_sizes, *aspect_ratios, 1) <= 0:
        raise ValueError("priors need at least one min size, and positive sizes and ratios")
    if max_sizes and len(max_sizes) != len(min_sizes):
        raise ValueError(f"{len(min_sizes)} min_sizes need as many max_sizes, not {len(max_sizes)}")
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]

    shapes = []
    for index, size in enumerate(min_sizes):
        group = [(size * math.sqrt(ratio), size / math.sqrt(ratio)) for ratio in ratios]
        if max_sizes:
            side = math.sqrt(size * max_sizes[index])
            group.insert(1 if max_second else len(group), (side, side))
        shapes += group
    return shapes
