"""Find the transcripts that no hook has handed over: of a session that was cut off, or of a client without hooks."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from keptwell.atomic import prune, read_json, write_json, write_private
from keptwell.capture.events import digest
from keptwell.capture.exclusions import Exclusions, capture_mode, place_of
from keptwell.capture.spool import KEEP_SECONDS, Spool, SpoolEntry
from keptwell.capture.transcripts.fields import table
from keptwell.capture.transcripts.reader import Transcript
from keptwell.known_clients.paths import registration, transcript_files
from keptwell.known_clients.table import CLIENTS, Client
from keptwell.scope.checkout import find_checkout
from keptwell.settings import Settings

LAST_WRITE_SECONDS = 5
"""How long after its transcript's last row a session that was cut off may still have written a file."""
FLUSH_SECONDS = 60
"""How long after its last hook a client may still be writing its transcript, as Copilot CLI does."""
SLACK_SECONDS = 5
"""How much earlier than its list of sessions a client may write the session itself."""


class OpenSessions:
    """The sessions that have begun on this machine, and whose transcripts may hold more than has been read.

    No hook runs when a turn is interrupted or a client crashes. So each start and prompt leaves a note of where the
    transcript is, and the next session in that project has the rest of it read. A note holds no conversation.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._spool = settings, Spool(settings)

    def note(self, entry: SpoolEntry, *, working: bool) -> None:
        """With `working`, the note's own time is when the agent set to work, until it is handed over."""
        if entry.session and not read_json(self._file(entry.session)).get("working"):
            self._write(entry, working=working)

    def hand_over(self, entry: SpoolEntry, *, goes_on: bool) -> SpoolEntry:
        """The entry, with what the prompt's hook knew: who wrote the prompt, and when the agent set to work."""
        note, worked = read_json(self._file(entry.session)), None
        with suppress(OSError):
            worked = (self._file(entry.session).stat().st_mtime, time.time()) if note.get("working") else None
        entry = replace(entry, worked=worked, scripted=bool(table(note.get("entry")).get("scripted")))
        if entry.session and not goes_on:
            self._write(entry, working=False)
        return entry

    def left_behind(self, cwd: str) -> list[SpoolEntry]:
        """An entry for each session of this folder's project whose transcript has rows that no hook handed over."""
        folder, place, entries = self._spool.folder / "open", place_of(cwd), []
        prune(folder, KEEP_SECONDS)
        for file in folder.glob("*") if capture_mode(self._settings, cwd) != "off" else ():
            with suppress(OSError, ValueError, LookupError, TypeError):
                if (note := read_json(file))["place"] != place:
                    continue
                if self._spool.has_grown((known := note["entry"])["transcript"]):
                    last = Path(known["transcript"]).stat().st_mtime
                    worked = (file.stat().st_mtime, last + LAST_WRITE_SECONDS) if note["working"] else None
                    entries.append((last, SpoolEntry(**known, worked=worked)))
                elif known["final"] and file.stat().st_mtime < time.time() - FLUSH_SECONDS:
                    file.unlink()
        return [entry for _, entry in sorted(entries, key=lambda each: each[0])]

    def holds(self, session: str) -> bool:
        return self._file(session).exists()

    def _write(self, entry: SpoolEntry, *, working: bool) -> None:
        known = {name: getattr(entry, name) for name in ("client", "session", "cwd", "transcript", "final", "scripted")}
        known |= {"workspace": self._settings.workspace, "off": capture_mode(self._settings, entry.cwd) == "off"}
        known["branch"] = Exclusions(self._settings.home, entry.session, entry.cwd).branch(entry.branch)
        with suppress(OSError):
            self._settings.make_home()
            note = {"entry": known, "place": place_of(entry.cwd), "working": working}
            write_json(self._file(entry.session), note, durable=False)

    def _file(self, session: str) -> Path:
        return self._spool.folder / "open" / digest(session)


def poll(settings: Settings) -> None:
    """Leave in the spool each changed transcript of a client that has no hooks, if the user has connected it.

    With no change this costs two small reads and a `stat`.
    """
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
            entry = SpoolEntry(client=client.name, session=session, cwd=cwd, transcript=str(file), workspace=workspace)
            spool.put(replace(entry, branch=branch or ""))
    write_private(record, repr(changed), durable=False)
