"""The LightningModule: a detector, its objective, its optimiser and its schedule."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR, LRScheduler

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.torch_engine import TorchEngine
from wheatdet.errors import UserError
from wheatdet.jobs.evaluation.detect import detect_all
from wheatdet.metrics.matching import ImageResult
from wheatdet.metrics.thresholds import calibrated
from wheatdet.models.architecture import class_names
from wheatdet.models.model_file import METADATA_KEY, ModelFile, ModelInfo, read_model
from wheatdet.models.starting import start_from, start_new, with_kept_detection
from wheatdet.models.structures import Objective
from wheatdet.plugins import add_plugins
from wheatdet.settings.rules import Config, refuse_unknown
from wheatdet.training.components import build, with_defaults
from wheatdet.training.config import defaults
from wheatdet.training.dataset import Batch
from wheatdet.training.io import load_checkpoint, progress_in

_OPTIMIZERS: dict[str, Config] = {
    "muon": {"_target_": "wheatdet.models.muon.Muon", "nesterov": True, "betas": [0.9, 0.99]},
    "adamw": {"_target_": "torch.optim.AdamW"},
    "sgd": {"_target_": "torch.optim.SGD", "momentum": 0.9},
}
_NOT_THE_OPTIMIZERS = ("name", "warmup_steps", "average_decay", "frozen")


class DetectorModule(LightningModule):
    """Each dict holds changes to the config section of its name. `init` is a starting model.

    `classes` are the config's `data.classes`; by default, those of `init`.
    """

    def __init__(
        self,
        model: Config | None = None,
        objective: Config | None = None,
        optimizer: Config | None = None,
        scheduler: Config | None = None,
        init: str | Path | None = None,
        seed: int | None = None,
        compile: bool = False,
        plugins: Sequence[str] = (),
        classes: Sequence[str] | None = None,
    ) -> None:
        super().__init__()
        add_plugins(plugins)
        usual, model, objective = defaults(), model or {}, objective or {}
        if classes is not None:
            model = model | {"classes": class_names(classes)}
        if seed is not None:
            torch.manual_seed(seed)
        self.teacher = read_model(init) if init else None  # it labels the unlabelled images
        self.detector, self.info = (
            start_from(self.teacher, model) if self.teacher else start_new(usual["model"] | model)
        )
        refuse_unknown(objective, usual["objective"], "objective.")
        parts = {x: with_defaults(part, objective.get(x)) for x, part in usual["objective"].items()}
        self.objective = Objective(**{x: build(f"objective.{x}", parts[x]) for x in parts})
        settings = {
            "model": asdict(self.info.architecture) | {"pretrained": False},
            "objective": parts,
            "optimizer": usual["optimizer"] | (optimizer or {}),
            "scheduler": with_defaults(usual["scheduler"], scheduler),
            "seed": torch.initial_seed() % 2**32,
            "compile": compile,
        }
        self.save_hyperparameters(settings, logger=False)
        modules = {name: part for name, part in self.detector.named_modules() if name}
        refuse_unknown(frozen := self.hparams["optimizer"]["frozen"], modules, "optimizer.frozen=")
        self.frozen = [modules[x].requires_grad_(False) for x in frozen]
        learning = {x for x, y in self.named_parameters() if y.requires_grad}
        if not learning:
            raise UserError(
                "Every part is frozen, so nothing would learn. To learn only classes, name them: "
                "data.classes=[NAME,...]."
            )
        if self.teacher and all(x.startswith("detector.classifier.") for x in learning):
            self.info = with_kept_detection(self.info, self.teacher.info)
        self.least_fraction = 0.0  # of the schedule, by the epochs or a time budget
        self._results: dict[int, ImageResult] = {}
        self.results: list[ImageResult] = []  # of the last validation

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | Path,
        map_location: Any = None,
        strict: bool | None = None,
        **changes: Any,
    ) -> Self:
        """With the averaged weights. Lightning's own would import a class that the file names."""
        changes.pop("weights_only", None)  # always
        checkpoint = load_checkpoint(Path(checkpoint_path))
        module = cls(**checkpoint["hyper_parameters"] | changes)
        module.on_load_checkpoint(checkpoint)
        module.load_state_dict(checkpoint["state_dict"], strict is not False)
        return module.to(map_location) if isinstance(map_location, str | torch.device) else module

    @property
    def fraction(self) -> float:
        """How much of the schedule is done: by epochs, steps or time, whichever is furthest."""
        by_steps = self.global_step / self.trainer.max_steps if self.trainer.max_steps > 0 else 0
        return min(max(self.least_fraction, by_steps), 1)

    def model_file(self) -> ModelFile:
        weights = {name: x.cpu().numpy().copy() for name, x in self.detector.state_dict().items()}
        return ModelFile(self.info, weights)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return self.detector(images)

    def on_fit_start(self) -> None:
        self.info = self.trainer.datamodule.describe(self.info)  # type: ignore[attr-defined]
        dense = self.detector.dense
        self._dense = torch.compile(dense) if self.hparams["compile"] else dense
        self.train()
        for part in self.frozen:
            part.eval()

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        torch.default_generator.manual_seed(self.hparams["seed"] + batch.position)
        names = self.trainer.datamodule.data.domains  # type: ignore[attr-defined]
        output = replace(self._dense(batch.images), domains=batch.domains, domain_names=names)
        parts = self.detector.losses(output, batch.truth, self.objective)
        loss = torch.stack(list(parts.values())).sum()
        epochs = self.current_epoch + (batch_idx + 1) / self.trainer.num_training_batches
        self.least_fraction = max(self.least_fraction, epochs / (self.trainer.max_epochs or -1))
        self.log("loss", loss, prog_bar=True)
        rate = self.trainer.optimizers[0].param_groups[0]["lr"]
        self.log_dict({"lr": rate} | {f"loss_{name}": value for name, value in parts.items()})
        return loss

    def on_validation_epoch_start(self) -> None:
        self._results = {}
        if self.trainer.world_size > 1:  # each rank has BatchNorm statistics of its own
            for buffer in self.detector.buffers():
                torch.distributed.broadcast(buffer, 0)

    def validation_step(self, batch: np.ndarray) -> None:
        """Through the path that users count with. The batch holds indices, padded with -1."""
        data, engine = self.trainer.datamodule.data, TorchEngine(self.detector)  # type: ignore[attr-defined]
        for scale in ("native", "auto"):
            own = [i for i in batch[batch >= 0] if data.scale_rule(data.validated[i]) == scale]
            counter = HeadCounter(ModelFile(self.info, {}), scale=scale, device=engine)
            results, _ = detect_all(counter, [data.validated[i] for i in own])
            self._results |= zip(own, results, strict=True)

    def on_validation_epoch_end(self) -> None:
        shares = [self._results] * self.trainer.world_size
        if self.trainer.world_size > 1:  # WDA and thresholds cannot be averaged over ranks
            torch.distributed.all_gather_object(shares, self._results)
        if not self.trainer.sanity_checking:
            results = [x for _, x in sorted(pair for share in shares for pair in share.items())]
            scored = len(self.trainer.datamodule.data.val)  # type: ignore[attr-defined]
            self.results = results[:scored]
            self.info = calibrated(self.info, self.results, self.global_step, results[scored:])
            self.scores = self.info.provenance["validation"]
            self.log_dict({f"val_{name}": x for name, x in self.scores.items()}, sync_dist=True)

    def configure_optimizers(self) -> Any:
        settings = self.hparams["optimizer"]
        refuse_unknown([settings["name"]], _OPTIMIZERS, "optimizer.name=")
        own = {x: settings[x] for x in settings.keys() - set(_NOT_THE_OPTIMIZERS)}
        parameters = [x for x in self.parameters() if x.requires_grad]
        groups = [
            {"params": [x for x in parameters if x.dim() > 1]},
            {"params": [x for x in parameters if x.dim() <= 1], "weight_decay": 0.0},
        ]
        # With float16 a fused optimiser unscales gradients itself, too late to clip them.
        fused = self.device.type in ("cpu", "cuda") and self.trainer.precision != "16-mixed"
        fused &= settings["name"] == "adamw" and "_target_" not in own
        chosen = with_defaults(_OPTIMIZERS[settings["name"]], own)
        optimizer = build("optimizer", chosen, groups, fused=fused or None)
        schedule = build("scheduler", self.hparams["scheduler"], optimizer=optimizer)
        warmup = settings["warmup_steps"]
        if not isinstance(schedule, LRScheduler):
            factor = schedule
            schedule = LambdaLR(
                optimizer, lambda step: min((step + 1) / max(warmup, 1), 1) * factor(self.fraction)
            )
        elif warmup:
            raise UserError("A scheduler of torch's has no warm-up: add optimizer.warmup_steps=0.")
        return [optimizer], [{"scheduler": schedule, "interval": "step", "monitor": "loss"}]

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: Any = None, gradient_clip_algorithm: Any = None
    ) -> None:
        """Lightning's own clipping refuses every fused optimiser."""
        by_value = gradient_clip_algorithm == "value"
        clip = nn.utils.clip_grad_value_ if by_value else nn.utils.clip_grad_norm_
        if gradient_clip_val:
            clip(self.parameters(), gradient_clip_val)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        progress_in(checkpoint)["fraction"] = self.fraction
        checkpoint[METADATA_KEY]["info"] = self.info.to_json()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.info = ModelInfo.from_json(checkpoint[METADATA_KEY]["info"], Path("the checkpoint"))
        if self._trainer:  # resuming, rather than only taking the weights
            self.least_fraction = progress_in(checkpoint)["fraction"]
            self.trainer.datamodule.restore(checkpoint)  # type: ignore[attr-defined]
