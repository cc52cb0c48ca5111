"""RoI pooling against torchvision's. Needs only torch and torchvision."""

import argparse
from collections.abc import Callable
from functools import partial

import torch
import torchvision
from torch import Tensor

from benchmarks.common import median_seconds
from wheatdet.ops import roi_pool

SHAPES = ((64, 512), (256, 1000))  # channels and RoIs, on a 64 x 64 map
LAYOUTS = (torch.channels_last, torch.contiguous_format)


def step(
    pool: Callable[..., Tensor], x: Tensor, rois: Tensor, backward: bool
) -> Callable[[], None]:
    x = x.detach().requires_grad_(backward)
    gradient = torch.randn_like(pool(x, rois, 7, 1 / 8))

    def run() -> None:
        output = pool(x, rois, 7, 1 / 8)
        if backward:
            torch.autograd.grad(output, x, gradient)
        if x.is_cuda:
            torch.cuda.synchronize()

    return run


def copy_bandwidth(device: str) -> float:
    """Bytes read and written in a second by a copy too large for any cache."""
    source = torch.ones(2**26, device=device)
    copy = partial(torch.empty_like(source).copy_, source)
    return 2 * source.nbytes / median_seconds(lambda: copy()[0].item(), repeats=7)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    torch.set_num_threads(2)
    torch.manual_seed(0)
    bandwidth = copy_bandwidth(device)
    print(f"Copy bandwidth: {bandwidth / 1e9:.0f} GB/s. Ratios are over torchvision's best layout.")
    for channels, count in SHAPES:
        sides = torch.rand(count, 2) * 80 + 20
        corners = torch.rand(count, 2) * (512 - sides)
        rois = torch.cat([torch.zeros(count, 1), corners, corners + sides], dim=1).to(device)
        maps = [torch.randn(1, channels, 64, 64).to(device, memory_format=x) for x in LAYOUTS]
        for backward in (False, True):
            steps = [
                step(pool, x, rois, backward)
                for pool in (roi_pool, torchvision.ops.roi_pool)
                for x in maps
            ]
            last, contiguous, *peers = median_seconds(
                *steps, repeats=11 if device == "cpu" else 200
            )
            # Each array once: the map and output; then argmax twice, and both gradients.
            output_bytes, peer = 4 * count * channels * 49, min(peers)
            moved = (
                4 * output_bytes + 2 * maps[0].nbytes if backward else output_bytes + maps[0].nbytes
            )
            print(
                f"{channels} channels, {count} RoIs, forward{' + backward' if backward else ''}: "
                f"torchvision {1000 * peer:.2f} ms; channels-last {1000 * last:.2f} ms "
                f"({peer / last:.1f}x, {moved / last / bandwidth:.0%} of bandwidth); "
                f"contiguous {1000 * contiguous:.2f} ms ({peer / contiguous:.1f}x)"
            )


if __name__ == "__main__":
    main()
