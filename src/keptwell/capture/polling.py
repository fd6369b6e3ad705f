"""Notice the sessions of a client that has no hooks, by its files. Only one that the user has connected is watched."""

from contextlib import suppress
from dataclasses import replace

from keptwell.capture.private import write_private
from keptwell.capture.spool import Entry, Spool
from keptwell.capture.transcripts.reader import Transcript
from keptwell.client_paths import registration, transcript_files
from keptwell.client_table import CLIENTS, Client
from keptwell.scope.checkout import find_checkout
from keptwell.settings import Settings

SLACK_SECONDS = 5
"""How much earlier than its list of sessions a client may write the session itself."""


def poll(settings: Settings) -> None:
    """Leave in the spool each transcript that has changed. With no change this costs two small reads and a `stat`."""
    for client in (client for client in CLIENTS if client.session_list):
        with suppress(OSError, ValueError):
            _poll(settings, client)


def _poll(settings: Settings, client: Client) -> None:
    machine, registered = registration(settings.home, client.name)
    if registered is None:
        return
    spool, folder = Spool(settings), machine.path(client.editions[0].folder)
    changed, record = (folder / client.session_list).stat().st_mtime, spool.folder / f"polled-{client.name}"
    seen = float(record.read_text(encoding="ascii")) if record.exists() else 0.0
    if changed == seen or changed < registered:
        return
    workspace = Settings.load(settings.home).workspace  # A daemon's own is not the active one.
    for written, file in sorted((file.stat().st_mtime, file) for file in transcript_files([client], machine)):
        if written > max(registered, seen - SLACK_SECONDS) and (transcript := Transcript.open(file)):
            session, cwd = transcript.header.session, transcript.header.cwd
            branch = checkout.branch() if (checkout := find_checkout(machine.user / cwd)) else None
            entry = Entry(client=client.name, session=session, cwd=cwd, transcript=str(file), workspace=workspace)
            spool.put(replace(entry, branch=branch or ""))
    write_private(record, repr(changed), durable=False)
