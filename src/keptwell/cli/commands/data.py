"""Commands that move the whole store: export, import, backup, reindex and sync."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from keptwell.arguments import choice
from keptwell.cli.commands import Commands, OpenMemory, Project, Workspace, opened
from keptwell.cli.terminal import note, progress_bar, show
from keptwell.errors import InvalidInput
from keptwell.text.clean import counted

app = Commands("Data")


@app.add(workspace=False)
def export(
    memory: OpenMemory,
    file: Annotated[Path, typer.Argument(help="A name that ends in .md gives Markdown.")],
    format: Annotated[str | None, typer.Option(help="jsonl, which can be imported, or markdown.")] = None,
) -> None:
    """Write everything, in every workspace, to a file."""
    counts = memory.data.export(file, choice(format))
    show({"file": file, "records": dict(counts)}, f"Wrote {_counted(counts)} to {file}.")


@app.add("import")
def load(
    file: Annotated[Path, typer.Argument(help="An export, another tool's memory file, or a folder of Markdown.")],
    trust: Annotated[bool, typer.Option("--trust", help="Take its rules as your own standing instructions.")] = False,
    project: Project = None,
    workspace: Workspace = None,
) -> None:
    """Read an export, CLAUDE.md, Cursor's rules, Claude Code's memory, SigMap notes or the MCP server's graph."""
    with opened(workspace) as memory:
        memory = memory.using(project=project)
        report = memory.data.load(file, trust=trust)
        place = "" if report.format == "keptwell" else f" into {memory.project.name}"
        if report.format == "keptwell" and (project or workspace):
            note("An export keeps its own projects and workspaces, so --project and --workspace had no effect.")
        show(report, f"Imported {_counted(report.added)}{place}; {report.known:,} already known.")
        note(*report.left_out)


@app.add(workspace=False)
def backup(memory: OpenMemory) -> None:
    """Make a verified copy of the store in the backups folder."""
    path = memory.data.backup()
    show({"path": path}, str(path))


@app.add(workspace=False)
def reindex(
    memory: OpenMemory, model: Annotated[str | None, typer.Option(help="Change to this embedding model.")] = None
) -> None:
    """Rebuild every index from the memories. It is safe to interrupt."""
    with progress_bar("Keywords") as progress:
        report = memory.data.reindex(model, progress=lambda stage, done, total: progress(done, total, stage))
    vectors = f"Model: {report.model}."
    if report.model_problem:
        vectors = f"The vectors were left alone. {report.model_problem}"
    show(report, f"Reindexed {report.memories:,} memories. {vectors}")
    if model and os.environ.get("KEPTWELL_EMBED_MODEL", model) != model:
        note("KEPTWELL_EMBED_MODEL is set and overrides the new setting.")


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items() if count) or "nothing"


@app.add(workspace=False)
def sync(
    memory: OpenMemory,
    folder: Annotated[Path | None, typer.Argument(help="A folder that your machines share. Needed once.")] = None,
    encrypt: Annotated[bool, typer.Option("--encrypt", help="Ask for a passphrase, or read it from a pipe.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Stop syncing. The memories and the folder stay.")] = False,
) -> None:
    """Keep one memory on your machines, through Dropbox, Syncthing, a network drive or git. It then runs by itself."""
    if (off and (folder or encrypt)) or (encrypt and not folder):
        raise InvalidInput("Give a FOLDER, with or without --encrypt; or --off alone.")
    if off:
        stopped = memory.sync.stop()
        show({"stopped": stopped}, "Sync is off." if stopped else "Sync was not set up.")
        return
    passphrase = _passphrase() if encrypt else None
    state = memory.sync.start(folder, passphrase=passphrase) if folder else memory.sync.run()
    show(state, [f"Sent {counted(state.sent, 'memory')} and received {state.received:,}.", *state.lines()])


def _passphrase() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
