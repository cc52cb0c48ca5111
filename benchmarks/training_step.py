"""Where a training step's time goes, and the framework's epoch against a bare PyTorch loop."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from wheatdet.training.optimizers import make_optimizer
from wheatdet.training.run import train
from wheatdet.training.start import start_new

from benchmarks.common import GWHD
from wheatdet.models.model_file import read_checkpoint
from wheatdet.models.structures import Objective
from wheatdet.training.components import build_component
from wheatdet.training.config import compose_config
from wheatdet.training.datamodule import Crops

# One crop of each image: the first, uncached decoding of every image falls inside the epoch.
OVERRIDES = [f"data.root={GWHD}", "epochs=1", "data.crops_per_image=1", "trainer.accelerator=cpu"]
ROUNDS = 3


def bare_epoch(steps: int) -> Counter[str]:
    """Seconds by phase, for the same model and batches."""
    config = compose_config(OVERRIDES)
    detector, _, data = start_new(config)
    crops = Crops(data, build_component(config["augment"], []), 8, config["seed"], 2**31)
    objective = Objective(*(build_component(part, []) for part in config["objective"].values()))
    optimizer = make_optimizer(detector, config["optimizer"], fused=True)
    spent: Counter[str] = Counter()

    @contextmanager
    def phase(name: str) -> Iterator[None]:
        began = time.perf_counter_ns()
        yield
        spent[name] += time.perf_counter_ns() - began

    for number in range(steps):
        with phase("data, not yet cached"):
            crops[number]
        with phase("data"):
            batch = crops[number]
        assert not isinstance(batch, Exception)
        with phase("forward"), torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            output = detector.dense(batch.images)
        with phase("matching and loss"):
            loss = torch.stack(list(objective(output, batch.truth).values())).sum()
        with phase("backward"):
            loss.backward()
        with phase("optimiser"):
            optimizer.step()
            optimizer.zero_grad()
    return spent


def framework_run(*overrides: str) -> tuple[int, float]:
    """Its steps, and its seconds without validation."""
    with tempfile.TemporaryDirectory() as run:
        train([*OVERRIDES, *overrides, f"run_dir={run}"])
        progress = read_checkpoint(Path(run, "last.ckpt"))["wheatdet"]["progress"]
    return progress["batches"], progress["seconds"] - progress["validation_seconds"]


def main() -> None:
    framework_run("trainer.max_steps=1")  # warms the caches
    _, start_up = framework_run("trainer.max_steps=1")
    for _ in range(ROUNDS):  # in turn, because a machine's speed drifts
        steps, seconds = framework_run()
        framework = (seconds - start_up) * steps / (steps - 1)
        spent = bare_epoch(steps)
        uncached = spent.pop("data, not yet cached")
        bare = (spent.total() - spent["data"] + uncached) / 1e9
        print(", ".join(f"{name} {share / spent.total():.0%}" for name, share in spent.items()))
        print(f"With no image cached, data would take {uncached / 1e9 / bare:.0%}")
        print(
            f"{steps} steps: bare {bare:.1f} s; the framework {framework:.1f} s "
            f"({framework / bare - 1:+.1%}) with its logs, clipping and weight average, "
            f"after {start_up:.1f} s of start-up"
        )


if __name__ == "__main__":
    main()
