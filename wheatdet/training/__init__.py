"""Training with Lightning and Hydra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wheatdet.training.datamodule import DetectorDataModule
    from wheatdet.training.module import DetectorModule

__all__ = ["DetectorDataModule", "DetectorModule"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that a wrong override is reported before Lightning loads."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{name.removeprefix('Detector').lower()}"), name)
