"""What every command does: take the usual options and open the memory.

Each module here has an `app` with a group of commands, which is added at the top level.
"""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

import typer

from keptwell import link
from keptwell.cli.terminal import as_json
from keptwell.errors import InvalidInput

if TYPE_CHECKING:
    from keptwell.memory import Memory

OpenMemory: TypeAlias = "Memory"
"""What a command is given. The class is loaded only then, so that `--help` stays quick."""
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Workspace = Annotated[str | None, typer.Option("--workspace", "-w", help="A workspace other than the active one.")]
Project = Annotated[str | None, typer.Option("--project", "-p", help="A project other than this folder's.")]
Id = Annotated[str, typer.Argument(help="A memory's number or uid.")]
Limit = Annotated[int, typer.Option("--limit", "-n", help="The most to print.")]
Offset = Annotated[int, typer.Option(help="How many to leave out first.")]
Tools = Annotated[str | None, typer.Option(help="Profiles and tool names, separated by commas.")]
MEMORY_ID = re.compile(r"#?\d+|(?:fact|note|turn|chunk|attempt|episode)-[0-9a-f]{16}|\s*")
"""Tells a memory from a skill's signature, for the commands that take either."""
Command = TypeVar("Command", bound=Callable[..., int | None])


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
                as_json.set(given.pop("json", False))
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


def pairs(options: list[str] | None, example: str = "NAME") -> dict[str, str]:
    """Read options that are written NAME=VALUE."""
    for option in options or []:
        if "=" not in option:
            raise InvalidInput(f"Write {option!r} as NAME=VALUE, such as {example}={option}.")
    return dict(option.split("=", 1) for option in options or [])
