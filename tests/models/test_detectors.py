import pytest
import torch
import torchvision

from tests.helpers import TINY
from wheatdet.data.boxes import as_boxes
from wheatdet.errors import UserError
from wheatdet.models.architecture import Architecture
from wheatdet.models.build import build_detector
from wheatdet.models.losses import MultiBoxLoss, TaskAlignedLoss
from wheatdet.models.matchers import IouMatcher, TaskAlignedMatcher
from wheatdet.models.nms import batched_nms
from wheatdet.models.structures import DenseOutput, Matches, Objective
from wheatdet.training.config import compose_config
from wheatdet.training.dataset import pad_boxes

OBJECTIVES = [
    Objective(TaskAlignedMatcher(), TaskAlignedLoss()),
    Objective(IouMatcher(), MultiBoxLoss()),
]


def detector(*overrides):
    torch.manual_seed(0)
    settings = compose_config([*TINY, *overrides])["model"]
    del settings["pretrained"]
    return build_detector(Architecture.from_dict(settings))


def truth(*boxes):
    return pad_boxes([as_boxes(own) for own in boxes])


def dense(priors, logits):
    priors = torch.tensor(priors).float()
    zeros = torch.zeros(1, len(priors), 4)
    steps = torch.ones(len(priors), 2, dtype=torch.long)
    logits = torch.tensor([logits])
    return DenseOutput(logits, zeros, priors[None], priors, zeros[0] + 1, steps, zeros)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("model", ["ssd", "ssd_multibox", "fast_rcnn"])
@pytest.mark.parametrize("boxes", [[], [[5, 5, 40, 45], [50, 20, 51, 21]]])
def test_loss_is_finite_and_reaches_every_parameter(model, objective, boxes):
    network = detector(f"model={model}")
    output = network.dense(torch.randint(255, (2, 70, 90, 3)))
    loss = sum(network.losses(output, truth(boxes, []), objective).values())
    loss.backward()
    assert 0 < loss < torch.inf
    assert all(p.grad is not None and p.grad.isfinite().all() for p in network.parameters())


@pytest.mark.parametrize("count", [0, 1])
def test_second_stage_trains_on_no_proposal_and_on_one(count, monkeypatch):
    network = detector("model=fast_rcnn")
    proposals = torch.tensor([[5.0, 5, 40, 40]])[:count], torch.zeros(count, dtype=torch.long)
    monkeypatch.setattr(network, "_training_proposals", lambda _: proposals)
    output = network.dense(torch.randint(255, (2, 64, 64, 3)))
    losses = network.losses(output, truth([[5, 5, 40, 45]], []), OBJECTIVES[0])
    sum(losses.values()).backward()
    assert (losses["roi_score"] > 0) == (losses["roi_box"] > 0) == bool(count)
    assert all(p.grad.isfinite().all() for p in network.box_head.parameters())


@pytest.mark.parametrize("model", ["ssd", "fast_rcnn"])
@torch.no_grad()
def test_from_no_detection_to_thousands(model):
    network = detector(f"model={model}", "model.levels.0.min_sizes=[6]").eval()
    assert network(torch.zeros(2, 33, 47, 3))[0].shape == (0, 4)
    network.heads[0].score.bias.fill_(5)
    assert len(network(torch.zeros(1, 8, 8, 3))[0]) == 1
    assert len(network(torch.zeros(1, 400, 640, 3))[0]) == 50 * 80


@pytest.mark.parametrize(
    "backbone",
    [
        "mobilenetv3_small_050",
        "test_efficientnet",
        "test_convnext",
        "test_vit",
        "swin_tiny_patch4_window7_224",
    ],
)
@torch.no_grad()
def test_other_backbones(backbone):
    network = detector(f"model.backbone={backbone}", "model.backbone_stride=32").eval()
    assert network.dense(torch.zeros(1, 96, 160, 3)).priors.shape == (12 * 20, 4)


@pytest.mark.parametrize("name", ["no_such_net", "'hf-hub:timm/resnet18.a1_in1k'"])
def test_only_registered_backbones(name):
    with pytest.raises(UserError, match="not a timm model"):
        detector(f"model.backbone={name}")


def test_task_aligned_targets():
    priors = [[0, 0, 10, 10], [0, 0, 10, 8], [40, 0, 50, 10]]
    matches = TaskAlignedMatcher()(dense(priors, [0.0, 0, 9]), truth([[0, 0, 10, 10]]))
    assert matches.quality[0].tolist() == pytest.approx([1, 0.8**4, 0])


def test_a_contested_prior_goes_to_the_higher_iou():
    boxes = [[0, 0, 10, 20], [0, 0, 10, 11]]
    matches = TaskAlignedMatcher()(dense([[0, 0, 10, 10]], [0.0]), truth(boxes))
    assert matches.gt_boxes[0].tolist() == boxes[1:]


def test_iou_matching_gives_every_box_a_prior():
    priors = [[0, 0, 10, 10], [0, 0, 10, 6], [0, 0, 10, 4], [40, 0, 50, 10]]
    matches = IouMatcher()(dense(priors, [0.0] * 4), truth([[0, 0, 10, 10], [41, 1, 43, 3]]))
    assert matches.quality[0].tolist() == [1, 1, 0, 1]
    assert matches.gt_boxes[0, 3].tolist() == [41, 1, 43, 3]


def test_mining_takes_the_three_hardest_negatives():
    output = dense([[0, 0, 10, 10]] * 6, [0.0, -3, 2, -1, 1, -2])
    output.logits.requires_grad_()
    matches = Matches(output.boxes, torch.tensor([[1.0, 0, 0, 0, 0, 0]]))
    MultiBoxLoss(min_negatives=0)(output, matches)["score"].backward()
    assert output.logits.grad[0].sign().tolist() == [-1, 0, 1, 1, 1, 0]


def test_suppression_stays_within_an_image():
    boxes, scores = torch.tensor([[0.0, 0, 9, 9]] * 3), torch.tensor([0.5, 0.75, 0.25])
    assert batched_nms(boxes, scores, torch.tensor([0, 0, 1]), 2, 0.5).tolist() == [1, 2]


@pytest.mark.parametrize("model", ["ssd", "ssd_multibox"])
@torch.no_grad()
def test_a_box_is_the_mean_of_its_like_in_nearby_cells(model):
    torch.manual_seed(0)
    network = detector(f"model={model}").eval()
    for head in network.heads:
        head.score.bias.zero_()
        head.score.weight.normal_(std=1)
    images = torch.randint(255, (2, 160, 224, 3))
    output = network.dense(images)
    image, prior, _ = network.propose(output, network.architecture.nms_iou)
    places = [
        (stride, slot, row, column)
        for stride, level in zip(network.strides, network.priors, strict=True)
        for row in range(160 // stride)
        for column in range(224 // stride)
        for slot in range(level.per_cell)
    ]
    apart = (torch.tensor(places)[prior, None] - torch.tensor(places)).abs()
    near = (apart[..., :2] == 0).all(dim=2) & (apart[..., 2:] <= 2).all(dim=2)
    voted, own = network(images)[0], output.boxes[image, prior]
    for box, kept, index, voters in zip(voted, own, image, near, strict=True):
        boxes, scores = output.boxes[index, voters], output.logits[index, voters].sigmoid()
        weights = scores**2 * (torchvision.ops.box_iou(kept[None], boxes)[0] > 0.5)
        torch.testing.assert_close(box, weights @ boxes / weights.sum(), atol=1e-3, rtol=0)
    assert set(image.tolist()) == {0, 1} and (voted - own).abs().max() > 1
