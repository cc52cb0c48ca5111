"""Batches of crops. Batch number n is the same whichever worker draws it, and after a resume."""

import signal
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from wheatdet.data.augment import Augment
from wheatdet.data.boxes import as_boxes
from wheatdet.data.images import ImageError, read_scaled
from wheatdet.data.labels import LabelledImage
from wheatdet.models.structures import Truth
from wheatdet.training.prepare import TrainingData
from wheatdet.training.progress import Progress


class Batch(NamedTuple):
    images: Tensor  # (B, H, W, 3) uint8
    truth: Truth
    names: list[str]


class _Rounds:
    """An endless sequence of images, in shuffled rounds."""

    def __init__(self, images: list[LabelledImage], balance: float, seed: list[int]) -> None:
        self.images, self.seed = images, seed
        sizes = Counter(image.domain for image in images)
        weights = np.array([sizes[image.domain] for image in images], float) ** -balance
        self._turns = np.cumsum(weights / weights.mean())
        self._round, self._order = -1, np.zeros(0, int)

    def __getitem__(self, position: int) -> LabelledImage:
        this_round, place = divmod(position, len(self.images))
        if this_round != self._round:
            # Evenly spaced draws: each image comes as often as its weight says, to within 1.
            rng = np.random.default_rng([*self.seed, this_round])
            draws = np.arange(len(self._turns)) + rng.random()
            self._round = this_round
            self._order = rng.permutation(np.searchsorted(self._turns[:-1], draws))
        return self.images[self._order[place]]


class Crops(Dataset[Batch | ImageError]):
    """Endless batches: the images in shuffled rounds, each crop with its own seed."""

    def __init__(
        self,
        data: TrainingData,
        augment: Augment,
        batch_size: int,
        seed: int,
        cache_bytes: float,
        balance: float = 0.0,
    ) -> None:
        self.data, self.augment, self.batch_size, self.seed = data, augment, batch_size, seed
        self._cache: dict[Path, np.ndarray] = {}
        self._cache_room = cache_bytes
        self._main = _Rounds(data.train, balance, [seed, 0])
        self._extra = [
            _Rounds(pool.images, balance, [seed, 2 + index])
            for index, pool in enumerate(data.extra)
        ]

    def __getitem__(self, number: int) -> Batch | ImageError:
        first = number * self.batch_size
        try:
            crops = [self._crop(position) for position in range(first, first + self.batch_size)]
        except ImageError as error:
            return error  # raised in a worker, it would arrive wrapped in a traceback
        pixels, boxes, names = zip(*crops, strict=True)
        return Batch(torch.from_numpy(np.stack(pixels)), pad_boxes(list(boxes)), list(names))

    def image_at(self, position: int) -> LabelledImage:
        """Each extra pool takes evenly spaced turns from the positions that are left."""
        left = 1.0
        for pool, rounds in zip(self.data.extra, self._extra, strict=True):
            taken = int(position * pool.share / left)
            if int((position + 1) * pool.share / left) > taken:
                return rounds[taken]
            position, left = position - taken, left - pool.share
        return self._main[position]

    def _crop(self, position: int) -> tuple[np.ndarray, np.ndarray, str]:
        image = self.image_at(position)
        if (pixels := self._cache.get(image.file)) is None:
            pixels = read_scaled(image.file, self.data.scale_of(image))
            if pixels.nbytes <= self._cache_room:
                self._cache[image.file] = pixels
                self._cache_room -= pixels.nbytes
        boxes = as_boxes(image.boxes * np.tile(np.divide(pixels.shape[1::-1], image.known_size), 2))
        rng = np.random.default_rng([self.seed, 1, position])
        return *self.augment(pixels, boxes, rng), image.name


class BatchNumbers:
    """One epoch of this rank's batch numbers, from wherever the run has got to."""

    def __init__(self, length: int, progress: Progress, rank: int, ranks: int) -> None:
        self.length, self.progress, self.rank, self.ranks = length, progress, rank, ranks

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[int]:
        first = self.progress.batches
        return (step * self.ranks + self.rank for step in range(first, first + self.length))


class CropDataModule(LightningDataModule):
    def __init__(
        self, crops: Crops, crops_per_image: int, workers: int, progress: Progress
    ) -> None:
        super().__init__()
        self.crops, self.workers, self.progress = crops, workers, progress
        self.crops_per_epoch = crops_per_image * len(crops.data.train)

    def train_dataloader(self) -> DataLoader[Batch | ImageError]:
        assert self.trainer
        ranks = self.trainer.world_size
        length = -(-self.crops_per_epoch // (self.crops.batch_size * ranks))
        return DataLoader(
            self.crops,
            batch_size=None,
            sampler=BatchNumbers(length, self.progress, self.trainer.global_rank, ranks),
            num_workers=self.workers,
            persistent_workers=self.workers > 0,
            pin_memory=self.trainer.strategy.root_device.type == "cuda",
            worker_init_fn=_leave_signals_to_the_trainer,
        )


def pad_boxes(boxes: list[np.ndarray]) -> Truth:
    longest = max(1, *map(len, boxes))
    padded = np.zeros((len(boxes), longest, 4), np.float32)
    for row, own in zip(padded, boxes, strict=True):
        row[: len(own)] = own
    valid = np.arange(longest) < np.array([len(own) for own in boxes])[:, None]
    return Truth(torch.from_numpy(padded), torch.from_numpy(valid))


def _leave_signals_to_the_trainer(_worker: int) -> None:
    """Ctrl-C and schedulers signal the whole group; workers must live until the run has saved."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
