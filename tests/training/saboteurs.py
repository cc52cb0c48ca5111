"""Parts that misbehave on cue, plugged into runs by the tests."""

import os

import torch

from wheatdet.data.augment import FieldAugment
from wheatdet.models.losses import TaskAlignedLoss

PLUGIN = f"plugins=[{__name__}]"
LOSS = f"objective.loss._target_={__name__}.Loss"


def on_last_rank():
    return int(os.environ.get("LOCAL_RANK", "0")) == int(os.environ.get("WORLD_SIZE", "1")) - 1


class Loss(TaskAlignedLoss):
    """SABOTAGE=3:15 sends signal 15 during the third batch; 3:nan spoils its loss."""

    calls = 0

    def __call__(self, output, matches):
        self.calls += 1
        parts = super().__call__(output, matches)
        call, _, action = os.environ.get("SABOTAGE", "").partition(":")
        if call == str(self.calls) and on_last_rank():
            if action == "nan":
                return parts | {"score": parts["score"] * float("nan")}
            os.kill(os.getpid(), int(action))
        return parts


class NoHeadsOnLastRank(FieldAugment):
    def __call__(self, pixels, boxes, rng):
        return super().__call__(pixels, boxes[:0] if on_last_rank() else boxes, rng)


class LearntLoss(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.log_weight = torch.nn.Parameter(torch.zeros(()))

    def forward(self, output, matches):
        parts = TaskAlignedLoss()(output, matches)
        return parts | {"score": parts["score"] * self.log_weight.exp() - self.log_weight}
