"""Timing, and where the reference data is."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(os.environ.get("WHEATDET_SHARED", "../shared")).resolve()
GWHD = SHARED / "gwhd"
MODEL = os.environ.get("WHEATDET_BENCHMARK_MODEL", "bundled")
WHEATDET = (sys.executable, "-m", "wheatdet")

# A child's peak memory starts at its parent's, so a small process stands between them.
_MEASURE = (
    "import resource, subprocess, sys, time; began = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
_ON_PROCESSOR_TIME = (
    "import time; time.monotonic = time.process_time; from wheatdet.cli import main; main()"
)
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


def train_on_one_core(run: Path, minutes: float, *settings: str) -> None:
    """By processor time, so that other work takes no steps from it. A finished run is kept."""
    if not (run / "model.safetensors").exists():
        command = [sys.executable, "-c", _ON_PROCESSOR_TIME, "train", *settings]
        subprocess.run(
            [*command, f"minutes={minutes}", f"run_dir={run}"], check=True, env=ONE_THREAD
        )


def held_out_negatives(folder: Path = SHARED / "negatives") -> list[Path]:
    """Those of every fifth date. The bundled model trained on the others."""
    files = sorted(folder.rglob("*.jpg"))
    dates = sorted({x.name[:8] for x in files})[::5]
    return [x for x in files if x.name[:8] in dates]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def cost_of(*command: object, repeats: int = 1) -> Cost:
    """The median wall time and peak memory of a whole process."""
    runs = [
        subprocess.check_output([sys.executable, "-c", _MEASURE, *map(str, command)]).split()
        for _ in range(repeats)
    ]
    seconds, kilobytes = (statistics.median(map(float, x)) for x in zip(*runs, strict=True))
    return Cost(seconds, kilobytes / 1024)


def median_seconds(*calls: Callable[[], object], repeats: int) -> list[float]:
    """The calls take turns, so that a drift in the machine's speed touches them alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats + 1):
        for call, own in zip(calls, times, strict=True):
            began = time.perf_counter()
            call()
            own.append(time.perf_counter() - began)
    return [statistics.median(own[1:]) for own in times]
