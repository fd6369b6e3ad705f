"""Commands that read memories: search, history, show, lineage, stale, conflicts and prime."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import typer

from keptwell import paging
from keptwell.cli.commands import Commands, Id, Limit, Offset, OpenMemory, Project
from keptwell.cli.terminal import as_json, entry, note, note_keywords_only, show, show_page
from keptwell.errors import InvalidInput
from keptwell.recall.render import cited
from keptwell.records import Hit

app = Commands("Memory")
Scope = Annotated[
    list[str] | None, typer.Option("--scope", "--pod", help="auto (this project), global (all projects), or a pod.")
]


@app.add(alias="recall")
def search(
    memory: OpenMemory,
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
) -> None:
    """Search by words and meaning (also `recall`)."""
    filters = dict[str, Any](at=at, history=history, type=type, form=form, tag=tag)
    find = partial(memory.search, query, deep=deep, use_graph=graph, scope=scope, project=project, **filters)
    page = paging.ranked(find, limit, offset)
    show_page(page, _results(page.items, memory.project.uid, why))
    if not (page.items or as_json.get() or offset):
        elsewhere = not (scope or project) and memory.search(query, 1, scope="global", **filters)
        note("Nothing found. Other projects have hits: add --scope global." if elsewhere else "Nothing found.")
        note(memory.pods.rename_hint())
    note_keywords_only(memory)


@app.add("history")
def work_history(
    memory: OpenMemory,
    file: Annotated[str | None, typer.Argument(help="Only work on this file or folder.")] = None,
    after: Annotated[str | None, typer.Option(help="From this day or time on (ISO 8601).")] = None,
    before: Annotated[str | None, typer.Option(help="Before this day or time.")] = None,
    branch: Annotated[str | None, typer.Option(help="Only on this branch.")] = None,
    limit: Limit = 20,
    offset: Offset = 0,
    scope: Scope = None,
    project: Project = None,
) -> None:
    """List past work, newest first: what was asked, done and left open."""
    history = partial(memory.history, file, after, before, branch=branch, scope=scope, project=project)
    page = paging.listed(history, limit, offset)
    cards = (replace(each, text=each.text.replace("\n", "\n    ")) for each in page.items)
    show_page(page, (entry(each, memory.project.uid, whole=True) + "\n" for each in cards))
    if not page.items:
        note(memory.capture.why_no_history(narrowed=bool(file or after or before or branch or offset)))


@app.add("show")
def show_memory(memory: OpenMemory, id: Id) -> None:
    """Print one memory whole, with its sources."""
    record = memory.get(id)
    memory.mark_used([record])
    details = [f"    {record.uid}, project {record.project_name}" + "".join(f", #{tag}" for tag in record.tags)]
    details += (f"    source: {cited(each)}" for each in memory.citations(record.id))
    show(record, [entry(record, whole=True), *details])


@app.add()
def lineage(memory: OpenMemory, id: Id) -> None:
    """Print every version of a memory, oldest first."""
    versions = memory.lineage(id)
    show(versions, map(entry, versions))


@app.add()
def stale(memory: OpenMemory, limit: Limit = 20, offset: Offset = 0, project: Project = None) -> None:
    """List memories that may be out of date: long unused, or naming code that is gone."""
    page = paging.listed(partial(memory.stale, scope="global", project=project), limit, offset)
    entries = [
        ", ".join([entry(each, memory.project.uid), f"survival {each.survival_score:.2f}", *each.warnings])
        for each in page.items
    ]
    show_page(page, entries or ("No more." if offset else "Nothing looks stale."))


@app.add()
def conflicts(
    memory: OpenMemory,
    keep: Annotated[list[str] | None, typer.Option(help="An id that holds. Give two to keep both.")] = None,
    end: Annotated[str | None, typer.Option(help="The id that the kept one supersedes.")] = None,
    limit: Limit = 20,
    offset: Offset = 0,
    project: Project = None,
) -> None:
    """List facts that may contradict each other, or settle a pair."""
    if keep or end:
        pair = [*(keep or ()), *filter(None, [end])]
        if len(pair) != 2:
            raise InvalidInput("Settle a pair with `--keep ID --end ID`, or with `--keep ID --keep ID`.")
        memory.settle(pair[0], pair[1], "supersede" if end else "both")
        records = [memory.get(each) for each in pair]
        show(records, map(entry, records))
        return
    found = memory.conflicts(limit, offset=offset, scope="global", project=project)
    entries = [f"{entry(each.newer)}\n{entry(each.older)}\n    why: {each.reason}\n" for each in found]
    hint = "Settle one with `--keep ID --end ID`, or keep both with `--keep ID --keep ID`."
    show(found, [*entries, hint] if found else "No more." if offset else "No open conflicts.")
    if (total := memory.count_conflicts(scope="global", project=project)) > offset + limit:
        note(f"These are {offset + 1:,} to {offset + limit:,} of {total:,}. More with --offset {offset + limit}.")


@app.add()
def prime(
    memory: OpenMemory,
    limit: Limit = 12,
    tokens: Annotated[int | None, typer.Option(help="The budget, in place of the setting prime_tokens.")] = None,
) -> None:
    """Print what an agent is told at the start of a conversation here."""
    text = memory.prime(limit, tokens=tokens)
    show({"text": text}, text or f"Nothing is remembered for project {memory.project.name} yet.")
    note(memory.pods.rename_hint())


def _results(hits: Sequence[Hit], project: str, why: bool) -> Iterator[str]:
    for hit in hits:
        yield entry(hit, project)
        if why:
            parts = " + ".join(f"{name} {part:.3f}" for name, part in hit.why.items())
            yield f"    score {hit.score:.3f} = {parts}; relevance {hit.relevance:.2f}"
