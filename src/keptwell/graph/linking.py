"""Entering a memory into the graph: the relations that its text states, or one that is given outright."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from keptwell import limits
from keptwell.errors import InvalidInput
from keptwell.graph.anchors import tie
from keptwell.graph.mentions import Tokens, candidates, code_names, mentions, tokens_of
from keptwell.graph.names import OTHERS, OTHERS_KEY, SAME_AS, WE, Known, Name, Triple, name_of
from keptwell.graph.triples import triples
from keptwell.records import GLOBAL, UNFILED, Draft, Record
from keptwell.scope.context import Context
from keptwell.store import graph
from keptwell.store.graph import Unsaved
from keptwell.text.clean import checked_name
from keptwell.text.language import is_english
from keptwell.text.names import fold, key_of
from keptwell.text.redact import redact

MOST_LOOKUPS = 500
"""Runs of words in one memory that are checked against the names already known."""


class Links(NamedTuple):
    """What a text adds to the graph."""

    triples: list[Triple]
    names: list[Name]
    code: list[Name]


def extract(context: Context, draft: Draft) -> Links | None:
    """The slow half of `link`, for a prepared draft. It writes nothing."""
    unsaved = Unsaved(draft.text, draft.form, context.workspace, context.project.uid, str(draft.visibility))
    return _extract(context, unsaved) if _belongs(draft) else None


def link(context: Context, record: Record, links: Links | None = None) -> None:
    """Record what a new memory names and, for a fact or a note, the relations that it states and the code it names."""
    if not _belongs(record):
        return
    links = links or _extract(context, record)
    add_triples(context, record, links.triples, "rule", links.names)
    if record.form != "chunk":
        tie(context, record, links.code)
        if context.settings.small_model:
            context.enqueue("graph.extract", {"memory": record.id})


def relink(context: Context, record: Record) -> None:
    """Derive a memory's names and relations again, as after an import or with better rules. Entities keep their ids."""
    kept = graph.clear_derived_relations(context.db, record.id)
    links = _extract(context, record) if _belongs(record) else Links([], [], [])
    names = add_triples(context, record, links.triples, "rule", links.names)
    graph.keep_mentions(context.db, record.id, [*kept, *(key_of(name.text) for name in names)])


def add_triples(
    context: Context, record: Record, found: Sequence[Triple], method: graph.Method, also: Sequence[Name] = ()
) -> list[Name]:
    """Store triples as stated by a memory, with mentions of their ends and of `also`. Returns all that it mentions."""
    project = WE if record.project in (GLOBAL, UNFILED) else Name(record.project_name, "project")
    names: dict[str, Name] = {}

    def key(name: Name) -> int:
        if name == OTHERS:
            return OTHERS_KEY
        name = project if name == WE or fold(name.text) == fold(project.text) else name
        if not names.setdefault(fold(name.text), name).concrete and name.concrete:
            names[fold(name.text)] = name
        return key_of(name.text)

    rows = [
        (key(triple.subject), triple.predicate, key(triple.object), triple.denied, triple.start, triple.end)
        for triple in found
        if max(len(triple.subject.text), len(triple.object.text)) <= limits.NAME_CHARS
    ]
    for name in also:
        if len(name.text) <= limits.NAME_CHARS:
            key(name)
    entries = [(key_of(name.text), name.text, folded, name.type) for folded, name in names.items()]
    if entries:
        graph.add_mentions(context.db, record.id, entries)
    if rows:
        graph.add_relations(context.db, record.id, method, [row for row in rows if row[0] != row[2]])
    return list(names.values())


def known_to(context: Context, record: Record | Unsaved, tokens: Tokens) -> Known:
    names = {key_of(folded): folded for folded in candidates(tokens[:MOST_LOOKUPS])}
    return {names[key]: kind for key, kind in graph.known_types(context.db, record, list(names)).items()}


def _belongs(record: Draft | Record) -> bool:
    return record.form in ("fact", "note", "chunk") and record.meta.get("entities") is not False


def _with_services(context: Context, record: Record | Unsaved, found: list[Triple]) -> list[Triple]:
    """Once a project has "the billing service", a bare "billing" at the end of a relation is short for it."""
    ends = {name for triple in found if triple.predicate != SAME_AS for name in (triple.subject, triple.object)}
    longer = {name: Name(f"{name.text} service", "service") for name in ends if not name.concrete and name != OTHERS}
    if not longer:
        return found
    known = graph.known_types(context.db, record, [key_of(name.text) for name in longer.values()])
    meant = {short: name for short, name in longer.items() if key_of(name.text) in known}
    return [
        replace(each, subject=meant.get(each.subject, each.subject), object=meant.get(each.object, each.object))
        for each in found
    ]


def _extract(context: Context, record: Record | Unsaved) -> Links:
    tokens = tokens_of(record.text)
    known = known_to(context, record, tokens)
    found = [] if record.form == "chunk" else _with_services(context, record, triples(record.text, known))
    ends = {fold(name.text): name.type for triple in found for name in (triple.subject, triple.object) if name != WE}
    names = mentions(tokens, {**known, **ends}, english=is_english(record.text))
    return Links(found, names, [] if record.form == "chunk" else code_names(tokens))


# A relation that is given outright, as subject, predicate and object.

WORDING = {"part_of": "is part of", "same_as": "is another name for"}
_SPELLINGS = {"is_part_of": "part_of", "use": "uses", "depend_on": "depends_on", "run_on": "runs_on", "own": "owns"}


def predicate_of(text: str) -> str:
    """`Depends on`, `depends-on` and `DEPENDS_ON` are all `depends_on`."""
    predicate = "_".join(re.findall(r"[^\W_]+", checked_name(text, "predicate").casefold()))
    if not predicate:
        raise InvalidInput("The predicate has no letters. Give a verb such as uses, owns or depends_on.")
    return _SPELLINGS.get(predicate, predicate)


@dataclass(frozen=True, slots=True)
class GivenRelation:
    subject: str
    predicate: str
    object: str

    @classmethod
    def checked(cls, subject: str, predicate: str, object: str) -> "GivenRelation":
        parts = checked_name(subject, "subject"), checked_name(predicate, "predicate"), checked_name(object, "object")
        if any(redact(text) != text for text in (*parts, " ".join(parts))):
            raise InvalidInput("That relation holds a secret or <private> text, so nothing was saved.")
        if not fold(parts[0]) or not fold(parts[2]) or fold(parts[0]) == fold(parts[2]):
            raise InvalidInput("A relation needs two different names as its subject and its object.")
        return cls(parts[0], predicate_of(predicate), parts[2])

    @property
    def text(self) -> str:
        return f"{self.subject} {WORDING.get(self.predicate, self.predicate.replace('_', ' '))} {self.object}"

    def attach(self, context: Context, record: Record) -> None:
        """Record it as stated by the memory, in place of whatever the rules read into the same words."""
        known = known_to(context, record, tokens_of(self.text))
        subject, target = _name(self.subject, known), _name(self.object, known)
        if self.predicate == "owns" and not subject.concrete and subject.text.istitle():
            subject = Name(subject.text, "person")
        if record.text == self.text:
            graph.clear_derived_relations(context.db, record.id)
        add_triples(context, record, [Triple(subject, self.predicate, target, end=len(record.text))], "hand")


def _name(text: str, known: Known) -> Name:
    return WE if fold(text) == WE.text else name_of(text, known)
