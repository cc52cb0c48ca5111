"""Instantiating the swappable parts, from wheatdet or from plugins that the user named."""

from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from wheatdet.errors import UserError
from wheatdet.plugins import import_plugin

_OWN_MODULES = ("wheatdet.models.matchers", "wheatdet.models.losses", "wheatdet.data.augment")


def build_component(config: dict[str, Any], plugins: list[str]) -> Any:
    """A resumed run's config comes from a file, so only classes of trusted modules may be named."""
    _check_targets(config, {*_OWN_MODULES, *plugins})
    try:
        return instantiate(config, _convert_="all")
    except InstantiationException as error:
        raise UserError(f"Cannot build {config['_target_']}: {error.__cause__}") from error


def _check_targets(node: Any, trusted: set[str]) -> None:
    if isinstance(node, str) and "${" in node:
        raise UserError(f"The setting {node!r} holds an unresolved interpolation.")
    if isinstance(node, dict) and "_target_" in node:
        module, _, name = str(node["_target_"]).rpartition(".")
        if module not in trusted:
            raise UserError(
                f"{node['_target_']} is not part of wheatdet. If you trust its code, "
                f"add plugins=[{module}] to the command."
            )
        defined_in = getattr(getattr(import_plugin(module), name, None), "__module__", "")
        if defined_in.partition(".")[0] != module.partition(".")[0] or (
            module in _OWN_MODULES and defined_in != module
        ):
            raise UserError(f"{module} does not define {name}.")
    if isinstance(node, dict | list | tuple):
        for child in node.values() if isinstance(node, dict) else node:
            _check_targets(child, trusted)
