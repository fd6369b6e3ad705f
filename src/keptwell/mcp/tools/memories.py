"""Tools that save, change, list and fetch memories."""

from collections.abc import Sequence
from typing import Annotated, Any

from keptwell import limits
from keptwell.arguments import choice
from keptwell.errors import InvalidInput, NotFound
from keptwell.facts.staleness import Stale
from keptwell.mcp import replies
from keptwell.mcp.tool import Lines, between, tool
from keptwell.memory import Memory
from keptwell.records import GLOBAL, STATEMENTS, UNFILED, Hit, Record
from keptwell.scope.filters import Filters
from keptwell.text.clean import count_tokens, shorten

Type = Annotated[str | None, "decision, preference, instruction, pattern, bug, finding, ...; inferred if omitted"]


@tool(cwd=True, namespace=True)
def remember(
    memory: Memory,
    facts: Annotated[list[str], "Each one standalone, naming its subject"],
    supersedes: Annotated[list[str] | None, "Ids that this fact replaces"] = None,
    type: Type = None,
    pod: Annotated[str | None, 'Another project or pod; "global" for every project'] = None,
) -> Lines:
    """Save lasting facts, decisions or preferences. Repeats are merged, a clear correction retires the old fact,
    and secrets are redacted."""
    return replies.saved(memory, memory.remember_all(facts, supersedes=supersedes, type=choice(type), pod=pod))


@tool(cwd=True)
def store(
    memory: Memory,
    content: str,
    type: Type = None,
    project: str | None = None,
    tags: Annotated[list[str] | None, "A few topics, each one to three words"] = None,
) -> Lines:
    """Save a decision, pattern, finding, bug, architecture note or milestone, here or in a named project."""
    names = [name for tag in tags or () for name in tag.split(",") if name.strip()]
    memory = memory.using(project=project)
    saved = memory.remember(content, type=choice(type), tags=names)
    if memory.settings.small_model and not memory.get(saved.id).tags:
        memory.context.enqueue("sources.tags", {"memory": saved.id})
    return replies.saved(memory, [saved], settle="delete")


@tool(cwd=True)
def remember_fact(memory: Memory, fact: str) -> Lines:
    """Save one lasting fact."""
    return replies.saved(memory, [memory.remember(fact)], settle="command")


@tool()
def delete(memory: Memory, id: str) -> Lines:
    """Hide a memory by its id. The user can undo it."""
    record = memory.get(memory.forget(id).id)
    return [f"Deleted [{record.id}] {shorten(record.text, 120)} (undo: keptwell restore {record.id})"]


# Tools that answer in JSON: a compact index first, whole records on request.

Limit = Annotated[int, between(1, 100)]
Time = Annotated[str | None, "ISO 8601"]
Offset = Annotated[int | None, "A reply's next_offset"]
Fields = dict[str, Any]
SNIPPET_CHARS = 100
_CONTENT_CHARS = 40_000
_ID_CHARS = 12


@tool(read_only=True, cwd=True)
def search_memory(
    memory: Memory,
    query: str,
    top_k: Limit = 5,
    repo: str | None = None,
    agent_id: str | None = None,
    after: Time = None,
    before: Time = None,
    offset: Offset = None,
) -> str:
    """Search by words and meaning. Returns a compact index; fetch what matters with get_memories."""
    hits = memory.search(query, top_k + 1, offset=offset or 0, project=repo, agent=agent_id, after=after, before=before)
    return _page([_index(hit) for hit in hits], top_k, offset)


@tool(read_only=True)
def get_memories(memory: Memory, ids: list[str], offset: Offset = None) -> str:
    """Whole memories by id, several in one call."""
    wanted = list(dict.fromkeys(part.strip() for each in ids for part in each.split(",")))
    if not 0 < len(wanted) <= limits.RESULTS:
        raise InvalidInput(f"`ids` must hold from 1 to {limits.RESULTS:,} memory ids.")
    records, items, errors = [], [], []
    for each in wanted:
        try:
            records.append(record := memory.get(each))
            items.append(_whole(record, offset or 0))
        except NotFound as error:
            errors.append(str(error))
            items.append({"id": each, "error": "not found"})
    if not records:
        raise NotFound(" ".join(errors[:5]))
    memory.mark_used(records)
    return _array(items)


@tool(read_only=True)
def get_memory(memory: Memory, id: str, offset: Offset = None) -> str:
    """One whole memory by id."""
    record = memory.get(id)
    memory.mark_used([record])
    return replies.as_json(_whole(record, offset or 0))


@tool()
def update_memory(
    memory: Memory, id: str, content: str, share: Annotated[bool | None, "With the team, if the user asks"] = None
) -> str:
    """Replace a memory with corrected text. The old version stays in its history."""
    with memory.context.db.transaction():
        saved = memory.update(id, content)
        if share is not None:
            (memory.sharing.share if share else memory.sharing.unshare)(saved.id)
    record = memory.get(saved.id)
    outcome = {"action": saved.action, "supersedes": _ids(saved.replaced), "conflicts": _ids(saved.conflicts)}
    notes = {"shared": share, "only_on_branch": record.only_on}
    return replies.as_json(_index(record) | outcome | {name: each for name, each in notes.items() if each is not None})


@tool(read_only=True)
def list_recent(
    memory: Memory,
    repo: str | None = None,
    tag: str | None = None,
    type: str | None = None,
    limit: Limit = 20,
    agent_id: str | None = None,
    offset: Offset = None,
) -> str:
    """The newest facts and notes, as a compact index."""
    filters = Filters(scope="global", form=STATEMENTS, project=repo, tag=tag, type=choice(type), agent=agent_id)
    records = memory.recent(limit + 1, offset=offset or 0, **filters)
    return _page([_index(record) for record in records], limit, offset)


@tool(read_only=True, cwd=True)
def list_stale(memory: Memory, repo: str | None = None, limit: Limit = 20, offset: Offset = None) -> str:
    """Memories that may be out of date: long unused, or naming code that is gone."""
    found = memory.stale(limit + 1, offset=offset or 0, scope="global", project=repo)
    return _page([_staleness(each) for each in found], limit, offset)


@tool()
def forget(memory: Memory, id: str, agent_id: Annotated[str | None, "Only if this agent saved it"] = None) -> str:
    """Hide a memory that is wrong or unwanted. The user can undo it."""
    record = memory.get(memory.forget(id, agent=agent_id).id)
    return replies.as_json(_index(record) | {"status": "forgotten", "undo": f"keptwell restore {record.id}"})


@tool(read_only=True)
def get_lineage(memory: Memory, id: str) -> str:
    """Every version of a memory, oldest first."""
    return _array([_whole(record) for record in memory.lineage(id)])


def _index(record: Record) -> Fields:
    fields = _identity(record) | {
        "snippet": shorten(record.text, SNIPPET_CHARS),
        "est_tokens": count_tokens(record.text),
    }
    if isinstance(record, Hit):
        notes = {"conflicts": _ids(record.conflicts), "warnings": record.warnings}
        fields |= {"score": round(record.score, 3)} | {name: value for name, value in notes.items() if value}
    return fields


def _staleness(record: Stale) -> Fields:
    fields = {
        "id": str(record.id),
        "type": record.type,
        "snippet": shorten(record.text, SNIPPET_CHARS),
        "created_at": record.at,
        "age_days": record.age_days,
        "access_count": record.uses,
        "survival_score": record.survival_score,
    }
    return fields | {"warnings": record.warnings} if record.warnings else fields


def _whole(record: Record, offset: int = 0) -> Fields:
    """A text too long for one reply comes in parts, so that each reply is valid JSON."""
    if offset < 0:
        raise InvalidInput("`offset` must be 0 or more: the `next_offset` of the last reply.")
    content = replies.start_of(record.text[offset:], _CONTENT_CHARS, lambda text: replies.as_json(text)[1:-1])
    end = offset + len(content)
    fields = _identity(record) | {
        "uid": record.uid,
        "content": content,
        "form": record.form,
        "origin": record.origin,
        "tags": record.tags,
        "current": record.current,
        "access_count": record.uses,
    }
    optional = {
        "speaker": record.speaker,
        "source": record.source,
        "ended": record.ended,
        "only_on_branch": record.only_on,
        "valid_to": record.valid_to,
        "superseded_by": record.superseded_by and str(record.superseded_by),
        "next_offset": end if end < len(record.text) else None,
    }
    return fields | {name: value for name, value in optional.items() if value}


def _identity(record: Record) -> Fields:
    return {
        "id": str(record.id),
        "type": record.type,
        "level": record.level,
        "repos": [] if record.project in (GLOBAL, UNFILED) else [record.project_name],
        "created_at": record.at,
        "agent_id": record.agent,
    }


def _page(items: list[Fields], limit: int, offset: int | None) -> str:
    """The last item says where the next page begins, so that the reply stays an array of memories."""
    if len(items) > limit:
        items[limit - 1]["next_offset"] = (offset or 0) + limit
    return _array(items[:limit])


def _array(items: Sequence[Fields]) -> str:
    """Valid JSON within the reply limit. What does not fit is named last, to be fetched by id."""
    texts = replies.fitting(map(replies.as_json, items), replies.ROOM - _ID_CHARS * len(items))
    if rest := items[len(texts) :]:
        texts.append(replies.as_json({"more_ids": [each["id"] for each in rest], "next": "get_memories"}))
    return f"[{','.join(texts)}]"


def _ids(ids: Sequence[int]) -> list[str]:
    return [str(each) for each in ids]
