"""Detect and count wheat heads: `wheatdet.load().count("plot.jpg").count`."""

import os
from typing import TYPE_CHECKING, Any

from wheatdet.errors import UserError

if TYPE_CHECKING:
    from wheatdet.api import load, report

# The libraries read these as they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")

__version__ = "0.3.0"
__all__ = ["UserError", "load", "report"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so `wheatdet.ops` needs torch alone and `--help` is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'wheatdet' has no attribute {name!r}")
    from wheatdet import api

    return getattr(api, name)
