"""Label formats. Each module has `claim`, which picks its files, and `read`; some have `write`."""

from pathlib import Path
from types import ModuleType

from yaml import YAMLError

from wheatdet.data.folder import Folder
from wheatdet.data.formats import (
    box_table,
    coco,
    cvat,
    gwhd,
    kaggle,
    label_studio,
    labelme,
    voc,
    yolo,
)
from wheatdet.data.images import walk
from wheatdet.data.labels import Dataset, LabelledImage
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
_LABEL_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".xml"}
_MALFORMED = (
    LookupError,
    ArithmeticError,
    TypeError,
    ValueError,
    AttributeError,
    SyntaxError,
    YAMLError,
)


def read_dataset(given: str | Path, format: str | None = None) -> Dataset:
    """Read a data set's folder or label file, telling the format from its content."""
    given = Path(given).expanduser()
    if not given.exists():
        raise UserError(f"The data set {given} does not exist.")
    if format is not None and format not in FORMATS:
        raise UserError(f"Unknown label format {format!r}. Known: {', '.join(FORMATS)}.")
    if given.is_file() and given.suffix.lower() in yolo.DESCRIPTION_SUFFIXES:
        given, format = given.parent, format or "yolo"
    folder = Folder(given)
    files = [given] if given.is_file() else folder.files if given == folder.root else walk(given)
    files = [path for path in files if path.suffix.lower() in _LABEL_SUFFIXES]
    claims = {name: FORMATS[name].claim(files) for name in ([format] if format else FORMATS)}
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
    images = [image for path in claimed for image in _read_file(name, path, folder)]
    labelled = {image.path for image in images}
    unlabelled = [path for path in folder.images if path not in labelled] if given.is_dir() else []
    return Dataset(name, images, unlabelled, folder.faults)


def _read_file(format: str, path: Path, folder: Folder) -> list[LabelledImage]:
    try:
        return list(FORMATS[format].read(path, folder))
    except _MALFORMED as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise UserError(f"{path} cannot be read as {format} labels: {reason}.") from error
