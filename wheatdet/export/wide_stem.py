"""A quicker form of a ResNet's first convolution in an 8-bit graph, with the same result.

ONNX Runtime's fast kernel takes input channels in fours, and an image has three. So four pixels of
a row are read as one of twelve channels, and each step makes two output pixels. Both changes are
free in the channels-last layout. The image's width must then be a multiple of four.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

_STEM = {"kernel_shape": [7, 7], "strides": [2, 2], "pads": [3, 3, 3, 3], "dilations": [1, 1]}
_WIDE = {"kernel_shape": [7, 3], "strides": [2, 1], "pads": [3, 1, 3, 1], "dilations": [1, 1]}


def widen_stem(graph: onnx.GraphProto) -> None:
    """Changes nothing if the graph starts with another kind of convolution."""
    conv = next(node for node in graph.node if node.op_type == "Conv")
    settings = {x.name: x for x in conv.attribute if x.name in _STEM}
    if {name: list(x.ints) for name, x in settings.items()} != _STEM:
        return
    for name, setting in settings.items():
        setting.ints[:] = _WIDE[name]

    makers = {name: node for node in graph.node for name in node.output}
    pixels, *constants = (makers[name] for name in conv.input)
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    for tensor in (tensors[name] for node in constants for name in node.input):
        values = numpy_helper.to_array(tensor)
        wide = _wide_kernels(values) if values.ndim == 4 else np.tile(values, 2)
        tensor.CopyFrom(numpy_helper.from_array(wide, tensor.name))

    result = next(node for node in graph.node if conv.output[0] in node.input)
    _regroup(graph, makers[pixels.input[0]], 12)
    _regroup(graph, result, tensors[constants[0].input[0]].dims[0] // 2)
    del graph.value_info[:]  # some shapes have changed, and ONNX Runtime infers them anyway


def _wide_kernels(kernels: np.ndarray) -> np.ndarray:
    """From (outputs, 3, 7, 7) to (2 * outputs, 12, 7, 3)."""
    shifted = [np.pad(kernels, [(0, 0)] * 3 + [(left, 5 - left)]) for left in (1, 3)]
    by_cell = np.concatenate(shifted).reshape(-1, 3, 7, 3, 4)
    return by_cell.transpose(0, 4, 1, 2, 3).reshape(-1, 12, 7, 3)


def _regroup(graph: onnx.GraphProto, node: onnx.NodeProto, channels: int) -> None:
    """Cut each row of the node's output into pixels of this many channels."""
    name = node.output[0]
    own, rows, shape, cut = (f"{name}_{part}" for part in ("own", "rows", "shape", "cut"))
    node.output[0] = own
    graph.initializer.append(numpy_helper.from_array(np.array([0, 0, -1, channels]), shape))
    after = list(graph.node).index(node) + 1
    graph.node.insert(after, helper.make_node("Transpose", [own], [rows], perm=[0, 2, 3, 1]))
    graph.node.insert(after + 1, helper.make_node("Reshape", [rows, shape], [cut]))
    graph.node.insert(after + 2, helper.make_node("Transpose", [cut], [name], perm=[0, 3, 1, 2]))
