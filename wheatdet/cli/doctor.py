"""wheatdet doctor"""

import platform
from importlib import metadata

from wheatdet import __version__
from wheatdet.errors import explain

_LIBRARIES = "torch torchvision timm lightning hydra-core albumentations onnxruntime pillow numpy"
_OPTIONAL = "onnx onnxscript starlette uvicorn rasterio geopandas shapely"


def doctor() -> int:
    """Show versions, devices and kernels. Builds the kernels and checks them."""
    from wheatdet.counting.engines import make_engine
    from wheatdet.models.model_file import read_model

    print(f"wheatdet {__version__}, Python {platform.python_version()}, {platform.platform()}")
    for name in f"{_LIBRARIES} {_OPTIONAL}".split():
        found = next(iter(metadata.distributions(name=name)), None)
        print(f"  {name:16}{found.version if found else 'not installed'}")
    print(f"The bundled model counts with: {make_engine(read_model()).name}")
    try:
        return int(not (_check_devices() & _torchvision_loads()))
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        print(f"Training is not available. {explain(error)}")
        return 0


def _check_devices() -> bool:
    import torch

    from wheatdet.devices import usable_cores
    from wheatdet.ops import kernels

    devices = {"cpu": f"{usable_cores()} cores, {torch.backends.cpu.get_cpu_capability()}"}
    for index in range(torch.cuda.device_count()):
        devices[f"cuda:{index}"] = torch.cuda.get_device_name(index)
    if torch.backends.mps.is_available():
        devices["mps"] = "Apple GPU"
    healthy = True
    for name, description in devices.items():
        print(f"Device {name}: {description}")
        try:
            chosen = kernels.kernels_for(torch.device(name))
            agrees = kernels.agrees_with_reference(chosen, torch.device(name))
            verdict = "matches the reference" if agrees else "DIFFERS from the reference"
            print(f"  roi_pool: {chosen.description}; {verdict}")
        except RuntimeError as error:
            agrees = False
            print(f"  roi_pool: {error}")
        healthy &= agrees
    return healthy


def _torchvision_loads() -> bool:
    try:
        import torchvision  # noqa: F401
    except (RuntimeError, OSError) as error:
        print(f"Training and export will fail: torchvision does not load ({error}).")
        print("Install torch and torchvision again, together and from the same index.")
        return False
    return True
