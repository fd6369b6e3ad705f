"""The tables as an export names them. Row ids never leave a store: a reference is written as the row's uid."""

from dataclasses import dataclass
from typing import Literal, get_args

from keptwell.records import FORMS, TYPES, Ending, Origin, Visibility

Kind = Literal["text", "prose", "integer", "number", "flag", "time", "list", "object", "reference"]
"""`prose` is text that a person wrote, which is redacted on its way in."""


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    kind: Kind
    optional: bool
    stored_as: str
    parent: str | None = None
    choices: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Table:
    record: str
    name: str
    columns: tuple[Column, ...]
    order: str
    """By field names, so that it is the same in any store."""
    owned: bool
    condition: str = "1 = 1"


_CHOICES = {
    ("memories", "form"): FORMS,
    ("memories", "type"): TYPES,
    ("memories", "origin"): get_args(Origin),
    ("memories", "ended"): get_args(Ending),
}
_PLACE = "workspace project visibility"


def _table(record: str, name: str, spec: str, order: str, *, owned: bool = True, condition: str = "1 = 1") -> Table:
    """In `spec`, a field is `name[:kind][?]`, and a reference is `name=column>table[?]`. `?` allows null."""
    columns = []
    for field in spec.split():
        head, _, parent = field.removesuffix("?").partition(">")
        head, _, stored_as = head.partition("=")
        label, _, kind = head.partition(":")
        choices = get_args(Visibility) if label == "visibility" else _CHOICES.get((name, label), ())
        known: Kind = "reference" if parent else kind or "text"  # type: ignore[assignment]
        columns.append(Column(label, known, field.endswith("?"), stored_as or label, parent or None, choices))
    return Table(record, name, tuple(columns), order, owned, condition)


_MEMORY = "memory=memory_id>memories"
_PAIR = "first=first_id>memories second=second_id>memories"

# Parents come before the rows that refer to them. Projects, which are kept differently by each engine, precede all.
TABLES = (
    _table("workspace", "workspaces", "name created_at:time", "name", owned=False),
    _table("session", "sessions", f"session {_PLACE} agent? started_at:time ended_at:time?", "workspace session"),
    _table(
        "document",
        "documents",
        f"""uid {_PLACE} channel name title:prose source_type lang layer? kind? domain? topics:list chunks:integer
        characters:integer digest meta:object modified_at:time ingested_at:time text:prose""",
        "uid",
    ),
    _table("document_view", "document_views", "document checkout stamp", "document checkout", owned=False),
    _table(
        "source_root",
        "source_roots",
        f"{_PLACE} checkout path options:object failed indexed_at:time",
        "workspace project checkout path",
    ),
    _table(
        "memory",
        "memories",
        f"""uid form text:prose type tags:list confidence:number vital:flag {_PLACE} session? agent? origin speaker?
        source? position:integer? lang? layer? kind? domain? valid_from:time said_at:time recorded_at:time
        valid_to:time? ended? superseded_by=superseded_by>memories? uses:integer used_at:time? meta:object""",
        "id",
    ),
    _table(
        "citation",
        "citations",
        f"""{_MEMORY} cited=cited_id>memories? span_start:integer? span_end:integer? source? session? agent? origin
        said_at:time""",
        "id",
    ),
    _table("conflict", "conflicts", f"{_PAIR} reason kept:flag created_at:time", "first second", owned=False),
    _table("used_together", "used_together", f"{_PAIR} times:integer", "first second", owned=False),
    _table("pod", "pods", f"uid {_PLACE} type name status meta:object created_at:time", "id"),
    _table("pod_member", "pod_members", f"pod=pod_id>pods {_MEMORY}", "pod memory", owned=False),
    _table("mention", "mentions", f"{_MEMORY} entity:integer name folded type", "id", owned=False),
    _table(
        "relation",
        "relations",
        f"{_MEMORY} subject:integer predicate object:integer denied:flag method span_start:integer span_end:integer",
        "id",
        owned=False,
    ),
    _table(
        "alias", "entity_aliases", f"{_PLACE} alias:integer target:integer created_at:time", "workspace alias target"
    ),
    _table("anchor", "anchors", f"{_MEMORY} kind name base? path?", "memory kind name", owned=False),
    _table("skill", "skills", f"uid {_PLACE} signature created_at:time", "id"),
    _table(
        "skill_version",
        "skill_versions",
        "skill=skill_id>skills number:integer reason task source ir notes created_at:time",
        "skill number",
    ),
    _table(
        "skill_run",
        "skill_runs",
        f"""uid skill=skill_id>skills version:integer {_PLACE} {_MEMORY}? status task summary result:object
        score:number? graded_by? verdict started_at:time finished_at:time""",
        "id",
        condition="t.finished_at IS NOT NULL",
    ),
    _table("tombstone", "tombstones", f"{_PLACE} fingerprint ended_at:time", "workspace project fingerprint"),
    _table("erasure", "erasures", f"{_PLACE} digest opening:integer words:integer", "workspace project digest"),
    _table("transcript", "capture_places", f"file {_PLACE} bytes_read:integer seal", "file"),
    _table("captured", "capture_marks", f"mark {_PLACE} marked_at:time", "mark"),
)
BY_RECORD = {table.record: table for table in TABLES}
LEFT_OUT = ("jobs", "code_files", "skill_pauses", "skill_drafts", "skill_approvals")
"""Derived data and one person's work in progress. An approval in particular must never arrive from elsewhere."""
