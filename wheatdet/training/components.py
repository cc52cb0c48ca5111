"""Instantiating the swappable parts: wheatdet's, stock ones, or plugins that the user named."""

import inspect
from typing import Any

from hydra.utils import instantiate

from wheatdet.errors import UserError
from wheatdet.plugins import import_plugin, named_plugins
from wheatdet.settings.rules import Config, refuse_unknown

_TRUSTED = {
    *(f"wheatdet.models.{name}" for name in ("matchers", "losses", "muon", "schedules")),
    *("wheatdet.data.augment", "wheatdet.training.callbacks", "torch.optim.lr_scheduler"),
    *("lightning.pytorch.callbacks", "lightning.pytorch.loggers", "torch.optim", "timm.optim"),
    "albumentations",
}


def build(key: str, config: Any, *arguments: Any, **where_taken: Any) -> Any:
    """Build the part at `key`, with those of `where_taken` that it takes and has no value for."""
    if not isinstance(config, dict) or not config.get("_target_"):
        raise UserError(f"Wrong override: {key} needs a _target_, the class to build.")
    _check_targets(key, config)
    parameters = inspect.signature(_class_named(config["_target_"])).parameters
    taken = {x: value for x, value in where_taken.items() if x in parameters and x not in config}
    try:
        return instantiate(config, _convert_="all", _partial_=True)(*arguments, **taken)
    except Exception as error:  # each library has errors of its own
        raise UserError(f"Cannot build {key}, {config['_target_']}: {error}") from error


def with_defaults(usual: Config, given: Config | None) -> Config:
    """A part that names another class shares no argument with the usual one."""
    given = given or {}
    return given if given.get("_target_", usual["_target_"]) != usual["_target_"] else usual | given


def _class_named(target: str) -> Any:
    """A config may come from a file, so only what a trusted module itself defines may be named."""
    module, _, name = str(target).rpartition(".")
    if module not in {*_TRUSTED, *named_plugins()}:
        raise UserError(
            f"{target} is not part of wheatdet. If you trust its code, "
            f"add plugins=[{module}] to the command."
        )
    found = getattr(import_plugin(module), name, None)
    home = f"{getattr(found, '__module__', '')}."
    if not home.startswith(f"{module if module in _TRUSTED else module.partition('.')[0]}.") or (
        module in _TRUSTED and not inspect.isclass(found)
    ):
        raise UserError(f"{module} does not define {name}.")
    return found


def _check_targets(key: str, node: Any) -> None:
    if isinstance(node, str) and "${" in node:
        raise UserError(f"The setting {node!r} holds an unresolved interpolation.")
    if isinstance(node, dict) and "_target_" in node:
        parameters = inspect.signature(_class_named(node["_target_"])).parameters
        if all(x.kind != x.VAR_KEYWORD for x in parameters.values()):
            refuse_unknown(node.keys() - {"_target_", "_partial_", "_args_"}, parameters, f"{key}.")
    if isinstance(node, dict | list | tuple):
        for name, child in node.items() if isinstance(node, dict) else enumerate(node):
            _check_targets(f"{key}.{name}", child)
