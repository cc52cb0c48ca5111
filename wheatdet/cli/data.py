"""wheatdet data check, convert and download"""

import json as json_format
import tempfile
from pathlib import Path
from typing import Literal

from cyclopts import App

from wheatdet.cli import options

app = App(name="data", help="Check, convert or download labelled data.", sort_key=6)


@app.command
def check(
    path: Path,
    /,
    *,
    json: bool = False,
    out: Path | None = None,
    head_class: options.HeadClass = None,
    format: options.Format = None,
    overwrite: options.Overwrite = False,
) -> int:
    """Describe a data set and list its faults. Exits with 1 if one would stop training.

    It also looks for a copy, a crop or an overlapping shot of an image in another split.

    Args:
        path: A data set's folder or label file.
        json: Print one JSON object instead of text.
        out: The folder for the page with the contact sheet. Default: a temporary one.
    """
    from wheatdet.jobs import check_data
    from wheatdet.outputs.folder import OutputFolder
    from wheatdet.reports.data_page import data_page

    if out:  # refuse before the slow part
        OutputFolder.for_command(out, "check", ["report.html"], [path], overwrite)
    dataset, summary = check_data.inspect(path, head_class, format)
    print(json_format.dumps(summary, indent=2) if json else check_data.as_text(summary))
    if out or not json:
        out = out or Path(tempfile.mkdtemp(prefix="wheatdet_"))
        with OutputFolder.for_command(out, "check", ["report.html"], [path], overwrite) as folder:
            folder.write("report.html", data_page(dataset, summary))
        if not json:
            print(f"The contact sheet is in {out / 'report.html'}", *folder.notes, sep="\n")
    return int(any(fault["fatal"] for fault in summary["faults"]))


@app.command
def convert(
    path: Path,
    /,
    *,
    to: Literal["gwhd", "coco", "yolo", "cvat"],
    out: Path,
    head_class: options.HeadClass = None,
    format: options.Format = None,
) -> None:
    """Write a data set's heads in another format, with copies of its images.

    Args:
        path: A data set's folder or label file.
        to: The format to write.
        out: A new folder.
    """
    from wheatdet.data.labels.checks import summarise
    from wheatdet.data.labels.convert import convert as convert_dataset
    from wheatdet.data.labels.formats import read_dataset

    written = convert_dataset(read_dataset(path, format), to, out, head_class)
    boxes = sum(len(image.boxes) for image in written.images)
    print(
        *summarise(written), f"Wrote {len(written.images)} images, {boxes} heads: {out}", sep="\n"
    )
    if to in ("yolo", "cvat") and any(image.domain for image in written.images):
        print(f"The {to} format has no place for domains, so they are left out.")


@app.command
def download(name: Literal["gwhd2021"], /, *, out: Path = Path("data")) -> None:
    """Fetch and unpack a published data set. Run it again to continue a broken download.

    Args:
        name: gwhd2021 is the Global Wheat Head Dataset, 10 GB.
        out: The folder to unpack it in.
    """
    from wheatdet.data.sources.download import ARCHIVES
    from wheatdet.data.sources.download import download as fetch

    print(f"Unpacked {fetch(ARCHIVES[name], out)}\n{ARCHIVES[name].credit}")
