"""The 8-bit form of an exported graph."""

import copy
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime import quantization

from wheatdet.export.wide_stem import widen_stem
from wheatdet.quiet import hushed

_WEIGHT_STEPS = 64  # on each side of 0, in ONNX Runtime's reduced range
_IN_FLOAT = re.compile(r"(score|offset)\.weight$|^classifier\.")


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, images: Iterable[np.ndarray]) -> None:
        self._images = iter(images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        image = next(self._images, None)
        return None if image is None else {"images": image[None]}


def quantize(graph: onnx.ModelProto, examples: Iterable[np.ndarray]) -> bytes:
    """Quantise the backbone, neck and towers. The predictors and box arithmetic stay in float."""
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
        onnx.save(_with_balanced_kernels(graph), source)
        with hushed("root"):  # its advice to pre-process is for unoptimised graphs
            quantization.quantize_static(
                source,
                target,
                _Examples(examples),
                op_types_to_quantize=["Conv", "Add", "Relu", "Clip", "MaxPool", "Resize"],
                nodes_to_quantize=_trunk(graph.graph),
                per_channel=True,
                reduce_range=True,  # full 8-bit weights saturate on processors without VNNI
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.1},
            )
        quantized = onnx.load(target)
    widen_stem(quantized.graph)
    return quantized.SerializeToString()


def _with_balanced_kernels(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Round the trunk's weights beforehand, so that each kernel keeps its sum.

    Feature maps are smooth and positive, so errors that add up over a kernel do most of the harm.
    """
    graph = copy.deepcopy(graph)
    trunk = set(_trunk(graph.graph))
    names = {x.input[1] for x in graph.graph.node if x.op_type == "Conv" and x.name in trunk}
    for tensor in graph.graph.initializer:
        if tensor.name in names:
            weights = numpy_helper.to_array(tensor)
            kernels = weights.reshape(*weights.shape[:2], -1).astype(float)
            step = np.abs(kernels).max(axis=(1, 2), keepdims=True).clip(1e-30) / _WEIGHT_STEPS
            whole, rest = np.divmod(kernels / step, 1)
            rank = (-rest).argsort(axis=2).argsort(axis=2)
            rounded = (whole + (rank < rest.sum(axis=2, keepdims=True).round())) * step
            balanced = rounded.reshape(weights.shape).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(balanced, tensor.name))
    return graph


def _trunk(graph: onnx.GraphProto) -> list[str]:
    """The nodes from the first convolution up to, but without, the dense head's predictors."""
    inside: set[str] = set()
    names: list[str] = []
    for node in graph.node:
        is_conv = node.op_type == "Conv"
        if node.op_type in ("Shape", "MaxRoiPool") or (is_conv and _IN_FLOAT.search(node.input[1])):
            continue
        if (is_conv and not names) or inside.intersection(node.input):
            inside.update(node.output)
            names.append(node.name)
    return names
