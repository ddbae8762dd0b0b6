"""Who may talk to the app, and how much they may send."""

import ipaddress
import re
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from drivecap.errors import InputError

UPLOADS = "/api/uploads"
MEGABYTE = 2**20
_MAX_REQUEST_MB = 24
_COOKIE = "drivecap_token"
POLICY_HEADER = "Content-Security-Policy"
# A report holds its own styles, pictures and clips. It may run no script, and ask for nothing.
REPORT_POLICY = (
    "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)
_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    """Tell whether a host name or address reaches only this machine."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def token_for(host: str, given: str | None) -> str | None:
    """Return the token that the server asks for: the given one, a new one, or none on loopback."""
    if given and not re.fullmatch(r"[A-Za-z0-9._~-]{16,}", given):
        raise InputError("A token needs at least 16 characters, from letters, digits and . _ ~ -")
    return given or (None if is_loopback(host) else secrets.token_urlsafe(24))


class Guard:
    """Middleware that refuses other hosts, other sites, missing tokens and large bodies."""

    def __init__(self, app: ASGIApp, token: str | None, max_upload_mb: int, tile_server: str = "") -> None:
        self._app, self._token, self._max_upload_mb = app, token, max_upload_mb
        pictures = f"'self' data: {tile_server}".strip()
        self._policy = f"default-src 'self'; img-src {pictures}; frame-ancestors 'none'"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request at once if it is refused, and pass it on if not."""
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        limit_mb = self._max_upload_mb if scope["path"] == UPLOADS else _MAX_REQUEST_MB
        too_large, received = HTTPException(413, f"The most that can be sent is {limit_mb:,} MB."), 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit_mb * MEGABYTE:
                raise too_large
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault(POLICY_HEADER, self._policy)
            await send(message)

        request = Request(scope)
        early = self._early_answer(request)
        if early is None and int(request.headers.get("content-length", 0)) > limit_mb * MEGABYTE:
            early = _refusal(413, too_large.detail)
        await (early or self._app)(scope, counted, with_headers)

    def _early_answer(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # Another site's name that leads to this machine gets no further. With a token, it lacks the token.
        if not self._token and not is_loopback(_host_name(host)):
            return _refusal(403, "This server answers only to localhost.")
        is_link = request.headers.get("sec-fetch-mode") == "navigate" and request.url.path == "/"
        from_elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if from_elsewhere or origin not in (None, f"http://{host}", f"https://{host}"):
            return _refusal(403, "Requests from other sites are refused.")
        if not self._token:
            return None
        if self._is_token(request.query_params.get("token")):
            welcome = RedirectResponse("/", 303)
            welcome.set_cookie(_COOKIE, self._token, httponly=True)
            return welcome
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(bearer) or self._is_token(request.cookies.get(_COOKIE)):
            return None
        return _refusal(401, "A token is needed; open the address that `drivecap serve` printed.")

    def _is_token(self, offered: str | None) -> bool:
        return secrets.compare_digest((offered or "").encode(), (self._token or "").encode())


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _refusal(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)
