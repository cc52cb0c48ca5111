"""Expanding a sweep into its runs."""

import itertools
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from wheatdet.errors import UserError
from wheatdet.jobs.evaluation.sweep_summary import SweepRun
from wheatdet.training.config import TEXT_KEY, compose_config, key_of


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
