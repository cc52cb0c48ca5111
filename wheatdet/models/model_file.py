"""Model files: safetensors with JSON metadata. Reading one runs nothing that it holds."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from wheatdet.errors import UserError
from wheatdet.files import replacing
from wheatdet.models.architecture import Architecture

FORMAT_VERSION = 1
BUNDLED = Path(__file__).with_name("bundled.safetensors")
METADATA_KEY = "wheatdet"
_GRAPH_KEY = "onnx_graph"
_AVERAGE_PREFIX = "average."  # where a checkpoint keeps the weights that are used for counting


@dataclass(frozen=True)
class ModelInfo:
    architecture: Architecture
    scale: float  # the factor by which training images were resized for the network
    gsd_mm: float  # nominal millimetres per pixel of the training images, before that
    head_px: float  # the typical side of a training box, in network pixels
    thresholds: dict[str, float]  # "count" and "wda"
    provenance: dict[str, Any] = field(default_factory=dict)
    count_spread: dict[str, float] | None = None  # from `wheatdet calibrate`

    @property
    def trained_threshold(self) -> float:
        """The counting threshold that training found: the yardstick for scores."""
        return (self.count_spread or {}).get("trained_threshold", self.thresholds["count"])

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str, path: Path) -> "ModelInfo":
        values = json.loads(text)
        version = values.pop("format_version")
        if version > FORMAT_VERSION:
            raise UserError(
                f"{path} has format version {version}, and this wheatdet reads up to "
                f"{FORMAT_VERSION}. Upgrade wheatdet to open it."
            )
        info = cls(**values | {"architecture": Architecture.from_dict(values["architecture"])})
        sizes = (info.scale, info.gsd_mm, info.head_px)
        if not all(0 < x < np.inf for x in (*sizes, *map(info.thresholds.__getitem__, NAMED))):
            raise ValueError("its scale or thresholds are not positive numbers")
        return info


NAMED = ("count", "wda")  # the thresholds that every model holds


@dataclass(frozen=True, eq=False)
class ModelFile:
    info: ModelInfo
    weights: dict[str, np.ndarray]
    graph: bytes | None = None  # the same network for ONNX Runtime, from `wheatdet pack`

    def to_bytes(self) -> bytes:
        tensors = {name: np.array(value, order="C") for name, value in self.weights.items()}
        if self.graph:
            tensors[_GRAPH_KEY] = np.frombuffer(self.graph, np.uint8)
        return safetensors.numpy.save(tensors, {METADATA_KEY: self.info.to_json()})

    def fingerprint(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()

    def save(self, path: Path) -> None:
        with replacing(path) as partial:
            partial.write_bytes(self.to_bytes())


def locate_model(model: str | Path | None) -> Path:
    """The file meant by a run folder, a file, or None or "bundled"."""
    if model is None or str(model) == "bundled":
        return BUNDLED
    path = Path(model).expanduser()
    if not path.exists():
        raise UserError(f"The model {path} does not exist.")
    if not path.is_dir():
        return path
    for name in ("model.safetensors", "best.ckpt", "last.ckpt"):
        if (path / name).is_file():
            return path / name
    raise UserError(f"{path} holds no model.safetensors, best.ckpt or last.ckpt.")


def read_model(model: str | Path | None = None) -> ModelFile:
    path = locate_model(model)
    try:
        if path.suffix.lower() == ".ckpt":
            return _from_checkpoint(path)
        with safetensors.safe_open(path, "numpy") as file:
            info = ModelInfo.from_json((file.metadata() or {})[METADATA_KEY], path)
        weights = safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"{path} is not a wheatdet model, or is truncated ({error}).") from error
    graph = weights.pop(_GRAPH_KEY, None)
    return ModelFile(info, weights, None if graph is None else graph.tobytes())


def read_checkpoint(path: Path) -> dict[str, Any]:
    import torch

    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        ModelInfo.from_json(checkpoint[METADATA_KEY]["info"], path)
    except (UserError, PermissionError):
        raise
    except Exception as error:  # the unpickler raises nearly anything on foreign bytes
        raise UserError(
            f"{path} is not a wheatdet checkpoint: it is truncated, of another kind, "
            "or holds more than plain data."
        ) from error
    return checkpoint


def _from_checkpoint(path: Path) -> ModelFile:
    checkpoint = read_checkpoint(path)
    weights = {
        name.removeprefix(_AVERAGE_PREFIX): value.numpy()
        for name, value in checkpoint["state_dict"].items()
        if name.startswith(_AVERAGE_PREFIX)
    }
    return ModelFile(ModelInfo.from_json(checkpoint[METADATA_KEY]["info"], path), weights)
