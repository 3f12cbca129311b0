"""What the page can ask. The query's `path` names a take or a result, and `with` holds JSON."""

import json
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Mount, Route

from kinevox.app import library, uploads
from kinevox.app.downloads import Downloads, ExportRequest, formats
from kinevox.app.folder import Folder, Outside
from kinevox.app.history import Edit
from kinevox.app.review import Reviews
from kinevox.app.runs import RunOptions, Runs
from kinevox.app.stills import jpegs
from kinevox.core.errors import KinevoxError
from kinevox.report.packing import pack
from kinevox.report.page import page, scripts
from kinevox.runner.autocalibration import open_footage

Value = TypeVar("Value")

_WEB = Path(__file__).with_name("web")
_STATUSES: dict[type, int] = {Outside: 403, uploads.TooLarge: 413}


class Routes:
    """Starlette gives each plain method a thread. One answers with JSON, or with packed bytes."""

    def __init__(self, folder: Folder, runs: Runs, reviews: Reviews, downloads: Downloads) -> None:
        self._folder, self._runs, self._reviews, self._downloads = folder, runs, reviews, downloads
        self._scripts = scripts(_WEB)
        addresses = {name: f"./scripts/{name}" for name in self._scripts}
        self._page = page(_WEB / "app.html", "kinevox", addresses, "'self'")

    def application(self, token: str) -> Starlette:
        reading = [self.takes, self.admit, self.status, self.poster, self.motion, self.gait]
        reading += [self.frame, self.exporting]
        changing = [self.run, self.stop, self.edit, self.undo, self.redo, self.export, self.cancel]
        routes = [
            Route("/", self._index),
            Route("/scripts/{name:path}", self._script),
            Route("/file/{key}/{number:int}", self._file),
            Route("/upload", self._upload, methods=["POST"]),
            *(_route(method, "GET") for method in reading),
            *(_route(method, "POST") for method in changing),
        ]
        handlers: Any = {KinevoxError: self._refusal, Exception: self._refusal}
        return Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers)

    def takes(self, _: Request) -> Any:
        """A run's result is listed with its take, and not by itself."""
        found = {self._folder.name(item.path): item for item in library.items(self._folder)}
        runs = {name: self._runs.status(name) for name in found}
        owned = {run["result"] for run in runs.values() if run["state"] == "done"}
        listed = [
            {"path": name, "kind": item.kind, "cameras": item.cameras, "run": runs[name]}
            for name, item in found.items()
            if name not in owned
        ]
        return {"folder": self._folder.root.name, "limitGb": uploads.LIMIT_GB, "items": listed}

    def admit(self, request: Request) -> None:
        """Asked before an upload, as a browser reads no answer until it has sent everything."""
        uploads.check(self._folder, _given(request, list[uploads.DroppedFile]))

    def status(self, request: Request) -> Any:
        path = self._folder.find(_name(request))
        return self._runs.status(_name(request)) | {"title": path.name}

    def poster(self, request: Request) -> bytes:
        """A take's first frame, and what is known of it before a run."""
        take = self._runs.take(_name(request), _given(request, RunOptions))
        recording, _ = open_footage(take.opener)
        header = {
            "cameras": recording.rig.names,
            "count": recording.count(),
            "fps": None if recording.fps_assumed else recording.fps,
            "calibrated": "lenses" not in recording.rig.unknown,
        }
        if recording.size_mismatch:  # which only the run can mend
            return pack(header, {})
        with closing(recording.frames(images=True)) as frames:
            first = next(frames, None)
        return pack(header, jpegs(first, recording.rig.cameras) if first else {})

    def run(self, request: Request) -> None:
        self._runs.start(_name(request), _given(request, RunOptions))

    def stop(self, request: Request) -> None:
        self._runs.stop(_name(request))

    def motion(self, request: Request) -> bytes:
        runs = [run for run in [*self._runs.records.values()] if run.result == _name(request)]
        return self._reviews.of(_name(request)).motion(
            take=runs[0].take if runs else None,
            warnings=runs[0].warnings if runs else [],
            formats=formats(),
        )

    def gait(self, request: Request) -> Any:
        return self._reviews.of(_name(request)).view.gait()

    def frame(self, request: Request) -> bytes:
        return self._reviews.of(_name(request)).frame(_given(request, int))

    def edit(self, request: Request) -> None:
        review = self._reviews.of(_name(request))
        with review.lock:
            review.history.add(_given(request, Edit))

    def undo(self, request: Request) -> None:
        review = self._reviews.of(_name(request))
        with review.lock:
            review.history.undo()

    def redo(self, request: Request) -> None:
        review = self._reviews.of(_name(request))
        with review.lock:
            review.history.redo()

    def export(self, request: Request) -> Any:
        review = self._reviews.of(_name(request))
        return self._downloads.write(review, _given(request, ExportRequest))

    def exporting(self, _: Request) -> Any:
        return self._downloads.progress

    def cancel(self, _: Request) -> None:
        self._downloads.cancel()

    def _index(self, _: Request) -> Response:
        policy = f"{self._page.policy}; frame-ancestors 'none'"
        return HTMLResponse(self._page.text, headers={"Content-Security-Policy": policy})

    def _script(self, request: Request) -> Response:
        text = self._scripts.get(request.path_params["name"])
        return Response(text, 200 if text else 404, media_type="text/javascript")

    def _file(self, request: Request) -> Response:
        path = self._downloads.file(**request.path_params)
        name = path.name.encode(errors="replace").decode()
        return FileResponse(path, filename=name, media_type="application/octet-stream")

    async def _upload(self, request: Request) -> Response:
        files = _given(request, list[uploads.DroppedFile])
        upload = uploads.Upload(self._folder, files)
        if request.headers.get("content-length") != str(sum(file.size for file in files)):
            raise KinevoxError("The upload's length is not that of its files. Drop them again.")
        with upload:
            try:
                async for data in request.stream():
                    await run_in_threadpool(upload.write, data)
            except ClientDisconnect:
                return Response(status_code=400)
            return _answer(self._folder.name(await run_in_threadpool(upload.finish)))

    def _refusal(self, _: Request, error: Exception) -> Response:
        message, status = str(error), _STATUSES.get(type(error), 400)
        if not isinstance(error, KinevoxError):
            message = f"Unexpected {type(error).__name__}: {error}. The terminal has its traceback."
            status = 500
        response = _answer({"error": self._folder.shortened(message)}, status)
        response.headers["Connection"] = "close"  # so that no more of an upload is read
        return response


def _route(method: Callable[[Request], Any], verb: str) -> Route:
    return Route(f"/{method.__name__}", lambda request: _answer(method(request)), methods=[verb])


def _answer(value: Any, status: int = 200) -> Response:
    if isinstance(value, bytes):
        return Response(value, status, media_type="application/octet-stream")
    return Response(json.dumps(value, allow_nan=False), status, media_type="application/json")


def _name(request: Request) -> str:
    return request.query_params.get("path", "")


def _given(request: Request, kind: type[Value]) -> Value:
    try:
        return TypeAdapter(kind).validate_json(request.query_params.get("with", "{}"))
    except ValidationError as error:
        first = error.errors()[0]
        where = " ".join(map(str, first["loc"])) or "request"
        raise KinevoxError(f"The {where} is not valid. {first['msg']}.") from error
