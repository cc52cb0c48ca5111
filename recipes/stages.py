"""What the scripts of both bundled models share: the data, a stage of training, and the finish."""

import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from recipes import gwfss_boxes, negatives, turned
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.review.limits import with_limits
from wheatdet.jobs.evaluation.detect import detect_all, detect_with_rooms
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.jobs.pack import describe_packing, pack_model
from wheatdet.metrics.thresholds import calibrated, following
from wheatdet.models.model_file import ModelFile

# Where both start: the model of 0.2.0 before its last stages, so it never saw `abroad`. That
# release's model card has the commands that made it.
FIRST = Path(__file__).with_name("without_abroad.safetensors")
# A threshold that is unbiased at home undercounts everywhere else, so val is overcounted by this.
VAL_BIAS = 0.02
_USUAL = ("experiment=bundled", "pack=false", "scheduler=linear", "data.cache_gb=4")


@dataclass(frozen=True)
class Work:
    folder: Path
    shared: Path
    changes: tuple[str, ...]  # to the settings of every stage

    def data(self, more: float, **shares: float) -> list[str]:
        """The settings that train on GWHD, and on these shares of the model-labelled sets."""
        first, gwhd, data = str(FIRST), self.shared / "gwhd", self.folder / "data"
        if not (done := data / "done").exists():
            shutil.rmtree(data, ignore_errors=True)
            negatives.write(self.shared / "negatives", data / "negatives")
            gwfss_boxes.write(self.shared / "gwfss", data / "gwfss", first)
            turned.write(gwhd, "train", data / "turned", first)
            turned.write(self.shared / "gwhd_more", "train", data / "turned_more", first)
            turned.write(data / "gwfss", "train", data / "turned_gwfss", first, copies=2)
            done.touch()
        extras = [_extra(data / name, share) for name, share in shares.items()]
        usual = [f"data.root={gwhd}", f"data.negatives=[{data / 'negatives'}]"]
        return [*usual, _extra(self.shared / "gwhd_more", more), *extras]

    def varied_data(self) -> list[str]:
        """A student learns its teacher only on the kinds of picture that it is shown."""
        return self.data(0.2, turned=0.14, turned_more=0.06, gwfss=0.1, turned_gwfss=0.08)

    def train(self, name: str, *settings: str) -> Path:
        """A stage that has finished is not run again, and one that was interrupted goes on."""
        run, command = self.folder / name, [sys.executable, "-m", "wheatdet", "train"]
        if not (run / "last.ckpt").exists():
            given = [*_USUAL, f"run_dir={run}", *settings, *self.changes]
            subprocess.run([*command, *given], check=True)
        elif not (run / "model.safetensors").exists():
            subprocess.run([*command, f"resume={run}"], check=True)
        return run

    def finished(self, model: ModelFile) -> ModelFile:
        """In 8 bits, whatever that costs, and with its thresholds and limits from val."""
        train, val = (load_labels(self.shared / "gwhd", x).images for x in ("train", "val"))
        print(describe_packing(model := pack_model(model, train, val, any_loss=True)))
        native = detect_all(HeadCounter(model, scale="native"), val)[0]
        model = replace(model, info=calibrated(model.info, native, model.info.provenance["step"]))
        total = round((1 + VAL_BIAS) * sum(len(x.boxes) for x in val))
        for _ in range(2):  # the threshold and the limits also steer the search for the scale
            seen = detect_with_rooms(model, val)
            model = replace(model, info=with_limits(following(model.info, *seen, total), *seen))
        print(f"Thresholds {model.info.thresholds}; limits {model.info.limits}")
        return model


def _extra(root: Path, share: float) -> str:
    return f"+data.extra.{root.name}={{root:{root},share:{share}}}"


def steps(number: int) -> list[str]:
    return [f"trainer.max_steps={number}", "epochs=1000000", "validation.every_epochs=4"]
