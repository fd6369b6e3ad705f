"""The plain data that the layers pass to each other."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, get_args

Form = Literal["fact", "note", "turn", "chunk", "attempt", "episode"]
Origin = Literal["user", "agent", "assistant", "document", "git", "notes", "teammate"]
"""Who said it. `agent` is a deliberate save by an agent; `assistant` is drawn from an agent's prose."""
Action = Literal["added", "updated", "retracted", "merged"]
Ending = Literal["superseded", "retracted", "forgotten", "outdated"]
"""Why a memory is not current. `outdated` is a turn or chunk that an ended fact cites."""
EpisodeOutcome = Literal["done", "failed", "interrupted", "unknown"]
"""By the evidence of commits, test runs and interruptions, and never by what the agent claims."""
Visibility = Literal["shared", "private"]
MemoryType = Literal[
    "decision",
    "preference",
    "instruction",
    "pattern",
    "bug",
    "failure",
    "finding",
    "architecture",
    "milestone",
    "dependency",
    "context",
    "fact",
]
Confidence = Literal["low", "medium", "high"] | float
Settlement = Literal["supersede", "merge", "both", "reopen"]
EntityType = Literal["person", "team", "project", "service", "technology", "file", "symbol", "concept"]
WalkAction = Literal["neighbors", "path", "related"]
PodType = Literal["project", "custom", "connector_workspace", "person", "session"]

FORMS: tuple[str, ...] = get_args(Form)
STATEMENTS: tuple[Form, ...] = ("fact", "note")
"""The forms that state something on their own. The others are raw text."""
TYPES: tuple[str, ...] = get_args(MemoryType)
STANDING = ("instruction", "preference")
"""The types that make a standing instruction, when their origin is trusted."""
CONFIDENCE = {"low": 0.3, "medium": 0.6, "high": 0.9}
TRUSTED: tuple[Origin, ...] = ("user", "agent")
"""The origins that may retire the user's facts and set standing instructions."""

GLOBAL = "global"
"""The `project` of a memory that applies everywhere."""
UNFILED = ""
"""The `project` of a memory saved outside any project."""
SHARED_FACTS = ".keptwell/facts"
"""The folder of a repository that holds its shared facts. A file's path is the `source` of its memory."""


def new_uid(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(8)}"


@dataclass(frozen=True, slots=True)
class Project:
    """A repository or a folder, or the place of what is global or unfiled."""

    uid: str
    name: str
    kind: Literal["git", "folder", "named", "global", "unfiled"]
    folder: str | None = None
    """The top of the caller's checkout, or where the project was last seen."""


@dataclass(frozen=True, slots=True)
class Turn:
    """One message of a conversation."""

    speaker: str
    text: str
    at: datetime | str | None = None


@dataclass(slots=True, kw_only=True)
class Record:
    """One memory."""

    id: int
    uid: str
    form: Form
    text: str
    type: str
    tags: list[str]
    confidence: float
    vital: bool
    workspace: str
    project: str
    """The project's uid, `GLOBAL` or `UNFILED`."""
    project_name: str
    session: str | None
    agent: str | None
    origin: Origin
    speaker: str | None
    source: str | None
    """The uid of the document it came from, or another reference such as a commit."""
    position: int | None
    """The place of a turn in its session, or of a chunk in its document."""
    lang: str | None
    layer: str | None
    kind: str | None
    domain: str | None
    owner: str
    visibility: Visibility
    at: datetime
    """When it was first said, which is when it became valid."""
    said_at: datetime
    """When it was last said. Of two facts, the newer is the one with the later `said_at`."""
    recorded_at: datetime
    valid_to: datetime | None
    ended: Ending | None
    superseded_by: int | None
    uses: int
    used_at: datetime | None
    meta: dict[str, Any]
    current: bool
    level: Literal["shared", "short-term", "long-term"]
    only_on: str | None = None
    """The unmerged branch to which it is confined, because it contradicts what holds on the others."""

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name, each in self.__dataclass_fields__.items() if each.init}


@dataclass(slots=True, kw_only=True)
class Episode(Record):
    """One piece of work. `text` is its card, `agent` its client, `at` its start and `said_at` its last activity."""

    asked: str = field(init=False)
    summary: str = field(init=False)
    outcome: EpisodeOutcome = field(init=False)
    files: list[str] = field(init=False)
    """Paths in the project, with "/", the main ones first."""
    commits: list[str] = field(init=False)
    """Their hashes."""
    tests: str = field(init=False)
    """The last result, such as "passed (pytest -q)". Empty if none was run."""
    open_steps: list[str] = field(init=False)
    branch: str = field(init=False)
    """Empty if it is not known."""

    def __post_init__(self) -> None:
        self.asked, self.summary, self.tests, self.branch = (
            str(self.meta.get(name, "")) for name in ("asked", "summary", "tests", "branch")
        )
        self.outcome = self.meta.get("outcome", "unknown")
        self.files, self.open_steps = self.meta.get("files", []), self.meta.get("open_steps", [])
        self.commits = [commit[0] for commit in self.meta.get("commits", []) if commit[0]]


@dataclass(slots=True, kw_only=True)
class Hit(Record):
    """A memory that a search found."""

    score: float
    relevance: float = 0.0
    """From 0 to 1, how surely it bears on the query. Unlike `score`, it can be compared between queries."""
    why: dict[str, float] = field(default_factory=dict)
    """The parts that add up to `score`."""
    conflicts: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Saved:
    """What a write did."""

    id: int
    uid: str
    action: Action
    text: str
    project: str
    """The name of the project that holds it."""
    replaced: list[int] = field(default_factory=list)
    conflicts: list[int] = field(default_factory=list)
    redacted: bool = False
    current: bool = True
    """False if something said later has already replaced it."""


@dataclass(frozen=True, slots=True)
class Forgotten:
    id: int
    uid: str
    purged: bool
    beyond_reach: list[str]
    """After a purge, the places that may still hold the text."""
    erased: list[int] = field(default_factory=list)
    """After a purge, the ids of all that is gone: the memory, its other versions and what was drawn from it alone."""


@dataclass(frozen=True, slots=True)
class Citation:
    """Where a fact was said: a span of a stored turn or chunk, or just a session or a source."""

    cited: int | None = None
    start: int | None = None
    end: int | None = None
    source: str | None = None
    session: str | None = None
    agent: str | None = None
    origin: str | None = None
    at: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    """A memory on its way in. What is left out comes from the context or is inferred."""

    text: str
    form: Form = "fact"
    origin: Origin = "user"
    type: str | None = None
    tags: Sequence[str] = ()
    confidence: float = CONFIDENCE["high"]
    vital: bool = False
    at: datetime | None = None
    uid: str | None = None
    """Makes `append` repeatable: a draft whose uid is already stored is not stored again."""
    speaker: str | None = None
    source: str | None = None
    position: int | None = None
    lang: str | None = None
    layer: str | None = None
    kind: str | None = None
    domain: str | None = None
    visibility: Visibility | None = None
    meta: Mapping[str, Any] = field(default_factory=dict)
    """Stored as JSON. Its `heading`, such as a chunk's path and section, and its `keywords` are searched too."""
    supersedes: Sequence[int] = ()
    cites: Citation | None = None


@dataclass(frozen=True, slots=True)
class Conflict:
    """Two current facts that may contradict each other."""

    older: Record
    newer: Record
    reason: str


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    kind: str
    payload: dict[str, Any]
    workspace: str
    project: str
    session: str | None
    agent: str | None
    cwd: str | None
    attempts: int
    error: str | None
