"""Detections as the Kaggle and AIcrowd challenges take them, and as COCO results."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheatdet.data.boxes import Detections
from wheatdet.data.labels.formats.coco import corner_and_size
from wheatdet.data.labels.formats.documents import load_json
from wheatdet.data.names import NameIndex, stem
from wheatdet.data.tables.cells import as_csv, safe_text
from wheatdet.data.tables.reading import IMAGE_NAMES, read_table
from wheatdet.errors import UserError

FILE_NAMES = {"kaggle": "submission.csv", "aicrowd": "submission.csv", "coco": "coco_results.json"}
_TITLES = {
    "kaggle": ("image_id", "PredictionString"),
    "aicrowd": ("image_name", "PredString", "domain"),
}


@dataclass(frozen=True)
class Submission:
    form: str
    from_template: dict[Path, object]  # AIcrowd's domain, or COCO's image id
    categories: dict[str, object]  # COCO's id of each class; without classes, of ""

    def write(self, counted: Iterable[tuple[Path, Detections]], path: Path) -> None:
        """A failed image gets no entry: an empty one would claim that it has no heads."""
        if self.form == "coco":
            results = [
                {"image_id": self.from_template.get(image, stem(image.name))}
                | {"category_id": self.categories[name], "bbox": box, "score": score}
                for image, heads in counted
                for box, score, name in zip(
                    corner_and_size(heads.boxes),
                    heads.scores.tolist(),
                    heads.class_names() or [""] * len(heads),
                    strict=True,
                )
            ]
            path.write_text(json.dumps(results))
            return
        lines: list[tuple[str, ...]] = []
        for image, heads in counted:
            name = safe_text(stem(image.name))
            if self.form == "kaggle":
                pairs = zip(heads.scores, corner_and_size(heads.boxes.round()), strict=True)
                text = " ".join(
                    "{:.4f} {:.0f} {:.0f} {:.0f} {:.0f}".format(s, *x) for s, x in pairs
                )
                lines.append((name, text))
            else:
                text = ";".join("{:.0f} {:.0f} {:.0f} {:.0f}".format(*x) for x in heads.boxes)
                domain = safe_text(str(self.from_template.get(image, "")))
                lines.append((name, text or "no_box", domain))
        path.write_bytes(as_csv([_TITLES[self.form], *lines]))


def prepare(
    form: str | None, template: Path | None, files: Sequence[Path], classes: Sequence[str] = ()
) -> Submission | None:
    if template and form not in ("aicrowd", "coco"):
        raise UserError("--template goes with --submission aicrowd or coco.")
    if form is None:
        return None
    if len({stem(path.name) for path in files}) < len(files):  # or two pages of one file
        raise UserError("A submission names images without their folders, and two share a name.")
    categories: dict[str, object] = {name: n for n, name in enumerate(classes or [""], 1)}
    if template is None:
        return Submission(form, {}, categories)
    if form == "coco":
        try:
            document = load_json(template)
            entries = [(image["file_name"], image["id"]) for image in document["images"]]
            ids = {str(x.get("name")): x["id"] for x in document["categories"]}
            last = document["categories"][-1]["id"]  # Roboflow puts an unused parent first
        except (ValueError, LookupError, TypeError) as error:
            raise UserError(f"{template} is not a COCO file with images and categories.") from error
        categories = {x: ids.get(x, last) for x in categories}
        if ids.keys() & classes and (lacking := set(classes) - ids.keys()):
            raise UserError(f"{template} has no category for the model's class {min(lacking)}.")
    else:
        sample = read_table(template, {"image": IMAGE_NAMES, "domain": ()})
        entries = list(zip(sample.text("image"), sample.text("domain"), strict=True))
    index = NameIndex(entries)
    found = {path: index.matches(path.as_posix()) for path in files}
    if unknown := [path for path, matches in found.items() if len(matches) != 1]:
        raise UserError(f"{template} must list {unknown[0].name} exactly once.")
    return Submission(form, {path: matches[0] for path, matches in found.items()}, categories)
