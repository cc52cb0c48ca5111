"""Turning what a user typed into Hydra overrides."""

import re

from hydra.core.override_parser.types import Quote, QuotedString

from wheatdet.errors import UserError

# Free text, which Hydra's grammar would refuse (Données, a=b) or change (2024_06).
TEXT_KEYS = {"data.root", "data.head_class", "run_dir", "resume", "init"}


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def for_hydra(override: str) -> str:
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        raise UserError(f"{override!r} is not an override. Write key=value, as in data.root=PATH.")
    if key_of(override) in TEXT_KEYS and value != "null":
        if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
            value = value[1:-1]
        value = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
        return f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    return f"++{override}" if key.startswith("trainer.") else override
