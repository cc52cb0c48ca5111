"""Running a detector in torch: float32 on the CPU, batched half precision on CUDA."""

import os
import threading
from concurrent.futures import Future

import numpy as np
import torch

from wheatdet.counting.engines import detections_of
from wheatdet.data.boxes import Detections
from wheatdet.devices import cuda_works
from wheatdet.errors import UserError
from wheatdet.models.detector import Detector

_CUDA_BATCH_PIXELS = 8 * 640 * 640


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if cuda_works() else "cpu"
    if name == "cuda" and torch.cuda.is_available():
        name = f"cuda:{int(os.environ.get('LOCAL_RANK', '0')) % torch.cuda.device_count()}"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"The device {name!r} is not available here.") from error


class TorchEngine:
    """The thread that gets the device also runs the waiting requests of the same size."""

    def __init__(self, detector: Detector, batch_pixels: int | None = None) -> None:
        self.detector = detector
        self.device = next(detector.parameters()).device
        on_cuda = self.device.type == "cuda"
        self.name = f"torch, {self.device.type}"
        self.workers = 16 if on_cuda else 2
        self._batch_pixels = batch_pixels or (_CUDA_BATCH_PIXELS if on_cuda else 0)
        self._waiting: list[tuple[np.ndarray, Future[Detections]]] = []
        self._queue_lock, self._device_lock = threading.Lock(), threading.Lock()

    def __call__(self, pixels: np.ndarray) -> Detections:
        answer: Future[Detections] = Future()
        with self._queue_lock:
            self._waiting.append((pixels, answer))
        with self._device_lock:
            while not answer.done():
                self._run_batch(pixels.shape)
        return answer.result()

    def _run_batch(self, shape: tuple[int, ...]) -> None:
        size = min(max(self._batch_pixels // (shape[0] * shape[1]), 1), self.workers)
        with self._queue_lock:
            taken = [request for request in self._waiting if request[0].shape == shape][:size]
            self._waiting = [x for x in self._waiting if all(x is not y for y in taken)]
        # A full batch every time: kernels round by batch size, and no count may depend on company.
        batch = np.zeros((size, *shape), np.uint8)
        batch[: len(taken)] = [pixels for pixels, _ in taken]
        try:
            # On the CPU this turns off any autocast that the caller is in, as Lightning's is.
            on_cuda = self.device.type == "cuda"
            with torch.no_grad(), torch.autocast("cuda" if on_cuda else "cpu", enabled=on_cuda):
                outputs = self.detector(torch.from_numpy(batch).to(self.device))
            arrays = [output.cpu().numpy() for output in outputs]
            found = detections_of(arrays, self.detector.architecture.classes)
        except Exception as error:  # every waiting thread must hear of it
            for _, answer in taken:
                answer.set_exception(error)
            return
        for index, (_, answer) in enumerate(taken):
            answer.set_result(found[arrays[2] == index])
