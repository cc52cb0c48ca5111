"""Fetching a published data set. A broken transfer continues where it stopped."""

import hashlib
import shutil
import tempfile
import urllib.request
import zipfile
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path

from tqdm import tqdm

from wheatdet import __version__
from wheatdet.errors import UserError


@dataclass(frozen=True)
class Archive:
    url: str
    size: int
    md5: str
    folder: str  # the one folder that it holds
    credit: str


ARCHIVES = {
    "gwhd2021": Archive(
        "https://zenodo.org/records/5092309/files/gwhd_2021.zip",
        10_215_190_132,
        "22b4b542c9ae7e056d7fcdeae9ecaed5",
        "gwhd_2021",
        "Global Wheat Head Dataset 2021, CC BY 4.0: David et al., doi 10.34133/2021/9846158",
    )
}


def download(archive: Archive, parent: Path) -> Path:
    """Return the unpacked folder, which exists only once it is whole."""
    target = parent / archive.folder
    if target.exists():
        raise UserError(f"{target} already exists. Move it away to download it again.")
    parent.mkdir(parents=True, exist_ok=True)
    partial = parent / f"{archive.folder}.zip.partial"
    partial.touch()
    if shutil.disk_usage(parent).free < 2 * archive.size - partial.stat().st_size:
        raise UserError(f"{parent} needs {2 * archive.size / 1e9:.0f} GB free to unpack in.")
    _fetch(archive, partial)
    with partial.open("rb") as file:
        checksum = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
    if checksum.hexdigest() != archive.md5:
        partial.unlink()
        raise UserError("The download has the wrong checksum, and was deleted. Try again.")
    # zipfile keeps every member inside the folder, and makes no links.
    with tempfile.TemporaryDirectory(dir=parent, prefix=".unpack") as scratch:
        with zipfile.ZipFile(partial) as zipped:
            for member in tqdm(zipped.infolist(), "Unpacking", unit=" files"):
                zipped.extract(member, scratch)
        Path(scratch, archive.folder).replace(target)
    partial.unlink()
    return target


def _fetch(archive: Archive, partial: Path) -> None:
    have = partial.stat().st_size
    if have >= archive.size:
        return
    # Zenodo refuses some libraries' default names.
    headers = {"Range": f"bytes={have}-", "User-Agent": f"wheatdet/{__version__}"}
    request = urllib.request.Request(archive.url, headers=headers)
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            have *= response.status == HTTPStatus.PARTIAL_CONTENT
            bar = tqdm(
                desc="Downloading", total=archive.size, initial=have, unit="B", unit_scale=True
            )
            with partial.open("ab" if have else "wb") as file, bar:
                while have <= archive.size and (block := response.read1(2**20)):
                    have += file.write(block)
                    bar.update(len(block))
        if have < archive.size:
            raise ConnectionError("the connection closed early")
    except (OSError, HTTPException) as error:
        raise UserError(
            f"Could not fetch {archive.url}: {error}. Run the command again to continue."
        ) from error
