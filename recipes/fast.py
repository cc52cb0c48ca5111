"""Build the model `fast`: a pruned copy of a teacher that never saw `abroad`, distilled from it.

python -m recipes.fast WORK [--minutes 122] [TRAINING_SETTING...]

It writes WORK/fast.safetensors. A stage whose result is in WORK already is not run again.
"""

from pathlib import Path

import cyclopts

from benchmarks.common import SHARED
from recipes.prune import pruned
from recipes.stages import FIRST, data_settings, finished, train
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


def main(work: Path, *changes: str, minutes: float = 122, shared: Path = SHARED) -> None:
    shares = {"turned": 0.2, "turned_more": 0.08, "gwfss": 0.11, "turned_gwfss": 0.09}
    data = data_settings(work := work.resolve(), shared, 0.12, **shares)
    if not (start := work / "pruned.safetensors").exists():
        images = load_labels(shared / "gwhd", "train").images
        pruned(read_model(FIRST), images, WIDTHS, CHANNELS).save(start)
    own = (f"init={start}", f"teacher={FIRST}", f"minutes={minutes}")
    train(work / "run", *data, *DISTILLATION, *own, *changes)
    finished(work / "run", shared / "gwhd").save(work / "fast.safetensors")


if __name__ == "__main__":
    cyclopts.run(main)
