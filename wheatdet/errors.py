"""The exception that means "fix the call or the input", as opposed to a bug."""


class UserError(Exception):
    """A wrong call or unusable input. The command line prints the message and exits with 2."""


_EXTRAS = {
    "geo": ("rasterio", "geopandas", "shapely", "pyproj", "pyogrio"),
    "onnx": ("onnx", "onnxscript"),
    "app": ("starlette", "uvicorn"),
}


def explain(error: Exception) -> str | None:
    """The message for a failure that the user can mend; None for a fault of wheatdet's."""
    if isinstance(error, ModuleNotFoundError):
        for extra, modules in _EXTRAS.items():
            if str(error.name).partition(".")[0] in modules:
                return f'This needs the extra "{extra}". In the checkout: pip install ".[{extra}]"'
        if error.name in (
            "torch",
            "lightning",
            "hydra",
            "scipy",
            "matplotlib",
            "wheatdet.training",
        ):
            return 'This needs the Python package. In a checkout: pip install ".[app,geo,onnx]"'
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    return str(error) if isinstance(error, UserError) else None
