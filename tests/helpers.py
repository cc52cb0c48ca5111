import csv
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from tests.shared import REPOSITORY
from wheatdet.data.boxes import Detections, as_boxes, centres
from wheatdet.data.labels.formats import gwhd
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.sources.demo import draw_field
from wheatdet.data.sources.drawn_frames import draw_frame
from wheatdet.metrics.matching import ImageResult

FIXTURES = REPOSITORY / "tests" / "fixtures"
# A model and crops small enough for a step to take milliseconds.
TINY_MODEL = [
    "model.backbone=test_resnet",
    "model.pretrained=false",
    "model.channels=16",
    "model.head_depth=1",
]
TINY = [
    *TINY_MODEL,
    "augment.size=64",
    "data.batch_size=2",
    "data.crops_per_image=1",
    "trainer.accelerator=cpu",
    "trainer.precision=32-true",
    "trainer.enable_progress_bar=false",
    "pack=false",
]


def rows(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {
        x.relative_to(folder).as_posix(): x.read_bytes() for x in folder.rglob("*") if x.is_file()
    }


def write_text(path, *lines, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding=encoding)
    return path


def field(size=(512, 512), heads=12, seed=0):
    return draw_field(size, heads, np.random.default_rng(seed))


def write_field(path, size=(512, 512), heads=12, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    image, boxes = field(size, heads, seed)
    image.save(path, quality=92)
    return boxes


def write_dataset(root, side=192, heads=(3,), **splits):
    """A GWHD folder; `splits` gives each split's number of images, and `heads` is cycled."""
    for offset, (split, count) in enumerate(splits.items()):
        images = []
        for index in range(count):
            path = root / "images" / f"{split}{index}.jpg"
            boxes = write_field(
                path, (side, side), heads[index % len(heads)], 1000 * offset + index
            )
            images.append(LabelledImage(path.name, path, boxes, "", domain=f"site{index % 2}"))
        gwhd.write(images, root, split)
    return root


def result(truth, found, scores=None, domain="a"):
    scores = np.linspace(0.9, 0.6, len(found)) if scores is None else scores
    return ImageResult(
        "x", domain, as_boxes(truth), Detections(as_boxes(found), np.float32(scores))
    )


def start(*arguments, module="wheatdet", **options):
    """A command in a process group of its own, which can import the tests."""
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY), "OMP_NUM_THREADS": "1"}
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        env=environment | options.pop("env", {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **options,
    )


def finish(process, status=0):
    try:
        output = process.communicate(timeout=240)[0]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, 9)
        raise
    assert process.returncode == status, output
    return output


def torchrun(*arguments, **options):
    launcher = ("--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0")
    local = ("--local-addr=127.0.0.1", "-m", *arguments)
    return start(*launcher, *local, module="torch.distributed.run", **options)


SQUARE = np.array([(100, 90), (540, 110), (520, 540), (90, 530)])  # a frame of 0.13 m at 0.3 mm


def write_framed(path, corners=SQUARE, heads=20, seed=0, **frame):
    """A 640 px photo with a frame. Returns how many heads have their centre inside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image, boxes = field((640, 640), heads, seed)
    Image.fromarray(draw_frame(np.asarray(image), corners, 9, **frame)).save(path, quality=92)
    outline = corners.astype(np.float32)
    return sum(cv2.pointPolygonTest(outline, x, False) > 0 for x in centres(boxes).tolist())


def write_book(path, **sheets):
    """Each sheet is its rows; a row that is a string, such as "A1:C1", merges those cells."""
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            if not isinstance(line, str):
                sheet.append(list(line))
        for cell in (x for row in sheet.iter_rows() for x in row if x.data_type == "f"):
            cell.data_type = "s"
        for line in lines:
            if isinstance(line, str):
                sheet.merge_cells(line)
    book.save(path)
    return path
