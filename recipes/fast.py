"""Build the model `fast`: a pruned copy of the default model, which then teaches it.

python -m recipes.fast WORK [TRAINING_SETTING...]

It writes WORK/fast.safetensors. It needs the stages of `recipes.bundled`, so give both scripts the
same WORK. Neither it nor its teachers see `abroad`. Its size seems to limit it: a network with two
thirds of the arithmetic, from a weaker start, was 0.008 lower in WDA on val and 0.017 abroad after
nearly twice the steps.
"""

from pathlib import Path

import cyclopts

from benchmarks.common import SHARED
from recipes.bundled import student
from recipes.prune import pruned
from recipes.stages import Work
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.models.model_file import read_model

# A channel costs least time in the last stage, whose maps are small.
WIDTHS = {
    "layer1": 32, "layer1.0": 32, "layer1.1": 16,
    "layer2": 96, "layer2.0": 64, "layer2.1": 64,
    "layer3": 192, "layer3.0": 160, "layer3.1": 128,
}  # fmt: skip
CHANNELS = 64
DISTILLATION = """distillation.views=0.4 augment.shake_share=0.04 augment.colour=1.25
optimizer.lr=2.5e-3 optimizer.weight_decay=0.02 distillation.weight=3 minutes=120
validation.every_epochs=10""".split()


def main(folder: Path, *changes: str, shared: Path = SHARED) -> None:
    teacher = student(work := Work(folder.resolve(), shared, changes))
    if not (start := work.folder / "narrowed.safetensors").exists():
        images = load_labels(shared / "gwhd", "train").images
        pruned(read_model(teacher), images, WIDTHS, CHANNELS).save(start)
    own = (f"init={start}", f"teacher={teacher}")
    run = work.train("narrow", *work.varied_data(), *DISTILLATION, *own)
    work.finished(read_model(run)).save(folder / "fast.safetensors")


if __name__ == "__main__":
    cyclopts.run(main)
