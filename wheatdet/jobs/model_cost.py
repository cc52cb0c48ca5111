"""What a model costs: its weights, its arithmetic and its time for one image."""

import statistics
import timeit
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.data.images.reading import read_scaled
from wheatdet.models.build import load_detector
from wheatdet.models.model_file import ModelFile

_LARGEST = 1024  # network pixels of a side; a larger image is cut, to keep this quick
_REPEATS = 3


def describe_cost(model: ModelFile, image: Path) -> str:
    """On a real image, because a second stage's work depends on the heads in it."""
    pixels = read_scaled(image, model.info.scale)[:_LARGEST, :_LARGEST].copy()
    detector = load_detector(model).requires_grad_(False)
    with FlopCounterMode(display=False) as operations:
        detector(torch.from_numpy(pixels)[None])
    counter = HeadCounter(model, scale=1)
    times = timeit.repeat(lambda: counter.count(Photo(pixels)), number=1, repeat=_REPEATS)
    return (
        f"{sum(x.numel() for x in detector.parameters()) / 1e6:.2f} million parameters. "
        f"One image, resized to {pixels.shape[1]} x {pixels.shape[0]}, takes "
        f"{operations.get_total_flops() / 2e9:.2f} GMAC (billion multiply-adds) and "
        f"{1000 * statistics.median(times):.0f} ms ({counter.predictor.engine.name})."
    )
