"""Label formats. Each module has `claim`, which picks its files, and `read`; some have `write`."""

from pathlib import Path
from types import ModuleType

from wheatdet.data.images.folders import walk
from wheatdet.data.labels.declared_splits import with_splits
from wheatdet.data.labels.folder import DESCRIPTION_SUFFIXES, Folder
from wheatdet.data.labels.formats import (
    box_table,
    cleaning,
    coco,
    cvat,
    gwhd,
    kaggle,
    label_studio,
    labelme,
    voc,
    yolo,
)
from wheatdet.data.labels.label_set import LabelledImage, LabelSet
from wheatdet.errors import UserError

FORMATS: dict[str, ModuleType] = {
    "gwhd": gwhd,
    "kaggle": kaggle,
    "coco": coco,
    "yolo": yolo,
    "voc": voc,
    "cvat": cvat,
    "label_studio": label_studio,
    "labelme": labelme,
    "table": box_table,
}
_FILE_PER_IMAGE = ("yolo", "voc", "labelme")
_LABEL_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".xml"}
_MALFORMED = (
    LookupError,
    ArithmeticError,
    TypeError,
    ValueError,
    AttributeError,
    SyntaxError,
)


def read_dataset(
    given: str | Path, format: str | None = None, keep_repeated_boxes: bool = False
) -> LabelSet:
    """Read a data set's folder or label file, telling the format from its content."""
    given = Path(given).expanduser()
    if not given.exists():
        raise UserError(f"The data set {given} does not exist.")
    if format is not None and format not in FORMATS:
        raise UserError(f"Unknown label format {format!r}. Known: {', '.join(FORMATS)}.")
    folder = Folder(given)
    if given.is_file() and given.suffix.lower() in DESCRIPTION_SUFFIXES:
        given, format = given.parent, format or "yolo"
    files = [given] if given.is_file() else folder.files if given == folder.root else walk(given)
    files = [path for path in files if path.suffix.lower() in _LABEL_SUFFIXES]
    claims = {
        name: FORMATS[name].find_label_files(files) for name in ([format] if format else FORMATS)
    }
    if sum(map(len, claims.values())) > 1 and (
        tables := claims.get("table")
    ):  # results beside them
        labels = claims | {"table": [x for x in tables if not box_table.holds_detections(x)]}
        claims = labels if any(labels.values()) else claims
    claims = {name: claimed for name, claimed in claims.items() if claimed}
    if given.is_file() and not given.stat().st_size and not claims:
        raise UserError(f"{given} is empty.")
    if not claims:
        raise UserError(
            f"Found no labels in {given}. Tried: {format or ', '.join(FORMATS)}. "
            "A plain table needs the columns image,xmin,ymin,xmax,ymax."
        )
    if len(claims) > 1:
        found = ", ".join(f"{name} ({claimed[0].name})" for name, claimed in claims.items())
        raise UserError(
            f"{given} holds labels in several formats: {found}. Give the label file itself, "
            "or choose with --format (data.format= in training)."
        )
    ((name, claimed),) = claims.items()
    by_file = {path: _read_file(name, path, folder) for path in claimed}
    images = with_splits(by_file, folder, name in _FILE_PER_IMAGE)
    if not keep_repeated_boxes:
        images = [cleaning.without_repeated_boxes(image, folder.faults) for image in images]
    images = cleaning.without_repeated_images(images, folder.faults)
    labelled = {image.path for image in images}
    unlabelled = [path for path in folder.images if path not in labelled] if given.is_dir() else []
    return LabelSet(name, images, unlabelled, folder.faults, claimed).without_unboxed()


def _read_file(format: str, path: Path, folder: Folder) -> list[LabelledImage]:
    try:
        return cleaning.clean_file(list(FORMATS[format].read(path, folder)), folder.faults)
    except _MALFORMED as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise UserError(f"{path} cannot be read as {format} labels: {reason}.") from error
