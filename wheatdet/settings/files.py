"""Where the configs are."""

from pathlib import Path


def config_folder() -> Path:
    """A wheel holds them inside the package; a checkout has them beside it."""
    package = Path(__file__).resolve().parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def config_groups() -> dict[str, list[str]]:
    return {
        group.name: sorted(path.stem for path in group.glob("*.yaml"))
        for group in sorted(config_folder().iterdir())
        if any(group.glob("*.yaml"))
    }
