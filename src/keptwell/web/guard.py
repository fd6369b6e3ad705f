"""Let in only a signed-in browser on the dashboard's own pages, or a caller with the token."""

from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keptwell.web import loopback
from keptwell.web.keys import Keys
from keptwell.web.templating import render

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
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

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
        if host not in loopback.HOSTS and host.rpartition(":")[0] not in loopback.HOSTS:
            return PlainTextResponse("The dashboard answers on loopback addresses only.", 421)
        has_token = self._keys.is_bearer(request.headers.get("authorization", ""))
        if _is_foreign(request, f"http://{host}", has_token):
            return PlainTextResponse("The dashboard takes requests from its own pages only.", 403)
        if request.scope["path"] == "/":
            if has_token or self._keys.redeem(request.query_params.get("ticket", "")):
                return self._sign_in(request)
        elif is_asset or has_token or self._keys.is_cookie(request.cookies.get(COOKIE, "")):
            return None
        return HTMLResponse(render("locked.html"), 401)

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
