import signal
from typing import Any

import torch
from lightning import Trainer

from wheatdet.errors import UserError
from wheatdet.training.callbacks.base import StepCallback, greatest
from wheatdet.training.callbacks.checkpoint import RunCheckpoint
from wheatdet.training.callbacks.validation import NEVER

_BAD_LOSS = 1000  # above every signal's number


class Interrupted(SystemExit):
    """A signal stopped the run, and it has saved. The code is the shell's: 128 + the signal."""


class Interrupt(StepCallback):
    """A signal or a non-finite loss on any rank stops them all after the same step."""

    def __init__(self, checkpoint: RunCheckpoint) -> None:
        self.checkpoint, self._received, self._fault = checkpoint, 0, ""

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: setattr(self, "_received", number))

    def on_train_batch_end(
        self, trainer: Trainer, module: Any, outputs: Any, batch: Any, index: int
    ) -> None:
        if not (loss := outputs["loss"]).isfinite():
            self._fault = f"The loss is {loss.item()} on the images {', '.join(batch.names)}."
        super().on_train_batch_end(trainer, module, outputs, batch, index)

    def after_step(self, trainer: Trainer, _: Any) -> None:
        if not (number := self._agreed(trainer)) or trainer.should_stop:
            return
        trainer.check_val_every_n_epoch = NEVER
        if not trainer.is_last_batch:  # only a finished epoch resumes rightly from its last batch
            self._stop(trainer, number)

    def on_train_epoch_end(self, trainer: Trainer, _: Any) -> None:
        if number := self._agreed(trainer):
            self._stop(trainer, number)

    def _agreed(self, trainer: Trainer) -> int:
        number = int(greatest(trainer, _BAD_LOSS if self._fault else self._received))
        if number < _BAD_LOSS:
            return number
        faults = [self._fault] * trainer.world_size
        if trainer.world_size > 1:
            torch.distributed.all_gather_object(faults, self._fault)
        raise UserError(
            f"{max(faults)} The run stopped at step {trainer.global_step}; check those images, "
            "or lower optimizer.lr."
        )

    def _stop(self, trainer: Trainer, number: int) -> None:
        self.checkpoint.save(trainer)
        raise Interrupted(128 + number)
