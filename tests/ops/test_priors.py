import inspect

import pytest
import torch

from tests.shared import vector_cases
from wheatdet.ops import PriorBox, prior_box


@pytest.mark.parametrize("case", vector_cases("prior_box"))
def test_matches_other_frameworks(case):
    names = inspect.signature(prior_box).parameters
    boxes, variances = prior_box(**{name: case[name] for name in names if name in case})
    assert list(boxes.shape) == list(variances.shape) == case["expected_shape"]
    values = boxes.flatten()[case.get("expected_flat_indices", slice(None))]
    torch.testing.assert_close(values, torch.tensor(case["expected"]), atol=case["atol"], rtol=0)
    assert (variances == torch.tensor(case["variances"])).all()


@pytest.mark.parametrize(
    ("max_second", "shapes"),
    [(False, [[4, 4], [8, 2], [2, 8], [6, 6]]), (True, [[4, 4], [6, 6], [8, 2], [2, 8]])],
)
def test_order_and_centres(max_second, shapes):
    boxes, _ = prior_box(
        (1, 2), (10, 40), [4], [9], [4, 0.25], flip=True, min_max_aspect_ratios_order=max_second
    )
    pixels = boxes[0, 1] * torch.tensor([40, 10, 40, 10])
    torch.testing.assert_close(pixels[:, 2:] - pixels[:, :2], torch.tensor(shapes).float())
    torch.testing.assert_close(pixels[:, 2:] + pixels[:, :2], torch.tensor([[60.0, 10.0]] * 4))


def test_module_uses_its_stride():
    boxes, _ = PriorBox(8, [10])(torch.zeros(1, 1, 2, 3))
    assert boxes[-1].tolist() == [15, 7, 25, 17]


def test_max_sizes_must_pair_up():
    with pytest.raises(ValueError, match="max_sizes"):
        prior_box((1, 1), (8, 8), [2, 3], [4])
