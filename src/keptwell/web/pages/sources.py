"""The documents that were ingested."""

from starlette.responses import Response

from keptwell.web import paging
from keptwell.web.visit import Visit

DOCUMENTS_PER_PAGE = 50
CHUNKS_PER_PAGE = 10
MOST_FACTS = 10


def listing(visit: Visit) -> Response:
    sources, wanted = visit.memory.sources, visit.given("q").casefold()
    every = sources.documents(visit.scope)
    found = [each for each in every if wanted in f"{each.name} {each.title}".casefold()]
    page = paging.sliced(visit, found, DOCUMENTS_PER_PAGE)
    return visit.page("sources.html", page=page, held=len(every), failures=sources.failures())


def document(visit: Visit) -> Response:
    memory = visit.memory
    found = memory.sources.document(visit.request.path_params["uid"])
    page = paging.counted(
        visit,
        lambda limit, offset: memory.sources.chunks(found.uid, offset, offset + limit - 1),
        found.chunks,
        CHUNKS_PER_PAGE,
    )
    facts = memory.recent(MOST_FACTS, scope="global", form="fact", source=found.uid)
    return visit.page("document.html", document=found, page=page, facts=facts)
