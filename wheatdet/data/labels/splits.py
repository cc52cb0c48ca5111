"""Choosing the images to train, validate or evaluate on."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.labels.split_names import split_named
from wheatdet.errors import UserError

Images = list[LabelledImage]

_ENOUGH_DOMAINS = 5  # with fewer, holding one out loses too much variety


def select_split(images: Images, split: str | None) -> tuple[str, Images]:
    """The named split; by default the most held-out one. "all" takes every image."""
    present = sorted({image.split for image in images} - {""})
    if split is None:
        split = next((name for name in ("test", "val") if name in present), "all")
    if split == "all":
        return split, images
    if (name := split_named(split)) not in present:
        raise UserError(f"The data has no split {split!r}. It has: {', '.join([*present, 'all'])}.")
    return name, [image for image in images if image.split == name]


def train_and_val(
    images: Images, val_share: float, seed: int, hold_out: Sequence[str] = ()
) -> tuple[Images, Images]:
    """Use the given splits, or make a seeded one. The test split is never touched.

    With `hold_out`, validation is those domains, and training sees nothing of them.
    """
    usable = [image for image in images if image.split != "test" and not image.disputed]
    train = [image for image in usable if image.split != "val"]
    val = [image for image in usable if image.split == "val"]
    if hold_out:
        if unknown := set(hold_out) - {image.domain for image in usable}:
            raise UserError(f"data.hold_out names {min(unknown)!r}, which is not a domain here.")
        train = [image for image in train if image.domain not in hold_out]
        val = [image for image in usable if image.domain in hold_out]
    elif not val and len(train) > 1:
        chosen = _draw_val(train, val_share, np.random.default_rng(seed))
        val = [image for index, image in enumerate(train) if index in chosen]
        train = [image for index, image in enumerate(train) if index not in chosen]
    if not train or not val:
        raise UserError(
            f"Training needs at least two labelled images outside the test split, one of them "
            f"to train on; found {len(train)} to train on and {len(val)} to validate on."
        )
    return train, val


def cross_validation(
    images: Images, folds: int, fold: int, val_share: float, calibration: Images
) -> tuple[Images, Images, Images]:
    """Images to train on, to score, and to fit the thresholds on. No seed changes them.

    `calibration` are validation images of other data sets.
    """
    usable = [image for image in images if image.split != "test" and not image.disputed]
    sizes, rng = Counter(image.domain for image in usable), np.random.default_rng(0)
    if len(usable) < max(folds, 4):
        raise UserError(f"{len(usable)} images are too few for data.folds={folds}.")
    if len(sizes) >= folds:
        totals, fold_of = [0] * folds, {}
        for domain in sorted(sizes, key=lambda x: (-sizes[x], x)):
            fold_of[domain] = totals.index(min(totals))
            totals[fold_of[domain]] += sizes[domain]
        scored = {image for image in usable if fold_of[image.domain] == fold}
        calibration = [x for x in calibration if fold_of.get(x.domain) != fold]
    else:
        order = sorted(rng.permutation(len(usable)), key=lambda index: usable[index].domain)
        scored = {usable[index] for index in order[fold::folds]}
    rest = [image for image in usable if image not in scored]
    own = [image for image in rest if image.split == "val"]
    if calibration or len(own) == len(rest):  # then its own are better trained on
        own = []
    if not (own or calibration):
        own = [rest[index] for index in sorted(_spread_by_heads(rest, val_share, rng))]
    apart = set(own)
    return (
        [x for x in rest if x not in apart],
        [x for x in usable if x in scored],
        own + calibration,
    )


def _draw_val(images: Images, share: float, rng: np.random.Generator) -> set[int]:
    wanted = _how_many(images, share)
    sizes = Counter(image.domain for image in images)
    if len(sizes) >= _ENOUGH_DOMAINS:
        domains, total = set(), 0
        for domain in rng.permutation(sorted(sizes)):
            if total < wanted and total + sizes[domain] <= 1.5 * wanted:
                domains.add(domain)
                total += sizes[domain]
        if total >= wanted / 2:
            return {index for index, image in enumerate(images) if image.domain in domains}
    return _spread_by_heads(images, share, rng)


def _how_many(images: Images, share: float) -> int:
    return min(max(round(share * len(images)), 1), len(images) - 1)


def _spread_by_heads(images: Images, share: float, rng: np.random.Generator) -> set[int]:
    """So that even a few images cover sparse and dense plots."""
    wanted = _how_many(images, share)
    order = sorted(rng.permutation(len(images)), key=lambda index: len(images[index].boxes))
    return {int(order[int((k + 0.5) * len(images) / wanted)]) for k in range(wanted)}
