"""A results folder, opened: the model's detections, then corrections, photo rows and plot rows."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from wheatdet.counting.inputs import open_source
from wheatdet.counting.quadrat.geometry import QuadratSize
from wheatdet.counting.review.trust import job_warning
from wheatdet.counting.rows import ImageRow, PlotRow
from wheatdet.counting.sources import ImageSource
from wheatdet.data.boxes import as_boxes
from wheatdet.data.images.identity import photo_id
from wheatdet.errors import UserError
from wheatdet.outputs.folder import OutputFolder
from wheatdet.results.corrections import NAME, Corrections, Edit, Subject, standing
from wheatdet.results.journal import Journal, StoredDetections, saved_settings
from wheatdet.results.migrations import format1
from wheatdet.results.replay import AnyRow, CorrectedBoxes, corrected, replay
from wheatdet.results.state import JOB, PUBLISHED, STATE, CountState, SavedJob
from wheatdet.results.summary import Summary
from wheatdet.trials.ids import IdIndex
from wheatdet.trials.matching import Match
from wheatdet.trials.plot_rows import plot_rows

Counted = ImageRow | PlotRow  # a photo, a mosaic, or a mosaic's plot


def id_of(path: Path, page: int | None) -> str:
    """It starts with a letter, or a spreadsheet might take it for a number."""
    return f"p{photo_id(path)}{'' if page is None else f'-{page}'}"


def is_finished(root: Path) -> bool:
    return (root / STATE).is_file() or format1.is_format1(root)


class CountResults:
    def __init__(self, root: Path, state: CountState, job: SavedJob) -> None:
        self.root, self.state, self.job = root, state, job
        self.corrections = Corrections(root)
        self.quadrat = (x := job.options.get("quadrat_m")) and QuadratSize.parse(x)
        self.images = {row.path if row.is_mosaic else row.name: row for row in state.images}
        self._rows: dict[Counted, tuple[tuple[Edit, ...], Counted, Match | None]] = {}

    @classmethod
    def open(cls, root: Path) -> Self:
        if not is_finished(root):
            advice = "Finish it with --resume." if saved_settings(root) else "Give a count's --out."
            raise UserError(f"{root} holds no finished count. {advice}")
        if not (root / STATE).is_file():
            with OutputFolder(root, "count", []) as out:
                state, job = format1.migrate(root, Journal(root).open(out))
                out.write(JOB, job.to_json())
                out.write(STATE, state.to_json())
        return cls(root, CountState.read(root), SavedJob.read(root))

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.root)

    @cached_property
    def subjects(self) -> list[Counted]:
        """What a person can look at: a mosaic with plots is seen plot by plot."""
        divided = {plot.raster for plot in self.state.plots}
        photos = [row for row in self.state.images if row.path not in divided]
        return [*photos, *(plot for plot in self.state.plots if plot.raster)]

    @property
    def is_published(self) -> bool:
        """Whether the tables include every correction."""
        self.corrections.refresh()
        path = self.root / PUBLISHED
        return (path.read_text() if path.is_file() else "0") == str(self.corrections.last)

    def image_of(self, row: Counted) -> ImageRow:
        return row if isinstance(row, ImageRow) else self.images[row.raster or ""]

    def subject_of(self, row: Counted) -> Subject:
        image = self.image_of(row)
        return Subject(image.name, image.picture, "" if row is image else row.label)  # type: ignore[union-attr]

    def found(self, row: Counted) -> StoredDetections | None:
        return StoredDetections.from_record(self.journal[row.record]) if row.record else None

    def marks(self, row: Counted) -> CorrectedBoxes:
        found = self.found(row)
        return replay(
            found.heads.boxes if found else as_boxes([]),
            self.edits()[0].get(self.subject_of(row), []),
        )

    def picture(self, row: Counted) -> ImageSource:
        image = self.image_of(row)
        path = self.job.locate(self.root, image.path)
        with suppress(OSError):
            if image.picture in ("", id_of(path, image.page)):
                return open_source(path, image.page)
            raise UserError(f"{path} has changed since it was counted. Count again to see it.")
        raise UserError(f"{path} is no longer there. Put it back to see it.")

    def edits(self) -> tuple[dict[Subject, list[Edit]], list[str]]:
        """Each subject's edits, which follow a renamed file; and the images that are gone."""
        own: dict[Subject, list[Edit]] = defaultdict(list)
        gone = []
        for subject, edits in list(self.corrections.by_subject.items()):
            named = self._by_name.get((subject.image, subject.region))
            if named and subject.picture not in ("", named.picture) and named.picture:
                named = None  # another picture has taken the name
            if now := named or self._by_id.get((subject.picture, subject.region)):
                own[now] = sorted(own[now] + edits, key=lambda x: x.number) if own[now] else edits
            elif standing(edits):
                gone.append(subject.image)
        return own, gone

    def summary(self) -> Summary:
        self.corrections.refresh()
        state, (edits, gone) = self.state, self.edits()
        found = state.matches.of_photos if state.matches else [None] * len(state.images)
        pairs = [self._corrected(x, y, edits) for x, y in zip(state.images, found, strict=True)]
        images, notes, column = [row for row, _ in pairs], list(state.notes), ""
        plots = [self._corrected(x, None, edits)[0] if x.raster else x for x in state.plots]
        if state.layout and state.matches:
            moved = replace(state.matches, of_photos=[match for _, match in pairs if match])
            plots, more = plot_rows(state.layout, images, moved, state.spread)
            notes, column = [*notes, *state.layout.notes, *more], moved.id_column
        elif plots:
            images = [_with_plots(row, plots) for row in images]
        if gone:
            notes.append(
                f"{NAME} has edits of {len(set(gone))} images that are not in this count or have "
                f"changed, such as {gone[0]}. They are kept, but not applied."
            )
        without = [
            row.path for row, match in pairs if match and match.plot is None and not row.excluded
        ]
        unsure = [
            x.confidence for x in images if x.confidence is not None and x.heads and not x.checked
        ]
        warning = "" if state.spread else job_warning(np.array(unsure))
        return Summary(images, plots, without, notes, warning, column)

    def as_now(self, summary: Summary) -> dict[Counted, Counted]:
        """Each subject's row in the summary."""
        now: dict[Counted, Counted] = dict(zip(self.state.images, summary.images, strict=True))
        now |= zip(self.state.plots, summary.plots, strict=False)
        return {row: now[row] for row in self.subjects}

    def plot_named(self, label: str, date: str = "") -> int | None:
        """By its label, or by any of its ids: the layout may have changed since it was named."""
        assert self.state.layout
        if plots := self._labelled.get(label):  # a table of photos has a plot for each date
            dated = (x.plot for x in self.state.layout.listed if x.date == date and x.plot in plots)
            return next(dated, plots[0]) if plots[1:] else plots[0]
        fitting = (index.equal_to(label) for index in self._indices)
        return next((plots[0] for plots in fitting if len(plots) == 1), None)

    def _corrected(
        self, row: AnyRow, match: Match | None, edits: dict[Subject, list[Edit]]
    ) -> tuple[AnyRow, Match | None]:
        assert isinstance(row, ImageRow | PlotRow)
        own = tuple(edits.get(self.subject_of(row), ())) if edits else ()
        if (known := self._rows.get(row)) and known[0] == own:
            return known[1:]  # type: ignore[return-value]
        new: Counted = row
        if own:
            found = self.found(row)
            marks = replay(found.heads.boxes if found else as_boxes([]), own)
            new = corrected(new, marks, found, self.quadrat or None)
            if match and marks.plot is not None:
                plot = self.plot_named(marks.plot, match.date) if marks.plot else None
                lost = f"it was moved to {marks.plot}, which is not in the layout"
                match = Match(plot, match.date, "hand", lost * bool(marks.plot and plot is None))
        if match and self.state.layout and isinstance(new, ImageRow):
            label = "" if match.plot is None else self.state.layout.labels[match.plot]
            new = replace(new, plot=label, date=match.date)
            new = new if label else new.noted(match.doubt)
        self._rows[row] = (own, new, match)
        return new, match  # type: ignore[return-value]

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Subject]:
        return {(x.image, x.region): x for x in map(self.subject_of, self.subjects)}

    @cached_property
    def _by_id(self) -> dict[tuple[str, str], Subject]:
        return {(x.picture, x.region): x for x in reversed(self._by_name.values()) if x.picture}

    @cached_property
    def _labelled(self) -> dict[str, list[int]]:
        plots = defaultdict(list)
        for plot, label in enumerate(self.state.layout.labels if self.state.layout else []):
            plots[label].append(plot)
        return plots

    @cached_property
    def _indices(self) -> list[IdIndex]:
        layout = self.state.layout
        return [IdIndex([y[x] for y in layout.plots]) for x in layout.id_columns] if layout else []


def _with_plots(mosaic: ImageRow, plots: list[PlotRow]) -> ImageRow:
    """Its own row covers its plots, so it gains what they gain."""
    own = [x for x in plots if x.raster == mosaic.path and x.heads is not None]
    if mosaic.heads is None or not own:
        return mosaic
    more = sum((x.heads or 0) - (x.model_heads or 0) for x in own)
    checked = all(x.checked for x in own)
    return replace(
        mosaic, heads=mosaic.heads + more, heads_inside=mosaic.heads_inside + more, checked=checked
    )
