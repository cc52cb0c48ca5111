"""What the JSON and XML formats share: finding their files, parsing them, enclosing shapes."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree
from numpy.typing import ArrayLike

from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.tables.text import read_text

HEAD_CLASS = "wheat_head"  # what the writers call a head


def containing(files: Sequence[Path], suffix: str, *words: str) -> list[Path]:
    def mentions_all(path: Path) -> bool:
        text = read_text(path)
        return all(word in text for word in words)

    return [path for path in files if path.suffix.lower() == suffix and mentions_all(path)]


def load_json(path: Path) -> Any:
    return json.loads(read_text(path))


def load_xml(path: Path) -> Element:
    # The text is decoded already, so the declaration's encoding no longer holds.
    return ElementTree.fromstring(re.sub(r"^\s*<\?xml[^>]*>", "", read_text(path)))


def number(text: str | None) -> float:
    return float((text or "").replace(",", "."))


def declared_size(width: Any, height: Any) -> tuple[int, int] | None:
    """Some tools write nothing, or 0, for a size that they do not know."""
    size = (round(number(str(width or 0))), round(number(str(height or 0))))
    return size if all(size) else None


def enclosing(points: ArrayLike) -> list[float]:
    corners = np.asarray(points, float).reshape(-1, 2)
    return [*corners.min(axis=0), *corners.max(axis=0)]


def sized(x: float, y: float, width: float, height: float) -> list[float]:
    """A corner that was dragged past the opposite one leaves a negative size."""
    return [x + min(width, 0), y + min(height, 0), x + max(width, 0), y + max(height, 0)]


def rotated(box: Sequence[float], degrees: float, pivot: Sequence[float]) -> list[float]:
    """The box around `box` once it is turned clockwise about `pivot`."""
    if not degrees:
        return list(box)
    x1, y1, x2, y2 = box
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]) - pivot
    return enclosing(offsets @ np.array([[cos, sin], [-sin, cos]]) + pivot)


def around_ellipse(x: float, y: float, rx: float, ry: float, degrees: float) -> list[float]:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    half_width, half_height = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
    return [x - half_width, y - half_height, x + half_width, y + half_height]


def classes_written(image: LabelledImage, classes: Sequence[str]) -> Sequence[str]:
    """Without `classes` to keep, every box is a head."""
    return image.classes if classes else [HEAD_CLASS] * len(image.boxes)
