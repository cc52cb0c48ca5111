"""A detector as one ONNX graph, suppression included."""

import json
from typing import Any

import onnx
import torch
from onnxscript import opset18

from wheatdet.models.build import load_detector
from wheatdet.models.model_file import ModelFile
from wheatdet.quiet import hushed

op: Any = opset18  # its annotations are for scripted functions, not traced ones
_NO_CAP = 2**31 - 1


def export_graph(model: ModelFile, network: torch.nn.Module | None = None) -> onnx.ModelProto:
    """`images` (B, H, W, 3) uint8 RGB gives `boxes` (K, 4), `scores` and `image_index` (K,).

    A model with classes adds `classes` (K,). `network` stands in for the model's own detector.
    """
    detector = network or load_detector(model)
    example = torch.zeros(2, 192, 256, 3, dtype=torch.uint8)
    with hushed("torch.onnx"), torch.no_grad():
        program = torch.onnx.export(
            detector,
            (example,),
            input_names=["images"],
            output_names=[
                "boxes",
                "scores",
                "image_index",
                *(["classes"] if model.info.classes else []),
            ],
            dynamic_shapes=({0: "batch", 1: "height", 2: "width"},),
            opset_version=18,
            custom_translation_table={
                torch.ops.wheatdet.nms_by_image.default: _nms_by_image,
                torch.ops.wheatdet.roi_pool.default: _roi_pool,
            },
            verbose=False,
        )
    assert program
    graph = program.model_proto
    # Stack traces in the nodes would name folders of this machine.
    for part in (graph.graph, *graph.graph.node, *graph.graph.value_info, *graph.graph.initializer):
        del part.metadata_props[:]
    for part in (*graph.graph.input, *graph.graph.output):
        del part.metadata_props[:]
    info = model.info
    facts = {
        "threshold": info.thresholds["count"],
        "threshold_wda": info.thresholds["wda"],
        "scale": info.scale,
        "gsd_mm": info.gsd_mm,
    } | ({"classes": info.classes} if info.classes else {})
    onnx.helper.set_model_props(graph, {name: json.dumps(value) for name, value in facts.items()})
    return graph


def _nms_by_image(boxes: Any, scores: Any, iou: float) -> Any:
    """Each image stands in for a class, and ONNX suppresses within classes."""
    kept = op.NonMaxSuppression(
        op.Unsqueeze(boxes, [0]),
        op.Unsqueeze(scores, [0]),
        op.Constant(value_ints=[_NO_CAP]),
        op.Constant(value_floats=[iou]),
        op.Constant(value_floats=[0.0]),
    )
    return op.Gather(kept, op.Constant(value_int=2), axis=1)


def _roi_pool(
    input: Any, rois: Any, rows: int, columns: int, scale: float, with_argmax: bool = True
) -> tuple[Any, Any]:
    """MaxRoiPool rounds negative corners differently, but proposals are never negative."""
    pooled = op.MaxRoiPool(input, rois, pooled_shape=[rows, columns], spatial_scale=scale)
    return pooled, op.Constant(value_ints=[0])
