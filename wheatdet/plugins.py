"""Importing the user's own modules. Only the user names them: a file never does."""

import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from wheatdet.errors import UserError

_VARIABLE = "WHEATDET_PLUGINS"


def named_plugins() -> list[str]:
    return os.environ.get(_VARIABLE, "").replace(",", " ").split()


def add_plugins(modules: Sequence[str]) -> None:
    """For this process and those that it starts."""
    os.environ[_VARIABLE] = " ".join(dict.fromkeys([*named_plugins(), *modules]))


@contextmanager
def using_plugins(modules: Sequence[str]) -> Iterator[None]:
    """A later run in this process must name them again."""
    before = " ".join(named_plugins())
    add_plugins(modules)
    try:
        yield
    finally:
        os.environ[_VARIABLE] = before


def import_plugin(module: str) -> ModuleType:
    if module in named_plugins() and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(f"Cannot import the plugin {module}: {error}.") from error
