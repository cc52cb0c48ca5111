from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from wheatdet.models.model_file import METADATA_KEY
from wheatdet.settings.paths import without_paths
from wheatdet.settings.rules import Config
from wheatdet.training.callbacks.base import StepCallback
from wheatdet.training.callbacks.time_budget import TimeBudget


class RunCheckpoint(StepCallback, Checkpoint):
    """`best.ckpt`, and a fresh `last.ckpt`.

    ModelCheckpoint takes one trigger, stores its folder, and forgets its best score if that moves.
    """

    saved = ("best_wda",)

    def __init__(self, config: Config, clock: TimeBudget) -> None:
        self.config, self.clock, self.best_wda, self._saved_at = config, clock, -1.0, 0.0

    def save(self, trainer: Trainer, name: str = "last") -> None:
        trainer.save_checkpoint(Path(self.config["run_dir"], f"{name}.ckpt"), weights_only=False)
        self._saved_at = self.clock.seconds if name == "last" else self._saved_at

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        if trainer.ckpt_path is None:
            self.save(trainer)

    def after_step(self, trainer: Trainer, _: Any) -> None:
        due = self.clock.seconds - self._saved_at >= 60 * self.config["checkpoint_minutes"]
        if due and not (trainer.is_last_batch or trainer.should_stop):  # the epoch's end saves
            self.save(trainer)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if not trainer.sanity_checking and module.scores["wda"] >= self.best_wda:
            self.best_wda = module.scores["wda"]
            self.save(trainer, "best")

    def on_train_epoch_end(self, trainer: Trainer, _: Any) -> None:
        self.save(trainer)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        if module.fraction < 1:  # a callback such as EarlyStopping ended it, for good
            module.least_fraction = 1
            self.save(trainer)

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(trainer, module, checkpoint)
        checkpoint[METADATA_KEY]["config"] = without_paths(self.config)
