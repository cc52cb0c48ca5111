"""A count as the page sees it: all its pictures in brief, and one of them in full."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.app import requests, wording
from wheatdet.app.pictures import Shown
from wheatdet.data.boxes import areas, ious
from wheatdet.errors import UserError
from wheatdet.jobs.adapting.lessons import checked
from wheatdet.jobs.counting.second_look import needs_second_look
from wheatdet.jobs.edit import Change, can_mark_crop, edit, has_quadrat, version_of
from wheatdet.jobs.history import history, reverse
from wheatdet.reports.attention import figure_of
from wheatdet.reports.overlays import as_data_url, class_colours
from wheatdet.reports.walk_picture import walk_picture
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Subject
from wheatdet.results.revision import corrected
from wheatdet.results.summary import Summary
from wheatdet.results.walk_rows import Joined
from wheatdet.trials.genotypes import analyse
from wheatdet.trials.layouts.roles import genotype_column
from wheatdet.trials.places import fields
from wheatdet.trials.rows import ImageRow, PlotRow, Row

_SETTLED_BY_A_PLOT = ("mixed_photos", "shared_photo", "other_folder", "reused_name")


class Views:
    def __init__(self, results: CountResults, chosen: set[Path]) -> None:
        self.results, self._chosen, self._lock = results, chosen, threading.Lock()
        # Not positions, which change when photos are added while a tab is open.
        library = results.library
        subjects = (y for x in library.entries for y in {Subject(x), *library.subjects_of(x)})
        self.keys = {x: x.key for x in subjects}
        self._rows = {key: row for row, key in self.keys.items()}
        self._shown = lru_cache(maxsize=3)(self._open)
        self._drawn = lru_cache(maxsize=4)(self._draw)

    def overview(self) -> dict[str, Any]:
        summary, layout = self._now(), self.results.library.layout
        upward, value = bool(layout and layout.upward), figure_of(summary)[1]
        now = {x: row for x, row in summary.by_subject.items() if x.frame is None}
        key_of = {row: self.keys[subject] for subject, row in now.items()}
        # A plot whose photos are left out, or failed, leads to them too.
        others = {(x.plot, x.date): key for x, key in key_of.items() if isinstance(x, ImageRow)}

        def patch(plot: PlotRow, outline: np.ndarray) -> list[Any]:
            photos = sorted(plot.photos, key=lambda x: (x.status == "ok", x.checked))
            key = key_of.get(photos[0] if photos else plot) or others.get((plot.label, plot.date))
            place, note = outline.round(2).ravel().tolist(), wording.note(plot.reasons)
            return [plot.label, place, value(plot), plot.status, note, key]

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
            "is_grid": bool(self.results.library.matcher),
            "empty_plots": [x.name for x in summary.plots if x.status == "failed"],
            "notes": summary.notes,
            "totals": self._totals(),
        }

    def genotypes(self) -> list[dict[str, Any]]:
        """Outside the lock, so that no edit waits for it."""
        unit, value = figure_of(summary := self._now())
        return [
            {"name": x.plot.visit, "unit": unit}
            | {name: getattr(x, name) for name in ("verdict", "heritability", "ranking")}
            for x in analyse(summary.plots, value)
        ]

    def view(self, key: str) -> dict[str, Any]:
        row, summary = self._row(key), self._now()
        now = summary.by_subject[row]
        whole, joined = summary.by_entry[row.entry], summary.walks.get(row.entry)
        plot = next((x for x in summary.plots if whole in x.photos), None)
        reasons = (*now.reasons, *(plot.reasons if plot else ()))
        view = {
            "item": self._item(row, now),
            "plot": plot and _plot(plot),
            "totals": self._totals(),
            "version": version_of(self.results, row),
            "history": {x: y and y.edit.number for x, y in history(self.results)._asdict().items()},
            "has_quadrat": has_quadrat(self.results.library, row),
            "awaits_count": needs_second_look(row.entry, whole),
            "is_photo": row == Subject(row.entry),
            "can_mark_crop": can_mark_crop(row),
            "has_alley": any(x.code == "not_crop" for x in (*now.reasons, *whole.reasons)),
            "may_overlap": row.frame is None and any(x.code == "unsure_overlap" for x in reasons),
            "video": None if row.frame is None else self._item(Subject(row.entry), whole),
            "walk": joined and self.keys[joined.pictures[0].subject],
            "is_duplicate": isinstance(now, ImageRow) and bool(now.duplicate_of),
            "can_confirm": row.frame is None and any(x.code in _SETTLED_BY_A_PLOT for x in reasons),
            "area": now.area_m2,
            "heads_inside": now.figures and now.figures.heads_inside,
            "classes": [
                {"name": name, "colour": colour, "heads": now.figures.classes.get(name, 0)}
                for name, colour in class_colours(summary.classes).items()
                if now.figures
            ],
        }
        if row.entry in summary.videos and row.frame is None:
            return view | {
                "problem": "Click a part of the walk to check the frame that it is from."
            }
        if not row.tally:
            return view | {"problem": wording.note(now.reasons)}
        try:
            shown = self._shown(row)
        except UserError as error:
            return view | {"problem": wording.refusal(error), "is_lost": True}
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
            "class_of": corrected(row.tally, marks).class_names() if found.classes else [],
            "faint": shown.to_page(faint),
            "side": float(np.median(areas(marks.boxes)) ** 0.5)
            if len(marks.boxes) > 2
            else found.side,
            "frame": frame and shown.to_page(frame.corners),
            "outline": None if outline is None else shown.to_page(outline),
            "crop": [shown.to_page(x) for x in now.crop] if isinstance(now, ImageRow) else [],
            "part": joined and _part(joined, row, shown),
        }

    def walk(self, key: str) -> dict[str, Any]:
        """The picture of the walk that it belongs to."""
        summary = self._now()
        if not (joined := summary.walks.get(self._row(key).entry)):
            raise UserError("That picture overlaps no other.")
        picture, outlines = self._drawn(joined)
        rows = (summary.by_subject[x] for x in joined.subjects)
        parts = [
            {"item": self._item(subject, row), "outlines": [x.round(1).tolist() for x in own]}
            for subject, row, own in zip(joined.subjects, rows, outlines, strict=True)
        ]
        return picture | {"parts": parts}

    def _draw(self, joined: Joined) -> tuple[dict[str, Any], list[list[np.ndarray]]]:
        image, outlines = walk_picture(self.results, joined)
        return {"url": as_data_url(image), "size": image.size}, outlines

    def edit(self, key: str, asked: requests.Edit) -> dict[str, Any]:
        row = self._row(key)
        if len(asked.to) % 2:
            raise UserError("A position is two numbers.")
        box, to = (self._shown(row).to_stored(x) if x else [] for x in (asked.box, asked.to))
        said = (asked.plot, asked.version, asked.date, asked.class_name)
        edit(self.results, row, Change(asked.action, box, to, *said))
        return self.view(key)

    def reverse(self, number: int) -> dict[str, Any]:
        """Undo or redo. The view is of the picture that this changed."""
        done = reverse(self.results, number)
        return self.view(self.keys[done.subject]) | {"reversed": done.action}

    def tile(self, key: str, halvings: int, column: int, row: int) -> bytes:
        return self._shown(self._row(key)).tile(halvings, column, row)

    def _row(self, key: str) -> Subject:
        if self._rows.get(key) not in self._now().by_subject:
            raise UserError("That picture is no longer in this count.")
        return self._rows[key]

    def _open(self, row: Subject) -> Shown:
        seen, allowed = row.entry.seen, {self.results.root.parent, *self._chosen}
        path = self.results.file_of(row).resolve()
        # A picture's id shows that it is the one that the user had counted. 0.1.0 kept none.
        if not seen.is_identified and not any(map(path.is_relative_to, allowed)):
            raise UserError(f"To see {seen.name}, say where the photos are.")
        now = self._now().by_subject[row]
        return Shown.of(
            self.results.picture(row), now.outline if isinstance(now, PlotRow) else None
        )

    def _now(self) -> Summary:
        with self._lock:
            return self.results.summary()

    def _item(self, row: Subject, now: ImageRow | PlotRow) -> dict[str, Any]:
        plot = now.plot if isinstance(now, ImageRow) else now.label
        name = now.name if isinstance(now, ImageRow) else f"{row.path.name}: {plot}"
        item = {"key": self.keys[row], "name": name, "plot": plot, "date": now.date}
        if row.frame is None and (frames := self.results.library.frames_of(row.entry)):
            return _figures(now) | item | {"frames": [self.keys[x] for x in frames]}
        return _figures(now) | item

    def _totals(self) -> dict[str, Any]:
        summary = self._now()
        return {
            "heads": summary.heads,
            "model_heads": sum(x.model_heads for x in summary.counted),
            "density": summary.heads_per_m2,
            "checked": len(checked(self.results)),
        }


def _part(joined: Joined, subject: Subject, shown: Shown) -> dict[str, Any] | None:
    """What it answers for."""
    place = joined.subjects.index(subject)
    if not (part := joined.walk.parts[place]):
        return None
    outlines = [shown.to_page(x) for x in part.outlines()]
    return {"outlines": outlines, "heads": joined.walk.shares[place].heads}


def _figures(row: Row) -> dict[str, Any]:
    density = row.heads_per_m2 and round(row.heads_per_m2, 1)
    own = {x: getattr(row, x) for x in ("heads", "model_heads", "status", "checked")}
    return own | {"density": density, "note": wording.note(row.reasons)}


def _plot(plot: PlotRow) -> dict[str, Any]:
    """Its note has only what none of its photos says."""
    of_photos = {y.code for x in plot.photos for y in x.reasons}
    return _figures(plot) | {
        "note": wording.note([x for x in plot.reasons if x.code not in of_photos]),
        "photos": len(plot.photos),
        "genotype": plot.attributes.get(genotype_column(plot.attributes, plot.genotypes_by) or ""),
    }
