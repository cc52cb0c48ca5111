"""From the page's form to a job. Each field is tried alone, so that its message shows beside it.

These change the working folder, so that the tables name photos from their own folder on.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from wheatdet.app.requests import Form
from wheatdet.app.worker import FieldError, about
from wheatdet.errors import UserError
from wheatdet.jobs.counting.publish import results_folder
from wheatdet.jobs.counting.request import CountJob, check_options
from wheatdet.jobs.inputs import find_inputs
from wheatdet.models.model_file import BUNDLED, read_model
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Library
from wheatdet.results.migrations.opening import holds_count, open_log
from wheatdet.results.options import FILES, OF_THE_LAYOUT, ROLES, SCALES, Options
from wheatdet.results.standings import standings
from wheatdet.results.whereabouts import Whereabouts
from wheatdet.trials.dates import past_day


def path_of(typed: str) -> Path | None:
    """Windows copies a path with quotation marks."""
    text = typed.strip().strip('"')
    return Path(text).expanduser().absolute() if text else None


def new_count(form: Form) -> CountJob:
    out, model = path_of(form.out), BUNDLED.get(form.model) or path_of(form.model)
    if not (photos := _photos(form)):
        raise FieldError("Choose the photos.", "photos")
    if not out:
        raise FieldError("Say where the results go.", "out")
    options = Options.of(model=model).updated(_settings(form))
    with about("out"):
        if holds_count(out):
            raise UserError(
                f"{out} holds an earlier count. Open it to add photos, or choose another."
            )
        results_folder(out, ["counts.csv", "report.html"], [], "Choose another folder.")
    with about("model"):
        read_model(model)
    return CountJob(_named(photos), out, options, _date(form))


def update(root: Path, form: Form) -> CountJob:
    """Without photos, the earlier folders are looked at again."""
    log, options = open_log(root), Options()
    library = Library(log.records(pending=True))
    where = Whereabouts.of(root, library)
    if form.model:
        with about("model"):
            model = BUNDLED.get(form.model) or root / Path(form.model).expanduser()
            read_model(model)
        options = Options(model=str(model), threshold="count")
    elif form.recount and not log.is_finished:  # the model of the results, not of what was stopped
        shown = Library(log.records()).options
        options = Options.of(model=where.models_of(shown), threshold=shown.threshold or "count")
    inputs = library.call.inputs if library.call else []
    paths = _named(_photos(form), {x.typed: where.path_of(x.path) for x in inputs})
    return CountJob(
        paths, root, options, _date(form), resume=True, recount=form.recount, strict=False
    )


def form_of(results: CountResults) -> Form:
    """The layout and the scale, as they stand."""
    options, layout = results.library.options, results.library.layout
    own = {x: str(getattr(options, x) or "") for x in (*SCALES, *OF_THE_LAYOUT, *ROLES, "inset_m")}
    mosaics = all(x.seen.kind == "mosaic" for x in results.library.entries)
    own["scale"] = next((x for x in SCALES if own[x]), "mosaic" if mosaics else "none")
    own["plots"] = (
        str(results.whereabouts.path_of(options.plots)) if options.plots and layout else ""
    )
    return msgspec.convert(own, Form)


def changed_settings(results: CountResults, form: Form) -> Options:
    """Only what differs, so that what was said of the last layout need not fit the next."""
    before, now = (msgspec.structs.asdict(_settings(x)) for x in (form_of(results), form))
    if before["plots"] and not now["plots"]:
        raise FieldError("Choose a layout. Results that have one cannot go without.", "plots")
    if any(before[x] for x in SCALES) and not any(now[x] for x in SCALES):
        raise FieldError("Choose a scale. Results that have one cannot go without.", "scale")
    emptied = dict.fromkeys((*OF_THE_LAYOUT, *ROLES), "") | {"inset_m": 0.0}
    return Options().replace(**{x: y or emptied.get(x) for x, y in now.items() if y != before[x]})


def count_anew(results: CountResults, given: Options) -> CountJob:
    """A mosaic is read only where its plots are, so other outlines need all of it counted again."""
    library, where = results.library, results.whereabouts
    paths = (
        [x for y in library.call.inputs if (x := where.path_of(y.path)).exists()]
        if library.call
        else []
    )
    for entry in (x.entry for x in standings(library, {}) if x.entry.count):
        file = where.file_of(entry.seen)
        if not (file and any(map(file.is_relative_to, paths))):
            raise UserError(f"{entry.seen.name} is not there.", "recount_lacks", entry.seen.name)
    files = {x: where.path_of(y) for x in FILES if (y := getattr(library.options, x))}
    options = library.options.updated(Options.of(model=where.models_of(library.options), **files))
    return CountJob(
        _named(paths), results.root, options.updated(given), overwrite=True, strict=False
    )


def _photos(form: Form) -> list[Path]:
    paths = list(dict.fromkeys(filter(None, map(path_of, form.photos))))
    with about("photos"):
        find_inputs(paths, videos=True)
    return paths


def _named(paths: Sequence[Path], taken: dict[str, Path] | None = None) -> list[Path]:
    """By the shortest ends that tell them apart, and from the earlier inputs in `taken`."""
    for base in paths[0].parents if paths else []:
        if all(base in x.parents for x in paths):
            names = {x.relative_to(base): x.resolve() for x in paths}
            if all((taken or {}).get(x.as_posix(), y) == y for x, y in names.items()):
                os.chdir(base)
                return list(names)
    return list(paths)


def _date(form: Form) -> str | None:
    if (date := form.date.strip()) and not past_day(date):
        raise FieldError("Write the day as year-month-day. It cannot be after today.", "date")
    return date or None


def _settings(form: Form) -> Options:
    with about("scale"):
        check_options(scale := _scale(form))
    with about("plots"):
        own = {x: getattr(form, x).strip() or None for x in (*OF_THE_LAYOUT, *ROLES)}
        inset = _number(form.inset_m.strip() or "0") or None
        check_options(layout := Options.of(plots=path_of(form.plots), inset_m=inset, **own))
    return scale.updated(layout)


def _scale(form: Form) -> Options:
    if form.scale not in SCALES:
        return Options()
    if not (amount := getattr(form, form.scale).strip()):
        raise UserError("Give the number that goes with this choice.")
    if form.scale == "quadrat_m":
        return Options.of(quadrat_m=amount)
    if not 0 < _number(amount) < float("inf"):
        raise UserError(f"It must be a number above 0, not {amount}.")
    return Options.of(**{form.scale: _number(amount)})


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise UserError(f"{text} is not a number.") from None
