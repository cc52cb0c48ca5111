import pytest
import torch
from torch.nn.functional import normalize

from tests.shared import vector_cases
from wheatdet.ops import rmac_descriptor, rmac_regions


@pytest.mark.parametrize("case", vector_cases("rmac_regions"))
def test_matches_caffe2(case):
    regions = rmac_regions(torch.zeros(case["shape"]), case["scales"], case["overlap"])
    assert regions.dtype == torch.float32 and regions.shape[1] == 5
    assert regions.tolist() == case["expected"]


def test_square_map_has_1_4_and_9_regions():
    regions = rmac_regions(torch.zeros(1, 1, 12, 12))
    assert (regions[:, 3] - regions[:, 1] + 1).tolist() == [12] + [8] * 4 + [6] * 9


def test_descriptor_equals_slicing():
    x = torch.rand(2, 6, 9, 14, generator=torch.Generator().manual_seed(0))
    expected = torch.zeros(2, 6)
    for image, x1, y1, x2, y2 in rmac_regions(x).long().tolist():
        expected[image] += normalize(x[image, :, y1 : y2 + 1, x1 : x2 + 1].amax((1, 2)), dim=0)
    torch.testing.assert_close(rmac_descriptor(x), normalize(expected, dim=1))
    assert rmac_descriptor(x[:0]).shape == (0, 6)
