"""Hydra's config loader, made to say which settings are the user's and which are wheatdet's."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.default_element import GroupDefault
from hydra.core.override_parser.types import OverrideType
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from wheatdet.errors import UserError
from wheatdet.plugins import named_plugins
from wheatdet.settings.files import config_folder
from wheatdet.settings.rules import Config, flatten

_USERS_PROVIDERS = ("command-line", "hydra.searchpath")
# Defaults that no file in configs/hydra can give, because Hydra's own are merged after it.
_USUAL: Config = {"hydra.output_subdir": None}  # a run writes config.yaml and run.json itself
_OPTUNA: Config = {"hydra.sweeper.direction": "maximize", "hydra.sweeper.max_failure_rate": 1.0}
# Settings that have Python import something, and the stock values that a file may give them.
_IMPORTS = re.compile(
    r"plugins|hydra\.(.*\.(_target_|custom_search_space|class|\(\))"
    r"|job\.env_set\.(WHEATDET_PLUGINS|PYTHON\w*)|sweeper\.params\.\+*(plugins|hydra\b.*))"
)
_STOCK = re.compile(
    r"hydra_plugins\.\w+\.\w+\.\w+(Launcher|Sweeper)|(hydra\.experimental\.callbacks"
    r"|hydra\._internal\.core_plugins\.\w+|optuna\.samplers|logging|logging\.handlers)\.[A-Z]\w+"
)


class Loader(ConfigLoaderImpl):
    """Adds `hydra.runtime.given`: the keys of each of the user's files, and then the typed ones.

    `folders` are searched before wheatdet's configs, and those before Hydra's.
    """

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        version.setbase("1.3")
        setup_globals()
        search_path = create_config_search_path(None)
        search_path.prepend("main", f"file://{config_folder()}")
        for folder in folders:
            if not folder.is_dir():
                raise UserError(f"The config folder {folder} does not exist.")
            search_path.prepend(_USERS_PROVIDERS[0], f"file://{folder.absolute()}")
        super().__init__(search_path)

    def load_configuration(self, *arguments: Any, **options: Any) -> DictConfig:
        self._files: list[set[str]] = []
        try:
            composed = super().load_configuration(*arguments, **options)
        except RecursionError as error:
            raise UserError(
                "A config has itself among its defaults. One of yours takes the place of "
                "wheatdet's with the same name, so give it another name."
            ) from error
        optuna = str(OmegaConf.select(composed, "hydra.sweeper._target_")).endswith("OptunaSweeper")
        usual = _USUAL | (_OPTUNA if optuna else {})
        for key in usual.keys() - self._typed.union(*self._files):
            OmegaConf.update(composed, key, usual[key])
        with open_dict(composed.hydra.runtime):
            composed.hydra.runtime.given = [
                sorted(x for x in keys if not re.match(r"hydra\b", x))
                for keys in (*self._files, self._typed)
            ]
        return composed

    def _parse_overrides_and_create_caching_repo(
        self, config_name: str | None, overrides: list[str]
    ) -> Any:
        parsed, repo = super()._parse_overrides_and_create_caching_repo(None, overrides)
        self._typed: set[str] = set()
        self._plugins = named_plugins()
        for override in parsed:
            key, value = override.key_or_group, override.value()
            if key == "plugins":
                self._plugins += re.findall(r"[\w.]+", str(override.input_line).partition("=")[2])
            self._typed |= {key, *flatten({key: value})}
        if config_name and (primary := repo.load_config(config_name)):
            for place in OmegaConf.select(primary.config, "hydra.searchpath") or []:
                if str(place).startswith("pkg://"):  # which imports the package
                    self._refuse_unnamed("hydra.searchpath", re.split(r"/+", place)[1], config_name)
        self._process_config_searchpath(config_name, parsed, repo)
        for override in parsed:
            group = repo.group_exists(override.key_or_group) and type(override.value()) is not dict
            if not (group or override.is_delete() or override.is_hydra_override()):
                override.type = OverrideType.FORCE_ADD  # `validate` refuses better than Hydra does
        return parsed, repo

    def _load_single_config(self, default: Any, repo: Any) -> ConfigResult:
        loaded = super()._load_single_config(default, repo)
        settings = flatten(cast(Config, OmegaConf.to_container(loaded.config)))
        if not loaded.provider.startswith(_USERS_PROVIDERS):
            self._files = [keys - settings.keys() for keys in self._files]
            return loaded
        for key in filter(_IMPORTS.fullmatch, settings):
            for name in re.findall(r"[\w.]+", str(settings[key] or "")):
                self._refuse_unnamed(key, name, default.config_path)
        choices = [x for x in loaded.defaults_list or [] if isinstance(x, GroupDefault)]
        groups = [str(x.group).lstrip("/") for x in choices if x.is_override()]
        self._files.append({*settings, *groups})
        return loaded

    def _refuse_unnamed(self, key: str, name: str, file: str) -> None:
        is_class = key.endswith(("_target_", "custom_search_space", "class", "()"))
        module = name.rpartition(".")[0] if is_class else name
        if module not in self._plugins and not (is_class and _STOCK.fullmatch(name)):
            raise UserError(
                f"The config {file} names {name} in {key}, and a file alone never imports code. If "
                f"you trust it, add plugins=[{module}] to the command, or set WHEATDET_PLUGINS."
            )


@contextmanager
def refusing() -> Iterator[None]:
    """Turn Hydra's errors into one message."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        said = str(error) or str(error.__cause__)
        if isinstance(error.__cause__, OmegaConfBaseException) and str(error):
            said += f"\n{str(error.__cause__).splitlines()[0]}"
        reason = re.split(r"\n+(?:Config search path|See https)", said)[0]
        reason = reason.replace("--multirun", "-m")
        raise UserError(f"Wrong override: {reason}\n`wheatdet train --help` lists them.") from error
