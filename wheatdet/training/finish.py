"""Writing the run's model file, and saying how good it is."""

from dataclasses import replace
from pathlib import Path

from wheatdet.metrics.comparison import Comparison, compare
from wheatdet.metrics.thresholds import calibrate
from wheatdet.models.build import load_detector
from wheatdet.models.model_file import read_model
from wheatdet.training.config import Config
from wheatdet.training.prepare import TrainingData
from wheatdet.training.validation import detect_all, detect_as_users_do

_MOST_CALIBRATION_IMAGES = 60


def finish(config: Config, data: TrainingData) -> None:
    run_dir = Path(config["run_dir"])
    model = read_model(run_dir / f"{config['validation']['keep']}.ckpt")
    no_val_heads = not any(len(image.boxes) for image in data.val)  # its threshold would count 0
    on_train = config["validation"]["calibrate_on_train"] or no_val_heads
    comparison: Comparison | None = None
    before = run_dir / "init.safetensors"
    if on_train or before.exists():
        extra = data.train[:_MOST_CALIBRATION_IMAGES] if on_train else []
        results = detect_all(load_detector(model), model.info, [*data.val, *extra], data)
        model = replace(model, info=replace(model.info, thresholds=calibrate(results)))
        if before.exists():
            old = read_model(before)
            old_results = detect_as_users_do(old, data.val)
            comparison = compare(old_results, old.info.thresholds["count"], results)
    model.save(run_dir / "model.safetensors")

    thresholds, scores = model.info.thresholds, model.info.provenance["validation"]
    if comparison:
        (run_dir / "comparison.txt").write_text(comparison.as_text() + "\n")
        print(f"\n{comparison.as_text()}")
    else:
        synthetic = " on the synthetic field" if config["data"]["demo"] else ""
        print(f"Validation WDA{synthetic}: {scores['wda']:.3f}")
    print(f"Thresholds: {thresholds['count']:.3f} for counting, {thresholds['wda']:.3f} for WDA")
    print(f"Wrote {run_dir / 'model.safetensors'}. Count with: --model {run_dir}")
