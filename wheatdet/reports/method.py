"""How a count's figures were made, in words for a methods section."""

from wheatdet import __version__
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.ground import GroundScale
from wheatdet.models.model_file import BUNDLED


def describe_method(counter: HeadCounter, ground: GroundScale) -> dict[str, str]:
    path, size = counter.model.path, ground.quadrat_m
    name = "the bundled model" if path == BUNDLED else path.name if path else "a model in memory"
    area = f"From {ground}" if str(ground) else "From the plot table or the georeferencing, if any"
    rule = "A head that the picture's edge cuts adds only its share to heads_per_m2."
    if size:
        area = f"The inside of a frame of {size} m, {size.area_m2:g} square metres"
        rule = "A head counts if its centre is inside the frame."
    return {
        "Counted by": f"wheatdet {__version__}, with {name} ({counter.model.fingerprint()[:12]})",
        "Settings": ", ".join(f"{x} {y}" for x, y in counter.options.items() if y),
        "Score threshold": f"{counter.threshold:.3f}"
        + ", lower or higher with each picture's own scores" * bool(counter.usual_score),
        "Heads": "Those visible from above. Heads under leaves or other heads are not counted.",
        "Area": area,
        "At the edge": rule,
    }
