"""A counting job's totals."""

from dataclasses import dataclass
from pathlib import Path

from wheatdet.counting.rows import ImageRow, PlotRow

_STATUSES = {"review": "to review", "failed": "without a count", "excluded": "left out"}


@dataclass(frozen=True)
class Summary:
    images: list[ImageRow]
    plots: list[PlotRow]
    images_without_plot: list[Path]
    notes: list[str]
    warning: str = ""  # about the job as a whole
    id_column: str = ""  # of the plots

    @property
    def counted(self) -> list[ImageRow]:
        """The images that the totals are of."""
        return [x for x in self.images if x.heads is not None and not (x.repeats or x.excluded)]

    @property
    def failed(self) -> list[ImageRow]:
        return [row for row in self.images if row.status == "failed"]

    @property
    def heads(self) -> int:
        return sum(row.heads or 0 for row in self.counted)

    @property
    def heads_per_m2(self) -> float | None:
        """Over the images whose area is known."""
        known = [(row.heads_inside, row.area_m2) for row in self.counted]
        area = sum(area for _, area in known if area)
        return sum(heads for heads, area in known if area) / area if area else None

    def lines(self) -> list[str]:
        counted = len(self.counted)
        lines = [f"{self.heads:,} visible heads in {_many(counted, 'image')}."]
        if self.heads_per_m2 is not None:
            lines.append(
                f"{self.heads_per_m2:.1f} heads per square metre, where the area is known."
            )
        elif counted and not any(x.area_note for x in self.images):
            lines.append(
                "For heads per square metre, give --quadrat-m, --gsd-mm, --area-m2 or --height-m."
            )
        for noun, rows in (("image", self.images), ("plot", self.plots)):
            for status, words in _STATUSES.items():
                if number := sum(row.status == status for row in rows):
                    lines.append(f"{_many(number, noun)} {words}: see the notes.")
        if unlisted := self.images_without_plot:
            lines.append(f"{_many(len(unlisted), 'image')} without a plot, such as {unlisted[0]}.")
        return [*filter(None, [self.warning]), *lines, *self.notes]


def _many(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
