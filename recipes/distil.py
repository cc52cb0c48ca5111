"""A callback that has the detector imitate a teacher, beside learning from the labels.

python train.py 'plugins=[recipes.distil]' \\
    '+callbacks.distil={_target_:recipes.distil.Distil,teacher:MODEL}'

Both must be SSDs with one level. In some steps the teacher sees the crops flipped or transposed, so
the student learns the mean of eight views. In the others its features must explain the teacher's,
which keeps what the teacher knows of fields that neither has seen.
"""

from typing import NamedTuple

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor, nn
from torch.nn import functional

from recipes.prune import least_squares
from recipes.winograd import Winograd, speed_up
from wheatdet.models.build import load_detector
from wheatdet.models.losses import TaskAlignedLoss
from wheatdet.models.model_file import read_model
from wheatdet.models.structures import DenseOutput, Matches, Truth
from wheatdet.training.dataset import Batch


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


class Distil(Callback):
    def __init__(
        self, teacher: str, weight: float = 1.5, feature_weight: float = 7.5, views: float = 0.7
    ) -> None:
        """`views` is the share of steps that draw one of the eight views."""
        self.teacher = load_detector(read_model(teacher))
        self.weight, self.feature_weight, self.views = weight, feature_weight, views
        self._maps: dict[nn.Module, list[Tensor]] = {}  # each backbone's latest

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.teacher.to(module.device)
        if any(isinstance(x, Winograd) for x in trainer.callbacks):  # type: ignore[attr-defined]
            speed_up(self.teacher)
        self._backbone = module.get_submodule("detector.backbone")
        for backbone in (self._backbone, self.teacher.backbone):
            backbone.register_forward_hook(lambda own, _, maps: self._maps.update({own: maps}))
        module.get_submodule("objective").register_forward_hook(self._add_losses)

    @torch.no_grad()
    def on_train_batch_start(
        self, trainer: Trainer, module: LightningModule, batch: Batch, batch_idx: int
    ) -> None:
        rng = np.random.default_rng(batch.position)
        self._view = View(*(rng.random(3) < 0.5).tolist()) if rng.random() < self.views else View()
        with trainer.precision_plugin.forward_context():
            self._taught = taught = self.teacher.dense(self._view.of(batch.images))
        grid = taught.features.shape[2:]
        scores, boxes = taught.logits.sigmoid().unflatten(1, grid), taught.boxes.unflatten(1, grid)
        self._targets = self._view.undone(scores, boxes, batch.images.shape[1])

    def _add_losses(
        self, _: nn.Module, inputs: tuple[DenseOutput, Truth], parts: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        output = inputs[0]
        added = {
            f"taught_{name}": self.weight * loss
            for name, loss in TaskAlignedLoss()(output, self._targets).items()
        }
        if not any(self._view):
            own = [output.features, *self._maps[self._backbone]]
            aims = [self._taught.features, *self._maps[self.teacher.backbone]]
            errors = [unexplained(*pair) for pair in zip(own, aims, strict=True)]
            added["taught_features"] = self.feature_weight * torch.stack(errors).mean()
        return parts | added


def unexplained(own: Tensor, aim: Tensor) -> Tensor:
    """The share of variance in `aim` (B, D, H, W) left by its best fit from `own` (B, C, H, W)."""
    with torch.autocast(own.device.type, enabled=False):
        x, y = (maps.permute(0, 2, 3, 1).flatten(0, 2).float() for maps in (own, aim))
        x, y = x - x.mean(0), y - y.mean(0)
        with torch.no_grad():  # at the optimum, the fit's own gradient is zero
            fit = least_squares(x, y)
        return functional.mse_loss(x @ fit, y) / y.square().mean()
