"""Putting typed overrides into Hydra's grammar, so that paths need no second layer of quotes."""

import re

from hydra.core.override_parser.types import Quote, QuotedString

from wheatdet.errors import UserError
from wheatdet.settings.files import config_groups

# Free text, which Hydra's grammar would refuse (Données, a=b) or change (2024_06).
_TEXT_KEY = re.compile(r"data\.(extra\.\w+\.)?(root|head_class)|run_dir|resume|init|teacher")
_HYDRA_FOLDERS = ("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir")


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def for_hydra(override: str, sweeping: bool = False) -> str:
    written, equals, value = override.partition("=")
    if override.startswith("~"):
        return override
    if not equals:
        raise UserError(f"{override!r} is not an override. Write key=value, as in data.root=PATH.")
    if (key := key_of(override)) in config_groups():
        return override.lstrip("+")
    if key in _HYDRA_FOLDERS:  # these keep their interpolations
        return f"{written}={_quoted(unquoted(value))}"
    if key == "data.classes" and (names := re.fullmatch(r"""\[([^][\'"]+)\]""", value)):
        return f"{written}=[{','.join(literal(x.strip()) for x in names[1].split(','))}]"
    if not _TEXT_KEY.fullmatch(key):
        return override
    several = sweeping and key != "run_dir" and value[:1] not in ("'", '"')
    texts = value.split(",") if several else [value]
    return f"{written}={','.join(x if x == 'null' else literal(unquoted(x)) for x in texts)}"


def literal(text: str) -> str:
    return _quoted(re.sub(r"(\\*)\$\{", r"\1\1\\${", text))


def unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
