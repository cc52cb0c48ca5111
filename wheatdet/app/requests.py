"""What the page may send. `static/types.d.ts` has the same types for the browser."""

from typing import Literal

import msgspec

from wheatdet.jobs.edit import Action, Version


class Body(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Form(Body, frozen=True):
    """As it was typed. A new count, an update and a change of settings each use a part of it."""

    photos: list[str] = []
    out: str = ""
    date: str = ""
    model: str = ""
    recount: bool = False
    scale: Literal["quadrat_m", "height_m", "area_m2", "gsd_mm", "mosaic", "none"] = "none"
    quadrat_m: str = ""
    height_m: str = ""
    area_m2: str = ""
    gsd_mm: str = ""
    plots: str = ""
    plots_sheet: str = ""
    plot_id: str = ""
    site_column: str = ""
    genotype_column: str = ""
    name_pattern: str = ""
    encoding: str = ""
    plots_layer: str = ""
    inset_m: str = ""
    moves: dict[str, str] = {}  # a photo's name, and the plot that the user gives it


class Browse(Body, frozen=True):
    path: str = ""
    purpose: Literal["photos", "plots", "model", "results", "out"] = "photos"


class Place(Body, frozen=True):
    path: str


class Name(Body, frozen=True):
    name: str


class Edit(Body, frozen=True):
    """Positions are in the pixels of the picture as it is shown."""

    action: Action
    version: Version
    box: tuple[float, float, float, float] | None = None
    to: list[float] = []
    plot: str = ""
    date: str = ""
    class_name: str = ""


class Reverse(Body, frozen=True):
    number: int  # of the edit
