"""Narrow a ResNet detector's blocks and stem. What stays stands in for what goes.

python -m recipes.prune MODEL DATA OUT layer1.0=32 layer1.1=32 stem=5 ...

The stem keeps its shape, with zeros around a smaller kernel. Freeze it in any later training.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wheatdet.data.images.reading import read_scaled
from wheatdet.jobs.held_out import load_labels
from wheatdet.models.build import load_detector
from wheatdet.models.model_file import read_model
from wheatdet.models.pruning import keep_channels

_EXAMPLES, _SIDE = 96, 256


def input_of(layer: nn.Module, backbone: nn.Module, images: Tensor) -> Tensor:
    seen: list[Tensor] = []
    with layer.register_forward_pre_hook(lambda _, x: seen.append(x[0])):
        for batch in images.split(16):
            backbone(batch)
    return torch.cat(seen)


def prune_stem(weight: Tensor, pixels: Tensor, side: int) -> None:
    """Refit the middle of each kernel, by least squares, to do the work of all of it."""
    full = weight.shape[-1]
    patches = functional.unfold(pixels, full, stride=full).mT.flatten(0, 1).double()
    kept = functional.pad(torch.ones(3, side, side), [(full - side) // 2] * 4).flatten().bool()
    kernels = torch.zeros_like(weight).flatten(1)
    outputs = patches @ weight.flatten(1).T.double()
    kernels[:, kept] = torch.linalg.lstsq(patches[:, kept], outputs).solution.T.float()
    weight.copy_(kernels.view_as(weight))


def prune_block(block: nn.Module, inner: Tensor, width: int) -> None:
    """Drop, one by one, the channel whose least-squares stand-in changes the output least."""
    conv, norm = block.get_submodule("conv2"), block.get_submodule("bn2")
    activations = inner.permute(0, 2, 3, 1).flatten(0, 2)
    weight, mean = conv.get_parameter("weight"), activations.mean(0).double()
    covariance = activations.T.cov().double()
    covariance += 1e-5 * covariance.diag().mean() * torch.eye(len(mean))
    gain = norm.get_parameter("weight") / (norm.get_buffer("running_var") + 1e-5).sqrt()
    kept = torch.arange(len(mean))
    while True:
        inverse = covariance[kept][:, kept].inverse()
        folded = torch.einsum("ocyx,ck->okyx", weight.double(), covariance[:, kept] @ inverse)
        if len(kept) == width:
            break
        harm = (folded * gain[:, None, None, None]).square().sum((0, 2, 3)) / inverse.diag()
        kept = kept[torch.arange(len(kept)) != harm.argmin()]
    lost = weight.sum((2, 3)).double() @ mean - folded.sum((2, 3)) @ mean[kept]
    norm.get_buffer("running_mean").sub_(lost.float())
    keep_channels(block, kept)
    conv.get_parameter("weight").copy_(folded)


@torch.no_grad()
def main(source: str, data: Path, out: Path, widths: dict[str, int]) -> None:
    model = read_model(source)
    detector, train = load_detector(model), load_labels(data, "train").images
    chosen = np.random.default_rng(0).permutation(len(train))[:_EXAMPLES]
    crops = [read_scaled(train[i].file, model.info.scale)[:_SIDE, :_SIDE] for i in chosen]
    images, backbone = torch.from_numpy(np.stack(crops)), detector.backbone
    if side := widths.pop("stem", None):
        stem = backbone.body.conv1
        prune_stem(stem.weight, input_of(stem, backbone, images), side)
    for name, width in widths.items():
        block = backbone.body.get_submodule(name)
        prune_block(block, input_of(block.conv2, backbone, images), width)
    old = model.info.architecture
    info = replace(model.info, architecture=replace(old, block_widths=old.block_widths | widths))
    weights = {name: value.numpy() for name, value in detector.state_dict().items()}
    replace(model, info=info, weights=weights, graph=None).save(out)


if __name__ == "__main__":
    pairs = (argument.split("=") for argument in sys.argv[4:])
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), {name: int(x) for name, x in pairs})
