"""The Hydra application behind `wheatdet train`.

`@hydra.main` is this without our loader, but it crashes on Python 3.14, reads only `sys.argv`,
and exits with 1 and a traceback for a wrong setting.
"""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

from hydra._internal.hydra import Hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from wheatdet.errors import UserError, explain
from wheatdet.training.jobs import (
    current_request,
    foreseen_request,
    leaving_no_empty,
    rehearsing,
    score_of,
)
from wheatdet.training.loader import Loader, refusing
from wheatdet.training.overrides import for_hydra, key_of, literal, unquoted


class _App(Hydra):
    def get_sanitized_cfg(self, cfg: DictConfig, cfg_type: str) -> DictConfig:
        """`--cfg` shows what a run would use."""
        for key, value in foreseen_request(cfg, complete=False).consequences().items():
            OmegaConf.update(cfg, key, value, merge=False)
        return super().get_sanitized_cfg(cfg, cfg_type)


class _Refusal(BaseException):
    """Carries a user's mistake past Hydra, which would add a message of its own."""


def main(arguments: Sequence[str]) -> int:
    root = logging.getLogger()
    handlers, level = [*root.handlers], root.level  # Hydra replaces them
    try:
        with refusing():
            return _dispatch(arguments)
    except _Refusal as refusal:
        error = refusal.args[0]
    finally:
        root.handlers = handlers
        root.setLevel(level)
    raise error


def _dispatch(arguments: Sequence[str]) -> int:
    parser, flags = _parse(arguments)
    folders = [Path(x).expanduser() for x in (flags.config_dir, flags.config_path) if x]
    app, name = _App("train", Loader(folders)), flags.config_name or "train"
    overrides = flags.overrides = [*map(for_hydra, typed := flags.overrides)]
    if flags.hydra_help:
        app.hydra_help(name, parser, flags)
        return 0
    if flags.shell_completion:
        app.shell_completion(name, overrides)
        return 0

    composed = app.compose_config(name, overrides, RunMode.MULTIRUN, validate_sweep_overrides=False)
    sweeping = flags.multirun or composed.hydra.mode == RunMode.MULTIRUN
    if composed.hydra.job.chdir:
        raise UserError("hydra.job.chdir cannot be set: paths start from the working folder.")
    key = "hydra.sweep.dir" if sweeping else "hydra.run.dir"
    folder = _folder(composed, key, typed)
    placed = [f"{key}={literal(str(folder))}"]
    if flags.cfg:
        app.show_cfg(name, overrides + placed, flags.cfg, flags.package, flags.resolve)
    elif flags.info:
        app.compose_config(name, overrides, RunMode.RUN)  # or Hydra reports the error, and exits
        app.show_info(flags.info, name, overrides + placed)
    elif sweeping:
        from wheatdet.training.sweeps import sweep

        overrides = [for_hydra(x, sweeping=True) for x in typed]
        return sweep(app, name, [*overrides, *placed, "hydra.mode=MULTIRUN"], folder)
    else:
        foreseen_request(app.compose_config(name, overrides, RunMode.RUN)).settled()
        with leaving_no_empty(folder):
            app.run(name, _train, overrides + placed)
    return 0


def _parse(arguments: Sequence[str]) -> tuple[argparse.ArgumentParser, argparse.Namespace]:
    # Python 3.14 checks that help texts are strings, and one of Hydra's is not.
    with mock.patch.object(argparse.ArgumentParser, "_check_help", create=True):
        parser = get_args_parser()
    parser.usage, parser.allow_abbrev, parser.exit_on_error = "", False, False
    try:
        flags, rest = parser.parse_known_args(arguments)
    except argparse.ArgumentError as error:
        raise UserError(f"Wrong option: {error}.") from error
    flags.overrides += rest  # options may stand between overrides
    if unknown := [x for x in rest if x.startswith("-")]:
        raise UserError(f"Unknown option {unknown[0]}. Training takes key=value; see --help.")
    if flags.experimental_rerun:
        raise UserError("--experimental-rerun would run a pickle's code. Use resume=RUN_DIR.")
    if (flags.resolve or flags.package) and not flags.cfg:
        raise UserError("--resolve and --package need --cfg.")
    if (flags.cfg and flags.info) or (flags.run and flags.multirun):
        raise UserError("Give only one of --cfg and --info, and of --run and -m.")
    return parser, flags


def _folder(composed: DictConfig, key: str, typed: list[str]) -> Path:
    """`resume` and `run_dir` come before Hydra's own setting, which is at `key`."""
    with rehearsing(composed) as own:
        ours = OmegaConf.select(own, "resume") or OmegaConf.select(own, "run_dir")
        folder = Path(str(ours or OmegaConf.select(own, key))).expanduser()
    for override in typed:  # Lightning adds the same folder for each further rank
        other = unquoted(override.partition("=")[2])
        if ours and key_of(override) == key and Path(other).expanduser() != folder:
            raise UserError(f"{key} has no effect: run_dir or resume already says {folder}.")
    return folder


def _train(job: DictConfig) -> float | None:
    try:
        request = current_request(job, HydraConfig.get().run.dir)
        from lightning.pytorch.utilities import rank_zero_only

        from wheatdet.training.train import train

        folder = train(request)  # which also settles the rank
        return rank_zero_only(score_of)(folder)
    except Exception as error:
        if explain(error):
            raise _Refusal(error) from None
        raise
