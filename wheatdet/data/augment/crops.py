"""An endless sequence of training crops. Crop n depends only on the seed and n."""

from collections import Counter

import numpy as np

from wheatdet.data.augment.field import Augment
from wheatdet.data.boxes import as_boxes
from wheatdet.data.images.cache import ImageCache
from wheatdet.data.images.resampling import scaled_size
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.labels.training_set import TrainingSet
from wheatdet.errors import UserError


def boxes_in(pixels: np.ndarray, image: LabelledImage, classes: list[str]) -> np.ndarray:
    """In its resized pixels. With classes, a box ends with its place among them, or -1."""
    boxes = as_boxes(image.boxes * np.tile(np.divide(pixels.shape[1::-1], image.known_size), 2))
    places = [classes.index(x) if x in classes else -1 for x in image.classes] or [-1] * len(boxes)
    return np.c_[boxes, places].astype(np.float32) if classes else boxes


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


class CropSequence:
    def __init__(
        self,
        data: TrainingSet,
        augment: Augment,
        seed: int,
        balance: float,
        cache_bytes: float,
        shared: bool,
    ) -> None:
        """`shared` is for several loader processes."""
        self.data, self.augment, self.seed = data, augment, seed
        self._main = _Rounds(data.train, balance, [seed, 0])
        self._extra = [_Rounds(x.images, balance, [seed, 2 + i]) for i, x in enumerate(data.extra)]
        images = (*(image for pool in data.extra for image in pool.images), *data.train)
        sizes = {x.file: scaled_size(x.known_size, data.scale_of(x)) for x in images}
        self.cache = ImageCache(sizes, cache_bytes, shared)

    def __getitem__(self, position: int) -> tuple[np.ndarray, np.ndarray, LabelledImage]:
        """The crop, its boxes, and its image."""
        image = self.image_at(position)
        pixels = self.cache.read(image.file, self.data.scale_of(image))
        boxes, classes = boxes_in(pixels, image, self.data.classes), self.data.classes
        rng = np.random.default_rng([self.seed, 1, position])
        pixels, boxes = self.augment(pixels, boxes, rng)
        if classes and len(boxes) and np.shape(boxes)[1] != 5:
            raise UserError("With data.classes, an augmentation must keep each box's fifth column.")
        return pixels, boxes, image

    def image_at(self, position: int) -> LabelledImage:
        """Each extra pool takes evenly spaced turns from the positions that are left."""
        left = 1.0
        for pool, rounds in zip(self.data.extra, self._extra, strict=True):
            taken = int(position * pool.share / left)
            if int((position + 1) * pool.share / left) > taken:
                return rounds[taken]
            position, left = position - taken, left - pool.share
        return self._main[position]
