import json
import re
import shutil
import socket

import numpy as np
import pytest
import torch
from PIL import Image

import wheatdet
from tests.helpers import FIXTURES, TINY, rows, write_dataset
from tests.shared import REPOSITORY
from wheatdet.models.model_file import read_model
from wheatdet.training.config import compose_config


def weights(run):
    return np.concatenate([x.ravel() for x in read_model(run / "last.ckpt").weights.values()])


def test_training_learns(cli, demo, tmp_path):
    def score(name, *overrides):
        small = ("model.backbone=test_resnet", "model.channels=32", "augment.size=128")
        run = tmp_path / name
        cli(
            "train",
            "experiment=demo",
            f"data.root={demo}",
            f"run_dir={run}",
            *small,
            "pack=false",
            *overrides,
        )
        cli("evaluate", "--model", run, "--data", demo, "--scale", "native", "--out", run / "test")
        return json.loads((run / "test/metrics.json").read_text())["ap50"]

    assert score("untrained", "trainer.max_steps=1") < 0.1
    assert score("trained", "epochs=8") > 0.6


@pytest.mark.parametrize(
    "overrides",
    [
        ["model=fast_rcnn", "trainer.precision=bf16-mixed"],
        ["experiment=multibox", "trainer.accumulate_grad_batches=4"],
    ],
)
def test_a_run_writes_its_files_and_counts(cli, tiny, small_set, tmp_path, overrides):
    cli("train", *tiny, "epochs=2", "trainer.log_every_n_steps=1", *overrides)
    run = tmp_path / "run"
    assert list(run.glob("tensorboard/events.*")) and (run / "config.yaml").exists()
    table = rows(run / "metrics.csv")
    assert sum(bool(x["val_wda"]) for x in table) == 2
    assert all(0 < float(x["loss"]) < np.inf for x in table if x["loss"]) and table[0]["lr"]
    record = json.loads((run / "run.json").read_text())
    assert record["versions"]["torch"] and len(record["data_fingerprint"]) == 64
    assert torch.load(run / "last.ckpt", weights_only=True)["optimizer_states"]
    for model in (run, run / "best.ckpt", run / "last.ckpt"):
        assert set(wheatdet.load(model).info.thresholds) == {"count", "wda"}
    cli("count", small_set / "images/val0.jpg", "--model", run, "--out", run / "counts")
    assert "earlier run" in cli("train", *tiny, status=2)


def test_compiling_changes_nothing_much(cli, tiny, tmp_path, monkeypatch):
    graphs, compile = [], torch.compile
    # Inductor's C++ build takes a minute here; tracing is the part that our code can break.
    backend = lambda graph, _: graphs.append(graph) or graph  # noqa: E731
    monkeypatch.setattr(torch, "compile", lambda f: compile(f, backend=backend, fullgraph=True))
    cli("train", *tiny, "epochs=1", "compile=true")
    cli("train", *tiny, "epochs=1", f"run_dir={tmp_path / 'eager'}")
    assert len(graphs) == 1
    np.testing.assert_allclose(weights(tmp_path / "run"), weights(tmp_path / "eager"), atol=1e-4)


def test_the_seed_decides_the_weights_and_workers_do_not(cli, tiny, tmp_path):
    runs = {"a": ["seed=0"], "b": ["seed=0", "data.workers=2"], "c": ["seed=1"]}
    for name, overrides in runs.items():
        cli("train", *tiny, "epochs=2", f"run_dir={tmp_path / name}", *overrides)
    a, b, c = (weights(tmp_path / name) for name in runs)
    assert np.array_equal(a, b) and not np.array_equal(a, c)


@pytest.mark.parametrize("optimizer", ["muon", "adamw"])
def test_frozen_parts_stay_as_they_were_and_the_rest_learns(
    cli, tiny, tiny_run, demo_model, tmp_path, optimizer
):
    frozen = ("backbone.body.conv1", "backbone.body.bn1")
    chosen = (f"optimizer.name={optimizer}", f"optimizer.frozen=[{','.join(frozen)}]")
    cli("train", *tiny_run, "epochs=2", f"init={demo_model}", *chosen)
    before, after = (read_model(x).weights for x in (demo_model, tmp_path / "run"))
    for name in (x for x in before if x.endswith(("weight", "running_mean"))):
        assert np.array_equal(before[name], after[name]) == name.startswith(frozen), name
    said = cli("train", *tiny, "optimizer.frozen=[layer1]", "overwrite=true", status=2)
    assert "Did you mean optimizer.frozen=backbone.body.layer1?" in said


def test_a_known_resolution_is_recorded(cli, tiny, tiny_run, demo_model, tmp_path):
    for start in (tiny, [*tiny_run, f"init={demo_model}"]):
        cli("train", *start, "epochs=1", "data.gsd_mm=0.45", "overwrite=true")
        assert read_model(tmp_path / "run").info.gsd_mm == 0.45


def test_the_guessed_resolution_is_the_images_own(cli, tiny, tmp_path):
    """The demo field's heads are drawn as at 0.3 mm per pixel."""
    priors = "model.levels=[{stride:8,min_sizes:[75],max_sizes:[],aspect_ratios:[]}]"
    found = []
    for change in ("seed=0", "data.scale=0.25", "data.scale=1", priors):
        cli("train", *tiny, "trainer.max_steps=1", change, "overwrite=true")
        found.append(read_model(tmp_path / "run").info)
    assert [x.scale for x in found[1:3]] == [0.25, 1]
    assert [x.gsd_mm for x in found] == pytest.approx([found[0].gsd_mm] * 4, rel=0.01)
    assert found[0].gsd_mm == pytest.approx(0.3, rel=0.2)


def test_minutes_end_the_schedule(cli, tiny, tmp_path):
    cli(
        "train",
        *tiny,
        "minutes=0.05",
        "epochs=100000",
        "trainer.log_every_n_steps=1",
        "optimizer.warmup_steps=1",
    )
    rates = [float(x["lr"]) for x in rows(tmp_path / "run/metrics.csv") if x["lr"]]
    assert rates[-1] < 0.3 * max(rates)
    assert torch.load(tmp_path / "run/last.ckpt")["wheatdet"]["progress"]["fraction"] >= 1


def test_faulty_data_stops_training(cli, tiny, small_set, tmp_path):
    shutil.copytree(small_set, root := tmp_path / "Données (2),a=b")
    (path := root / "images/train1.jpg").write_bytes(path.read_bytes()[:2000])
    assert "train1.jpg" in cli("train", *tiny, f"data.root={root}", status=2)
    path.unlink()
    assert "row 3: the image train1.jpg is missing" in cli(
        "train", *tiny, f"data.root={root}", "overwrite=true", status=2
    )


def test_fine_tuning_a_handful_of_large_images_offline(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    root = write_dataset(tmp_path / "set", side=256, heads=(4,), train=5)
    lines = ["image,xmin,ymin,xmax,ymax"]
    for row in rows(root / "competition_train.csv"):
        Image.open(path := root / "images" / row["image_name"]).resize((768, 768)).save(path)
        for box in row["BoxesString"].split(";"):
            lines.append(",".join([path.name, *(str(3 * float(x)) for x in box.split())]))
    (root / "labels.csv").write_text("\n".join(lines))
    quick = ("epochs=1", "data.crops_per_image=1", "augment.size=96")
    said = cli(
        "train",
        "experiment=finetune",
        f"data.root={root / 'labels.csv'}",
        f"run_dir={tmp_path / 'run'}",
        "pack=false",
        *quick,
    )
    assert re.search(r"not trained on \(1\):\n.*\nbefore .*\nafter ", said)
    info, bundled = read_model(tmp_path / "run").info, read_model().info
    assert info.architecture == bundled.architecture and 0.1 < info.scale < 0.2
    assert info.gsd_mm / info.scale == pytest.approx(bundled.gsd_mm / bundled.scale)


def test_a_format_1_checkpoint_can_be_trained_on(cli, tiny_run, tmp_path):
    cli("train", *tiny_run, "epochs=1", f"init={FIXTURES / 'format1.ckpt'}")
    assert read_model(tmp_path / "run").info.provenance["started_from"]["train_images"] == 48


def test_a_matcher_named_as_in_the_manual_of_0_1_0():
    removed = (f"~objective.matcher.{x}" for x in ("top_k", "score_power", "iou_power"))
    added = ("objective.matcher._target_=my_parts.NearestCentre", "+objective.matcher.radius=6")
    matcher = compose_config([*added, *removed])["objective"]["matcher"]
    assert matcher == {"_target_": "my_parts.NearestCentre", "radius": 6}


def test_the_page_on_extending(tmp_path, small_set, cli, monkeypatch):
    """Its module and its sweep, as they are written there."""
    page = (REPOSITORY / "docs/extending.md").read_text()
    (tmp_path / "my_parts.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    command = re.search(r"```sh\nwheatdet train -m (.*?)```", page, re.DOTALL)[1]
    overrides = command.replace("\\\n", " ").replace("'", "").split()
    monkeypatch.chdir(tmp_path)
    quick = [x for x in TINY if not x.startswith("model.backbone")] + [
        f"data.root={small_set}",
        "epochs=1",
    ]
    cli("train", "-m", *(x for x in overrides if not x.startswith(("data.root", "epochs"))), *quick)
    table = rows("runs/sweep/sweep.csv")
    assert sorted(x["run"] for x in table) == ["0", "1"] and "radius" in table[0]["overrides"]
    assert read_model("runs/sweep/1").info.architecture.backbone == "plain_net"
    assert "WHEATDET_PLUGINS" in cli(
        "count", small_set, "--model", "runs/sweep/1", "--out", "x", status=2
    )
