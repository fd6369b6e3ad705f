"""Bring what is stored of files and folders into line with the disk."""

import os
import zlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, astuple
from pathlib import Path

from keptwell.errors import InvalidInput, Refused
from keptwell.scope.context import Context
from keptwell.sources import write
from keptwell.sources.files import UNREADABLE, File, look_at, read_bytes, walk
from keptwell.sources.readers import Empty, NotText
from keptwell.sources.readers.formats import BINARY_READERS, known_lang
from keptwell.sources.report import Failure, Ingested, IngestOptions
from keptwell.sources.write import RawDocument
from keptwell.store import checkouts
from keptwell.store.checkouts import OUTSIDE, CheckoutKey, covers
from keptwell.text.clean import checked_path, clean
from keptwell.text.tags import lang_of
from keptwell.text.times import from_micros

_DEFAULTS = IngestOptions()

Progress = Callable[[str], None]
"""Called with the name of each file that is about to be read."""


def checkout_of(context: Context, folder: str | None = None) -> CheckoutKey:
    folder = clean(context.project.folder or OUTSIDE) if folder is None else folder
    return CheckoutKey(context.workspace, context.project.uid, context.db.owner, folder)


def real_path(context: Context, given: str | os.PathLike[str]) -> Path:
    """Where a path that the caller gave leads. `Path.resolve` would raise on a loop of links."""
    return Path(os.path.realpath(context.cwd / checked_path(given, "path")))


def place_of(context: Context, path: Path) -> tuple[CheckoutKey, str]:
    """The checkout that holds a resolved path, and the path's name there."""
    top = context.project.folder
    if top and path.is_relative_to(top):
        return checkout_of(context), clean("/".join(path.relative_to(top).parts))
    return checkout_of(context, OUTSIDE), clean(path.as_posix())


def stamp_of(file: File, options: IngestOptions) -> str:
    return file.stamp if options == _DEFAULTS else f"{file.stamp}:{zlib.crc32(repr(astuple(options)).encode())}"


class FolderSync:
    """One pass over some of a checkout's roots. Each file belongs to the nearest root above it."""

    def __init__(self, context: Context, checkout: CheckoutKey, report: Ingested, progress: Progress | None) -> None:
        self._context, self._checkout, self._report, self._progress = context, checkout, report, progress
        self._roots = {root.path: IngestOptions(**root.options) for root in checkouts.roots(context.db, checkout)}
        self._removed = set(checkouts.removed(context.db, checkout))

    def add_file(self, path: Path, name: str, options: IngestOptions) -> str:
        """Ingest one file, raising what is wrong with it."""
        file = look_at(str(path), "")
        if file is None:
            raise InvalidInput("it is not a regular file")
        uid = self._store(path, name, name if self._checkout.folder else clean(path.name), file, options)
        with self._context.db.transaction():
            checkouts.set_removed(self._context.db, self._checkout, name, False)
            checkouts.put_root(self._context.db, self._checkout, name, asdict(options))
            checkouts.mark_read(self._context.db, self._checkout, name)
        return uid

    def add_folder(self, name: str, options: IngestOptions) -> None:
        """Record a folder, for `refresh` to read."""
        with self._context.db.transaction():
            self._context.register()
            checkouts.put_root(self._context.db, self._checkout, name, asdict(options))
        self._roots[name] = options

    def refresh(self, under: str = "") -> None:
        """Read what has changed at or below `under`, and drop what is gone or now ignored."""
        missing = checkouts.stamps(self._context.db, self._checkout, under)
        for root, options in self._roots.items():
            if covers(under, root) or covers(root, under):
                self._refresh_root(root, under, options, missing)
        for name in missing:
            if (file := look_at(str(self._path(name)), name)) is None or file.stamp != UNREADABLE:
                write.release(self._context, self._checkout, name)
                self._report.removed += 1

    def _refresh_root(self, root: str, under: str, options: IngestOptions, missing: dict[str, str]) -> None:
        top, is_only_root = self._path(root), len(self._roots) == 1
        earlier_failures = len(self._report.failed)
        for name, file in files_at(top, root):
            if name in self._removed or not covers(under, name) or not (is_only_root or self._root_of(name) == root):
                continue
            stored = missing.pop(name, None)
            if stored == stamp_of(file, options):
                self._report.unchanged += 1
            elif not self._take(top, name, file, options) and stored is not None:
                missing[name] = stored
        if covers(under, root):
            failed = [(each.name, each.reason) for each in self._report.failed[earlier_failures:]]
            checkouts.mark_read(self._context.db, self._checkout, root, failed)

    def _take(self, top: Path, name: str, file: File, options: IngestOptions) -> bool:
        """Store a file or report why not. False if it is no document, and an earlier version should go."""
        path = top / file.path
        if not file.stamp:
            if not Path(os.path.realpath(path)).is_relative_to(self._checkout.folder or top):
                self._report.failed.append(Failure(name, "it is a symbolic link that leads outside the folder"))
            return False
        if not file.size and file.stamp != UNREADABLE and lang_of(name) not in BINARY_READERS:
            return False
        try:
            self._store(path, name, name if self._checkout.folder else clean(file.path or top.name), file, options)
        except Empty:
            return False
        except NotText as error:
            # Binaries are passed over in silence, unless the name promised text or it was text before.
            if known_lang(path.name) or checkouts.viewed(self._context.db, self._checkout, name):
                self._report.failed.append(Failure(name, str(error)))
        except (InvalidInput, Refused) as error:
            self._report.failed.append(Failure(name, str(error)))
        return True

    def _store(self, path: Path, name: str, label: str, file: File, options: IngestOptions) -> str:
        if self._progress:
            self._progress(name)
        source = RawDocument(
            channel="file",
            name=name,
            label=label,
            content=read_bytes(path),
            lang=lang_of(name),
            options=options,
            modified_at=from_micros(file.modified),
        )
        return write.store(self._context, source, self._report, (self._checkout, stamp_of(file, options)))

    def _path(self, name: str) -> Path:
        return Path(self._context.project.folder or "", name) if self._checkout.folder else Path(name)

    def _root_of(self, name: str) -> str:
        while name and name not in self._roots:
            name = name.rpartition("/")[0]
        return name


def files_at(top: Path, root: str) -> Iterator[tuple[str, File]]:
    """The files of the root that is at `top`, each with the name that it is stored under."""
    if top.is_dir() and not top.is_symlink():
        yield from ((clean(f"{root}/{file.path}" if root else file.path), file) for file in walk(top))
    elif file := look_at(str(top), ""):
        yield root, file


# Follow checkouts that are new, moved or removed.


def inherit_roots(context: Context, checkout: CheckoutKey) -> None:
    """A checkout that has ingested nothing refreshes what the project's other checkouts have."""
    if checkout.folder and not checkouts.roots(context.db, checkout):
        for other in checkouts.others(context.db, checkout):
            for root in checkouts.roots(context.db, other):
                checkouts.put_root(context.db, checkout, root.path, root.options)


def drop_removed(context: Context, checkout: CheckoutKey) -> None:
    """Let go of the views of checkouts that are gone."""
    if not checkout.folder:
        return
    for other in {*checkouts.others(context.db, checkout), *checkouts.other_profiled(context.db, checkout)}:
        if not Path(other.folder).is_dir() and checkouts.was_on_this_machine(context.db, other):
            for name in checkouts.stamps(context.db, other):
                write.release(context, other, name)
            for root in checkouts.roots(context.db, other):
                checkouts.drop_root(context.db, other, root.path)
            checkouts.clear_profiles(context.db, other)
