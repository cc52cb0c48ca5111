"""A callback that halves a training step on a CPU without bfloat16. It needs a C++ compiler.

python train.py 'plugins=[recipes.winograd]' +callbacks.winograd._target_=recipes.winograd.Winograd

Winograd's F(4x4, 3x3) (Lavin and Gray, 2016) is the same convolution with a quarter of the
multiplications: each 6 x 6 tile and each kernel becomes 36 numbers, and the layer 36 matrix
products. It runs on one thread, so use `trainer.devices` for more cores.
"""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor, nn

from wheatdet.errors import UserError
from wheatdet.ops.compiler import find_compiler

_PANEL = 16  # channels; the kernels are laid out as (36, outputs / _PANEL, inputs, _PANEL)
_ONE_AXIS = torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]])
_SPREAD = torch.kron(_ONE_AXIS, _ONE_AXIS) / 24**2  # from a kernel's 9 numbers to 36


class Winograd(Callback):
    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        if module.device.type != "cpu" or trainer.precision != "32-true":
            raise UserError("Winograd needs trainer.accelerator=cpu and trainer.precision=32-true.")
        others = trainer.callbacks  # type: ignore[attr-defined]
        for network in (module, *(y for x in others for y in getattr(x, "teachers", ()))):
            speed_up(network)


def speed_up(network: nn.Module) -> None:
    for layer in network.modules():
        if (
            isinstance(layer, nn.Conv2d)
            and layer.kernel_size == (3, 3)
            and layer.stride == layer.padding == layer.dilation == (1, 1)
            and (layer.groups, layer.bias, layer.padding_mode) == (1, None, "zeros")
            and layer.in_channels % _PANEL == layer.out_channels % _PANEL == 0
        ):
            layer._conv_forward = _Convolution.apply  # type: ignore[method-assign]


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, input: Tensor, weight: Tensor, _: None) -> Tensor:
        input = input.contiguous(memory_format=torch.channels_last)
        context.save_for_backward(input, weight)
        return _convolve(input, weight)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        input, weight = context.saved_tensors
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        outputs, inputs = weight.shape[:2]
        spread = torch.zeros(36, outputs * inputs)
        _call("add_kernel_gradient", input, gradient, spread, outputs)
        panels = (_SPREAD.T @ spread).view(3, 3, -1, inputs, _PANEL)
        needed = context.needs_input_grad[0]
        return (
            _convolve(gradient, weight.flip(2, 3).transpose(0, 1)) if needed else None,
            panels.permute(2, 4, 3, 0, 1).reshape(weight.shape),
            None,
        )


def _convolve(input: Tensor, weight: Tensor) -> Tensor:
    outputs, inputs = weight.shape[:2]
    panels = weight.reshape(-1, _PANEL, inputs, 9).permute(3, 0, 2, 1).reshape(9, -1)
    output = torch.empty(len(input), outputs, *input.shape[2:], memory_format=torch.channels_last)
    _call("convolve", input, _SPREAD @ panels, output, outputs)
    return output


def _call(name: str, input: Tensor, other: Tensor, result: Tensor, outputs: int) -> None:
    batch, inputs, height, width = input.shape
    pointers = (ctypes.c_void_p(x.data_ptr()) for x in (input, other, result))
    _library()[name](*pointers, *map(ctypes.c_long, (batch, height, width, inputs, outputs)))


@cache
def _library() -> ctypes.CDLL:
    if (compiler := find_compiler("cpu")) is None:
        raise UserError("Winograd needs a C++ compiler.")
    flags = ["-O3", "-march=native", "-std=c++20", "-shared", "-fPIC"]
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(__file__).with_suffix(".cpp"), f"{scratch}/winograd.so"
        subprocess.run([*compiler, *flags, source, "-o", built], check=True)
        return ctypes.CDLL(built)
