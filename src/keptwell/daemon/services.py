"""The open stores: the views and the answers to hooks that each gives, and the threads of its background work."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from keptwell import priority
from keptwell.capture.spool import Spool
from keptwell.errors import KeptwellError, StoreError
from keptwell.hooks import respond
from keptwell.hooks.payloads import Hook
from keptwell.memory import Memory
from keptwell.settings import Settings

logger = logging.getLogger(__name__)
Environ = Mapping[str, str]
RETRY_SECONDS = 2.0
UNUSED_SECONDS = 60.0
CAPTURE_SECONDS = 0.15
"""How long a hook stays to see its capture stored. It is already safe in the spool."""
PROMPT_SHARE = 0.4
"""Of its deadline, what a prompt may wait once the model is loaded."""


class Service:
    """One store. Its Memory is opened when first needed, and again after a failure."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.callers = 0
        self.last_used = time.monotonic()
        self.serves_port = False
        """Then it stays open, but does not keep the daemon from being idle."""
        self._synced = threading.Event()
        """Set once the first look at the sync folder is over."""
        self.stop: threading.Event | None = None
        """What ends the background work, while there is any."""
        self._memory: Memory | None = None
        self._file: int | None = None
        self._warm = self._draining = self._syncing = False
        self._drain_asked, self._next_drained = threading.Event(), threading.Event()
        self._opening = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._last_error = ""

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

    def view(self, settings: Settings, toolchain: Environ | None = None) -> Memory:
        """The store with one caller's settings, in no project until it is given a folder."""
        context = replace(self.memory().context, settings=settings, toolchain=toolchain or {})
        return Memory(context).using(workspace=settings.workspace)

    def views(
        self, settings: Settings, environ: Environ, folder: str | None, toolchain: Environ | None = None
    ) -> Callable[[], Memory]:
        """A view for each call of a long-lived caller, in whichever workspace is active by then."""
        return lambda: self.view(settings, toolchain).using(
            cwd=folder if folder and Path(folder).is_dir() else None,
            workspace=Settings.load(settings.home, environ).workspace,
        )

    def answer_hook(self, settings: Settings, request: dict[str, Any]) -> dict[str, str]:
        """Answer from the warm store, within the hook's budget."""
        if not (hook := respond.read(request)):
            return {"output": ""}
        try:
            spooled = respond.observe(settings, hook, request["parent"])
            output = self._recall(settings, hook, request["expires"]) if hook.wants_context else ""
        except Exception as error:
            if not isinstance(error, KeptwellError):
                logger.exception("The hook %s failed", hook.name)
            return respond.failed(hook, error)
        if spooled:
            self._catch_up(0 if hook.kind in ("start", "prompt", "tool") else CAPTURE_SECONDS)
        return {"output": output}

    def has_work(self) -> bool:
        try:
            queue = self._memory.status().jobs if self._memory else {}
        except KeptwellError:
            return False
        return bool(self._draining or self._syncing or queue.get("queued") or queue.get("running"))

    def start_work(self) -> None:
        if self.stop is None:
            self.stop = threading.Event()
            for target in (self._run_jobs, self._drain, self._sync):
                thread = threading.Thread(target=target, args=(self.stop,), daemon=True)
                self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
                thread.start()

    def stop_work(self) -> None:
        if self.stop:
            self.stop.set()
            self.wake()
            self.stop = None

    def wake(self) -> None:
        """Have the idle threads look again, as when another process has left something in the spool or the queue."""
        self._drain_asked.set()
        if self._memory:
            self._memory.context.jobs_queued.set()

    def close(self, seconds: float = 0) -> bool:
        """Close the store, unless a caller or the background work is still using it after this long."""
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        is_free = not (self.callers or any(thread.is_alive() for thread in self._threads))
        if is_free and self._memory:
            self._memory.close()
        return is_free

    def _recall(self, settings: Settings, hook: Hook, expires: float) -> str:
        left = expires - time.time()
        if hook.kind == "start":
            # The last session's end may still be in the spool, above all if this daemon has only just started.
            if Spool(settings).waiting():
                self._catch_up(left / 2)
            self._synced.wait(max(expires - time.time(), 0) / 2)  # the work may have stopped on another machine
        elif self._warm:
            expires = time.time() + PROMPT_SHARE * left
        output = ThreadPoolExecutor(1).submit(lambda: respond.recall(self.view(settings), hook, expires - 0.1))
        try:
            return output.result(max(expires - time.time() - 0.05, 0))
        except TimeoutError:
            raise KeptwellError("The store or the model took too long to answer. Run `keptwell doctor`.") from None

    def _catch_up(self, seconds: float) -> None:
        """Have the spool drained now, and wait at most this long for the end of a round that begins after this."""
        drained = self._next_drained
        self._drain_asked.set()
        drained.wait(seconds if self.stop else 0)

    def _store_file(self) -> int | None:
        db = self._memory.context.db if self._memory else None
        with suppress(OSError):
            return Path(db.location).stat().st_ino if db and db.engine == "sqlite" else None
        return None

    def _run_jobs(self, stop: threading.Event) -> None:
        priority.enter_background()
        while not stop.is_set():
            with self._logging_errors():
                self.memory().warm_up()
                self._warm = True
                self.memory().work(stop)
            stop.wait(RETRY_SECONDS)

    def _drain(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self._drain_asked.clear()  # first, so that whoever waits for the round after this one has it begun
            drained, self._next_drained = self._next_drained, threading.Event()
            self._draining = True
            with self._logging_errors():
                self.memory().capture.drain(stop)
            self._draining = False
            drained.set()
            self._drain_asked.wait(0 if stop.is_set() else priority.rest(self.last_used, RETRY_SECONDS))

    def _sync(self, stop: threading.Event) -> None:
        """On a thread of its own, since a network drive may hang."""
        while not stop.is_set():
            self._syncing = is_on = os.path.exists(self.settings.home / "sync.json")  # noqa: PTH110 (never raises)
            with self._logging_errors():
                if is_on:
                    self.memory().sync.run_if_due()
            self._syncing = False
            self._synced.set()
            stop.wait(RETRY_SECONDS if is_on else priority.rest(self.last_used, RETRY_SECONDS))

    @contextmanager
    def _logging_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if str(error) != self._last_error:
                self._last_error = str(error)
                logger.warning("%s", error, exc_info=not isinstance(error, KeptwellError))


class Services:
    """The open stores. Callers may differ in their settings, even in their database, so there can be several."""

    def __init__(self) -> None:
        self._services: dict[str, Service] = {}
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Service]:
        return iter(list(self._services.values()))

    @contextmanager
    def lease(self, settings: Settings) -> Iterator[Service]:
        """The service for these settings. It takes over the background work of its database."""
        shared = replace(settings, workspace="default", mcp_tools="core", idle_minutes=0)
        with self._lock:
            service = self._services.setdefault(repr(astuple(shared)), Service(shared))
            for other in self:  # Two workers with different embedding models would undo each other's work.
                if other is not service and other.settings.database_url == settings.database_url:
                    other.stop_work()
            service.start_work()
            service.callers += 1
        try:
            yield service
        finally:
            with self._lock:
                service.callers -= 1
                service.last_used = time.monotonic()

    def are_idle(self, seconds: float) -> bool:
        """Whether there has been no caller for this long, and no work is left."""
        in_use = any(each.callers or each.last_used > time.monotonic() - seconds for each in self)
        return not (in_use or any(each.stop and each.has_work() for each in self))

    def close_unused(self) -> None:
        """Let go of the models of settings that nobody has any more."""
        with self._lock:
            for key, each in list(self._services.items()):
                unused = not (each.stop or each.serves_port) and time.monotonic() - each.last_used > UNUSED_SECONDS
                if unused and each.close():
                    del self._services[key]

    def stop_work(self) -> None:
        with self._lock:
            for service in self:
                service.stop_work()
