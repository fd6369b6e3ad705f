"""Commands for documents and the checkout: ingest, refresh, refresh-urls, documents, note, ask and status."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keptwell import limits
from keptwell.cli.commands import Commands, Limit, OpenMemory, Project
from keptwell.cli.terminal import note, note_keywords_only, show
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.text.decoding import decode

if TYPE_CHECKING:
    from keptwell import Ingested

app = Commands("Sources")
Wait = Annotated[bool, typer.Option("--wait", help="Wait for vectors and facts, rather than leave them to the daemon.")]


@app.add()
def ingest(
    memory: OpenMemory,
    sources: Annotated[list[str], typer.Argument(help="Files, folders or URLs, or - for standard input.")],
    name: Annotated[str | None, typer.Option(help="For standard input: it replaces what had this name.")] = None,
    format: Annotated[str | None, typer.Option(help="For standard input: markdown, csv, code:python, ...")] = None,
    title: Annotated[str | None, typer.Option(help="Instead of the document's own.")] = None,
    source_type: Annotated[str | None, typer.Option(help="docs, code, notes, ...; by format if omitted.")] = None,
    skip_facts: Annotated[bool, typer.Option("--skip-facts", help="Extract no facts.")] = False,
    skip_entities: Annotated[bool, typer.Option("--skip-entities", help="Link no entities.")] = False,
    wait: Wait = False,
    project: Project = None,
) -> int:
    """Store files, folders and web pages, and make them searchable."""
    from keptwell.sources.report import Failure, Ingested

    if (name or format) and "-" not in sources:
        raise InvalidInput("--name and --format apply only to standard input. Pipe the file to `keptwell ingest -`.")
    total = Ingested(project=memory.project.name)
    for source in sources:
        is_url, is_input = source.lower().startswith(("http://", "https://")), source == "-"
        path = None if is_url or is_input else Path(source).expanduser().absolute()
        view = memory.using(project=project) if project or path is None else _project_of(memory, path)
        try:
            with _progress() as progress:
                report = view.sources.ingest(
                    path,
                    url=source if is_url else None,
                    content=_standard_input() if is_input else None,
                    name=name if is_input else None,
                    format=format if is_input else None,
                    title=title,
                    source_type=source_type,
                    skip_facts=skip_facts,
                    skip_entities=skip_entities,
                    progress=progress,
                )
        except (InvalidInput, NotFound, Refused) as error:
            if len(sources) == 1:
                raise
            report = Ingested(project=total.project, failed=[Failure.of(error)])
        total = report if len(sources) == 1 else total + report
    return _finish(memory, total, wait)


@app.add()
def refresh(
    memory: OpenMemory,
    folder: Annotated[Path | None, typer.Argument(help="By default, all that this project has ingested.")] = None,
    wait: Wait = False,
) -> int:
    """Read again the files that changed, and drop those that are gone."""
    path = folder and folder.expanduser().absolute()
    with _progress() as progress:
        report = (_project_of(memory, path) if path else memory).sources.refresh(path, progress=progress)
    status = _finish(memory, report, wait)
    if not (report.added or report.updated or report.unchanged or report.removed or report.failed):
        note("Refresh reads only what was ingested. To start, run `keptwell ingest .`")
    return status


@app.add("refresh-urls")
def refresh_urls(memory: OpenMemory, wait: Wait = False) -> int:
    """Fetch again the ingested URLs whose servers say that they changed."""
    return _finish(memory, memory.sources.refresh_urls(), wait)


@app.add()
def documents(
    memory: OpenMemory,
    source: Annotated[str | None, typer.Argument(help="A uid, path, URL or name, to print that document.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Drop that document and its chunks.")] = False,
    project: Project = None,
) -> None:
    """List the stored documents, print one, or remove one."""
    from keptwell.sources.report import document_line

    if remove and source is None:
        raise InvalidInput("Name the document to remove.")
    sources = memory.using(project=project).sources
    if source is None:
        found = sources.documents()
        show(found, map(document_line, found) if found else "No documents. Add some with `keptwell ingest`.")
    elif remove:
        document = sources.remove(source)
        show(document, f"Removed {document.name} ({document.uid}).")
    else:
        text = sources.text(source)
        show({"document": sources.document(source), "text": text}, text)


def _project_of(memory: OpenMemory, path: Path) -> OpenMemory:
    """From a folder that is no project, or that merely holds repositories, a path goes to its own project."""
    from keptwell.scope.checkout import find_checkout

    folder = path if path.is_dir() else path.parent
    if memory.project.kind == "git" or not folder.is_dir():
        return memory
    is_own_project = find_checkout(folder.resolve()) or (path.is_dir() and not memory.project.folder)
    return memory.using(cwd=folder) if is_own_project else memory


def _standard_input() -> str:
    from keptwell.sources.files import check_size
    from keptwell.sources.report import naming

    with naming("standard input"):
        data = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
        check_size(len(data))
        return decode(data)


@contextmanager
def _progress() -> Iterator[Callable[[str], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Looking for changes") as status:
        yield lambda name: status.update(Text(name, no_wrap=True, overflow="ellipsis"))


def _finish(memory: OpenMemory, report: "Ingested", wait: bool) -> bool:
    """Print the report, and say whether nothing worked."""
    if wait:
        memory.wait()
        report.job = None
    show(report, report.summary())
    note(*map(str, report.failed))
    if report.chunks:
        note_keywords_only(memory)
    return bool(report.failed) and not (report.added or report.updated or report.unchanged)


@app.add("note", panel="Repository")
def add_note(
    memory: OpenMemory,
    text: Annotated[list[str] | None, typer.Argument(help="The note. Without it, recent notes are listed.")] = None,
    count: Annotated[int, typer.Option("--list", help="How many notes to list.")] = 10,
    tag: Annotated[str | None, typer.Option(help="A word to file the note under.")] = None,
) -> None:
    """Add to the repository's decision log, .context/notes.ndjson, or list it."""
    if text:
        added = memory.sources.note(" ".join(text), tag)
        show(added, f"Noted: {added.line().removeprefix('- ')}")
    else:
        notes = memory.sources.notes(count)
        show(notes, [each.line() for each in notes] or 'No notes yet. Add one with `keptwell note "..."`.')
        note(*memory.sources.notes_left_out(len(notes), "--list"))


@app.add(panel="Repository")
def ask(
    memory: OpenMemory,
    query: Annotated[list[str], typer.Argument(help="A question, or an identifier.")],
    limit: Limit = 5,
) -> None:
    """Rank the repository's files for a question, and write .context/query-context.md."""
    answer = memory.sources.answer(" ".join(query), limit)
    show(answer.files, str(answer))


@app.add(panel="Repository")
def status(
    memory: OpenMemory, retry: Annotated[bool, typer.Option("--retry", help="Run the failed jobs again first.")] = False
) -> None:
    """Print what the memory holds, the health of its model and jobs, and the state of this repository."""
    if retry:
        memory.retry_jobs()
        memory.wait()
    report = memory.status()
    show(report, report.lines())
