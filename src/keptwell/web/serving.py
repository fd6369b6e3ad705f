"""Serve the dashboard from the calling process, for those who run no daemon."""

import secrets
import threading
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from keptwell.memory import Memory
from keptwell.web import loopback
from keptwell.web.app import create_app


def serve(memory: Memory, port: int, ready: Callable[[str, str], None]) -> None:
    """Call `ready` with the origin and the token, then serve and run jobs until interrupted."""
    listening = loopback.listen(port)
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
