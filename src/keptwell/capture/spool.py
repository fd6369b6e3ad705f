"""Captures on their way to the store: one private file each, redacted before it is written.

A hook only has to leave its note here, so it is quick and loses nothing whatever state the store is in.
"""

import json
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keptwell.atomic import prune, read_json, write_json, write_private
from keptwell.capture.events import Call, Event, Interrupted, Message, Outcome, Steps, digest, own_words
from keptwell.capture.exclusions import Exclusions, capture_mode, place_of
from keptwell.capture.transcripts.parser import Row
from keptwell.capture.transcripts.reader import Bookmark, Transcript
from keptwell.errors import StoreError
from keptwell.settings import Settings
from keptwell.text.clean import clean
from keptwell.text.redact import redact
from keptwell.text.times import moment, now

if TYPE_CHECKING:
    from filelock import BaseFileLock

KINDS: dict[str, type[Event]] = {kind.__name__: kind for kind in (Message, Call, Outcome, Steps, Interrupted)}
TEXT_FIELDS = ("text", "command", "path", "output", "moved_from", "last_message", "error", "commands")
OUTPUT_CHARS = 8_000
EXCERPT_BYTES = 2 << 20
"""A hook has no time for more. The rest is read from the transcript, as all of it usually is."""
KEEP_SECONDS = 30 * 86_400
"""How long the record of a session that sends no more hooks is kept."""
TRAIL_SECONDS = 86_400
LAST_WRITE_SECONDS = 5
"""How long after its transcript's last row a session that was cut off may still have written a file."""
FLUSH_SECONDS = 60
"""How long after its last hook a client may still be writing its transcript, as Copilot CLI does."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SpoolEntry:
    """What one hook saw: events, or a transcript to read on in, or both."""

    client: str
    session: str
    cwd: str
    events: list[Event] = field(default_factory=list)
    transcript: str = ""
    last_message: str = ""
    """The end of the agent's turn, which the transcript may not have yet."""
    final: bool = False
    """The session has ended."""
    logged: bool = True
    """The client keeps a transcript of the session, which then tells of the work in place of `events`."""
    starts: bool = False
    """The session is starting."""
    scripted: bool = False
    """Its prompts come from a script, which only the client's process showed."""
    branch: str = ""
    worked: tuple[float, float] | None = None
    """The times between which the agent was at work on the user's last prompt, by the file system's clock."""

    # `put` fills in the rest: the process that drains may run much later, and with other settings.
    excerpt: list[Event] = field(default_factory=list)
    excerpt_end: Bookmark = field(default_factory=Bookmark)
    at: str | None = None
    off: bool = False
    workspace: str = ""
    capture: str = ""
    capture_projects: dict[str, str] = field(default_factory=dict)


class Spool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # What was meant for one store must never be delivered to another.
        store = digest(settings.database_url.rpartition("@")[2])[:16] if settings.database_url else "local"
        self.folder = settings.home / "spool" / store

    def put(self, entry: SpoolEntry) -> bool:
        """False if the entry holds nothing to capture."""
        settings = self._settings
        exclusions = Exclusions(settings.home, entry.session, entry.cwd)
        # The lines of an edit are for its episode, which reads them from the transcript if there is one.
        events = (replace(each, text="") if entry.logged and isinstance(each, Call) else each for each in entry.events)
        entry = replace(entry, events=exclusions.without(events))
        if exclusions.off_the_record or capture_mode(settings, entry.cwd) == "off":
            entry = replace(entry, events=[], last_message="", off=True)
        if not (entry.events or entry.transcript or entry.final or entry.worked or entry.starts):
            return False
        settings.make_home()
        if entry.transcript:
            messages, end = self._excerpt(entry.transcript, skip=entry.off)
            entry = replace(entry, excerpt=exclusions.without(messages), excerpt_end=end)
        if exclusions.off_the_record or (entry.worked and exclusions.in_pause(entry.worked[0])):
            entry = replace(entry, last_message="", worked=None)
        document = asdict(entry) | {
            "excerpt": [_encode(event) for event in entry.excerpt],
            "excerpt_end": entry.excerpt_end._asdict(),
            "events": [_encode(event) for event in entry.events],
            "last_message": redact(exclusions.blank(entry.last_message)),
            "branch": exclusions.branch(entry.branch),
            "at": now().isoformat(),
            "workspace": entry.workspace or settings.workspace,
            "capture": settings.capture,
            "capture_projects": settings.capture_projects,
        }
        try:
            write_json(self.folder / f"{time.time_ns():020}-{secrets.token_hex(4)}.json", document)
        except OSError as error:
            raise self.unwritable(error) from error
        return True

    def unwritable(self, error: OSError) -> StoreError:
        return StoreError(f"Cannot write to {self.folder}: {error.strerror}. Make it writable, or free some space.")

    def note_blockage(self, reason: str | None) -> None:
        """Record why the store does not take the entries, for other processes to report. None says that it does."""
        with suppress(OSError):
            if reason:
                write_private(self.folder / "blockage", reason, durable=False)
            else:
                (self.folder / "blockage").unlink(missing_ok=True)

    def blockage(self) -> str | None:
        """Why what is said now would not reach the store, with the remedy."""
        try:
            write_private(self.folder / "probe", "room for this", durable=False)
        except OSError as error:
            return str(self.unwritable(error))
        with suppress(OSError):
            return (self.folder / "blockage").read_text(encoding="utf-8") if self.waiting() else None
        return None

    def waiting(self) -> list[Path]:
        """The files of the entries, oldest first."""
        return sorted(self.folder.glob("*.json"))

    def set_aside(self, file: Path, reason: str) -> None:
        """Keep an entry that cannot be taken in, out of the way of those behind it."""
        write_private(file.with_suffix(".reason"), reason)
        file.replace(file.with_suffix(".failed"))

    def failures(self) -> list[str]:
        """Why each entry that was set aside failed."""
        return [file.read_text(encoding="utf-8") for file in sorted(self.folder.glob("*.reason"))]

    def retry(self) -> None:
        for file in self.folder.glob("*.failed"):
            file.replace(file.with_suffix(".json"))
            file.with_suffix(".reason").unlink(missing_ok=True)

    def lock(self) -> "BaseFileLock":
        """Held by whoever delivers or rewrites entries. Adding one needs no lock."""
        from filelock import FileLock  # slow to import, and a hook only adds

        return FileLock(self.folder / "lock", mode=0o600)

    def rewrite(self, change: Callable[[str], str]) -> None:
        """Change the conversation's text wherever it waits."""
        for file, document in self._documents():
            if (changed := _changed(document, change)) != document:
                write_json(file, changed)

    def erase(self, *names: str) -> None:
        """Remove what is kept of the session with these names. Entries that wait are dropped as they are delivered."""
        for file, document in self._documents():
            if file.suffix != ".json" and Row.of(document).get("session") in names:
                file.unlink(missing_ok=True)
                file.with_suffix(".reason").unlink(missing_ok=True)

    def held(self, name: str) -> Path:
        """Where a message that is not to be stored waits for its job."""
        return self.folder / "held" / Path(name).name

    def trail(self, name: str) -> Path:
        """Where `Selector` keeps what a session, or a transcript, has left open."""
        return self.folder / "trails" / digest(name)

    def end_trails(self, *names: str) -> None:
        """Drop these trails, and those of sessions that never reported their end."""
        for name in names:
            self.trail(name).unlink(missing_ok=True)
        prune(self.folder / "trails", TRAIL_SECONDS)

    def has_grown(self, transcript: str) -> bool:
        """Whether a transcript holds more than when a hook last handed it over."""
        with suppress(OSError):
            return Path(transcript).stat().st_size > self._handed_over(transcript)[1].offset
        return False

    def _documents(self) -> Iterator[tuple[Path, Any]]:
        """The entries, held messages and trails, with the lock held."""
        if not self.folder.is_dir():
            return
        with self.lock():
            for file in [each for pattern in ("*.json", "*.failed", "*/[!.]*") for each in self.folder.glob(pattern)]:
                with suppress(FileNotFoundError, ValueError):
                    yield file, json.loads(file.read_bytes())

    def _excerpt(self, path: str, *, skip: bool) -> tuple[list[Event], Bookmark]:
        """A transcript's new messages, in case the file is gone when the store is ready for it, and where they end.

        With `skip`, only move on.
        """
        record, start = self._handed_over(path)
        messages: list[Event] = []
        with suppress(OSError):
            if transcript := Transcript.open(Path(path)):
                end = transcript.end()
                for batch in () if skip or end.offset - start.offset > EXCERPT_BYTES else transcript.read(start):
                    messages += [replace(m, text=own_words(m.text)) for m in batch.events if isinstance(m, Message)]
                    end = batch.place
                if not start.offset:
                    prune(record.parent, KEEP_SECONDS)
                write_json(record, end, durable=False)
                return messages, end
        return [], Bookmark()

    def _handed_over(self, transcript: str) -> tuple[Path, Bookmark]:
        record = self.folder / "excerpted" / digest(transcript)
        with suppress(OSError, ValueError, TypeError):
            return record, Bookmark(*json.loads(record.read_bytes()))
        return record, Bookmark()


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
        entry = replace(entry, worked=worked, scripted=bool(Row(note).table("entry").get("scripted")))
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


def load(file: Path) -> SpoolEntry:
    document = json.loads(file.read_bytes())
    events = {name: [_decode(event) for event in document[name]] for name in ("events", "excerpt")}
    return SpoolEntry(**document | events | {"excerpt_end": Bookmark(**document["excerpt_end"])})


def _changed(value: Any, change: Callable[[str], str], name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _changed(each, change, "text" if name == "texts" else key) for key, each in value.items()}
    if isinstance(value, list):
        return [_changed(each, change, name) for each in value]
    return change(value) if name in TEXT_FIELDS else value


def _encode(event: Event) -> dict[str, Any]:
    event = replace(event, text=event.text[:OUTPUT_CHARS]) if isinstance(event, Call) else event
    values: dict[str, Any] = _changed(asdict(event), lambda text: redact(clean(text)))
    if len(output := values.get("output", "")) > 2 * OUTPUT_CHARS:
        values["output"] = f"{output[:OUTPUT_CHARS]}\n{output[-OUTPUT_CHARS:]}"
    return values | {"kind": type(event).__name__, "at": (event.at or now()).isoformat()}


def _decode(values: dict[str, Any]) -> Event:
    kind, at = KINDS[values.pop("kind")], moment(values.pop("at"))
    return kind(**values, at=at)
