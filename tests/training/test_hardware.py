import os
import subprocess
import sys

import pytest
import timm
import torch
from torch.overrides import TorchFunctionMode

from tests.helpers import finish, start
from wheatdet import devices
from wheatdet.errors import UserError
from wheatdet.models import muon
from wheatdet.training.config import defaults
from wheatdet.training.hardware import SyncBatchNorm, trainer_arguments


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_container_s_quota_limits_the_cores(tmp_path, monkeypatch, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(devices, "_CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert devices.usable_cores() == cores


def test_a_card_that_torch_cannot_use_leaves_the_cpu(monkeypatch, capsys):
    def too_old(*_, **__):
        raise RuntimeError("no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", too_old)
    monkeypatch.setattr("wheatdet.training.hardware.cuda_works", devices.cuda_works.__wrapped__)
    assert trainer_arguments(defaults()["trainer"])["accelerator"] == "cpu"
    assert "no kernel image" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("card", "build", "hidden", "advice"),
    [
        (True, None, False, "built without CUDA"),
        (True, "13.0", False, "driver may be too old"),
        (True, None, True, ""),
        (False, None, False, ""),
    ],
)
def test_a_card_is_never_passed_over_silently(monkeypatch, capsys, card, build, hidden, advice):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", build)
    monkeypatch.setattr("shutil.which", lambda name: name if card else None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    if not hidden:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert not devices.cuda_works.__wrapped__()
    said = capsys.readouterr().err
    assert advice in said if advice else not said


@pytest.fixture
def launcher(monkeypatch):
    """Who starts the ranks, in a step with four tasks."""

    def find(devices, **variables):
        step = {"NTASKS": 4, "NTASKS_PER_NODE": 4, "STEP_ID": 0, "PROCID": 0, "JOB_NAME": "dev"}
        for name, value in (step | variables).items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))
        settings = defaults()["trainer"] | {"accelerator": "cpu", "devices": devices}
        return type(trainer_arguments(settings)["plugins"][0]).__name__.removesuffix("Environment")

    return find


@pytest.mark.parametrize(
    ("devices", "variables", "expected"),
    [
        (4, {}, "SLURM"),
        (-1, {}, "SLURM"),
        (4, {"JOB_NAME": "bash", "PROCID": 3}, "SLURM"),
        (1, {}, "Lightning"),
        (4, {"PTY_PORT": 4000}, "Lightning"),
    ],
)
def test_slurm_s_tasks_are_ranks_only_if_srun_started_them(launcher, devices, variables, expected):
    assert launcher(devices, **variables) == expected


def test_a_task_too_many_is_refused(launcher):
    with pytest.raises(UserError, match="give trainer=slurm"):
        launcher(1, PROCID=2)


def test_srun_without_tasks_per_node_is_refused(monkeypatch):
    for name, value in (("SLURM_NTASKS", "4"), ("SLURM_STEP_ID", "0"), ("SLURM_JOB_NAME", "x")):
        monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match="--ntasks-per-node=4"):
        trainer_arguments(defaults()["trainer"] | {"accelerator": "cpu", "devices": 4})


@pytest.mark.skipif(sys.platform != "linux", reason="SLURM runs on Linux")
def test_an_srun_typed_in_an_interactive_shell_starts_ranks(launcher):
    ends = os.openpty()
    for source, expected in ((ends[1], "Lightning"), (subprocess.DEVNULL, "SLURM")):
        with subprocess.Popen(["sleep", "60"], stdin=source) as task:
            found = launcher(4, PTY_PORT=4000, TASK_PID=task.pid)
            task.kill()
        assert found == expected
    for end in ends:
        os.close(end)


def test_without_native_bfloat16_training_is_in_float32(tiny):
    capped = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
    said = finish(
        start("train", *tiny, "trainer.precision=auto", "trainer.max_steps=1", env=capped)
    )
    assert "32-true" in said


def test_muon_multiplies_in_a_type_that_the_processor_has(monkeypatch):
    def step(native):
        types = set()

        class Watch(TorchFunctionMode):
            def __torch_function__(self, function, _, args=(), kwargs=None):
                if "mm" in function.__name__ or "matmul" in function.__name__:
                    types.add(args[0].dtype)
                return function(*args, **kwargs or {})

        monkeypatch.setattr(muon, "has_native_bfloat16", lambda _: native)
        weight = torch.nn.Parameter(torch.zeros(16, 32))
        weight.grad = torch.randn(16, 32, generator=torch.Generator().manual_seed(0))
        with Watch():
            muon.Muon([weight], lr=1).step()
        return types, weight.detach()

    (half, rough), (single, exact) = step(True), step(False)
    assert (half, single) == ({torch.bfloat16}, {torch.float32})
    assert (rough - exact).norm() < 0.1 * exact.norm()


def test_synchronised_batchnorm_keeps_timm_s_activations():
    network, images = timm.create_model("mobilenetv3_small_050").eval(), torch.randn(1, 3, 32, 32)
    expected = network.forward_features(images)
    converted = SyncBatchNorm().apply(network).eval()
    assert any(isinstance(x, torch.nn.SyncBatchNorm) for x in converted.modules())
    torch.testing.assert_close(converted.forward_features(images), expected, atol=0, rtol=1e-4)
