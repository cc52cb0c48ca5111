"""Compiling the kernels into a cache that processes and machines can share without locks."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import torch

_SOURCES = Path(__file__).with_name("csrc")
_TORCH = Path(torch.__file__).parent
_STABLE_ABI = "-DTORCH_TARGET_VERSION=0x020a000000000000"  # one binary for torch 2.10 and later
_CPU_INFO = Path("/proc/cpuinfo")


class BuildError(RuntimeError):
    pass


def load_library(kind: str) -> Path:
    """Load the "cpu" or "cuda" library as `torch.ops.wheatdet_<kind>`, building it if need be."""
    library = library_path(kind)
    try:
        if not _loads(library):
            try:
                _build(kind, library)
            except OSError:  # the cache is read-only or full: build for this process alone
                with tempfile.TemporaryDirectory() as private:
                    _build(kind, library := Path(private, library.name))
                    torch.ops.load_library(str(library))
            else:
                torch.ops.load_library(str(library))
    except OSError as error:
        raise BuildError(f"{error} {error.__cause__ or ''}".strip()) from error
    return library


def library_path(kind: str) -> Path:
    """The name is a hash of all that decides whether the code is right for this machine."""
    machine = (platform.system(), platform.machine(), platform.libc_ver(), _processor_features())
    key = repr((_flags(kind), machine, torch.version.cuda if kind == "cuda" else None))
    digest = hashlib.sha256(key.encode())
    for source in sorted(_SOURCES.iterdir()):
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()
    cache = Path(os.environ.get("WHEATDET_CACHE") or Path(home, "wheatdet"))
    stem = f"roi_pool_{kind}_{digest.hexdigest()[:20]}"
    if compiler := find_compiler(kind):
        return cache / f"{stem}_{hashlib.sha256(_version(compiler).encode()).hexdigest()[:8]}.so"
    # A cluster's nodes may have no compiler, and use what another machine built last.
    built = cache.glob(f"{stem}_*.so")
    return max(built, key=lambda path: path.stat().st_mtime, default=cache / f"{stem}.so")


def find_compiler(kind: str) -> list[str] | None:
    if kind == "cpu":
        command = shlex.split(os.environ.get("CXX") or "c++")
        return command if os.name == "posix" and shutil.which(command[0]) else None
    home = os.environ.get("CUDA_HOME")
    places = [f"{home}/bin/nvcc"] if home else ["nvcc", "/usr/local/cuda/bin/nvcc"]
    # As torch asks of extensions: CUDA's major versions do not work together.
    release = f"release {_cuda_major()}."
    present = ([found] for place in places if (found := shutil.which(place)))
    return next((nvcc for nvcc in present if release in _version(nvcc)), None)


def _cuda_major() -> str:
    return str(torch.version.cuda).partition(".")[0]


def _version(compiler: list[str]) -> str:
    try:
        return subprocess.run([*compiler, "--version"], capture_output=True, text=True).stdout
    except OSError:  # the build reports it
        return ""


def _loads(library: Path) -> bool:
    try:
        torch.ops.load_library(str(library))
    except OSError:
        return False
    return True


def _build(kind: str, library: Path) -> None:
    """Build in private, then rename: a killed or rival build can leave no broken library."""
    if (compiler := find_compiler(kind)) is None:
        nvcc = f"nvcc of CUDA {_cuda_major()}, which torch is built for; set CUDA_HOME"
        raise BuildError(f"found no {'C++ compiler' if kind == 'cpu' else nvcc}")
    source = _SOURCES / ("roi_pool.cpp" if kind == "cpu" else "roi_pool.cu")
    links = [f"-L{_TORCH / 'lib'}", "-ltorch_cpu", *(["-ltorch_cuda"] if kind == "cuda" else [])]
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent, prefix="build_") as scratch:
        built = Path(scratch, library.name)
        arguments = [*_flags(kind), f"-I{_TORCH / 'include'}", str(source), "-o", str(built)]
        done = subprocess.run([*compiler, *arguments, *links], capture_output=True, text=True)
        if done.returncode:
            raise BuildError(f"{compiler[0]} failed: {done.stderr.strip()[-2000:]}")
        with built.open("rb+") as file:
            os.fsync(file.fileno())
        built.replace(library)


def _flags(kind: str) -> list[str]:
    # A fused multiply-add would round RoI corners differently.
    common = ["-O3", "-std=c++20", "-shared", _STABLE_ABI]
    if kind == "cuda":
        targets = [f"-gencode=arch=compute_{x},code=[sm_{x},compute_{x}]" for x in _gpu_kinds()]
        return [*common, "-DUSE_CUDA", "--fmad=false", "-Xcompiler=-fPIC", *targets]
    flags = [*common, "-fPIC", "-ffp-contract=off", "-fno-trapping-math", "-fopenmp-simd"]
    if platform.machine() == "x86_64" and _processor_features():
        flags += ["-march=native", "-mprefer-vector-width=512"]
    return flags


def _gpu_kinds() -> list[str]:
    if listed := re.findall(r"(\d+)\.(\d)", os.environ.get("TORCH_CUDA_ARCH_LIST", "")):
        return ["".join(version) for version in listed]
    present = {torch.cuda.get_device_capability(i) for i in range(torch.cuda.device_count())}
    return [f"{major}{minor}" for major, minor in sorted(present or {(8, 0)})]


def _processor_features() -> str:
    text = _CPU_INFO.read_text() if _CPU_INFO.exists() else ""
    found = re.search(r"^flags\s*:(.*)$", text, re.MULTILINE)
    return found[1] if found else ""
