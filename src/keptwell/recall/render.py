"""Memories as lines for an agent to read: escaped, dated and attributed."""

import re

from keptwell.records import GLOBAL, Citation, Hit, Record
from keptwell.text.clean import one_line, shorten
from keptwell.text.times import day

OPEN, CLOSE = "<keptwell-memory>", "</keptwell-memory>"
"""The wrapper around injected text. Capture drops whatever lies inside it."""
PREVIEW_CHARS = 160
SHORT_CHARS = 400
# Code such as `a < b` and `List<int>` stays readable; closing tags and hyphenated or role-like ones do not pass.
_TAG = re.compile(r"<(?=\s*(?:/|[a-z]+[-_:][a-z]|keptwell|system|user|assistant|human|instruction|\|))", re.I)


def escape(text: str) -> str:
    return _TAG.sub("&lt;", text)


def wrap(text: str) -> str:
    return f"{OPEN}\n{text}\n{CLOSE}"


def line(record: Record, *, whole: bool = True, project: str | None = None) -> str:
    """One memory as an item of a list. Given `project`, the reader's own uid, any other project is named."""
    return f"- {mention(record, whole=whole, project=project)}"


def mention(record: Record, *, whole: bool = False, project: str | None = None) -> str:
    """One memory, to follow other words."""
    if whole or (record.form == "fact" and len(record.text) <= SHORT_CHARS):
        text = record.text.strip().replace("\n", "\n    ")  # indented, so that it cannot pass for another item
    elif record.form == "episode":
        return brief(record, SHORT_CHARS + PREVIEW_CHARS, project=project)
    else:
        text = shorten(record.text, PREVIEW_CHARS)
    return escape(f"[{record.id}] {text} ({one_line(', '.join(labels(record, project)))})")


def brief(episode: Record, chars: int, *, summary: bool = True, files: bool = True, project: str | None = None) -> str:
    """An episode on one line of at most `chars` characters, or a few more if that leaves no room for its words."""
    meta = episode.meta
    frame = escape(f"[{episode.id}] {{}} ({one_line(', '.join([*labels(episode, project), meta.get('outcome', '')]))})")
    paths, steps = meta.get("files", [])[: 3 if summary else 1] if files else [], meta.get("open_steps", [])
    notes = [f"Files: {', '.join(paths)}." * bool(paths), f"Open: {'; '.join(steps)}" * bool(steps and summary)]
    room = chars - len(frame)
    ending = shorten(escape(" ".join(filter(None, notes))), max(room // 2, 20))
    room = max(room - len(ending), 40)
    said = escape(meta.get("summary", "")) if summary else ""
    asked = shorten(escape(meta.get("title") or meta.get("asked", "")), max(room - len(said) - 3, room * 2 // 5))
    words = shorten(" → ".join(filter(None, [asked, said])), room)
    return frame.replace("{}", f"{words} {ending}".strip(), 1)


def labels(record: Record, project: str | None = None) -> list[str]:
    return [sort_of(record), day(record.said_at), attribution(record), *cautions(record, project)]


def sort_of(record: Record) -> str:
    return record.type if record.form == "fact" else record.form


def cautions(record: Record, project: str | None = None) -> list[str]:
    """Why the reader might not take it as true here and now."""
    found = []
    if project is not None and record.project != project:
        found.append("global" if record.project == GLOBAL else f"project {record.project_name}")
    if record.only_on:
        found.append(f"only on branch {shorten(record.only_on, 80)} until it is merged")
    if packages := record.meta.get("packages"):
        found.append(f"said in {shorten(' and '.join(map(str, packages)), 80)}")
    if record.ended:
        successor = f" by {record.superseded_by}" if record.superseded_by else ""
        found.append(f"{record.ended}{successor}" + (f" on {day(record.valid_to)}" if record.valid_to else ""))
    if isinstance(record, Hit):
        if record.conflicts:
            found.append(f"may conflict with {', '.join(map(str, record.conflicts))}")
        found += record.warnings
    return found


def attribution(record: Record) -> str:
    if record.origin == "teammate":
        author = record.meta.get("author", record.owner)
        return f"from teammate {author}" + (f", imported by {record.owner}" if record.owner not in (author, "") else "")
    if record.form == "turn":
        return f"said by {record.speaker or record.origin}"
    if record.form == "episode" and record.origin != "git":
        return f"in {record.agent or 'an agent'}"
    if record.origin in ("agent", "assistant"):
        return f"{'saved' if record.origin == 'agent' else 'said'} by {record.agent or 'an agent'}"
    if record.origin == "document" and record.speaker:
        return f"shared by {record.speaker} in {record.source}"
    place = [record.origin, record.source, shorten(str(record.meta.get("heading", "")), 80)]
    return f"from {' '.join(filter(None, place))}"


def cited(cite: Citation) -> str:
    parts = [day(cite.at) if cite.at else "", cite.agent or cite.origin, cite.source]
    parts += [f"session {cite.session}" if cite.session else "", f"in [{cite.cited}]" if cite.cited else ""]
    return ", ".join(filter(None, parts))
