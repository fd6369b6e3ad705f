"""Ingest a path, inline content or a URL, refresh what was ingested, and remove a document."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.scope import projects
from keptwell.scope.checkout import find_checkout
from keptwell.scope.context import Context
from keptwell.sources import code_index, confinement, folders, write
from keptwell.sources.files import check_size, is_secret
from keptwell.sources.folders import FolderSync, Progress, checkout_of, place_of, real_path
from keptwell.sources.readers.formats import BINARY_READERS, known_lang
from keptwell.sources.report import Failure, Ingested, IngestOptions, naming
from keptwell.sources.write import RawDocument
from keptwell.store import checkouts, documents
from keptwell.store.checkouts import OUTSIDE, covers
from keptwell.store.documents import Document
from keptwell.text.clean import checked_name, clean
from keptwell.text.redact import redact
from keptwell.text.tags import canonical_lang

_MISSING = "there is no such file or folder; check the path"


def resolved(context: Context, given: object, *, confined: bool = False) -> Path:
    """The real path, once it is known to exist, to be no secret and, if `confined`, to be in a permitted folder."""
    if not isinstance(given, str | os.PathLike) or not str(given).strip():
        raise InvalidInput("The path must name a file or a folder.")
    with naming(clean(str(given))[:500]):
        try:
            path = real_path(context, given)
        except InvalidInput:
            raise NotFound(_MISSING) from None
        if confined:
            confinement.check_path(context, path)
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises where access is denied)
            raise NotFound(_MISSING)
        ending = "/" if path.is_dir() else ""
        if any(is_secret(each.as_posix() + ending) for each in (path, context.cwd / Path(given).expanduser())):
            raise Refused("it usually holds secrets, so it is never stored")
    return path


def project_folder_for(context: Context, path: Path) -> Path | None:
    """From a folder that is no project, or that merely holds repositories, a path goes to its own project.

    None if it goes to the caller's.
    """
    folder = path if path.is_dir() else path.parent
    if context.project.kind == "git" or not folder.is_dir():
        return None
    is_own_project = find_checkout(folder.resolve()) or (path.is_dir() and not context.project.folder)
    return folder if is_own_project else None


def from_path(
    context: Context, path: Path, options: IngestOptions, progress: Progress | None = None, *, background: bool = False
) -> Ingested:
    report = Ingested(project=context.project.name)
    checkout, name = place_of(context, path)
    sync = FolderSync(context, checkout, report, progress)
    if path.is_dir():
        sync.add_folder(name, replace(options, title=None))
        if background:
            report.job = context.enqueue("sources.folder", {"checkout": checkout.folder, "name": name})
            return report
        sync.refresh(name)
    else:
        with naming(name):
            report.uid = sync.add_file(path, name, options)
    code_index.profile_documents(context)
    return report


def from_content(
    context: Context, content: str, name: str | None, format: str | None, options: IngestOptions
) -> Ingested:
    """With a name, it replaces what had that name. Without one, it replaces nothing."""
    if not isinstance(content, str):
        raise InvalidInput(f"The content must be text, not {type(content).__name__}.")
    name = None if name is None else redact(checked_name(name, "name"))
    label = name or options.title or ""
    lang = _format(format, name)
    source = RawDocument(channel="content", name=label, label=label, content=content, lang=lang, options=options)
    report = Ingested(project=context.project.name)
    with naming(name or "the content"):
        check_size(len(content.encode(errors="replace")))
        name = name or f"{label or 'content'} ({source.digest()[:8]})"
        report.uid = write.store(context, replace(source, name=name), report)
    return report


def remove(context: Context, document: Document) -> None:
    if document.owner != context.db.owner:
        raise Refused(f"The document {document.uid} belongs to {document.owner} and cannot be removed by you.")
    checkout = checkout_of(context)._replace(project=document.project)
    with context.db.transaction():
        if document.channel != "file":
            write.remove(context, document.uid)
            return
        # Each worktree may have a version of its own.
        for each in documents.versions(context.db, document.workspace, document.project, "file", document.name):
            for folder in checkouts.viewers(context.db, each.uid):
                checkouts.drop_root(context.db, checkout._replace(folder=folder), each.name)
            write.remove(context, each.uid)
        checkouts.set_removed(context.db, checkout, document.name, True)


def refresh(context: Context, under: Path | None, progress: Progress | None = None) -> Ingested:
    report, here = Ingested(project=context.project.name), checkout_of(context)
    folders.inherit_roots(context, here)
    if under is None:
        for checkout in dict.fromkeys([here, checkout_of(context, OUTSIDE)]):
            FolderSync(context, checkout, report, progress).refresh()
    else:
        checkout, name = place_of(context, under)
        if not any(covers(root.path, name) for root in checkouts.roots(context.db, checkout)):
            if not checkout.folder and under.is_dir() and find_checkout(under):  # it is a project of its own
                return refresh(replace(context, cwd=under, chosen=None), under, progress)
            return from_path(context, under, IngestOptions(), progress)
        FolderSync(context, checkout, report, progress).refresh(name)
    if checkouts.profiled_at(context.db, here):
        code_index.update(context, Path(here.folder))
    folders.drop_removed(context, here)
    code_index.profile_documents(context)
    return report


def _format(format: str | None, name: str | None) -> str:
    """The language for a format such as "markdown", "csv" or "code:python"; else by the name; else Markdown."""
    wanted = canonical_lang(checked_name(format, "format").removeprefix("code:")) if format else "auto"
    if wanted in BINARY_READERS:
        raise InvalidInput(f"{wanted.upper()} cannot be sent as text. Ingest the file by its path.")
    if wanted not in ("auto", "code"):
        return wanted
    if (by_name := known_lang(name or "")) and by_name not in BINARY_READERS:
        return by_name
    return "code" if wanted == "code" else "md"


# Ingest a URL, and ask again whether it has changed.


def from_url(context: Context, url: str, options: IngestOptions, *, confined: bool) -> Ingested:
    """Unless `confined`, the address that the user gave is trusted. Where it redirects to never is."""
    from keptwell.sources.download import checked_url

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
            options = IngestOptions(**document.meta["options"])
            _download(there, document.name, options, report, trusted=document.meta["trusted"])
        except (InvalidInput, Refused) as error:
            report.failed.append(Failure(document.name, str(error)))
    return report


def _download(context: Context, url: str, options: IngestOptions, report: Ingested, *, trusted: bool) -> str:
    from keptwell.sources.download import fetch, origin_of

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
    source = RawDocument(
        channel="url",
        name=name,
        label=clean(f"{parts.hostname}{unquote(parts.path)}").rstrip("/")[:200],
        content=page.data,
        lang=page.lang,
        charset=page.charset,
        options=options,
        meta={"etag": page.etag, "last_modified": page.last_modified, "trusted": trusted, "redacted": name != url},
    )
    return write.store(context, source, report)
