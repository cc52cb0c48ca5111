"""Adding and dropping axes of size 1, with the checks of Caffe2's ExpandDims and Squeeze."""

import warnings
from collections.abc import Sequence

from torch import Tensor


def expand_dims(x: Tensor, dims: Sequence[int]) -> Tensor:
    """Insert an axis of size 1 at each of `dims`, which index the output."""
    axes = _sorted_axes(dims)
    if axes[-1] >= x.dim() + len(axes):
        raise ValueError(f"dimension {axes[-1]} is past an output of rank {x.dim() + len(axes)}")
    for axis in axes:
        x = x.unsqueeze(axis)
    return x


def squeeze_dims(x: Tensor, dims: Sequence[int]) -> Tensor:
    """Drop each of `dims`, which index the input and must have size 1."""
    axes = _sorted_axes(dims)
    if axes[-1] >= x.dim():
        raise ValueError(f"dimension {axes[-1]} is past an input of rank {x.dim()}")
    for axis in axes:
        if x.shape[axis] != 1:
            raise ValueError(f"dimension {axis} has size {x.shape[axis]}, not 1")
    return x.squeeze(axes)


def _sorted_axes(dims: Sequence[int]) -> list[int]:
    axes = sorted(set(dims))
    if not axes or axes[0] < 0:
        raise ValueError(f"dims must be non-empty and non-negative, not {list(dims)}")
    if len(axes) < len(dims):
        warnings.warn(f"dropped repeats from dims {list(dims)}", stacklevel=3)
    return axes
