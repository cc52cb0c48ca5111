"""What is left on Intel Macs and on Windows on Arm, where pip installs no torch."""

import os
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.app.conftest import Server
from tests.helpers import finish, rows, start, write_dataset, write_field, write_framed, write_text
from tests.shared import REPOSITORY
from wheatdet.errors import explain

ABSENT = [
    *("torch", "torchvision", "timm", "lightning", "hydra", "omegaconf", "albumentations"),
    *("onnx", "onnxscript", "tensorboard", "pi_heif"),
    *("pydantic", "fsspec", "huggingface_hub", "requests", "urllib3"),  # only those bring these
]
HIDE = f"""
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name in {ABSENT} else find(name, *more)
"""


def installed_on(system, machine):
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    where = {"sys_platform": system, "platform_machine": machine}
    wanted = map(Requirement, project["dependencies"])
    return {x.name for x in wanted if not x.marker or x.marker.evaluate(where)}


def test_only_computers_without_a_wheel_go_without_torch():
    everything = installed_on("linux", "x86_64")
    assert {"torch", "onnx", "onnxscript"} <= everything
    for computer in (("linux", "aarch64"), ("darwin", "arm64"), ("win32", "AMD64")):
        assert installed_on(*computer) == everything
    for computer in (("darwin", "x86_64"), ("win32", "ARM64")):
        left_out = {x.removesuffix("-core") for x in everything - installed_on(*computer)}
        assert {"torch", "timm", "lightning"} <= left_out
        assert {x.replace("-", "_") for x in left_out} <= set(ABSENT)


@pytest.fixture
def without_torch(tmp_path, monkeypatch):
    """In every process that is started from here on, the page's workers too."""
    site = tmp_path / "site"
    write_text(site / "sitecustomize.py", HIDE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tests.helpers.REPOSITORY", f"{site}{os.pathsep}{REPOSITORY}")
    return lambda command, status=0: finish(start(*command.split()), status)


def test_counting_reports_and_calibration(without_torch, tmp_path):
    heads = [
        write_framed(tmp_path / f"in/A{n}.jpg", seed=n, colour=(30, 70, 200)) for n in range(3)
    ]
    write_text(tmp_path / "layout.csv", "plot", "A0", "A1", "A2")
    write_text(tmp_path / "known.csv", "image,heads", *(f"A{n},{x}" for n, x in enumerate(heads)))
    without_torch("count in --quadrat-m 0.13 --plots layout.csv --overlays --out out")
    without_torch("report out")
    assert [int(x["heads"]) for x in rows("out/plots.csv")] == pytest.approx(heads, abs=2)
    without_torch("calibrate known.csv --quadrat-m 0.13 --out m.safetensors")
    assert "Training is not available" in without_torch("doctor")


def test_select_and_the_check_of_several_splits(without_torch, tmp_path):
    write_dataset(tmp_path / "set", train=2, val=1)
    assert "No faults" in without_torch("data check set --out page")
    assert "Wrote 2 images" in without_torch("select set/images --n 2 --out out")


def test_the_page(without_torch, tmp_path):
    heads = len(write_field(tmp_path / "in/a.jpg"))
    server = Server(tmp_path)
    try:
        form = {"photos": [str(tmp_path / "in")], "out": str(tmp_path / "out")}
        results = f"results/{server.call('count', form)['id']}"
        assert server.finished_job(results)["state"] == "done"
        (item,) = server.call(f"{results}/overview")["items"]
        assert item["heads"] == pytest.approx(heads, abs=1)
    finally:
        server.kill()


@pytest.mark.parametrize(
    "command",
    [
        "train data=demo",
        "export --out m.onnx",
        "pack --data . --out m.safetensors",
        "count a.jpg --device cuda --out out",
    ],
)
def test_a_command_that_needs_it_says_so(without_torch, tmp_path, command):
    write_field(tmp_path / "a.jpg")
    assert without_torch(command, 2).startswith("Error: This needs ")


@pytest.mark.parametrize(
    ("system", "machine", "advice"),
    [
        ("darwin", "x86_64", "not made for Intel Macs"),
        ("win32", "ARM64", "not made for Windows on Arm"),
        ("linux", "x86_64", "pip install"),
    ],
)
def test_the_advice_suits_the_computer(monkeypatch, system, machine, advice):
    with monkeypatch.context() as changed:
        changed.setattr("sys.platform", system)
        changed.setattr("platform.machine", lambda: machine)
        said = explain(ModuleNotFoundError(name="hydra"))
    assert advice in said
