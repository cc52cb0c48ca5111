"""The exception that means "fix the call or the input", as opposed to a bug."""

import platform
import sys


class UserError(Exception):
    """A wrong call or unusable input. The command line prints the message and exits with 2.

    Where the message names an option, a `code` and its `values` let the page use words of its own.
    """

    def __init__(self, message: str, code: str = "", *values: object) -> None:
        super().__init__(message)
        self.code, self.values = code, values


class DamageError(UserError):
    """Stored results are damaged. Only a count that starts again can go on from them."""


_EXTRAS = {
    "geo": ("rasterio", "geopandas", "shapely", "pyproj", "pyogrio"),
    "app": ("starlette", "uvicorn"),
}
# pip leaves these out where torch has no wheel. The download without Python lacks the others too.
_TRAINING = "torch torchvision timm lightning hydra omegaconf albumentations onnx onnxscript"
_NOT_BUNDLED = "faster_coco_eval wheatdet.training"
_WITHOUT_TORCH = {("darwin", "x86_64"): "Intel Macs", ("win32", "ARM64"): "Windows on Arm"}


def explain(error: Exception) -> str | None:
    """The message for a failure that the user can mend; None for a fault of wheatdet's."""
    if isinstance(error, ModuleNotFoundError):
        package = str(error.name).partition(".")[0]
        for extra, modules in _EXTRAS.items():
            if package in modules:
                return f'This needs the extra "{extra}". In the checkout: pip install ".[{extra}]"'
        computers = _WITHOUT_TORCH.get((sys.platform, platform.machine()))
        if computers and package in _TRAINING.split():
            return (
                f"This needs PyTorch, which is not made for {computers}. Counting, reports, the "
                "page and calibration work here, with the bundled model or any packed one. Do the "
                "rest on another computer."
            )
        if package in _TRAINING.split() or error.name in _NOT_BUNDLED.split():
            return (
                f"This needs the Python package, with {package}. "
                'In a checkout: pip install ".[app,geo]"'
            )
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    return str(error) if isinstance(error, UserError) else None
