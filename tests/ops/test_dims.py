import pytest
import torch

from tests.shared import vector_cases
from wheatdet.ops import expand_dims, squeeze_dims


@pytest.mark.filterwarnings("ignore:dropped repeats")
@pytest.mark.parametrize("case", vector_cases("expand_squeeze"))
def test_matches_caffe2(case):
    operator = expand_dims if case["op"] == "ExpandDims" else squeeze_dims
    x = torch.zeros(case["shape"])
    if case["expected_shape"] == "error":
        with pytest.raises(ValueError):
            operator(x, case["dims"])
    else:
        assert list(operator(x, case["dims"]).shape) == case["expected_shape"]


def test_repeats_warn():
    with pytest.warns(UserWarning, match="repeats"):
        assert expand_dims(torch.zeros(3), [2, 0, 0]).shape == (1, 3, 1)


def test_squeeze_names_the_dimension():
    with pytest.raises(ValueError, match="dimension 1 has size 3"):
        squeeze_dims(torch.zeros(1, 3), [0, 1])
