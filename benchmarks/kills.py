"""SIGKILL a run at random moments. It must resume each time, and end as an unbroken run does."""

import random
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import WHEATDET
from wheatdet.models.model_file import read_checkpoint, read_model

KILLS = 20
# Saving after every step makes many kills land inside a write.
SETTINGS = [
    "data=demo",
    "model.backbone=test_resnet",
    "model.pretrained=false",
    "model.channels=16",
    "augment.size=64",
    "data.crops_per_image=1",
    "epochs=40",
    "validation.every_epochs=5",
    "checkpoint_minutes=1e-9",
    "trainer.accelerator=cpu",
    "pack=false",
]


def main() -> None:
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:

        def start(*overrides: str) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                [*WHEATDET, "train", *overrides], cwd=scratch, stdout=subprocess.DEVNULL
            )

        last, steps = Path(scratch, "killed/last.ckpt"), []
        for _ in range(KILLS):
            written = last.stat().st_mtime_ns if last.exists() else 0
            process = start("resume=killed") if written else start(*SETTINGS, "run_dir=killed")
            while not last.exists() or last.stat().st_mtime_ns == written:
                if process.poll() is not None:
                    raise SystemExit("The run ended before it was killed.")
                time.sleep(0.01)
            time.sleep(chance.uniform(0, 0.8))
            process.kill()
            process.wait()
            steps.append(read_checkpoint(last)["global_step"])
        start("resume=killed").wait()
        start(*SETTINGS, "run_dir=unbroken").wait()
        killed, unbroken = (
            read_model(Path(scratch, name)).weights for name in ("killed", "unbroken")
        )
    same = all(np.array_equal(killed[name], unbroken[name]) for name in unbroken)
    print(f"Resumed from steps {steps}. The same weights as an unbroken run: {same}")


if __name__ == "__main__":
    main()
