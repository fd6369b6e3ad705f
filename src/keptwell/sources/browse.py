"""Find stored documents, and walk the store from the top down."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from keptwell.errors import InvalidInput, NotFound
from keptwell.facts import lifecycle
from keptwell.recall.render import escape, line
from keptwell.records import STATEMENTS, Record
from keptwell.scope import filters, projects
from keptwell.scope.context import Context
from keptwell.scope.filters import Scope
from keptwell.sources.folders import checkout_of, place_of, real_path
from keptwell.sources.report import Failure, chunk_line, document_line, tags_of
from keptwell.store import checkouts, citations, counts, documents, memories
from keptwell.store import projects as stored_projects
from keptwell.store.documents import Document
from keptwell.text.clean import checked
from keptwell.text.plurals import counted
from keptwell.text.tags import canonical_lang

# Find stored documents, as the caller's checkout sees them.

MAX_NAME = 8000
MOST_CHOICES = 8


def listing(
    context: Context,
    scope: Scope,
    project: str | None = None,
    source_type: str | None = None,
    lang: str | None = None,
    layer: str | None = None,
) -> list[Document]:
    where = filters.filter_for_scope(context, scope, project)
    equal = {
        "source_type": source_type and source_type.lower(),
        "lang": canonical_lang(lang) if lang else None,
        "layer": layer or None,
    }
    attached = (
        documents.with_chunks_in(context.db, replace(where, projects=()))
        if where.pods or where.sessions or where.ids
        else ()
    )
    found = documents.listing(context.db, context.workspace, None if attached else where.projects, **equal)
    if attached and where.projects is not None:
        found = [each for each in found if each.uid in attached or each.project in where.projects]
    return _visible(context, found, attached)


def failures(context: Context) -> list[Failure]:
    mine = dict.fromkeys([checkout_of(context), checkout_of(context, checkouts.OUTSIDE)])
    return [
        Failure(*each) for checkout in mine for root in checkouts.roots(context.db, checkout) for each in root.failed
    ]


def find(context: Context, source: str) -> Document:
    """By uid, name, path or title. The caller's project comes before others, and a whole name before an ending."""
    source = checked(source, "document's uid or name", MAX_NAME)
    if document := documents.find(context.db, context.workspace, source):
        return document
    names = [source]
    with suppress(InvalidInput):
        names.insert(0, place_of(context, real_path(context, source))[1])
    found = {each.uid: each for name in names for each in documents.named(context.db, context.workspace, name)}

    def distance(document: Document) -> tuple[bool, int]:
        return document.project != context.project.uid, [*names, document.name].index(document.name)

    candidates = sorted(_visible(context, list(found.values())), key=distance)
    if not candidates:
        raise NotFound(
            f"There is no document {source[:200]!r}. Ingest it first, or list the sources to see their names."
        )
    rivals = {(each.project, each.name): each for each in candidates if distance(each) == distance(candidates[0])}
    if len(rivals) > 1:
        choices = "; ".join(f"{each.uid} ({each.name})" for each in list(rivals.values())[:MOST_CHOICES])
        raise InvalidInput(f"Several documents match {source[:200]!r}. Name one by its uid: {choices}.")
    return candidates[0]


def chunk_range(context: Context, document: Document, start: int, end: int | None) -> list[Record]:
    """From `start` to `end`, counting from 0 and including both. Forgotten chunks are left out."""
    last = document.chunks - 1
    if not 0 <= start <= last or (end is not None and end < start):
        raise InvalidInput(
            f"{document.name} has chunks 0 to {last}. Give a start in that range, and an end not below it."
        )
    found = documents.chunks_of(context.db, document.uid, start, last if end is None else min(end, last))
    return [chunk for chunk in found if chunk.ended != "forgotten"]


def _visible(context: Context, found: list[Document], asked_for: Collection[str] = ()) -> list[Document]:
    hidden = set(checkouts.hidden_documents(context.db, context.workspace, context.project.uid, context.project.folder))
    hidden.update(documents.spare_copies(context.db, [each.uid for each in found if each.uid not in asked_for]))
    return [document for document in found if document.uid not in hidden]


# Walk the store from the top down: root, project, topic, source, chunk. Each view ends in next steps.

SHOWN = 15
SUGGESTED = 3

_View = tuple[list[str], list[str]]
"""The lines to show, and the calls to suggest."""


def describe(context: Context, scope: str) -> str:
    kind, _, name = checked(scope, "scope", MAX_NAME).partition(":")
    kind, name = kind.strip().lower(), name.strip()
    if kind not in _VIEWS or (kind == "root") == bool(name):
        raise InvalidInput("The scope must be root, project:<name>, topic:<name>, source:<path> or chunk:<id>.")
    lines, steps = _VIEWS[kind](context, name)
    return escape("\n".join([*lines, "", "Next steps:", *(f"- {step}" for step in dict.fromkeys(steps))]))


def _root(context: Context, _: str) -> _View:
    sizes = counts.forms_by_project(context.db, context.workspace)
    largest = sorted(sizes, key=lambda uid: -sizes[uid].total())
    names = {uid: _project_name(context, uid) for uid in largest}
    topics = counts.topics(context.db, context.everywhere())
    lines = [f"Workspace {context.workspace}"]
    lines += _section("Projects", [f"- {names[uid]}: {_sizes(sizes[uid])}" for uid in largest])
    lines += _topic_section(topics)
    steps = [_scope("project", names[uid]) for uid in largest[:SUGGESTED]] + _topic_steps(topics)
    return lines, steps or ["Nothing is stored yet: call ingest or remember."]


def _project(context: Context, name: str) -> _View:
    project = projects.named(context.db, name, context.project)
    where = context.everywhere(projects=(project.uid,))
    sizes = counts.forms_by_project(context.db, context.workspace).get(project.uid, Counter())
    found = sorted(listing(context, "auto", project.uid), key=lambda each: -each.chunks)
    topics = counts.topics(context.db, where)
    facts = memories.newest(context.db, context.everywhere(projects=(project.uid,), forms=STATEMENTS), 5)
    lines = [f"Project {project.name}: {_sizes(sizes)}", *_topic_section(topics)]
    lines += _section("Sources", [document_line(each) for each in found]) + _memory_section("Latest facts", facts)
    return lines, [*_topic_steps(topics), *_source_steps(found), _call("search", query="...", project=name)]


def _topic(context: Context, name: str) -> _View:
    topics = counts.topics(context.db, context.everywhere())
    topic = next((each for each in topics if each.casefold() == name.casefold()), None)
    if topic is None:
        known = ", ".join(each for each, _ in topics.most_common(SHOWN)) or "none yet"
        raise NotFound(f"There is no topic {name[:80]!r}. Topics: {known}.")
    filters = [context.everywhere(domain=topic), context.everywhere(tag=topic)]
    sources: Counter[str] = sum((counts.chunks_by_source(context.db, where) for where in filters), Counter())
    found = [each for each in listing(context, "global") if each.uid in sources]
    found.sort(key=lambda each: -sources[each.uid])
    stated = (replace(where, forms=STATEMENTS) for where in filters)
    facts = list({each.id: each for where in stated for each in memories.newest(context.db, where, SHOWN)}.values())
    lines = [f"Topic {topic}: {topics[topic]:,} in all"]
    lines += _section("Sources", [document_line(each) for each in found]) + _memory_section("Facts", facts)
    return lines, [*_source_steps(found), *_chunk_steps(facts), _call("search", query=topic)]


def _source(context: Context, name: str) -> _View:
    document = find(context, name)
    chunks = chunk_range(context, document, 0, SHOWN - 1)
    facts = memories.newest(context.db, context.everywhere(source=document.uid, forms=("fact",)), SHOWN)
    lines = [document_line(document).removeprefix("- "), f"Tags: {tags_of(document)}"]
    lines += _section("Chunks", [chunk_line(each) for each in chunks], document.chunks) + _memory_section(
        "Facts", facts
    )
    read = _call("file_chunks", source=document.uid, start=0, end=min(document.chunks, 5) - 1)
    up = _scope("project", _project_name(context, document.project))
    return lines, [read, *_chunk_steps(chunks), _call("get_document", uid=document.uid), up]


def _chunk(context: Context, name: str) -> _View:
    record = lifecycle.get(context, name)
    lines = [line(record)]
    lines += _memory_section("Facts drawn from it", memories.load(context.db, citations.quoting(context.db, record.id)))
    steps = [_call("neighbors", id=record.id)]
    if document := documents.find(context.db, context.workspace, record.source or ""):
        place = record.position or 0
        around = documents.chunks_of(context.db, document.uid, place - 1, place + 1) if record.form == "chunk" else []
        around = [each for each in around if each.id != record.id and each.ended != "forgotten"]
        lines += _section("Before and after", [chunk_line(each) for each in around])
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
    return (
        f"{tool}({', '.join(f'{name}={json.dumps(value, ensure_ascii=False)}' for name, value in arguments.items())})"
    )


_VIEWS: dict[str, Callable[[Context, str], _View]] = {
    "root": _root,
    "project": _project,
    "topic": _topic,
    "source": _source,
    "chunk": _chunk,
}
