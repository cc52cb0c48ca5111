"""wheatdet export and wheatdet pack"""

from pathlib import Path

from wheatdet.cli import options
from wheatdet.files import refuse_to_overwrite


def export(*, out: Path, model: options.Model = None, overwrite: options.Overwrite = False) -> None:
    """Write a model as one ONNX file, for any batch and image size.

    Args:
        out: The .onnx file to write.
    """
    refuse_to_overwrite([out], overwrite)
    from wheatdet.files import replacing
    from wheatdet.models.model_file import read_model
    from wheatdet.models.onnx_export import export_graph

    graph = export_graph(read_model(model))
    with replacing(out) as partial:
        partial.write_bytes(graph.SerializeToString())
    print(f"Wrote {out}")


def pack(
    *,
    data: Path,
    out: Path,
    model: options.Model = None,
    head_class: options.HeadClass = None,
    format: options.Format = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Make a trained model count several times faster on a CPU, as the bundled one does.

    Adds a graph for ONNX Runtime to the model file: 8-bit if that costs at most 0.005 WDA and
    0.5% of the count on the validation images, else float32.

    Args:
        data: The data set that the model was trained on.
        out: The .safetensors file to write.
    """
    refuse_to_overwrite([out], overwrite)
    from wheatdet.jobs.pack import pack_model
    from wheatdet.models.model_file import read_model

    packed = pack_model(read_model(model), data, head_class, format)
    packed.save(out)
    check = packed.info.provenance["packed"]
    print(
        f"On validation, 8 bits change WDA by {check['wda_change']:+.4f} and the count by "
        f"{check['count_change']:+.2%}. Wrote {out} with the {check['graph']} graph."
    )
