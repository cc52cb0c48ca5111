"""The detector imitates a teacher, beside learning from the labels.

In some steps the teacher sees the crops flipped or transposed, so the student learns the mean of
eight views. In the others its features must explain the teacher's, which keeps what the teacher
knows of fields that neither has seen.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning import Callback, Trainer
from torch import Tensor, nn
from torch.nn import functional

from wheatdet.errors import UserError
from wheatdet.models.build import load_detector
from wheatdet.models.ensembles import members_of
from wheatdet.models.losses import TaskAlignedLoss
from wheatdet.models.model_file import TAUGHT_BY, ModelFile, ModelInfo
from wheatdet.models.pruning import least_squares
from wheatdet.models.structures import DenseOutput, Matches, Truth
from wheatdet.ops import expand_dims
from wheatdet.training.dataset import Batch

_SAME_SIZE = 1.35  # the heads of two models, in network pixels


class View(NamedTuple):
    mirror_x: bool = False
    mirror_y: bool = False
    transposed: bool = False

    def of(self, images: Tensor) -> Tensor:
        images = images.flip(self._mirrored)
        return images.transpose(1, 2).contiguous() if self.transposed else images

    def undone(self, scores: Tensor, boxes: Tensor, side: int) -> Matches:
        """From a square crop's grids, (B, N, N) and (B, N, N, 4), as seen in this view."""
        corners = boxes.unflatten(3, (2, 2))
        if self.transposed:
            scores, corners = scores.mT, corners.transpose(1, 2).flip(4)
        mirrored = torch.tensor(self[:2], device=boxes.device)
        corners = torch.where(mirrored, side - corners.flip(3), corners).flip(self._mirrored)
        return Matches(corners.flatten(3).flatten(1, 2), scores.flip(self._mirrored).flatten(1))

    @property
    def _mirrored(self) -> list[int]:
        return [axis for axis, mirrored in ((2, self.mirror_x), (1, self.mirror_y)) if mirrored]


class Distillation(Callback):
    """`views` is the share of steps that draw one of the eight views.

    The members of an ensemble teach by their mean, and its largest alone gives the features.
    """

    def __init__(
        self,
        teacher: ModelFile,
        weight: float = 1.5,
        feature_weight: float = 7.5,
        views: float = 0.5,
    ) -> None:
        members = members_of(teacher) or [teacher]
        members.sort(key=lambda model: -sum(x.size for x in model.weights.values()))
        self.infos, self.teachers = [x.info for x in members], list(map(load_detector, members))
        self.weight, self.feature_weight, self.views = weight, feature_weight, views

    def check(self, student: ModelInfo) -> None:
        grids = {_grid(x) for x in (student, *self.infos)}
        if None in grids or len(grids) > 1:
            raise UserError(
                "A teacher and its student need one level each, with the same stride and one "
                "prior in a cell, as model=ssd has."
            )
        for info in self.infos:
            if not 1 / _SAME_SIZE <= info.head_px / student.head_px <= _SAME_SIZE:
                raise UserError(
                    f"The teacher knows heads of {info.head_px:.0f} pixels, and this run's would "
                    f"have {student.head_px:.0f}. Change data.scale."
                )

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.check(module.info)
        record = {TAUGHT_BY: [x.provenance for x in self.infos]}
        module.info = replace(module.info, provenance=module.info.provenance | record)
        for teacher in self.teachers:
            teacher.to(module.device)
        module.objective.register_forward_hook(self._add_losses)

    @torch.no_grad()
    def on_train_batch_start(self, trainer: Trainer, _: Any, batch: Batch, index: int) -> None:
        rng, (height, side) = np.random.default_rng(batch.position), batch.images.shape[1:3]
        turnable = height == side and not side % self.infos[0].architecture.levels[0].stride
        self._plain = not turnable or rng.random() >= self.views
        each = []
        for teacher in reversed(self.teachers):  # the first comes last, and leaves its features
            view = View() if self._plain else View(*(rng.random(3) < 0.5).tolist())
            with trainer.precision_plugin.forward_context():
                taught = teacher.dense(view.of(batch.images))
            self._taught, grid = taught, taught.features.shape[2:]
            scores, boxes = taught.logits.sigmoid(), taught.boxes
            each.append(view.undone(scores.unflatten(1, grid), boxes.unflatten(1, grid), side))
        scores = torch.stack([x.quality for x in each])
        weights = expand_dims(scores + 1e-9, [3])
        boxes = (weights * torch.stack([x.gt_boxes for x in each])).sum(0) / weights.sum(0)
        self._targets = Matches(boxes, scores.mean(0))

    def _add_losses(
        self, _: nn.Module, inputs: tuple[DenseOutput, Truth], parts: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        output = inputs[0]
        added = {
            f"taught_{name}": self.weight * loss
            for name, loss in TaskAlignedLoss()(output, self._targets).items()
        }
        if self._plain and self.feature_weight:
            aims = self._taught.maps
            pairs = [(x, y) for x in output.maps for y in aims if x.shape[2:] == y.shape[2:]]
            errors = [unexplained(*x) for x in [(output.features, self._taught.features), *pairs]]
            added["taught_features"] = self.feature_weight * torch.stack(errors).mean()
        return parts | added


def _grid(info: ModelInfo) -> int | None:
    """The stride, if the model predicts one box in each cell of one level."""
    level, *others = info.architecture.levels
    is_plain = not (others or level.min_sizes[1:] or level.max_sizes or level.aspect_ratios)
    return level.stride if is_plain else None


def unexplained(own: Tensor, aim: Tensor) -> Tensor:
    """The share of variance in `aim` (B, D, H, W) left by its best fit from `own` (B, C, H, W)."""
    with torch.autocast(own.device.type, enabled=False):
        x, y = (maps.permute(0, 2, 3, 1).flatten(0, 2).float() for maps in (own, aim))
        x, y = x - x.mean(0), y - y.mean(0)
        with torch.no_grad():  # at the optimum, the fit's own gradient is zero
            fit = least_squares(x, y)
        return functional.mse_loss(x @ fit, y) / y.square().mean()
