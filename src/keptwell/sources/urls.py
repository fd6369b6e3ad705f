"""Ingest a URL, and ask again whether it has changed."""

from dataclasses import asdict
from urllib.parse import unquote, urlsplit

from keptwell.errors import InvalidInput, Refused
from keptwell.scope import projects
from keptwell.scope.context import Context
from keptwell.sources import writing
from keptwell.sources.incoming import Source
from keptwell.sources.outcome import Failure, Ingested, Options, naming
from keptwell.store import documents
from keptwell.text.clean import clean
from keptwell.text.redact import redact


def from_url(context: Context, url: str, options: Options, *, confined: bool) -> Ingested:
    """Unless `confined`, the address that the user gave is trusted. Where it redirects to never is."""
    from keptwell.sources.fetching import checked_url

    if not isinstance(url, str):
        raise InvalidInput(f"The URL must be text, not {type(url).__name__}.")
    report = Ingested(project=context.project.name)
    with naming(redact(clean(url))[:500]):
        report.uid = _download(context, checked_url(url), options, report, trusted=not confined)
    return report


def refresh_urls(context: Context) -> Ingested:
    report = Ingested(project=context.project.name)
    for document in documents.listing(context.db, context.workspace, None, channel="url", owner=context.db.owner):
        there = context.within(projects.named(context.db, document.project or "unfiled", context.project))
        try:
            if document.meta["redacted"]:
                raise Refused("its address held a secret, which was not kept; ingest it again")
            options = Options(**document.meta["options"])
            _download(there, document.name, options, report, trusted=document.meta["trusted"])
        except (InvalidInput, Refused) as error:
            report.failed.append(Failure(document.name, str(error)))
    return report


def _download(context: Context, url: str, options: Options, report: Ingested, *, trusted: bool) -> str:
    from keptwell.sources.fetching import fetch, origin_of

    name = redact(url)
    known = next(iter(documents.versions(context.db, context.workspace, context.project.uid, "url", name)), None)
    stored = known.meta if known and known.digest and known.meta["options"] == asdict(options) else {}
    allowed = [*context.settings.allowed_hosts, *([origin_of(url)] if trusted else [])]
    page = fetch(url, allowed, stored.get("etag"), stored.get("last_modified"))
    if page is None:
        assert known  # only its validators can have brought this answer
        report.unchanged += 1
        return known.uid
    parts = urlsplit(name)
    source = Source(
        channel="url",
        name=name,
        label=clean(f"{parts.hostname}{unquote(parts.path)}").rstrip("/")[:200],
        content=page.data,
        lang=page.lang,
        charset=page.charset,
        options=options,
        meta={"etag": page.etag, "last_modified": page.last_modified, "trusted": trusted, "redacted": name != url},
    )
    return writing.store(context, source, report)
