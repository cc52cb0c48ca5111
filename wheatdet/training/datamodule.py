"""The LightningDataModule: labels in any format, split, scaled and cut into crops."""

import signal
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from lightning import LightningDataModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import distributed
from torch.utils.data import DataLoader

from wheatdet import __version__
from wheatdet.data.augment import Augment
from wheatdet.data.augment.crops import CropSequence
from wheatdet.data.labels.training_set import TrainingSet, prepare_data
from wheatdet.errors import UserError
from wheatdet.jobs.evaluation.detect import own_labels
from wheatdet.models.architecture import class_names
from wheatdet.models.model_file import KEPT_DETECTION, ModelInfo
from wheatdet.models.starting import new_info
from wheatdet.quiet import hushed
from wheatdet.settings.rules import Config, validate
from wheatdet.training.components import build, with_defaults
from wheatdet.training.config import defaults
from wheatdet.training.dataset import Batch, CropDataset, ResumableSampler, ValidationImages
from wheatdet.training.hardware import loader_settings
from wheatdet.training.io import progress_in


class DetectorDataModule(LightningDataModule):
    """`settings` are those of the config's `data` section.

    The scale and the classes are by default the model's; without a Trainer, the default model's.
    """

    data: TrainingSet

    def __init__(
        self,
        root: str | Path | None,
        augment: Config | Augment | None = None,
        seed: int = 0,
        scale: float | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        usual = defaults()
        self.settings = usual["data"] | settings | {"root": root}
        validate(usual | {"data": self.settings}, usual)
        self.seed, self.scale, self.crops_done = seed, scale, 0
        self.own_labels: list[dict[str, Any]] = []
        self._read_alone = True  # or not at all: a Trainer's model may need another scale
        if not callable(augment):
            augment = build("augment", with_defaults(usual["augment"], augment))
        self.augment: Any = augment

    def setup(self, stage: str | None = None) -> None:
        if not self.trainer:
            usual = defaults()["model"] | {"classes": class_names(self.settings["classes"])}
            self.read(new_info(usual))
        elif self._read_alone:
            self.read(self.trainer.lightning_module.info)  # type: ignore[arg-type]
        self._read_alone = not self.trainer
        self.batch_size, self.workers = loader_settings(self.settings, self._trainer)

    @property
    def _trainer(self) -> Trainer:
        return self.trainer or _one_processor()

    def read(self, info: ModelInfo) -> None:
        """Read, check and split the labels, and scale them for this model."""
        if class_names(self.settings["classes"]) not in ([], info.classes):
            raise UserError("Give DetectorModule the same classes as DetectorDataModule.")
        self._read_alone = False
        known = info.provenance.get("data_fingerprint")
        scale = info.scale if known or not self.scale else self.scale
        settings = self.settings | {"classes": info.classes}
        prepare = partial(prepare_data, settings, self.seed, scale, info.head_px)
        self.data = prepare()
        if known and known != self.data.fingerprint and "split" not in info.provenance:
            as_it_was = prepare(keep_repeated_boxes=True)  # a run of 0.1.0 kept them
            self.data = as_it_was if as_it_was.fingerprint == known else self.data

    def describe(self, info: ModelInfo) -> ModelInfo:
        """The model's record, once it trains on this data. It names no folder of this machine."""
        data, old = self.data, info.provenance
        if old.get("data_fingerprint") == data.fingerprint:
            return replace(info, provenance=old | {"split": data.ids})
        provenance = {
            "wheatdet": __version__,
            "started_from": old if "data_fingerprint" in old else old["started_from"],
            "synthetic_data": self.settings["demo"],
            "train_images": len(data.train),
            "val_images": len(data.val),
            "data_fingerprint": data.fingerprint,
            "seed": self.seed,
            "split": data.ids,
        } | ({KEPT_DETECTION: True} if info.keeps_detection else {})
        if info.keeps_detection and not self.settings["gsd_mm"]:
            gsd_mm = info.gsd_mm * data.scale / info.scale
            return replace(info, scale=data.scale, gsd_mm=gsd_mm, provenance=provenance)
        info = replace(info, class_sizes=data.class_sizes)
        if not (gsd_mm := self.settings["gsd_mm"]):
            # Without a known resolution, heads are taken to be as large on the ground as before.
            head_mm = data.head_mm or info.head_px / info.scale * info.gsd_mm
            gsd_mm = head_mm * data.scale / data.head_px
            origin = "as they record" if data.head_mm else "by the heads' size; data.gsd_mm sets it"
            data.notes.append(f"The images are taken to have {gsd_mm:.3g} mm per pixel, {origin}.")
        return replace(
            info, scale=data.scale, gsd_mm=gsd_mm, head_px=data.head_px, provenance=provenance
        )

    def train_dataloader(self) -> DataLoader[Any]:
        cache_bytes = self.settings["cache_gb"] * 2**30 / self._trainer.num_devices
        balance, shared = self.settings["balance"], self.workers > 0
        if self.data.unlabelled and not self.own_labels:  # a resumed run has them already
            self.own_labels = self._label_together()
        data = self.data.with_own_labels(self.own_labels)
        crops = CropSequence(data, self.augment, self.seed, balance, cache_bytes, shared)
        return DataLoader(
            CropDataset(crops, self.batch_size),
            batch_size=None,
            sampler=ResumableSampler(self._epoch, self._drawn),
            num_workers=self.workers,
            persistent_workers=shared,
            pin_memory=self._trainer.strategy.root_device.type == "cuda",
            worker_init_fn=_start_worker,
        )

    def val_dataloader(self) -> np.ndarray | DataLoader[Any]:
        """Without a Trainer, a batch for each whole image. The module reads its own, by index."""
        if not self.trainer:
            return DataLoader(ValidationImages(self.data), batch_size=None)
        # Each image on one rank only, but as many batches on each: DDP would wait otherwise.
        images, ranks = len(self.data.validated), self._trainer.world_size
        indices = np.r_[:images, [-1] * (-images % (self.batch_size * ranks))].astype(int)
        return indices[self._trainer.global_rank :: ranks].reshape(-1, self.batch_size)

    def on_before_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        if isinstance(batch, UserError):
            raise batch
        if isinstance(batch, Batch):
            self.crops_done += self.batch_size * self._trainer.world_size
        return batch

    def state_dict(self) -> dict[str, Any]:
        return {
            "crops_done": self.crops_done,
            "ranks": self._trainer.world_size,
            "own_labels": self.own_labels,
        }

    def restore(self, checkpoint: dict[str, Any]) -> None:
        """On another number of devices, the run stays at the same place in its epoch."""
        ranks, state = self._trainer.world_size, checkpoint.get(type(self).__qualname__)
        if state is None:  # from 0.1.0, which counted batches
            before = progress_in(checkpoint)["ranks"] or ranks
            crops = progress_in(checkpoint)["batches"] * self.batch_size * before
            state = {"crops_done": crops, "ranks": before}
        self.crops_done, self.own_labels = state["crops_done"], state.get("own_labels", [])
        loop = checkpoint["loops"]["fit_loop"]["epoch_loop.batch_progress"]
        if state["ranks"] != ranks and not loop["is_last_batch"]:
            done = min(loop["current"]["ready"] * state["ranks"] // ranks, len(self._epoch()) - 1)
            loop["current"] = {
                x: n - loop["current"]["ready"] + done for x, n in loop["current"].items()
            }

    def _label_together(self) -> list[dict[str, Any]]:
        teacher = getattr(self._trainer.lightning_module, "teacher", None)
        images, ranks = self.data.unlabelled, self._trainer.world_size
        shares = [own_labels(teacher, images[self._trainer.global_rank :: ranks])] * ranks
        if ranks > 1:
            distributed.all_gather_object(shares, shares[0])
        return [shares[i % ranks][i // ranks] for i in range(len(images))]

    def _drawn(self) -> None:
        """A Trainer counts a batch only when it takes it, since workers draw ahead."""
        if not self.trainer:
            self.crops_done += self.batch_size

    def _epoch(self) -> range:
        stride = self.batch_size * self._trainer.world_size
        first = self.crops_done + self.batch_size * self._trainer.global_rank
        return range(first, first + self.settings["crops_per_image"] * len(self.data.train), stride)


@cache
def _one_processor() -> Trainer:
    """It stands in where the data is used without a Trainer, and never runs."""
    with hushed("lightning.pytorch.utilities"):
        alone = [LightningEnvironment()]
        return Trainer(accelerator="cpu", devices=1, plugins=alone, barebones=True)  # type: ignore[arg-type]


def _start_worker(_: int) -> None:
    """Ctrl-C and schedulers signal the whole group; workers must live until the run has saved."""
    cv2.setNumThreads(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
