"""Serving the page and the API to their owner, and to no one else."""

from __future__ import annotations

import base64
import hashlib
import json
import secrets
import socket
from importlib.resources import files
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from .._errors import RefusedError
from .._message import Message
from .api import LARGEST_BODY, Api, refusal
from .images import IMAGE_HEADERS

STATIC = Path(str(files(__package__) / "static"))
# Not left to `mimetypes`, which on Windows believes the registry.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_OWN_FILES = "script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'"
_NO_WAY_OUT = "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; {_OWN_FILES}; {_NO_WAY_OUT}",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LOCKED_OUT = "Open the address that `rewind ui` printed, with its token."


class Site:
    def __init__(self, api: Api, port: int) -> None:
        self._api = api
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        # Browsers share cookies between ports, so each server needs a name of its own.
        self._cookie_name = f"rewind-{port}"
        self._cookie = secrets.token_urlsafe(32)
        self._token = secrets.token_urlsafe(32)
        self._single_tokens: set[str] = set()
        self._assets = {
            path.relative_to(STATIC).as_posix(): path for path in STATIC.rglob("*") if path.suffix in _TYPES
        }
        self.address = f"http://{self._hosts[0]}/?token={self._token}"

    def address_for_one_visit(self) -> str:
        """An address that works once. It goes on a browser's command line, which other users can read."""
        token = secrets.token_urlsafe(32)
        self._single_tokens.add(token)
        return f"http://{self._hosts[0]}/?token={token}"

    def serve(self, listener: socket.socket) -> None:
        methods = ["GET", "POST", "PUT", "PATCH", "DELETE"]
        routes = [
            Route("/api/{route:path}", self._answer, methods=methods),
            Route("/{name:path}", self._asset),
        ]
        app = Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=self._guard)])
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            lifespan="off",
        )
        uvicorn.Server(config).run([listener])

    async def _guard(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = self._refuse_or_admit(request) or await call_next(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)  # an image and the locked page have stricter policies
        return response

    def _refuse_or_admit(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if self._is_foreign(request):
            message = Message(
                "foreign-request", "This request comes from another site, or names another host."
            )
            return _refuse(403, message, _LOCKED_OUT)
        if (request.method, path) == ("GET", "/") and self._take_token(request.query_params.get("token")):
            response = RedirectResponse("/", 303)
            response.set_cookie(self._cookie_name, self._cookie, httponly=True, samesite="strict")
            return response
        if _matches(request.cookies.get(self._cookie_name), self._cookie):
            return None
        if path.startswith("/api/"):
            return _refuse(401, Message("not-signed-in", "You are not signed in."), _LOCKED_OUT)
        return _locked_page() if path == "/" else PlainTextResponse(_LOCKED_OUT, 401)

    def _is_foreign(self, request: Request) -> bool:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return True
        own_origin = f"http://{host}"
        if request.headers.get("origin", own_origin) != own_origin:
            return True
        # Another site may link to the front page, and to nothing else.
        is_from_other_site = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        return is_from_other_site and request.scope["path"] != "/"

    def _take_token(self, given: str | None) -> bool:
        used = {token for token in self._single_tokens if _matches(given, token)}
        self._single_tokens -= used
        return bool(used) or _matches(given, self._token)

    async def _answer(self, request: Request) -> Response:
        if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
            return _too_large()
        body = b""
        async for part in request.stream():
            body += part
            if len(body) > LARGEST_BODY:
                return _too_large()
        query = request.scope["query_string"].decode("utf-8", "surrogateescape")
        route = request.path_params["route"]
        status, document = await run_in_threadpool(self._api.answer, request.method, route, query, body)
        if (route, status) == ("image", 200):
            return Response(base64.b64decode(document["base64"]), 200, IMAGE_HEADERS, document["media_type"])
        return _json(status, document)

    def _asset(self, request: Request) -> Response:
        path = self._assets.get(request.path_params["name"] or "index.html")
        if not path:
            return PlainTextResponse("There is no such page.", 404)
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix])


def _locked_page() -> Response:
    """No asset is served without the cookie, so its one script is in the page, and allowed by its hash."""
    script = (STATIC / "locked.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = (
        (STATIC / "locked.html")
        .read_text("utf-8")
        .replace("<!-- locked.js -->", f"<script>{script}</script>")
    )
    policy = f"default-src 'none'; script-src 'sha256-{digest}'; connect-src 'self'; {_NO_WAY_OUT}"
    return HTMLResponse(page, 401, {"Content-Security-Policy": policy})


def _matches(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode("utf-8", "replace"), secret.encode())


def _too_large() -> Response:
    message = Message("body-too-large", "The body is larger than 1 MiB.")
    response = _refuse(413, message, "Choose fewer paths, or use `skip`.")
    response.headers["Connection"] = "close"  # the rest of the body is never read
    return response


def _refuse(status: int, message: Message, hint: str) -> Response:
    return _json(status, refusal(RefusedError(message, hint)))


def _json(status: int, document: Any) -> Response:
    return Response(json.dumps(document), status, media_type="application/json")
