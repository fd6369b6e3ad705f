"""The open stores, and the threads that do their background work."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import astuple, replace
from pathlib import Path

from keptwell import priority
from keptwell.errors import KeptwellError, StoreError
from keptwell.memory import Memory
from keptwell.settings import Settings

# One open store, and the threads that do its background work.

logger = logging.getLogger(__name__)
RETRY_SECONDS = 2.0


class Service:
    """Its Memory is opened when first needed, and again after a failure."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.leases = self.callers = 0
        self.last_used = time.monotonic()
        self.warm = False
        self.synced = threading.Event()
        """Set once the first look at the sync folder is over."""
        self._memory: Memory | None = None
        self._file: int | None = None
        self._draining = self._syncing = False
        self._opening = threading.Lock()
        self._shift: _Shift | None = None
        self._threads: list[threading.Thread] = []

    def memory(self) -> Memory:
        with self._opening:
            if self._memory is None:
                self._memory = Memory.open(settings=self.settings, cwd=Path.home())
                self._file = self._store_file()
            elif self.store_was_replaced():  # What went to the old file would be acknowledged and then lost.
                raise StoreError("The store's file has just been replaced or deleted. Try again in a moment.")
            return self._memory

    def store_was_replaced(self) -> bool:
        """Whether the database file was deleted, or a backup moved into its place, since it was opened."""
        return self._file is not None and self._store_file() != self._file

    def view(self, settings: Settings) -> Memory:
        """The store with one caller's settings, in no project until it is given a folder."""
        return Memory(replace(self.memory().context, settings=settings)).using(workspace=settings.workspace)

    def views(
        self,
        settings: Settings,
        environ: Mapping[str, str],
        folder: str | None,
        toolchain: Mapping[str, str] | None = None,
    ) -> Callable[[], Memory]:
        """A view for each call of a long-lived caller, in whichever workspace is active by then."""

        def view() -> Memory:
            active = Settings.load(settings.home, environ).workspace
            memory = Memory(replace(self.view(settings).context, toolchain=toolchain or {}))
            return memory.using(cwd=folder if folder and Path(folder).is_dir() else None, workspace=active)

        return view

    def has_work(self) -> bool:
        try:
            queue = self._memory.status().jobs if self._memory else {}
        except KeptwellError:
            return False
        return bool(self._draining or self._syncing or queue.get("queued") or queue.get("running"))

    def start_work(self) -> None:
        if self._shift is None:
            self._shift = _Shift()
            for target in (self._run_jobs, self._drain, self._sync):
                thread = threading.Thread(target=target, args=(self._shift,), daemon=True)
                self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
                thread.start()

    def stop_work(self) -> None:
        if shift := self._shift:
            self._shift = None
            shift.over.set()
            shift.ask()
            if self._memory:
                self._memory.context.jobs_queued.set()  # which is what an idle worker waits on

    def wake(self) -> None:
        """Another process has left something in the spool or the queue."""
        self.catch_up(0)
        if self._memory:
            self._memory.context.jobs_queued.set()

    def catch_up(self, seconds: float) -> None:
        """Have the spool drained now, and wait at most this long for it."""
        if shift := self._shift:
            shift.ask().wait(seconds)

    def join(self, seconds: float) -> bool:
        """Wait for the background work to end, and say whether it has."""
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        return not any(thread.is_alive() for thread in self._threads)

    def close(self) -> None:
        if self._memory:
            self._memory.close()

    def _store_file(self) -> int | None:
        db = self._memory.context.db if self._memory else None
        with suppress(OSError):
            return Path(db.location).stat().st_ino if db and db.engine == "sqlite" else None
        return None

    def _run_jobs(self, shift: "_Shift") -> None:
        priority.enter_background()
        while not shift.over.is_set():
            with shift.logging_errors():
                memory = self.memory()
                memory.warm_up()
                self.warm = True
                memory.work(shift.over)
            shift.over.wait(RETRY_SECONDS)

    def _drain(self, shift: "_Shift") -> None:
        while not shift.over.is_set():
            done = shift.begin_round()
            with shift.logging_errors():
                self._draining = True
                self.memory().capture.drain(shift.over)
            self._draining = False
            done.set()
            shift.asked.wait(priority.rest(self.last_used, RETRY_SECONDS))

    def _sync(self, shift: "_Shift") -> None:
        """On a thread of its own, since a network drive may hang."""
        while not shift.over.is_set():
            self._syncing = is_on = os.path.exists(self.settings.home / "sync.json")  # noqa: PTH110 (never raises)
            with shift.logging_errors():
                if is_on:
                    self.memory().sync.run_if_due()
            self._syncing = False
            self.synced.set()
            shift.over.wait(RETRY_SECONDS if is_on else priority.rest(self.last_used, RETRY_SECONDS))


class _Shift:
    """The signals between callers and one spell of background work."""

    def __init__(self) -> None:
        self.over = threading.Event()
        self.asked = threading.Event()
        self._next_round = threading.Event()
        self._lock = threading.Lock()
        self._last_error = ""

    def ask(self) -> threading.Event:
        """Ask for a round of draining. The event is set when one that began after this has ended."""
        with self._lock:
            self.asked.set()
            return self._next_round

    def begin_round(self) -> threading.Event:
        with self._lock:
            self.asked.clear()
            done, self._next_round = self._next_round, threading.Event()
            return done

    @contextmanager
    def logging_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if str(error) != self._last_error:
                self._last_error = str(error)
                logger.warning("%s", error, exc_info=not isinstance(error, KeptwellError))


# The open stores. Callers may differ in their settings, even in their database, so there can be several.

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
