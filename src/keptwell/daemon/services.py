"""The open stores. Callers may differ in their settings, even in their database, so there can be several."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, replace

from keptwell.daemon.service import Service
from keptwell.settings import Settings

UNUSED_SECONDS = 60.0


class Services:
    def __init__(self) -> None:
        self._services: dict[str, Service] = {}
        self._working: dict[str, Service] = {}
        self._lock = threading.Lock()

    @contextmanager
    def lease(self, settings: Settings, *, holds: bool = True) -> Iterator[Service]:
        """The service for these settings. It takes over the background work of its database.

        Unless the lease `holds`, it keeps the store open but does not keep the daemon from being idle.
        """
        shared = replace(settings, workspace="default", mcp_tools="core", idle_minutes=0)
        with self._lock:
            service = self._services.setdefault(repr(astuple(shared)), Service(shared))
            # Two workers with different embedding models would undo each other's work.
            if (previous := self._working.get(settings.database_url)) not in (None, service):
                previous.stop_work()
            self._working[settings.database_url] = service
            service.start_work()
            service.leases += 1
            service.callers += holds
        try:
            yield service
        finally:
            with self._lock:
                service.leases -= 1
                service.callers -= holds
                service.last_used = time.monotonic()

    def are_idle(self, seconds: float) -> bool:
        """Whether there has been no caller for this long, and no work is left."""
        with self._lock:
            services = list(self._services.values())
        since = time.monotonic() - seconds
        if any(each.callers or each.last_used > since for each in services):
            return False
        return not any(each.has_work() for each in list(self._working.values()))

    def store_was_replaced(self) -> bool:
        return any(service.store_was_replaced() for service in list(self._services.values()))

    def close_unused(self) -> None:
        """Let go of the models of settings that nobody has any more."""
        with self._lock:
            for key, service in list(self._services.items()):
                unused = not service.leases and time.monotonic() - service.last_used > UNUSED_SECONDS
                if unused and service not in self._working.values() and service.join(0):
                    self._services.pop(key).close()

    def stop_work(self) -> None:
        with self._lock:
            for service in self._services.values():
                service.stop_work()

    def close(self, seconds: float) -> None:
        self.stop_work()
        for service in list(self._services.values()):
            if service.join(seconds) and not service.leases:
                service.close()
