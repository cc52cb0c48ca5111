"""Decides, for all ranks at once, when to validate, save and stop."""

import signal
import time
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from lightning import Callback, Trainer

from wheatdet.errors import UserError
from wheatdet.metrics.summary import measure
from wheatdet.metrics.thresholds import calibrate
from wheatdet.training.logs import VALIDATION_METRICS
from wheatdet.training.module import DetectorModule
from wheatdet.training.prepare import TrainingData
from wheatdet.training.validation import detect_all

_VALIDATION_SHARE = 0.06  # of a time budget, at most, goes on validating along the way


class Interrupted(SystemExit):
    """A signal stopped the run, and it has saved. The code is the shell's: 128 + the signal."""


class Supervisor(Callback):
    def __init__(self, module: DetectorModule, data: TrainingData, started: float) -> None:
        self.module, self.data, self.progress = module, data, module.progress
        self.config = module.config
        self.run_dir = Path(self.config["run_dir"])
        self._origin = started - self.progress.seconds
        self._received = self._agreed_signal = 0
        self._saved_at = self._validated_at = self.progress.seconds

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._note_signal)
        self._step, self._total_steps = trainer.global_step, trainer.estimated_stepping_batches
        if trainer.ckpt_path is None:
            self._save(trainer)
        elif self.progress.validation_owed:
            self._validate(trainer, self.progress.batches // int(trainer.num_training_batches) - 1)

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self.progress.batches += 1
        if trainer.global_step == self._step:  # gradients are still accumulating
            return
        self._step = trainer.global_step
        self._agree(trainer)
        by_steps = self._step / self._total_steps  # negative or 0 where there is no such limit
        self.progress.fraction = max(self.progress.fraction, by_steps, self._time_fraction())
        if self.progress.fraction >= 1:
            trainer.should_stop = True
        elif not trainer.is_last_batch:  # the end of the epoch saves
            due = self.progress.seconds - self._saved_at >= 60 * self.config["checkpoint_minutes"]
            if due or self._agreed_signal:
                self._save(trainer)

    def on_train_epoch_end(self, trainer: Trainer, _: Any) -> None:
        due = self._validation_due(trainer)
        if self.progress.fraction >= 1 or (due and not self._agreed_signal):
            self._validate(trainer, trainer.current_epoch)
        else:
            self.progress.validation_owed = due
        self._save(trainer)

    def on_train_end(self, trainer: Trainer, _: Any) -> None:
        if self.progress.validated_step != trainer.global_step:  # Lightning's own limits ended it
            self.progress.fraction = 1.0
            self._validate(trainer, trainer.current_epoch - 1)
            self._save(trainer)

    def _note_signal(self, number: int, _: FrameType | None) -> None:
        self._received = number

    def _agree(self, trainer: Trainer) -> None:
        """Share the clock, signals and faults, so that no rank waits for one that has left."""
        state = [time.monotonic() - self._origin, self._received, bool(self.module.fault)]
        if trainer.world_size > 1:
            shared = torch.tensor(state, device=self.module.device)
            torch.distributed.all_reduce(shared, torch.distributed.ReduceOp.MAX)
            state = shared.tolist()
        self.progress.seconds, self._agreed_signal = state[0], int(state[1])
        if state[2]:
            faults = [self.module.fault] * trainer.world_size
            if trainer.world_size > 1:
                torch.distributed.all_gather_object(faults, self.module.fault)
            raise UserError(
                f"{max(faults)} The run stopped at step {trainer.global_step}; check those "
                "images, or lower optimizer.lr."
            )

    def _time_fraction(self) -> float:
        if self.config["minutes"] is None:
            return 0.0
        budget = 60 * self.config["minutes"]
        reserve = self.progress.validation_seconds
        if reserve is None:  # a guess: an image costs about half a training batch
            reserve = len(self.data.val) * self.progress.seconds / self.progress.batches / 2
        return self.progress.seconds / max(budget - reserve, budget / 2)

    def _validation_due(self, trainer: Trainer) -> bool:
        if (trainer.current_epoch + 1) % self.config["validation"]["every_epochs"]:
            return False
        if self.config["minutes"] is None:
            return True
        waited = self.progress.seconds - self._validated_at
        return (self.progress.validation_seconds or 0) <= _VALIDATION_SHARE * waited

    def _validate(self, trainer: Trainer, epoch: int) -> None:
        began, module = self.progress.seconds, self.module
        results = detect_all(module.average, module.info, self.data.val, self.data)
        thresholds = calibrate(results)
        at_count = measure(results, thresholds["count"]) | {"threshold": thresholds["count"]}
        metrics = {
            name: at_count[name] for name in VALIDATION_METRICS if at_count[name] is not None
        }
        provenance = module.info.provenance | {"step": trainer.global_step, "validation": metrics}
        module.info = replace(module.info, thresholds=thresholds, provenance=provenance)
        logged = {f"val_{name}": value for name, value in metrics.items()}
        for logger in trainer.loggers:
            logger.log_metrics(logged | {"epoch": epoch}, trainer.global_step)
        module.print(
            f"Epoch {epoch}: " + ", ".join(f"{name} {value:.3f}" for name, value in logged.items())
        )
        self._agree(trainer)
        self._validated_at = self.progress.seconds
        self.progress.validation_seconds = self.progress.seconds - began
        self.progress.validated_step, self.progress.validation_owed = trainer.global_step, False
        if metrics["wda"] >= self.progress.best_wda:
            self.progress.best_wda = metrics["wda"]
            trainer.save_checkpoint(self.run_dir / "best.ckpt")

    def _save(self, trainer: Trainer) -> None:
        trainer.save_checkpoint(self.run_dir / "last.ckpt")
        self._saved_at = self.progress.seconds
        if self._agreed_signal:
            raise Interrupted(128 + self._agreed_signal)
