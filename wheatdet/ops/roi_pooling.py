"""Fast R-CNN's RoI max pooling, as the custom operator `wheatdet::roi_pool`."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from wheatdet.ops.kernels import REFERENCE, kernels_for

_FEATURE_TYPES = (torch.float32, torch.float64, torch.float16, torch.bfloat16)


def roi_pool(
    input: Tensor, rois: Tensor, output_size: int | Sequence[int], spatial_scale: float = 1.0
) -> Tensor:
    """Pool (N, C, H, W) features over (K, 5) RoIs, each `batch, x1, y1, x2, y2`.

    Returns (K, C, *output_size), in the input's memory layout. Under autocast nothing is cast:
    a maximum is exact in any precision, and the RoIs must keep theirs.
    """
    rows, columns = (output_size, output_size) if isinstance(output_size, int) else output_size
    with_argmax = torch.is_grad_enabled() and input.requires_grad
    return roi_pool_op(input, rois, rows, columns, spatial_scale, with_argmax)[0]


class RoIPool(nn.Module):
    def __init__(self, output_size: int | Sequence[int], spatial_scale: float = 1.0) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale

    def forward(self, input: Tensor, rois: Tensor) -> Tensor:
        return roi_pool(input, rois, self.output_size, self.spatial_scale)


@torch.library.custom_op("wheatdet::roi_pool", mutates_args=())
def roi_pool_op(
    input: Tensor, rois: Tensor, rows: int, columns: int, scale: float, with_argmax: bool = True
) -> tuple[Tensor, Tensor]:
    """The values, and each one's int32 cell `h * W + w`: -1 in an empty bin, none if not wanted."""
    output, argmax = _allocate(input, rois, rows, columns, scale, with_argmax)
    if rois.dtype not in (torch.float32, torch.float64):  # corners are rounded in the RoIs' dtype
        corners = (rois[:, 1:] * scale).float().nan_to_num(math.nan)
        corners = torch.where(rois[:, 1:].isfinite(), corners, math.nan)
        rois, scale = torch.cat([rois[:, :1].float(), corners], dim=1), 1.0
    fault = torch.zeros(1, dtype=torch.int32, device=input.device)
    kernels = kernels_for(input.device) if output.numel() else REFERENCE
    features = _channels_last(input).contiguous()
    kernels.pool(
        features, rois.contiguous(), scale, _channels_last(output), _channels_last(argmax), fault
    )
    if fault.item():
        raise ValueError(f"RoIs must be finite, with a whole batch index below {len(input)}")
    return output, argmax


@roi_pool_op.register_fake
def _allocate(
    input: Tensor, rois: Tensor, rows: int, columns: int, scale: float, with_argmax: bool = True
) -> tuple[Tensor, Tensor]:
    if input.dim() != 4 or input.dtype not in _FEATURE_TYPES:
        raise ValueError(f"input must be floating (N, C, H, W), not {input.dtype} {input.shape}")
    if rois.dim() != 2 or rois.shape[1] != 5 or not rois.is_floating_point():
        raise ValueError(f"rois must be floating (K, 5), not {rois.dtype} {rois.shape}")
    if rois.device != input.device:
        raise ValueError(f"input is on {input.device}, but rois are on {rois.device}")
    if rows < 1 or columns < 1 or not 0 < scale < 1e38:
        raise ValueError("output_size and spatial_scale must be positive and finite")
    torch._check_value(
        input.shape[2] * input.shape[3] < 2**31, lambda: "a map must have under 2**31 cells"
    )
    count, channels = rois.shape[0], input.shape[1]
    argmax_shape = (count if with_argmax else 0, rows, columns, channels)
    argmax = _channels_first(input.new_empty(argmax_shape, dtype=torch.int32))
    if input.stride(1) == 1:
        return _channels_first(input.new_empty(count, rows, columns, channels)), argmax
    return input.new_empty(count, channels, rows, columns), argmax


@torch.library.custom_op("wheatdet::roi_pool_backward", mutates_args=())
def _backward_op(gradient: Tensor, rois: Tensor, argmax: Tensor, shape: Sequence[int]) -> Tensor:
    images, channels, height, width = shape
    if argmax.shape != gradient.shape:
        raise ValueError("the gradient needs the argmax: call roi_pool with with_argmax=True")
    exact = torch.promote_types(gradient.dtype, torch.float32)
    sums = gradient.new_zeros(images, height, width, channels, dtype=exact)
    if gradient.numel():
        rois = rois.to(torch.promote_types(rois.dtype, torch.float32)).contiguous()
        cells = _channels_last(argmax).contiguous()
        kernels = kernels_for(gradient.device)
        if torch.are_deterministic_algorithms_enabled() and not kernels.repeatable:
            kernels = REFERENCE  # in that mode torch's own index_add_ keeps its order
        kernels.roi_pool_backward(_channels_last(gradient), rois, cells, sums)
    return _channels_first(sums.to(gradient.dtype))


@_backward_op.register_fake
def _(gradient: Tensor, rois: Tensor, argmax: Tensor, shape: Sequence[int]) -> Tensor:
    images, channels, height, width = shape
    return _channels_first(gradient.new_empty(images, height, width, channels))


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(inputs[1], output[1])
    ctx.shape = inputs[0].shape
    ctx.set_materialize_grads(False)  # or autograd fills a zero gradient for the argmax


def _backward(ctx: Any, gradient: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
    wanted = gradient is not None and ctx.needs_input_grad[0]
    sums = _backward_op(gradient, *ctx.saved_tensors, ctx.shape) if wanted else None
    return sums, None, None, None, None, None


roi_pool_op.register_autograd(_backward, setup_context=_remember)


def _channels_last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1)


def _channels_first(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)
