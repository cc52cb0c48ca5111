"""Build the default model: its own start and a DINOv2 detector teach it, in two stages.

python -m recipes.bundled WORK [TRAINING_SETTING...]

It writes WORK/bundled.safetensors. Neither it nor its teachers see `abroad`: training on those 18
images made the counts worse in the domains that were left out. Pruning it by 40% cost 0.013 of WDA
there, which val did not show; a level of stride 4 and a loss on GWFSS's masks gained nothing.
Nor did training the teacher for twice as long, and then the student for an hour more.
"""

from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np

from benchmarks.common import SHARED
from recipes.stages import FIRST, Work, steps
from wheatdet.models.ensembles import read_models
from wheatdet.models.model_file import ModelFile, read_model
from wheatdet.plugins import using_plugins

TEACHER = """model=dinov2 model.detector={_target_:recipes.teacher.Teacher} model.channels=128
model.neck_stride=16 optimizer._target_=recipes.teacher.optimizer optimizer.frozen=[]
optimizer.lr=3e-3 optimizer.warmup_steps=60 optimizer.weight_decay=0.03 data.batch_size=10
data.negative_share=0.04 augment.zoom=[0.65,1.4] augment.degrade_share=0.15 augment.poor_share=0.05
augment.shake_share=0.03 augment.dense_share=0.25""".split()
STUDENT = """optimizer.lr=1.2e-3 optimizer.weight_decay=0.02 augment.shake_share=0.05
augment.colour=1.25 distillation.weight=3 distillation.feature_weight=4
distillation.views=0.6""".split()
LONGER = "seed=1 optimizer.lr=1e-3 minutes=105 validation.every_epochs=6".split()


def taught(work: Work, name: str, start: Path, *settings: str) -> Path:
    """The two teachers err differently in new fields, so their mean is better there than either."""
    data = work.data(0.22, turned=0.08, turned_more=0.03, gwfss=0.06)
    with using_plugins(["recipes.teacher"]):
        teacher = work.train("teacher", *data, *TEACHER, *steps(2640))
        if not (both := work.folder / "teachers.safetensors").exists():
            read_models([teacher, FIRST]).save(both)
        own = (f"init={start}", f"teacher={both}", *settings)
        return work.train(name, *work.varied_data(), *STUDENT, *own)


def student(work: Work) -> Path:
    if not (mean := work.folder / "averaged.safetensors").exists():
        first = taught(work, "student", FIRST, *steps(2000))
        averaged(taught(work, "longer", first, *LONGER), first).save(mean)
    return mean


def averaged(last: Path, earlier: Path) -> ModelFile:
    """The mean of their weights, with the record of `last`, which includes the other's."""
    model, other = read_model(last), read_model(earlier).weights
    mean = {x: np.mean([y, other[x]], axis=0).astype(y.dtype) for x, y in model.weights.items()}
    return replace(model, weights=mean)


def main(folder: Path, *changes: str, shared: Path = SHARED) -> None:
    work = Work(folder.resolve(), shared, changes)
    work.finished(read_model(student(work))).save(folder / "bundled.safetensors")


if __name__ == "__main__":
    cyclopts.run(main)
