from typing import Any

import numpy as np
from lightning import Callback, Trainer
from lightning.pytorch.loggers import MLFlowLogger, TensorBoardLogger, WandbLogger
from PIL import Image

from wheatdet.counting.sources import Photo
from wheatdet.data.boxes import Detections
from wheatdet.reports import overlays

_CROPS, _SIDE = 16, 384


class LogPictures(Callback):
    """The first batch with its boxes, and validation images with their errors.

    They are large beside the curves, so only validations 1, 2, 4, 8 and so on, and the last, log.
    """

    def __init__(self, images: int = 4) -> None:
        self.images, self._validations = images, 0

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, index: int) -> None:
        if trainer.global_step or index or not _loggers(trainer):
            return
        crops, classes = [], module.info.classes
        parts = (x.cpu().numpy()[:_CROPS] for x in (batch.images, *batch.truth))
        for pixels, boxes, valid, places in zip(*parts, strict=True):
            heads = Detections(boxes, valid, np.array([*classes, ""])[places])[valid]
            crops.append(overlays.draw(Photo(pixels), overlays.by_colour(heads, classes), 1))
        _log(trainer, "train_crops", crops)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.sanity_checking or not _loggers(trainer):
            return
        self._validations += 1
        if self._validations.bit_count() > 1 and module.fraction < 1:
            return
        val, pictures = trainer.datamodule.data.val, []  # type: ignore[attr-defined]
        for place in np.unique(np.linspace(0, len(val) - 1, self.images).astype(int)):
            photo, threshold = Photo(val[place].file), module.info.thresholds["count"]
            boxes = overlays.scored_boxes(module.results[place], threshold)
            pictures.append(overlays.draw(photo, boxes, min(_SIDE / max(photo.size), 1)))
        if pictures:
            _log(trainer, "val_errors", pictures)


def _loggers(trainer: Trainer) -> list[Any]:
    kinds = TensorBoardLogger | WandbLogger | MLFlowLogger
    return [x for x in trainer.loggers if isinstance(x, kinds) and trainer.is_global_zero]


def _log(trainer: Trainer, name: str, pictures: list[Image.Image]) -> None:
    sheet, step = overlays.contact_sheet(pictures), trainer.global_step
    for logger in _loggers(trainer):
        if isinstance(logger, TensorBoardLogger):
            logger.experiment.add_image(name, np.asarray(sheet), step, dataformats="HWC")
        elif isinstance(logger, WandbLogger):
            logger.log_image(name, [sheet], step)
        else:
            logger.experiment.log_image(logger.run_id, sheet, key=name, step=step)
