"""Find stored documents, as the caller's checkout sees them."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from keptwell.errors import InvalidInput, NotFound
from keptwell.records import Record
from keptwell.scope import places
from keptwell.scope.context import Context
from keptwell.scope.places import Scope
from keptwell.sources.folders import checkout_of, place_of, real_path
from keptwell.sources.outcome import Failure
from keptwell.store import checkouts, copies, documents
from keptwell.store.documents import Document
from keptwell.text.clean import checked
from keptwell.text.tags import canonical_lang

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
    where = places.to_read(context, scope, project)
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


def chunks(context: Context, document: Document, start: int, end: int | None) -> list[Record]:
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
    hidden.update(copies.spare(context.db, [each.uid for each in found if each.uid not in asked_for]))
    return [document for document in found if document.uid not in hidden]
