"""The LightningModule: a detector, its objective, its optimiser and its weight average."""

import copy
from dataclasses import asdict
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn

from wheatdet.errors import UserError
from wheatdet.models.model_file import METADATA_KEY, ModelInfo
from wheatdet.models.ssd import SSD
from wheatdet.models.structures import Objective
from wheatdet.training.config import Config
from wheatdet.training.datamodule import Batch
from wheatdet.training.optimizers import frozen_parts, make_optimizer
from wheatdet.training.progress import Progress


class DetectorModule(LightningModule):
    def __init__(
        self,
        detector: SSD,
        objective: Objective,
        info: ModelInfo,
        config: Config,
        progress: Progress,
    ) -> None:
        super().__init__()
        self.detector, self.objective, self.info = detector, objective, info
        self.config, self.settings, self.progress = config, config["optimizer"], progress
        self.average = copy.deepcopy(detector).requires_grad_(False).eval()
        self.dense = torch.compile(detector.dense) if config["compile"] else detector.dense
        self.frozen = frozen_parts(detector, self.settings["frozen"])
        for part in self.frozen:
            part.requires_grad_(False)
        self.fault = ""  # why this rank cannot go on; the supervisor stops all ranks

    def on_train_start(self) -> None:
        self.average.eval()
        for part in self.frozen:
            part.eval()
        self._averaged, self._current = map(_floats, (self.average, self.detector))

    def training_step(self, batch: Batch | UserError) -> Tensor:
        if isinstance(batch, UserError):
            raise batch
        torch.default_generator.manual_seed(self.config["seed"] + self.progress.batches)
        parts = self.detector.losses(self.dense(batch.images), batch.truth, self.objective)
        loss = torch.stack(list(parts.values())).sum()
        if not loss.isfinite():
            self.fault = f"The loss is {loss.item()} on the images {', '.join(batch.names)}."
        self.log("loss", loss, prog_bar=True, batch_size=len(batch.names))
        if self.trainer._logger_connector.should_update_logs:
            rate = self.trainer.optimizers[0].param_groups[0]["lr"]
            self.log_dict({"lr": rate} | {f"loss_{name}": x for name, x in parts.items()})
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # With float16 a fused optimiser unscales gradients itself, too late to clip them.
        fused = self.device.type in ("cpu", "cuda") and self.trainer.precision != "16-mixed"
        return make_optimizer(self.detector, self.settings, fused)

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: Any = None, gradient_clip_algorithm: Any = None
    ) -> None:
        """Lightning's own clipping refuses every fused optimiser."""
        by_value = gradient_clip_algorithm == "value"
        clip = nn.utils.clip_grad_value_ if by_value else nn.utils.clip_grad_norm_
        if gradient_clip_val:
            clip(self.detector.parameters(), gradient_clip_val)

    def optimizer_step(self, epoch: int, index: int, optimizer: Any, closure: Any = None) -> None:
        step = self.global_step
        factor = self.progress.lr_factor(step, self.settings["warmup_steps"])
        for group in optimizer.param_groups:
            group["lr"] = self.settings["lr"] * factor
        optimizer.step(closure=closure)
        # The warm-up lets the average follow in a short run too.
        decay = min(self.settings["average_decay"], (step + 1) / (step + 10))
        torch._foreach_lerp_(self._averaged, self._current, 1 - decay)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[METADATA_KEY] = {
            "info": self.info.to_json(),
            "config": self.config,
            "progress": asdict(self.progress),
        }


def _floats(module: nn.Module) -> list[Tensor]:
    return [value for value in module.state_dict().values() if value.is_floating_point()]
