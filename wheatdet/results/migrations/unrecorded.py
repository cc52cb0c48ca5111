"""Telling from their content which files wheatdet wrote, in a count or a run that has no ledger.

0.1.0 kept none, and a copy of a folder of 0.2.0 may lack it. Content cannot show every edit, so
most are UNSURE: they are moved aside, never deleted.
"""

import csv
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wheatdet.data.names import distinct_names, stem
from wheatdet.outputs.ledger import ANY, UNSURE, Entries, is_below, ledger_files, owner_of

_SIGNS = {  # text near the start of each
    "counts.csv": "image,heads,area_m2,heads_per_m2,scale,status,note",
    "detections.csv": "image,x1,y1,x2,y2,score",
    "plots.csv": "heads,area_m2,heads_per_m2,coverage,status",
    "quadrats.csv": "x4,y4,source",
    "skipped.csv": "file,reason",
    "submission.csv": ",Pred",
    "coco_results.json": '[{"image_id": ',
    "report.html": "<title>Wheat head count",
    "results.gpkg": "SQLite format",
    "results.xlsx": "xl/",
    "run.json": '"data_fingerprint": ',
    "config.yaml": "checkpoint_minutes: ",
    "metrics.csv": "step,epoch,lr,loss,val_wda",
    "comparison.txt": "On the images that were not trained on",
    "sweep.csv": "run,val_wda,val_ap50,",
    "model.safetensors": '"wheatdet":',
    "init.safetensors": '"wheatdet":',
}


def recognise(root: Path, owner: str) -> Entries:
    """`owner` is count, train or sweep."""
    entries: Entries = {}
    finders = {"count": _count(root), "train": _run(root), "sweep": _signed(root, "sweep.csv")}
    if owner not in map(owner_of, ledger_files(root)):
        with suppress(OSError, ValueError, LookupError, TypeError, csv.Error):
            for name in filter(is_below, finders[owner]):
                plain = name.endswith(".ckpt") or name.startswith("tensorboard/")
                entries[name] = {ANY if plain else UNSURE}
    return entries


def _count(root: Path) -> Iterator[str]:
    settings = json.loads((root / ".journal/settings.json").read_bytes())
    yield from _signed(root, "counts.csv", "detections.csv", "plots.csv", "report.html")
    yield from _signed(root, "submission.csv", "coco_results.json", "results.gpkg")
    if "overlays" not in settings:  # 0.2.0
        yield from _signed(root, "quadrats.csv", "skipped.csv", "results.xlsx")
        yield from (f"breedbase/{x.name}" for x in root.glob("breedbase/*.csv"))
    if settings.get("overlays", True):
        with (root / "counts.csv").open(newline="", encoding="utf-8-sig") as file:
            names = distinct_names(Path(row["image"]).name for row in csv.DictReader(file))
        yield from (f"overlays/{stem(name)}.jpg" for name in names)


def _run(root: Path) -> Iterator[str]:
    if [*_signed(root, "run.json")]:
        yield from _signed(root, "run.json", "config.yaml", "metrics.csv", "comparison.txt")
        yield from _signed(root, "model.safetensors", "init.safetensors")
        yield from (f"tensorboard/{x.name}" for x in root.glob("tensorboard/events.out.tfevents.*"))
        yield "tensorboard/hparams.yaml"
        yield from (x for x in ("last.ckpt", "best.ckpt") if _mentions(root / x, "wheatdet", 2**23))


def _signed(root: Path, *names: str) -> Iterator[str]:
    return (name for name in names if _mentions(root / name, _SIGNS[name]))


def _mentions(path: Path, text: str, within: int = 2**14) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return text.encode() in file.read(within)
