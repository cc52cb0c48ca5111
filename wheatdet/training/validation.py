"""Validation through the path that users count with, shared between ranks without repeats."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch.distributed

from wheatdet.counting.counter import Counter
from wheatdet.counting.scale import find_scale
from wheatdet.counting.scanner import Scanner
from wheatdet.counting.sources import Photo
from wheatdet.counting.torch_engine import TorchEngine
from wheatdet.data.labels import LabelledImage
from wheatdet.metrics.matching import ImageResult
from wheatdet.models.model_file import ModelFile, ModelInfo
from wheatdet.models.ssd import SSD
from wheatdet.training.prepare import TrainingData


def detect_all(
    detector: SSD, info: ModelInfo, images: Sequence[LabelledImage], data: TrainingData
) -> list[ImageResult]:
    """Every rank gets every image's result, in order."""
    scanner = Scanner(TorchEngine(detector), info)

    def detect(image: LabelledImage) -> ImageResult:
        photo = Photo(image.file)
        scale = find_scale(scanner, photo).scale if image.file in data.outliers else info.scale
        return ImageResult(image.name, image.domain, image.boxes, scanner.scan(photo, scale))

    with ThreadPoolExecutor(scanner.engine.workers) as pool:
        if not torch.distributed.is_initialized():
            return list(pool.map(detect, images))
        for buffer in detector.buffers():  # each rank has BatchNorm statistics of its own
            torch.distributed.broadcast(buffer, 0)
        rank, ranks = torch.distributed.get_rank(), torch.distributed.get_world_size()
        shares: list[list[ImageResult]] = [[]] * ranks
        torch.distributed.all_gather_object(shares, list(pool.map(detect, images[rank::ranks])))
    return [shares[index % ranks][index // ranks] for index in range(len(images))]


def detect_as_users_do(model: ModelFile, images: Sequence[LabelledImage]) -> list[ImageResult]:
    """What `count` would find with this model and its default settings."""
    counter = Counter(model)
    return [
        ImageResult(x.name, x.domain, x.boxes, counter.count(Photo(x.file)).candidates)
        for x in images
    ]
