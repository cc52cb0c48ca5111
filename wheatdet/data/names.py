"""Matching image names as typed in a table or label file to the paths that they mean."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from wheatdet.data.images import SUFFIXES

Item = TypeVar("Item")


def posix(name: str) -> str:
    return name.strip().replace("\\", "/")


def folded_parts(name: str) -> list[str]:
    """macOS stores accents decomposed, and Windows ignores letter case."""
    return unicodedata.normalize("NFC", posix(name)).casefold().split("/")


def stem(file_name: str) -> str:
    """Without an image suffix; other dots, as in `plot.7`, belong to the name."""
    head, dot, suffix = file_name.rpartition(".")
    return head if (dot + suffix).lower() in SUFFIXES else file_name


class NameIndex(Generic[Item]):
    def __init__(self, entries: Iterable[tuple[str, Item]]) -> None:
        self._by_stem: dict[str, list[tuple[list[str], str, Item]]] = defaultdict(list)
        for name, item in entries:
            parts = folded_parts(name)
            self._by_stem[stem(parts[-1])].append((parts, name, item))

    def matches(self, name: str, near: Sequence[str] = (), strict: bool = False) -> list[Item]:
        """The best matches: by file name, then by its folders, then by the folders in `near`.

        More than one means that the name is ambiguous. The suffix may be absent or different.
        If `strict`, a file in another folder than the one named is no match: cameras reuse names.
        """
        wanted = folded_parts(name)
        candidates = self._by_stem.get(stem(wanted[-1]), [])
        if strict and len(wanted) > 1 and wanted[-2] != ".":
            candidates = [x for x in candidates if x[0][-2:-1] in ([], wanted[-2:-1])]
        if len(candidates) < 2:
            return [item for _, _, item in candidates]
        hints = {folded_parts(folder)[0] for folder in near}
        ranks = [
            (
                _shared_tail(parts[:-1], wanted[:-1]),
                len(hints.intersection(parts[:-1])),
                parts[-1] == wanted[-1],
                parts == wanted,
                written.endswith(posix(name).rpartition("/")[2]),
            )
            for parts, written, _ in candidates
        ]
        best = max(ranks)
        return [entry[2] for entry, rank in zip(candidates, ranks, strict=True) if rank == best]


def _shared_tail(a: list[str], b: list[str]) -> int:
    pairs = zip(reversed(a), reversed(b), strict=False)
    return next((depth for depth, (x, y) in enumerate(pairs) if x != y), min(len(a), len(b)))
