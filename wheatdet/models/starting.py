"""The detector that training starts with, and what its model file says of the data."""

from dataclasses import asdict, replace
from statistics import geometric_mean
from typing import Any

from wheatdet.errors import UserError
from wheatdet.models.architecture import Architecture
from wheatdet.models.build import build_detector, load_detector
from wheatdet.models.detector import Detector
from wheatdet.models.model_file import KEPT_DETECTION, NAMED, ModelFile, ModelInfo

_UNCALIBRATED = 0.3  # until the first validation
_USUAL_SCALE = 0.5
_HEAD_MM = 22.2  # a typical box's side in GWHD, at its nominal 0.3 mm per pixel


def start_new(settings: dict[str, Any]) -> tuple[Detector, ModelInfo]:
    return build_detector(_architecture(settings), settings["pretrained"]), new_info(settings)


def new_info(settings: dict[str, Any]) -> ModelInfo:
    architecture = _architecture(settings)
    sides = [x for level in architecture.levels for x in (*level.min_sizes, *level.max_sizes)]
    head_px = geometric_mean(sides)
    origin = f"timm {architecture.backbone}" if settings["pretrained"] else "random weights"
    thresholds, gsd_mm = dict.fromkeys(NAMED, _UNCALIBRATED), _HEAD_MM * _USUAL_SCALE / head_px
    return ModelInfo(
        architecture, _USUAL_SCALE, gsd_mm, head_px, thresholds, {"started_from": origin}
    )


def start_from(model: ModelFile, changes: dict[str, Any]) -> tuple[Detector, ModelInfo]:
    """NMS may change, and either second stage may come or go: the other weights still fit."""
    old = asdict(model.info.architecture) | {"pretrained": False}
    for name in sorted(changes.keys() - {"nms_iou", "second_stage", "classes"}):
        if changes[name] != old.get(name):
            raise UserError(
                f"init= starts from a model whose model.{name} is {old.get(name)}, so it cannot be "
                f"{changes[name]}. Leave out one of them."
            )
    detector = build_detector(architecture := _architecture(old | changes))
    weights = load_detector(model).state_dict()
    for setting, part in (
        ("second_stage", ("box_head.", "detail.")),
        ("classes", ("classifier.",)),
    ):
        if getattr(architecture, setting) != getattr(model.info.architecture, setting):
            weights = {name: x for name, x in weights.items() if not name.startswith(part)}
    detector.load_state_dict(weights, strict=False)
    origin = {"started_from": model.info.provenance}
    return detector, replace(
        model.info,
        architecture=architecture,
        provenance=origin,
        count_spread=None,
        usual_score=None,
        rule={},
        limits={},
    )


def with_kept_detection(info: ModelInfo, start: ModelInfo) -> ModelInfo:
    """For a run in which only the classifier learns: it counts by the rule that it came with."""
    return replace(
        info,
        count_spread=start.count_spread,
        usual_score=start.usual_score,
        rule=start.rule,
        limits=start.limits,
        provenance=info.provenance | {KEPT_DETECTION: True},
    )


def _architecture(settings: dict[str, Any]) -> Architecture:
    try:
        return Architecture.from_dict({x: settings[x] for x in settings.keys() - {"pretrained"}})
    except (TypeError, ValueError) as error:
        raise UserError(f"Wrong override of the model: {error}.") from error
