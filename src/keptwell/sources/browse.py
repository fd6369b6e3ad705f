"""Walk the store from the top down: root, project, topic, source, chunk. Each view ends in next steps."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from keptwell.errors import InvalidInput, NotFound
from keptwell.facts import lifecycle
from keptwell.recall.render import escape, line
from keptwell.records import STATEMENTS, Record
from keptwell.scope import projects
from keptwell.scope.context import Context
from keptwell.sources.report import chunk_label, document_line, tags_of
from keptwell.store import citations, counts, documents, memories
from keptwell.store import projects as stored_projects
from keptwell.store.documents import Document
from keptwell.text.clean import counted, shorten

if TYPE_CHECKING:
    from keptwell.sources.api import Sources

SHOWN = 15
SUGGESTED = 3

_View = tuple[list[str], list[str]]
"""The lines to show, and the calls to suggest."""


def describe(context: Context, sources: "Sources", scope: str) -> str:
    kind, _, name = scope.partition(":")
    kind, name = kind.strip().lower(), name.strip()
    views = {"root": _root, "project": _project, "topic": _topic, "source": _source, "chunk": _chunk}
    if kind not in views or (kind == "root") == bool(name):
        raise InvalidInput("The scope must be root, project:<name>, topic:<name>, source:<path> or chunk:<id>.")
    lines, steps = views[kind](context, sources, name)
    return escape("\n".join([*lines, "", "Next steps:", *(f"- {step}" for step in dict.fromkeys(steps))]))


def _root(context: Context, sources: "Sources", name: str) -> _View:
    sizes = counts.forms_by_project(context.db, context.workspace)
    largest = sorted(sizes, key=lambda uid: -sizes[uid].total())
    names = {uid: _project_name(context, uid) for uid in largest}
    topics = counts.topics(context.db, context.everywhere())
    lines = [f"Workspace {context.workspace}"]
    lines += _section("Projects", [f"- {names[uid]}: {_sizes(sizes[uid])}" for uid in largest])
    lines += _topic_section(topics)
    steps = [_scope("project", names[uid]) for uid in largest[:SUGGESTED]] + _topic_steps(topics)
    return lines, steps or ["Nothing is stored yet: call ingest or remember."]


def _project(context: Context, sources: "Sources", name: str) -> _View:
    project = projects.named(context.db, name, context.project)
    where = context.everywhere(projects=(project.uid,))
    sizes = counts.forms_by_project(context.db, context.workspace).get(project.uid, Counter())
    found = sorted(sources.documents(project=project.uid), key=lambda each: -each.chunks)
    topics = counts.topics(context.db, where)
    facts = memories.newest(context.db, replace(where, forms=STATEMENTS), 5)
    lines = [f"Project {project.name}: {_sizes(sizes)}", *_topic_section(topics)]
    lines += _section("Sources", [document_line(each) for each in found]) + _memory_section("Latest facts", facts)
    return lines, [*_topic_steps(topics), *_source_steps(found), _call("search", query="...", project=name)]


def _topic(context: Context, sources: "Sources", name: str) -> _View:
    topics = counts.topics(context.db, context.everywhere())
    topic = next((each for each in topics if each.casefold() == name.casefold()), None)
    if topic is None:
        known = ", ".join(each for each, _ in topics.most_common(SHOWN)) or "none yet"
        raise NotFound(f"There is no topic {name[:80]!r}. Topics: {known}.")
    filters = [context.everywhere(domain=topic), context.everywhere(tag=topic)]
    chunks: Counter[str] = sum((counts.chunks_by_source(context.db, where) for where in filters), Counter())
    found = sorted((each for each in sources.documents("global") if each.uid in chunks), key=lambda d: -chunks[d.uid])
    stated = (replace(where, forms=STATEMENTS) for where in filters)
    facts = list({each.id: each for where in stated for each in memories.newest(context.db, where, SHOWN)}.values())
    lines = [f"Topic {topic}: {topics[topic]:,} in all"]
    lines += _section("Sources", [document_line(each) for each in found]) + _memory_section("Facts", facts)
    return lines, [*_source_steps(found), *_chunk_steps(facts), _call("search", query=topic)]


def _source(context: Context, sources: "Sources", name: str) -> _View:
    document = sources.document(name)
    chunks = sources.chunks(document.uid, 0, SHOWN - 1)
    facts = memories.newest(context.db, context.everywhere(source=document.uid, forms=("fact",)), SHOWN)
    lines = [document_line(document).removeprefix("- "), f"Tags: {tags_of(document)}"]
    lines += _chunk_section("Chunks", chunks, document.chunks)
    lines += _memory_section("Facts", facts)
    read = _call("file_chunks", source=document.uid, start=0, end=min(document.chunks, 5) - 1)
    up = _scope("project", _project_name(context, document.project))
    return lines, [read, *_chunk_steps(chunks), _call("get_document", uid=document.uid), up]


def _chunk(context: Context, sources: "Sources", name: str) -> _View:
    record = lifecycle.get(context, name)
    drawn = memories.load(context.db, sorted(citations.citing(context.db, [record.id])))
    lines = [line(record), *_memory_section("Facts drawn from it", drawn)]
    steps = [_call("neighbors", id=record.id)]
    if document := documents.find(context.db, context.workspace, record.source or ""):
        place = record.position or 0
        around = documents.chunks_of(context.db, document.uid, place - 1, place + 1) if record.form == "chunk" else []
        around = [each for each in around if each.id != record.id and each.ended != "forgotten"]
        lines += _chunk_section("Before and after", around)
        steps += [*_chunk_steps(around), *_source_steps([document])]
    return lines, steps + [_scope("topic", topic) for topic in filter(None, [record.domain, *record.tags[:2]])]


def _project_name(context: Context, uid: str) -> str:
    """The uid stands in for a name that several projects have."""
    name = projects.named(context.db, uid or "unfiled", context.project).name
    return name if len(stored_projects.by_name(context.db, name)) < 2 else uid


def _section(title: str, lines: Sequence[str], total: int = 0) -> list[str]:
    more = max(total, len(lines)) - SHOWN
    return ["", f"{title}:", *lines[:SHOWN], *([f"... and {more:,} more"] if more > 0 else [])] if lines else []


def _memory_section(title: str, records: Iterable[Record]) -> list[str]:
    return _section(title, [line(record, whole=False) for record in records if record.current])


def _chunk_section(title: str, chunks: Iterable[Record], total: int = 0) -> list[str]:
    return _section(title, [f"- {chunk_label(chunk)}: {shorten(chunk.text, 100)}" for chunk in chunks], total)


def _topic_section(topics: Counter[str]) -> list[str]:
    listed = ", ".join(f"{topic} ({count:,})" for topic, count in topics.most_common(2 * SHOWN))
    return ["", f"Topics: {listed}"] if topics else []


def _sizes(forms: Counter[str]) -> str:
    return ", ".join(counted(count, form) for form, count in sorted(forms.items())) or "nothing stored"


def _topic_steps(topics: Counter[str]) -> list[str]:
    return [_scope("topic", topic) for topic, _ in topics.most_common(SUGGESTED)]


def _source_steps(found: Sequence[Document]) -> list[str]:
    return [_scope("source", each.uid) + f" for {each.name}" for each in found[:SUGGESTED]]


def _chunk_steps(records: Sequence[Record]) -> list[str]:
    return [_scope("chunk", str(each.id)) for each in records[:2]]


def _scope(kind: str, name: str) -> str:
    return _call("graph_scope", scope=f"{kind}:{name}")


def _call(tool: str, **arguments: object) -> str:
    given = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
    return f"{tool}({', '.join(given)})"
