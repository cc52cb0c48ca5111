import torch
from timm.models.resnet import BasicBlock
from torch.nn import functional

from recipes.prune import input_of, prune_block, prune_stem


@torch.no_grad()
def test_channels_that_others_repeat_go_without_loss():
    torch.manual_seed(0)
    block, images = BasicBlock(8, 8).eval(), torch.randn(4, 8, 16, 16)
    block.conv1.weight[[1, 6]] = 2 * block.conv1.weight[[4, 3]]
    before = block(images)
    prune_block(block, input_of(block.conv2, block, images), 6)
    assert block.conv1.weight.shape[0] == 6
    torch.testing.assert_close(block(images), before, atol=1e-3, rtol=0)


def test_a_refitted_stem_errs_far_less_than_a_cropped_one():
    torch.manual_seed(0)
    fitted_on, new = (functional.avg_pool2d(torch.randn(8, 3, 96, 96), 9, 1) for _ in range(2))
    full = torch.randn(4, 3, 7, 7)
    cropped, refitted = functional.pad(full[..., 1:-1, 1:-1], [1] * 4), full.clone()
    prune_stem(refitted, fitted_on, 5)
    assert torch.equal(refitted != 0, cropped != 0)
    errors = [functional.conv2d(new, x - full).square().mean() for x in (refitted, cropped)]
    assert errors[0] < errors[1] / 2
