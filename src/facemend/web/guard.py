"""Keeps other sites out. A browser will carry any page's requests to loopback, so listening there isn't enough."""

import re

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for the sake of SSH tunnels
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),  # or a deleted face would live on in the browser's cache
]


def _objection(scope: Scope) -> str | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not _OUR_HOST.fullmatch(host):  # a name that someone else's DNS points at this machine
        return "facemend answers only at 127.0.0.1 and localhost"
    follows_link = scope["method"] == "GET" and scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not follows_link
    if foreign or headers.get("origin", f"http://{host}") != f"http://{host}":
        return "facemend takes no requests from other sites"
    return None


def guarded(app: ASGIApp) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        objection = _objection(scope) if scope["type"] == "http" else None
        await (JSONResponse({"error": objection}, 403) if objection else app)(scope, receive, send_with_headers)

    return guard
