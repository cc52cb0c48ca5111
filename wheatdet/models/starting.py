"""The detector that training starts with, and what its model file says of the data."""

from dataclasses import asdict, replace
from statistics import geometric_mean
from typing import Any

from wheatdet.errors import UserError
from wheatdet.models.architecture import Architecture
from wheatdet.models.build import build_detector, load_detector
from wheatdet.models.detector import Detector
from wheatdet.models.model_file import NAMED, ModelFile, ModelInfo

_UNCALIBRATED = 0.3  # until the first validation
_USUAL_SCALE = 0.5
_HEAD_MM = 22.2  # a typical box's side in GWHD, at its nominal 0.3 mm per pixel


def start_new(settings: dict[str, Any]) -> tuple[Detector, ModelInfo]:
    architecture = _architecture(settings)
    sides = [x for level in architecture.levels for x in (*level.min_sizes, *level.max_sizes)]
    detector, head_px = build_detector(architecture, settings["pretrained"]), geometric_mean(sides)
    origin = f"timm {architecture.backbone}" if settings["pretrained"] else "random weights"
    thresholds, gsd_mm = dict.fromkeys(NAMED, _UNCALIBRATED), _HEAD_MM * _USUAL_SCALE / head_px
    return detector, ModelInfo(
        architecture, _USUAL_SCALE, gsd_mm, head_px, thresholds, {"started_from": origin}
    )


def start_from(model: ModelFile, changes: dict[str, Any]) -> tuple[Detector, ModelInfo]:
    """NMS may change, and a second stage may be added or dropped: the other weights still fit."""
    old = asdict(model.info.architecture) | {"pretrained": False}
    for name in sorted(changes.keys() - {"nms_iou", "second_stage"}):
        if changes[name] != old.get(name):
            raise UserError(
                f"init= starts from a model whose model.{name} is {old.get(name)}, so it cannot be "
                f"{changes[name]}. Leave out one of them."
            )
    detector = build_detector(architecture := _architecture(old | changes))
    weights = load_detector(model).state_dict()
    if architecture.second_stage != model.info.architecture.second_stage:
        weights = {name: x for name, x in weights.items() if not name.startswith("box_head.")}
    detector.load_state_dict(weights, strict=False)
    origin = {"started_from": model.info.provenance}
    return detector, replace(
        model.info,
        architecture=architecture,
        provenance=origin,
        count_spread=None,
        usual_score=None,
    )


def _architecture(settings: dict[str, Any]) -> Architecture:
    try:
        return Architecture.from_dict({x: settings[x] for x in settings.keys() - {"pretrained"}})
    except (TypeError, ValueError) as error:
        raise UserError(f"Wrong override of the model: {error}.") from error
