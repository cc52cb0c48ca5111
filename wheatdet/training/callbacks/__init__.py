"""One concern each. What a callback must remember goes in the checkpoint's `progress`."""

from wheatdet.training.callbacks.checkpoint import RunCheckpoint
from wheatdet.training.callbacks.distillation import Distillation
from wheatdet.training.callbacks.ema import EMA
from wheatdet.training.callbacks.interrupt import Interrupt, Interrupted
from wheatdet.training.callbacks.pictures import LogPictures
from wheatdet.training.callbacks.time_budget import TimeBudget
from wheatdet.training.callbacks.validation import ValidationSchedule

__all__ = [
    "EMA",
    "Distillation",
    "Interrupt",
    "Interrupted",
    "LogPictures",
    "RunCheckpoint",
    "TimeBudget",
    "ValidationSchedule",
]
