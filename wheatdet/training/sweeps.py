"""What goes around Hydra's sweepers and launchers: a check, a process for each run, a summary."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.utils import env_override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from wheatdet.errors import UserError
from wheatdet.jobs.evaluation.sweep_summary import SweepRun, summarise, summary_folder
from wheatdet.outputs.folder import OutputFolder
from wheatdet.outputs.ledger import HIDDEN, fingerprint
from wheatdet.training.config import Request
from wheatdet.training.jobs import current_request, foreseen_request, score_of
from wheatdet.training.overrides import key_of, unquoted

_SWEEPERS_FILES = ("multirun.yaml", "optimization_results.yaml")
_STOPS = (signal.SIGINT, signal.SIGTERM)


class RunFailedError(Exception):
    """The run has said why."""


def sweep(app: Hydra, name: str, overrides: list[str], root: Path) -> int:
    """Returns the exit status: 1 if a run failed, or that of the signal which stopped it."""
    overwrite = _check(app, app.compose_config(name, overrides, RunMode.MULTIRUN))
    # A checkout that was never installed must be importable in the launcher's processes too.
    search = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])
    status, folder = 0, summary_folder(root, overwrite, _SWEEPERS_FILES)
    # Runs may be on other machines, so they report in files.
    with folder, TemporaryDirectory(dir=root / HIDDEN, ignore_cleanup_errors=True) as reports:
        try:
            with (
                _owning_sweepers_files(folder, Path(reports)),
                env_override({"PYTHONPATH": search}),
                _on_stop(lambda number: sys.exit(128 + number)),
            ):
                app.multirun(name, partial(_train, Path(reports).absolute()), overrides)
        except RunFailedError:
            status = 1
        except SystemExit as stop:
            status = int(stop.code or 0)
        except ValueError:  # Optuna has no best trial
            if {x["status"] != 0 for x in _read(Path(reports))} != {True}:
                raise
        finally:
            if runs := _read(Path(reports)):
                print(f"\n{summarise(_finished(runs), folder)}", *folder.notes, sep="\n")
    return status or int(any(x["status"] for x in runs))


def _check(app: Hydra, composed: DictConfig) -> bool:
    """Refuse a wrong setting before any run trains. Returns `overwrite`."""
    sweeper, parser = composed.hydra.sweeper, OverridesParser.create(app.config_loader)
    lines = [f"{key}={value}" for key, value in (sweeper.get("params") or {}).items()]
    typed: Any = OmegaConf.to_container(composed.hydra.overrides.task)
    asked = parser.parse_overrides([*lines, *typed])
    if not sweeper._target_.endswith(".BasicSweeper"):  # a search's runs are not known yet
        asked = parser.parse_overrides([*map(_one_value, asked)])
    for overrides in BasicSweeper.split_arguments(asked, None)[0]:
        run = app.config_loader.load_sweep_config(composed, overrides)
        config = foreseen_request(run).settled()
        if config["resume"]:
            raise UserError("A sweep cannot resume. Continue each run with resume=RUN_DIR alone.")
    return config["overwrite"]


def _one_value(override: Override) -> str:
    key = override.get_key_element()
    if override.is_interval_sweep():
        value: Any = override.value()
        return f"{key}={type(value.start)((value.start + value.end) / 2)}"
    if override.is_sweep_override():
        return f"{key}={next(override.sweep_string_iterator())}"
    return str(override.input_line)


def _train(reports: Path, job: DictConfig) -> float | None:
    """Hydra's task. A run has a process of its own, so that it can start ranks and fail alone."""
    hydra = HydraConfig.get()
    folder = Path(hydra.sweep.dir, str(hydra.sweep.subdir))
    request = current_request(job, str(folder))
    status = _in_a_process(request)
    with suppress(OSError):
        folder.rmdir()  # if the run was refused
    if int(os.environ.get("SLURM_PROCID", "0")):  # Submitit starts a task for each rank
        return None
    report = {"folder": str(folder), "overrides": request.overrides, "status": status}
    (reports / f"{hydra.job.num:09}.json").write_text(json.dumps(report))
    if status - 128 in _STOPS:
        raise SystemExit(status)
    if status:
        raise RunFailedError(f"The run in {folder} failed.")
    return score_of(folder)


def _in_a_process(request: Request) -> int:
    """Lightning repeats this command for each further rank."""
    command = [sys.executable, "-m", "wheatdet", "train", "--composed", json.dumps(asdict(request))]
    received = []

    def forward(number: int) -> None:
        received.append(number)
        if os.name == "posix":  # a Windows console sends Ctrl-C to both
            process.send_signal(number)

    sys.stdout.flush()
    with subprocess.Popen(command) as process, _on_stop(forward):
        try:
            status = process.wait()
        finally:
            process.terminate()  # if the launcher ends this job, the run saves and stops
    return 128 + received[0] if received else 128 - status if status < 0 else status


@contextmanager
def _on_stop(act: Callable[[int], None]) -> Iterator[None]:
    before = [signal.signal(x, lambda number, _: act(number)) for x in _STOPS]
    try:
        yield
    finally:
        for number, handler in zip(_STOPS, before, strict=True):
            signal.signal(number, handler)


@contextmanager
def _owning_sweepers_files(folder: OutputFolder, reports: Path) -> Iterator[None]:
    """The sweeper writes them itself. If no run finished they go, so the folder can be reused."""
    folder.clear()
    for name in _SWEEPERS_FILES:
        folder.record(name)
    try:
        yield
    finally:
        for path in filter(Path.exists, (folder.root / x for x in _SWEEPERS_FILES)):
            if _finished(_read(reports)):
                folder.record(path.name, fingerprint(path))
            else:
                path.unlink()


def _read(reports: Path) -> list[dict[str, Any]]:
    return [json.loads(x.read_text()) for x in sorted(reports.iterdir())]


def _finished(runs: list[dict[str, Any]]) -> list[SweepRun]:
    def varied(overrides: list[str]) -> list[str]:
        own = [x for x in overrides if not all(x in run["overrides"] for run in runs)]
        return [f"{key_of(x)}={unquoted(x.partition('=')[2])}" for x in own]

    return [SweepRun(Path(x["folder"]), varied(x["overrides"])) for x in runs if not x["status"]]
