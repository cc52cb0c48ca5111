from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import WeightAveraging
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn


class EMA(WeightAveraging):
    """The weights that are validated and shipped. The warm-up lets them follow in a short run."""

    def __init__(self, decay: float = 0.999) -> None:
        def average(averaged: Any, current: Any, steps: Tensor) -> None:
            warming = (int(steps) + 1) / (int(steps) + 10)
            get_ema_multi_avg_fn(min(decay, warming))(averaged, current, steps)

        super().__init__(multi_avg_fn=average)

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        module.to(trainer.strategy.root_device)  # or the average stays on the CPU
        super().setup(trainer, module, stage)
