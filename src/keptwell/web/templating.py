"""The templates, and the filters that put numbers, times and excerpts into words."""

import re
import zlib
from datetime import date, datetime
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from keptwell import __version__, limits
from keptwell.known_clients.table import CLIENTS
from keptwell.records import TYPES, Citation, Record
from keptwell.text.clean import counted, shorten
from keptwell.text.terms import query_terms
from keptwell.text.times import local, now

FORMS = {
    "fact": "Fact",
    "note": "Note",
    "turn": "Message",
    "chunk": "Passage",
    "attempt": "Skill run",
    "episode": "Episode",
}
ORIGINS = {
    "user": "You",
    "agent": "Saved by an agent",
    "assistant": "An agent's replies",
    "document": "Documents",
    "git": "Git history",
    "notes": "Notes files",
}
SCORE_PARTS = {
    "keyword": "It shares words with the query.",
    "meaning": "It is close to the query in meaning.",
    "kind": "It names a product of the kind that the query asks for.",
    "graph": "It is about an entity that is related to the best matches.",
    "neighbours": "The messages beside it match too.",
    "session": "Its conversation is on the subject.",
    "brevity": "A short message says less.",
    "tells when": "It says when something happened.",
    "speaker": "The query names its speaker.",
    "period": "It falls in the period that the query names.",
    "stated": "Someone stated it on purpose.",
    "activation": "It has been used often or lately.",
    "used together": "It has been used with the best match.",
    "earlier wording": "An earlier version of it matches better.",
    "above its source": "A fact goes above the message that it came from.",
    "fact": "A clear fact is not crowded out by raw text.",
    "newer": "It goes above an older fact that it may contradict.",
    "reranker": "Deep search read it beside the query.",
}
OUTCOMES = {
    "done": ("good", "Done", "It ended with a commit or with passing tests."),
    "failed": ("bad", "Failed", "The last tests failed."),
    "interrupted": ("warn", "Interrupted", "It stopped before the agent had replied."),
    "unknown": ("plain", "Outcome unknown", "No commit or test run shows how it ended."),
}
"""A tone, a label and its meaning."""
_CLIENTS = {each.name: each.title for each in CLIENTS}
_SPANS = (("day", 86_400), ("hour", 3600), ("minute", 60))
Pieces = list[tuple[str, bool]]
"""Parts of a text, each with a flag that says whether to set it apart."""
_WORD = re.compile(r"(\w+)")
_CODE = re.compile(r"```(?:[\w+-]*\s)?(.+?)(?:\s?```|$)|(?<!`)`([^`\n]+)`(?!`)", re.S)
_LEAD_IN = 60
_COMPARED_CHARS = 600


def ago(moment: datetime) -> str:
    """Beyond a month, the day itself says more."""
    seconds = (now() - moment).total_seconds()
    if not -60 < seconds < 30 * 86_400:
        return day(moment)
    return next((f"{counted(int(seconds // span), unit)} ago" for unit, span in _SPANS if seconds >= span), "just now")


def day(moment: date) -> str:
    moment = local(moment) if isinstance(moment, datetime) else moment
    return f"{moment.day} {moment:%b} {moment.year}"


def weekday(which: date) -> str:
    days_ago = (local(now()).date() - which).days
    return {0: "Today", 1: "Yesterday"}.get(days_ago, f"{which:%A}")


def clock(moment: datetime) -> str:
    return f"{local(moment):%H:%M}"


def lasted(record: Record) -> str:
    hours, minutes = divmod(max(round((record.said_at - record.at).total_seconds() / 60), 1), 60)
    return counted(hours // 24, "day") if hours >= 48 else f"{hours} h {minutes} min" if hours else f"{minutes} min"


def client(name: str) -> str:
    return _CLIENTS.get(name, name)


def headline(record: Record) -> str:
    """What stands for a memory in a list."""
    if record.form != "episode":
        return record.text
    return str(record.meta.get("title") or record.meta.get("asked") or record.text)


def minute(moment: datetime) -> str:
    return f"{day(moment)}, {clock(moment)}"


def author(said: Record | Citation) -> str:
    """Who or what a memory comes from."""
    if isinstance(said, Record) and said.origin == "teammate":
        return f"teammate {said.owner}"
    if isinstance(said, Record) and said.speaker not in (None, "user", "assistant"):
        return str(said.speaker)
    if said.origin == "user":
        return f"you, in {said.agent}" if said.agent else "you"
    if said.origin in ("agent", "assistant"):
        return said.agent or "an agent"
    return {"document": "a document", "git": "git history", "notes": "a notes file"}.get(said.origin or "", "elsewhere")


def excerpt(text: str, query: str, chars: int) -> str:
    """One line of about `chars` characters, from around the first of the query's words."""
    if len(text) > chars and (terms := set(query_terms(query))):
        first = next((word.start() for word in _WORD.finditer(text) if terms & set(query_terms(word[0]))), 0)
        if first > chars - _LEAD_IN:
            text = "…" + text[text.rfind(" ", first - 2 * _LEAD_IN, first - _LEAD_IN) + 1 or first :]
    return shorten(text, chars)


def matching(text: str, query: str) -> Pieces:
    """Flags the query's words, in any of their forms."""
    terms = set(query_terms(query))
    return [(part, bool(terms & set(query_terms(part)))) for part in _WORD.split(text)] if terms else [(text, False)]


def backticked(text: str) -> Pieces:
    """Flags what stands in backticks or a fence, which an excerpt may have left open."""
    return [(part, place % 3 > 0) for place, part in enumerate(_CODE.split(text)) if part]


def contrast(text: str, other: str) -> Pieces:
    """Flags what the other text lacks, unless the two are too unlike for that to help."""
    words, others = (shorten(each, _COMPARED_CHARS).split() for each in (text, other))
    ours, theirs = ([word.casefold().strip(".,;:") for word in each] for each in (words, others))
    matcher = SequenceMatcher(None, ours, theirs)
    if matcher.ratio() < 0.4:
        return [(" ".join(words), False)]
    runs = [(" ".join(words[start:end]), change != "equal") for change, start, end, _, _ in matcher.get_opcodes()]
    return [piece for run in runs if run[0] for piece in (run, (" ", False))][:-1]


# The templates. Everything that they print is escaped, and none of them marks text as safe.


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(values)


def _assets_version() -> str:
    """Changes with the files, so that a browser may cache them."""
    files = sorted(path for path in Path(__file__).with_name("static").rglob("*") if path.is_file())
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in files)):x}"


_environment = Environment(
    loader=PackageLoader("keptwell.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {each.__name__: each for each in (ago, clock, day, lasted, minute, weekday)}
_environment.filters |= {each.__name__: each for each in (backticked, contrast, excerpt, headline, matching, shorten)}
_environment.filters |= {"author": author, "client": client, "counted": counted, "number": "{:,}".format}
_environment.globals |= {
    "ASSETS": _assets_version(),
    "FORMS": FORMS,
    "MOST_CHARS": limits.TEXT_CHARS,
    "ORIGINS": ORIGINS,
    "OUTCOMES": OUTCOMES,
    "SCORE_PARTS": SCORE_PARTS,
    "TYPE_NAMES": {name: name.capitalize() for name in TYPES},
    "VERSION": __version__,
}
