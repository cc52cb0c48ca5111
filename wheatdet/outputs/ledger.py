"""The record of what wheatdet wrote in a folder: JSON lines of a file's name and SHA-256.

A line is added before its file changes, so after a kill the file still matches one of its lines.
"""

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path, PureWindowsPath

HIDDEN = ".wheatdet"
JOURNAL = ".journal"  # a folder that has one keeps its ledger there, so that it is copied too
ANY = "*"  # in place of a fingerprint: a file that nobody edits, such as TensorBoard's
UNSURE = "?"  # wheatdet wrote it, but nothing shows whether it was edited since

Entries = dict[str, set[str]]  # each file's name below the folder, and its fingerprints


def fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def ledger_files(root: Path) -> list[Path]:
    return [x for home in (HIDDEN, JOURNAL) for x in sorted((root / home).glob("*.*.jsonl"))]


def owner_of(file: Path) -> str:
    return file.stem.rpartition(".")[0]


def as_line(name: str, mark: str) -> str:
    return "\n" + json.dumps([name, mark])  # a line that a kill cut short must not spoil the next


def read_ledgers(root: Path) -> dict[str, Entries]:
    """The entries of each owner: a command, or a single output file."""
    ledgers: dict[str, Entries] = {}
    for path in ledger_files(root):
        entries = ledgers.setdefault(owner_of(path), defaultdict(set))
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                name, mark = json.loads(line)
                if is_below(name):
                    entries[name].add(mark)
    return ledgers


def is_below(name: str) -> bool:
    """A folder may come from anyone, and must not name files outside itself."""
    path = PureWindowsPath(name)
    return bool(name) and not path.anchor and ".." not in path.parts
