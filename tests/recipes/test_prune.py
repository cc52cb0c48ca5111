import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import wheatdet
from recipes.prune import least_squares, most_telling, pruned, refit
from tests.helpers import field, write_dataset
from wheatdet.data.labels.formats import read_dataset
from wheatdet.models.build import load_detector
from wheatdet.models.model_file import read_model

WIDTHS = {
    "layer1": 48, "layer1.0": 48, "layer1.1": 40,
    "layer2": 96, "layer2.0": 64, "layer2.1": 64,
    "layer3": 128, "layer3.0": 96, "layer3.1": 64,
}  # fmt: skip


def test_least_squares_is_numpy_s():
    torch.manual_seed(0)
    x, y = torch.randn(200, 6), torch.randn(200, 3)
    expected = np.linalg.lstsq(x.numpy(), y.numpy())[0]
    np.testing.assert_allclose(least_squares(x, y), expected, atol=1e-4)


def test_channels_that_others_repeat_go_without_loss():
    torch.manual_seed(0)
    sources = [0, 1, 0, 2, 1, 3]
    gains = torch.tensor([9, 1, 8, 0.3, -2, 1]).view(1, 6, 1, 1)
    fitted_on, new = (torch.randn(8, 4, 20, 20)[:, sources] * gains for _ in range(2))
    wide, narrow = nn.Conv2d(6, 5, 3, padding=1), nn.Conv2d(4, 5, 3, padding=1, bias=False)
    kept = most_telling(fitted_on, 4)
    assert sorted(sources[x] for x in kept) == [0, 1, 2, 3]  # not the four strongest
    with torch.no_grad():
        offset = refit(narrow, fitted_on[:, kept], wide(fitted_on))
        error = narrow(new[:, kept]) + offset.view(5, 1, 1) - wide(new)
    assert error.norm() < 0.002 * wide(new).norm()


@torch.no_grad()
def test_a_refitted_stem_errs_far_less_than_a_cropped_one():
    torch.manual_seed(0)
    fitted_on, new = (functional.avg_pool2d(torch.randn(8, 3, 96, 96), 9, 1) for _ in range(2))
    full, refitted, cropped = (nn.Conv2d(3, 4, 7, 2, 3, bias=False) for _ in range(3))
    cropped.weight.copy_(functional.pad(full.weight[..., 1:-1, 1:-1], [1] * 4))
    refit(refitted, fitted_on, full(fitted_on), ring=1)
    assert torch.equal(refitted.weight != 0, cropped.weight != 0)
    errors = [(x(new) - full(new)).square().mean() for x in (refitted, cropped)]
    assert errors[0] < errors[1] / 2


def test_a_pruned_model_saves_loads_and_counts(tmp_path, monkeypatch):
    train = read_dataset(write_dataset(tmp_path, side=512, heads=(12,), train=12)).images
    pruned(read_model(), train, WIDTHS, 64).save(path := tmp_path / "narrow.safetensors")
    detector = load_detector(read_model(path))
    for name, width in WIDTHS.items():
        conv = f"{name}.conv1" if "." in name else f"{name}.1.conv2"
        assert detector.backbone.body.get_submodule(conv).weight.shape[0] == width
    image, boxes = field(seed=99)
    assert wheatdet.load(path).count(image).count == pytest.approx(len(boxes), abs=1)

    monkeypatch.setattr("wheatdet.models.model_file.FORMAT_VERSION", 2)  # as in 0.2.0
    with pytest.raises(wheatdet.UserError, match="Upgrade wheatdet to open it"):
        read_model(path)


@torch.no_grad()
def test_a_file_with_only_a_block_s_inner_width_keeps_its_format_and_meaning(tmp_path):
    """Cutting channels out of a block, as 0.2.0 did, is the same as not reading them."""
    model, block = replace(read_model(), graph=None), "backbone.body.layer2.1"
    cut = {
        name: x[:100] if name.startswith((f"{block}.conv1", f"{block}.bn1")) and x.ndim else x
        for name, x in model.weights.items()
    }
    cut[f"{block}.conv2.weight"] = cut[f"{block}.conv2.weight"][:, :100]
    architecture = replace(model.info.architecture, block_widths={"layer2.1": 100})
    info = replace(model.info, architecture=architecture, rule={}, limits={})
    assert json.loads(info.to_json())["format_version"] == 2
    replace(model, info=info, weights=cut).save(tmp_path / "model.safetensors")

    whole, images = load_detector(model), torch.tensor(np.asarray(field((128, 128), 2)[0]))[None]
    whole.get_submodule(f"{block}.conv2").weight[:, 100:] = 0
    ours = load_detector(read_model(tmp_path)).dense(images).logits
    torch.testing.assert_close(ours, whole.dense(images).logits, atol=1e-4, rtol=0)
