"""A counting job's totals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wheatdet.counting.figures import Figures
from wheatdet.results.library import Entry, Subject
from wheatdet.results.walk_rows import Joined
from wheatdet.trials.ears import EarLine
from wheatdet.trials.rows import ImageRow, PlotRow

_STATUSES = {"review": "to review", "failed": "without a count", "excluded": "left out"}


@dataclass(frozen=True)
class Summary:
    by_entry: dict[Entry, ImageRow]
    by_subject: dict[Subject, ImageRow | PlotRow]  # all that a person can look at
    plots: list[PlotRow]
    images_without_plot: list[Path]
    notes: list[str]
    warning: str = ""  # about the job as a whole
    has_intervals: bool = False
    is_placed: bool = False  # its images have plots, or dates that the user gave
    classes: tuple[str, ...] = ()  # of the model
    walks: dict[Entry, Joined] = field(default_factory=dict)  # of each video, and in a plot
    videos: dict[Entry, Joined] = field(default_factory=dict)  # each by itself
    shares: dict[ImageRow, Figures] = field(default_factory=dict)  # of images that overlap
    ear_lines: list[EarLine] | None = None  # None without ground counts
    site_columns: Sequence[str] = ()  # of the layout

    @cached_property
    def images(self) -> list[ImageRow]:
        return list(self.by_entry.values())

    @cached_property
    def counted(self) -> list[Figures]:
        """Of the images that the totals are of."""
        kept = (x for x in self.images if not (x.duplicate_of or x.excluded))
        return [self.shares.get(x, x.figures) for x in kept if x.figures]

    @cached_property
    def total(self) -> Figures:
        return Figures.total(self.counted)

    @property
    def failed(self) -> list[ImageRow]:
        return [row for row in self.images if row.status == "failed"]

    @property
    def heads(self) -> int:
        return self.total.heads

    @property
    def heads_per_m2(self) -> float | None:
        """Over the images whose area is known."""
        return Figures.total([x for x in self.counted if x.area_m2]).heads_per_m2

    def lines(self) -> list[str]:
        counted = len(self.counted)
        lines = [f"{self.heads:,} visible heads in {_many(counted, 'image')}."]
        if self.classes and self.heads:
            each = ((x, self.total.classes.get(x, 0)) for x in self.classes)
            lines.append("; ".join(f"{x}: {n:,} ({n / self.heads:.1%})" for x, n in each) + ".")
        if (density := self.heads_per_m2) is not None:
            lines.append(f"{density:.1f} heads per square metre, where the area is known.")
        elif counted and all(y.about != "area" for x in self.images for y in x.reasons):
            lines.append(
                "For heads per square metre, give --quadrat-m, --gsd-mm, --area-m2 or --height-m."
            )
        for noun, rows in (("image", self.images), ("plot", self.plots)):
            for status, words in _STATUSES.items():
                if number := sum(row.status == status for row in rows):
                    lines.append(f"{_many(number, noun)} {words}: see the notes.")
        doubts = [y for x in self.images for y in x.reasons if x.figures and not y.kind.usable]
        for code, number in Counter(x.code for x in doubts).most_common(1):
            if 2 * number > counted > 1:
                example = next(x for x in doubts if x.code == code)
                lines.append(f"Most figures should not be used, with notes such as: {example}.")
        if joined := sum(x.overlaps for x in self.plots):
            lines.append(
                f"{_many(joined, 'plot')} with pictures that overlap: that ground counts once."
            )
        lines += [
            f"Ears on the ground{x.visit and f' ({x.visit})'}, in {len(x.points)} plots: "
            f"R² {x.r2:.2f}, and an error of {x.left_out_rmse:.0f} per m² with each left out."
            for x in self.ear_lines or ()
        ]
        if unlisted := self.images_without_plot:
            lines.append(f"{_many(len(unlisted), 'image')} without a plot, such as {unlisted[0]}.")
        return [*filter(None, [self.warning]), *lines, *self.notes]


def _many(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
