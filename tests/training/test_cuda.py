"""What only a GPU can show. `make gpu-check` runs these, and fails if they skip."""

import numpy as np
import pytest
import torch

import wheatdet
from tests.helpers import field, finish, start
from tests.training.saboteurs import LOSS, PLUGIN

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU"),
]


@pytest.mark.parametrize(("model", "precision"), [("ssd", "auto"), ("fast_rcnn", "16-mixed")])
def test_a_short_run_learns_across_a_resume(demo, tmp_path, model, precision):
    run = tmp_path / "run"
    overrides = ("experiment=demo", f"model={model}", f"data.root={demo}", f"run_dir={run}")
    on_gpu = ("trainer.accelerator=gpu", f"trainer.precision={precision}", "data.batch_size=8")
    stopped = start("train", *overrides, *on_gpu, PLUGIN, LOSS, env={"SABOTAGE": "30:15"})
    assert "cuda x 1" in finish(stopped, 143)
    finish(start("train", f"resume={run}", PLUGIN, "pack=false"))
    assert wheatdet.load(run).info.provenance["validation"]["ap50"] > 0.6


def test_half_precision_counts_as_the_cpu_does():
    fields = [field((1024, 1024), 40, seed)[0] for seed in range(10)]
    cpu, cuda = (
        np.array([model.count(image).count for image in fields])
        for model in (wheatdet.load(device="cpu"), wheatdet.load(device="cuda"))
    )
    assert cpu.min() > 20 and np.abs(cpu - cuda).max() <= 2
    assert cuda.sum() == pytest.approx(cpu.sum(), rel=0.01)
