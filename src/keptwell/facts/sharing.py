"""On a team store, what was captured is its owner's until they share it."""

from collections.abc import Mapping
from typing import Any

from keptwell.errors import InvalidInput, Refused
from keptwell.facts import lifecycle
from keptwell.facts.vectors import Embedded, Embeddings
from keptwell.records import GLOBAL, STATEMENTS, UNFILED, Citation, Draft, Record, Visibility
from keptwell.scope.context import Context
from keptwell.store import citations, memories, projects, versions
from keptwell.text.statement_types import is_personal
from keptwell.text.times import now

CHOSEN = {"shared": True}
"""In the `meta` of a captured memory that its owner has shared."""


class Sharing:
    """On a team store, which of your memories the team can read. `ids` is one memory's id, or several."""

    def __init__(self, context: Context) -> None:
        self._context = context

    @property
    def has_team(self) -> bool:
        """Whether the store is a team's."""
        return projects.has_team(self._context.db)

    def share(self, ids: lifecycle.Ids) -> list[Record]:
        """Let the project's team read these facts, notes or episodes: all, or none if one is refused.

        Their earlier versions and the turns that they cite stay private.
        """
        context, records = self._context, self._own(ids)
        for record in records:
            if record.project in (GLOBAL, UNFILED):
                raise InvalidInput(f"Memory {record.id} is in no project, so it has no team. Attach it to one first.")
            if not record.current:
                raise InvalidInput(f"Memory {record.id} is {record.ended}. Share its current version, or restore it.")
        embeddings = Embeddings(context, records)
        with context.db.transaction():
            for number, record in enumerate(records):
                set_shared(context, lifecycle.stored(context, record.id), True)
                _meet_the_teams_facts(context, record.id, embeddings.get(number))
        return [lifecycle.get(context, record.id) for record in records]

    def unshare(self, ids: lifecycle.Ids) -> list[Record]:
        """Make these memories, and your other edits of them, private again."""
        context, records = self._context, self._own(ids)
        with context.db.transaction():
            for each in memories.load(context.db, versions.edits_with(context.db, [each.id for each in records])):
                if each.owner == context.db.owner:
                    set_shared(context, each, False)
        return [lifecycle.get(context, record.id) for record in records]

    def waiting(self) -> list[Record]:
        """Your current facts in this project that the team cannot read, newest first, less the personal ones."""
        context = self._context
        if context.project.uid in (GLOBAL, UNFILED):
            return []
        where = context.everywhere(projects=(context.project.uid,), forms=("fact",), visibility="private")
        return [each for each in memories.newest(context.db, where, 2**31 - 1) if not is_personal(each.text, each.type)]

    def shared_unasked(self) -> list[Record]:
        """Your captured and imported facts that an earlier release shared, in every project, ended ones too."""
        db = self._context.db
        condition = """m.workspace = ? AND m.owner = ? AND m.form = 'fact' AND m.visibility = 'shared'
            AND m.origin <> 'agent' AND (m.origin <> 'user' OR m.agent IS NOT NULL OR m.source IS NOT NULL)"""
        found = memories.select(db, f"{condition} ORDER BY m.id", [self._context.workspace, db.owner])
        return [each for each in found if was_captured(each) and not any(map(_is_a_save, citations.of(db, each.id)))]

    def _own(self, ids: lifecycle.Ids) -> list[Record]:
        records = lifecycle.get_all(self._context, ids)
        for record in records:
            if record.owner != self._context.db.owner:
                raise Refused(f"Memory {record.id} belongs to {record.owner} and cannot be changed by you.")
            if record.form not in (*STATEMENTS, "episode"):
                raise InvalidInput(f"Memory {record.id} is a {record.form}. Only facts, notes and episodes are shared.")
        return [lifecycle.stored(self._context, record.id) for record in records]


def set_shared(context: Context, record: Record, shared: bool) -> None:
    """Call it in a transaction."""
    db = context.db
    meta = {name: value for name, value in record.meta.items() if name not in CHOSEN}
    lifecycle.change(
        context, record, visibility="shared" if shared else "private", meta=meta | (CHOSEN if shared else {})
    )
    if record.ended:
        citations.set_tombstone_visibility(db, record, "shared" if shared else "private")
    for row in versions.pending_involving(db, [record.id]):
        versions.apply(db, row, row.where)


def first_visibility(context: Context, draft: Draft, kind: str, text: str) -> Visibility:
    """On a team store, only what was saved to the project on purpose is shared at once."""
    captured = _is_captured(draft.form, draft.origin, has_source=bool(context.agent or draft.source or draft.cites))
    if captured or context.project.uid in (GLOBAL, UNFILED):
        return "private"
    return "private" if is_personal(text, kind) else "shared"


def was_captured(record: Record) -> bool:
    """Whether it was drawn from a conversation or imported, and its owner has not chosen to share it."""
    return row_was_captured(record.as_dict())


def row_was_captured(row: Mapping[str, Any]) -> bool:
    origin = row["meta"].get("confirmed_from", row["origin"])
    has_source = bool(row["agent"] or row["source"])
    return _is_captured(row["form"], origin, has_source=has_source) and not CHOSEN.items() <= row["meta"].items()


def _is_captured(form: str, origin: str, *, has_source: bool) -> bool:
    """Whether a memory came from a conversation or another tool's files, and not from a save or the repository.

    `has_source` is whether it names a client, a file or a turn, which what a person saves by hand does not.
    """
    if form != "fact":
        return form not in ("note", "chunk")
    return origin in ("assistant", "notes") or (origin == "user" and has_source)


def _is_a_save(cite: Citation) -> bool:
    return cite.origin == "agent" or (cite.origin == "user" and not (cite.agent or cite.source or cite.cited))


def _meet_the_teams_facts(context: Context, memory_id: int, embedded: Embedded) -> None:
    """Teammates could not compare what they saved with a fact that they could not read."""
    record = lifecycle.stored(context, memory_id)
    same = memories.same_words(context.db, record.text, record.workspace, record.project)
    if twin := next((each for each in same if each.current and each.owner != record.owner), None):
        lifecycle.end(context, record, "superseded", twin, now())
    else:
        lifecycle.flag_contradictions(lifecycle.in_project_of(context, record), record, embedded)
