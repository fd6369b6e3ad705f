"""The threads that models run on. ONNX Runtime releases the interpreter's lock, so each can have a core."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Generic, TypeVar

from keptwell import priority

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 4
TEXTS_PER_THREAD = 4
MAX_CALLERS = 32


def on_another_thread(work: Callable[[], Result], *, background: bool = False) -> Future[Result]:
    """Start work that its caller will soon wait for."""
    try:
        return _standing(os.getpid(), background).submit(work)
    except RuntimeError:  # The program is ending, and may still save something.
        done: Future[Result] = Future()
        done.set_result(work())
        return done


@cache
def _standing(process: int, background: bool) -> ThreadPoolExecutor:
    """Each process has its own, since a forked child has none of its parent's threads."""
    initializer = priority.enter_background if background else None
    return ThreadPoolExecutor(MAX_CALLERS, thread_name_prefix="keptwell-model", initializer=initializer)


class ParallelMap(Generic[Item, Result]):
    """Items that are worked through in order on the other cores, and on the caller's whenever it waits for one."""

    def __init__(self, work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> None:
        self._work = work
        self._results: list[Future[Result]] = [Future() for _ in items]
        self._unclaimed = deque(zip(self._results, items, strict=True))
        for _ in range(threads - 1):
            on_another_thread(self._run, background=priority.is_background())

    def result(self, number: int) -> Result:
        """Wait for one item. Raises what the work on it raised."""
        self._run(until=self._results[number])
        return self._results[number].result()

    def cancel(self) -> None:
        self._unclaimed.clear()

    def _run(self, until: Future[Result] | None = None) -> None:
        while not (until and until.done()):
            try:
                result, item = self._unclaimed.popleft()
            except IndexError:
                return
            try:
                result.set_result(self._work(item))
            except Exception as error:
                result.set_exception(error)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map in order, on several threads when there is enough to do."""
    if (threads := threads_for(len(items) // TEXTS_PER_THREAD)) < 2:
        return [work(item) for item in items]
    started = ParallelMap(work, items, threads)
    try:
        return [started.result(number) for number in range(len(items))]
    finally:
        started.cancel()


def threads_for(parts: int) -> int:
    """How many should share the work, the caller's among them. Background work leaves a core free."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return min(MAX_THREADS, cores - priority.is_background(), parts)
