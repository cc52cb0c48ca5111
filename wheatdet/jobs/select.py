"""Picking images to label, and writing them with pre-labels."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from wheatdet.counting.counter import Counter
from wheatdet.counting.descriptors import Describer, Description
from wheatdet.counting.engines import usable_cores
from wheatdet.counting.inputs import find_images, open_source
from wheatdet.counting.selection import choose
from wheatdet.counting.sources import Photo, Source
from wheatdet.data.cells import safe_path
from wheatdet.data.convert import distinct_names
from wheatdet.data.formats import cvat, documents, label_studio
from wheatdet.data.images import MAX_PIXELS, ImageError, opened
from wheatdet.data.labels import LabelledImage
from wheatdet.errors import UserError
from wheatdet.files import refuse_to_overwrite
from wheatdet.jobs.parallel import mapped
from wheatdet.models.model_file import ModelFile
from wheatdet.reports.count_tables import table

_SMALLEST_CROP = 128
_OUTPUTS = ("selection.csv", "images", "cvat.xml", "label_studio.json", "README.txt")
_README = f"""\
The boxes here are model-labelled. Correct every image: add the missed heads, delete the false ones.

CVAT
  Create a task with the label {documents.HEAD_CLASS} and the files in images/. Upload cvat.xml as
  annotations in the "CVAT 1.1" format. When you are done, export as "CVAT for images 1.1".

Label Studio
  Start it with LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true and
  LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT set to this folder. Paste the interface below into a new
  project, add images/ as Local Files storage without syncing it, and import label_studio.json.
  When you are done, export as JSON.

{label_studio.LABELLING_INTERFACE}
Then put the export and a copy of images/ in a new folder, say corrected/, and run:
  wheatdet train experiment=finetune data.root=corrected minutes=3
"""


def run_select(
    model: ModelFile,
    paths: Sequence[Path],
    n: int,
    out: Path,
    crop: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> tuple[int, list[str]]:
    """Returns how many images were picked, and why any could not be read."""
    if n < 1 or (crop is not None and crop < _SMALLEST_CROP):
        raise UserError(f"--n must be at least 1, and --crop at least {_SMALLEST_CROP}.")
    refuse_to_overwrite([out / name for name in _OUTPUTS], overwrite)
    copies = (out / "images").resolve()
    files = find_images(paths)
    if copies.exists() and not (out / "selection.csv").exists():
        raise UserError(f"{copies} is not from an earlier selection. Choose another --out.")
    if not (files := [file for file in files if not file.resolve().is_relative_to(copies)]):
        raise UserError(f"The images are inside {out}. Choose another --out.")
    counter = Counter(model, device=device)
    described = dict(zip(files, _describe_all(model, files, crop), strict=True))
    failures = [result for result in described.values() if isinstance(result, str)]
    readable = {file: result for file, result in described.items() if not isinstance(result, str)}
    if not readable:
        raise UserError(f"No image could be read. {failures[0]}")
    choices = choose(list(readable.values()), n)

    shutil.rmtree(copies, ignore_errors=True)
    copies.mkdir(parents=True)
    sources = [list(readable)[choice.index] for choice in choices]
    with table(out / "selection.csv", ("image", "rank", "reason", "copy")) as writer:
        names = distinct_names(source.name for source in sources)
        images = [
            _write_copy(counter, x, copies / name, crop)
            for x, name in zip(sources, names, strict=True)
        ]
        for rank, (source, choice, image) in enumerate(
            zip(sources, choices, images, strict=True), 1
        ):
            writer.writerow(
                (safe_path(source.as_posix()), rank, choice.reason, f"images/{image.name}")
            )
    images.sort(key=lambda image: image.name)  # the order of CVAT's frames
    cvat.write_file(images, out / "cvat.xml", model_labelled=True)
    label_studio.write_predictions(images, out / "label_studio.json", "images")
    (out / "README.txt").write_text(_README)
    return len(images), failures


def _describe_all(
    model: ModelFile, files: Sequence[Path], crop: int | None = None
) -> list[Description | str]:
    """Each file's description, or why it is unreadable."""
    describe = Describer(model)

    def look(file: Path) -> Description | str:
        try:
            return describe(_cropped(file, crop))
        except ImageError as error:
            return str(error)

    return list(mapped(look, files, min(usable_cores(), 4), "Looking"))


def _cropped(file: Path, crop: int | None) -> Source:
    """The middle, where the camera looks most nearly straight down."""
    source = open_source(file)
    if crop is None or max(source.size) <= crop:
        if source.size[0] * source.size[1] > MAX_PIXELS:
            raise ImageError(f"{file}: too large to label whole. Pass --crop.")
        return source
    extent = np.minimum(source.size, crop)
    corner = (source.size - extent) // 2
    x1, y1, x2, y2 = np.r_[corner, corner + extent].tolist()
    return Photo(source.read(1, (x1, y1, x2, y2))[0])


def _write_copy(counter: Counter, file: Path, target: Path, crop: int | None) -> LabelledImage:
    """Labelling tools disagree on EXIF turns and show few formats, so others become plain JPEG."""
    source = _cropped(file, crop)
    plain = isinstance(source, Photo) and source.path is not None
    if plain:
        with opened(file) as image:
            plain = (image.format, image.mode) in (
                ("JPEG", "RGB"),
                ("PNG", "RGB"),
            ) and not image.getexif().get(ExifTags.Base.Orientation, 1) > 1
    if plain:
        shutil.copyfile(file, target)
    else:
        target = target.with_suffix(".jpg")
        Image.fromarray(source.read(1, (0, 0, *source.size))[0]).save(target, quality=95)
    boxes = counter.count(Photo(target)).boxes
    return LabelledImage(target.name, target, boxes.round(1), "pre-label", size=source.size)
