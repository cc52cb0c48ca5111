"""A successor to the default model, distilled from that model's start and a DINOv2 detector.

python -m recipes.distilled WORK [--teacher-steps 2640] [--steps 2000] [TRAINING_SETTING...]

The two teachers err differently in new fields, so their mean is better there than either. None of
the three sees `abroad`. It writes WORK/distilled.safetensors.
"""

from pathlib import Path

import cyclopts

from benchmarks.common import SHARED
from recipes.stages import FIRST, data_settings, finished, train
from wheatdet.models.ensembles import read_models
from wheatdet.plugins import using_plugins

TEACHER = """model=dinov2 model.detector={_target_:recipes.teacher.Teacher} model.channels=128
model.neck_stride=16 optimizer._target_=recipes.teacher.optimizer optimizer.frozen=[]
optimizer.lr=3e-3 optimizer.warmup_steps=60 optimizer.weight_decay=0.03 data.batch_size=10
data.negative_share=0.04 augment.zoom=[0.65,1.4] augment.degrade_share=0.15 augment.poor_share=0.05
augment.shake_share=0.03 augment.dense_share=0.25""".split()
STUDENT = """optimizer.lr=1.2e-3 optimizer.weight_decay=0.02 augment.shake_share=0.05
augment.colour=1.25 distillation.weight=3 distillation.feature_weight=4
distillation.views=0.6""".split()


def main(
    work: Path, *changes: str, teacher_steps: int = 2640, steps: int = 2000, shared: Path = SHARED
) -> None:
    def stage(name: str, length: int, *settings: str) -> None:
        limits = (f"trainer.max_steps={length}", "epochs=1000000", "validation.every_epochs=4")
        with using_plugins(["recipes.teacher"]):
            train(work / name, *settings, *limits, *changes)

    work = work.resolve()
    data = data_settings(work, shared, 0.22, turned=0.08, turned_more=0.03, gwfss=0.06)
    stage("teacher", teacher_steps, *data, *TEACHER)
    read_models([work / "teacher", FIRST]).save(both := work / "teachers.safetensors")
    data = data_settings(
        work, shared, 0.2, turned=0.14, turned_more=0.06, gwfss=0.1, turned_gwfss=0.08
    )
    stage("student", steps, *data, *STUDENT, f"init={FIRST}", f"teacher={both}")
    finished(work / "student", shared / "gwhd").save(work / "distilled.safetensors")


if __name__ == "__main__":
    cyclopts.run(main)
