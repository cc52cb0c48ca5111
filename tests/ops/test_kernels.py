import os
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch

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
    kernels.compiled_kernels("cuda")
    for name in ("pool", "roi_pool_backward"):
        assert torch._C._dispatch_has_kernel_for_dispatch_key(f"wheatdet_cuda::{name}", "CUDA")


def test_ops_import_with_torch_alone():
    others = {"torchvision", "timm", "PIL", "lightning"}
    code = f"import sys, wheatdet.ops; sys.exit(bool({others} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=REPOSITORY).returncode == 0
