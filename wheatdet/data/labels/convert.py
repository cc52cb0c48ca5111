"""Writing a data set in another format, with copies of its images."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path, PurePosixPath

from wheatdet.data.labels import checks
from wheatdet.data.labels.formats import FORMATS
from wheatdet.data.labels.label_set import LabelSet
from wheatdet.data.names import distinct_names
from wheatdet.errors import UserError

WRITABLE = [name for name, module in FORMATS.items() if hasattr(module, "write")]


def convert(dataset: LabelSet, to: str, out: Path, head_class: str | None = None) -> LabelSet:
    """Write `dataset` into the new folder `out`, and return what was written.

    Several classes are kept, unless `head_class` says which are the heads.
    """
    has_classes = dataset.classes[1:] and head_class is None and to != "gwhd"
    kept = [dataset.classes] if has_classes else []
    dataset = dataset.heads_only(head_class, *kept)
    if to not in WRITABLE:
        raise UserError(f"Cannot write {to!r}. Choose from: {', '.join(WRITABLE)}.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} is not empty. Choose a new folder.")
    dataset = checks.check(dataset)
    # Boxes in pixels can be rewritten without their images; fractions cannot.
    excused = "" if any(image.in_fractions for image in dataset.images) else "missing_image"
    faults = [replace(x, fatal=False) if x.kind == excused else x for x in dataset.faults]
    checks.stop_on_fatal(faults)
    names = distinct_names((x.path or PurePosixPath(x.name)).name for x in dataset.images)
    images = [replace(x, name=name) for x, name in zip(dataset.images, names, strict=True)]
    images = [image for image in images if not image.disputed]
    if not images:
        raise UserError("\n".join(["No image is left to write.", *checks.summarise(dataset)]))

    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".convert") as scratch:
        draft = Path(scratch, "data")
        for split in sorted({image.split or "all" for image in images}):
            members = [image for image in images if (image.split or "all") == split]
            (folder := draft / "images" / (split if to == "yolo" else "")).mkdir(0o777, True, True)
            FORMATS[to].write(members, draft, split, *kept)
            for image in members:
                if image.path:
                    shutil.copyfile(image.path, folder / image.name)
        shutil.copytree(draft, out, copy_function=shutil.move, dirs_exist_ok=True)
    return replace(dataset, images=images, faults=faults)
