import os
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch

from tests.ops.test_roi_pool import CUDA
from tests.shared import REPOSITORY
from wheatdet.ops import compiler, kernels, roi_pool

USE = (
    "import torch; from wheatdet.ops import roi_pool; "
    "print(roi_pool(torch.arange(4.).view(1, 1, 2, 2), torch.tensor([[0., 0, 0, 1, 1]]), 1).item())"
)


def start(cache, **options):
    environment = os.environ | {"WHEATDET_CACHE": str(cache), "WHEATDET_REQUIRE_KERNELS": "1"}
    command = [sys.executable, "-c", USE]
    return subprocess.Popen(command, env=environment, cwd=REPOSITORY, stdout=-1, **options)


@pytest.fixture
def no_compiler(monkeypatch, tmp_path):
    monkeypatch.setattr(kernels, "_chosen", {})
    monkeypatch.setenv("WHEATDET_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.delenv("WHEATDET_REQUIRE_KERNELS", raising=False)


def test_killed_rival_and_damaged_builds_do_no_harm(tmp_path, monkeypatch):
    killed = start(tmp_path, start_new_session=True)
    while not list(tmp_path.glob("build_*")):
        assert killed.poll() is None
        time.sleep(0.01)
    os.killpg(killed.pid, 9)
    killed.communicate()
    monkeypatch.setenv("WHEATDET_CACHE", str(tmp_path))
    compiler.library_path("cpu").write_bytes(b"not a library")
    rivals = [start(tmp_path) for _ in range(2)]
    assert [rival.communicate()[0].strip() for rival in rivals] == [b"3.0"] * 2


def test_builds_privately_when_the_cache_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert start(tmp_path / "file" / "cache").communicate()[0].strip() == b"3.0"


def test_another_processor_gets_another_library(monkeypatch):
    ours = compiler.library_path("cpu")
    monkeypatch.setattr(compiler, "_processor_features", lambda: "sse2")
    assert compiler.library_path("cpu") != ours


def toolkit(home, release):
    (home / "bin").mkdir(parents=True)
    (nvcc := home / "bin/nvcc").write_text(f"#!/bin/sh\necho 'Cuda tools, release {release}, V1'\n")
    nvcc.chmod(0o755)
    return str(home)


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for nvcc is a shell script")
def test_the_toolkit_must_suit_torch_and_names_the_library(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "12.8")
    monkeypatch.setenv("WHEATDET_CACHE", str(tmp_path))
    libraries = []
    for release in ("12.1", "12.8"):
        monkeypatch.setenv("CUDA_HOME", toolkit(tmp_path / release, release))
        libraries.append(compiler.library_path("cuda"))
    assert libraries[0] != libraries[1]
    monkeypatch.setenv("CUDA_HOME", toolkit(tmp_path / "new", "13.0"))
    with pytest.raises(compiler.BuildError, match="found no nvcc of CUDA 12,"):
        compiler.load_library("cuda")
    for age, library in enumerate(libraries):
        library.touch()
        os.utime(library, (age, age))
    assert compiler.library_path("cuda") == libraries[1]


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def distinct_gradients(device="cpu"):
    """Of five backward passes, in which 500 terms meet in each cell."""
    torch.manual_seed(0)
    features = torch.randn(1, 40, 2, 2, device=device, requires_grad=True)
    pooled = roi_pool(features, torch.zeros(500, 5, device=device), 1)
    weights = torch.randn_like(pooled)
    sums = [torch.autograd.grad(pooled, features, weights, retain_graph=True)[0] for _ in range(5)]
    torch.testing.assert_close(sums[0][0, :, 0, 0], weights.sum(0).flatten(), atol=1e-3, rtol=0)
    return len({tuple(x.flatten().tolist()) for x in sums})


def test_kernels_that_add_in_any_order_give_way_in_deterministic_mode(monkeypatch, request):
    def racing(gradient, rois, argmax, sums):
        order = torch.randperm(len(rois))
        kernels.REFERENCE.roi_pool_backward(gradient[order], rois[order], argmax[order], sums)

    unordered = replace(kernels.REFERENCE, roi_pool_backward=racing, repeatable=False)
    monkeypatch.setitem(kernels._chosen, "cpu", unordered)
    assert distinct_gradients() > 1
    request.getfixturevalue("deterministic")
    assert distinct_gradients() == 1


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=CUDA)])
def test_the_gradient_repeats_in_deterministic_mode(deterministic, device):
    assert distinct_gradients(device) == 1


def test_falls_back_and_says_so_once(no_compiler):
    with pytest.warns(UserWarning, match="no C\\+\\+ compiler") as said:
        values = [roi_pool(torch.ones(1, 1, 2, 2), torch.zeros(1, 5), 1).item() for _ in range(2)]
    assert values == [1, 1] and len(said) == 1


def test_falling_back_can_be_an_error(no_compiler, monkeypatch):
    monkeypatch.setenv("WHEATDET_REQUIRE_KERNELS", "1")
    with pytest.raises(compiler.BuildError):
        roi_pool(torch.ones(1, 1, 2, 2), torch.zeros(1, 5), 1)


def test_a_wrong_kernel_is_never_used(no_compiler, monkeypatch):
    wrong = replace(kernels.REFERENCE, roi_pool_backward=lambda *_: None)
    monkeypatch.setattr(kernels, "compiled_kernels", lambda _: wrong)
    with pytest.warns(UserWarning, match="differ"):
        assert kernels.kernels_for(torch.device("cpu")) is kernels.REFERENCE


@pytest.mark.skipif(
    not (compiler.find_compiler("cuda") and torch.version.cuda), reason="no nvcc, or a CPU torch"
)
def test_cuda_library_compiles_links_and_loads():
    assert not kernels.compiled_kernels("cuda").repeatable
    for name in ("pool", "roi_pool_backward"):
        assert torch._C._dispatch_has_kernel_for_dispatch_key(f"wheatdet_cuda::{name}", "CUDA")


def test_ops_import_with_torch_alone():
    others = {"torchvision", "timm", "PIL", "lightning"}
    code = f"import sys, wheatdet.ops; sys.exit(bool({others} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=REPOSITORY).returncode == 0
