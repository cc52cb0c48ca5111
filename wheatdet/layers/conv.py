"""A convolution with its norm and activation."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn


class Conv2d(nn.Conv2d):
    """Convolution, then `norm`, then `activation`.

    A batch of 0 gives an empty output and a zero gradient for every parameter, so DDP ranks stay
    in step. That includes SyncBatchNorm, which joins its collective with a count of 0: skipping
    the norm for an empty batch would hang the other ranks.
    """

    def __init__(
        self,
        *args: Any,
        norm: nn.Module | None = None,
        activation: Callable[[Tensor], Tensor] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.norm = norm
        self.activation = activation

    def forward(self, input: Tensor) -> Tensor:
        output = super().forward(input)
        if self.norm is not None:
            output = self.norm(output)
        return output if self.activation is None else self.activation(output)
