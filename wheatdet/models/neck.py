"""The feature pyramid."""

from torch import Tensor, nn
from torch.nn import functional

from wheatdet.layers import Conv2d


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> Conv2d:
    return Conv2d(
        inputs,
        outputs,
        kernel,
        stride,
        padding=kernel // 2,
        bias=False,
        norm=nn.BatchNorm2d(outputs),
        activation=nn.ReLU(inplace=True),
    )


class FeaturePyramid(nn.Module):
    """Merges backbone levels top-down, making any stride that the backbone lacks."""

    def __init__(
        self, strides: list[int], widths: list[int], channels: int, finest: int, coarsest: int
    ) -> None:
        super().__init__()
        self.input_strides, self.finest = strides, finest
        self.laterals = nn.ModuleList(conv_block(width, channels, 1) for width in widths)
        missing = (max(coarsest, strides[-1]) // strides[-1]).bit_length() - 1
        self.coarser = nn.ModuleList(
            nn.Sequential(conv_block(channels, channels, stride=2), conv_block(channels, channels))
            for _ in range(missing)
        )

    def forward(self, features: list[Tensor]) -> dict[int, Tensor]:
        """Return a (B, channels, H / stride, W / stride) map for each stride."""
        levels = {
            stride: lateral(x)
            for stride, lateral, x in zip(self.input_strides, self.laterals, features, strict=True)
        }
        stride = self.input_strides[-1]
        for block in self.coarser:
            levels[stride * 2] = block(levels[stride])
            stride *= 2
        while stride > self.finest:
            above, stride = levels[stride], stride // 2
            if stride in levels:
                own = levels[stride]
                levels[stride] = own + functional.interpolate(above, size=own.shape[2:])
            else:
                levels[stride] = functional.interpolate(above, scale_factor=2, mode="bilinear")
        return levels
