"""Rendering self-contained pages. Users' text is escaped, and the page can load nothing."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from wheatdet import __version__


@dataclass(frozen=True)
class Figure:
    url: str
    title: str
    caption: str
    flagged: bool = False


def render(template: str, **values: Any) -> bytes:
    page = _environment().get_template(template).render(version=__version__, **values)
    return page.encode(errors="backslashreplace")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = lambda x, style=".3f": "n/a" if x is None else format(x, style)
    return environment
