"""The server. It works only when a page asks, so a tab that is closed or hidden costs nothing."""

import contextlib
import logging
import secrets
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from dataclasses import dataclass, field

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from linkwork.errors import InputError, LinkworkError, unknown
from linkwork.lab import front_end, orders
from linkwork.lab.guard import Guard, refusal
from linkwork.lab.session import Session
from linkwork.lab.views import View, example_views, views
from linkwork.scenario.loading import Scenario

# The sessions that may be open, the seconds after which a silent one may lose its place, and its requests at once.
MOST_SESSIONS, _IDLE, MOST_AT_ONCE = 16, 60, 4
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "content-security-policy": "default-src 'self'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


@dataclass
class _Queue:
    """The work of one session, so that a flood on one leaves the others live."""

    waiting: int = 0
    used: float = field(default_factory=time.monotonic)

    async def do(self, work: Callable[[], dict[str, object] | bytes]) -> Response:
        if self.waiting >= MOST_AT_ONCE:
            return refusal(429, f"there are {MOST_AT_ONCE} requests under way already. Wait for their answers.")
        self.waiting, self.used = self.waiting + 1, time.monotonic()
        try:
            answer = await run_in_threadpool(work)
        finally:
            self.waiting -= 1
        if isinstance(answer, bytes):
            return Response(answer, media_type="application/octet-stream")
        return JSONResponse(answer)


class Lab:
    def __init__(self, offered: dict[str, View]) -> None:
        self._listed, self._examples = offered, example_views()
        self._views = offered | self._examples
        self._opening = _Queue()
        self._sessions = dict[str, tuple[Session, _Queue]]()
        self._files = {
            path.relative_to(front_end.FOLDER).as_posix(): (path.read_bytes(), _TYPES[path.suffix])
            for path in front_end.FOLDER.rglob("*")
            if path.suffix in _TYPES
        }
        # So that the browser need not find each import in turn.
        self._preload = {
            "link": ", ".join(f"</{name}>; rel=modulepreload" for name in front_end.modules_of("served.js"))
        }

    def app(self) -> Starlette:
        routes = [
            Route("/views", lambda _: _labels(self._listed)),
            Route("/examples", lambda _: _labels(self._examples)),
            Route("/sessions", self._open, methods=["POST"]),
            Route("/sessions/{key}", self._order, methods=["POST"]),
            Route("/{name:path}", self._file),
        ]
        refused = (ValidationError, LinkworkError, ClientDisconnect)
        return Starlette(routes=routes, exception_handlers=dict.fromkeys(refused, _refuse))

    async def _file(self, request: Request) -> Response:
        if found := self._files.get((name := request.path_params["name"]) or "index.html"):
            return Response(found[0], media_type=found[1], headers=_HEADERS if name else _HEADERS | self._preload)
        return refusal(404, "the lab has no such file.")

    async def _open(self, request: Request) -> Response:
        if (name := orders.Open.model_validate_json(await request.body()).view) not in self._views:
            raise unknown("view", name, self._views)
        if len(self._sessions) >= MOST_SESSIONS:
            key, (_, queue) = min(dict(self._sessions).items(), key=lambda each: each[1][1].used)
            if time.monotonic() - queue.used < _IDLE:
                return refusal(429, f"{MOST_SESSIONS} views are open, which is the limit. Close a tab.")
            del self._sessions[key]

        def opened() -> dict[str, object]:
            session, key = self._views[name].open(), secrets.token_hex(16)
            self._sessions[key] = session, _Queue()
            return {"key": key, "description": session.description()}

        return await self._opening.do(opened)

    async def _order(self, request: Request) -> Response:
        order = orders.ORDER.validate_json(await request.body())
        key = request.path_params["key"]
        if key not in self._sessions:
            return refusal(410, "this view has been closed. Load the page again.")
        if order.do == "close":
            del self._sessions[key]
            return JSONResponse({})
        session, queue = self._sessions[key]
        return await queue.do(lambda: session.answer(order))


def _labels(offered: dict[str, View]) -> Response:
    return JSONResponse({name: view.label for name, view in offered.items()})


def _refuse(request: Request, error: Exception) -> Response:
    if not isinstance(error, ValidationError):
        return refusal(422, str(error))
    first = error.errors()[0]
    return refusal(400, f"the request is malformed: {'.'.join(map(str, first['loc'])):.100} {first['msg']:.300}")


def _warm_up(view: View) -> None:
    """Compile the map while the browser starts."""
    with contextlib.suppress(LinkworkError):  # The page is told when it asks.
        view.open().answer(orders.Strip(do="strip", x=0, y=0, width=6, size=32, first=0))


def serve(scenario: Scenario | None, port: int, *, browser: bool) -> None:
    offered = views(scenario)
    if "own" in offered:
        offered["own"].open()  # If it cannot run, say so here and not on the page.
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"port {port} is busy, or not allowed ({error.strerror}). Choose another with --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or else each small answer waits for 40 ms.
    port = listener.getsockname()[1]
    address = f"http://127.0.0.1:{port}/"
    sys.setswitchinterval(0.0005)  # Each small answer waits for several turns while another thread is at work.
    threading.Thread(target=_warm_up, args=[offered["map"]], daemon=True).start()
    print(f"The lab is at {address} Ctrl-C stops it.", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    app = Guard(Lab(offered).app(), port)
    config = uvicorn.Config(app, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)
    # The requests that Ctrl-C cuts short are no errors.
    logging.getLogger("uvicorn.error").addFilter(lambda _: not server.should_exit)
    server.run([listener])
