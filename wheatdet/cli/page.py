"""wheatdet app"""

from pathlib import Path


def app(folder: Path | None = None, /, *, port: int = 0, no_browser: bool = False) -> None:
    """Count, check and correct in a page on this computer.

    Args:
        folder: Photos to count, results to open, or a folder that holds either.
        port: The port to listen on. By default, any that is free.
        no_browser: Only print the address.
    """
    from wheatdet.app.server import serve

    serve(folder, port, not no_browser)
