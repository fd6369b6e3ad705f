"""`memory.data`."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Literal

from keptwell.arguments import checks_arguments
from keptwell.errors import InvalidInput
from keptwell.records import Origin
from keptwell.scope.context import Context
from keptwell.text.clean import checked_path, quoted
from keptwell.transfer import export, imports, reindex
from keptwell.transfer.imports import Imported
from keptwell.transfer.lines import MARKDOWN, entries, objects, read_text
from keptwell.transfer.reindex import Progress, Reindexed

Location = str | os.PathLike[str]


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
        if source.suffix.lower() == ".txt" and not read_text(source).lstrip().startswith("{"):
            return foreign.from_markdown(self._context, source, origin)
        if not (found := objects(source)):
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
        return export.make_backup(self._context.db, self._home)

    def reindex(self, model: str | None = None, *, progress: Progress | None = None) -> Reindexed:
        """Rebuild the keyword index, the graph and the vectors.

        Args:
            model: Another embedding model, which becomes the setting once every memory has a vector from it.
            progress: Called with the stage, how much of it is done and its total.
        """
        return reindex.reindex(self._context, model, progress or (lambda stage, done, total: None))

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
