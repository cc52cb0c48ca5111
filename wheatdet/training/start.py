"""The detector and data that a run starts with: new, from `init=`, or from its own checkpoint."""

from dataclasses import asdict, replace
from pathlib import Path
from statistics import geometric_mean

from wheatdet import __version__
from wheatdet.errors import UserError
from wheatdet.models.architecture import Architecture
from wheatdet.models.build import build_detector, load_detector
from wheatdet.models.model_file import NAMED, ModelFile, ModelInfo, read_model
from wheatdet.models.ssd import SSD
from wheatdet.training.config import Config
from wheatdet.training.prepare import TrainingData, prepare_data

Start = tuple[SSD, ModelInfo, TrainingData]

_UNCALIBRATED = 0.3  # until the first validation
_NOMINAL_GSD_MM = 0.3  # of images that need no rescaling, as those of GWHD


def start_new(config: Config) -> Start:
    settings = dict(config["model"])
    pretrained = settings.pop("pretrained")
    try:
        architecture = Architecture.from_dict(settings)
        sides = [x for level in architecture.levels for x in (*level.min_sizes, *level.max_sizes)]
        head_px = geometric_mean(sides)
    except (TypeError, ValueError) as error:
        raise UserError(f"Wrong override of the model: {error}.") from error
    scale = config["data"]["scale"]
    data = prepare_data(config["data"], config["seed"], scale, head_px)
    origin = f"timm {architecture.backbone}" if pretrained else "random weights"
    info = ModelInfo(
        architecture,
        data.scale,
        config["data"]["gsd_mm"] or _NOMINAL_GSD_MM * data.scale / scale,
        data.head_px,
        dict.fromkeys(NAMED, _UNCALIBRATED),
        _provenance(config, data, origin),
    )
    return build_detector(architecture, pretrained), info, data


def start_from(model: ModelFile, config: Config) -> Start:
    old = model.info
    config["model"] = asdict(old.architecture) | {"pretrained": False}
    data = prepare_data(config["data"], config["seed"], old.scale, old.head_px)
    info = replace(
        old,
        scale=data.scale,
        gsd_mm=config["data"]["gsd_mm"] or old.gsd_mm * data.scale / old.scale,
        head_px=data.head_px,
        provenance=_provenance(config, data, old.provenance),
        count_spread=None,
    )
    return load_detector(model).train(), info, data


def start_again(config: Config) -> Start:
    model = read_model(Path(config["run_dir"], "last.ckpt"))
    info = model.info
    data = prepare_data(config["data"], config["seed"], info.scale, info.head_px)
    if data.fingerprint() != info.provenance["data_fingerprint"]:
        raise UserError(
            f"The data in {config['data']['root']} is not what this run was training on. "
            "If it has moved, add data.root=PATH."
        )
    return load_detector(model).train(), info, data


def _provenance(config: Config, data: TrainingData, origin: object) -> dict[str, object]:
    """What a shared model file says of itself; it names no folder of this machine."""
    return {
        "wheatdet": __version__,
        "started_from": origin,
        "synthetic_data": config["data"]["demo"],
        "train_images": len(data.train),
        "val_images": len(data.val),
        "data_fingerprint": data.fingerprint(),
        "seed": config["seed"],
    }
