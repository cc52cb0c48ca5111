"""Finding, from a picture alone, the factor that brings its heads to the model's size."""

import math
from dataclasses import dataclass

import numpy as np

from wheatdet.counting.predictor import TiledPredictor
from wheatdet.counting.review.evidence import DetectionStats, detection_stats
from wheatdet.counting.sources import Source
from wheatdet.counting.tiling import GRID
from wheatdet.data.boxes import Detections
from wheatdet.data.images.resampling import scaled_size
from wheatdet.models.model_file import ModelInfo

# Chosen on the validation split. Sizes are relative to the training heads.
_RIGHT_SIZE = (0.75, 1.45)
_SURE = 0.35  # a confidence that needs no second look
_CREDIBLE = 0.2  # a search looks often, so chance alone would pass a lower bar
_ENOUGH_HEADS = 3
_SEARCHED = (1 / 3, 1 / 8, 2.5)  # times the native scale; box sizes lead on from each
_PROBE_SIDE = 640  # network pixels
_SMALLEST_VIEW = 96
_EDGE = 2


@dataclass(frozen=True)
class Fit:
    scale: float
    evidence: DetectionStats
    whole_head: bool  # a sliver of leaf at the frame's edge passes for a cut head at some scale
    detections: Detections | None  # if the probe happened to be the whole count

    @property
    def sized(self) -> bool:
        return _RIGHT_SIZE[0] <= self.evidence.size <= _RIGHT_SIZE[1]

    @property
    def convincing(self) -> bool:
        seen = self.evidence
        return self.sized and seen.heads >= _ENOUGH_HEADS and seen.confidence >= _SURE

    @property
    def merit(self) -> float:
        seen = self.evidence
        misfit = math.exp(-0.5 * math.log(seen.size) ** 2)
        return seen.score * misfit * seen.heads / (seen.heads + 1)


def find_scale(predictor: TiledPredictor, source: Source) -> Fit:
    """One pass at the native scale; more only while box sizes or scores look wrong."""
    native = _probe(predictor, source, predictor.info.scale)
    tried = [native]

    def best() -> Fit:
        return max(tried, key=lambda fit: fit.merit)

    def attempt(scale: float) -> None:
        is_new = all(abs(math.log(scale / fit.scale)) > 0.1 for fit in tried)
        if is_new and scale * min(source.size) >= _SMALLEST_VIEW:
            tried.append(_probe(predictor, source, scale))

    if native.convincing:
        return native
    for factor in (1, *_SEARCHED):
        attempt(native.scale * factor)
        for _ in range(2):  # boxes understate a large error of scale
            if not (fit := best()).sized:
                attempt(fit.scale / fit.evidence.size)
        if best().convincing:
            break
    return best() if best().whole_head and best().evidence.confidence >= _CREDIBLE else native


def _probe(predictor: TiledPredictor, source: Source, scale: float) -> Fit:
    scale = scale if scale == predictor.info.scale else float(f"{scale:.3g}")  # as it is recorded
    size = np.array(scaled_size(source.size, scale))
    whole = size.prod() <= 1.5 * _PROBE_SIDE**2
    if whole and not predictor.tta:
        found = predictor.scan(source, scale)
        whole_head = _any_clear_of_edge(found.moved(factor=(scale, scale)), size, predictor.info)
        return Fit(scale, detection_stats(found, scale, predictor.info), whole_head, found)
    extent = size if whole else np.minimum(size, _PROBE_SIDE)
    corner = (size - extent) // 2 // GRID * GRID
    x1, y1, x2, y2 = np.r_[corner, corner + extent].tolist()
    found = predictor.detect(source.read(scale, (x1, y1, x2, y2)))
    whole_head = _any_clear_of_edge(found, extent, predictor.info)
    return Fit(scale, detection_stats(found, 1, predictor.info), whole_head, None)


def _any_clear_of_edge(found: Detections, size: np.ndarray, info: ModelInfo) -> bool:
    boxes = found.above(info.trained_threshold).boxes
    return bool(np.any(np.c_[boxes[:, :2], size - boxes[:, 2:]].min(axis=1) > _EDGE))
