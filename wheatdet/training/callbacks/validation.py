from typing import Any

from lightning import Trainer

from wheatdet.training.callbacks.base import StepCallback
from wheatdet.training.callbacks.time_budget import TimeBudget

NEVER = 2**31  # as `check_val_every_n_epoch`
_VALIDATION_SHARE = 0.06  # of a time budget, at most, goes on validating along the way


class ValidationSchedule(StepCallback):
    """Lets Lightning validate every few epochs, if the time budget allows, and at the very end."""

    saved = ("validation_owed",)

    def __init__(self, every_epochs: int, clock: TimeBudget) -> None:
        self.every_epochs, self.clock, self.validation_owed = every_epochs, clock, False

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        self._validated_at = self.clock.seconds
        if self.validation_owed and trainer.enable_validation:  # a signal came just as it was due
            loop, trainer.validating = trainer.fit_loop.epoch_loop.val_loop, True
            loop.restarting = False
            loop.run()
            trainer.training = True

    def after_step(self, trainer: Trainer, _: Any) -> None:
        waited, cost = self.clock.seconds - self._validated_at, self.clock.validation_seconds or 0
        due = (trainer.current_epoch + 1) % self.every_epochs == 0
        due &= not self.clock.minutes or cost <= _VALIDATION_SHARE * waited
        trainer.check_val_every_n_epoch = 1 if due or trainer.should_stop else NEVER
        self.validation_owed = due and trainer.is_last_batch

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if not trainer.sanity_checking:
            self._validated_at, self.validation_owed = self.clock.seconds, False
            scores = (f"val_{x} {y:.3f}" for x, y in module.scores.items())
            module.print(f"Step {trainer.global_step}: {', '.join(scores)}")
