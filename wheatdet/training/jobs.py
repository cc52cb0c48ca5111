"""What a single run and a sweep's run share: Hydra's job as a request, and its folder."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from wheatdet.errors import UserError
from wheatdet.models.model_file import read_model
from wheatdet.training.config import Request, without_hydra


def current_request(job: DictConfig, folder: str) -> Request:
    """Inside Hydra's task function. A resumed run stays in its own folder."""
    request = Request.of(job, HydraConfig.get())
    if request.composed["resume"]:
        return request
    return replace(request, composed=request.composed | {"run_dir": folder})


@contextmanager
def rehearsing(composed: DictConfig) -> Iterator[DictConfig]:
    """A copy in which `${hydra:...}` resolves before any job has begun."""
    composed, before = copy.deepcopy(composed), HydraConfig.instance().cfg
    OmegaConf.set_readonly(composed.hydra, False)
    composed.hydra.job.num, composed.hydra.job.id = 0, "0"
    composed.hydra.runtime.output_dir = "${hydra.run.dir}"
    HydraConfig.instance().set_config(composed)
    try:
        yield composed
    finally:
        HydraConfig.instance().cfg = before


def foreseen_request(composed: DictConfig, complete: bool = True) -> Request:
    with rehearsing(composed) as own:
        return Request.of(without_hydra(own), own.hydra, complete)


def score_of(folder: Path) -> float:
    """What a run returns to Hydra: the validation WDA of its model file."""
    return float(read_model(folder).info.provenance["validation"]["wda"])


@contextmanager
def leaving_no_empty(folder: Path) -> Iterator[None]:
    """Hydra makes a job's folder before the job can refuse to run."""
    if blocker := next((x for x in (folder, *folder.parents) if x.is_file()), None):
        raise UserError(f"{blocker} is a file, and the results need a folder there.")
    new = [x for x in (folder, *folder.parents) if not x.exists()]
    try:
        yield
    finally:
        for made in new:
            with suppress(OSError):
                made.rmdir()
