"""Model files: safetensors with JSON metadata. Reading one runs nothing that it holds."""

import hashlib
import json
import zipfile
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors
import safetensors.numpy

from wheatdet.errors import UserError
from wheatdet.files import replacing
from wheatdet.models.architecture import Architecture
from wheatdet.models.threshold_rule import ThresholdRule

FORMAT_VERSION = 4
BUNDLED = {name: Path(__file__).with_name(f"{name}.safetensors") for name in ("bundled", "fast")}
_IN_A_RUN = ("model.safetensors", "best.ckpt", "last.ckpt")
METADATA_KEY = "wheatdet"
KEPT_DETECTION, TAUGHT_BY = "kept_detection", "taught_by"  # in the provenance
_GRAPH_KEY = "onnx_graph"
_CHECKSUM_KEY = "sha256"
_LOST_BLOCK = bytes(4096)
_OPTIONAL = ("usual_score", "class_sizes", "members", "rule", "limits")


@dataclass(frozen=True)
class ModelInfo:
    architecture: Architecture
    scale: float  # the factor by which training images were resized for the network
    gsd_mm: float  # nominal millimetres per pixel of the training images, before that
    head_px: float  # the typical side of a training box, in network pixels
    thresholds: dict[str, float]  # "count" and "wda"
    provenance: dict[str, Any] = field(default_factory=dict)
    count_spread: dict[str, float] | None = None  # from `wheatdet calibrate`
    usual_score: float | None = None  # with it, the counting threshold follows each image's scores
    class_sizes: dict[str, float] = field(default_factory=dict)  # typical sides, over `head_px`
    members: list[str] = field(default_factory=list)  # of an ensemble: the JSON of each
    rule: dict[str, float] = field(default_factory=dict)  # the other constants of `ThresholdRule`
    limits: dict[str, float] = field(default_factory=dict)  # for `review`, fitted to its scores

    @property
    def threshold_rule(self) -> ThresholdRule | None:
        return ThresholdRule(self.usual_score, **self.rule) if self.usual_score else None

    @property
    def classes(self) -> list[str]:
        return self.architecture.classes

    @property
    def keeps_detection(self) -> bool:
        """It finds the same heads as the model that it started from, and only adds classes."""
        return bool(self.provenance.get(KEPT_DETECTION))

    @property
    def trained_threshold(self) -> float:
        """The counting threshold that training found: the yardstick for scores."""
        return (self.count_spread or {}).get("trained_threshold", self.thresholds["count"])

    def to_json(self) -> str:
        """In the oldest format that can hold it, so that a file's fingerprint never changes."""
        values = asdict(self)
        newer = {x: values["architecture"].pop(x) for x in ("block_widths", "detector", "classes")}
        values["architecture"] |= {name: value for name, value in newer.items() if value}
        values = {x: y for x, y in values.items() if y or x not in _OPTIONAL}
        version = 2 if self.usual_score or any(newer.values()) else 1
        if any("." not in name for name in self.architecture.block_widths):  # of a whole stage
            version = 3
        if (second := values["architecture"]["second_stage"]) and not second["detail"]:
            del second["detail"]
        if self.classes or self.members or self.rule or self.limits or "detail" in (second or ()):
            version = 4
        return json.dumps({"format_version": version, **values})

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
        sizes = [info.scale, info.gsd_mm, info.head_px, *info.limits.values()]
        sizes += astuple(info.threshold_rule) if info.threshold_rule else ()
        if not all(0 < x < np.inf for x in (*sizes, *map(info.thresholds.__getitem__, NAMED))):
            raise ValueError("its scale or thresholds are not positive numbers")
        return info


NAMED = ("count", "wda")  # the thresholds that every model holds


@dataclass(frozen=True, eq=False)
class ModelFile:
    info: ModelInfo
    weights: dict[str, np.ndarray]
    graph: bytes | None = None  # the same network for ONNX Runtime, from `wheatdet pack`
    files: tuple[Path, ...] = ()  # where it was read: several, if they were joined

    @classmethod
    def of_tensors(cls, info: ModelInfo, tensors: dict[str, np.ndarray], *files: Path) -> Self:
        graph = tensors.pop(_GRAPH_KEY, None)
        return cls(info, tensors, None if graph is None else graph.tobytes(), files)

    @property
    def path(self) -> Path | None:
        return self.files[0] if len(self.files) == 1 else None

    def to_bytes(self) -> bytes:
        tensors, info = self.tensors(), self.info.to_json()
        metadata = {METADATA_KEY: info, _CHECKSUM_KEY: _checksum(tensors, info)}
        return safetensors.numpy.save(tensors, metadata)

    def fingerprint(self) -> str:
        data = safetensors.numpy.save(self.tensors(), {METADATA_KEY: self.info.to_json()})
        return hashlib.sha256(data).hexdigest()

    def tensors(self) -> dict[str, np.ndarray]:
        tensors = {name: np.array(value, order="C") for name, value in self.weights.items()}
        return tensors | ({_GRAPH_KEY: np.frombuffer(self.graph, np.uint8)} if self.graph else {})

    def save(self, path: str | Path) -> None:
        with replacing(Path(path)) as partial:
            partial.write_bytes(self.to_bytes())


def names_a_bundled_model(typed: str) -> bool:
    """A run of the user's own that is called `fast` keeps its name."""
    is_run = typed != "bundled" and any(Path(typed, x).is_file() for x in _IN_A_RUN)
    return typed in BUNDLED and not is_run


def bundled_name(path: Path | None) -> str:
    """Empty for any other model."""
    return next((name for name, own in BUNDLED.items() if own == path), "")


def locate_model(model: str | Path | None) -> Path:
    """The file meant by a run folder, a file or a bundled model's name."""
    typed = "bundled" if model is None else str(model)
    if names_a_bundled_model(typed):
        return BUNDLED[typed]
    path = Path(typed).expanduser()
    if not path.exists():
        raise UserError(
            f"The model {path} does not exist. The built-in ones are {' and '.join(BUNDLED)}."
        )
    if not path.is_dir():
        return path
    for name in _IN_A_RUN:
        if (path / name).is_file():
            return path / name
    raise UserError(f"{path} holds no model.safetensors, best.ckpt or last.ckpt.")


def read_model(model: str | Path | None = None) -> ModelFile:
    path = locate_model(model)
    try:
        if path.suffix.lower() == ".ckpt":
            return _from_checkpoint(path)
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
        info = ModelInfo.from_json(metadata[METADATA_KEY], path)
        weights = safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"{path} is not a wheatdet model, or is truncated ({error}).") from error
    if _is_damaged(weights, metadata):
        raise UserError(f"{path} is damaged: its content is not what was saved. Copy it again.")
    return ModelFile.of_tensors(info, weights, path)


def _checksum(tensors: dict[str, np.ndarray], info: str) -> str:
    digest = hashlib.sha256(info.encode())
    for name in sorted(tensors):
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()


def _is_damaged(tensors: dict[str, np.ndarray], metadata: dict[str, str]) -> bool:
    """A file from 0.1.0 has no checksum, but a block that a disk or a copy lost reads as zeros."""
    if _CHECKSUM_KEY in metadata:
        return metadata[_CHECKSUM_KEY] != _checksum(tensors, metadata[METADATA_KEY])
    parts = {name: values.tobytes() for name, values in tensors.items()}
    # A dead filter rounds to zeros in the 8-bit graph, so it takes a longer run there.
    return _LOST_BLOCK * 8 in b"".join(parts.values()) or any(
        _LOST_BLOCK in parts[name] and tensors[name].any() for name in parts.keys() - {_GRAPH_KEY}
    )


def read_checkpoint(path: Path) -> dict[str, Any]:
    import torch

    try:
        with zipfile.ZipFile(path) as archive:  # torch does not check its own checksums
            if archive.testzip():
                raise UserError(f"{path} is damaged: its content is not what was saved.")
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
    state = checkpoint["state_dict"]
    # The averaged weights are the detector's own, but 0.1.0 kept them beside those.
    prefix = "average." if any(name.startswith("average.") for name in state) else "detector."
    weights = {x.removeprefix(prefix): state[x].numpy() for x in state if x.startswith(prefix)}
    return ModelFile(
        ModelInfo.from_json(checkpoint[METADATA_KEY]["info"], path), weights, None, (path,)
    )
