"""What every command does: take the usual options, open the memory, and print for a person or as JSON."""

import dataclasses
import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from keptwell import link
from keptwell.errors import InvalidInput
from keptwell.paging import Page
from keptwell.recall.render import labels
from keptwell.records import Record, Saved
from keptwell.text.clean import shorten

if TYPE_CHECKING:
    from keptwell.memory import Memory

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Workspace = Annotated[str | None, typer.Option("--workspace", "-w", help="A workspace other than the active one.")]
Project = Annotated[str | None, typer.Option("--project", "-p", help="A project other than this folder's.")]
Id = Annotated[str, typer.Argument(help="A memory's number or uid.")]
Limit = Annotated[int, typer.Option("--limit", "-n", help="The most to print.")]
Offset = Annotated[int, typer.Option(help="How many to leave out first.")]
MEMORY_ID = re.compile(r"#?\d+|(?:fact|note|turn|chunk|attempt|episode)-[0-9a-f]{16}|\s*")
"""Tells a memory from a skill's signature, for the commands that take either."""
Command = TypeVar("Command", bound=Callable[..., int | None])
_as_json = ContextVar("as_json", default=False)


class Commands(typer.Typer):
    """The commands of one module, which the help lists in one panel."""

    def __init__(self, panel: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.panel = panel

    def group(self, name: str, help: str) -> "Commands":
        self.add_typer(group := Commands(no_args_is_help=True, help=help), name=name, rich_help_panel=self.panel)
        return group

    def add(
        self, name: str | None = None, *, panel: str = "", json: bool = True, workspace: bool = True, alias: str = ""
    ) -> Callable[[Command], Command]:
        """Make a command of a function, which may return an exit status.

        It takes `--json`, which `show` obeys. A function with the parameter `memory` is given this folder's, and takes
        `--workspace` too. `json` and `workspace` turn those options off.
        """

        def register(function: Command) -> Command:
            parameters = dict(inspect.signature(function).parameters)
            opens = parameters.pop("memory", None) is not None
            option = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
            if opens and workspace:
                parameters["workspace"] = option("workspace", default=None, annotation=Workspace)
            if json:
                parameters["json"] = option("json", default=False, annotation=Json)

            def run(**given: Any) -> None:
                _as_json.set(given.pop("json", False))
                if opens:
                    with opened(given.pop("workspace", None)) as memory:
                        status = function(memory, **given)
                else:
                    status = function(**given)
                if status:
                    raise typer.Exit(int(status))

            vars(run)["__signature__"] = inspect.Signature(list(parameters.values()))
            called = name or function.__name__
            self.command(called, help=function.__doc__, rich_help_panel=panel or self.panel)(run)
            if alias:
                self.command(alias, help=function.__doc__, hidden=True)(run)
            return function

        return register


@contextmanager
def opened(workspace: str | None = None) -> Iterator["Memory"]:
    """The memory for this folder. Queued jobs and sync go to the daemon, or run here if there can be none."""
    from keptwell.memory import Memory

    with Memory.open(workspace=workspace) as memory:
        yield memory
        queued = memory.context.jobs_queued
        if (queued.is_set() or memory.sync.is_on) and not link.wake(str(memory.settings.home)):
            memory.sync.run_if_due(eager=True)
            # A command that could do without the model does not wait for its download; `init` fetches it.
            if queued.is_set() and not memory.model_problem:
                memory.wait()


def wants_json() -> bool:
    return _as_json.get()


def show(value: object, lines: Iterable[str] | str) -> None:
    """Print the value as JSON, or the lines as they are: stored text is never read as markup."""
    if wants_json():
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


def pairs(options: list[str] | None, example: str = "NAME") -> dict[str, str]:
    """Read options that are written NAME=VALUE."""
    for option in options or []:
        if "=" not in option:
            raise InvalidInput(f"Write {option!r} as NAME=VALUE, such as {example}={option}.")
    return dict(option.split("=", 1) for option in options or [])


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
