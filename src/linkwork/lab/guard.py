"""Keep other sites out. Every page in the browser can send a request to loopback, or rebind its own name to it."""

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

MOST_BYTES = 10_000


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


class Guard:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._hosts = app, [f"127.0.0.1:{port}", f"localhost:{port}"]
        self._hosts += ["127.0.0.1", "localhost"] * (port == 80)

    def _objection(self, method: str, headers: Headers) -> Response | None:
        host, length = headers.get("host"), headers.get("content-length", "")
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(403, f"the lab answers only its own page, at http://{self._hosts[0]}/")
        if method != "POST":
            return None
        if headers.get("content-type", "").partition(";")[0] != "application/json":
            return refusal(415, "a request must be application/json.")
        if "transfer-encoding" in headers or not length.isdecimal() or int(length) > MOST_BYTES:
            return refusal(413, f"a request must state its length, of up to {MOST_BYTES:,} bytes.")
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._objection(scope["method"], Headers(scope=scope)) or self._app)(scope, receive, send)
