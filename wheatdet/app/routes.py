"""The page's requests, each passed on to a job or a view."""

import json
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from wheatdet import __version__
from wheatdet.app import files, work
from wheatdet.app.worker import FieldError
from wheatdet.app.workspace import OpenCount, Workspace
from wheatdet.errors import UserError, explain
from wheatdet.jobs.adapting.learn import ENOUGH_TO_FINE_TUNE
from wheatdet.results.count_results import Published
from wheatdet.results.migrations.opening import holds_count

Values = dict[str, Any]

_DOWNLOADS = ("results*.xlsx", "*.csv", "report*.html", "results*.gpkg", "breedbase/*.csv")
_PAGE_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def start_page(space: Workspace, _: Values) -> Values:
    counts = [
        _status(x) | {"time": f"{datetime.fromtimestamp(x.changed_at):%Y-%m-%d %H:%M}"}
        for x in space.earlier()
    ]
    given = next((x["id"] for x in counts if x["path"] == str(space.folder)), None)
    return {
        "counts": counts,
        "given": given,
        "folder": space.folder and str(space.folder),
        "version": __version__,
    }


def open_results(space: Workspace, values: Values) -> Values:
    if not holds_count(root := Path(values["path"]).expanduser()):
        raise UserError(f"{root} holds no count. Choose the folder with counts.csv in it.")
    return _status(space.open(root))


def preview(space: Workspace, form: Values) -> Values:
    return _result_of(space.run(work.preview, form))


def sample(space: Workspace, _: Values) -> Values:
    return _result_of(space.run(work.sample, space.home / "sample"))


def count(space: Workspace, form: Values) -> Values:
    opened = space.open(Path(form["out"].strip().strip('"')))
    opened.start(work.count, form | {"out": str(opened.root)})
    return _status(opened)


def status(space: Workspace, values: Values) -> Values:
    return _status(_count(space, values))


def overview(space: Workspace, values: Values) -> Values:
    opened = _count(space, values)
    notes = opened.rebuild.status if opened.rebuild else {}
    return opened.views.overview() | {
        "downloads": _downloads(opened.root),
        "table_notes": notes.get("result") or [*filter(None, [notes.get("error")])],
        "fine_tune_from": ENOUGH_TO_FINE_TUNE,
        "can_fine_tune": work.can_fine_tune(),
    }


def start_job(space: Workspace, values: Values) -> Values:
    opened = _count(space, values)
    if values["job"] == "stop" and opened.job:
        opened.job.stop()
        return _status(opened)
    jobs: dict[str, tuple[Any, ...]] = {
        "resume": (work.resume,),
        "recount": (work.recount, values.get("model")),
        "layout": (work.tables, values.get("plots")),
        "learn": (work.learn, bool(values.get("fine_tune"))),
        "export": (work.export,),
    }
    job, *arguments = jobs[values["job"]]
    opened.start(job, opened.root, *arguments)
    return _status(opened)


def view(space: Workspace, values: Values) -> Values:
    return _count(space, values).views.view(values["key"])


def edit(space: Workspace, values: Values) -> Values:
    opened = _count(space, values)
    changed = opened.views.edit(values["key"], values["change"])
    opened.rebuild_soon()
    return changed


def tile(space: Workspace, values: Values) -> Response:
    place = (values[x] for x in ("key", "halvings", "column", "row"))
    cached = {"Cache-Control": "private, max-age=3600"}  # the key changes with the picture
    return Response(
        _count(space, values).views.tile(*place), media_type="image/jpeg", headers=cached
    )


def download(space: Workspace, values: Values) -> Response:
    opened, name = _count(space, values), values["name"]
    opened.rebuild_now()
    if name not in _downloads(opened.root):
        return Response("There is no such file among the results.", 404)
    beside = Published.read(opened.root).beside.get(name)  # the user has edited the table itself
    path = opened.root / (beside if beside and beside in _downloads(opened.root) else name)
    if name.endswith(".html"):
        return FileResponse(path, headers={"Content-Security-Policy": _PAGE_POLICY})
    return FileResponse(path, filename=name.replace("/", "_"))


def _downloads(root: Path) -> list[str]:
    found = (x for pattern in _DOWNLOADS for x in sorted(root.glob(pattern)))
    return [x.relative_to(root).as_posix() for x in found if x.resolve() == x and x.name[0] != "."]


def _count(space: Workspace, values: Values) -> OpenCount:
    if values["id"] not in space.counts:
        space.earlier()
    if values["id"] not in space.counts:
        raise UserError("These results are not open. Open them from the start page.")
    return space.counts[values["id"]]


def _status(opened: OpenCount) -> Values:
    job = opened.job.status if opened.job else None
    place = {"id": opened.id, "name": opened.root.name, "path": str(opened.root)}
    return place | {
        "finished": opened.has_results,
        "started": holds_count(opened.root),
        "job": job,
    }


def _result_of(status: Values) -> Values:
    if status["state"] != "done":
        raise FieldError(status.get("error", "It was stopped."), status.get("field") or "")
    return status["result"]


def _route(path: str, method: str, handler: Callable[[Workspace, Values], Any]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            values = (await request.json() if method == "POST" else {}) | request.path_params
        except (ValueError, TypeError):
            return Response("The request is not a JSON object.", 400)
        answer = await run_in_threadpool(handler, request.app.state.space, values)
        return answer if isinstance(answer, Response) else _json(answer)

    return Route(f"/api/{path}", endpoint, methods=[method])


def refusal(_: Request, error: Exception) -> Response:
    return _json(
        {"error": explain(error) or repr(error), "field": getattr(error, "field", None)}, 400
    )


def _json(values: Values, status: int = 200) -> Response:
    """As ASCII, because a file's name need not be valid Unicode."""
    return Response(
        json.dumps(values, separators=(",", ":")), status, media_type="application/json"
    )


ROUTES = [
    _route("start", "GET", start_page),
    _route("browse", "POST", files.browse),
    _route("suggest", "POST", files.suggest_out),
    _route("batch", "POST", files.new_batch),
    Route("/api/upload", files.upload, methods=["PUT"]),
    _route("sample", "POST", sample),
    _route("preview", "POST", preview),
    _route("count", "POST", count),
    _route("open", "POST", open_results),
    _route("results/{id}", "GET", status),
    _route("results/{id}/overview", "GET", overview),
    _route("results/{id}/jobs/{job}", "POST", start_job),
    _route("results/{id}/files/{name:path}", "GET", download),
    _route("results/{id}/pictures/{key}", "GET", view),
    _route("results/{id}/pictures/{key}", "POST", edit),
    _route("results/{id}/pictures/{key}/{halvings:int}/{column:int}/{row:int}", "GET", tile),
]
