"""Fetching a published data set. A broken transfer continues where it stopped."""

import hashlib
import re
import shutil
import ssl
import sys
import tempfile
import urllib.request
import zipfile
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.error import HTTPError, URLError

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt
from tqdm import tqdm

from wheatdet import __version__
from wheatdet.errors import UserError
from wheatdet.files import replace

_FRUITLESS_TRIES = 7  # in a row; the pauses between them add up to a minute
_LONGEST_PAUSE = 600  # seconds, whatever the server asks for
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_ZIP_START = b"PK\x03\x04"
_NOT_THE_ARCHIVE = "the answer is not the archive"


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
        replace(Path(scratch, archive.folder), target)
    partial.unlink()
    return target


def _fetch(archive: Archive, partial: Path) -> None:
    """Ask again for as long as the file grows, and a few times more."""

    def size() -> int:
        return partial.stat().st_size

    def is_stuck(error: BaseException) -> bool:
        return size() == before and _may_pass(error)

    retrying = Retrying(
        retry=retry_if_exception(is_stuck),
        stop=stop_after_attempt(_FRUITLESS_TRIES),
        wait=_pause,
        before_sleep=_say_why,
        reraise=True,
    )
    with tqdm(
        desc="Downloading", total=archive.size, initial=size(), unit="B", unit_scale=True
    ) as bar:
        while (before := size()) < archive.size:
            try:
                retrying(_append, archive, partial, bar)
            except (OSError, HTTPException) as error:
                if size() == before or not _may_pass(error):
                    raise UserError(
                        f"Could not fetch {archive.url}: {error}. "
                        "Run the command again to continue."
                    ) from error


def _append(archive: Archive, partial: Path, bar: tqdm) -> None:
    """One request. It only ever adds to the file, and only bytes that belong at its end."""
    have = partial.stat().st_size
    # Zenodo refuses some libraries' default names.
    headers = {"Range": f"bytes={have}-", "User-Agent": f"wheatdet/{__version__}"}
    request = urllib.request.Request(archive.url, headers=headers)
    with urllib.request.urlopen(request, timeout=60) as response, partial.open("ab") as file:
        position = _first_byte(response, archive.size, have)
        block = response.read(len(_ZIP_START))
        if not position and block != _ZIP_START:
            raise ConnectionError(_NOT_THE_ARCHIVE)
        while block and have < archive.size:
            # A server may ignore Range, and send again what is here already.
            new = file.write(block[have - position : archive.size - position])
            have, position = have + new, position + len(block)
            bar.update(new)
            block = response.read1(2**20)
    if have < archive.size:
        raise ConnectionError("the connection closed early")


def _first_byte(response: HTTPResponse, size: int, have: int) -> int:
    """Where in the archive the answer starts. A proxy may answer with a page of its own."""
    headers, first, total = response.headers, 0, response.getheader("Content-Length", str(size))
    if response.status == HTTPStatus.PARTIAL_CONTENT:
        if not (span := re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", headers["Content-Range"] or "")):
            raise ConnectionError(_NOT_THE_ARCHIVE)
        first, total = int(span[1]), span[2]
    if first > have or total not in (str(size), "*") or "html" in (headers["Content-Type"] or ""):
        raise ConnectionError(_NOT_THE_ARCHIVE)
    return first


def _may_pass(error: BaseException) -> bool:
    """A missing file, a full disk or a computer without a network will not mend while we wait."""
    if isinstance(error, HTTPError):
        return error.code in _BUSY or error.code >= HTTPStatus.INTERNAL_SERVER_ERROR
    cause = error.reason if isinstance(error, URLError) else error
    return isinstance(cause, ConnectionError | TimeoutError | HTTPException | ssl.SSLEOFError)


def _pause(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked = error.headers.get("Retry-After", "") if isinstance(error, HTTPError) else ""
    return min(int(asked) if asked.isdecimal() else 2 ** (state.attempt_number - 1), _LONGEST_PAUSE)


def _say_why(state: RetryCallState) -> None:
    reason = state.outcome and state.outcome.exception()
    tqdm.write(f"Trying again in {state.upcoming_sleep:.0f} s: {reason}", sys.stderr)
