"""Batches of crops. A batch is the same whichever worker draws it, and after a resume."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, DistributedSampler

from wheatdet.data.augment.crops import CropSequence, boxes_in
from wheatdet.data.images.reading import PADDING_COLOUR, read_scaled
from wheatdet.data.labels.training_set import TrainingSet
from wheatdet.errors import UserError
from wheatdet.models.structures import Truth


class Batch(NamedTuple):
    images: Tensor  # (B, H, W, 3) uint8
    truth: Truth
    domains: Tensor  # (B,), places in the training set's `domains`
    names: list[str]
    position: int  # of its first crop


class CropDataset(Dataset[Batch | UserError]):
    def __init__(self, crops: CropSequence, batch_size: int) -> None:
        self.crops, self.batch_size = crops, batch_size

    def __getitem__(self, first: int) -> Batch | UserError:
        try:
            crops = [self.crops[position] for position in range(first, first + self.batch_size)]
        except UserError as error:
            return error  # raised in a worker, it would arrive wrapped in a traceback
        pixels, boxes, images = zip(*crops, strict=True)
        domains = torch.tensor([self.crops.data.domains.index(x.domain) for x in images])
        stacked, names = torch.from_numpy(_stack(pixels)), [x.name for x in images]
        return Batch(stacked, pad_boxes(list(boxes)), domains, names, first)


class ValidationImages(Dataset[Batch]):
    def __init__(self, data: TrainingSet) -> None:
        self.data = data

    def __len__(self) -> int:
        return len(self.data.val)

    def __getitem__(self, index: int) -> Batch:
        """Its domain is -1 if training lacks it."""
        image, domains = self.data.val[index], self.data.domains
        pixels = read_scaled(image.file, self.data.scale_of(image))
        truth = pad_boxes([boxes_in(pixels, image, self.data.classes)])
        domain = torch.tensor([domains.index(image.domain) if image.domain in domains else -1])
        return Batch(torch.tensor(pixels)[None], truth, domain, [image.name], index)


class ResumableSampler(DistributedSampler[int]):
    """This rank's batches from wherever the run has got to. Lightning leaves this class alone."""

    def __init__(self, epoch: Callable[[], range], advance: Callable[[], None]) -> None:
        """`advance` is called as each batch is drawn."""
        self._epoch, self._advance = epoch, advance

    def __len__(self) -> int:
        return len(self._epoch())

    def __iter__(self) -> Iterator[int]:
        for first in self._epoch():
            self._advance()
            yield first


def _stack(crops: Sequence[np.ndarray]) -> np.ndarray:
    """A transform may give some crops another size."""
    if len({x.shape for x in crops}) == 1:
        return np.stack(crops)
    padded = np.full((len(crops), *np.max([x.shape for x in crops], axis=0)), PADDING_COLOUR, "B")
    for own, crop in zip(padded, crops, strict=True):
        own[: crop.shape[0], : crop.shape[1]] = crop
    return padded


def pad_boxes(boxes: list[np.ndarray]) -> Truth:
    """Each is (N, 4), or (N, 5) with its classes."""
    longest = max(1, *map(len, boxes))
    padded = np.tile(np.array([0, 0, 0, 0, -1], np.float32), (len(boxes), longest, 1))
    for row, own in zip(padded, boxes, strict=True):
        if len(own):
            row[: len(own), : len(own[0])] = own
    valid = np.arange(longest) < np.array([len(own) for own in boxes])[:, None]
    parts = padded[..., :4].copy(), valid, padded[..., 4].astype(np.int64)
    return Truth(*map(torch.from_numpy, parts))
