import itertools

import pytest
import torch

from recipes.distil import View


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
