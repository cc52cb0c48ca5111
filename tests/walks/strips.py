"""A drawn strip of wheat, and exact cuts from it."""

from functools import cache

import cv2
import numpy as np

from benchmarks.simulated_walks import write_video
from tests.helpers import field
from wheatdet.data.boxes import centres
from wheatdet.walks.features import Features

WIDTH, HEIGHT, LENGTH = 640, 400, 2400


@cache
def strip(seed=0):
    """BGR pixels, and the heads' boxes."""
    image, boxes = field((WIDTH, LENGTH), 130, seed)
    return np.ascontiguousarray(np.asarray(image)[..., ::-1]), boxes


def cut(top, seed=0):
    return strip(seed)[0][int(top) : int(top) + HEIGHT].copy()


def boxes_in(top, seed=0):
    boxes = strip(seed)[1] - (0, top, 0, top)
    return boxes[(centres(boxes)[:, 1] >= 0) & (centres(boxes)[:, 1] < HEIGHT)]


def features_of(pixels):
    return Features.of(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), (0, 0, *pixels.shape[1::-1]))


def film(path, pictures):
    """Each is a picture, or the top of a cut."""
    return write_video(path, (x if np.ndim(x) else cut(x) for x in pictures), (WIDTH, HEIGHT))


def with_alley():
    pixels = np.asarray(field((1400, 2400), 400)[0]).copy()
    pixels[800:1700] = np.asarray(field((1400, 900), 0, seed=1)[0])
    return pixels
