"""Serving the page, on the loopback address alone."""

import mimetypes
import secrets
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from wheatdet.app.guard import Guard
from wheatdet.app.routes import ROUTES, refusal
from wheatdet.app.workspace import Workspace
from wheatdet.errors import UserError


def serve(folder: Path | None, port: int, open_browser: bool) -> None:
    if folder and not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise UserError(
            f"Port {port} cannot be used. Leave out --port to take a free one."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    address = f"http://127.0.0.1:{port}/?token={token}"
    print(f"wheatdet is running. Keep this window open; Ctrl-C ends it.\n{address}", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    app = Guard(_make_app(Workspace(folder)), token, port)
    config = uvicorn.Config(
        app, log_level="warning", ws="none", proxy_headers=False, timeout_graceful_shutdown=2
    )
    uvicorn.Server(config).run([listener])


def _make_app(space: Workspace) -> Starlette:
    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        await run_in_threadpool(space.close)

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain
    page = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    refused = (UserError, OSError, KeyError, ModuleNotFoundError)
    app = Starlette(
        routes=[*ROUTES, page],
        exception_handlers=dict.fromkeys(refused, refusal),
        lifespan=lifespan,
    )
    app.state.space = space
    return app
