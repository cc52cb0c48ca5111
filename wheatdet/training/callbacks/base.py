from typing import Any

import torch
from lightning import Callback, Trainer

from wheatdet.training.io import progress_in


class StepCallback(Callback):
    """Acts after each optimiser step, and keeps the attributes in `saved` over a resume."""

    saved: tuple[str, ...] = ()

    def after_step(self, trainer: Trainer, module: Any) -> None: ...

    def on_train_batch_end(
        self, trainer: Trainer, module: Any, outputs: Any, batch: Any, index: int
    ) -> None:
        if trainer.is_last_batch or (index + 1) % trainer.accumulate_grad_batches == 0:
            self.after_step(trainer, module)

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        progress_in(checkpoint).update({name: getattr(self, name) for name in self.saved})

    def on_load_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        vars(self).update({x: y for x, y in progress_in(checkpoint).items() if x in self.saved})


def greatest(trainer: Trainer, value: float) -> float:
    """Over all ranks, so that none waits for one that has decided otherwise."""
    if trainer.world_size == 1:
        return value
    shared = torch.tensor(value, dtype=torch.float64, device=trainer.strategy.root_device)
    return float(trainer.strategy.reduce(shared, reduce_op="max"))
