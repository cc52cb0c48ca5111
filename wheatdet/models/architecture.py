"""A detector's structure as plain values, as configs and model files give it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from wheatdet.errors import UserError

SCORE_FLOOR = 0.02  # detections below this are never made; thresholds lie above it


@dataclass(frozen=True)
class Level:
    """One level that predicts boxes. Sizes are in network pixels."""

    stride: int
    min_sizes: list[float]
    max_sizes: list[float]
    aspect_ratios: list[float]


@dataclass(frozen=True)
class SecondStage:
    pool_size: int
    channels: int
    detail: int = 0  # the channels of a finer map of its own; with 0 it pools the first stage's


@dataclass(frozen=True)
class Architecture:
    backbone: str  # a timm model name
    backbone_stride: int  # the backbone is cut after this stride; the neck makes coarser levels
    neck_stride: int  # the coarsest level of the pyramid
    channels: int
    head_depth: int
    levels: list[Level]
    nms_iou: float
    second_stage: SecondStage | None = None
    block_widths: dict[str, int] = field(default_factory=dict)  # of a pruned ResNet
    detector: dict[str, Any] | None = None  # a plugin's class, as `_target_`, and its arguments
    classes: list[str] = field(default_factory=list)  # each head gets one of them

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Architecture":
        second = values.get("second_stage")
        nested: dict[str, Any] = {
            "levels": [Level(**level) for level in values["levels"]],
            "second_stage": SecondStage(**second) if second else None,
        }
        return cls(**values | nested)


def class_names(given: Sequence[object]) -> list[str]:
    """Labels without names call their classes 0, 1 and so on, which a config reads as numbers."""
    names = list(map(str, given))
    if isinstance(given, str) or len(names) == 1 or len(set(names)) < len(names) or "" in names:
        raise UserError(
            "data.classes must be two or more different names. For one, use data.head_class."
        )
    return names
