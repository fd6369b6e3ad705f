"""Run queued jobs."""

import logging
import os
import socket
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from keptwell import priority
from keptwell.errors import KeptwellError, StoreError
from keptwell.facts import vectors
from keptwell.models.language import AllowanceSpent
from keptwell.records import GLOBAL, Job
from keptwell.scope import projects
from keptwell.scope.context import Context
from keptwell.store import jobs
from keptwell.store import projects as stored_projects
from keptwell.text.clean import clean, shorten
from keptwell.text.redact import redact
from keptwell.text.times import to_micros

HANDLERS = {
    "capture.distil": "keptwell.capture.pipeline:distil_message",
    "facts.compare": "keptwell.facts.review:compare_arrivals",
    "facts.embed": "keptwell.facts.vectors:embed_missing",
    "facts.fetch": "keptwell.facts.compare:fetch_model",
    "facts.settle": "keptwell.facts.review:settle_by_model",
    "graph.anchor": "keptwell.graph.anchors:locate",
    "graph.extract": "keptwell.graph.linking:extract_with_model",
    "graph.relink": "keptwell.graph.linking:relink_moved",
    "skills.distil": "keptwell.skills.runs.attempts:distil_run",
    "skills.review": "keptwell.skills.drafts:review_run",
    "sources.entities": "keptwell.sources.jobs:link_entities",
    "sources.facts": "keptwell.sources.jobs:extract_facts",
    "sources.folder": "keptwell.sources.jobs:read_folder",
    "sources.tags": "keptwell.sources.jobs:tag_fact",
    "sources.topics": "keptwell.sources.jobs:name_topics",
}
"""For each kind of job, as it is stored, the function that takes its context and payload. It loads on first use."""
_POLL_SECONDS = 1.0

log = logging.getLogger(__name__)
_cut_off: dict[str, deque[Job]] = defaultdict(deque)
"""By store, the jobs whose end could not be recorded. They would count as running for as long as this process lives."""


def finish(context: Context) -> None:
    """Give every queued or failed job one try, and wait for those that other workers hold."""
    _release_abandoned(context)
    jobs.retry(context.db, exhausted=False)
    vectors.notice_gaps(context)
    while True:
        if not run_one(context) and not _release_abandoned(context):
            if not any(_on_this_machine(worker) for worker in jobs.workers(context.db)):
                return
            time.sleep(0.05)


def work(context: Context, stop: threading.Event) -> None:
    """Run jobs as they fall due, until `stop` is set."""
    started, active = False, time.monotonic()
    while not stop.is_set():
        context.jobs_queued.clear()
        try:
            _release_abandoned(context)
            if not started:
                vectors.notice_gaps(context)
                started = True
            while not stop.is_set() and run_one(context):
                active = time.monotonic()
        except KeptwellError as error:
            log.warning("Jobs are waiting for the store. %s", error)
            stop.wait(5 * _POLL_SECONDS)
        if context.jobs_queued.wait(priority.rest(active, _POLL_SECONDS)):
            active = time.monotonic()
            stop.wait(0.02)  # it is set just before the job's transaction commits


def run_one(context: Context) -> bool:
    job = jobs.claim(context.db, f"{socket.gethostname()}:{os.getpid()}")
    if job is None:
        return False
    try:
        if job.kind not in HANDLERS:
            raise KeptwellError(f"This Keptwell does not know the job {job.kind!r}. Upgrade it.")
        resolve_name(HANDLERS[job.kind])(_context_of(context, job), job.payload)
    except AllowanceSpent as spent:
        _record(context, job, jobs.postpone, to_micros(spent.resets_at), str(spent))
    except BaseException as error:
        cause = str(error) if isinstance(error, KeptwellError) else f"{type(error).__name__}: {error}"
        cause = shorten(redact(clean(cause)), 500)
        log.info("Job %s (%s) failed: %s", job.id, job.kind, cause)
        with suppress(StoreError):
            _record(context, job, jobs.fail, cause)
        if not isinstance(error, Exception):
            raise
    else:
        _record(context, job, jobs.finish)
    return True


def _record(context: Context, job: Job, ending: Callable[..., object], *details: object) -> None:
    try:
        ending(context.db, job, *details)
    except StoreError:
        _cut_off[context.db.location].append(job)
        raise


def _context_of(context: Context, job: Job) -> Context:
    folder = Path(job.cwd) if job.cwd and Path(job.cwd).is_dir() else Path.home().resolve()
    project = projects.locate(context.db, folder)
    if project.uid != job.project:
        fixed = projects.EVERYWHERE if job.project == GLOBAL else projects.NOWHERE
        project = stored_projects.find(context.db, job.project) or fixed
    place = replace(context, workspace=job.workspace, cwd=folder, chosen=project, branch=job.payload.get("branch"))
    return replace(place, session=job.session, agent=job.agent)


def _release_abandoned(context: Context) -> bool:
    with suppress(IndexError):
        while job := _cut_off[context.db.location].popleft():
            _record(context, job, jobs.postpone, 0, "The store was out of reach while it ran.")
    dead = [worker for worker in jobs.workers(context.db) if _on_this_machine(worker) and not _alive(worker)]
    for worker in dead:
        jobs.release(context.db, worker)
    return bool(dead)


def _on_this_machine(worker: str) -> bool:
    return worker.rpartition(":")[0] == socket.gethostname()


def _alive(worker: str) -> bool:
    import psutil

    try:
        return psutil.Process(int(worker.rpartition(":")[2])).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.Error:
        return True
