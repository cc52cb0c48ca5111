"""A narrower copy of a ResNet detector, in which the channels that stay stand in for the others.

The stem keeps its shape, with zeros around a 5 x 5 kernel. Freeze it in any later training.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wheatdet.data.images.reading import read_scaled
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.models.build import build_detector, load_detector
from wheatdet.models.model_file import ModelFile
from wheatdet.models.pruning import least_squares

_EXAMPLES, _SIDE = 96, 256
_PATCHES = 40_000
_STEM = "backbone.body.conv1"


@torch.no_grad()
def pruned(
    model: ModelFile, train: list[LabelledImage], widths: dict[str, int], channels: int
) -> ModelFile:
    """Each convolution in turn is refitted to its old output, from the inputs that it now gets."""
    torch.manual_seed(0)
    chosen = np.random.default_rng(0).permutation(len(train))[:_EXAMPLES]
    crops = [read_scaled(train[i].file, model.info.scale)[:_SIDE, :_SIDE] for i in chosen]
    images = torch.from_numpy(np.stack(crops))
    architecture = replace(model.info.architecture, block_widths=widths, channels=channels)
    old, new = load_detector(model), build_detector(architecture).eval()
    kept: dict[str, Tensor] = {}
    for name, conv in new.named_modules():
        if not isinstance(conv, nn.Conv2d):
            continue
        before, reader = old.get_submodule(name), _reader(name)
        if reader and reader not in kept:
            kept[reader] = most_telling(_input_of(old, reader, images), conv.out_channels)
        rows = kept[reader] if reader else torch.arange(conv.out_channels)
        aim = _convolved(_input_of(old, name, images), before)[:, rows]
        offset = refit(conv, _input_of(new, name, images), aim, ring=int(name == _STEM))
        if conv.bias is not None:
            conv.bias.copy_(before.get_parameter("bias") + offset)
            continue
        norm = _norm(name)
        state = old.get_submodule(norm).state_dict()
        state = {key: x[rows] if x.dim() else x for key, x in state.items()}
        state["running_mean"] -= offset
        new.get_submodule(norm).load_state_dict(state)
    weights = {name: value.numpy() for name, value in new.state_dict().items()}
    return ModelFile(replace(model.info, architecture=architecture), weights)


def most_telling(maps: Tensor, width: int) -> Tensor:
    """Channels of (B, C, H, W), each the one that explains most of what the earlier ones leave."""
    left = maps.permute(1, 0, 2, 3).flatten(1).cov().double()
    floor, kept = 1e-9 * left.trace(), list[int]()
    for _ in range(width):
        gain = left.square().sum(0) / (left.diag() + floor)
        gain[kept] = -1
        kept.append(best := int(gain.argmax()))
        left = left - left[best].outer(left[best]) / (left[best, best] + floor)
    return torch.tensor(sorted(kept))


def refit(conv: nn.Conv2d, inputs: Tensor, aim: Tensor, ring: int = 0) -> Tensor:
    """Set the kernels, with `ring` zeros on each side. Returns what to add to each output."""
    side, share = conv.kernel_size[0] - 2 * ring, _PATCHES / aim[:, 0].numel()
    xs, ys = [], []
    for image, target in zip(inputs, aim, strict=True):
        patches = functional.unfold(image, side, padding=side // 2, stride=conv.stride)
        drawn = torch.rand(patches.shape[1]) < share
        xs.append(patches.T[drawn])
        ys.append(target.flatten(1).T[drawn])
    x, y = torch.cat(xs), torch.cat(ys)
    fit = least_squares(x - x.mean(0), y - y.mean(0))
    conv.weight.data.copy_(functional.pad(fit.T.unflatten(1, (-1, side, side)), [ring] * 4))
    return y.mean(0) - x.mean(0) @ fit


def _reader(name: str) -> str | None:
    """A layer whose input holds this one's output. Outputs that are added share theirs."""
    stage_readers = {"layer2": "neck.laterals.0", "layer3": "neck.laterals.1"}
    match name.split("."):
        case ["backbone", "body", _, _, "conv1"]:
            return name.replace("conv1", "conv2")
        case ["backbone", "body", stage, *_]:
            return stage_readers.get(stage, "backbone.body.layer2.0.conv1")
        case ["neck", "coarser", _, "0"]:
            return f"{name[:-1]}1"
        case ["neck", *_]:
            return "heads.0.tower.0"
        case ["heads", _, "tower", depth]:
            return "heads.0.tower.1" if depth == "0" else "heads.0.score"
    return None


def _norm(name: str) -> str:
    if not name.startswith("backbone."):
        return f"{name}.norm"
    return name.replace("conv", "bn").replace("downsample.0", "downsample.1")


def _convolved(inputs: Tensor, conv: nn.Module) -> Tensor:
    assert isinstance(conv, nn.Conv2d)
    return functional.conv2d(inputs, conv.weight, None, conv.stride, conv.padding)


class _SeenEnoughError(Exception):
    """The layers after the one that is asked for need not run."""


def _input_of(detector: nn.Module, name: str, images: Tensor) -> Tensor:
    seen: list[Tensor] = []

    def stop(_: nn.Module, inputs: tuple[Tensor]) -> None:
        seen.append(inputs[0])
        raise _SeenEnoughError

    with detector.get_submodule(name).register_forward_pre_hook(stop):
        for batch in images.split(16):
            with suppress(_SeenEnoughError):
                detector(batch)
    return torch.cat(seen)
