"""How a count's figures were made, in words for a methods section."""

from collections.abc import Sequence
from pathlib import Path

from wheatdet import __version__
from wheatdet.counting.counter import HeadCounter
from wheatdet.models.model_file import bundled_name
from wheatdet.results.library import Library
from wheatdet.results.records import ModelUsed


def model_name(files: Sequence[Path]) -> str:
    names = [f"the {name} model" if (name := bundled_name(x)) else x.name for x in files]
    if len(set(names)) < len(names):
        names = [f"{x.parent.name}/{x.name}" for x in files]
    return (
        f"an ensemble of {', '.join(names)}" if names[1:] else "".join(names) or "a model in memory"
    )


def model_used(counter: HeadCounter) -> ModelUsed:
    name, fingerprint = model_name(counter.model.files), counter.model.fingerprint()
    threshold = counter.options["threshold"]
    settings = {
        "model": fingerprint,
        "threshold": threshold if threshold in counter.info.thresholds else counter.threshold,
        "scale": counter.fixed_scale or "auto",
        "tile": counter.predictor.side,
        "tta": counter.predictor.tta,
    }
    follows = ", lower or higher with each picture's own scores" if counter.rule else ""
    described = {
        "Counted by": f"wheatdet {__version__}, with {name} ({fingerprint[:12]})",
        "Settings": ", ".join(f"{x} {y}" for x, y in counter.options.items() if y),
        "Score threshold": f"{counter.threshold:.3f}{follows}",
    }
    synthetic = bool(counter.info.provenance.get("synthetic_data"))
    own = bundled_name(counter.model.path), tuple(counter.info.classes)
    return ModelUsed(settings, counter.threshold, described, counter.spread, synthetic, *own)


def describe_method(library: Library) -> dict[str, str]:
    assert library.call
    ground, layout = library.options.ground, library.layout
    area = f"From {ground}" if ground else "From the plot table or the georeferencing, if any"
    rule = "A head that the picture's edge cuts adds only its share to heads_per_m2."
    if size := ground.quadrat_m:
        area = f"The inside of a frame of {size} m, {size.area_m2:g} square metres"
        rule = "A head counts if its centre is inside the frame."
    return library.call.model.described | {
        "Heads": "Those visible from above. Heads under leaves or other heads are not counted.",
        "Area": area,
        "At the edge": rule,
        "Overlap": "Ground that several photos or frames of a plot show counts once.",
        **({"Layout": f"{Path(layout.file).name}. {layout.roles()}"} if layout else {}),
    }
