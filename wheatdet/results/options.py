"""The options of `count` that a results folder remembers. None means that one was left out."""

from pathlib import Path
from typing import Self

import msgspec

from wheatdet.counting.ground import GroundScale
from wheatdet.trials.layouts.plot_files import LayoutOptions

SCALES = ("gsd_mm", "area_m2", "height_m", "quadrat_m")
FILES = ("ground_counts", "quadrats", "plots", "template")
OF_THE_LAYOUT = ("plots_sheet", "plot_id", "name_pattern", "encoding", "plots_layer")
ROLES = ("site_column", "genotype_column")  # of the layout too, where its titles do not say


class Options(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    model: str | list[str] | None = None
    threshold: str | float | None = None
    scale: str | float | None = None
    tile: int | None = None
    tta: bool | None = None
    gsd_mm: float | None = None
    area_m2: float | None = None
    height_m: float | None = None
    quadrat_m: str | None = None
    quadrats: str | None = None
    plots: str | None = None
    plots_layer: str | None = None
    plots_sheet: str | None = None
    plot_id: str | None = None
    name_pattern: str | None = None
    encoding: str | None = None
    site_column: str | None = None
    genotype_column: str | None = None
    ground_counts: str | None = None
    inset_m: float | None = None
    overlays: bool | None = None
    submission: str | None = None
    template: str | None = None

    @classmethod
    def of(cls, **typed: object) -> Self:
        """From the values of a command, a form or a Python call."""
        if unknown := typed.keys() - set(cls.__struct_fields__):
            raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
        own = {x: str(y) if isinstance(y, Path) else y for x, y in typed.items() if y is not None}
        if isinstance(models := own.pop("model", ()), str | Path):
            models = [models]
        if models := list(map(str, models)):  # type: ignore[call-overload]
            own["model"] = models if models[1:] else models[0]
        own |= GroundScale.of(*map(own.get, SCALES)).as_options()  # type: ignore[arg-type]
        own = {x: y.item() if hasattr(y, "item") else y for x, y in own.items()}  # NumPy's
        return msgspec.convert(own, cls, strict=False)

    @property
    def models(self) -> list[str]:
        return self.model if isinstance(self.model, list) else [self.model] if self.model else []

    @property
    def ground(self) -> GroundScale:
        return GroundScale.of(self.gsd_mm, self.area_m2, self.height_m, self.quadrat_m)

    @property
    def layout(self) -> LayoutOptions:
        return LayoutOptions(
            self.plots_sheet,
            self.plot_id,
            self.name_pattern,
            self.encoding,
            self.site_column,
            self.genotype_column,
        )

    def updated(self, given: Self) -> Self:
        """One scale takes the place of another, and an empty text takes an option back."""
        own = {x: y for x, y in msgspec.structs.asdict(given).items() if y is not None}
        own = {x: None if y == "" else y for x, y in own.items()}
        return self.replace(**(dict.fromkeys(SCALES) if given.ground else {}) | own)

    def replace(self, **changes: object) -> Self:
        return msgspec.structs.replace(self, **changes)
