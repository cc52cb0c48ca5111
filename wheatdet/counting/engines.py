"""Choosing what runs the network. ONNX Runtime needs no torch import, so it starts quickly."""

import shutil
from typing import Protocol

import numpy as np

from wheatdet.data.boxes import Detections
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
        return OnnxEngine(model.graph)
    from wheatdet.counting.torch_engine import TorchEngine, pick_device
    from wheatdet.models.build import load_detector

    return TorchEngine(load_detector(model).to(pick_device(device)))


class OnnxEngine:
    """Runs whole images side by side, which scales better than splitting each convolution."""

    name = "ONNX Runtime, CPU"

    def __init__(self, graph: bytes) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self.workers = min(usable_cores(), _MAX_WORKERS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cores() // self.workers
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise UserError(f"The model's ONNX graph cannot be loaded: {error}") from error

    def __call__(self, pixels: np.ndarray) -> Detections:
        boxes, scores = self._session.run(["boxes", "scores"], {"images": pixels[None]})
        return Detections(boxes, scores)
