"""Print for a person or as JSON, and ask."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from keptwell.paging import Page
from keptwell.recall.render import labels
from keptwell.records import Record, Saved
from keptwell.text.clean import shorten

if TYPE_CHECKING:
    from keptwell.memory import Memory

as_json = ContextVar("as_json", default=False)
"""Whether the running command was given `--json`."""


def show(value: object, lines: Iterable[str] | str) -> None:
    """Print the value as JSON, or the lines as they are: stored text is never read as markup."""
    if as_json.get():
        print(json.dumps(value, ensure_ascii=False, indent=2, default=_plain))
    else:
        for line in [lines] if isinstance(lines, str) else lines:
            print(line)


def show_page(page: Page[Any], lines: Iterable[str] | str) -> None:
    show(page.items, lines)
    note(*page.last_line("--offset "))


def note(*messages: str | None) -> None:
    """Say something beside the output, on standard error."""
    for message in filter(None, messages):
        typer.echo(message, err=True)


def note_keywords_only(memory: "Memory") -> None:
    if memory.model_problem:
        note(f"Keyword search only for now. {memory.model_problem}")


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Give a function that takes how much is done, the total and optionally a new title. Only a terminal shows it."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total, stage=None: bar.update(task, description=stage, completed=done, total=total)


def agreed(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:
        return False


def _plain(value: Any) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def entry(record: Record, project: str | None = None, *, whole: bool = False) -> str:
    text = record.text if whole else shorten(record.text, 400)
    return f"[{record.id}] {text}\n    {', '.join(labels(record, project))}"


def outcome(memory: "Memory", saved: Saved) -> Iterator[str]:
    verb = "Already known as" if saved.action == "merged" else "Saved"
    yield f"{verb} [{saved.id}] in {saved.project}: {shorten(saved.text, 200)}"
    if saved.project == "unfiled":
        yield "The home folder is no project, so projects will not see it. Use --project NAME or --pod global."
    if saved.redacted:
        yield "Secrets were redacted."
    if not saved.current:
        yield f"Something said later already replaces it: see `keptwell lineage {saved.id}`."
    if branch := memory.get(saved.id).only_on:
        yield f"It holds only on the branch {branch} until that is merged."
    yield from consequences(memory, saved.id, saved.replaced, saved.conflicts)


def consequences(memory: "Memory", memory_id: int, replaced: list[int], rivals: list[int]) -> Iterator[str]:
    for old in map(memory.get, replaced):
        yield f"{str(old.ended).capitalize()} [{old.id}]: {shorten(old.text, 200)} (undo: keptwell restore {old.id})"
    for rival in map(memory.get, rivals):
        yield f"May conflict with [{rival.id}]: {shorten(rival.text, 200)}"
        yield f"    If that no longer holds: keptwell conflicts --keep {memory_id} --end {rival.id}"
