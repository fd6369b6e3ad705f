"""Commands that control capture: backfill, pause, unpause, injected and tidy."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keptwell import paging
from keptwell.cli.commands import Commands, Limit, Offset, OpenMemory, Project
from keptwell.cli.terminal import as_json, note, progress_bar, show, show_page
from keptwell.text.clean import counted, shorten
from keptwell.text.times import local

if TYPE_CHECKING:
    from keptwell import Backfilled, Injection, Tidying

app = Commands("Memory")
MOST_SKIPPED = 10
MOST_LISTED = 20
Everywhere = Annotated[bool, typer.Option("--all", "--everywhere", "--global", help="Every project.")]
Transcripts = Annotated[Path | None, typer.Argument(help="A transcript or a folder of them; with --git, a repository.")]


@app.add(panel="Sources")
def backfill(
    memory: OpenMemory,
    path: Transcripts = None,
    git: Annotated[bool, typer.Option("--git", help="Read commit messages instead of transcripts.")] = False,
) -> None:
    """Capture your clients' past conversations, each into its own project. Safe to interrupt and repeat."""
    with progress_bar("Reading commits" if git else "Reading transcripts") as progress:
        if git:
            report = memory.using(cwd=path).capture.backfill_git(progress=progress)
        else:
            report = memory.capture.backfill(path, progress=progress)
    show(report, _backfill_lines(report, git))


@app.add(workspace=False)
def pause(memory: OpenMemory, everywhere: Everywhere = False, project: Project = None) -> None:
    """Stop capturing conversations in this project. What is said meanwhile is never backfilled."""
    view = memory.using(project=project)
    changed = view.pause(everywhere=everywhere)
    where = "every project" if everywhere or view.project.kind == "unfiled" else view.project.name
    undo = "keptwell unpause" + (" --all" if everywhere else "")
    text = f"Capture is {'' if changed else 'already '}paused in {where}. Memories are still recalled (undo: {undo})"
    show({"paused": True, "changed": changed}, text)


@app.add(workspace=False)
def unpause(memory: OpenMemory, everywhere: Everywhere = False, project: Project = None) -> None:
    """Capture again after a pause."""
    view = memory.using(project=project)
    changed, still = view.unpause(everywhere=everywhere), view.status().paused
    text = "Capture goes on from now." if changed else "Capture was not paused here."
    text = f"Capture is still paused in {still}. `keptwell unpause --all` ends that." if still else text
    show({"paused": bool(still), "changed": changed}, text)


@app.add()
def injected(
    memory: OpenMemory,
    session: Annotated[str | None, typer.Option(help="Only this session.")] = None,
    everywhere: Everywhere = False,
    limit: Limit = 50,
    offset: Offset = 0,
) -> None:
    """Show what agents were told without asking: when, why, and at what cost in tokens."""
    page = paging.listed(partial(memory.injected, session, everywhere=everywhere), limit, offset)
    show_page(page, _told(page.items))
    if not page.items:
        note("No agent has been told anything here. --all covers every project.")


def _told(found: "Sequence[Injection]") -> Iterator[str]:
    for session in dict.fromkeys(each.session for each in found):
        told = [each for each in found if each.session == session]
        client = f" in {told[0].agent}" if told[0].agent else ""
        yield f"Session {session}{client}: {counted(sum(each.tokens for each in told), 'token')}"
        for each in told:
            yield f"  [{each.id}] {shorten(each.text, 160)}" + ("" if each.current else " (no longer current)")
            yield f"      {local(each.at):%Y-%m-%d %H:%M}, {counted(each.tokens, 'token')}. {each.reason}"
    if found:
        yield "Correct one with `keptwell update ID TEXT`, or hide it with `keptwell forget ID`."


def _backfill_lines(report: "Backfilled", git: bool) -> Iterator[str]:
    episodes, facts = counted(report.episodes, "episode"), counted(report.facts, "fact")
    if git and report.commits:
        yield f"Captured {episodes} and {facts} from {counted(report.commits, 'commit')}."
    elif report.transcripts:
        found = f"{episodes}, {counted(report.turns, 'turn')} and {facts}"
        yield f"Captured {found} from {counted(report.transcripts, 'transcript')} into {', '.join(report.projects)}."
    else:
        yield "Found nothing new."
    yield from (f"Skipped {reason}." for reason in report.skipped[:MOST_SKIPPED])
    if len(report.skipped) > MOST_SKIPPED:
        yield f"Skipped {len(report.skipped) - MOST_SKIPPED} more; --json lists them."
        yield f"In all, {counted(report.damaged, 'line')} could not be read and {report.unknown} were of unknown kinds."


@app.add()
def tidy(
    memory: OpenMemory,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Apply the changes without asking.")] = False,
    every: Annotated[bool, typer.Option("--all", help=f"List every change, not {MOST_LISTED} of each kind.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back what tidy did.")] = False,
) -> None:
    """Judge again the facts and conflicts that an earlier release drew. What you saved, edited or marked stays."""
    if undo:
        undone = memory.capture.untidy()
        counts = f"{counted(undone.facts, 'fact')} and {counted(undone.conflicts, 'conflict')}"
        show(undone, f"Put {counts} back as they were.")
        return
    plan = memory.capture.plan_tidy()
    show(plan, _tidy_lines(plan, sys.maxsize if every else MOST_LISTED))
    if yes or not plan or (not as_json.get() and _agrees()):
        memory.capture.tidy(plan)
        outcome = "Done. `keptwell tidy --undo` takes it all back, and `keptwell restore ID` one fact."
    else:
        outcome = "Nothing was changed. `keptwell tidy --yes` applies it."
    if plan and not as_json.get():
        print(outcome)


def _agrees() -> bool:
    try:
        return typer.confirm("Apply these changes?")
    except typer.Abort:  # nobody is there to ask
        print()
        return False


def _tidy_lines(plan: "Tidying", most: int) -> Iterator[str]:
    if not plan:
        yield "Nothing to tidy."
        return
    sections = {
        f"Set aside {counted(len(plan.set_aside), 'fact')}. Search still finds the turns that they came from.": [
            f"[{each.fact.id}] {shorten(each.fact.text, 90)} ({each.reason})" for each in plan.set_aside
        ],
        f"Bring back {counted(len(plan.brought_back), 'fact')} that those had retired.": [
            f"[{each.id}] {shorten(each.text, 110)}" for each in plan.brought_back
        ],
        f"Dismiss {counted(len(plan.dismissed), 'conflict')} between facts that can both hold.": [
            " and ".join(f"[{each.id}] {shorten(each.text, 50)}" for each in (pair.older, pair.newer))
            for pair in plan.dismissed
        ],
    }
    for heading, items in sections.items():
        if items:
            yield heading
            yield from (f"  {item}" for item in items[:most])
        if len(items) > most:
            yield f"  and {len(items) - most:,} more; --all lists them."
    yield (
        f"That keeps {counted(len(plan.kept), 'captured fact')}, and leaves {plan.conflicts_after:,} of"
        f" {counted(plan.conflicts_before, 'open conflict')}."
    )
