"""The pictures that a person has checked, as a data set to train on."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from wheatdet.counting.quadrat.geometry import within
from wheatdet.data.boxes import Detections, centres
from wheatdet.data.images.reading import MAX_PIXELS, PADDING_COLOUR
from wheatdet.data.labels.formats import box_table, gwhd
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.labels.resolution import with_resolution
from wheatdet.data.names import distinct_names, stem
from wheatdet.errors import UserError
from wheatdet.jobs.adapting.lessons import checked, note_export, unused
from wheatdet.jobs.parallel import thread_map
from wheatdet.outputs.folder import OutputFolder
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Subject
from wheatdet.trials.rows import ImageRow, PlotRow


def export_checked(results: CountResults) -> Path:
    """As a data set. Only what a person checked is in it: outside a frame or a plot is blanked."""
    if not (rows := checked(results)):
        raise UserError("No photo is marked as checked yet.")
    root = unused(results.root, "checked-{}")
    stems = (stem(x.path.name) if x.region is None else f"plot_{n}" for n, x in enumerate(rows, 1))
    names = distinct_names(f"{x}.jpg" for x in stems)
    with OutputFolder(root, "labels", [f"images/{x}" for x in names]) as out:

        def write(task: tuple[str, tuple[Subject, ImageRow | PlotRow]]) -> LabelledImage:
            name, (row, now) = task
            image, heads = _checked_part(results, row, now)
            image.save(jpeg := io.BytesIO(), "JPEG", quality=95)
            gsd_mm = now.gsd_mm if isinstance(now, ImageRow) else row.counted and row.counted.gsd_mm
            data = jpeg.getvalue()
            data = with_resolution(data, gsd_mm, image.size) if gsd_mm else data
            out.write(f"images/{name}", data)
            own = heads.boxes.round(1), "", tuple(heads.class_names())
            return LabelledImage(name, root / "images" / name, *own, domain="field")

        images = list(
            thread_map(write, list(zip(names, rows.items(), strict=True)), 2, "Exporting")
        )
        has_classes = bool(results.summary().classes)  # which GWHD's format cannot hold
        with out.writing("labels.csv" if has_classes else "competition_train.csv") as path:
            (box_table if has_classes else gwhd).write_file(images, path)
    note_export(results, rows)
    return root


def _checked_part(
    results: CountResults, row: Subject, now: ImageRow | PlotRow
) -> tuple[Image.Image, Detections]:
    source = results.picture(row)
    heads = next(results.heads([row])).moved(factor=1 / source.to_stored)
    if isinstance(now, ImageRow):
        outline = np.array(now.quadrat.corners) if now.quadrat and now.area_m2 else None
    else:
        outline = now.outline
    low, high = np.zeros(2, int), np.array(source.size)
    if outline is not None:
        heads = heads[within(outline, centres(heads.boxes))]
        low, high = (x.clip(0, source.size).astype(int) for x in (outline.min(0), outline.max(0)))
    if (high - low).prod() > MAX_PIXELS:
        raise UserError(f"{now.name} is too large for a data set. Check plots of it instead.")
    x1, y1, x2, y2 = np.r_[low, high].tolist()
    image = Image.fromarray(source.read(1, (x1, y1, x2, y2))[0])
    heads = heads.moved(-low).clipped(image.size)
    if outline is not None:
        pen = ImageDraw.Draw(mask := Image.new("1", image.size, 1))
        pen.polygon((outline - low).ravel().tolist(), fill=0)
        for box in heads.boxes:
            pen.rectangle(box.tolist(), fill=0)
        image.paste(PADDING_COLOUR, mask=mask)
    return image, heads
