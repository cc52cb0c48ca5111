"""Imports stay inside the fixtures: the operator tests must run with torch alone."""

import os
import signal

import pytest

import wheatdet  # noqa: F401 (it turns telemetry off before any test imports ONNX Runtime)

# A background job ignores Ctrl+C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="a skipped test is an error")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr[2]}"
    return report


@pytest.fixture
def cli(capsys):
    """Run a command in this process. Returns what it printed, once its status is as expected."""
    from wheatdet.cli import run

    def call(*arguments, status=0):
        capsys.readouterr()
        returned = run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert returned == status, printed.out + printed.err
        return printed.err if status == 2 else printed.out

    return call


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    from wheatdet.data.sources.demo import write_demo

    root = tmp_path_factory.mktemp("data") / "demo"
    write_demo(root)
    return root


@pytest.fixture(scope="session")
def demo_model():
    """A small model that was trained on the synthetic field, and packed for ONNX Runtime."""
    from tests.shared import REPOSITORY

    return REPOSITORY / "tests" / "fixtures" / "format1.safetensors"


@pytest.fixture
def count(cli, demo_model, tmp_path, monkeypatch):
    """`wheatdet count` with the small model, in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, out="out", status=0):
        return cli("count", *arguments, "--model", demo_model, "--out", out, status=status)

    run.model = demo_model
    return run


@pytest.fixture(scope="session")
def class_labels(tmp_path_factory):
    from tests.blue_heads import write_labels

    return write_labels(tmp_path_factory.mktemp("classes"))


@pytest.fixture(scope="session")
def class_model(demo_model, class_labels, tmp_path_factory):
    from tests.blue_heads import train_classes

    path = tmp_path_factory.mktemp("class_model") / "classes.safetensors"
    train_classes(demo_model, class_labels).save(path)
    return path
