"""What the workers do, each in a process of its own."""

import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from wheatdet.app.forms import Form, job_of
from wheatdet.app.worker import about
from wheatdet.jobs.adapting import learn as learning
from wheatdet.jobs.counting import sample as samples
from wheatdet.jobs.counting.count import run_count
from wheatdet.jobs.counting.plan import CountPlan
from wheatdet.jobs.counting.preview import preview_matches, preview_pictures
from wheatdet.jobs.counting.report import run_report
from wheatdet.jobs.counting.request import CountJob
from wheatdet.jobs.parallel import progress_listeners
from wheatdet.models.model_file import read_model
from wheatdet.results.count_results import CountResults, Published
from wheatdet.results.options import Options

_FINE_TUNING_MINUTES = 3
_FINE_TUNING = [f"minutes={_FINE_TUNING_MINUTES}"]


def preview(form: Form) -> dict[str, Any]:
    job = job_of(form)
    with about("plots" if job.options.plots or job.options.layout.given() else "scale"):
        plan = CountPlan(job)
    return preview_pictures(plan) | {"matches": preview_matches(plan)}


def count(form: Form) -> None:
    run_count(job_of(form))


def resume(root: Path) -> None:
    """Finish a stopped count, or add new photos to a finished one."""
    run_count(CountJob([], root, Options(), resume=True))


def recount(root: Path, model: str | None) -> None:
    options = Options(model=str(root / model), threshold="count") if model else Options()
    run_count(CountJob([], root, options, resume=True, recount=True))


def tables(root: Path, plots: str | None = None) -> list[str]:
    run_report(root, Options(plots=plots), strict=False)
    beside = Published.read(root).beside.items()
    return [
        f"{x} is open in another program or has changed. The new one is {y}." for x, y in beside
    ]


def sample(root: Path) -> Form:
    samples.write_sample(root)
    paths = {"photos": str(root / "photos"), "plots": str(root / "layout.csv")}
    return paths | {"scale": "quadrat_m", "quadrat_m": samples.QUADRAT_M}


def export(root: Path) -> str:
    return str(learning.export_checked(CountResults.open(root)))


def can_fine_tune() -> bool:
    return bool(find_spec("torch") and find_spec("lightning"))


def learn(root: Path, fine_tune: bool) -> dict[str, Any]:
    results = CountResults.open(root)
    lesson = _fine_tune(results) if fine_tune else learning.calibrate(results)
    return asdict(lesson) | {"better": lesson.is_better}


def _fine_tune(results: CountResults) -> learning.AdaptationResult:
    from wheatdet.training.train import train

    rows, model = learning.checked(results), learning.model_of(results)
    data, run = learning.export_checked(results), learning.unused(results.root, "fine-tuned-{}")
    overrides = ["experiment=finetune", f"init={model.path}", f"data.root={data}", f"run_dir={run}"]
    overrides += [
        *_FINE_TUNING,
        "data.val_share=0.25",
        "trainer.enable_progress_bar=false",
    ]
    if all(now.area_m2 for now in rows.values()):  # the scale at which they were counted says it
        scale = np.median([x.entry.count.scale for x in rows if x.entry.count])
        overrides.append(f"data.gsd_mm={model.info.gsd_mm * scale / model.info.scale:.4f}")
    while progress_listeners:  # the clock says more than each validation's progress would
        threading.Thread(
            target=_tell_the_time, args=(progress_listeners.pop(),), daemon=True
        ).start()
    verdict = read_model(train(overrides)).info.provenance["comparison"]
    figures = (
        verdict[x][name] for name in ("count_mae", "count_bias") for x in ("before", "after")
    )
    return learning.AdaptationResult(
        "Fine-tuned", run.relative_to(results.root).as_posix(), verdict["images"], *figures
    )


def _tell_the_time(listener: Callable[[str, int, int], None]) -> None:
    for second in range(total := 60 * _FINE_TUNING_MINUTES):
        listener("Fine-tuning", second, total)
        time.sleep(1)
    listener("Comparing and saving", 0, 0)
