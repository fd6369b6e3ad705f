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
from keptwell.store.filters import Filter
from keptwell.text.clean import counted, shorten

if TYPE_CHECKING:
    from keptwell.sources.api import Sources

SHOWN = 15
SUGGESTED = 3


def describe(context: Context, sources: "Sources", scope: str) -> str:
    kind, _, name = scope.partition(":")
    kind, name, view = kind.strip().lower(), name.strip(), _View(context, sources)
    named = {"project": view.project, "topic": view.topic, "source": view.source, "chunk": view.chunk}
    if kind == "root" and not name:
        view.root()
    elif kind in named and name:
        named[kind](name)
    else:
        raise InvalidInput("The scope must be root, project:<name>, topic:<name>, source:<path> or chunk:<id>.")
    steps = dict.fromkeys(view.steps or ["Nothing is stored yet: call ingest or remember."])
    return escape("\n".join([*view.lines, "", "Next steps:", *(f"- {step}" for step in steps)]))


class _View:
    """The lines to show, and the calls to suggest. A list suggests its first few items."""

    def __init__(self, context: Context, sources: "Sources") -> None:
        self.context, self.db, self.sources = context, context.db, sources
        self.lines: list[str] = []
        self.steps: list[str] = []

    def root(self) -> None:
        sizes = counts.forms_by_project(self.db, self.context.workspace)
        largest = [(self._project_name(uid), sizes[uid]) for uid in sorted(sizes, key=lambda uid: -sizes[uid].total())]
        self.lines.append(f"Workspace {self.context.workspace}")
        self._list("Projects", [f"- {name}: {_sizes(forms)}" for name, forms in largest])
        self.steps += [_scope("project", name) for name, _ in largest[:SUGGESTED]]
        self._list_topics(self.context.everywhere())

    def project(self, name: str) -> None:
        project = projects.named(self.db, name, self.context.project)
        where = self.context.everywhere(projects=(project.uid,))
        sizes = counts.forms_by_project(self.db, self.context.workspace).get(project.uid, Counter())
        self.lines.append(f"Project {project.name}: {_sizes(sizes)}")
        self._list_topics(where)
        self._list_sources(sorted(self.sources.documents(project=project.uid), key=lambda each: -each.chunks))
        self._list_memories("Latest facts", memories.newest(self.db, replace(where, forms=STATEMENTS), 5))
        self.steps.append(_call("search", query="...", project=name))

    def topic(self, name: str) -> None:
        topics = counts.topics(self.db, self.context.everywhere())
        topic = next((each for each in topics if each.casefold() == name.casefold()), None)
        if topic is None:
            known = ", ".join(each for each, _ in topics.most_common(SHOWN)) or "none yet"
            raise NotFound(f"There is no topic {name[:80]!r}. Topics: {known}.")
        filters = [self.context.everywhere(domain=topic), self.context.everywhere(tag=topic)]
        chunks: Counter[str] = sum((counts.chunks_by_source(self.db, where) for where in filters), Counter())
        found = (each for each in self.sources.documents("global") if each.uid in chunks)
        stated = (replace(where, forms=STATEMENTS) for where in filters)
        facts = {each.id: each for where in stated for each in memories.newest(self.db, where, SHOWN)}
        self.lines.append(f"Topic {topic}: {topics[topic]:,} in all")
        self._list_sources(sorted(found, key=lambda each: -chunks[each.uid]))
        self._list_memories("Facts", facts.values())
        self.steps += [*(_scope("chunk", each) for each in list(facts)[:2]), _call("search", query=topic)]

    def source(self, name: str) -> None:
        document = self.sources.document(name)
        stated = self.context.everywhere(source=document.uid, forms=("fact",))
        self.lines += document_line(document).removeprefix("- "), f"Tags: {tags_of(document)}"
        self.steps.append(_call("file_chunks", source=document.uid, start=0, end=min(document.chunks, 5) - 1))
        self._list_chunks("Chunks", self.sources.chunks(document.uid, 0, SHOWN - 1), document.chunks)
        self._list_memories("Facts", memories.newest(self.db, stated, SHOWN))
        self.steps += _call("get_document", uid=document.uid), _scope("project", self._project_name(document.project))

    def chunk(self, name: str) -> None:
        record = lifecycle.get(self.context, name)
        drawn = memories.load(self.db, sorted(citations.citing(self.db, [record.id])))
        self.lines.append(line(record))
        self.steps.append(_call("neighbors", id=record.id))
        self._list_memories("Facts drawn from it", drawn)
        if document := documents.find(self.db, self.context.workspace, record.source or ""):
            around = memories.around(self.db, record, 1) if record.form == "chunk" else []
            self._list_chunks("Before and after", [each for each in around if each.id != record.id])
            self.steps.append(_source_step(document))
        self.steps += [_scope("topic", topic) for topic in filter(None, [record.domain, *record.tags[:2]])]

    def _project_name(self, uid: str) -> str:
        """The uid stands in for a name that several projects have."""
        name = projects.named(self.db, uid or "unfiled", self.context.project).name
        return name if len(stored_projects.by_name(self.db, name)) < 2 else uid

    def _list(self, title: str, items: Sequence[str], total: int = 0) -> None:
        if items:
            more = max(total, len(items)) - SHOWN
            self.lines += ["", f"{title}:", *items[:SHOWN], *([f"... and {more:,} more"] if more > 0 else [])]

    def _list_memories(self, title: str, records: Iterable[Record]) -> None:
        self._list(title, [line(record, whole=False) for record in records if record.current])

    def _list_chunks(self, title: str, chunks: Sequence[Record], total: int = 0) -> None:
        self._list(title, [f"- {chunk_label(chunk)}: {shorten(chunk.text, 100)}" for chunk in chunks], total)
        self.steps += [_scope("chunk", chunk.id) for chunk in chunks[:2]]

    def _list_sources(self, found: Sequence[Document]) -> None:
        self._list("Sources", [document_line(each) for each in found])
        self.steps += map(_source_step, found[:SUGGESTED])

    def _list_topics(self, where: Filter) -> None:
        if topics := counts.topics(self.db, where).most_common(2 * SHOWN):
            self.lines += "", "Topics: " + ", ".join(f"{topic} ({count:,})" for topic, count in topics)
            self.steps += [_scope("topic", topic) for topic, _ in topics[:SUGGESTED]]


def _sizes(forms: Counter[str]) -> str:
    return ", ".join(counted(count, form) for form, count in sorted(forms.items())) or "nothing stored"


def _source_step(document: Document) -> str:
    return f"{_scope('source', document.uid)} for {document.name}"


def _scope(kind: str, name: str | int) -> str:
    return _call("graph_scope", scope=f"{kind}:{name}")


def _call(tool: str, **arguments: object) -> str:
    given = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
    return f"{tool}({', '.join(given)})"
