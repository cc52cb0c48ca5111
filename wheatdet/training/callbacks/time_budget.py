import time
from typing import Any

from lightning import Trainer

from wheatdet.training.callbacks.base import StepCallback, greatest


class TimeBudget(StepCallback):
    """A clock that all ranks share. With `minutes` it drives the schedule and ends the run.

    Unlike Lightning's Timer it counts from `started`, and leaves time for the last validation.
    """

    saved = ("seconds", "validation_seconds")

    def __init__(self, minutes: float | None, started: float | None = None) -> None:
        self.minutes, self.seconds, self._read_at = minutes, 0.0, started or time.monotonic()
        self.validation_seconds: float | None = None

    def after_step(self, trainer: Trainer, module: Any) -> None:
        self._tick(trainer)
        if self.minutes:
            # Until one is timed, a guess: an image costs about half a training step.
            guess = len(trainer.datamodule.data.validated) * self.seconds / trainer.global_step / 2  # type: ignore[attr-defined]
            usable = max(60 * self.minutes - (self.validation_seconds or guess), 30 * self.minutes)
            module.least_fraction = max(module.least_fraction, self.seconds / usable)
        trainer.should_stop |= module.fraction >= 1

    def on_validation_start(self, trainer: Trainer, _: Any) -> None:
        self._tick(trainer)

    def on_validation_end(self, trainer: Trainer, _: Any) -> None:
        self.validation_seconds = self._tick(trainer)

    def _tick(self, trainer: Trainer) -> float:
        before, self._read_at = self._read_at, time.monotonic()
        self.seconds += (passed := self._read_at - before)
        self.seconds = greatest(trainer, self.seconds)
        return greatest(trainer, passed) if trainer.validating else passed
