"""From the scale that `select` is given to the scale at which the fine-tuned model counts."""

import shutil

import numpy as np
import pytest
from PIL import Image

from tests.helpers import field, write_framed
from wheatdet.data.labels.resolution import recorded_resolution
from wheatdet.models.model_file import read_model


@pytest.fixture
def select(cli, demo_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    return lambda *more: cli(
        "select", "in", "--n", 4, "--model", demo_model, "--out", "picked", *more
    )


@pytest.mark.parametrize(
    "options", [("--gsd-mm", 0.36), ("--area-m2", (512 * 0.36e-3) ** 2, "--crop", 400)]
)
def test_the_resolution_travels_with_the_images(
    cli, select, demo_model, tiny_run, tmp_path, options
):
    for seed, suffix in enumerate(("jpg", "png", "png", "webp")):
        field(seed=seed)[0].save(f"in/{seed}.{suffix}")
    assert "resolution is unknown" not in select(*options)
    shutil.copytree("picked/images", "corrected/images")
    shutil.copy("picked/cvat.xml", "corrected")
    copies = sorted((tmp_path / "corrected/images").iterdir())
    assert list(map(recorded_resolution, copies)) == pytest.approx([0.36] * 4, rel=1e-3)
    if "--crop" not in options:
        for name in ("0.jpg", "1.png"):
            assert np.array_equal(Image.open(f"in/{name}"), Image.open(f"picked/images/{name}"))

    train = ("train", "experiment=finetune", *tiny_run, f"init={demo_model}", "epochs=1")
    assert "0.36 mm per pixel, as they record" in cli(*train, "data.root=corrected")
    assert read_model(tmp_path / "run").info.gsd_mm == pytest.approx(0.36, rel=2e-3)


def test_a_quadrat_gives_it_and_a_resized_copy_loses_it(select, tmp_path):
    write_framed(tmp_path / "in/a.jpg", colour=(30, 70, 200))
    select("--quadrat-m", 0.13)
    copy = tmp_path / "picked/images/a.jpg"
    assert recorded_resolution(copy) == pytest.approx(0.3, 0.03)
    with Image.open(copy) as image:
        image.reduce(2).save("half.jpg", comment=image.info["comment"])
    assert recorded_resolution(tmp_path / "half.jpg") is None


def test_an_unknown_resolution_is_not_made_up(select, tmp_path):
    field()[0].save("in/a.jpg")
    assert "resolution is unknown" in select()
    assert recorded_resolution(tmp_path / "picked/images/a.jpg") is None
