"""`experiment=classes` on heads with a simulated blight, beside the bundled model.

python -m benchmarks.classes WORK [--minutes 3]
"""

import subprocess
import sys
import time
from pathlib import Path

import cyclopts

from benchmarks.common import SHARED, train_on_one_core
from wheatdet.counting.counter import HeadCounter
from wheatdet.jobs.evaluation.detect import detect_all
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.metrics.classes import class_metrics, class_table
from wheatdet.models.model_file import read_model

_CLASSES, _ROUNDS = ["healthy", "blighted"], 5


def main(work: Path, minutes: float = 3) -> None:
    if not (data := work / "blight").exists():
        subprocess.run([sys.executable, SHARED / "cases/blight.py", data], check=True)
    named = f"data.classes=[{','.join(_CLASSES)}]"
    train_on_one_core(
        run := work / "classes", minutes, "experiment=classes", named, f"data.root={data}"
    )
    images = load_labels(data, "val", classes=_CLASSES).images
    counters = [HeadCounter(read_model(x)) for x in ("bundled", run)]
    seconds, heads = [0.0, 0.0], [0, 0]
    for which in [0, 1] * _ROUNDS:
        began = time.process_time()
        results, counts = detect_all(counters[which], images)
        seconds[which] += time.process_time() - began
        heads[which] = sum(x.count for x in counts)
    print(class_table(class_metrics(results, counters[1].threshold, _CLASSES)))
    print(
        f"Over the bundled model: {heads[1] / heads[0] - 1:+.1%} heads, "
        f"{seconds[1] / seconds[0]:.2f} times the time"
    )


if __name__ == "__main__":
    cyclopts.run(main)
