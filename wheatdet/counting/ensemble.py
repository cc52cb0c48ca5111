"""Several models as one engine."""

from dataclasses import replace

import numpy as np
from PIL import Image

from wheatdet.counting.engines import Engine, make_engine, run_padded
from wheatdet.counting.fusion import fuse
from wheatdet.data.boxes import Detections
from wheatdet.data.images.resampling import resize, scaled_size
from wheatdet.models.architecture import SCORE_FLOOR
from wheatdet.models.ensembles import mean_thresholds, members_of
from wheatdet.models.model_file import ModelFile

_SAME_SCALE = 0.95  # runs on parts of one data set differ by this, and resizing would only blur


class EnsembleEngine:
    """Each member sees the pixels at its own scale, and has its threshold moved to the mean."""

    def __init__(self, model: ModelFile, device: str, threshold: str | float) -> None:
        members = members_of(model)
        self._infos = [x.info for x in members]
        self._engines = [engine_for(x, device, threshold) for x in members]
        self.name = "; ".join(dict.fromkeys(x.name for x in self._engines))
        self.workers = min(x.workers for x in self._engines)
        self._rule = "wda" if threshold == "wda" else "count"
        self._common = mean_thresholds(members)[self._rule]
        self._pixel_mm = model.info.gsd_mm / model.info.scale

    def __call__(self, pixels: np.ndarray) -> Detections:
        views = [self._view(number, pixels) for number in range(len(self._infos))]
        # Averaging loses more heads over the threshold than it gains. So fusion only ranks them,
        # and the nth gets the mean of the members' nth scores.
        found, ranked = fuse(views).best_first(), np.zeros(sum(map(len, views)), np.float32)
        for view in views:
            ranked[: len(view)] += view.best_first().scores / len(views)
        return replace(found, scores=ranked[: len(found)]).above(SCORE_FLOOR)

    def _view(self, number: int, pixels: np.ndarray) -> Detections:
        info, size = self._infos[number], (pixels.shape[1], pixels.shape[0])
        if (zoom := self._pixel_mm * info.scale / info.gsd_mm) < _SAME_SCALE:
            pixels = np.asarray(resize(Image.fromarray(pixels), scaled_size(size, zoom)))
        found, own = run_padded(self._engines[number], pixels), info.thresholds[self._rule]
        if self._rule == "count" and (follows := info.threshold_rule):
            own *= follows.factor(found.scores, pixels.shape[0] * pixels.shape[1] / info.head_px**2)
        scores = np.interp(found.scores, (SCORE_FLOOR, own, 1), (SCORE_FLOOR, self._common, 1))
        found = replace(found, scores=scores.astype(np.float32))
        return found.moved(factor=np.divide(size, pixels.shape[1::-1]))


def engine_for(model: ModelFile, device: str, threshold: str | float) -> Engine:
    if model.info.members:
        return EnsembleEngine(model, device, threshold)
    return make_engine(model, device)
