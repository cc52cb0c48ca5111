"""A quicker form of a ResNet's first convolution in an 8-bit graph, with the same result.

ONNX Runtime's fast kernel takes input channels in fours, and an image has three. So four pixels of
a row are read as one of twelve channels, and each step makes two output pixels. Both changes are
free in the channels-last layout. The image's width must then be a multiple of four.

A kernel that was pruned to 5 x 5 loses its ring of zeros here, and half of its cost.
"""

import math

import numpy as np
import onnx
from onnx import helper, numpy_helper

_STEM = {"kernel_shape": [7, 7], "strides": [2, 2], "pads": [3, 3, 3, 3], "dilations": [1, 1]}


def widen_stem(graph: onnx.GraphProto) -> None:
    """Changes nothing if the graph starts with another kind of convolution."""
    conv = next(node for node in graph.node if node.op_type == "Conv")
    settings = {x.name: x for x in conv.attribute if x.name in _STEM}
    if {name: list(x.ints) for name, x in settings.items()} != _STEM:
        return

    makers = {name: node for node in graph.node for name in node.output}
    pixels, *constants = (makers[name] for name in conv.input)
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    kernels = numpy_helper.to_array(tensors[constants[0].input[0]])
    if np.count_nonzero(middle := kernels[..., 1:-1, 1:-1]) == np.count_nonzero(kernels):
        kernels = middle
    wide = _wide_kernels(kernels)
    for tensor in (tensors[name] for node in constants for name in node.input):
        values = numpy_helper.to_array(tensor)
        values = wide if values.ndim == 4 else np.tile(values, 2)
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))

    rows, cells = wide.shape[2:]
    reach = rows // 2
    settings["kernel_shape"].ints[:] = rows, cells
    settings["strides"].ints[:] = 2, 1
    settings["pads"].ints[:] = reach, 0, reach, 0
    result = next(node for node in graph.node if conv.output[0] in node.input)
    _regroup(graph, makers[pixels.input[0]], 12, margins=(reach, 4 * (cells - 1) - reach))
    _regroup(graph, result, len(kernels))
    del graph.value_info[:]  # some shapes have changed, and ONNX Runtime infers them anyway


def _wide_kernels(kernels: np.ndarray) -> np.ndarray:
    """From (outputs, 3, side, side) to (2 * outputs, 12, side, cells)."""
    side = kernels.shape[-1]
    cells = math.ceil((side + 2) / 4)
    shifted = [np.pad(kernels, [(0, 0)] * 3 + [(left, 4 * cells - side - left)]) for left in (0, 2)]
    by_cell = np.concatenate(shifted).reshape(-1, 3, side, cells, 4)
    return by_cell.transpose(0, 4, 1, 2, 3).reshape(-1, 12, side, cells)


def _regroup(
    graph: onnx.GraphProto, node: onnx.NodeProto, channels: int, margins: tuple[int, int] = (0, 0)
) -> None:
    """Pad each row of a quantiser's output with its zero, and cut it into pixels of `channels`."""
    name, zero = node.output[0], node.input[2]
    own, rows, pads, padded, shape, cut = (
        f"{name}_{part}" for part in ("own", "rows", "pads", "padded", "shape", "cut")
    )
    node.output[0] = own
    constants = {pads: [0, 0, margins[0], 0, 0, 0, margins[1], 0], shape: [0, 0, -1, channels]}
    graph.initializer.extend(numpy_helper.from_array(np.array(y), x) for x, y in constants.items())
    steps = (
        helper.make_node("Transpose", [own], [rows], perm=[0, 2, 3, 1]),
        helper.make_node("Pad", [rows, pads, zero], [padded]),
        helper.make_node("Reshape", [padded, shape], [cut]),
        helper.make_node("Transpose", [cut], [name], perm=[0, 3, 1, 2]),
    )
    for index, step in enumerate(steps, list(graph.node).index(node) + 1):
        graph.node.insert(index, step)
