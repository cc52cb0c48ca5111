"""The framework against a bare PyTorch loop, and Muon against AdamW. Their steps take turns."""

import statistics
import tempfile
import time
from collections import defaultdict
from typing import Any

import torch
from lightning import Callback, Trainer

from benchmarks.common import GWHD
from wheatdet.data.augment.crops import CropSequence
from wheatdet.training import DetectorModule
from wheatdet.training.dataset import Batch, CropDataset
from wheatdet.training.train import train

STEPS, WARM_UP = 30, 4
SECONDS: dict[str, list[float]] = defaultdict(list)


class BareLoop:
    """The same network, batches and optimiser, without logs, clipping, EMA or checkpoints."""

    def __init__(self, trainer: Any, optimizer: str) -> None:
        self.module = DetectorModule({"pretrained": False}, optimizer={"name": optimizer})
        self.module.trainer, data = trainer, trainer.datamodule
        (self.optimizer,), _ = self.module.configure_optimizers()
        crops = CropSequence(data.data, data.augment, 0, 0, 2**30, shared=False)
        self.batches, self.mixed = CropDataset(crops, data.batch_size), "bf16" in trainer.precision

    def step(self, position: int) -> None:
        batch, detector = self.batches[position], self.module.detector
        assert isinstance(batch, Batch)
        with torch.autocast("cpu", enabled=self.mixed):
            parts = detector.losses(
                detector.dense(batch.images), batch.truth, self.module.objective
            )
        torch.stack(list(parts.values())).sum().backward()
        self.optimizer.step()
        self.optimizer.zero_grad()


class TakeTurns(Callback):
    """After each of the framework's steps, one of each bare loop."""

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        self.loops = {name: BareLoop(trainer, name) for name in ("muon", "adamw")}
        self.began = time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, _: Any, __: Any, batch: Any, ___: int) -> None:
        self.lap("framework")
        for name, loop in self.loops.items():
            loop.step(batch.position)
            self.lap(name)

    def lap(self, name: str) -> None:
        before, self.began = self.began, time.perf_counter()
        SECONDS[name].append(self.began - before)


def main() -> None:
    timer = ["plugins=[__main__]", "+callbacks.turns={_target_:__main__.TakeTurns}"]
    plain = [f"data.root={GWHD}", "model.pretrained=false", "trainer.accelerator=cpu", "pack=false"]
    with tempfile.TemporaryDirectory() as run:
        train([*plain, *timer, f"trainer.max_steps={STEPS + WARM_UP}", f"run_dir={run}"])
    framework, muon, adamw = (statistics.mean(x[WARM_UP:]) for x in SECONDS.values())
    print(
        f"A step: {muon:.3f} s in a bare loop, and {framework:.3f} s in the framework "
        f"({framework / muon - 1:+.1%}). Muon takes {muon / adamw:.2f} times as long as AdamW."
    )


if __name__ == "__main__":
    main()
