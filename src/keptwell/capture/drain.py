"""Deliver the spool to the store, and with it the transcripts of the clients that have no hooks."""

import errno
import logging
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import Timeout

from keptwell.atomic import write_private
from keptwell.capture import pipeline, spool
from keptwell.capture.events import as_scripted
from keptwell.capture.pipeline import Pipeline
from keptwell.capture.spool import Spool, SpoolEntry
from keptwell.capture.transcripts.parser import Header
from keptwell.capture.transcripts.reader import Transcript
from keptwell.errors import KeptwellError, StoreBusy, StoreError
from keptwell.known_clients.paths import registration, transcript_files
from keptwell.known_clients.table import CLIENTS, Client
from keptwell.recall.history import follow_renames
from keptwell.scope.checkout import find_checkout
from keptwell.scope.context import Context
from keptwell.settings import Settings
from keptwell.store import sessions
from keptwell.text.times import moment, now_micros

logger = logging.getLogger(__name__)
TURN_SECONDS = 0.25
"""How long one transcript may keep the other sessions waiting."""
DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
"""These are no entry's fault, so none is set aside for them."""
SLACK_SECONDS = 5
"""How much earlier than its list of sessions a client may write the session itself."""


def drain(context: Context, stop: threading.Event | None = None) -> int:
    """Deliver entries until none is left or `stop` is set. A `StoreError` leaves the rest for next time."""
    for client in (each for each in CLIENTS if each.session_list):
        with suppress(OSError, ValueError):
            _poll(context.settings, client)
    waiting, delivered, stop = Spool(context.settings), 0, stop or threading.Event()
    lock = waiting.lock()
    while waiting.waiting() and not stop.is_set():
        try:
            with lock.acquire(timeout=0.1, poll_interval=0.01):
                delivered += sum(_attempt(context, waiting, file) for file in waiting.waiting() if not stop.is_set())
        except Timeout:
            continue
        except OSError as error:
            raise waiting.unwritable(error) from error
        except StoreError as error:
            waiting.note_blockage(None if isinstance(error, StoreBusy) else str(error))
            raise
        waiting.note_blockage(None)
    return delivered


def set_ended(context: Context, ended: bool) -> None:
    """Close the session, or reopen one that was resumed."""
    if context.session and sessions.has_ended(context.db, context.workspace, context.session) is (not ended):
        sessions.set_ended(context.db, context.workspace, context.session, now_micros() if ended else None)


def _attempt(context: Context, waiting: Spool, file: Path) -> bool:
    try:
        done = _deliver(context, spool.load(file))
    except StoreError:
        raise
    except Exception as error:  # One bad entry must not hold up those behind it.
        if isinstance(error, OSError) and error.errno in DISK_FAULTS:
            raise
        logger.warning("Cannot capture %s: %s", file, error, exc_info=not isinstance(error, KeptwellError | OSError))
        waiting.set_aside(file, str(error) or type(error).__name__)
        return False
    if done:
        file.unlink(missing_ok=True)
    return done


def _deliver(context: Context, entry: SpoolEntry) -> bool:
    """False if there is more of its transcript to read."""
    settings = replace(context.settings, capture=entry.capture, capture_projects=entry.capture_projects)
    context = replace(context, settings=settings, workspace=entry.workspace)
    context = pipeline.situate(context, entry.client, Header(entry.session, entry.cwd, entry.branch))
    mode = "off" if entry.off else pipeline.mode_in(context)
    transcript = Transcript.open(Path(entry.transcript)) if entry.transcript else None
    if mode == "off":
        if transcript:
            pipeline.pass_over(context, transcript)
    elif not _capture(context, entry, transcript, mode):
        return False
    if entry.final:
        Spool(settings).end_trails(entry.session, entry.transcript)
    if entry.final or transcript:
        set_ended(context, entry.final)
    return True


def _capture(context: Context, entry: SpoolEntry, transcript: Transcript | None, mode: str) -> bool:
    """What the hook saw, and then the transcript where the client keeps one. Each has a trail of its own."""
    lost = not (transcript and transcript.reaches(entry.excerpt_end))
    events, at = entry.events + (entry.excerpt if lost else []), moment(entry.at)
    if entry.scripted:
        events = list(map(as_scripted, events))
        transcript = transcript and replace(transcript, header=replace(transcript.header, scripted=True))
    if events:
        Pipeline(context, entry.session, mode).store_turns_and_facts(events)
    reader, deadline = Pipeline(context, entry.transcript, mode), time.monotonic() + TURN_SECONDS
    if transcript:
        if any(time.monotonic() > deadline for _ in reader.read(transcript)):
            return False
        reader.store_early(entry.last_message, at)
    if mode != "all":
        return True
    if entry.starts:
        follow_renames(context)
    if not entry.logged or (entry.transcript and not transcript):
        reader.add_to_episodes(events)
    reader.record_end(entry.last_message, at, entry.worked)
    if not reader.save_episodes():
        return False
    if transcript:
        reader.record_subagents(transcript)
    return True


def _poll(settings: Settings, client: Client) -> None:
    """Leave in the spool each changed transcript of a client that has no hooks, if the user has connected it.

    With no change this costs two small reads and a `stat`.
    """
    machine, registered = registration(settings.home, client.name)
    if registered is None:
        return
    waiting, folder = Spool(settings), machine.path(client.editions[0].folder)
    changed, record = (folder / client.session_list).stat().st_mtime, waiting.folder / f"polled-{client.name}"
    seen = float(record.read_text(encoding="ascii")) if record.exists() else 0.0
    if changed == seen or changed < registered:
        return
    workspace = Settings.load(settings.home).workspace  # A daemon's own is not the active one.
    for written, file in sorted((file.stat().st_mtime, file) for file in transcript_files([client], machine)):
        if written > max(registered, seen - SLACK_SECONDS) and (transcript := Transcript.open(file)):
            session, cwd = transcript.header.session, transcript.header.cwd
            branch = checkout.branch() if (checkout := find_checkout(machine.user / cwd)) else None
            entry = SpoolEntry(client=client.name, session=session, cwd=cwd, transcript=str(file), workspace=workspace)
            waiting.put(replace(entry, branch=branch or ""))
    write_private(record, repr(changed), durable=False)
