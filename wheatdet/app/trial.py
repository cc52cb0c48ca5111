"""What the page says of a count as a whole: its files, its model, and what was learnt."""

from pathlib import Path
from typing import Any

import msgspec

from wheatdet.app.forms import form_of
from wheatdet.jobs.adapting import lessons
from wheatdet.jobs.adapting.calibrate import FEWEST_IMAGES
from wheatdet.jobs.adapting.learn import field_bias
from wheatdet.jobs.counting.layouts import is_as_stored
from wheatdet.models.model_file import bundled_name
from wheatdet.reports.method import model_name
from wheatdet.results.count_results import CountResults, Published

_DOWNLOADS = ("results*.xlsx", "*.csv", "report*.html", "results*.gpkg", "breedbase/*.csv")


def downloads(root: Path) -> dict[str, Path]:
    """Each name, and the file with today's figures: beside it, if the user has edited the first."""
    found = (x for pattern in _DOWNLOADS for x in sorted(root.glob(pattern)))
    own = {
        x.relative_to(root).as_posix(): x for x in found if x.resolve() == x and x.name[0] != "."
    }
    for name, beside in Published.read(root).beside.items():
        if beside in own:
            own[name] = own.pop(beside)
    return own


def settings(results: CountResults) -> dict[str, Any]:
    library, where = results.library, results.whereabouts
    learnt = sorted((results.root / lessons.LEARNT).glob("[!.]*.safetensors"))
    return {
        "form": msgspec.to_builtins(form_of(results)),
        "folders": [str(where.path_of(x.path)) for x in library.call.inputs]
        if library.call
        else [],
        "model": _model_name(results),
        "models": [x.relative_to(results.root).as_posix() for x in learnt],
    }


def notices(results: CountResults) -> dict[str, Any]:
    """What no longer fits the results, and can be mended from the page."""
    library, where = results.library, results.whereabouts
    layout = where.path_of(library.options.plots) if library.options.plots else None
    present = [x for x in library.entries if x.count and not x.gone]
    folders = {x.seen.path.rpartition("/")[0]: x.seen for x in present}
    lost = [
        x
        for x, seen in folders.items()
        if not (where.path_of(seen.path).parent.is_dir() or where.file_of(seen))
    ]
    return {
        "stopped": not results.log.is_finished,
        "layout_changed": not is_as_stored(library, where),
        "layout_gone": str(layout) if layout and not layout.is_file() else "",
        "photos_gone": str(_topmost_missing(where.path_of(lost[0]))) if lost else "",
        "rescaled": sum(x.count.given != library.ground_of(x) for x in present if x.count),
        "unfamiliar": bool(results.summary().warning),
        "beside": Published.read(results.root).beside,
    }


def _topmost_missing(folder: Path) -> Path:
    return next((x for x in reversed(folder.parents) if not x.exists()), folder)


def learning(results: CountResults) -> dict[str, Any]:
    sample, counted_by = lessons.fair_sample(results), lessons.fingerprint_of(results)
    fresh = list(lessons.held_out(results, sample).values())
    known = lessons.Lessons.read(results.root)
    lesson = known.latest_about(counted_by)
    is_own = not all(map(bundled_name, results.whereabouts.models_of(results.library.options)))
    return {
        "model": _model_name(results),
        "foreign": is_own and not known.that_made(counted_by),
        "sampled": len(sample),
        "held_out": len(fresh),
        "bias": field_bias(fresh),
        "can_calibrate": sum(bool(x.heads) for x in fresh) >= FEWEST_IMAGES,
        "lesson": lesson
        and msgspec.to_builtins(lesson) | {"in_use": lesson.fingerprint == counted_by},
    }


def _model_name(results: CountResults) -> str:
    return model_name(results.whereabouts.models_of(results.library.options))
