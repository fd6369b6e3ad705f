"""`memory.data`: export, import, backup and reindex."""

import os
import secrets
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from keptwell import settings
from keptwell.arguments import checks_arguments
from keptwell.errors import InvalidInput, ModelError, StoreError
from keptwell.facts import vectors
from keptwell.graph.api import Graph
from keptwell.models.registry import Models
from keptwell.records import Origin, Record
from keptwell.scope.context import Context
from keptwell.store import memories, sessions
from keptwell.store.sqlite.database import SqliteDatabase, back_up
from keptwell.text.clean import checked_path, quoted
from keptwell.text.times import now
from keptwell.transfer import export, imports
from keptwell.transfer.export import MARKDOWN
from keptwell.transfer.imports import Imported, entries

Location = str | os.PathLike[str]
Progress = Callable[[str, int, int], None]
_BATCH = 256


@dataclass(frozen=True, slots=True)
class Reindexed:
    memories: int
    model: str
    model_problem: str | None
    """Why the vectors were left as they were."""


@checks_arguments
class Data:
    """Everything in the store, across workspaces: out, in, copied and reindexed."""

    def __init__(self, context: Context) -> None:
        self._context, self._home = context, context.settings.home

    def export(self, path: Location, format: Literal["jsonl", "markdown"] | None = None) -> Counter[str]:
        """Write the store to `path`, and count the records of each kind.

        The `format` is by default what the file's name says. Only jsonl can be imported again.
        """
        target = self._path(path)
        format = format or ("markdown" if target.suffix.lower() in MARKDOWN else "jsonl")
        if format not in ("jsonl", "markdown"):
            raise InvalidInput(f"The format must be jsonl or markdown, not {quoted(format)}.")
        if target.exists() and not self._may_replace(target):
            raise InvalidInput(f"An export cannot take the place of {target}. Name a file of its own.")
        counts = (export.write_jsonl if format == "jsonl" else export.write_markdown)(self._context.db, target)
        export.note_export(self._home, target)
        return counts

    def load(self, path: Location, *, trust: bool = False) -> Imported:
        """Import the export at `path`, or another tool's memory into this project. A faulty file changes nothing.

        What comes from another tool sets no standing instruction, unless you `trust` it as your own words.
        """
        from keptwell.transfer import foreign

        source = self._path(path)
        origin: Origin = "user" if trust else "notes"
        if source.is_dir() or source.suffix.lower() in MARKDOWN or source.name.lower().endswith("rules"):
            return foreign.from_markdown(self._context, source, origin)
        if _is_export(source):
            return imports.from_export(self._context, source)
        if source.suffix.lower() == ".txt" and not foreign.read_text(source).lstrip().startswith("{"):
            return foreign.from_markdown(self._context, source, origin)
        if not (found := foreign.objects(source)):
            raise InvalidInput(f"{source}, line 1: the file is empty. Nothing was imported.")
        number, first = found[0]
        if "record" in first:
            return imports.from_export(self._context, source, found)
        if first.get("type") in ("entity", "relation") or "entities" in first:
            return foreign.from_graph(self._context, source, found, origin)
        if "text" in first:
            return foreign.from_notes(self._context, source, found)
        raise InvalidInput(
            f"{source}, line {number}: it is not a Keptwell export, an MCP memory server's file or SigMap notes. "
            "Nothing was imported."
        )

    def backup(self) -> Path:
        """Make a verified copy in the home's backups folder, while others go on working."""
        db, folder = self._context.db, self._home / "backups"
        try:
            if isinstance(db, SqliteDatabase):
                return back_up(db)
            folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot write a backup in {folder}: {error.strerror}.") from error
        path = folder / f"{now():%Y%m%d-%H%M%S}-backup-{secrets.token_hex(2)}.jsonl"  # on PostgreSQL, an export
        records = export.write_jsonl(db, path).total()
        if sum(1 for _ in entries(path)) != records + 2:
            path.unlink()
            raise StoreError(f"The backup in {folder} did not read back whole. Check that disk.")
        return path

    def reindex(self, model: str | None = None, *, progress: Progress | None = None) -> Reindexed:
        """Rebuild the keyword index, the graph and the vectors.

        Args:
            model: Another embedding model, which becomes the setting once every memory has a vector from it.
            progress: Called with the stage, how much of it is done and its total.
        """
        return _reindex(self._context, model, progress or (lambda stage, done, total: None))

    def _path(self, path: Location) -> Path:
        full = self._context.cwd / checked_path(path, "file")
        try:
            with suppress(FileNotFoundError):
                full.stat()
        except OSError as error:
            raise InvalidInput(f"Cannot use the file {quoted(str(path))}: {error.strerror}.") from error
        return full.resolve()

    def _may_replace(self, target: Path) -> bool:
        """Not the store's own files, and not a CLAUDE.md that `import` was meant for."""
        if not target.is_file() or target.parent == self._home.resolve():
            return False
        if target.suffix.lower() not in MARKDOWN:
            return True
        with suppress(OSError), target.open("rb") as file:
            return file.read(len(export.TITLE)) in (b"", export.TITLE.encode())
        return False


def _is_export(path: Path) -> bool:
    with suppress(InvalidInput):
        return "record" in next(entries(path), (1, {}))[1]
    return False


def _reindex(context: Context, model: str | None, progress: Progress) -> Reindexed:
    """Each step replaces in place, so a kill at any point loses nothing."""
    if model:  # a model that cannot be had must fail before anything is touched
        chosen = replace(context.settings, embed_model=model)
        context = replace(context, settings=chosen, models=Models(chosen))
        context.models.fetch_embedder(progress=True)
    total = context.index.rebuild()

    def go_over(stage: str, rebuild: Callable[[list[Record]], object]) -> None:
        done = 0
        for records in memories.own_pages(context.db, _BATCH):
            rebuild(records)
            progress(stage, done := done + len(records), total)

    go_over("Keywords", partial(_refresh_terms, context))
    for workspace in sessions.workspaces(context.db):
        Graph(replace(context, workspace=workspace)).rebuild()
    try:
        embedder = context.models.fetch_embedder(progress=True)
    except ModelError as error:
        return Reindexed(total, context.settings.embed_model, str(error))
    go_over("Vectors", partial(vectors.embed, context, embedder))
    vectors.embed_missing(context, {})
    # Searches use the old model's vectors until this moment.
    if model:
        settings.change(context.settings.home, "embed_model", model)
    context.index.drop_other_models(embedder.name)
    return Reindexed(total, context.settings.embed_model, None)


def _refresh_terms(context: Context, records: list[Record]) -> None:
    def derived(record: Record) -> dict[str, Any]:
        return memories.derived(record.text, record.tags, record.meta)

    stored = memories.terms_of(context.db, [record.id for record in records])
    if stale := [each.id for each in records if derived(each)["terms"] != stored.get(each.id)]:
        with context.db.transaction():
            for record in memories.load(context.db, stale):
                memories.change(context.db, record.id, **derived(record))
