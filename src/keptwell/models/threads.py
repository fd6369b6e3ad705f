"""The threads that models run on. ONNX Runtime releases the interpreter's lock, so each can have a core."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from keptwell import priority

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 4
TEXTS_PER_THREAD = 4
MAX_CALLERS = 32


def on_another_thread(work: Callable[[], Result]) -> Future[Result]:
    """Start work that its caller will soon wait for."""
    try:
        return _standing(os.getpid()).submit(work)
    except RuntimeError:  # The program is ending, and may still save something.
        done: Future[Result] = Future()
        done.set_result(work())
        return done


@cache
def _standing(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_CALLERS, thread_name_prefix="keptwell-model")


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map in order, on several threads when there is enough to do. Background work leaves a core free."""
    threads = min(MAX_THREADS, usable_cores() - priority.is_background(), len(items) // TEXTS_PER_THREAD)
    if threads < 2:
        return [work(item) for item in items]
    inherit = priority.enter_background if priority.is_background() else None
    with ThreadPoolExecutor(threads, thread_name_prefix="keptwell-model", initializer=inherit) as pool:
        return list(pool.map(work, items))


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
