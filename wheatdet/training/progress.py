"""How far a run has got. Every checkpoint holds this, and every rank agrees on it."""

import math
from dataclasses import dataclass

_FINAL_LR_SHARE = 0.01


@dataclass
class Progress:
    batches: int = 0  # on each rank
    seconds: float = 0.0
    fraction: float = 0.0  # of the schedule, by steps or by time, whichever is further
    validation_seconds: float | None = None
    validated_step: int = -1
    validation_owed: bool = False  # a signal came just as one was due
    best_wda: float = -1.0

    def lr_factor(self, step: int, warmup_steps: int) -> float:
        decay = (1 + math.cos(math.pi * min(self.fraction, 1))) / 2
        warmup = min((step + 1) / max(warmup_steps, 1), 1)
        return warmup * (_FINAL_LR_SHARE + (1 - _FINAL_LR_SHARE) * decay)
