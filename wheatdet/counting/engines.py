"""Choosing what runs the network. ONNX Runtime needs no torch import, so it starts quickly."""

import shutil
import threading
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, Protocol

import numpy as np

from wheatdet.counting.tiling import GRID
from wheatdet.data.boxes import Detections, centres
from wheatdet.data.images.reading import PADDING_COLOUR
from wheatdet.devices import cuda_works, usable_cores
from wheatdet.errors import UserError
from wheatdet.models.model_file import ModelFile

_MAX_WORKERS = 8


class Engine(Protocol):
    name: str
    workers: int  # how many threads should call it at once

    def __call__(self, pixels: np.ndarray) -> Detections:
        """Detect in (H, W, 3) uint8 pixels. Safe to call from several threads."""


def make_engine(model: ModelFile, device: str = "auto") -> Engine:
    gpu_likely = device == "auto" and shutil.which("nvidia-smi") and cuda_works()
    if model.graph and device in ("auto", "cpu") and not gpu_likely:
        return OnnxEngine(model.graph, model.info.classes)
    from wheatdet.counting.torch_engine import TorchEngine, pick_device
    from wheatdet.models.build import load_detector

    return TorchEngine(load_detector(model).to(pick_device(device)))


class OnnxEngine:
    """A job's threads run whole images side by side, which scales better than splitting each.

    A call from the main thread has no others beside it, so that one is split over the cores.
    """

    name = "ONNX Runtime, CPU"

    def __init__(self, graph: bytes, classes: Sequence[str] = ()) -> None:
        self._classes, self._session = classes, cache(partial(_session, graph))
        self._cores = usable_cores()
        self.workers = min(self._cores, _MAX_WORKERS)
        self._session(self._cores // self.workers)  # a damaged graph is refused at once

    def __call__(self, pixels: np.ndarray) -> Detections:
        is_alone = threading.current_thread() is threading.main_thread()
        session = self._session(self.workers if is_alone else self._cores // self.workers)
        return detections_of(session.run(None, {"images": pixels[None]}), self._classes)


def _session(graph: bytes, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between calls
    try:
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise UserError(f"The model's ONNX graph cannot be loaded: {error}") from error


def detections_of(outputs: Sequence[np.ndarray], classes: Sequence[str]) -> Detections:
    """From what a detector returns, for all the images of its batch."""
    return Detections(outputs[0], outputs[1], np.array(classes)[outputs[3]] if classes else None)


def run_padded(engine: Engine, rgb: np.ndarray) -> Detections:
    """For pixels of any size. Boxes are clipped to them."""
    height, width = rgb.shape[:2]
    if height % GRID or width % GRID:
        padded = np.empty((height + -height % GRID, width + -width % GRID, 3), "B")
        padded[height:], padded[:, width:] = PADDING_COLOUR, PADDING_COLOUR
        padded[:height, :width] = rgb
        rgb = padded
    found = engine(np.ascontiguousarray(rgb))
    if not (np.isfinite(found.scores).all() and np.isfinite(found.boxes).all()):
        raise UserError(
            "the network's output is not finite, so heads would be lost. The model is "
            "damaged, or overflows in half precision: try --device cpu."
        )
    if rgb.shape[:2] != (height, width):  # a model may take the padding's edge for a head
        found = found[np.flatnonzero((centres(found.boxes) <= (width, height)).all(axis=1))]
    return found.clipped((width, height))
