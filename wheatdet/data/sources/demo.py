"""A synthetic wheat field, drawn here, for trying the tools without any download."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from wheatdet.data.boxes import as_boxes, ious
from wheatdet.data.labels.formats import gwhd
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.files import replace

SPLITS = {"train": 48, "val": 12, "test": 12}
_SIZE = 512
_SOIL = (74, 56, 40)
_LEAF_AND_HEAD = {
    "synthetic_green": ((52, 104, 48), (158, 190, 104)),
    "synthetic_ripe": ((132, 116, 58), (226, 198, 128)),
}
_NOTICE = "Synthetic images drawn by wheatdet. Scores on them say nothing about real wheat.\n"


def write_demo(root: Path) -> None:
    """Write the demo data set in the GWHD layout, unless it is there already."""
    if (root / "SYNTHETIC.txt").exists():
        return
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".demo") as scratch:
        draft = Path(scratch, "demo")
        (draft / "images").mkdir(parents=True)
        (draft / "SYNTHETIC.txt").write_text(_NOTICE)
        rng = np.random.default_rng(0)
        for split, count in SPLITS.items():
            gwhd.write([_write_image(draft, split, i, rng) for i in range(count)], draft, split)
        try:
            replace(draft, root)
        except OSError:
            if not (root / "SYNTHETIC.txt").exists():  # else another process was quicker
                raise


def draw_field(
    size: tuple[int, int], heads: int, rng: np.random.Generator, domain: str = "synthetic_green"
) -> tuple[Image.Image, np.ndarray]:
    """A canopy seen from above with up to `heads` heads, and their boxes."""
    leaf, head = _LEAF_AND_HEAD[domain]
    image = Image.new("RGB", size, _SOIL)
    draw = ImageDraw.Draw(image)
    for _ in range(size[0] * size[1] // 1500):
        start, reach = rng.uniform(0, size), rng.normal(0, 70, 2)
        bend = start + reach + rng.normal(0, 15, 2)
        points = [tuple(point) for point in (start - reach, start, bend)]
        draw.line(points, _shade(leaf, rng.uniform(0.5, 1.3)), int(rng.integers(3, 14)), "curve")
    boxes = as_boxes([])
    for _ in range(heads):
        angle, length = rng.uniform(0, np.pi), rng.uniform(35, 55)
        axis = np.array([np.cos(angle), np.sin(angle)])
        centre, half = rng.uniform(25, np.subtract(size, 25)), np.abs(axis) * length + 14
        box = as_boxes(np.r_[centre - half, centre + half].round().clip(0, size * 2))
        if ious(box, boxes).max(initial=0) < 0.2:
            _draw_head(draw, centre, axis, length, head, rng)
            boxes = np.r_[boxes, box]
    return image.filter(ImageFilter.GaussianBlur(0.7)), boxes


def _write_image(root: Path, split: str, index: int, rng: np.random.Generator) -> LabelledImage:
    domain = list(_LEAF_AND_HEAD)[index % 2]
    heads = 0 if index % 12 == 5 else int(rng.integers(5, 22))
    image, boxes = draw_field((_SIZE, _SIZE), heads, rng, domain)
    path = root / "images" / f"synthetic_{split}_{index:02}.jpg"
    image.save(path, quality=90)
    return LabelledImage(path.name, path, boxes, "demo", domain=domain, split=split)


def _draw_head(
    draw: ImageDraw.ImageDraw,
    centre: np.ndarray,
    axis: np.ndarray,
    length: float,
    colour: tuple[int, int, int],
    rng: np.random.Generator,
) -> None:
    across = axis[::-1] * (1, -1)
    for index, along in enumerate(np.arange(-length, length, 5)):
        x, y = centre + axis * along + across * (6 if index % 2 else -6)
        grain = _shade(colour, rng.uniform(0.8, 1.1))
        draw.ellipse((x - 8, y - 8, x + 8, y + 8), grain, _shade(colour, 0.55))


def _shade(colour: tuple[int, int, int], light: float) -> tuple[int, ...]:
    return tuple(min(round(value * light), 255) for value in colour)
