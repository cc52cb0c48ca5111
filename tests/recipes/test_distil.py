import itertools

import pytest
import torch

from recipes.distil import View, unexplained


def outline(images):
    """Of the lit pixels of each image."""
    places = [image[..., 0].nonzero().flip(1) for image in images]
    return torch.stack([torch.cat([x.amin(0), x.amax(0) + 1]) for x in places]).float()


@pytest.mark.parametrize("choices", [*itertools.product((False, True), repeat=3)])
def test_a_head_found_in_any_view_returns_to_its_cell_and_box(choices):
    view, images = View(*choices), torch.zeros(1, 32, 32, 3)
    images[0, 9:15, 1:4] = 1
    seen = view.of(images)
    assert torch.equal(seen, images) == (not any(choices))
    scores = seen[..., 0].view(1, 4, 8, 4, 8).amax((2, 4))
    targets = view.undone(scores, scores[..., None] * outline(seen), 32)
    assert targets.quality[0].nonzero().tolist() == [[4]]
    assert targets.gt_boxes[0, 4].tolist() == [1, 9, 4, 15]


def test_the_unexplained_share_is_that_of_the_noise():
    torch.manual_seed(0)
    own, mixing = torch.randn(4, 5, 40, 40), torch.linalg.qr(torch.randn(5, 3))[0]
    aim = torch.einsum("bchw,cd->bdhw", own, mixing) + 7  # each channel's variance is 1
    assert unexplained(own, aim) < 1e-6
    assert unexplained(own, aim + 0.5 * torch.randn_like(aim)) == pytest.approx(0.2, abs=0.01)
    assert unexplained(own, torch.randn_like(aim)) == pytest.approx(1, abs=0.01)


def test_its_gradient_is_that_of_a_fit_that_follows_the_features():
    torch.manual_seed(0)
    own, aim = torch.randn(2, 4, 6, 6, requires_grad=True), torch.randn(2, 3, 6, 6)
    x, y = (maps.transpose(0, 1).flatten(1).T for maps in (own, aim))
    x = torch.cat([x, torch.ones(len(x), 1)], 1)
    exact = (x @ torch.linalg.pinv(x) @ y - y).square().mean() / y.var(0, correction=0).mean()
    ours, theirs = (torch.autograd.grad(loss, own)[0] for loss in (unexplained(own, aim), exact))
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()
