import numpy as np
import pytest

from tests.helpers import field
from wheatdet.data.images.resampling import reducer, resize, resize_window, scaled_size


@pytest.mark.parametrize("scale", [0.13, 0.25, 0.4, 0.5, 0.8, 1, 2.3])
def test_a_window_equals_that_part_of_the_whole(scale):
    image = field((601, 403))[0]
    size = scaled_size(image.size, scale)
    whole = resize(image, size)
    assert np.abs(np.float32(whole) - np.float32(image.resize(size))).mean() < 3
    for window in ((0, 0, 31, 20), (33, 17, *size)):
        part = resize_window(reducer(image), image.size, size, window)
        assert np.abs(np.float32(part) - np.float32(whole.crop(window))).max() <= 1
