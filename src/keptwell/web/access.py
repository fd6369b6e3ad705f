"""Who gets into the dashboard: a port on this machine only, its secrets, and the guard in front of every page."""

import hmac
import secrets
import socket
import time
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keptwell.errors import InvalidInput

HOSTS = ("127.0.0.1", "localhost", "[::1]")
"""What a request's `Host` may be, less its port."""


class CannotListen(InvalidInput):
    """The port is taken, or may not be used."""


def listen(port: int) -> socket.socket:
    """Port 0 is any that is free."""
    try:
        listening = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        reason = (getattr(error, "strerror", None) or str(error)).partition(" (")[0]
        raise CannotListen(f"Cannot listen on port {port}: {reason}. Choose another with `--port`.") from error
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


# The dashboard's secrets. Each is derived from the token, and none gives the token away.

LINK_SECONDS = 3600
ONCE_SECONDS = 120


class Keys:
    def __init__(self, token: str) -> None:
        self._token = token
        self._spent: set[str] = set()
        # Browsers send a cookie to every port of its host. Tied to a path that no other program can guess,
        # this one never reaches another local server.
        self.root = f"/{self._sign('root')[:16]}"
        self.cookie = self._sign("cookie")

    def ticket(self, *, once: bool = False) -> str:
        """What signs a browser in. One that is passed on a command line, where others can see it, works `once`."""
        expires = int(time.time()) + (ONCE_SECONDS if once else LINK_SECONDS)
        claim = f"{expires}.{secrets.token_hex(4)}" if once else str(expires)
        return f"{claim}.{self._sign(f'ticket {claim}')}"

    def redeem(self, ticket: str) -> bool:
        claim, _, signature = ticket.rpartition(".")
        if not _same(signature, self._sign(f"ticket {claim}")) or ticket in self._spent:
            return False
        expires, _, once = claim.partition(".")
        if once:
            self._spent.add(ticket)
        return time.time() < int(expires)

    def is_bearer(self, authorization: str) -> bool:
        scheme, _, token = authorization.partition(" ")
        return scheme.lower() == "bearer" and _same(token.strip(), self._token)

    def _sign(self, purpose: str) -> str:
        return hmac.new(self._token.encode(), purpose.encode("utf-8", "replace"), "sha256").hexdigest()[:32]


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode("utf-8", "replace"), expected.encode())


# Let in only a signed-in browser on the dashboard's own pages, or a caller with the token.

COOKIE = "keptwell"
COOKIE_SECONDS = 30 * 86_400
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_READS = ("GET", "HEAD")


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, locked_page: str) -> None:
        self._app, self._keys, self._locked_page = app, keys, locked_page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        is_asset = scope["path"].startswith("/static/")

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "max-age=86400" if is_asset else "no-store"
                MutableHeaders(scope=message).update(HEADERS | {"Cache-Control": caching})
            await send(message)

        app = self._intercept(Request(scope), is_asset) or self._app
        await app(scope, receive, send_guarded)

    def _intercept(self, request: Request, is_asset: bool) -> Response | None:
        host = request.headers.get("host", "")
        if host not in HOSTS and host.rpartition(":")[0] not in HOSTS:
            return PlainTextResponse("The dashboard answers on loopback addresses only.", 421)
        has_token = self._keys.is_bearer(request.headers.get("authorization", ""))
        if _is_foreign(request, f"http://{host}", has_token):
            return PlainTextResponse("The dashboard takes requests from its own pages only.", 403)
        if request.scope["path"] == "/":
            if has_token or self._keys.redeem(request.query_params.get("ticket", "")):
                return self._sign_in(request)
        elif is_asset or has_token or _same(request.cookies.get(COOKIE, ""), self._keys.cookie):
            return None
        return HTMLResponse(self._locked_page, 401)

    def _sign_in(self, request: Request) -> Response:
        place = urlencode([(name, value) for name, value in request.query_params.items() if name != "ticket"])
        response = RedirectResponse(f"{self._keys.root}/?{place}".rstrip("?"), 303)
        response.set_cookie(COOKIE, self._keys.cookie, COOKIE_SECONDS, path=self._keys.root, httponly=True)
        return response


def _is_foreign(request: Request, origin: str, has_token: bool) -> bool:
    """Another port of this host counts as the same site, so only the exact origin is trusted."""
    headers = request.headers
    if headers.get("origin", origin) != origin:
        return True
    if request.method not in _READS:
        return not has_token and "origin" not in headers
    from_elsewhere = headers.get("sec-fetch-site") in ("same-site", "cross-site")
    return from_elsewhere and headers.get("sec-fetch-dest") != "document"
