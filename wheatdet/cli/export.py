"""wheatdet export and wheatdet pack"""

from pathlib import Path

from wheatdet.cli import options


def export(*, out: Path, model: options.Model = None, overwrite: options.Overwrite = False) -> None:
    """Write a model as one ONNX file, for any batch and image size.

    Args:
        out: The .onnx file to write.
    """
    from wheatdet.models.model_file import locate_model, read_model
    from wheatdet.outputs.folder import OutputFolder

    folder = OutputFolder.for_file(out, [locate_model(model)], overwrite)
    options.require_suffix(out, ".onnx")
    from wheatdet.jobs.export import counting_graph

    with folder:
        folder.write(out.name, counting_graph(read_model(model)))
    print(f"Wrote {out}", *folder.notes, sep="\n")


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
    from wheatdet.jobs.pack import describe_packing, images_for_packing, pack_model
    from wheatdet.models.model_file import locate_model, read_model
    from wheatdet.outputs.folder import OutputFolder

    source = read_model(model)
    train, val, files = images_for_packing(source, data, head_class, format)
    folder = OutputFolder.for_file(out, [locate_model(model), *files], overwrite)
    options.require_suffix(out, ".safetensors")
    with folder:
        packed = pack_model(source, train, val)
        folder.write(out.name, packed.to_bytes())
    print(describe_packing(packed), f"Wrote {out}", *folder.notes, sep="\n")
