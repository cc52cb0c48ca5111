"""Writing a finished run's model file, and saying how good it is."""

from dataclasses import asdict, replace
from functools import cache

from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.review.limits import with_limits
from wheatdet.data.labels.training_set import TrainingSet
from wheatdet.jobs.evaluation.detect import detect_all, detect_with_rooms
from wheatdet.jobs.model_cost import describe_cost
from wheatdet.metrics.classes import class_metrics, class_table
from wheatdet.metrics.comparison import compare
from wheatdet.metrics.thresholds import calibrate, calibrated, following_images
from wheatdet.models.model_file import NAMED, ModelFile, ModelInfo, read_checkpoint, read_model
from wheatdet.outputs.folder import OutputFolder
from wheatdet.settings.rules import Config

_MOST_CALIBRATION_IMAGES, _MOST_JUDGING = 60, 300
_USELESS = 0.1  # WDA


def finish(config: Config, data: TrainingSet, folder: OutputFolder) -> None:
    kept = folder.root / f"{config['validation']['keep']}.ckpt"
    model = read_model(kept if kept.exists() else kept.with_name("last.ckpt"))
    step = read_checkpoint(model.path or kept)["global_step"]
    counter = HeadCounter(model)
    on_val = cache(lambda: detect_all(counter, data.val)[0])
    if model.info.provenance.get("step") != step:  # these weights were never validated
        others = detect_all(counter, data.calibration)[0]
        model = replace(model, info=calibrated(model.info, on_val(), step, others))

    no_val_heads = not any(len(image.boxes) for image in data.val)  # its threshold would count 0
    on_train = (config["validation"]["calibrate_on_train"] or no_val_heads) and not data.calibration
    has_before = isinstance(model.info.provenance["started_from"], dict)
    if model.info.keeps_detection:
        on_train = has_before = False
    synthetic = " on the synthetic field" if config["data"]["demo"] else ""
    verdict = f"Validation WDA{synthetic}: {model.info.provenance['validation']['wda']:.3f}"
    if on_train or has_before:
        extra = data.train[:_MOST_CALIBRATION_IMAGES] if on_train else []
        results = on_val() + detect_all(counter, extra)[0]
        if on_train:
            model = replace(model, info=replace(model.info, thresholds=calibrate(results)))
        if has_before and (before := folder.root / "init.safetensors").exists():
            old = HeadCounter(read_model(before))
            fitted = model.info.thresholds["count"] if data.calibration else None
            comparison = compare(detect_all(old, data.val)[0], old.threshold, results, fitted)
            folder.write("comparison.txt", (verdict := comparison.as_text()) + "\n")
            record = model.info.provenance | {"comparison": asdict(comparison)}
            model = replace(model, info=replace(model.info, provenance=record))
    folder.write("model.safetensors", model.to_bytes())
    print(verdict)
    if model.info.classes:
        scores = class_metrics(on_val(), model.info.thresholds["count"], data.classes)
        print(class_table(scores) if scores else "No validation image has a head with a class.")
    if config["pack"]:
        print(_pack(model, data, folder))
    model = read_model(folder.root)
    if not model.info.keeps_detection and (info := _fitted(model, data)) != model.info:
        folder.write("model.safetensors", (model := replace(model, info=info)).to_bytes())
    follows = ", which follows each image" if model.info.usual_score else ""
    count, wda = (model.info.thresholds[x] for x in NAMED)
    print(f"Thresholds: {count:.3f} for counting{follows}; {wda:.3f} for WDA")
    print(describe_cost(model, data.val[0].file))
    if model.info.provenance["validation"]["wda"] < _USELESS:
        print("It finds hardly any of the heads. Train it for longer, or start from init=bundled.")
    print(
        *folder.notes,
        f"Wrote {folder.root / 'model.safetensors'}. Count with: --model {folder.root}",
        sep="\n",
    )


def _fitted(model: ModelFile, data: TrainingSet) -> ModelInfo:
    """Its threshold's rule and its limits. In cross-validation the scored images decide nothing."""
    images = data.calibration or data.val
    seen = detect_with_rooms(model, images[:: len(images) // _MOST_JUDGING + 1])
    return with_limits(following_images(model.info, *seen) or model.info, *seen)


def _pack(model: ModelFile, data: TrainingSet, folder: OutputFolder) -> str:
    slow = "The model is not packed, so it counts about four times slower on a CPU"
    from wheatdet.jobs.pack import describe_packing, pack_model

    print("Packing it for the CPU...", flush=True)
    try:
        packed = pack_model(model, data.train, data.val)
    except Exception as error:  # a backbone may fail to export in any way, and the model is saved
        return f"{slow}: {str(error).strip().partition(chr(10))[0]}"
    folder.write("model.safetensors", packed.to_bytes())
    return describe_packing(packed)
