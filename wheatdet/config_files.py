"""Where the Hydra configs are. It is apart from `training` so that `--help` imports little."""

from pathlib import Path


def config_folder() -> Path:
    """A wheel holds them inside the package; a checkout has them beside it."""
    package = Path(__file__).resolve().parent
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def config_groups() -> dict[str, list[str]]:
    return {
        group.name: sorted(path.stem for path in group.glob("*.yaml"))
        for group in sorted(config_folder().iterdir())
        if any(group.glob("*.yaml"))
    }
