"""What the scripts of both bundled models share: the data, and a stage of training."""

import shutil
import subprocess
import sys
from pathlib import Path

from recipes import gwfss_boxes, negatives, turned
from recipes.threshold import with_threshold
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.jobs.pack import describe_packing, pack_model
from wheatdet.models.model_file import ModelFile, read_model

# Where both start. It never saw `abroad`, and the manual of 0.2.0 has the commands that made it.
FIRST = Path(__file__).with_name("without_abroad.safetensors")


def data_settings(work: Path, shared: Path, more: float, **shares: float) -> list[str]:
    """Write the model-labelled sets, and return the settings that train on these shares of them."""
    first, gwhd, data = str(FIRST), shared / "gwhd", work / "data"
    if not (done := data / "done").exists():
        shutil.rmtree(data, ignore_errors=True)
        negatives.main(shared / "negatives", data / "negatives")
        gwfss_boxes.main(shared / "gwfss", data / "gwfss", first)
        turned.main(str(gwhd), "train", str(data / "turned"), first)
        turned.main(str(shared / "gwhd_more"), "train", str(data / "turned_more"), first)
        turned.main(str(data / "gwfss"), "train", str(data / "turned_gwfss"), first, "2")
        done.touch()
    extra = {shared / "gwhd_more": more} | {data / name: share for name, share in shares.items()}
    return [
        f"data.root={gwhd}",
        f"data.negatives=[{data / 'negatives'}]",
        *(f"+data.extra.{x.name}={{root:{x},share:{share}}}" for x, share in extra.items()),
    ]


def train(run: Path, *settings: str) -> None:
    """A stage that has finished is not run again, and one that was interrupted goes on."""
    command = [sys.executable, "-m", "wheatdet", "train"]
    usual = ("experiment=bundled", "pack=false", "scheduler=linear", "data.cache_gb=4")
    if not (run / "last.ckpt").exists():
        subprocess.run([*command, *usual, f"run_dir={run}", *settings], check=True)
    elif not (run / "model.safetensors").exists():
        subprocess.run([*command, f"resume={run}"], check=True)


def finished(run: Path, gwhd: Path) -> ModelFile:
    """In 8 bits, whatever that costs, and with its threshold."""
    images, val = (load_labels(gwhd, split).images for split in ("train", "val"))
    print(describe_packing(packed := pack_model(read_model(run), images, val, any_loss=True)))
    return with_threshold(packed, gwhd, None)
