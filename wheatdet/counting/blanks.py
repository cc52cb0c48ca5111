"""Finding the untagged fill around a stitched, turned or padded picture, which is not ground."""

import numpy as np

_LINE_SPACING = 64
_SMALLEST = 31  # pixels across; a narrower strip counts only along the frame
_TOLERANCE = 3
_RINGING, _RINGING_REACH = 24, 9  # JPEG disturbs the fill near the picture: levels, and pixels


def blank_pixels(rgb: np.ndarray, shortest_run: int) -> np.ndarray | None:
    """Where (H, W, 3) pixels are fill of any one colour; None if nowhere."""
    height, width = rgb.shape[:2]
    runs = [
        longest_run(np.r_[lines[::_LINE_SPACING], lines[-1:]])
        for lines in (rgb, rgb.swapaxes(0, 1))
    ]
    length, colour = max(runs, key=lambda run: run[0])
    if length < shortest_run:
        return None
    import cv2

    pixels = np.ascontiguousarray(rgb)
    near = cv2.inRange(pixels, colour - _TOLERANCE, colour + _TOLERANCE)
    square = np.ones((_SMALLEST, _SMALLEST), np.uint8)
    padded = cv2.morphologyEx(np.pad(near, _SMALLEST, constant_values=255), cv2.MORPH_OPEN, square)
    blank = padded[_SMALLEST : _SMALLEST + height, _SMALLEST : _SMALLEST + width] > 0
    # Deep shade and burnt leaves are scattered, so most of their pixels are outside such areas.
    exact = cv2.inRange(pixels, colour, colour) > 0
    solid = np.count_nonzero(blank & exact) > 0.5 * np.count_nonzero(exact)
    whole_side = any(side.all() for side in (exact[0], exact[-1], exact[:, 0], exact[:, -1]))
    if not (solid or (whole_side and (colour.max() == 0 or colour.min() == 255))):
        return None
    beside = cv2.dilate(blank.view(np.uint8), square[:_RINGING_REACH, :_RINGING_REACH])
    return (beside > 0) & (cv2.inRange(pixels, colour - _RINGING, colour + _RINGING) > 0)


def longest_run(lines: np.ndarray) -> tuple[int, np.ndarray]:
    """The length and colour of the longest run of one colour in (N, length, 3) lines."""
    differs = lines[:, 1:] != lines[:, :-1]
    begins = np.ones(lines.shape[:2], bool)
    begins[:, 1:] = differs[..., 0] | differs[..., 1] | differs[..., 2]
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=begins.size)
    return int(lengths.max()), lines.reshape(-1, 3)[starts[lengths.argmax()]].astype(float)
