import copy

import pytest
import torch
from torch import nn

from recipes.winograd import speed_up
from wheatdet.ops.compiler import find_compiler

pytestmark = pytest.mark.skipif(not find_compiler("cpu"), reason="needs a C++ compiler")


def results(layer, input, gradient):
    input = input.clone().requires_grad_()
    output = layer(input)
    return output, *torch.autograd.grad(output, (input, layer.weight), gradient)


@pytest.mark.parametrize(
    ("batch", "inputs", "outputs", "height", "width"),
    [(1, 16, 16, 1, 1), (2, 16, 48, 7, 5), (3, 80, 32, 26, 23), (1, 32, 16, 4, 384)],
)
def test_output_and_gradients_are_torchs(batch, inputs, outputs, height, width):
    torch.manual_seed(0)
    layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    exact = copy.deepcopy(layer).double()
    speed_up(layer)
    input, gradient = (torch.randn(batch, n, height, width) for n in (inputs, outputs))
    ours = results(layer, input, gradient)
    assert ours[0].grad_fn.name() == "_ConvolutionBackward"
    for own, right in zip(ours, results(exact, input.double(), gradient.double()), strict=True):
        assert (own - right).abs().max() < 1e-4 * right.abs().max()


@pytest.mark.parametrize(
    "change",
    [
        {"stride": 2},
        {"dilation": 2},
        {"padding": 0},
        {"groups": 2},
        {"bias": True},
        {"out_channels": 24},
        {"padding_mode": "reflect"},
    ],
)
def test_other_convolutions_stay_as_they_are(change):
    usual = {"in_channels": 32, "out_channels": 32, "kernel_size": 3, "padding": 1, "bias": False}
    layer, input = nn.Conv2d(**usual | change), torch.randn(1, 32, 8, 8)
    before = layer(input)
    speed_up(layer)
    assert torch.equal(layer(input), before)
