"""Batches of crops. A batch is the same whichever worker draws it, and after a resume."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, DistributedSampler

from wheatdet.data.augment.crops import CropSequence
from wheatdet.data.images.reading import ImageError
from wheatdet.models.structures import Truth


class Batch(NamedTuple):
    images: Tensor  # (B, H, W, 3) uint8
    truth: Truth
    domains: Tensor  # (B,), places in the training set's `domains`
    names: list[str]
    position: int  # of its first crop


class CropDataset(Dataset[Batch | ImageError]):
    def __init__(self, crops: CropSequence, batch_size: int) -> None:
        self.crops, self.batch_size = crops, batch_size

    def __getitem__(self, first: int) -> Batch | ImageError:
        try:
            crops = [self.crops[position] for position in range(first, first + self.batch_size)]
        except ImageError as error:
            return error  # raised in a worker, it would arrive wrapped in a traceback
        pixels, boxes, images = zip(*crops, strict=True)
        domains = torch.tensor([self.crops.data.domains.index(x.domain) for x in images])
        stacked, names = torch.from_numpy(np.stack(pixels)), [x.name for x in images]
        return Batch(stacked, pad_boxes(list(boxes)), domains, names, first)


class ResumableSampler(DistributedSampler[int]):
    """This rank's batches from wherever the run has got to. Lightning leaves this class alone."""

    def __init__(self, epoch: Callable[[], range]) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return len(self._epoch())

    def __iter__(self) -> Iterator[int]:
        return iter(self._epoch())


def pad_boxes(boxes: list[np.ndarray]) -> Truth:
    longest = max(1, *map(len, boxes))
    padded = np.zeros((len(boxes), longest, 4), np.float32)
    for row, own in zip(padded, boxes, strict=True):
        row[: len(own)] = own
    valid = np.arange(longest) < np.array([len(own) for own in boxes])[:, None]
    return Truth(torch.from_numpy(padded), torch.from_numpy(valid))
