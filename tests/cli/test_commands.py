import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.helpers import write_field
from tests.shared import REPOSITORY

COMMANDS = [
    "count",
    "grid",
    "select",
    "calibrate",
    "train",
    "evaluate",
    "export",
    "pack",
    "doctor",
    "data",
]


def modules_loaded_by(*arguments):
    code = "import sys, wheatdet.cli as c; assert not c.run(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return set(
        subprocess.run(
            command, capture_output=True, text=True, check=True, cwd=REPOSITORY
        ).stdout.split()
    )


@pytest.mark.parametrize("command", [*COMMANDS, "data check", "data convert", "data download"])
def test_help(cli, command):
    assert f"Usage: wheatdet {command}" in cli(*command.split(), "--help")


def test_counting_starts_no_telemetry(tmp_path, monkeypatch):
    """With telemetry on, ONNX Runtime keeps a device id and a queue in the home folder."""
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    for name in ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI"):
        monkeypatch.delenv(name, raising=False)
    write_field(tmp_path / "a.jpg")
    modules_loaded_by("count", tmp_path / "a.jpg", "--device", "cpu", "--out", tmp_path / "out")
    assert not list(home.iterdir())


def test_help_and_counting_import_little(tmp_path):
    assert not {"numpy", "torch"} & modules_loaded_by("--help")
    write_field(tmp_path / "a.jpg")
    loaded = modules_loaded_by(
        "count", tmp_path / "a.jpg", "--device", "cpu", "--out", tmp_path / "out"
    )
    assert (
        "onnxruntime" in loaded and not {"torch", "lightning", "hydra", "albumentations"} & loaded
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("count nowhere --out out", "nowhere does not exist"),
        ("count a.jpg", "--out"),
        ("count a.jpg --out a.jpg", "a.jpg"),
        ("count a.jpg --out out --model a.jpg", "not a wheatdet model"),
        ("count a.jpg --out out --model nowhere", "does not exist"),
        ("count a.jpg --out out --threshold high", "count, wda or a number"),
        ("count a.jpg --out out --scale 0", "auto, native or a number"),
        ("count a.jpg --out out --gsd-mm 0,3", "--gsd-mm"),
        ("count a.jpg --out out --gsd-mm 30", "too coarse"),
        ("count a.jpg --out out --device tpu", "not available"),
        ("count a.jpg --out out --inset-m 1", "polygons"),
        ("count a.jpg --out out --plots a.jpg", "Cannot read plots"),
        ("evaluate --data . --out out", "no labels"),
        ("cuont", "count"),
    ],
)
def test_a_wrong_call_gets_one_message(cli, tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(tmp_path)
    write_field(tmp_path / "a.jpg")
    said = cli(*call.split(), status=2)
    assert message in said and said.startswith("Error: ") and not (tmp_path / "out").exists()


def test_doctor_notices_a_torchvision_of_another_build(cli, tmp_path, monkeypatch):
    (tmp_path / "torchvision.py").write_text("raise RuntimeError('nms does not exist')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torchvision", raising=False)
    assert "torchvision does not load (nms does not exist)" in cli("doctor", status=1)


def test_the_terminal_says_when_most_figures_should_not_be_used(count):
    for seed in range(3):
        write_field(Path(f"photos/{seed}.jpg"), seed=seed)
    assert "should not be used" not in count("photos", "--gsd-mm", 0.3, out="right")
    assert "should not be used, with notes such as: at this scale the heads" in count(
        "photos", "--gsd-mm", 1.1, "--scale", 0.5, out="wrong"
    )


def test_doctor(cli):
    assert "matches the reference" in (said := cli("doctor"))
    assert all(f"{x:16}{version(x)}" in said for x in ("starlette", "uvicorn"))
