"""A checkout's `.context` folder and its log of notes: append-only, one JSON object a line, mirrored as memories."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from keptwell import limits
from keptwell.errors import InvalidInput, Refused, StoreError
from keptwell.facts import write
from keptwell.graph.anchors import warnings_for
from keptwell.records import Draft, Origin
from keptwell.scope.context import Context
from keptwell.scope.secrecy import masked_branch, require_not_secret
from keptwell.sources.files import read_bytes, top_of
from keptwell.store import citations, memories, projects, versions
from keptwell.text.clean import checked, checked_name, clean, one_line, shorten
from keptwell.text.decoding import decode
from keptwell.text.keys import digest
from keptwell.text.redact import only_redactions, redact
from keptwell.text.times import from_micros, local, moment, now

FOLDER, NOTES = ".context", "notes.ndjson"
# Only `note` and `ask` create the folder, and git sees nothing in it but the notes.
IGNORE_RULES = f"*\n!{NOTES}\n"
# A log that PowerShell began is in UTF-16, and has to go on in it.
_WIDE_ENCODINGS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}
_mirrored: dict[tuple[str, str, str, Path], tuple[int, int]] = {}


def read_context_file(top: Path, name: str) -> bytes:
    """The file's content, or none if it is missing or a link."""
    with suppress(InvalidInput, Refused):
        return read_bytes(top / FOLDER / name)
    return b""


def prepare_context_file(top: Path, name: str) -> Path:
    """The path to write to. A cloned repository could hold links here, to have some other file overwritten."""
    path = top / FOLDER / name
    if path.parent.is_symlink() or path.is_symlink():
        raise Refused(f"{path} leads through a symbolic link, so it was not written. Make it a real file.")
    path.parent.mkdir(exist_ok=True)
    if not os.path.lexists(rules := path.with_name(".gitignore")):
        rules.write_text(IGNORE_RULES, encoding="utf-8", newline="\n")
    return path


@dataclass(frozen=True, slots=True)
class Note:
    ts: datetime | None
    text: str
    branch: str | None = None
    tag: str | None = None
    id: int | None = None
    """The memory that makes it searchable."""
    warnings: list[str] = field(default_factory=list)
    """What has become of the code that it names."""

    def line(self) -> str:
        """The note as an item of a list."""
        when = f"{local(self.ts):%Y-%m-%d %H:%M}" if self.ts else "undated"
        branch, tag = f" ({self.branch})" if self.branch else "", f"#{self.tag}" if self.tag else ""
        return one_line(f"- [{when}{branch}] {self.text} {tag} ({', '.join([f'id {self.id}', *self.warnings])})")


def add(context: Context, text: str, tag: str | None = None) -> Note:
    top, text = top_of(context), redact(checked(text, "note"))
    if only_redactions(text):
        raise InvalidInput("The note is all secret or <private>, so nothing was saved.")
    require_not_secret(context, text, tag)
    ts = now().isoformat(timespec="milliseconds").replace("+00:00", "Z")
    branch = masked_branch(context, checkout.branch()) if (checkout := context.checkout) else None
    note = Note(moment(ts), text, branch, redact(checked_name(tag, "tag")) if tag else None)
    entry = {"ts": ts, "text": text, "branch": note.branch} | ({"tag": note.tag} if note.tag else {})
    with context.db.transaction():
        [memory_id] = write.append(context, [_draft(context, note, "agent" if context.agent else "user")])
        _append_line(top, json.dumps(entry, ensure_ascii=False))
    return replace(note, id=memory_id)


def recent(context: Context, limit: int | None = None) -> list[Note]:
    """The log's notes, newest first, as last edited, less those that were forgotten or purged."""
    if not context.project.folder:
        return []
    notes = _by_uid(context)
    ids = _mirror(context, notes)
    shown = {}
    for record in memories.load(context.db, ids.values()):
        edits = memories.load(context.db, versions.edits_with(context.db, [record.id])) if record.superseded_by else []
        if now_as := next((each for each in (record, *edits) if each.current and each.form == "note"), None):
            shown[record.uid] = replace(notes[record.uid], id=now_as.id, text=now_as.text)
    return [shown[uid] for uid in reversed(notes) if uid in shown][:limit]


def damaged_lines(context: Context) -> list[int]:
    """The log's lines that hold no note, such as one cut short or a merge marker."""
    return [number for number, entry in _entries(context.top) if not entry] if context.project.folder else []


def with_warnings(context: Context, notes: Sequence[Note]) -> list[Note]:
    warnings = warnings_for(context, memories.load(context.db, [note.id for note in notes if note.id]))
    return [replace(note, warnings=warnings.get(note.id or 0, [])) for note in notes]


def sync(context: Context) -> None:
    """Make the log's notes searchable. While the log is unchanged, this costs one look at it."""
    if not context.project.folder:
        return
    path = context.top / FOLDER / NOTES
    with suppress(OSError, StoreError):  # a busy store must not hold up the search that asked for this
        info, key = path.stat(), (context.db.location, context.workspace, context.project.uid, path)
        if _mirrored.get(key) != (state := (info.st_size, info.st_mtime_ns)):
            _mirror(context, _by_uid(context), wait=0.1)
            _mirrored[key] = state


def take_in(context: Context, entry: Mapping[str, object]) -> bool:
    """Store an entry of some other log as a note, leaving this checkout's log alone. False if it is not new."""
    note = _note_of(entry)
    if note is None or memories.ids_of(context.db, [_uid(context, note)]) or _purged(context, note):
        return False
    write.append(context, [_draft(context, note, "notes")])
    return True


def _by_uid(context: Context) -> dict[str, Note]:
    notes = (_note_of(entry) for _, entry in _entries(context.top) if entry)
    return {_uid(context, note): note for note in notes if note}


def _mirror(context: Context, notes: dict[str, Note], wait: float | None = None) -> dict[str, int]:
    ids = memories.ids_of(context.db, list(notes))
    new = {uid: note for uid, note in notes.items() if uid not in ids and not _purged(context, note)}
    if new and not projects.is_withheld(context.db, context.project.uid):
        with context.db.transaction(wait=wait):
            drafts = [_draft(context, note, "notes") for note in new.values()]
            ids |= zip(new, write.append(context, drafts), strict=True)
    return ids


def _purged(context: Context, note: Note) -> bool:
    at = citations.tombstone_time(context.db, context.workspace, context.project.uid, note.text)
    return at is not None and (note.ts is None or note.ts <= at)


def _draft(context: Context, note: Note, origin: Origin) -> Draft:
    at, tags = note.ts and min(note.ts, now()), [note.tag] if note.tag else []
    meta = {"branch": note.branch} if note.branch else {}
    return Draft(uid=_uid(context, note), text=note.text, form="note", origin=origin, at=at, tags=tags, meta=meta)


def _uid(context: Context, note: Note) -> str:
    identity = repr((context.workspace, context.project.uid, note.ts and note.ts.isoformat(), note.text))
    return f"note-{digest(identity, 8)}"


def _entries(top: Path) -> Iterator[tuple[int, Mapping[str, object] | None]]:
    """None for a damaged line. Many programs append to a log, so each line is decoded by itself."""
    data = read_context_file(top, NOTES)
    lines = (decode(data).encode() if data[:2] in _WIDE_ENCODINGS else data).splitlines()
    for number, line in enumerate(lines, 1):
        if line := line.strip(b"\0 \t"):
            try:
                entry = json.loads(decode(line), strict=False)
            except (ValueError, RecursionError, InvalidInput):
                entry = None
            yield number, entry if isinstance(entry, dict) and isinstance(entry.get("text"), str) else None


def _note_of(entry: Mapping[str, object]) -> Note | None:
    if not isinstance(written := entry.get("text"), str):
        return None
    text = redact(clean(written).strip())[: limits.TEXT_CHARS].strip()
    if not text or only_redactions(text):
        return None
    return Note(_time(entry.get("ts")), text, _label(entry.get("branch")), _label(entry.get("tag")))


def _time(value: object) -> datetime | None:
    with suppress(InvalidInput, OverflowError, ValueError):
        if isinstance(value, int | float):  # JavaScript counts milliseconds, most others seconds
            return from_micros(int(value * (1000 if value > 1e11 else 1_000_000)))
        return moment(str(value))
    return None


def _label(value: object) -> str | None:
    return (shorten(redact(clean(value)), 100) or None) if isinstance(value, str) else None


def _append_line(top: Path, line: str) -> None:
    try:
        with prepare_context_file(top, NOTES).open("a+b", buffering=0) as log:
            log.seek(0)
            encoding = _WIDE_ENCODINGS.get(log.read(2), "utf-8")
            line_end = "\n".encode(encoding)
            log.seek(max(log.seek(0, os.SEEK_END) - len(line_end), 0))
            # A last line that was cut short must not swallow this one.
            opening = b"" if log.read() in (b"", line_end) else line_end
            log.write(opening + line.encode(encoding) + line_end)
            os.fsync(log.fileno())
    except OSError as error:
        raise StoreError(f"Cannot write {top / FOLDER / NOTES}: {error.strerror}.") from error
