"""Tell a slow statement from a server that has stopped answering.

TCP notices only a dead peer. A frozen server, or a tunnel whose far end has gone, acknowledges packets for ever.
"""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

QUIET_SECONDS = 5.0
Result = TypeVar("Result")


class WatchedConnection(psycopg.Connection[tuple[Any, ...]]):
    server_answers: Callable[[], bool] = staticmethod(lambda: True)
    """Asked whenever a statement has heard nothing for a while."""

    def wait(self, gen: PQGen[Result], *arguments: Any, **options: Any) -> Result:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: PQGen[Result]) -> PQGen[Result]:
        """The driver resumes this when the socket is ready, and several times a second when it is not."""
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if ready or time.monotonic() - heard > QUIET_SECONDS:
                    if not (ready or self.server_answers()):
                        self.pgconn.finish()
                        raise psycopg.OperationalError("the server has stopped answering")
                    heard = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as stop:
            result: Result = stop.value
            return result
