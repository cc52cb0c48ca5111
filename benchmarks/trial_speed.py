"""A trial with frames and a layout, counted by this checkout and by another: time and densities.

Each photo is wheat of one field under a drawn frame. The time is the whole command's, on the CPU.
"""

import argparse
import os
import resource
import subprocess
import tempfile
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import GWHD, MODEL, WHEATDET
from benchmarks.quadrats import COLOURS, UNIT, turned
from wheatdet.data.sources.drawn_frames import draw_frame
from wheatdet.data.tables.cells import as_csv
from wheatdet.data.tables.reading import read_table

HERE = Path(__file__).parents[1]
# Images across and down, and the frame's side in metres, at 0.3 mm per pixel.
TRIALS = {"12": (4, 3, 0.5), "1": (1, 1, 0.24)}


def fields() -> list[list[Path]]:
    files = defaultdict(list)
    for split in ("val", "train"):
        table = read_table(GWHD / f"competition_{split}.csv", {"domain": ()})
        for domain, name in zip(table.text("domain"), table.text("image_name"), strict=True):
            files[domain].append(GWHD / "images" / name)
    return list(files.values())


def write_trial(folder: Path, megapixels: str, photos: int) -> None:
    (across, down, side_m), by_field = TRIALS[megapixels], fields()
    singles = [x for turn in zip_longest(*by_field) for x in turn if x]  # none is a duplicate
    (folder / "photos").mkdir(parents=True)
    rows = ((101 + n, f"L{n % 10}") for n in range(photos))
    (folder / "layout.csv").write_bytes(as_csv([("plot", "genotype"), *rows]))
    for number in range(photos):
        rng, files = np.random.default_rng(number), by_field[number % len(by_field)]
        files = files if across * down > 1 else [singles[number % len(singles)]]
        order = np.resize(rng.permutation(len(files)), (down, across))
        tiles = [[np.asarray(Image.open(files[x])) for x in row] for row in order]
        rgb = np.vstack([np.hstack(row) for row in tiles])
        side, size = side_m / 0.0003, np.array(rgb.shape[1::-1])
        middle = size / 2 + rng.uniform(-0.12, 0.12, 2) * (size - side)
        corners = turned(UNIT * side, rng.normal(0, 0.06)) + middle
        colour = COLOURS[rng.choice([0, 0, 2, 3, 5])]
        rgb = draw_frame(rgb, corners, 0.035 * side, colour, 0, rng.uniform(0, 0.25), number)
        Image.fromarray(rgb).save(folder / f"photos/{101 + number}.jpg", quality=90)


def count(checkout: Path, folder: Path, side_m: float, out: str) -> tuple[float, np.ndarray]:
    """CPU seconds, and each photo's density."""

    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    options = ("--model", MODEL, "--quadrat-m", str(side_m), "--plots", "layout.csv")
    command, before = (*WHEATDET, "count", "photos", *options, "--out", out, "--overwrite"), spent()
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    densities = read_table(folder / out / "counts.csv", {"image": ()}).text("heads_per_m2")
    return spent() - before, np.array([float(x or "nan") for x in densities])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout, which runs in this environment")
    parser.add_argument("--photos", type=int, nargs=2, default=(60, 200), help="large, small")
    parser.add_argument("--keep", type=Path, help="a folder for the photos, to use them again")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for (megapixels, (*_, side_m)), photos in zip(TRIALS.items(), given.photos, strict=True):
            folder = Path(given.keep or scratch, f"{megapixels}-{photos}")
            if not folder.exists():
                write_trial(folder, megapixels, photos)
            before, theirs = count(given.other, folder, side_m, "other")
            now, ours = count(HERE, folder, side_m, "here")
            both = np.isfinite(ours + theirs)
            apart = np.abs(ours[both] - theirs[both]).mean() / theirs[both].mean()
            print(
                f"{photos} photos of {megapixels} megapixels: {now:.1f} s for {before:.1f} s, "
                f"{before / now:.2f} times as fast. {np.isfinite(ours).sum()} have a density, for "
                f"{np.isfinite(theirs).sum()}. Their mean differs by "
                f"{ours[both].sum() / theirs[both].sum() - 1:+.2%}, and a photo's by {apart:.2%}."
            )


if __name__ == "__main__":
    main()
