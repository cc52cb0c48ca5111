"""Telling a split's name from a place's: `wheat_val.csv` from `Val_de_Loire`."""

import os
from collections.abc import Iterable
from pathlib import Path

from wheatdet.data.names import words

_WORDS = {
    **dict.fromkeys(("train", "training", "trn", "trainset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "valset"), "val"),
    **dict.fromkeys(("test", "testing", "holdout", "heldout", "testset"), "test"),
}
# Words that tools put around a split's own, and that name no place.
_NEUTRAL = set(
    """annotation annotations annots autosplit bbox bboxes boxes coco competition csv data dataset
    default dev files gt gwhd id image images img imgs instances json label labels list obj official
    ood set split subset txt v voc xml yolo""".split()
)


def split_named(name: str, siblings: Iterable[str] = ()) -> str:
    """The split that a name stands for, or "".

    A name that says more than that needs a sibling that differs only in the split's word.
    """
    readings = _readings(name)
    if plain := [split for split, rest in readings if all(map(_is_neutral, rest))]:
        return plain[0]
    others = {reading for sibling in siblings for reading in _readings(sibling)} if readings else ()
    paired = (split for split, rest in readings if any(x != split and y == rest for x, y in others))
    return next(paired, "")


def split_of_file(path: Path) -> str:
    """A file that ends in train or test needs no sibling: few places do, and a miss would leak."""
    if not _readings(path.stem):
        return ""
    siblings = (x.stem for x in path.parent.glob(f"*{path.suffix}"))
    last = [word for word in words(path.stem) if not _is_neutral(word)][-1]
    return split_named(path.stem, siblings) or (_WORDS.get(last, "") if last != "val" else "")


def split_of_folder(path: Path) -> str:
    return split_named(path.name, os.listdir(path.parent)) if _readings(path.name) else ""  # noqa: PTH208


def _readings(name: str) -> list[tuple[str, tuple[str, ...]]]:
    """Each split's word in the name, last first, with the other words."""
    parts = (
        " ".join(words(name)).replace("hold out", "holdout").replace("held out", "heldout").split()
    )
    return [
        (_WORDS[word], (*parts[:index], *parts[index + 1 :]))
        for index, word in reversed(list(enumerate(parts)))
        if word in _WORDS
    ]


def _is_neutral(word: str) -> bool:
    return word in _NEUTRAL or word.isdecimal()
