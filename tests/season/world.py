"""Tiny photos, an engine that counts from their content, and a plain account of a season."""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from wheatdet.data.boxes import Detections, as_boxes

SIDE, HEAD = 192, 39  # a photo, and a head at the network's half size
SOUND, UNSURE, GIANT = "sound", "unsure", "giant"  # a doubt about the heads, and about the area
KINDS = (SOUND, SOUND, SOUND, UNSURE, GIANT)


def heads_of(seed):
    return 3 + seed * 7 % 6


def kind_of(seed):
    return KINDS[seed % len(KINDS)]


@cache
def photo(seed):
    """Its top row of cells spells its heads, in red, and its kind, in blue."""
    rng = np.random.default_rng(seed)
    pixels = rng.integers(60, 150, (12, 12, 3)).repeat(16, 0).repeat(16, 1)
    pixels += rng.integers(-40, 40, (SIDE // 2, SIDE // 2, 1)).repeat(2, 0).repeat(2, 1)
    pixels[:16, : 16 * heads_of(seed), 0] = 240
    pixels[:16, : 16 * KINDS.index(kind_of(seed)), 2] = 240
    Image.fromarray(pixels.astype(np.uint8)).save(data := io.BytesIO(), "JPEG", quality=95)
    return data.getvalue()


def retagged(data):
    exif = Image.Exif()
    exif[315] = f"rated {len(data)}"
    tags = exif.tobytes()
    return data[:2] + b"\xff\xe1" + (len(tags) + 2).to_bytes(2, "big") + tags + data[2:]


class Killed(BaseException):
    pass


class Engine:
    name, workers = "stub", 1

    def __init__(self):
        self.calls_left = np.inf

    def __call__(self, pixels):
        self.calls_left -= 1
        if self.calls_left < 0:
            raise Killed
        heads, _, kind = (pixels[4, 4:96:8] > 205).sum(axis=0)
        kind = KINDS[min(kind, len(KINDS) - 1)]
        step, side = (1, 2.2 * HEAD) if kind == GIANT else (23, HEAD)
        corners = [(3 + step * (n % 3), 3 + step * (n // 3)) for n in range(heads)]
        boxes = as_boxes([(x, y, x + side, y + side) for x, y in corners])
        return Detections(boxes, np.full(heads, 0.2 if kind == UNSURE else 0.9, np.float32))


@dataclass
class Row:
    path: str
    seed: int
    date: str
    site: str
    plot: str
    listed: tuple = ()


def plot_of(path):
    """Of photos/SITE/.../PLOT_....jpg."""
    return path.split("/")[1], path.rpartition("/")[2][:3]


class Oracle:
    def __init__(self):
        self.rows, self.calls = [], 0
        self.edits = {}  # each seed's that stand, in order

    def take(self, files, date):
        """A count of `files`, which maps each path to its picture."""
        self.calls += 1
        for path, seed in sorted(files.items(), key=lambda x: len(x[0])):
            own = [x for x in self.rows if x.seed == seed]
            if any(x.path == path for x in own):
                continue
            # Of several absent copies any could be the one: take the first that was listed.
            absent = (x for x in own if files.get(x.path) != seed)
            if moved := min(absent, key=lambda x: x.listed, default=None):
                moved.path, (moved.site, moved.plot) = path, plot_of(path)
                continue
            row = Row(path, seed, own[0].date if own else date, *plot_of(path))
            row.listed = (self.calls, path.split("/")[:-1], path)
            self.rows = [x for x in self.rows if (x.path, x.date) != (path, row.date)] + [row]

    def start_again(self, files, date):
        dates, self.rows = {x.seed: x.date for x in self.rows}, []
        self.take(files, date)
        for row in self.rows:
            row.date = dates.get(row.seed, date)

    def pictures(self):
        """Each picture once, with its edits."""
        for seed, row in {x.seed: x for x in reversed(self.rows)}.items():
            now = {"row": row, "heads": heads_of(seed), "plot": (row.site, row.plot)}
            now |= {"checked": False, "excluded": False}
            for action, value in self.edits.get(seed, []):
                now["heads"] += {"add": 1, "remove": -1}.get(action, 0)
                now["checked"] |= action == "check"
                now["excluded"] = {"exclude": True, "include": False}.get(action, now["excluded"])
                now["plot"] = value if action == "plot" else now["plot"]
            yield now
