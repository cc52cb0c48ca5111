"""Copy the pictures without wheat that may be trained on: all but the dates that are held out.

Each is also enlarged, because the scale search enlarges a picture in which it finds no heads.
"""

import shutil
from pathlib import Path

from PIL import Image

from benchmarks.common import held_out_negatives

_ENLARGED = (1024, 1024)  # training halves this, and leaves a small picture as it is


def write(source: Path, out: Path) -> None:
    small, large = out / "small", out / "large"
    small.mkdir(parents=True)
    large.mkdir()
    for file in set(source.rglob("*.jpg")) - set(held_out_negatives(source)):
        shutil.copy(file, small)
        Image.open(file).resize(_ENLARGED).save(large / file.name, quality=95)
