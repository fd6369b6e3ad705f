"""The one write path. `save` takes facts, which are compared with what is known; `append` takes the other forms."""

from collections.abc import Sequence
from dataclasses import replace

from keptwell.errors import InvalidInput, Refused
from keptwell.facts import lifecycle, settle, vectors
from keptwell.facts.compare import Standing, comparable, compare
from keptwell.facts.drafts import as_row, prepare
from keptwell.graph.linking import link
from keptwell.records import TRUSTED, Action, Citation, Draft, Record, Saved
from keptwell.scope.context import Context
from keptwell.store import citations, conflicts, memories, pods
from keptwell.store.engine import Vectors
from keptwell.text.clean import clean
from keptwell.text.times import now, to_micros


def save(context: Context, draft: Draft) -> Saved | None:
    """Add, update, retract or merge. None only for a captured fact that was ended before and stays ended."""
    return save_all(context, [draft])[0]


def save_all(context: Context, drafts: Sequence[Draft]) -> list[Saved | None]:
    """Save facts in order, all or none."""
    prepared = [prepare(context, draft) for draft in drafts]
    if not prepared:
        return []
    embedded = vectors.embed_now(context, prepared)
    results: list[Saved | None] = []
    with context.db.transaction(lock=f"{context.workspace}/{context.project.uid}"):
        context.register(to_micros(prepared[0].at))
        for number, (given, draft) in enumerate(zip(drafts, prepared, strict=True)):
            saved = _save(context, draft, embedded and (embedded[0], embedded[1][number]))
            results.append(saved and replace(saved, redacted=draft.text != clean(given.text).strip()))
        if embedded is None:
            vectors.embed_later(context)
    return results


def append(context: Context, drafts: Sequence[Draft]) -> list[int]:
    """Store turns, chunks, notes or attempts as they are, all or none, and return an id for each."""
    rows = [as_row(context, prepare(context, draft)) for draft in drafts]
    if not rows:
        return []
    with context.db.transaction(lock=context.session):
        ids = memories.ids_of(context.db, [draft.uid for draft in drafts if draft.uid])
        if new := list({row["uid"]: row for row in rows if row["uid"] not in ids}.values()):
            context.register(new[0]["valid_from"])
            turns = [row for row in new if row["form"] == "turn" and row["position"] is None]
            if turns and context.session:
                for position, row in enumerate(turns, memories.next_position(context.db, context.session)):
                    row["position"] = position
            ids |= zip((row["uid"] for row in new), memories.insert(context.store, new), strict=True)
            for note in memories.load(context.db, [ids[row["uid"]] for row in new if row["form"] == "note"]):
                link(context, note)
            vectors.embed_later(context)
    return [ids[row["uid"]] for row in rows]


def _save(context: Context, draft: Draft, embedded: tuple[str, Vectors] | None) -> Saved | None:
    if _stays_ended(context, draft):
        return None
    same = memories.same_words(context.db, draft.text, context.workspace, context.project.uid)
    twins = [each for each in same if each.current and comparable(context, draft, each)]
    # Correcting only the case or punctuation of a fact makes a new version of it.
    twin = next((each for each in twins if each.id not in draft.supersedes or each.text == draft.text), None)
    named = [_replaceable(context, each, draft) for each in draft.supersedes if not twin or each != twin.id]
    standing = compare(context, draft, embedded, twin)
    standing.ends[:0] = [(old, "superseded") for old in named]

    record = _merge(context, draft, standing.twin) if standing.twin else _add(context, draft, embedded)
    _cite(context, draft, record)
    for old, ending in standing.ends:
        lifecycle.end(context, old, ending, successor=record, at=draft.at)
        pods.inherit(context.db, old.id, record.id)
    if standing.ended_by and not standing.twin:
        newer, ending = standing.ended_by
        lifecycle.end(context, record, ending, successor=newer, at=newer.at if newer.at > record.at else newer.said_at)
        standing.conflicts.clear()
    for rival, reason in standing.conflicts:
        if conflicts.flag(context.db, record.id, rival.id, reason):
            settle.settle_later(context, record, rival)
    return Saved(
        record.id,
        record.uid,
        _action(standing),
        record.text,
        context.project.name,
        replaced=[old.id for old, _ in standing.ends],
        conflicts=[rival.id for rival, _ in standing.conflicts],
        current=bool(standing.twin or not standing.ended_by),
    )


def _stays_ended(context: Context, draft: Draft) -> bool:
    """Only saying it on purpose, or saying it again after it ended, brings a fact back."""
    buried_at = citations.buried_at(context.db, context.workspace, context.project.uid, draft.text)
    if buried_at is None:
        return False
    if draft.origin not in TRUSTED or (draft.cites and (draft.at or now()) <= buried_at):
        return True
    citations.unbury(context.db, context.workspace, context.project.uid, draft.text)
    return False


def _replaceable(context: Context, memory_id: int, draft: Draft) -> Record:
    old = lifecycle.get(context, memory_id)
    if old.owner != context.db.owner and draft.visibility == "private":
        raise Refused(f"Memory {old.id} is shared by {old.owner}, so a personal one cannot replace it. Save it apart.")
    if not old.current:
        head = lifecycle.lineage(context, old.id)[-1]
        remedy = f"Its current version is {head.id}." if head.current else "Restore it first, or save a new fact."
        raise InvalidInput(f"Memory {old.id} is already {old.ended}. {remedy}")
    return old


def _add(context: Context, draft: Draft, embedded: tuple[str, Vectors] | None) -> Record:
    ids = memories.insert(context.store, [as_row(context, draft)])
    if embedded:
        context.index.put_vectors(embedded[0], ids, embedded[1][None])
    [record] = memories.load(context.db, ids)
    link(context, record)
    return record


def _merge(context: Context, draft: Draft, twin: Record) -> Record:
    """Keep the stored words, and whatever the repeat adds to them. An untrusted repeat adds only its citation."""
    if draft.origin not in TRUSTED or twin.origin == "teammate":
        return twin
    tags = list(dict.fromkeys([*twin.tags, *draft.tags]))
    changes: dict[str, object] = {
        "said_at": to_micros(max(twin.said_at, draft.at or now())),
        "confidence": max(twin.confidence, draft.confidence),
        "vital": twin.vital or draft.vital,
    }
    if draft.at and draft.at < twin.at and not memories.predecessors(context.db, [twin.id]):
        changes["valid_from"] = to_micros(draft.at)
    if twin.origin not in TRUSTED or (draft.origin == "user" != twin.origin):
        changes |= {"origin": draft.origin, "agent": context.agent}
    if twin.type == "fact":
        changes["type"] = draft.type
    if tags != twin.tags:
        changes |= {"tags": tags, **memories.derived(twin.text, tags, twin.meta)}
    memories.change(context.db, twin.id, **changes)
    return twin


def _cite(context: Context, draft: Draft, record: Record) -> None:
    cite = draft.cites or Citation()
    cite = replace(
        cite,
        source=cite.source or draft.source,
        session=cite.session or context.session,
        agent=cite.agent or context.agent,
        origin=draft.origin,
        at=draft.at,
    )
    citations.add(context.db, record.id, cite)


def _action(standing: Standing) -> Action:
    endings = {ending for _, ending in standing.ends}
    if endings:
        return "updated" if "superseded" in endings else "retracted"
    return "merged" if standing.twin else "added"
