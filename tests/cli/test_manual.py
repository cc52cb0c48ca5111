"""The commands in the README and the manual, run from a built wheel far from the checkout."""

import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.blue_heads import write_labels
from tests.helpers import (
    TINY,
    finish,
    rows,
    start,
    write_book,
    write_dataset,
    write_field,
    write_text,
)
from tests.jobs.test_mosaics import write_plots, write_raster
from tests.shared import REPOSITORY
from wheatdet.counting.review.reasons import KINDS
from wheatdet.jobs.counting import sample
from wheatdet.training.config import compose_config

PAGES = {x.stem: x for x in (REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md")))}
# The manual's budgets are for real work, and its default backbone is a download.
SHORTER = ["epochs=1", "data.crops_per_image=1", "augment.size=64", "pack=false"]
# They need the network, a GPU, a browser, or files that another test writes from their page.
NOT_RUN = re.compile(r"^app|download|trainer=|plugins=|experiment=bundled")


def commands_of(page):
    blocks = re.findall(r"```sh\n(.*?)```", PAGES[page].read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ")
    if page == "README":  # a wheel has no train.py
        lines = lines.replace("python train.py", "wheatdet train")
    return [
        shlex.split(x, comments=True) for x in re.findall(r"^wheatdet (.*)", lines, re.MULTILINE)
    ]


def shortened(words):
    if words[0] != "train" or words[1].startswith("resume="):
        return words
    small = [] if {"experiment=finetune", "experiment=classes"} & set(words) else TINY
    # One of each swept value, but every fold: each run of a sweep starts a process.
    return [x if "fold" in x or "[" in x else x.partition(",")[0] for x in words] + small + SHORTER


@pytest.fixture
def work(tmp_path, monkeypatch):
    """The files that the manual speaks of."""
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    heads = [len(write_field(folder / f"photos/{seed}.jpg", seed=seed)) for seed in range(4)]
    write_text(folder / "known.csv", "image,heads", *(f"{x}.jpg,{n}" for x, n in enumerate(heads)))
    shutil.copy("photos/0.jpg", "plot.jpg")
    Path("plot_data").mkdir()
    Path("plot_data/A1_2026-06-15.jpg").write_bytes(sample._photo(0))
    write_book("layout.xlsx", Layout=[["plot", "row", "column"], ["A1", 1, 1], ["A2", 1, 2]])
    write_text(
        folder / "export.csv", "plot,trait,value,timestamp", "A1,photo,A1_2026-06-15.jpg,2026-06-15"
    )
    write_raster(folder / "trial.tif")
    write_plots(folder / "plots.geojson", [(0, 0, 900, 900)])
    write_dataset(folder / "my_labels", train=8, val=4, test=4)
    write_dataset(folder / "corrected", side=256, train=4)
    table = write_labels(folder / "blight", train=3, val=2) / "labels.csv"
    text = table.read_text("utf-8").replace("plain", "healthy").replace("blå", "blighted")
    table.write_text(text)
    return folder


@pytest.mark.parametrize("page", [x for x in PAGES if x != "README" and commands_of(x)])
def test_the_manual_s_commands(cli, work, page, monkeypatch):
    monkeypatch.setenv("WHEATDET_PLUGINS", "")
    for words in commands_of(page):
        if not NOT_RUN.search(" ".join(words)):
            cli(*shortened(words))
        elif words[0] == "train":
            assert compose_config([x for x in words[1:] if x != "-m" and "radius" not in x])
    if page == "export":
        exec(re.search(r"```python\n(.*?)```", PAGES[page].read_text(), re.DOTALL)[1], names := {})
        assert names["heads"] == int(rows("known.csv")[0]["heads"])
    if page == "counting":
        exec(re.search(r"```python\n(.*?)```", PAGES[page].read_text(), re.DOTALL)[1], names := {})
        assert names["one"].count == int(rows("counts/counts.csv")[0]["heads"])


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in titles], (
            anchor
        )


def unpacked_wheel(folder):
    source = folder / "source"
    ignore = shutil.ignore_patterns("__pycache__")
    for name in ("wheatdet", "configs"):
        shutil.copytree(REPOSITORY / name, source / name, ignore=ignore)
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(REPOSITORY / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_readme_s_commands_from_a_wheel(tmp_path, work):
    site = unpacked_wheel(tmp_path)
    for kind in ("wheatdet", "configs"):
        shipped = site / ("wheatdet" if kind == "wheatdet" else "wheatdet/configs")
        files = [x.relative_to(REPOSITORY / kind) for x in (REPOSITORY / kind).rglob("*.*")]
        assert not [x for x in files if x.suffix != ".pyc" and not (shipped / x).exists()]

    commands = [x for x in commands_of("README") if x != ["app"]]
    assert len(commands) >= 4
    for words in commands:
        finish(start(*shortened(words), cwd=work, env={"PYTHONPATH": str(site)}))
    assert [x["area_m2"] for x in rows("results/plots.csv")] == ["0.25", ""]
    assert np.isclose(float(rows("trial/plots.csv")[0]["area_m2"]), 0.27**2, rtol=0.01)
    code = re.search(r"```python\n(.*?)```", PAGES["README"].read_text(), re.DOTALL)[1]
    (work / "example.py").write_text(f"{code}\nprint(wheatdet.__file__)")
    assert str(site) in finish(start(module="example", cwd=work, env={"PYTHONPATH": str(site)}))


def test_the_manual_has_every_reason_as_the_code_has_it():
    lines = re.findall(r"^\| (\w+) \| (yes|no) \| (.*?) \|", PAGES["season"].read_text(), re.M)
    told = {x: (a.lower(), b == "yes") for a, b, own in lines for x in re.findall(r"`(\w+)`", own)}
    assert told == {code: (x.about, x.usable) for code, x in KINDS.items()}
