"""Matching image names as typed in a table or label file to the paths that they mean."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from wheatdet.data.images.reading import SUFFIXES

Item = TypeVar("Item")

_NOT_PHOTOS = re.compile("mask|segmentation|overlay|visuali[sz]ation")  # folders that reuse names


def posix(name: str) -> str:
    return name.strip().replace("\\", "/")


def folded_parts(name: str) -> list[str]:
    """macOS stores accents decomposed, and Windows ignores letter case."""
    return unicodedata.normalize("NFC", posix(name)).casefold().split("/")


def stem(file_name: str) -> str:
    """Without an image suffix; other dots, as in `plot.7`, belong to the name."""
    head, dot, suffix = file_name.rpartition(".")
    return head if (dot + suffix).lower() in SUFFIXES else file_name


def words(name: str) -> list[str]:
    """The lower-case words and numbers in a name, camelCase too."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", name))
    return re.findall(r"\d+|[^\W\d_]+", spaced.casefold())


def distinct_names(file_names: Iterable[str]) -> list[str]:
    """Number the repeats, so that files from several folders can share one, and a label folder."""
    taken, names = set(), []
    uses: Counter[str] = Counter()
    for name in file_names:
        base = candidate = stem(name)
        while (key := folded_parts(candidate)[-1]) in taken:
            uses[base] += 1
            candidate = f"{base}_{uses[base] + 1}"
        taken.add(key)
        names.append(candidate + name[len(base) :])
    return names


class NameIndex(Generic[Item]):
    def __init__(self, entries: Iterable[tuple[str, Item]]) -> None:
        self._by_stem: dict[str, list[tuple[list[str], str, Item]]] = defaultdict(list)
        parents = set()
        for name, item in entries:
            parts = folded_parts(name)
            self._by_stem[stem(parts[-1])].append((parts, name, item))
            parents.add(tuple(parts[:-1]))
        self._folders = {parent[: end + 1] for parent in parents for end in range(len(parent))}

    def matches(self, name: str, near: Sequence[str] = ()) -> list[Item]:
        """The best matches: by file name, then by its folders, then by the folders in `near`.

        More than one means that the name is ambiguous. The suffix may be absent, different or
        doubled. Cameras reuse names, so a file beside the folder that is named is no match.
        """
        wanted = folded_parts(name)
        candidates = self._by_stem.get(stem(wanted[-1]), [])
        if not any(parts[-1] == wanted[-1] for parts, _, _ in candidates):
            candidates = self._by_stem.get(wanted[-1], candidates)
        candidates = [x for x in candidates if not self._is_elsewhere(x[0], wanted)]
        if len(candidates) < 2:
            return [item for _, _, item in candidates]
        hints = {folded_parts(folder)[0] for folder in near}
        hinted_words = {word for folder in near for word in words(folder)}
        ranks = [
            (
                _shared_tail(parts[:-1], wanted[:-1]),
                len(hints.intersection(parts[:-1])),
                len(hinted_words.intersection(words(written.rpartition("/")[0]))),
                parts[-1] == wanted[-1],
                parts == wanted,
                written.endswith(posix(name).rpartition("/")[2]),
                -len(_NOT_PHOTOS.findall("/".join(parts[:-1]))),
            )
            for parts, written, _ in candidates
        ]
        best = max(ranks)
        return [entry[2] for entry, rank in zip(candidates, ranks, strict=True) if rank == best]

    def _is_elsewhere(self, parts: list[str], wanted: list[str]) -> bool:
        if (depth := first_difference(parts, wanted)) is None:
            return False
        return (*parts[:-depth], wanted[-depth]) in self._folders


def first_difference(a: list[str], b: list[str]) -> int | None:
    """How far from their ends two paths first name different folders; 2 is the file's own."""
    depth = _shared_tail(a[:-1], b[:-1]) + 2
    if depth > min(len(a), len(b)) or {a[-depth], b[-depth]} & {"", ".", ".."}:
        return None
    return depth


def _shared_tail(a: list[str], b: list[str]) -> int:
    pairs = zip(reversed(a), reversed(b), strict=False)
    return next((depth for depth, (x, y) in enumerate(pairs) if x != y), min(len(a), len(b)))
