"""Making a torch detector from an architecture or a model file."""

import torch

from wheatdet.errors import UserError
from wheatdet.models.architecture import Architecture
from wheatdet.models.detector import Detector
from wheatdet.models.model_file import ModelFile
from wheatdet.models.ssd import SSD


def build_detector(architecture: Architecture, pretrained: bool = False) -> Detector:
    kind = SSD
    if architecture.second_stage:
        from wheatdet.models.fast_rcnn import FastRCNN

        kind = FastRCNN
    try:
        detector = kind(architecture, pretrained)
    except (TypeError, ValueError, IndexError, AttributeError, RuntimeError) as error:
        raise UserError(f"The model's architecture cannot be built: {error}") from error
    return detector.to(memory_format=torch.channels_last)


def load_detector(model: ModelFile) -> Detector:
    detector = build_detector(model.info.architecture)
    try:
        detector.load_state_dict({name: torch.tensor(x) for name, x in model.weights.items()})
    except RuntimeError as error:
        raise UserError("The model's weights do not fit the architecture that it names.") from error
    return detector.eval()
