"""What a call of `count` asks for, and the checks that need no picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.ground import require_countable
from wheatdet.errors import UserError
from wheatdet.models.ensembles import read_models
from wheatdet.models.model_file import ModelFile
from wheatdet.results.library import Library
from wheatdet.results.options import Options
from wheatdet.results.records import ModelUsed
from wheatdet.results.whereabouts import Whereabouts
from wheatdet.trials.dates import past_day


@dataclass(frozen=True)
class CountJob:
    paths: Sequence[Path]  # none: the earlier ones
    out: Path
    options: Options
    date: str | None = None
    resume: bool = False
    overwrite: bool = False
    recount: bool = (
        False  # with `resume`: count the whole library again, perhaps with another model
    )
    device: str = "auto"
    strict: bool = True  # else an edited table is no obstacle: the new one goes beside it

    def __post_init__(self) -> None:
        check_options(self.options)
        if self.date is not None and not past_day(self.date):
            raise UserError(
                f"--date must be a day as year-month-day, up to today, not {self.date}."
            )


def check_options(options: Options) -> None:
    if not 0 <= (options.inset_m or 0) < math.inf:
        raise UserError("--inset-m must be 0 or more.", "bad_inset")
    if options.gsd_mm:
        require_countable(options.gsd_mm)


def model_for(options: Options, where: Whereabouts) -> ModelFile:
    for path in (paths := where.models_of(options)):
        if not path.exists():
            raise UserError(
                f"The model {path} does not exist. Say where it is with --model.",
                "model_gone",
                path,
            )
    return read_models(paths)


def counter_for(options: Options, where: Whereabouts, device: str) -> HeadCounter:
    own = (options.threshold or "count", options.scale or "auto", options.tile, bool(options.tta))
    return HeadCounter(model_for(options, where), *own, device)


def needs_recount(library: Library, options: Options, model: ModelUsed) -> bool:
    """Refuses a call whose counts could not stand beside the library's.

    It is true where an upgrade, and not the user, has changed how heads are counted.
    """
    assert library.call
    saved, before = library.call.model, library.options
    if library.counts and options.ground != before.ground:
        raise UserError(
            f"Cannot resume: the scale changed from {before.ground or 'none'} to {options.ground}. "
            "Leave it out to keep the earlier one. To change it for every photo, give it to "
            "`wheatdet report` first; for only some, use a table of image,plot."
        )
    changed = [x for x, y in saved.settings.items() if model.settings.get(x) != y]
    if (options.inset_m or 0) != (before.inset_m or 0):
        changed.append("inset")
    upgraded = {"release", *(["model"] if saved.bundled == model.bundled != "" else [])}
    if (own := [x for x in changed if x not in upgraded]) and (library.counts or library.tiles):
        is_replaced = "model" in own and options.model == before.model
        advice = "Give its earlier file as --model" if is_replaced else "Leave that out"
        raise UserError(
            f"Cannot resume: the {', '.join(own)} changed since the job began. {advice}, or start "
            "again with --overwrite.",
            "other_model",
        )
    return bool(changed)
