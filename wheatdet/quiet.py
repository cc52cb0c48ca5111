"""Hushing a library's advice for one block of work, and no longer."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hushed(*loggers: str, messages: str = "") -> Iterator[None]:
    """`messages` is a pattern; by default every warning. Not for threads: filters are shared."""
    levels = {logger: logger.level for logger in map(logging.getLogger, loggers)}
    try:
        for logger in levels:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", messages)
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
