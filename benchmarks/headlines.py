"""The headline figures. Benchmarks record them in one file, from which the README's are written."""

import json
from pathlib import Path
from typing import Any

from benchmarks.common import MODEL
from wheatdet.models.model_file import BUNDLED, read_model

FIGURES = Path(__file__).with_name("headlines.json")
README = Path(__file__).parents[1] / "README.md"
MARK = "<!-- written by benchmarks/headlines.py -->\n"
_FIELDS = {
    "val": "New photos of the seven training fields",
    "test": "Two other French fields",
    "abroad": "Nine other fields on four continents",
}


def record(name: str, values: dict[str, Any]) -> None:
    """Beside the model's fingerprint, so that a figure cannot outlive its model."""
    if MODEL in BUNDLED:
        figures = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}
        figures.setdefault(MODEL, {})[name] = values | {"model": read_model(MODEL).fingerprint()}
        FIGURES.write_text(json.dumps(figures, indent=2, sort_keys=True) + "\n")


def as_markdown(figures: dict[str, Any]) -> str:
    def cells(split: str) -> list[str]:
        scores = (figures[model][split] for model in BUNDLED)
        return [f"{x['wda']:.2f} | {x['rrmse']:.0%} | {x['bias']:+.0%}" for x in scores]

    usual, fast = (figures[model]["speed"] for model in BUNDLED)
    return "\n".join(
        [
            "| Photos | WDA | A photo's error | Total count | `fast`: WDA | Error | Total |",
            "| --- | ---: | ---: | ---: | ---: | ---: | ---: |",
            *(f"| {' | '.join([title, *cells(split)])} |" for split, title in _FIELDS.items()),
            "",
            f"On {usual['cores']} cores ({usual['processor']}), the default model counts "
            f"{usual['photos_a_second']:.0f} one-megapixel photos a second,",
            f"and `--model fast` {fast['photos_a_second']:.0f}. That is {usual['over_yolo']:.1f} "
            f"and {fast['over_yolo']:.1f} times the speed of YOLO26n.\n",
        ]
    )


def updated(readme: str) -> str:
    before, _, after = readme.split(MARK)
    return MARK.join([before, as_markdown(json.loads(FIGURES.read_text())), after])


if __name__ == "__main__":
    README.write_text(updated(README.read_text("utf-8")), "utf-8")
