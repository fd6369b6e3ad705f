"""The documents that were ingested."""

from starlette.responses import Response

from keptwell.store.documents import Document
from keptwell.web.visit import SHORT, Visit

DOCUMENTS_PER_PAGE = 50
CHUNKS_PER_PAGE = 10
FACTS_PER_PAGE = 10


def listing(visit: Visit) -> Response:
    sources, wanted = visit.memory.sources, visit.given("q").casefold()

    def matching(documents: list[Document]) -> list[Document]:
        return [each for each in documents if wanted in f"{each.name} {each.title}".casefold()]

    every = sources.documents(visit.scope)
    page = visit.sliced(matching(every), DOCUMENTS_PER_PAGE)
    return visit.page(
        "sources.html",
        page=page,
        held=len(every),
        elsewhere=visit.elsewhere(page.items, lambda: len(matching(sources.documents("global")))),
        failures=visit.sliced(sources.failures(), SHORT, "failures"),
        removed=visit.sliced(sources.removed(), SHORT, "removed"),
    )


def document(visit: Visit) -> Response:
    sources = visit.memory.sources
    found = sources.document(visit.request.path_params["uid"])
    page = visit.counted(
        lambda limit, offset: sources.chunks(found.uid, offset, offset + limit - 1) if found.chunks else [],
        found.chunks,
        CHUNKS_PER_PAGE,
    )
    facts = visit.sliced(sources.facts(found.uid), FACTS_PER_PAGE, "facts")
    return visit.page("document.html", document=found, page=page, facts=facts)
