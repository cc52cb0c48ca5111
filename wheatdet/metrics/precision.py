"""Average precision as COCO defines it, with no cap on detections."""

from collections.abc import Sequence

import numpy as np

from wheatdet.metrics.matching import ImageResult

RECALLS = np.linspace(0, 1, 101)


def precision_table(results: Sequence[ImageResult]) -> np.ndarray | None:
    """(10, 101) precision at IoU 0.5 to 0.95 and each of RECALLS; None without true boxes."""
    from faster_coco_eval import COCO, COCOeval_faster

    if not any(len(result.gt_boxes) for result in results):
        return None
    if not any(len(result.detections) for result in results):
        return np.zeros((10, len(RECALLS)))

    def as_coco(boxes: list[np.ndarray], scores: list[np.ndarray]) -> COCO:
        annotations = [
            {"image_id": image, "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1], "score": s}
            for image, pair in enumerate(zip(boxes, scores, strict=True))
            for (x1, y1, x2, y2), s in zip(*(part.tolist() for part in pair), strict=True)
        ]
        for number, annotation in enumerate(annotations, 1):
            annotation |= {"id": number, "area": 1, "iscrowd": 0}
        images = [{"id": image} for image in range(len(results))]
        return COCO({"images": images, "annotations": annotations, "categories": [{"id": 1}]})

    truth = as_coco([r.gt_boxes for r in results], [np.ones(len(r.gt_boxes)) for r in results])
    found = as_coco([r.detections.boxes for r in results], [r.detections.scores for r in results])
    evaluation = COCOeval_faster(truth, found, "bbox", print_function=lambda *_: None)
    evaluation.params.maxDets = [max(len(result.detections) for result in results)]
    evaluation.params.areaRng, evaluation.params.areaRngLbl = [[0, 2]], ["all"]
    evaluation.evaluate()
    evaluation.accumulate()
    return np.asarray(evaluation.eval["precision"])[:, :, 0, 0, 0]
