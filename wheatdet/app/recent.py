"""The results that the user has worked on, wherever they are kept, and what they call them."""

import json
import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from wheatdet.files import replacing


class Listing(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str = ""  # in place of the folder's
    hidden: bool = False


class Recent:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()

    def read(self) -> dict[str, Listing]:
        """By folder. It is read each time, because wheatdet may be running twice."""
        with suppress(OSError, ValueError, msgspec.ValidationError):
            return msgspec.convert(json.loads(self._path.read_bytes()), dict[str, Listing])
        return {}

    def name_of(self, root: Path) -> str:
        return self.read().get(str(root), Listing()).name or root.name

    def remember(self, root: Path) -> None:
        with suppress(OSError):  # results can be used without a list of them
            self.change(root, hidden=False)

    def change(self, root: Path, **values: object) -> None:
        with self._lock:
            known = self.read()
            own = msgspec.structs.replace(known.get(str(root), Listing()), **values)
            if own != known.get(str(root)):
                with replacing(self._path) as draft:
                    draft.write_text(json.dumps(msgspec.to_builtins(known | {str(root): own})))
