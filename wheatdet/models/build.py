"""Making a torch detector from an architecture or a model file."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from wheatdet.errors import UserError
from wheatdet.models.architecture import Architecture
from wheatdet.models.detector import Detector
from wheatdet.models.model_file import ModelFile
from wheatdet.models.ssd import SSD
from wheatdet.plugins import import_plugin, named_plugins


def build_detector(architecture: Architecture, pretrained: bool = False) -> Detector:
    kind: Callable[[Architecture, bool], Detector] = SSD
    if architecture.detector:
        kind = _from_plugin(architecture.detector)
    elif architecture.second_stage:
        from wheatdet.models.fast_rcnn import FastRCNN

        kind = FastRCNN
    try:
        detector = kind(architecture, pretrained)
    except (TypeError, ValueError, IndexError, AttributeError, RuntimeError) as error:
        raise UserError(f"The model's architecture cannot be built: {error}") from error
    if architecture.classes and not getattr(detector, "classifier", None):
        raise UserError("This detector gives no classes. For that it must be a subclass of SSD.")
    detector.architecture = architecture
    return detector.to(memory_format=torch.channels_last)


def _from_plugin(config: dict[str, Any]) -> Callable[[Architecture, bool], Detector]:
    target = config.get("_target_") if isinstance(config, dict) else None
    module, _, name = str(target).rpartition(".")
    if module not in named_plugins():
        raise UserError(
            f"The detector {target} is not part of wheatdet. If you trust its code, name its "
            "module in plugins=[...] to train, or in the WHEATDET_PLUGINS environment variable."
        )
    kind = getattr(import_plugin(module), name, None)
    if not (isinstance(kind, type) and issubclass(kind, Detector)):
        raise UserError(f"{target} is not a subclass of wheatdet.models.detector.Detector.")
    return partial(kind, **{x: y for x, y in config.items() if x != "_target_"})


def load_detector(model: ModelFile) -> Detector:
    if model.info.members:
        raise UserError("This is an ensemble, which only counts. Give one of its models.")
    detector = build_detector(model.info.architecture)
    try:
        detector.load_state_dict({name: torch.tensor(x) for name, x in model.weights.items()})
    except RuntimeError as error:
        raise UserError("The model's weights do not fit the architecture that it names.") from error
    return detector.eval()
