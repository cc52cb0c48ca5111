"""The page's requests, each passed on to a job or a view."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from wheatdet import __version__
from wheatdet.app import files, previews, trial, wording, work
from wheatdet.app.forms import path_of
from wheatdet.app.requests import Body, Browse, Edit, Form, Name, Place, Reverse
from wheatdet.app.worker import FieldError
from wheatdet.app.workspace import OpenCount, Workspace
from wheatdet.errors import UserError
from wheatdet.results.migrations.opening import holds_count

Values = dict[str, Any]

_PAGE_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def start_page(space: Workspace) -> Values:
    counts = [
        _status(space, x) | {"time": f"{datetime.fromtimestamp(x.changed_at):%Y-%m-%d %H:%M}"}
        for x in space.earlier()
    ]
    given = space.open(space.folder).id if space.folder and holds_count(space.folder) else None
    return {
        "counts": counts,
        "given": given,
        "folder": space.folder and str(space.folder),
        "version": __version__,
    }


def open_results(space: Workspace, body: Place) -> Values:
    if not ((root := path_of(body.path)) and holds_count(root)):
        raise UserError(f"{body.path} holds no count. Choose the folder with counts.csv in it.")
    space.recent.remember((opened := space.open(root)).root)
    return _status(space, opened)


def rename(space: Workspace, id: str, body: Name) -> Values:
    space.recent.change(space.count(id).root, name=body.name.strip())
    return status(space, id)


def forget(space: Workspace, id: str) -> Values:
    space.recent.change(space.count(id).root, hidden=True)
    return {}


def sample(space: Workspace) -> Values:
    return _result_of(space.run(work.sample, space.home / "sample"))


def preview_count(space: Workspace, body: Form) -> Values:
    return _result_of(space.run(previews.count, body))


def count(space: Workspace, body: Form) -> Values:
    if not (out := path_of(body.out)):
        raise FieldError("Say where the results go.", "out")
    (opened := space.open(out)).start(work.count, body)
    space.recent.remember(opened.root)
    return _status(space, opened)


def status(space: Workspace, id: str) -> Values:
    return _status(space, space.count(id))


def overview(space: Workspace, id: str) -> Values:
    opened = space.count(id)
    stamp, views = opened.stamp, opened.views
    space.recent.remember(opened.root)
    return views.overview() | {
        "stamp": stamp,
        "downloads": list(trial.downloads(opened.root)),
        "table_error": opened.rebuild and opened.rebuild.status.get("error"),
        "notices": trial.notices(views.results),
        "learning": trial.learning(views.results),
    }


def genotypes(space: Workspace, id: str) -> list[Values]:
    return space.count(id).views.genotypes()


def settings(space: Workspace, id: str) -> Values:
    return trial.settings(space.count(id).views.results)


def preview(space: Workspace, id: str, job: str, body: Form) -> Values:
    own = {"update": previews.update, "settings": previews.settings}[job]
    return _result_of(space.run(own, space.count(id).root, body))


def start_job(space: Workspace, id: str, job: str, body: Form) -> Values:
    opened = space.count(id)
    if job in ("update", "settings"):
        opened.start(work.update if job == "update" else work.settings, opened.root, body)
    else:
        opened.start({"calibrate": work.calibrate, "export": work.export}[job], opened.root)
    return _status(space, opened)


def stop(space: Workspace, id: str) -> Values:
    if job := space.count(id).job:
        job.stop()
    return status(space, id)


def view(space: Workspace, id: str, key: str) -> Values:
    return space.count(id).views.view(key)


def edit(space: Workspace, id: str, key: str, body: Edit) -> Values:
    changed = (opened := space.count(id)).views.edit(key, body)
    opened.rebuild_soon()
    return changed


def reverse(space: Workspace, id: str, body: Reverse) -> Values:
    changed = (opened := space.count(id)).views.reverse(body.number)
    opened.rebuild_soon()
    return changed


def tile(space: Workspace, id: str, key: str, halvings: int, column: int, row: int) -> Response:
    data = space.count(id).views.tile(key, halvings, column, row)
    cached = {"Cache-Control": "private, max-age=3600"}  # the key changes with the picture
    return Response(data, media_type="image/jpeg", headers=cached)


def walk(space: Workspace, id: str, key: str) -> Values:
    return space.count(id).views.walk(key)


def tables(space: Workspace, id: str) -> Values:
    """Asked before a download, which could not show a refusal."""
    space.count(id).rebuild_now()
    return {}


def download(space: Workspace, id: str, name: str) -> Response:
    (opened := space.count(id)).rebuild_now()
    if not (path := trial.downloads(opened.root).get(name)):
        return Response("There is no such file among the results.", 404)
    if name.endswith(".html"):
        return FileResponse(path, headers={"Content-Security-Policy": _PAGE_POLICY})
    return FileResponse(path, filename=name.replace("/", "_"))


def _status(space: Workspace, opened: OpenCount) -> Values:
    job = opened.job.status if opened.job else None
    running = bool(job and job["state"] == "running")  # then the records are not read
    return {
        "id": opened.id,
        "name": space.recent.name_of(opened.root),
        "path": str(opened.root),
        "finished": not running and holds_count(opened.root) and opened.has_results,
        "started": holds_count(opened.root),
        "stamp": opened.stamp,
        "job": job,
    }


def _result_of(status: Values) -> Values:
    if status["state"] != "done":
        raise FieldError(status.get("error", "It was stopped."), status.get("field") or "")
    return status["result"]


def _route(
    method: str, path: str, handler: Callable[..., Any], body: type[Body] | None = None
) -> Route:
    """The handler gets the path's parameters by name, and a `body` of that type."""

    async def endpoint(request: Request) -> Response:
        values = dict(request.path_params)
        try:
            values |= {"body": msgspec.convert(await request.json(), body)} if body else {}
        except (ValueError, msgspec.ValidationError) as error:
            return _json({"error": f"wheatdet cannot read this request: {error}"}, 400)
        answer = await run_in_threadpool(handler, request.app.state.space, **values)
        return answer if isinstance(answer, Response) else _json(answer)

    return Route(f"/api/{path}", endpoint, methods=[method])


def refusal(_: Request, error: Exception) -> Response:
    message = wording.refusal(error) or repr(error)
    return _json({"error": message, "field": getattr(error, "field", None)}, 400)


def _json(values: Values, status: int = 200) -> Response:
    """As ASCII, because a file's name need not be valid Unicode."""
    return Response(
        json.dumps(values, separators=(",", ":")), status, media_type="application/json"
    )


ROUTES = [
    _route("GET", "start", start_page),
    _route("POST", "browse", files.browse, Browse),
    _route("POST", "suggest", files.suggest, Form),
    _route("POST", "batch", files.new_batch),
    Route("/api/upload", files.upload, methods=["PUT"]),
    _route("POST", "dropped", files.sort_batch, Name),
    _route("POST", "sample", sample),
    _route("POST", "preview", preview_count, Form),
    _route("POST", "count", count, Form),
    _route("POST", "open", open_results, Place),
    _route("GET", "results/{id}", status),
    _route("POST", "results/{id}/name", rename, Name),
    _route("POST", "results/{id}/forget", forget),
    _route("GET", "results/{id}/overview", overview),
    _route("GET", "results/{id}/genotypes", genotypes),
    _route("GET", "results/{id}/settings", settings),
    _route("POST", "results/{id}/previews/{job}", preview, Form),
    _route("POST", "results/{id}/jobs/{job}", start_job, Form),
    _route("POST", "results/{id}/stop", stop),
    _route("POST", "results/{id}/tables", tables),
    _route("GET", "results/{id}/files/{name:path}", download),
    _route("POST", "results/{id}/reverse", reverse, Reverse),
    _route("GET", "results/{id}/pictures/{key}", view),
    _route("GET", "results/{id}/pictures/{key}/walk", walk),
    _route("POST", "results/{id}/pictures/{key}", edit, Edit),
    _route("GET", "results/{id}/pictures/{key}/{halvings:int}/{column:int}/{row:int}", tile),
]
