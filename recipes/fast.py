"""Build the model `fast`: a pruned copy of the default model's start, distilled twice.

python -m recipes.fast WORK [TRAINING_SETTING...]

It writes WORK/fast.safetensors. Its second teacher is a stage of `recipes.bundled`, so give both
scripts the same WORK. Neither it nor its teachers see `abroad`. Its size is what limits it: the
second stage gains about 0.005 of WDA in new fields, and nothing on val.
"""

from pathlib import Path

import cyclopts

from benchmarks.common import SHARED
from recipes.bundled import student
from recipes.prune import pruned
from recipes.stages import FIRST, Work
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.models.model_file import read_model

WIDTHS = {
    "layer1": 32, "layer1.0": 32, "layer1.1": 32,
    "layer2": 64, "layer2.0": 64, "layer2.1": 64,
    "layer3": 128, "layer3.0": 128, "layer3.1": 64,
}  # fmt: skip
CHANNELS = 48
DISTILLATION = """distillation.views=0.4 augment.shake_share=0.04 augment.colour=1.25
optimizer.lr=2.5e-3 optimizer.weight_decay=0.02""".split()
LONGER = """seed=1 optimizer.lr=1.8e-3 distillation.weight=3 minutes=100
validation.every_epochs=10""".split()


def main(folder: Path, *changes: str, shared: Path = SHARED) -> None:
    work = Work(folder.resolve(), shared, changes)
    data = work.data(0.12, turned=0.2, turned_more=0.08, gwfss=0.11, turned_gwfss=0.09)
    if not (start := work.folder / "pruned.safetensors").exists():
        images = load_labels(shared / "gwhd", "train").images
        pruned(read_model(FIRST), images, WIDTHS, CHANNELS).save(start)
    own = (f"init={start}", f"teacher={FIRST}", "minutes=122")
    run = work.train("fast", *data, *DISTILLATION, *own)
    later = (f"init={run}", f"teacher={student(work)}", *LONGER)
    run = work.train("fast_longer", *work.varied_data(), *DISTILLATION, *later)
    work.finished(read_model(run)).save(folder / "fast.safetensors")


if __name__ == "__main__":
    cyclopts.run(main)
