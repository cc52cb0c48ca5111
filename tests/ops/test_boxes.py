import torch
import torchvision

from wheatdet.ops import boxes


def random_boxes(count, seed):
    values = torch.rand(count, 4, generator=torch.Generator().manual_seed(seed)) * 50 + 1
    return torch.cat([values[:, :2], values[:, :2] + values[:, 2:]], dim=1)


def test_overlaps_match_torchvision():
    a, b = random_boxes(30, 0), random_boxes(20, 1)
    torch.testing.assert_close(boxes.iou(a[:, None], b), torchvision.ops.box_iou(a, b))
    expected = torchvision.ops.generalized_box_iou(a, b)
    torch.testing.assert_close(boxes.generalized_iou(a[:, None], b), expected)


def test_zero_area_boxes_do_not_overlap():
    assert boxes.iou(torch.zeros(4), torch.zeros(4)) == 0


def test_coding_matches_torchvision_and_round_trips():
    a, priors = random_boxes(30, 0), random_boxes(30, 1)
    variances = torch.tensor([0.1, 0.1, 0.2, 0.2])
    offsets = boxes.encode(a, priors, variances)
    coder = torchvision.models.detection._utils.BoxCoder((10, 10, 5, 5))
    torch.testing.assert_close(offsets, coder.encode_single(a, priors), atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(boxes.decode(offsets, priors, variances), a, atol=1e-3, rtol=0)
