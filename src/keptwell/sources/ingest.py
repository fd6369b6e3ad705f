"""Ingest a path, inline content or a URL, and bring what was ingested into line with the disk or the server."""

import os
import zlib
from collections.abc import Callable
from dataclasses import asdict, astuple, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from keptwell.errors import InvalidInput, Refused
from keptwell.scope import projects
from keptwell.scope.checkout import find_checkout
from keptwell.scope.context import Context
from keptwell.sources import code_index, files, write
from keptwell.sources.files import UNREADABLE, File, look_at, place_of, stored_checkout
from keptwell.sources.readers.formats import BINARY_READERS, known_lang
from keptwell.sources.report import Failure, Ingested, IngestOptions, naming
from keptwell.sources.write import Empty, RawDocument
from keptwell.store import documents
from keptwell.store.checkouts import StoredCheckout, covers
from keptwell.text.clean import checked_name, clean
from keptwell.text.decoding import NotText
from keptwell.text.redact import redact
from keptwell.text.tags import canonical_lang, lang_of
from keptwell.text.times import from_micros

Progress = Callable[[str], None]
"""Called with the name of each file that is about to be read."""
_DEFAULTS = IngestOptions()


class Ingestion:
    """One request. What it does is counted in `report`."""

    def __init__(self, context: Context, progress: Progress | None = None) -> None:
        self._context, self._db, self._progress = context, context.db, progress
        self.report = Ingested(project=context.project.name)

    def add_content(self, content: str, name: str | None, format: str | None, options: IngestOptions) -> None:
        """With a name, it replaces what had that name. Without one, it replaces nothing."""
        name = None if name is None else redact(checked_name(name, "name"))
        label = name or options.title or ""
        source = RawDocument("content", label, label, content, _format(format, name), options)
        with naming(name or "the content"):
            files.check_size(len(content.encode(errors="replace")))
            name = name or f"{label or 'content'} ({source.digest()[:8]})"
            self.report.uid = write.store(self._context, replace(source, name=name), self.report)

    def add_url(self, url: str, options: IngestOptions, *, confined: bool) -> None:
        """Unless `confined`, the address that the user gave is trusted. Where it redirects to never is."""
        with naming(redact(clean(url))[:500]):
            self.report.uid = self._download(self._context, url, options, trusted=not confined)

    def add_path(self, path: Path, options: IngestOptions, *, background: bool = False) -> None:
        """Record a root, for every refresh to read. What is wrong with a single file is raised."""
        checkout, name = place_of(self._context, path)
        if path.is_dir():
            with self._db.transaction():
                self._context.register()
                checkout.put_root(name, asdict(replace(options, title=None)))
            if background:
                self.report.job = self._context.enqueue("sources.folder", {"checkout": checkout.folder, "name": name})
                return
            self.read_roots(checkout, name)
        else:
            with naming(name):
                if (file := look_at(str(path), "")) is None:
                    raise InvalidInput("it is not a regular file")
                self.report.uid = self._store_file(checkout, path, name, file, options)
            with self._db.transaction():
                checkout.set_removed(name, False)
                checkout.put_root(name, asdict(options))
                checkout.mark_read(name)
        code_index.profile_documents(self._context)

    def refresh(self, under: Path | None) -> Ingested:
        """What is `under` a path that was never ingested is ingested now."""
        context, here = self._context, stored_checkout(self._context)
        self._inherit_roots(here)
        if under is None:
            for checkout in files.checkouts_seen(context):
                self.read_roots(checkout)
        else:
            checkout, name = place_of(context, under)
            if not any(covers(root.path, name) for root in checkout.roots()):
                if not checkout.folder and under.is_dir() and find_checkout(under):  # it is a project of its own
                    return Ingestion(replace(context, cwd=under, chosen=None), self._progress).refresh(under)
                self.add_path(under, _DEFAULTS)
                return self.report
            self.read_roots(checkout, name)
        if here.folder:
            if here.profiled_at():
                code_index.update(context)
            self._drop_removed_checkouts(here)
        code_index.profile_documents(context)
        return self.report

    def refresh_urls(self) -> Ingested:
        context = self._context
        for document in documents.listing(self._db, context.workspace, None, channel="url", owner=self._db.owner):
            there = context.within(projects.named(self._db, document.project or "unfiled", context.project))
            try:
                if document.meta["redacted"]:
                    raise Refused("its address held a secret, which was not kept; ingest it again")
                options = IngestOptions(**document.meta["options"])
                self._download(there, document.name, options, trusted=document.meta["trusted"])
            except (InvalidInput, Refused) as error:
                self.report.failed.append(Failure(document.name, str(error)))
        return self.report

    def read_roots(self, checkout: StoredCheckout, under: str = "") -> None:
        """Read what has changed at or below `under`, and drop what is gone or now ignored."""
        top = self._context.top if checkout.folder else Path()
        roots = {root.path: IngestOptions(**root.options) for root in checkout.roots()}
        removed, missing = set(checkout.removed()), checkout.stamps(under)
        for root, options in roots.items():
            if not (covers(under, root) or covers(root, under)):
                continue
            earlier_failures = len(self.report.failed)
            for name, file in files.files_at(top / root, root):
                if name in removed or not covers(under, name) or (len(roots) > 1 and _nearest(roots, name) != root):
                    continue
                if missing.get(name) == _stamp(file, options):
                    self.report.unchanged += 1
                elif not self._take(checkout, top / root, name, file, options):
                    continue
                missing.pop(name, None)
            if covers(under, root):
                failed = [(each.name, each.reason) for each in self.report.failed[earlier_failures:]]
                checkout.mark_read(root, failed)
        for name in missing:
            if (found := look_at(str(top / name), name)) is None or found.stamp != UNREADABLE:
                write.release(self._context, checkout, name)
                self.report.removed += 1

    def _take(self, checkout: StoredCheckout, root: Path, name: str, file: File, options: IngestOptions) -> bool:
        """Store a file of a root or report why not. False if it is no document, and an earlier version should go."""
        path = root / file.path
        if not file.stamp:
            if not Path(os.path.realpath(path)).is_relative_to(checkout.folder or root):
                self.report.failed.append(Failure(name, "it is a symbolic link that leads outside the folder"))
            return False
        if not file.size and file.stamp != UNREADABLE and lang_of(name) not in BINARY_READERS:
            return False
        try:
            self._store_file(checkout, path, name, file, options)
        except Empty:
            return False
        except (InvalidInput, Refused) as error:
            # Binaries are passed over in silence, unless the name promised text or it was text before.
            if not isinstance(error, NotText) or known_lang(path.name) or checkout.viewed(name):
                self.report.failed.append(Failure(name, str(error)))
        return True

    def _store_file(self, checkout: StoredCheckout, path: Path, name: str, file: File, options: IngestOptions) -> str:
        if self._progress:
            self._progress(name)
        label = name if checkout.folder else clean(file.path or path.name)
        data, modified, stamp = files.read_bytes(path), from_micros(file.modified), _stamp(file, options)
        source = RawDocument("file", name, label, data, lang_of(name), options, modified, checkout, stamp)
        return write.store(self._context, source, self.report)

    def _download(self, context: Context, url: str, options: IngestOptions, *, trusted: bool) -> str:
        from keptwell.sources.download import checked_url, fetch, origin_of

        url = checked_url(url)
        name = redact(url)
        known = next(iter(documents.versions(self._db, context.workspace, context.project.uid, "url", name)), None)
        stored = known.meta if known and known.digest and known.meta["options"] == asdict(options) else {}
        allowed = [*context.settings.allowed_hosts, *([origin_of(url)] if trusted else [])]
        page = fetch(url, allowed, stored.get("etag"), stored.get("last_modified"))
        if page is None:
            assert known  # only its validators can have brought this answer
            self.report.unchanged += 1
            return known.uid
        parts = urlsplit(name)
        label = clean(f"{parts.hostname}{unquote(parts.path)}").rstrip("/")[:200]
        meta = {"etag": page.etag, "last_modified": page.last_modified, "trusted": trusted, "redacted": name != url}
        source = RawDocument("url", name, label, page.data, page.lang, options, charset=page.charset, meta=meta)
        return write.store(context, source, self.report)

    def _inherit_roots(self, checkout: StoredCheckout) -> None:
        """A checkout that has ingested nothing refreshes what the project's other checkouts have."""
        if checkout.folder and not checkout.roots():
            for other in checkout.others():
                for root in other.roots():
                    checkout.put_root(root.path, root.options)

    def _drop_removed_checkouts(self, here: StoredCheckout) -> None:
        for other in here.others(profiled_too=True):
            if not Path(other.folder).is_dir() and other.was_on_this_machine():
                for name in other.stamps():
                    write.release(self._context, other, name)
                other.drop()


def _stamp(file: File, options: IngestOptions) -> str:
    return file.stamp if options == _DEFAULTS else f"{file.stamp}:{zlib.crc32(repr(astuple(options)).encode())}"


def _nearest(roots: dict[str, IngestOptions], name: str) -> str:
    """Each file belongs to the nearest root above it."""
    while name and name not in roots:
        name = name.rpartition("/")[0]
    return name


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
