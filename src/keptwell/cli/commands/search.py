"""Commands that read memories: search, history, show, lineage, stale, conflicts and prime."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import typer

from keptwell.cli.terminal import (
    Id,
    Json,
    Limit,
    Offset,
    Project,
    Workspace,
    entry,
    note,
    note_keywords_only,
    note_more,
    opened,
    show,
    source,
)
from keptwell.errors import InvalidInput
from keptwell.records import Hit

app = typer.Typer()
PANEL = "Memory"
Scope = Annotated[
    list[str] | None, typer.Option("--scope", "--pod", help="auto (this project), global (all projects), or a pod.")
]


@app.command(rich_help_panel=PANEL)
@app.command("recall", hidden=True)
def search(
    query: Annotated[str, typer.Argument(help="Literal text. Put -- before one that starts with a dash.")],
    limit: Limit = 5,
    offset: Offset = 0,
    why: Annotated[bool, typer.Option("--why", help="Show the parts of each score.")] = False,
    deep: Annotated[bool, typer.Option("--deep", help="Rerank with a cross-encoder: slower, more accurate.")] = False,
    graph: Annotated[bool, typer.Option("--graph", help="Add facts about related entities.")] = False,
    at: Annotated[str | None, typer.Option(help="What held at this time (ISO 8601).")] = None,
    history: Annotated[bool, typer.Option("--history", help="Include what was superseded.")] = False,
    type: Annotated[str | None, typer.Option(help="Only this type.")] = None,
    form: Annotated[str | None, typer.Option(help="Only fact, note, episode, turn, chunk or attempt.")] = None,
    tag: Annotated[str | None, typer.Option(help="Only with this tag.")] = None,
    scope: Scope = None,
    project: Project = None,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """Search by words and meaning (also `recall`)."""
    from keptwell import paging

    filters: dict[str, Any] = {"at": at, "history": history, "type": type, "form": form, "tag": tag}
    with opened(workspace) as memory:
        options: dict[str, Any] = {"deep": deep, "use_graph": graph, "scope": scope, "project": project}
        found = paging.ranked(lambda count: memory.search(query, count, **options, **filters), limit, offset)
        show(hits := found.items, json, _results(hits, memory.project.uid, why))
        note_more(found)
        if not (hits or json or offset):
            if not (scope or project) and memory.search(query, 1, scope="global", **filters):
                note("Nothing found. Other projects have hits: add --scope global.")
            else:
                note("Nothing found.")
            if hint := memory.pods.rename_hint():
                note(hint)
        note_keywords_only(memory)


@app.command("history", rich_help_panel=PANEL)
def work_history(
    file: Annotated[str | None, typer.Argument(help="Only work on this file or folder.")] = None,
    after: Annotated[str | None, typer.Option(help="From this day or time on (ISO 8601).")] = None,
    before: Annotated[str | None, typer.Option(help="Before this day or time.")] = None,
    branch: Annotated[str | None, typer.Option(help="Only on this branch.")] = None,
    limit: Limit = 20,
    offset: Offset = 0,
    scope: Scope = None,
    project: Project = None,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """List past work, newest first: what was asked, done and left open."""
    from keptwell import paging

    with opened(workspace) as memory:
        history = partial(memory.history, file, after, before, branch=branch, scope=scope, project=project)
        page = paging.listed(lambda count, start: history(count, offset=start), limit, offset)
        cards = (replace(each, text=each.text.replace("\n", "\n    ")) for each in page.items)
        show(page.items, json, (entry(each, memory.project.uid, whole=True) + "\n" for each in cards))
        note_more(page)
        if not page.items:
            note(memory.capture.why_no_history(narrowed=bool(file or after or before or branch or offset)))


@app.command("show", rich_help_panel=PANEL)
def show_memory(id: Id, workspace: Workspace = None, json: Json = False) -> None:
    """Print one memory whole, with its sources."""
    with opened(workspace) as memory:
        record = memory.get(id)
        memory.mark_used([record])
        details = [f"    {record.uid}, project {record.project_name}" + "".join(f", #{tag}" for tag in record.tags)]
        details += map(source, memory.citations(record.id))
        show(record, json, [entry(record, whole=True), *details])


@app.command(rich_help_panel=PANEL)
def lineage(id: Id, workspace: Workspace = None, json: Json = False) -> None:
    """Print every version of a memory, oldest first."""
    with opened(workspace) as memory:
        versions = memory.lineage(id)
        show(versions, json, map(entry, versions))


@app.command(rich_help_panel=PANEL)
def stale(
    limit: Limit = 20, offset: Offset = 0, project: Project = None, workspace: Workspace = None, json: Json = False
) -> None:
    """List memories that may be out of date: long unused, or naming code that is gone."""
    from keptwell import paging

    with opened(workspace) as memory:
        page = paging.listed(
            lambda n, start: memory.stale(n, offset=start, scope="global", project=project), limit, offset
        )
        entries = [
            ", ".join([entry(each, memory.project.uid), f"survival {each.survival_score:.2f}", *each.warnings])
            for each in page.items
        ]
        show(page.items, json, entries or ("No more." if offset else "Nothing looks stale."))
        note_more(page)


@app.command(rich_help_panel=PANEL)
def conflicts(
    keep: Annotated[list[str] | None, typer.Option(help="An id that holds. Give two to keep both.")] = None,
    end: Annotated[str | None, typer.Option(help="The id that the kept one supersedes.")] = None,
    limit: Limit = 20,
    offset: Offset = 0,
    project: Project = None,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """List facts that may contradict each other, or settle a pair."""
    with opened(workspace) as memory:
        if keep or end:
            pair = [*(keep or ()), *filter(None, [end])]
            if len(pair) != 2:
                raise InvalidInput("Settle a pair with `--keep ID --end ID`, or with `--keep ID --keep ID`.")
            memory.settle(pair[0], pair[1], "supersede" if end else "both")
            records = [memory.get(each) for each in pair]
            show(records, json, map(entry, records))
            return
        found = memory.conflicts(limit, offset=offset, scope="global", project=project)
        entries = [f"{entry(each.newer)}\n{entry(each.older)}\n    why: {each.reason}\n" for each in found]
        hint = "Settle one with `--keep ID --end ID`, or keep both with `--keep ID --keep ID`."
        show(found, json, [*entries, hint] if found else "No more." if offset else "No open conflicts.")
        if (total := memory.count_conflicts(scope="global", project=project)) > offset + limit:
            note(f"These are {offset + 1:,} to {offset + limit:,} of {total:,}. More with --offset {offset + limit}.")


@app.command(rich_help_panel=PANEL)
def prime(
    limit: Limit = 12,
    tokens: Annotated[int | None, typer.Option(help="The budget, in place of the setting prime_tokens.")] = None,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """Print what an agent is told at the start of a conversation here."""
    with opened(workspace) as memory:
        text = memory.prime(limit, tokens=tokens)
        show({"text": text}, json, text or f"Nothing is remembered for project {memory.project.name} yet.")
        if hint := memory.pods.rename_hint():
            note(hint)


def _results(hits: Sequence[Hit], project: str, why: bool) -> Iterator[str]:
    for hit in hits:
        yield entry(hit, project)
        if why:
            parts = " + ".join(f"{name} {part:.3f}" for name, part in hit.why.items())
            yield f"    score {hit.score:.3f} = {parts}; relevance {hit.relevance:.2f}"
