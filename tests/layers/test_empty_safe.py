import pytest
import torch
from torch import nn
from torch.nn import functional

from wheatdet import layers


@pytest.mark.parametrize("norm", [None, nn.BatchNorm2d(4), nn.GroupNorm(2, 4), nn.SyncBatchNorm(4)])
def test_empty_batch_gives_every_parameter_a_zero_gradient(norm):
    conv = layers.Conv2d(3, 4, 3, stride=2, norm=norm, activation=torch.relu)
    output = conv(torch.zeros(0, 3, 9, 7))
    assert output.shape == (0, 4, 4, 3)
    output.sum().backward()
    assert all(p.grad is not None and not p.grad.any() for p in conv.parameters())


def test_norm_comes_before_activation():
    conv, x = (
        layers.Conv2d(3, 4, 1, norm=nn.GroupNorm(1, 4), activation=torch.relu),
        torch.randn(2, 3, 5, 5),
    )
    expected = functional.group_norm(functional.conv2d(x, conv.weight, conv.bias), 1).relu()
    torch.testing.assert_close(conv(x), expected)


@pytest.mark.parametrize(
    ("name", "shape", "target"),
    [
        ("cross_entropy", (0, 3), torch.zeros(0, dtype=torch.long)),
        ("cross_entropy", (2, 3), torch.tensor([-100, -100])),
        ("binary_cross_entropy_with_logits", (0,), torch.zeros(0)),
        ("smooth_l1_loss", (0, 4), torch.zeros(0, 4)),
    ],
)
def test_mean_of_nothing_is_a_connected_zero(name, shape, target):
    x = torch.ones(shape, requires_grad=True)
    loss = getattr(layers, name)(x, target)
    loss.backward()
    assert loss == 0 and not x.grad.any()


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    ("name", "target", "options"),
    [
        ("cross_entropy", torch.tensor([0, 2, -100, 1]), {}),
        (
            "cross_entropy",
            torch.tensor([0, 2, 7, 1]),
            {"ignore_index": 7, "weight": torch.ones(3) / 9},
        ),
        ("cross_entropy", torch.full((4, 3), 1 / 3), {}),
        ("binary_cross_entropy_with_logits", torch.full((4, 3), 0.3), {}),
        ("smooth_l1_loss", torch.ones(4, 3), {"beta": 0.5}),
    ],
)
def test_otherwise_equal_to_torch(name, target, options, reduction):
    x = torch.linspace(-2, 3, 12).view(4, 3).sin()
    ours, theirs = (
        getattr(m, name)(x, target, reduction=reduction, **options) for m in (layers, functional)
    )
    torch.testing.assert_close(ours, theirs)


def test_cat_does_not_copy_one_tensor():
    x = torch.ones(2)
    assert layers.cat([x]) is x and layers.cat([x, x]).shape == (4,)
