"""The labelled images to judge a model on: by default, none that it was trained on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wheatdet.data.images.identity import photo_id
from wheatdet.data.labels import checks
from wheatdet.data.labels.formats import read_dataset
from wheatdet.data.labels.identity import data_fingerprint
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.labels.splits import select_split, train_and_val
from wheatdet.data.tables.text import read_yaml
from wheatdet.errors import UserError
from wheatdet.metrics.overlap import Overlap
from wheatdet.models.ensembles import members_of
from wheatdet.models.model_file import TAUGHT_BY, ModelFile


@dataclass(frozen=True)
class Labels:
    split: str
    images: list[LabelledImage]
    others: list[LabelledImage]  # not chosen
    notes: list[str]
    files: list[Path]  # every label file and image
    head_classes: set[str]
    other_classes: set[str]
    overlap: Overlap


@dataclass(frozen=True)
class Seen:
    """The `photo_id`s of a model's training and validation images."""

    train: set[str]
    val: set[str]
    unlabelled: frozenset[str] = frozenset()
    calibration: frozenset[str] = frozenset()


def load_labels(
    data: Path,
    split: str | None = None,
    head_class: str | None = None,
    format: str | None = None,
    need_images: bool = True,
    seen: Seen | None = None,
    classes: Sequence[str] = (),
) -> Labels:
    """`classes` are the model's."""
    written = read_dataset(data, format)
    dataset = written.heads_only(head_class, classes)
    split, images, notes = _choose(dataset.images, split, seen)
    overlap = Overlap()
    if seen:
        ids = [photo_id(x.path) for x in images if x.path]
        uses = (seen.train, seen.unlabelled, (seen.val | seen.calibration) - seen.train)
        overlap = Overlap(*(sum(x in own for x in ids) for own in uses))
    chosen = {(image.source, image.name) for image in images}
    others = [image for image in dataset.images if (image.source, image.name) not in chosen]
    checked = checks.check(replace(dataset, images=images, unlabelled=[]))
    in_pixels = not any(image.in_fractions for image in images)
    excused = ("missing_image", "unreadable_image") if in_pixels and not need_images else ()
    checks.stop_on_fatal([fault for fault in checked.faults if fault.kind not in excused])
    if not checked.images:
        raise UserError(f"{data} has no labelled images.")
    notes, heads = [*overlap.notes(), *notes, *checks.summarise(checked)], set(dataset.classes)
    files = [data, *dataset.files]
    return Labels(
        split, checked.images, others, notes, files, heads, set(written.classes) - heads, overlap
    )


def seen_by(model: ModelFile, data: Path, head_class: str | None, format: str | None) -> Seen:
    """Training images include those of every model that this one started from, or imitated."""
    photos = model.info.provenance.get("calibration", {}).get("photos", "")
    seen = _seen_in_training(model, data, head_class, format)
    return replace(seen, calibration=frozenset(photos.split()))


def _seen_in_training(
    model: ModelFile, data: Path, head_class: str | None, format: str | None
) -> Seen:
    if each := [seen_by(x, data, head_class, format) for x in members_of(model)]:
        train, val = ({y for x in each for y in getattr(x, use)} for use in ("train", "val"))
        return Seen(train, val, frozenset().union(*(x.unlabelled for x in each)))
    records = list(_records(model.info.provenance))
    train, unlabelled = (
        {x for record in records for x in record.get("split", {}).get(use, "").split()}
        for use in ("train", "unlabelled")
    )
    if "split" in model.info.provenance:
        return Seen(
            train, set(model.info.provenance["split"]["val"].split()), frozenset(unlabelled)
        )
    with suppress(UserError, KeyError):
        return _drawn_again(model, data, head_class, format)
    return Seen(train, set())


def _choose(
    images: list[LabelledImage], split: str | None, seen: Seen | None
) -> tuple[str, list[LabelledImage], list[str]]:
    if seen is None:
        return *select_split(images, split), []
    declared = {image.split for image in images}
    ids = {image.path: photo_id(image.path) for image in images if image.path}
    trained = {path for path, own in ids.items() if own in seen.train}
    held_out = {path for path, own in ids.items() if own in seen.val} - trained

    def as_run_had_it(image: LabelledImage) -> LabelledImage:
        if image.path in held_out and image.split != "test":
            return replace(image, split="val")
        return replace(image, split="train") if image.path in trained and not image.split else image

    images = list(map(as_run_had_it, images))
    if split is not None:
        return *select_split(images, split), []
    unseen = [image for image in images if image.path not in trained]
    if images and not unseen:
        raise UserError(
            "The model was trained on every one of these images. To score them anyway, "
            "pass --split all."
        )
    name, chosen = select_split(unseen, None)
    if name == "val" and "val" not in declared and "" in {image.split for image in unseen}:
        name, chosen = "all", [x for x in unseen if x.split != "train"]  # the folder has grown
    notes = []
    if left_out := sum(
        x.path in trained and (x.split == name or name not in declared) for x in images
    ):
        notes.append(f"{left_out} images that the model was trained on are not scored.")
    if name == "all" and not seen.train:
        notes.append("The model does not record its training images. Be sure that none is here.")
    return ("unseen" if name == "all" and left_out else name), chosen, notes


def _records(provenance: Any) -> Iterator[dict[str, Any]]:
    if isinstance(provenance, dict):
        yield provenance
        for earlier in (provenance.get("started_from"), *provenance.get(TAUGHT_BY, ())):
            yield from _records(earlier)


def _drawn_again(model: ModelFile, data: Path, head_class: str | None, format: str | None) -> Seen:
    """0.1.0 recorded only a fingerprint, which can confirm a split that is drawn as it was."""
    record = model.info.provenance
    total = record["train_images"] + record["val_images"]
    dataset = read_dataset(data, format, keep_repeated_boxes=True).heads_only(head_class)
    share, hold_out = record["val_images"] / total, []
    if model.path and (config := model.path.with_name("config.yaml")).is_file():
        with suppress(TypeError, ValueError):
            settings = read_yaml(config)["data"]
            share, hold_out = float(settings["val_share"]), settings["hold_out"]
    if len(dataset.images) >= total:
        train, val = train_and_val(checks.check(dataset).images, share, record["seed"], hold_out)
        if data_fingerprint([("train", train), ("val", val)]) == record["data_fingerprint"]:
            return Seen({photo_id(x.file) for x in train}, {photo_id(x.file) for x in val})
    return Seen(set(), set())
