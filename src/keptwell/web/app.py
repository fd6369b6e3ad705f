"""The dashboard's addresses, and serving them from the calling process for those who run no daemon."""

import secrets
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from keptwell.errors import KeptwellError, NotFound, StoreError
from keptwell.memory import Memory
from keptwell.web import actions
from keptwell.web.access import Guard, Keys, listen
from keptwell.web.pages import graph, history, memories, overview, review, skills, sources
from keptwell.web.templating import render
from keptwell.web.visit import Notices, Visit

Handler = Callable[[Visit], Response]
PAGES: dict[str, Handler] = {
    "/": overview.show,
    "/history": history.timeline,
    "/history/file": history.file,
    "/history/week": history.week,
    "/history/{id}": history.episode,
    "/sessions": history.sessions,
    "/sessions/one": history.session,
    "/sessions/erase": history.erase_session,
    "/memories": memories.listing,
    "/memories/left-out": memories.left_out,
    "/memories/{id}": memories.detail,
    "/memories/{id}/erase": memories.erase,
    "/review": review.conflicts,
    "/review/captured": review.captured,
    "/review/stale": review.stale,
    "/review/tidy": review.tidy,
    "/graph": graph.show,
    "/sources": sources.listing,
    "/sources/{uid}": sources.document,
    "/skills": skills.library,
    "/skills/{signature}": skills.skill,
}
MOST_FORM_BYTES = 1_000_000


def create_app(memory: Memory, token: str) -> Starlette:
    """The dashboard for a memory, open to whoever holds the token or a ticket made from it.

    Setting `state.memory` moves it to another folder, and keeps what can be undone and which tickets are spent.
    """
    keys, outcomes = Keys(token), Notices()

    def endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        def answer(request: Request, form: QueryParams) -> Response:
            try:
                visit = Visit(request, form, app.state.memory, keys.root, outcomes)
                try:
                    return handler(visit)
                except KeptwellError as error:
                    return visit.page("error.html", code=_status(error), error=error, missing=_status(error) == 404)
            except KeptwellError as error:  # not even the frame of a page could be filled
                return HTMLResponse(render("trouble.html", error=error, root=keys.root), _status(error))

        async def serve(request: Request) -> Response:
            body = b""
            async for part in request.stream():
                if len(body := body + part) > MOST_FORM_BYTES:
                    return PlainTextResponse("The form is too large. Shorten the text.", 413)
            return await run_in_threadpool(answer, request, QueryParams(body))

        return serve

    routes = [
        *(Route(path, endpoint(page)) for path, page in PAGES.items()),
        Route("/act", endpoint(actions.act), methods=["POST"]),
        Route("/{anything:path}", endpoint(_missing)),
    ]
    assets = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app = Starlette(routes=[assets, Mount(keys.root, routes=routes)])
    app.add_middleware(Guard, keys, render("locked.html"))
    app.state.memory = memory
    return app


def _missing(visit: Visit) -> Response:
    raise NotFound("There is no page at this address.")


def _status(error: KeptwellError) -> int:
    return 404 if isinstance(error, NotFound) else 503 if isinstance(error, StoreError) else 400


def serve(memory: Memory, port: int, ready: Callable[[str, str], None]) -> None:
    """Call `ready` with the origin and the token, then serve and run jobs until interrupted."""
    listening = listen(port)
    token, stop = secrets.token_urlsafe(32), threading.Event()
    app = create_app(memory, token)
    config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, timeout_graceful_shutdown=1)
    worker = threading.Thread(target=memory.work, args=(stop,), daemon=True)
    with listening, suppress(KeyboardInterrupt):
        worker.start()
        ready(f"http://127.0.0.1:{listening.getsockname()[1]}", token)
        uvicorn.Server(config).run([listening])
    stop.set()
    worker.join(5)
