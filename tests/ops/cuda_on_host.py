"""The CUDA kernels' own source, compiled for the host under AddressSanitizer, as `Kernels`."""

import os
import struct
import subprocess
from pathlib import Path

import torch

from wheatdet.ops import compiler
from wheatdet.ops.kernels import Kernels

TYPES = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
MOST_BLOCKS = 5  # fewer than most calls need, so that warps go on to further bins


def build(folder):
    program, sources = folder / "cuda_on_host", Path(compiler.__file__).with_name("csrc")
    flags = (
        "-std=c++20 -O1 -ffp-contract=off -fsanitize=address,undefined -fno-sanitize-recover=all"
    )
    includes = (f"-I{sources}", f"-I{Path(torch.__file__).with_name('include')}")
    source = Path(__file__).with_suffix(".cpp")
    command = [*compiler.find_compiler("cpu"), *flags.split(), *includes, source, "-o", program]
    subprocess.run(command, check=True)

    def pool(features, rois, scale, output, argmax, fault):
        run(program, False, features, output, scale, [features, rois, output, argmax, fault], 2)

    def backward(gradient, rois, argmax, sums):
        run(program, True, sums, gradient, 1, [gradient, rois, argmax, sums, torch.zeros(0)], 3)

    return Kernels("CUDA's, on the host", pool, backward)


def run(program, backward, maps, bins, scale, tensors, first_output):
    memory = list(map(spanned_bytes, tensors))
    kinds = (
        backward,
        TYPES.index(tensors[0].dtype),
        tensors[1].dtype == torch.float64,
        MOST_BLOCKS,
    )
    numbers = (*kinds, *maps.shape, *bins.shape[:3], *bins.stride(), *map(len, memory))
    call = struct.pack(f"{len(numbers)}qd", *numbers, scale) + torch.cat(memory).numpy().tobytes()
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}  # it needs ptrace
    done = subprocess.run(program, input=call, capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr.decode()
    results = torch.frombuffer(bytearray(done.stdout), dtype=torch.uint8).split([*map(len, memory)])
    for target, result in zip(memory[first_output:], results[first_output:], strict=True):
        target.copy_(result)


def spanned_bytes(tensor):
    """From its first element to its last, whatever its strides."""
    span = 1 + sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.detach().as_strided([span * bool(tensor.numel())], [1]).view(torch.uint8)
