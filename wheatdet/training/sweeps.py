"""Expanding a sweep into its runs, and comparing them afterwards."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from wheatdet.data.tables.cells import as_csv, safe_text
from wheatdet.errors import UserError
from wheatdet.models.model_file import read_model
from wheatdet.results.folder import OutputFolder
from wheatdet.training.config import TEXT_KEY, compose_config, key_of

_METRICS = ("wda", "ap50", "count_rrmse")


@dataclass(frozen=True)
class SweepRun:
    folder: Path
    overrides: list[str]
    varied: list[str]


def plan(overrides: list[str], default_dir: Path) -> list[SweepRun]:
    """Every combination of the comma lists and ranges, each checked before any of them trains."""
    choices = [_choices(x) for x in overrides if key_of(x) != "run_dir"]
    given = compose_config([x for x in overrides if key_of(x) == "run_dir"])["run_dir"]
    runs = []
    for number, chosen in enumerate(itertools.product(*choices)):
        folder = Path(given or default_dir).expanduser() / str(number)
        varied = [x for x, options in zip(chosen, choices, strict=True) if len(options) > 1]
        runs.append(SweepRun(folder, [*chosen, f"run_dir={folder}"], varied))
        compose_config(runs[-1].overrides)
    return runs


def summary_folder(runs: list[SweepRun]) -> OutputFolder:
    overwrite = compose_config(runs[0].overrides)["overwrite"]
    advice = None if overwrite else "Choose another run_dir, or replace it with overwrite=true."
    return OutputFolder(runs[0].folder.parent, "sweep", ["sweep.csv"], advice=advice).check()


def compare(runs: list[SweepRun], folder: OutputFolder) -> str:
    """Write `sweep.csv` beside the runs that finished, and return it as text, best first."""
    finished = [run for run in runs if (run.folder / "model.safetensors").exists()]
    if not finished:
        return "No run finished."
    scores = {run.folder: read_model(run.folder).info.provenance["validation"] for run in finished}
    rows = [["run", *(f"val_{name}" for name in _METRICS), "overrides"]]
    for run in sorted(finished, key=lambda run: -scores[run.folder]["wda"]):
        figures = (f"{scores[run.folder].get(name, float('nan')):.3f}" for name in _METRICS)
        rows.append([run.folder.name, *figures, " ".join(x.lstrip("+") for x in run.varied)])
    folder.write("sweep.csv", as_csv(map(safe_text, row) for row in rows))
    path = folder.root / "sweep.csv"
    return "\n".join([*("".join(cell.ljust(17) for cell in row) for row in rows), f"Wrote {path}"])


def _choices(override: str) -> list[str]:
    key, _, value = override.partition("=")
    if TEXT_KEY.fullmatch(key_of(override)):
        return [override] if value[:1] in "'\"" else [f"{key}={x}" for x in value.split(",")]
    try:
        parsed = OverridesParser.create().parse_override(override)
        if not parsed.is_sweep_override():
            return [override]
        return [f"{key}={choice}" for choice in parsed.sweep_string_iterator()]
    except HydraException as error:
        raise UserError(f"Cannot read the override {override}: {error}") from error
