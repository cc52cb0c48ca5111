"""Several model files as one, which holds each member's tensors under its number."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from wheatdet.errors import UserError
from wheatdet.models.model_file import NAMED, ModelFile, ModelInfo, read_model


def read_models(given: str | Path | Sequence[str | Path] | None) -> ModelFile:
    """One model, or the ensemble of several."""
    if given is None or isinstance(given, str | Path):
        return read_model(given)
    if not (models := list(map(read_model, given))):
        raise UserError("The list of models is empty.")
    return joined(models) if models[1:] else models[0]


def joined(models: list[ModelFile]) -> ModelFile:
    """It sees pictures as its finest member does. Their order as given changes nothing."""
    files = tuple(x for model in models for x in model.files)
    if len({frozenset(x.info.classes) for x in models}) > 1:
        own = "; ".join(f"{x.path} has {', '.join(x.info.classes) or 'none'}" for x in models)
        raise UserError(f"The models of an ensemble must have the same classes, but {own}.")
    models = sorted(models, key=lambda x: (x.info.gsd_mm / x.info.scale, x.fingerprint()))
    fitted = set.intersection(*(set(x.info.limits) for x in models))
    info = replace(
        models[0].info,
        thresholds=mean_thresholds(models),
        provenance={"synthetic_data": any(x.info.provenance.get("synthetic_data") for x in models)},
        count_spread=None,
        usual_score=None,
        rule={},
        limits={x: fmean(y.info.limits[x] for y in models) for x in sorted(fitted)},
        members=[x.info.to_json() for x in models],
    )
    weights = {f"{n}/{x}": y for n, model in enumerate(models) for x, y in model.tensors().items()}
    return ModelFile(info, weights, None, files)


def members_of(model: ModelFile) -> list[ModelFile]:
    """Empty if it is no ensemble."""
    members = []
    for number, text in enumerate(model.info.members):
        prefix = f"{number}/"
        own = {x.removeprefix(prefix): y for x, y in model.weights.items() if x.startswith(prefix)}
        members.append(ModelFile.of_tensors(ModelInfo.from_json(text, Path("a member")), own))
    return members


def mean_thresholds(models: Sequence[ModelFile]) -> dict[str, float]:
    return {name: fmean(x.info.thresholds[name] for x in models) for name in NAMED}
