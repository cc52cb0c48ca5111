"""A count as the page sees it. A picture's own coordinates start at its shown part's corner."""

import hashlib
import io
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from wheatdet.counting.sources import ImageSource
from wheatdet.data.boxes import areas, ious
from wheatdet.data.images.resampling import scaled_size
from wheatdet.errors import UserError
from wheatdet.jobs.adapting import learn
from wheatdet.jobs.edit import Change, edit
from wheatdet.reports.attention import figure_of
from wheatdet.results.corrections import standing
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Subject
from wheatdet.results.summary import Summary
from wheatdet.trials.layouts.roles import genotype_column
from wheatdet.trials.places import fields
from wheatdet.trials.rows import ImageRow, PlotRow, Row

TILE = 512
_DEEPEST = 9  # halvings; a plot's corner lies on a whole pixel at each
_AROUND_A_PLOT = 100  # pixels


@dataclass(frozen=True)
class Shown:
    """A photo, or the part of a mosaic around one plot."""

    source: ImageSource
    origin: np.ndarray
    size: np.ndarray

    def to_page(self, stored: Any) -> list[list[float]]:
        values = np.asarray(stored, float)
        points = values.reshape(-1, 2) / self.source.to_stored - self.origin
        return points.round(2).reshape(values.shape).tolist()

    def to_stored(self, values: Any) -> list[float]:
        return (
            ((np.reshape(values, (-1, 2)) + self.origin) * self.source.to_stored).ravel().tolist()
        )


class Views:
    def __init__(self, results: CountResults, chosen: set[Path]) -> None:
        self.results, self._chosen, self._lock = results, chosen, threading.Lock()
        # Not positions, which change when photos are added while a tab is open.
        library = results.library
        self.keys = {y: _key(y) for x in library.entries for y in library.subjects_of(x)}
        self._rows = {key: row for row, key in self.keys.items()}
        self._shown = lru_cache(maxsize=3)(self._open)

    def overview(self) -> dict[str, Any]:
        summary, layout = self._now(), self.results.library.layout
        upward, value = bool(layout and layout.upward), figure_of(summary)[1]
        now = summary.by_subject
        key_of = {row: self.keys[subject] for subject, row in now.items()}

        def patch(plot: PlotRow, outline: np.ndarray) -> list[Any]:
            photos = sorted(plot.photos, key=lambda x: (x.status == "ok", x.checked))
            key = key_of.get(photos[0] if photos else plot)
            return [
                plot.label,
                outline.round(2).ravel().tolist(),
                value(plot),
                plot.status,
                plot.note,
                key,
            ]

        return {
            "items": [self._item(row, x) for row, x in now.items()],
            "maps": [
                {"title": title, "plots": [patch(*x) for x in field.items()]}
                for title, field in fields(summary.plots, upward).items()
            ],
            "unit": figure_of(summary)[0],
            "plots": list(dict.fromkeys(layout.labels))
            if layout and self.results.library.matcher
            else [],
            "empty_plots": [x.name for x in summary.plots if x.heads is None],
            "warning": summary.warning,
            "notes": summary.notes,
            "totals": self._totals(),
        }

    def view(self, key: str) -> dict[str, Any]:
        row, summary = self._row(key), self._now()
        now, edits = summary.by_subject[row], self.results.edits().get(row, [])
        plot = next((x for x in summary.plots if now in x.photos), None)
        genotype = plot and plot.attributes.get(genotype_column(plot.attributes) or "")
        view = {
            "item": self._item(row, now),
            "plot": plot and _figures(plot) | {"photos": len(plot.photos), "genotype": genotype},
            "totals": self._totals(),
            "version": len(edits),
            "can_undo": bool(standing(edits)),
            "has_quadrat": bool(self.results.library.ground_of(row.entry).quadrat_m),
        }
        if not row.tally:
            return view | {"problem": now.note}
        try:
            shown = self._shown(row)
        except UserError as error:
            return view | {"problem": str(error)}
        found, marks = row.tally.detections, self.results.marks(row)
        faint = found.candidates[found.candidates.scores < found.threshold].boxes
        if len(marks.boxes):  # in parts, because a mosaic's plot has thousands of each
            parts = np.array_split(faint, len(faint) * len(marks.boxes) // 10**6 + 1)
            faint = np.concatenate([x[ious(x, marks.boxes).max(axis=1) < 0.3] for x in parts])
        outline = (
            now.outline * shown.source.to_stored
            if isinstance(now, PlotRow) and now.outline is not None
            else None
        )
        frame = now.quadrat if isinstance(now, ImageRow) else None
        return view | {
            "size": shown.size.tolist(),
            "heads": shown.to_page(marks.boxes),
            "by_hand": marks.by_hand.tolist(),
            "faint": shown.to_page(faint),
            "side": float(np.median(areas(marks.boxes)) ** 0.5)
            if len(marks.boxes) > 2
            else found.side,
            "frame": frame and shown.to_page(frame.corners),
            "outline": None if outline is None else shown.to_page(outline),
        }

    def edit(self, key: str, values: dict[str, Any]) -> dict[str, Any]:
        row = self._row(key)
        try:
            for name in values.keys() & {"box", "to"}:
                values[name] = self._shown(row).to_stored(values[name])
            change = Change(**values)
        except (TypeError, ValueError) as error:
            raise UserError("That is not an edit.") from error
        edit(self.results, row, change)
        return self.view(key)

    def tile(self, key: str, halvings: int, column: int, row: int) -> bytes:
        shown, scale = self._shown(self._row(key)), 0.5 ** min(halvings, _DEEPEST)
        low = (shown.origin * scale).astype(int) + TILE * np.array([column, row])
        end = np.minimum(
            np.ceil((shown.origin + shown.size) * scale), scaled_size(shown.source.size, scale)
        )
        if ((high := np.minimum(low + TILE, end).astype(int)) <= low).any():
            pixels = np.zeros((1, 1, 3), np.uint8)  # a sliver that rounding made
        else:
            x1, y1, x2, y2 = np.r_[low, high].tolist()
            pixels = shown.source.read(scale, (x1, y1, x2, y2))[0]
        Image.fromarray(pixels).save(data := io.BytesIO(), "JPEG", quality=88)
        return data.getvalue()

    def _row(self, key: str) -> Subject:
        if self._rows.get(key) not in self._now().by_subject:
            raise UserError("That picture is no longer in this count.")
        return self._rows[key]

    def _open(self, row: Subject) -> Shown:
        seen, allowed = row.entry.seen, {self.results.root.parent, *self._chosen}
        path = self.results.file_of(row).resolve()
        # A picture's id shows that it is the one that the user had counted. 0.1.0 kept none.
        if not seen.is_identified and not any(map(path.is_relative_to, allowed)):
            raise UserError(
                f"To see {seen.name}, start `wheatdet app` with the folder that holds it."
            )
        source, now = self.results.picture(row), self._now().by_subject[row]
        low, high = np.zeros(2), np.array(source.size)
        if isinstance(now, PlotRow) and now.outline is not None:
            low = (now.outline.min(axis=0) - _AROUND_A_PLOT).clip(0) // 2**_DEEPEST * 2**_DEEPEST
            high = np.minimum(now.outline.max(axis=0) + _AROUND_A_PLOT, high)
        return Shown(source, low, (high - low).astype(int))

    def _now(self) -> Summary:
        with self._lock:
            return self.results.summary()

    def _item(self, row: Subject, now: ImageRow | PlotRow) -> dict[str, Any]:
        plot = now.plot if isinstance(now, ImageRow) else now.label
        name = now.name if isinstance(now, ImageRow) else f"{row.path.name}: {plot}"
        return _figures(now) | {"key": self.keys[row], "name": name, "plot": plot, "date": now.date}

    def _totals(self) -> dict[str, Any]:
        summary, done = self._now(), list(learn.checked(self.results).values())
        return {
            "heads": summary.heads,
            "model_heads": sum(x.model_heads for x in summary.counted),
            "density": summary.heads_per_m2,
            "checked": len(done),
            "bias": learn.field_bias(done),
        }


def _key(subject: Subject) -> str:
    first = subject.entry.sightings[-1]
    own = ascii((first.place, first.photo, subject.entry.arrival, subject.region))
    return hashlib.md5(own.encode(), usedforsecurity=False).hexdigest()[:14]


def _figures(row: Row) -> dict[str, Any]:
    density = row.heads_per_m2 and round(row.heads_per_m2, 1)
    own = {x: getattr(row, x) for x in ("heads", "model_heads", "status", "note", "checked")}
    return own | {"density": density}
