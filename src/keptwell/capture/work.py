"""An episode, one piece of work, as it grows: what it holds, how it came out, its card, and how it is stored."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, TypedDict, get_args, get_origin, get_type_hints

from keptwell.capture import prose
from keptwell.facts import vectors, write
from keptwell.facts.write import prepare
from keptwell.records import Draft, EpisodeOutcome, Origin, Record
from keptwell.scope.context import Context
from keptwell.store import episodes, memories
from keptwell.text.clean import shorten
from keptwell.text.tags import PROSE_LANGS, kind_of, lang_of
from keptwell.text.terms import STOP_WORDS
from keptwell.text.times import to_micros

MOST_FILES = 500
MOST_COMMITS = 100
MOST_KEYWORDS = 900
MAIN_FILES = 5
ASKED_CHARS, SUMMARY_CHARS = 400, 600
_REPEATS = 3
_WORD = re.compile(r"\w+(?:[.-]\w+)*")
_NO_WORDS = re.compile(r"<!--.*?-->|https?://\S+|\[REDACTED\]", re.DOTALL)
_COMMITS = re.compile(r"(?:\S+ ){0,5}commit\b.{0,60}$", re.IGNORECASE)
_ROW_FIELDS = ("uid", "started", "ended", "origin", "turns", "outcome_known")


class Commit(NamedTuple):
    hash: str
    """Empty if the command printed none and the repository does not have the commit."""
    subject: str


class FollowUp(NamedTuple):
    asked: str
    reply: str


class RunningCall(TypedDict):
    key: str
    command: str
    path: str
    cwd: str


@dataclass
class Round:
    """Where the reading stands in the latest request and the agent's answer to it."""

    request: str = ""
    follows_up: bool = False
    changed: bool = False
    changing_rounds: int = 0
    interrupted: bool = False
    worked: bool = False
    """Whether there is enough to store."""
    running: list[RunningCall] = field(default_factory=list)
    shell_times: list[tuple[float, float]] = field(default_factory=list)
    """When its last commands began and ended, or 0 if that is not known."""
    asked_at: float = 0
    opens_session: bool = False
    """The episode began with the session's first request, by which a client titles the session."""


@dataclass(kw_only=True)
class Work:
    """All but the first few fields are stored as the episode's `meta`, from which it is resumed."""

    uid: str
    started: datetime
    ended: datetime
    origin: Origin = "assistant"
    turns: list[int] = field(default_factory=list)
    """Those that it has yet to cite."""
    outcome_known: EpisodeOutcome | None = None
    """For work that is not read from a conversation."""

    asked: str = ""
    title: str = ""
    plan: str = ""
    reply: str = ""
    follow_ups: list[FollowUp] = field(default_factory=list)
    progress: str = ""
    """The agent's last word on where the work stands, unless that is its reply."""
    branch: str = ""
    edits: dict[str, float] = field(default_factory=dict)
    """By path, how much each file was worked on."""
    read: list[str] = field(default_factory=list)
    """The last files that it opened, once for each time."""
    commits: list[Commit] = field(default_factory=list)
    tests: str = ""
    """The last result, such as "passed (pytest -q)"."""
    commands: list[str] = field(default_factory=list)
    """The last few shell commands that did something and ended well."""
    todo: list[list[str]] = field(default_factory=list)
    """The open steps of the agent's to-do list, each as its id and its text."""
    left: list[str] = field(default_factory=list)
    """The steps that its last reply named as still to do."""
    evidence: EpisodeOutcome = "unknown"
    """What the last commit or test run showed, unless code was edited since."""
    unfinished: bool = False
    """The agent was at work, and has not replied."""
    keywords: str = ""
    """Words of the request, the replies and the edited lines. They are searched with the card."""
    reader: Round = field(default_factory=Round)
    """What the reader of a conversation needs in order to go on."""

    @classmethod
    def of(cls, record: Record) -> "Work":
        meta = record.meta
        stored = {each.name: meta[each.name] for each in fields(cls) if each.name in meta}
        stored["edits"] = dict(zip(meta.get("files", ()), meta.get("edits", ()), strict=False))
        stored["commits"] = [Commit(*each) for each in meta.get("commits", ())]
        stored["follow_ups"] = [FollowUp(*each) for each in meta.get("follow_ups", ())]
        stored["reader"] = Round(**meta.get("reader", {}))
        return cls(uid=record.uid, started=record.at, ended=record.said_at, origin=record.origin, **stored)

    def add_file(self, path: str, weight: float) -> None:
        if path in self.edits or len(self.edits) < MOST_FILES:
            self.edits[path] = self.edits.get(path, 0) + weight

    def add_commit(self, commit: Commit, *, amends: bool = False) -> None:
        earlier = self.commits[:-1] if amends else self.commits
        others = [each for each in earlier if each.subject != commit.subject or each.hash not in ("", commit.hash)]
        self.commits, self.evidence = [*others, commit][-MOST_COMMITS:], "done"

    def add_test_run(self, command: str, *, passed: bool) -> None:
        """Finished work stays so if a check fails when it is only being committed: the card shows that run."""
        self.tests = f"{'passed' if passed else 'failed'} ({command})"
        if passed:
            self.evidence = "done" if self.edits else "unknown"
        elif not (self.evidence == "done" and self.follow_ups and asks_to_commit(self.follow_ups[-1].asked)):
            self.evidence = "failed"

    def add_keywords(self, text: str, most: int) -> None:
        words = self.keywords.split()
        counts, limit = Counter(words), min(len(words) + most, MOST_KEYWORDS)
        for word in _WORD.findall(_NO_WORDS.sub(" ", text[: most * 40])):
            if len(words) >= limit:
                break
            if word.lower() not in STOP_WORDS and (seen := counts.get(word, 0)) < _REPEATS and 1 < len(word) <= 60:
                counts[word] = seen + 1
                words.append(word)
        self.keywords = " ".join(words)

    @property
    def files(self) -> list[str]:
        """The main ones first: code before tests and prose, and what was edited before what was only committed."""
        return sorted(self.edits, key=lambda path: (self.edits[path] <= 0, not is_code(path), -self.edits[path]))

    @property
    def open_steps(self) -> list[str]:
        return [text for _, text in self.todo] or self.left

    @property
    def summary(self) -> str:
        parts = [self.reply or self.plan, *(each.reply for each in self.follow_ups), self.progress]
        return " ".join(filter(None, parts))

    @property
    def outcome(self) -> EpisodeOutcome:
        if self.outcome_known or self.unfinished:
            return self.outcome_known or "interrupted"
        return "unknown" if self.todo and self.evidence == "done" else self.evidence

    def card(self) -> str:
        """A few hundred tokens, from which someone could carry on."""
        subjects = [f"{each.hash[:7]} {shorten(each.subject, 80)}".strip() for each in self.commits]
        parts = [
            ("Title", self.title),
            ("Asked" if self.origin != "git" else "Committed", self.asked),
            ("Summary", self.reply) if self.reply else ("Plan", self.plan),
            *(("Then", " → ".join(filter(None, each))) for each in self.follow_ups),
            ("Last word", self.progress),
            ("Files", listed(self.files, MAIN_FILES)),
            ("Read", ", ".join(self._studied())),
            ("Commits", listed(subjects[::-1], 3, "; ") if self.origin != "git" else ""),
            ("Tests", self.tests),
            ("Open steps", listed(self.open_steps, prose.MOST_STEPS, "; ")),
            ("Outcome", self.outcome + (f", on branch {self.branch}" if self.branch else "")),
        ]
        return "\n".join(f"{label}: {text}" for label, text in parts if text)

    def _studied(self) -> list[str]:
        """Where little code was changed, the files that were read most tell the rest of where the work lay."""
        unchanged = Counter(path for path in self.read if path not in self.edits and is_code(path))
        room = min(MAIN_FILES - len(self.edits), 3 - sum(map(is_code, self.edits)))
        return [path for path, _ in unchanged.most_common(max(room, 0))]

    def meta(self) -> dict[str, Any]:
        stored = {name: value for name, value in vars(self).items() if name not in _ROW_FIELDS}
        files = self.files  # as values and not as keys, so that redacting and erasing reach them
        shown = {"summary": self.summary, "outcome": self.outcome, "open_steps": self.open_steps, "files": files}
        return stored | shown | {"edits": [self.edits[path] for path in files], "reader": vars(self.reader)}


def check_meta(meta: dict[str, Any]) -> None:
    """Raise ValueError unless details that come from elsewhere are as `Work.meta` writes them."""
    shapes = {each.name: each.type for each in fields(Work)} | dict.fromkeys(("summary", "outcome"), str)
    shapes |= {"files": list[str], "open_steps": list[str], "edits": list[float], "todo": list[tuple[str, str]]}
    for name, value in meta.items():
        if name in _ROW_FIELDS or (name in shapes and not _has_shape(value, shapes[name])):
            raise ValueError(f"the episode's `{name}` in `meta` is not as Keptwell writes it")


def _has_shape(value: Any, shape: Any) -> bool:
    """Whether a value is the JSON of this type."""
    kind, parts = get_origin(shape) or shape, get_args(shape)
    if kind is list:
        return isinstance(value, list) and all(_has_shape(each, parts[0]) for each in value)
    if kind in (tuple, Commit, FollowUp):
        parts = parts or (str, str)
        return isinstance(value, list) and len(value) == len(parts) and all(map(_has_shape, value, parts))
    if kind in (Round, RunningCall):
        hints = get_type_hints(kind)
        required = set(hints if kind is RunningCall else ())
        is_known = isinstance(value, dict) and required <= value.keys() <= hints.keys()
        return is_known and all(_has_shape(each, hints[name]) for name, each in value.items())
    return isinstance(value, {float: int | float, int: int, bool: bool}.get(kind, str))


def asks_to_commit(request: str) -> bool:
    return bool(_COMMITS.match(request))


def is_code(path: str) -> bool:
    return kind_of(path) != "test" and lang_of(path) not in PROSE_LANGS


def listed(items: list[str], most: int, separator: str = ", ") -> str:
    return separator.join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def save(context: Context, work: Work, source: str | None = None) -> bool:
    """Store the episode, or bring its row up to date. True if it is new. It is always private to its owner."""
    with saving(context, source) as store:
        return store(work)


@contextmanager
def saving(context: Context, source: str | None = None) -> Iterator[Callable[[Work], bool]]:
    """One transaction, and a `save` for use in it. Cards that changed get their vectors once the store is unlocked."""
    rewritten: list[Record] = []
    with context.db.transaction(lock=context.session):
        yield partial(_store, context, source, rewritten)
    for record in rewritten:
        vectors.renew(context, record)


def _store(context: Context, source: str | None, rewritten: list[Record], work: Work) -> bool:
    db = context.db
    draft = Draft(
        form="episode",
        uid=work.uid,
        text=work.card(),
        meta=work.meta(),
        origin=work.origin,
        at=work.started,
        source=source,
        visibility="private",
    )
    if (old := memories.find(db, work.uid)) is None:
        [memory_id] = write.append(context, [draft])
    else:
        memory_id, draft = old.id, prepare(context, draft)
        derived = memories.derived(draft.text, old.tags, draft.meta)
        memories.change(db, old.id, text=draft.text, meta=dict(draft.meta), **derived)
    memories.change(db, memory_id, said_at=to_micros(max(work.started, work.ended)))
    [record] = memories.load(db, [memory_id])
    episodes.index(db, record.id, record.meta["branch"], record.meta["files"])
    episodes.cite(db, record, work.turns)
    work.turns = []
    rewritten += [record] if old and old.text != record.text else []
    return old is None
