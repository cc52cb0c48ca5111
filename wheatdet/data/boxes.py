"""Boxes as NumPy arrays: (N, 4) float32, x1 y1 x2 y2 in pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike


def as_boxes(values: ArrayLike) -> np.ndarray:
    return np.asarray(values, np.float32).reshape(-1, 4)


def areas(boxes: np.ndarray) -> np.ndarray:
    return np.prod((boxes[:, 2:] - boxes[:, :2]).clip(0), axis=1)


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def clip(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return as_boxes(boxes.clip(0, size * 2))


def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(len(a), len(b)) areas of intersection."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return width.clip(0) * height.clip(0)


def ious(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(len(a), len(b)) intersection over union, with no +1 pixel."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    shared = overlaps(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-12)


@dataclass(frozen=True, eq=False)
class Detections:
    boxes: np.ndarray  # (N, 4)
    scores: np.ndarray  # (N,)
    classes: np.ndarray | None = None  # (N,) names, from a model that has classes

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray) -> "Detections":
        classes = None if self.classes is None else self.classes[rows]
        return Detections(self.boxes[rows], self.scores[rows], classes)

    def above(self, threshold: float) -> "Detections":
        return self[self.scores >= threshold]

    def best_first(self) -> "Detections":
        return self[np.argsort(-self.scores, kind="stable")]

    def moved(self, shift: ArrayLike = (0, 0), factor: ArrayLike = (1, 1)) -> "Detections":
        """Shift by (x, y), then multiply by (x, y)."""
        boxes = (self.boxes + np.tile(shift, 2)) * np.tile(factor, 2)
        return replace(self, boxes=as_boxes(boxes))

    def clipped(self, size: tuple[int, int]) -> "Detections":
        return replace(self, boxes=clip(self.boxes, size))

    @classmethod
    def join(cls, parts: Sequence["Detections"]) -> "Detections":
        boxes = np.concatenate([as_boxes([]), *(part.boxes for part in parts)])
        scores = np.concatenate([np.zeros(0, np.float32), *(part.scores for part in parts)])
        classes = [part.classes for part in parts if part.classes is not None]
        return cls(boxes, scores, np.concatenate(classes) if classes else None)

    def class_names(self) -> list[str]:
        """Empty without classes."""
        return [] if self.classes is None else self.classes.tolist()
