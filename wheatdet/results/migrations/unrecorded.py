"""Telling from their content which files wheatdet wrote, in folders of 0.1.0, which kept no ledger.

Content cannot show every edit, so most are UNSURE: they are moved aside, never deleted.
"""

import csv
import hashlib
import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from wheatdet.data.names import distinct_names, stem
from wheatdet.errors import UserError
from wheatdet.models.model_file import read_model
from wheatdet.outputs.ledger import ANY, UNSURE, Entries, is_below

_SIGNS = {  # text near the start of each
    "counts.csv": "image,heads,area_m2,heads_per_m2,scale,status,note",
    "detections.csv": "image,x1,y1,x2,y2,score",
    "plots.csv": "heads,area_m2,heads_per_m2,coverage,status",
    "submission.csv": ",Pred",
    "coco_results.json": '[{"image_id": ',
    "per_image.csv": "image,domain,true_heads,heads,hits,",
    "metrics.json": '"kaggle_score": ',
    "selection.csv": "image,rank,reason,copy",
    "cvat.xml": "model-labelled",
    "label_studio.json": '"model_version": "wheatdet',
    "README.txt": "The boxes here are model-labelled.",
    "run.json": '"data_fingerprint": ',
    "config.yaml": "checkpoint_minutes: ",
    "metrics.csv": "step,epoch,lr,loss,val_wda",
    "comparison.txt": "On the images that were not trained on",
    "sweep.csv": "run,val_wda,val_ap50,",
}
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, csv.Error, sqlite3.Error, UserError)


def recognise(root: Path, recorded: Collection[str], planned: Sequence[str]) -> dict[str, Entries]:
    """Ledgers for the owners that have none. `planned` are the names about to be written."""
    finders: dict[str, Callable[[], Iterator[str]]] = {
        "count": lambda: _count(root, planned),
        "select": lambda: _select(root),
        "evaluate": lambda: _evaluate(root),
        "check": lambda: _page(root, "Data check"),
        "train": lambda: _run(root),
        "sweep": lambda: _signed(root, "sweep.csv"),
    }
    if planned and planned[0].endswith((".safetensors", ".onnx", ".geojson", ".gpkg", ".shp")):
        finders[planned[0]] = lambda: _single_file(root, planned)
    ledgers: dict[str, Entries] = {}
    for owner in finders.keys() - set(recorded):
        with suppress(*_UNREADABLE):
            for name in filter(is_below, finders[owner]()):
                plain = name.endswith(".ckpt") or name.startswith((".journal/", "tensorboard/"))
                ledgers.setdefault(owner, {})[name] = {ANY if plain else UNSURE}
    return ledgers


def _count(root: Path, planned: Sequence[str]) -> Iterator[str]:
    settings = json.loads((root / ".journal/settings.json").read_bytes())
    overlays = settings["overlays"]
    journals = sorted((root / ".journal").glob("[0-9]*.jsonl"))
    yield from (f".journal/{name}" for name in ("settings.json", *(x.name for x in journals)))
    yield from _signed(root, "detections.csv", "submission.csv", "coco_results.json")
    if settings["plots"][0] != hashlib.sha256().hexdigest():
        yield from _signed(root, "plots.csv")
    yield from _page(root, "Wheat head count")
    if (root / "results.gpkg").exists() and _layers(root / "results.gpkg") <= {
        "detections",
        "plots",
    }:
        yield "results.gpkg"
    if overlays:  # a killed job has some that its table does not list yet
        yield from (name for name in planned if name.startswith("overlays/"))
    rows = _rows(root / "counts.csv")
    if overlays:
        names = distinct_names(Path(row["image"]).name for row in rows)
        yield from (f"overlays/{stem(name)}.jpg" for name in names)
    text = "".join(path.read_text() for path in journals)
    counted = (f'"row": {{"heads": {row["heads"]},' for row in rows if row["heads"])
    if '"found": ' in text or all(x in text for x in set(counted)):  # a mosaic's tiles cannot tell
        yield from _signed(root, "counts.csv")


def _select(root: Path) -> Iterator[str]:
    if [*_signed(root, "selection.csv")]:
        yield from _signed(root, "selection.csv", "label_studio.json", "README.txt")
        yield from (row["copy"] for row in _rows(root / "selection.csv"))
        if b'source="manual"' not in (root / "cvat.xml").read_bytes():
            yield from _signed(root, "cvat.xml")


def _evaluate(root: Path) -> Iterator[str]:
    yield from _signed(root, "per_image.csv", "metrics.json")
    yield from _page(root, "Evaluation")
    if json.loads((root / "metrics.json").read_bytes())["scale"]:
        yield from _signed(root, "detections.csv")


def _run(root: Path) -> Iterator[str]:
    if [*_signed(root, "run.json")]:
        yield from _signed(root, "run.json", "config.yaml", "metrics.csv", "comparison.txt")
        yield from (f"tensorboard/{x.name}" for x in root.glob("tensorboard/events.out.tfevents.*"))
        yield "tensorboard/hparams.yaml"
        yield from (x for x in ("last.ckpt", "best.ckpt") if _mentions(root / x, "wheatdet", 2**23))
        yield from (x for x in ("model.safetensors", "init.safetensors") if _is_model(root / x))


def _single_file(root: Path, names: Sequence[str]) -> Iterator[str]:
    """What `calibrate`, `pack`, `export` or `grid` wrote."""
    path = root / names[0]
    if not path.is_file():
        return
    if path.suffix == ".safetensors":
        ours = bool({"calibration", "packed"} & read_model(path).info.provenance.keys())
    elif path.suffix == ".onnx":
        ours = b"threshold_wda" in path.read_bytes()[-1000:]
    else:
        import geopandas

        with suppress(RuntimeError):  # GDAL's errors
            if len(geopandas.list_layers(path)) == 1:
                plots = geopandas.read_file(path, ignore_geometry=True)
                if list(plots) == ["plot", "row", "column"] and plots["plot"][0] == "R1C1":
                    yield from names
        return
    if ours:
        yield names[0]


def _signed(root: Path, *names: str) -> Iterator[str]:
    return (name for name in names if _mentions(root / name, _SIGNS[name]))


def _page(root: Path, title: str) -> Iterator[str]:
    if _mentions(root / "report.html", f"<title>{title}"):
        yield "report.html"


def _mentions(path: Path, text: str, within: int = 2**14) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return text.encode() in file.read(within)


def _is_model(path: Path) -> bool:
    return _mentions(path, '"wheatdet":')


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def _layers(path: Path) -> set[str]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as file:
        return {name for (name,) in file.execute("SELECT table_name FROM gpkg_contents")}
