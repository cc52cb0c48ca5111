from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from tests.helpers import field
from wheatdet.export import quantize
from wheatdet.models.architecture import SecondStage
from wheatdet.models.build import build_detector, load_detector
from wheatdet.models.model_file import ModelFile, read_model


def with_second_stage(model):
    torch.manual_seed(0)
    architecture = replace(model.info.architecture, second_stage=SecondStage(3, 16))
    fresh = {name: x.numpy() for name, x in build_detector(architecture).state_dict().items()}
    return ModelFile(replace(model.info, architecture=architecture), fresh | model.weights)


@pytest.mark.parametrize("two_stages", [False, True])
def test_onnx_runtime_gives_torch_s_boxes(cli, demo_model, tmp_path, two_stages):
    model = with_second_stage(read_model(demo_model)) if two_stages else read_model(demo_model)
    model.save(tmp_path / "model.safetensors")
    cli("export", "--model", tmp_path, "--out", tmp_path / "x.onnx")
    assert b"site-packages" not in (tmp_path / "x.onnx").read_bytes()
    session = onnxruntime.InferenceSession(tmp_path / "x.onnx")
    facts = session.get_modelmeta().custom_metadata_map
    assert float(facts["threshold"]) == model.info.thresholds["count"]
    assert float(facts["scale"]) == model.info.scale

    def view(size, heads):
        return np.asarray(field(size, heads)[0].reduce(2))

    batches = [
        np.stack([view((512, 384), heads) for heads in (9, 0, 5)]),
        view((330, 602), 8)[None],
        np.full((1, 64, 96, 3), (74, 56, 40), np.uint8),
    ]
    found = []
    for images in batches:
        with torch.no_grad():
            expected = load_detector(model)(torch.tensor(images))
        for ours, theirs in zip(session.run(None, {"images": images}), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=2e-3)
        found.append(len(expected[0]))
    assert found[0] >= 10 and found[2] == 0


def test_packing_keeps_the_counts(cli, demo, demo_model, tmp_path):
    replace(read_model(demo_model), graph=None).save(tmp_path / "model.safetensors")
    cli("pack", "--model", tmp_path, "--data", demo, "--out", tmp_path / "packed.safetensors")
    packed = read_model(tmp_path / "packed.safetensors")
    record = packed.info.provenance["packed"]
    faithful = record["wda_change"] >= -0.005 and abs(record["count_change"]) <= 0.005
    assert (b"QuantizeLinear" in packed.graph) == faithful
    assert abs(record["count_change"]) < 0.05


@pytest.mark.parametrize(("ring", "shape"), [(0, [16, 12, 7, 3]), (1, [16, 12, 5, 2])])
def test_the_wide_stem_changes_no_value(monkeypatch, ring, shape):
    rng = np.random.default_rng(0)
    graph = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18]>
        stem (float[1, H, W, 3] images) => (float[1, 8, R, C] features) {
            [turn] planes = Transpose <perm = [0, 3, 1, 2]> (images)
            [conv] sums = Conv <kernel_shape = [7, 7], strides = [2, 2], pads = [3, 3, 3, 3],
                dilations = [1, 1]> (planes, kernels, bias)
            [relu] features = Relu (sums)
        }""")
    middle = rng.standard_normal((8, 3, 7 - 2 * ring, 7 - 2 * ring), np.float32)
    kernels = np.pad(middle, [(0, 0), (0, 0), (ring, ring), (ring, ring)])
    for name, values in (("kernels", kernels), ("bias", rng.standard_normal(8, np.float32))):
        graph.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    image = rng.standard_normal((21, 36, 3), np.float32)
    wide = quantize.quantize(graph, [image])
    monkeypatch.setattr(quantize, "widen_stem", lambda _: None)
    plain = quantize.quantize(graph, [image])
    ours, theirs = (
        onnxruntime.InferenceSession(x).run(None, {"images": image[None]})[0] for x in (wide, plain)
    )
    assert shape in [x.dims for x in onnx.load_from_string(wide).graph.initializer]
    assert theirs.std() > 1 and np.array_equal(ours, theirs)
