"""How many of the images that score a model it has learnt from."""

import re
from typing import Any, NamedTuple, Self

_OLD_NOTE = re.compile(r"The model was (trained|self-trained) on (\d+) of these images")


class Overlap(NamedTuple):
    trained: int = 0
    self_trained: int = 0
    fitted: int = 0  # as validation or calibration images

    @classmethod
    def of(cls, metrics: dict[str, Any]) -> Self:
        """From a `metrics.json`. Those of 0.2.0 have the numbers only in their notes."""
        if "overlap" in metrics:
            return cls(**metrics["overlap"])
        said = filter(None, map(_OLD_NOTE.match, metrics.get("notes", [])))
        return cls(**{x[1].replace("-", "_"): int(x[2]) for x in said})

    def notes(self) -> list[str]:
        texts = (
            "The model was trained on {} of these images, so the scores are too high.",
            "The model was self-trained on {} of these images, without their labels.",
            "The model was validated or calibrated on {} of these images. A threshold that was "
            "fitted to them has less bias here than it will have on new images.",
        )
        return [text.format(number) for text, number in zip(texts, self, strict=True) if number]
