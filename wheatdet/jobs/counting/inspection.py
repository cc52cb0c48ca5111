"""All that a job needs of a file before counting it, read once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from wheatdet.counting.inputs import open_raster
from wheatdet.data.images.clues import Tags, read_tags
from wheatdet.data.images.identity import content_digest
from wheatdet.data.images.reading import may_have_pages, opened, pages_of
from wheatdet.errors import UserError
from wheatdet.results.whereabouts import file_id
from wheatdet.trials.dates import date_in
from wheatdet.walks.container import is_video, read_header

_XMP = 700
_BAND = "a single band, such as an elevation model or an index"


class Inspected(NamedTuple):
    photo: str  # the file's id; empty if it cannot be read at all
    digest: str = ""
    stamp: tuple[int, int] | None = None
    kind: Literal["photo", "mosaic", "video"] = "photo"
    pages: Sequence[int | None] = (None,)
    tags: Tags = Tags()
    bands: Literal["colour", "grey", "measured", "unknown"] = "unknown"


def stamp_of(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (status := path.stat()).st_size, status.st_mtime_ns
    return None


def inspect(path: Path) -> Inspected:
    """What cannot be read here fails again when it is counted, and gets its row."""
    found = Inspected("", stamp=stamp_of(path), kind="video" if is_video(path) else "photo")
    with suppress(OSError, UserError):
        found = found._replace(photo=file_id(path), digest=content_digest(path))
        if found.kind == "video":
            return found._replace(tags=Tags(read_header(path).taken), bands="colour")
        if (raster := open_raster(path)) and raster.crs:
            found = found._replace(kind="mosaic", tags=Tags(date_in(raster.taken)), bands="colour")
            if raster.is_grey:
                return found._replace(bands="measured" if raster.holds_measurements else "grey")
            return found
        with opened(path) as image:
            found = found._replace(tags=read_tags(image), bands="colour")
            if image.format == "TIFF" and len(image.getbands()) == 1 and image.mode != "P":
                is_named = "BandName" in str(image.getexif().get(_XMP))
                found = found._replace(bands="measured" if is_named else "grey")
        if may_have_pages(path) and len(pages := pages_of(path)) > 1:
            found = found._replace(pages=pages)
    return found


def single_bands(files: Mapping[Path, Inspected]) -> dict[Path, str]:
    """The files that are no pictures, but measurements beside one in colour."""
    colour = {
        (x.kind, "" if x.kind == "mosaic" else path.parent)
        for path, x in files.items()
        if x.bands == "colour"
    }
    shots = defaultdict(list)  # a multispectral camera ends each name with its band
    for path, x in files.items():
        if x.bands == "grey" and ("photo", path.parent) in colour:
            shots[path.parent, path.stem.rpartition("_")[0]].append(path)
    bands = {path for (_, shot), own in shots.items() if shot and own[1:] for path in own}
    bands |= {path for path, x in files.items() if x.bands == "measured"}
    if ("mosaic", "") in colour:
        bands |= {path for path, x in files.items() if (x.kind, x.bands) == ("mosaic", "grey")}
    return {path: _BAND for path in files if path in bands}
