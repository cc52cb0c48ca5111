"""Build the model `fast`: a pruned copy of a teacher that never saw `abroad`, distilled from it.

python -m recipes.fast WORK [--minutes 122] [TRAINING_SETTING...]

It writes WORK/fast.safetensors. A stage whose result is in WORK already is not run again.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import cyclopts

from benchmarks.common import SHARED
from recipes import gwfss_boxes, negatives, turned
from recipes.prune import pruned
from recipes.threshold import with_threshold
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.jobs.pack import describe_packing, pack_model
from wheatdet.models.model_file import ModelFile, read_model

TEACHER = Path(__file__).with_name("without_abroad.safetensors")
WIDTHS = {
    "layer1": 32, "layer1.0": 32, "layer1.1": 32,
    "layer2": 64, "layer2.0": 64, "layer2.1": 64,
    "layer3": 128, "layer3.0": 128, "layer3.1": 64,
}  # fmt: skip
CHANNELS = 48


def prepare(work: Path, shared: Path) -> list[str]:
    """Write the model-labelled sets, and return the settings that train on all the data."""
    teacher, gwhd, more = str(TEACHER), shared / "gwhd", shared / "gwhd_more"
    if not (done := work / "data/done").exists():
        shutil.rmtree(done.parent, ignore_errors=True)
        negatives.main(shared / "negatives", work / "data/negatives")
        gwfss_boxes.main(shared / "gwfss", work / "data/gwfss", teacher)
        turned.main(str(gwhd), "train", str(work / "data/turned"), teacher)
        turned.main(str(more), "train", str(work / "data/turned_more"), teacher)
        turned.main(
            str(work / "data/gwfss"), "train", str(work / "data/turned_gwfss"), teacher, "2"
        )
        done.touch()
    shares = {"turned": 0.2, "turned_more": 0.08, "gwfss": 0.11, "turned_gwfss": 0.09}
    extra = {more: 0.12} | {work / "data" / name: share for name, share in shares.items()}
    return [
        f"data.root={gwhd}",
        f"data.negatives=[{work / 'data/negatives'}]",
        *(f"+data.extra.{x.name}={{root:{x},share:{share}}}" for x, share in extra.items()),
    ]


def distil(start: Path, run: Path, *settings: str) -> None:
    command = [
        *(sys.executable, "-m", "wheatdet", "train", "experiment=bundled", f"init={start}"),
        *("pack=false", "scheduler=linear", "data.cache_gb=4"),
        *(f"teacher={TEACHER}", "distillation.views=0.4"),
        *("augment.shake_share=0.04", "augment.colour=1.25", "optimizer.lr=2.5e-3"),
        *("optimizer.weight_decay=0.02", f"run_dir={run}", *settings),
    ]
    subprocess.run(command, check=True)


def finish(run: Path, gwhd: Path) -> ModelFile:
    train, val = (load_labels(gwhd, split).images for split in ("train", "val"))
    packed = pack_model(read_model(run), train, val, any_loss=True)  # speed is its purpose
    print(describe_packing(packed))
    return with_threshold(packed, gwhd, None)


def main(work: Path, *changes: str, minutes: float = 122, shared: Path = SHARED) -> None:
    settings = prepare(work := work.resolve(), shared)
    if not (start := work / "pruned.safetensors").exists():
        train = load_labels(shared / "gwhd", "train").images
        pruned(read_model(TEACHER), train, WIDTHS, CHANNELS).save(start)
    if not (work / "run/model.safetensors").exists():
        distil(start, work / "run", *settings, f"minutes={minutes}", *changes)
    finish(work / "run", shared / "gwhd").save(work / "fast.safetensors")


if __name__ == "__main__":
    cyclopts.run(main)
