"""What a form would do, for the page to show first. Each runs in a worker, and changes nothing."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wheatdet.app import forms, wording
from wheatdet.app.requests import Form
from wheatdet.app.work import settings_job
from wheatdet.app.worker import about
from wheatdet.jobs.counting.layouts import is_as_stored
from wheatdet.jobs.counting.plan import CountPlan
from wheatdet.jobs.counting.preview import (
    changes_to_earlier,
    counted_pictures,
    new_entries,
    news_of,
)
from wheatdet.jobs.counting.request import CountJob
from wheatdet.jobs.inputs import describe
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Entry, Library
from wheatdet.results.summary import Summary
from wheatdet.trials.layouts.roles import genotype_column

Values = dict[str, Any]


def count(form: Form) -> Values:
    job = forms.new_count(form)
    with about("plots" if job.options.plots or job.options.layout.given() else "scale"):
        return _of_plan(CountPlan(job))


def update(root: Path, form: Form) -> Values:
    plan = CountPlan(forms.update(root, form))
    changed = not is_as_stored(plan.earlier, plan.where)
    notes = ["The layout's file has changed, and will be read again."] if changed else []
    changes = changes_to_earlier(plan.earlier, plan.library)
    return _of_plan(plan, notes) | {"news": news_of(plan)._asdict(), "changes": changes}


def settings(root: Path, form: Form) -> Values:
    results = CountResults.open(root)
    if isinstance(outcome := settings_job(results, form)[1], CountJob):
        with about("plots"):
            return _of_plan(CountPlan(outcome), ["With other outlines, all is counted again."])
    after = CountResults(results.log, outcome, results.corrections).summary()
    doubts = [y for x in after.images for y in x.reasons if y.kind.settled_by == "scale"]
    own = [x for x in after.by_entry if x.seen.kind != "mosaic"]
    return _decisions(outcome, own, after) | {
        "pictures": [],
        "total": 0,
        "notes": outcome.layout.notes if outcome.layout else [],
        "changes": changes_to_earlier(results.library, outcome),
        "effect": [_figures(x) for x in (results.summary(), after)],
        "scale_doubt": wording.note(doubts[:1]),
    }


def _of_plan(plan: CountPlan, notes: Sequence[str] = ()) -> Values:
    (pictures, seconds), layout = counted_pictures(plan), plan.library.layout
    doubts = [y for x in pictures for y in x.reasons if y.code == "wrong_scale"]
    shown = [vars(x) | {"reasons": None, "note": wording.note(x.reasons)} for x in pictures]
    skipped = describe(dict(plan.arrivals.skipped.values()))
    return _decisions(plan.library, new_entries(plan), by_tags=plan.by_codes) | {
        "pictures": shown,
        "total": len(plan.tasks),
        "seconds": seconds,
        "notes": [*notes, *skipped, *(layout.notes if layout else [])],
        "scale_doubt": wording.note(doubts[:1]),
    }


def _decisions(
    library: Library, entries: Sequence[Entry], edited: Summary | None = None, by_tags: bool = False
) -> Values:
    """The columns' roles, and each photo's plot and date: as in `edited`, if that is given."""
    layout, photos = library.layout, []
    for entry in entries:
        match = library.matches[entry]
        plot = layout.keys[match.plot].label if layout and match.plot is not None else ""
        row = edited.by_entry[entry] if edited else None
        why = wording.note([match.reason]) if match.reason else match.by
        if row and row.plot != plot:
            why = wording.note([x for x in row.reasons if x.code == "lost_plot"]) or "you"
        photos.append(
            (entry.seen.name, *((row.plot, row.date) if row else (plot, match.date)), why)
        )
    dates = sorted(Counter(x[2] for x in photos).items())
    if not (layout and library.matcher):
        return {"dates": dates, "layout": None}
    return {
        "dates": dates,
        "layout": {
            "kind": layout.kind,
            "columns": list(layout.plots[0]),
            "plot_id": layout.id_column,
            "site_column": " and ".join(layout.site_columns),
            "genotype_column": genotype_column(layout.plots[0], layout.genotypes_by) or "",
            "plots": list(dict.fromkeys(layout.labels)),
            "by_tags": by_tags,
            "photos": photos,
        },
    }


def _figures(summary: Summary) -> Values:
    rows = (row for x, row in summary.by_subject.items() if x.frame is None)
    doubtful = sum(x.status in ("review", "failed") for x in rows)
    return {"heads": summary.heads, "density": summary.heads_per_m2, "doubtful": doubtful}
