"""Picking images to label, and writing them with pre-labels."""

import io
import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.ground import GroundScale, require_countable
from wheatdet.counting.inputs import open_source
from wheatdet.counting.sources import Photo, Source
from wheatdet.data.images.metadata import without_metadata
from wheatdet.data.images.reading import MAX_PIXELS, ImageError, opened
from wheatdet.data.images.resampling import scaled_size
from wheatdet.data.labels.formats import cvat, documents, label_studio
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.labels.resolution import with_resolution
from wheatdet.data.names import distinct_names, stem
from wheatdet.data.tables.cells import as_csv, safe_path
from wheatdet.devices import usable_cores
from wheatdet.errors import UserError
from wheatdet.jobs.inputs import describe, find_inputs
from wheatdet.jobs.parallel import thread_map
from wheatdet.models.model_file import ModelFile
from wheatdet.outputs.folder import OutputFolder
from wheatdet.similarity.selection import choose
from wheatdet.similarity.thumbnails import SIDE, Thumbnail, scale_to

_SMALLEST_CROP = 128
_OUTPUTS = ("selection.csv", "cvat.xml", "label_studio.json", "README.txt")
_NO_RESOLUTION = (
    "The photos' resolution is unknown. If you count with a scale, such as --quadrat-m or "
    "--gsd-mm, give it to select too: the fine-tuned model then knows its heads' true size."
)
_README = """\
The boxes here are model-labelled. Correct every image: add the missed heads, delete the false ones.

CVAT
  Create a task with the files in images/ and these labels: {labels}.
  Upload cvat.xml as annotations in the "CVAT 1.1" format.
  When you are done, export as "CVAT for images 1.1".

Label Studio
  Start it with LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true and
  LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT set to this folder. Paste the interface below into a new
  project, add images/ as Local Files storage without syncing it, and import label_studio.json.
  When you are done, export as JSON.

{interface}
Then put the export and a copy of images/ in a new folder, say corrected/, and run:
  wheatdet train {recipe} data.root=corrected minutes=3
"""


def run_select(
    model: ModelFile,
    paths: Sequence[Path],
    n: int,
    out: Path,
    crop: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
    ground: GroundScale | None = None,
) -> tuple[int, list[str], list[str]]:
    """Returns how many images were picked, why any could not be read, and notes."""
    if n < 1 or (crop is not None and crop < _SMALLEST_CROP):
        raise UserError(f"--n must be at least 1, and --crop at least {_SMALLEST_CROP}.")
    inputs = find_inputs(paths)
    files = inputs.files
    OutputFolder.for_command(out, "select", _OUTPUTS, files, overwrite)  # before the slow part
    counter = HeadCounter(model, device=device)
    described = dict(zip(files, _thumbnails(files, crop), strict=True))
    failures = [result for result in described.values() if isinstance(result, str)]
    readable = {file: result for file, result in described.items() if not isinstance(result, str)}
    if not readable:
        raise UserError(f"No image could be read. {failures[0]}")

    sources = [list(readable)[index] for index in choose(list(readable.values()), n)]
    names = distinct_names(
        stem(x.name) + (x.suffix if _is_plain(x, crop) else ".jpg") for x in sources
    )
    resolutions = [_resolution(counter, source, ground) for source in sources]
    copies = [f"images/{name}" for name in names]
    with OutputFolder.for_command(out, "select", [*_OUTPUTS, *copies], files, overwrite) as folder:
        folder.clear()
        lines: list[tuple[object, ...]] = [("image", "rank", "reason", "copy")]
        images = []
        for source, copy, gsd_mm in zip(sources, copies, resolutions, strict=True):
            data = _copy_of(source, crop)
            if gsd_mm:
                data = with_resolution(data, gsd_mm, _cropped(source, crop).size)
            folder.write(copy, data)
            lines.append((safe_path(source.as_posix()), len(lines), "at random", copy))
            photo = Photo(path := out / copy)
            heads = counter.count(photo, GroundScale(gsd_mm)).heads
            own = heads.boxes.round(1), "pre-label", tuple(heads.class_names()), photo.size
            images.append(LabelledImage(path.name, path, *own))
        folder.write("selection.csv", as_csv(lines))
        images.sort(key=lambda image: image.name)  # the order of CVAT's frames
        with folder.writing("cvat.xml") as path:
            cvat.write_file(images, path, model.info.classes, model_labelled=True)
        with folder.writing("label_studio.json") as path:
            label_studio.write_predictions(images, path, "images", model.info.classes)
        folder.write("README.txt", _readme(model.info.classes))
    notes = [*describe(inputs.skipped), *folder.notes]
    if not any(resolutions):
        notes.append(_NO_RESOLUTION)
    return len(images), failures, notes


def _readme(classes: list[str]) -> str:
    named = shlex.quote(f"data.classes=[{','.join(classes)}]")
    return _README.format(
        labels=", ".join(classes or [documents.HEAD_CLASS]),
        interface=label_studio.labelling_interface(classes),
        recipe=f"experiment=classes init=YOUR_MODEL {named}" if classes else "experiment=finetune",
    )


def _resolution(counter: HeadCounter, file: Path, ground: GroundScale | None) -> float | None:
    """Millimetres per pixel, as `count` finds them."""
    source, info = open_source(file), counter.info
    if source.gsd_mm:
        require_countable(source.gsd_mm)
        return source.gsd_mm
    if ground in (None, GroundScale()):
        return None
    count = counter.count(source, ground)
    return info.gsd_mm * count.scale / info.scale if count.area_m2 else None


def _thumbnails(files: Sequence[Path], crop: int | None) -> list[Thumbnail | str]:
    """Each file's thumbnail, or why it is unreadable."""

    def look(file: Path) -> Thumbnail | str:
        try:
            source = _cropped(file, crop)
            scale = scale_to(SIDE, source.size)
            pixels, _ = source.read(scale, (0, 0, *scaled_size(source.size, scale)))
            return Thumbnail.of(Image.fromarray(pixels))
        except ImageError as error:
            return str(error)

    return list(thread_map(look, files, min(usable_cores(), 4), "Looking"))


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


def _is_plain(file: Path, crop: int | None) -> bool:
    """Labelling tools disagree on EXIF turns and show few formats, so others become plain JPEG."""
    if not isinstance(source := open_source(file), Photo) or (crop and max(source.size) > crop):
        return False
    with opened(file) as image:
        upright = not image.getexif().get(ExifTags.Base.Orientation, 1) > 1
        return upright and image.format in ("JPEG", "PNG") and image.mode == "RGB"


def _copy_of(file: Path, crop: int | None) -> bytes:
    """Only pixels: the copies go to other people, and tags say where the field is."""
    if _is_plain(file, crop):
        return without_metadata(file.read_bytes())
    source, data = _cropped(file, crop), io.BytesIO()
    Image.fromarray(source.read(1, (0, 0, *source.size))[0]).save(data, "JPEG", quality=95)
    return data.getvalue()
