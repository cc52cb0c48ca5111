"""Where the configs are."""

from pathlib import Path


def config_folder() -> Path:
    """A wheel holds them inside the package; a checkout has them beside it."""
    package = Path(__file__).resolve().parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def config_groups(*own_folders: Path) -> dict[str, list[str]]:
    files = [x for folder in (config_folder(), *own_folders) for x in folder.glob("*/*.yaml")]
    return {
        group: sorted({x.stem for x in files if x.parent.name == group})
        for group in sorted({x.parent.name for x in files})
    }
