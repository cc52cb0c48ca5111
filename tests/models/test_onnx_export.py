from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import ImageFilter

from tests.helpers import field
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.data.images.reading import PADDING_COLOUR
from wheatdet.export import quantize
from wheatdet.models.architecture import SecondStage
from wheatdet.models.build import build_detector, load_detector
from wheatdet.models.model_file import ModelFile, read_model


def with_second_stage(model):
    torch.manual_seed(0)
    architecture = replace(model.info.architecture, second_stage=SecondStage(3, 16, 8))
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


def test_the_graph_counts_each_image_of_a_batch_as_count_does(cli, demo_model, tmp_path):
    model = replace(read_model(demo_model), graph=None)
    pictures = [
        np.asarray(field((512, 512), heads, seed)[0].reduce(2).filter(ImageFilter.BoxBlur(blur)))
        for seed, (heads, blur) in enumerate([(14, 0), (0, 0), (20, 2), (20, 3), (25, 6)])
    ]
    thresholds = {"count": 0.65, "wda": 0.8}
    model = replace(model, info=replace(model.info, usual_score=0.85, thresholds=thresholds))
    model.save(tmp_path / "model.safetensors")
    cli("export", "--model", tmp_path, "--out", tmp_path / "x.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "x.onnx")
    facts = session.get_modelmeta().custom_metadata_map

    def counted(threshold):
        counter = HeadCounter(model, threshold, scale=1, device="cpu")
        return [counter.count(Photo(x)).count for x in pictures]

    _, scores, index = session.run(None, {"images": np.stack(pictures)})
    for key, name in (("threshold", "count"), ("threshold_wda", "wda")):
        found = np.bincount(index[scores >= float(facts[key])], minlength=len(pictures))
        assert found.tolist() == counted(name)
    assert counted("count") != counted(thresholds["count"])
    assert scores.min() >= 0.02 and scores.max() <= 1

    # Padding changes the network's scores near the edge, so compare with those that it then gives.
    padded = np.full((1, 512, 512, 3), PADDING_COLOUR, np.uint8)
    padded[0, :256, :256] = pictures[4]
    counter = HeadCounter(model, device="cpu")
    raw = counter.predictor.engine(padded[0])
    expected = len(raw.above(counter.threshold_for(raw, 256**2)))
    assert expected != len(raw.above(counter.threshold_for(raw, 512**2)))
    assert (session.run(["scores"], {"images": padded})[0] >= 0.65).sum() == expected
    soil = np.full((1, 64, 96, 3), (74, 56, 40), np.uint8)
    assert session.run(["scores"], {"images": soil})[0].shape == (0,)


@pytest.mark.parametrize("name", ["m.tflite", "m.safetensors", "m"])
def test_only_onnx_is_written(cli, tmp_path, name):
    assert "Name it m.onnx." in cli("export", "--out", tmp_path / name, status=2)
    assert not list(tmp_path.iterdir())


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
