"""Commands that change memories: remember, update, forget and restore."""

import shlex
import sys
from typing import Annotated

import typer

from keptwell.arguments import choice
from keptwell.cli.commands import MEMORY_ID, Commands, Id, OpenMemory, Project
from keptwell.cli.terminal import agreed, consequences, entry, note_keywords_only, outcome, show
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.text.clean import counted, shorten
from keptwell.text.decoding import NotText, decode

app = Commands("Memory")


@app.add(alias="teach")
def remember(
    memory: OpenMemory,
    text: Annotated[str, typer.Argument(help="The fact, or - to read it from standard input.")],
    type: Annotated[str | None, typer.Option(help="decision, instruction, bug and so on; inferred if omitted.")] = None,
    supersedes: Annotated[list[str] | None, typer.Option(help="The id of a memory that this replaces.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    at: Annotated[str | None, typer.Option(help="When it was said, if not now (ISO 8601).")] = None,
    pod: Annotated[str | None, typer.Option(help="A pod, or `global` for every project.")] = None,
    confidence: Annotated[str | None, typer.Option(help="low, medium or high.")] = None,
    vital: Annotated[bool, typer.Option("--vital", help="Tell it at the start of every conversation.")] = False,
    project: Project = None,
) -> None:
    """Save a fact (also `teach`)."""
    try:
        fact = decode(sys.stdin.buffer.read()) if text == "-" else text
    except NotText as error:
        raise InvalidInput(f"Cannot read standard input: {error}. Nothing was saved.") from None
    saved = memory.using(project=project).remember(
        fact,
        type=choice(type),
        supersedes=supersedes,
        at=at,
        pod=pod,
        tags=tag,
        confidence=choice(confidence),
        vital=vital,
    )
    show(saved, outcome(memory, saved))
    note_keywords_only(memory)


@app.add()
def update(
    memory: OpenMemory,
    id: Id,
    text: Annotated[str | None, typer.Argument(help="The new text.")] = None,
    vital: Annotated[bool | None, typer.Option(help="Whether to tell it at the start of every conversation.")] = None,
    type: Annotated[str | None, typer.Option(help="A new type.")] = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="Adopt what an agent saved as your own.")] = False,
) -> None:
    """Replace a memory's text, keeping the old version in its history, or change how it is treated."""
    if text is None and vital is None and type is None and not confirm:
        raise InvalidInput("Give the new text, or one of --vital, --no-vital, --type and --confirm.")
    with memory.context.db.transaction():
        saved = None if text is None else memory.update(id, text)
        record = memory.amend(saved.id if saved else id, vital=vital, type=choice(type), confirm=confirm or None)
    show(saved or record, outcome(memory, saved) if saved else entry(record))


@app.add()
def forget(
    memory: OpenMemory,
    id: Annotated[str | None, typer.Argument(help="A memory's number or uid, or a skill's signature.")] = None,
    session: Annotated[str | None, typer.Option(help="All that this session left, in place of an id.")] = None,
    purge: Annotated[bool, typer.Option("--purge", help="Erase every version from the disk, for good.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Remove a skill without asking.")] = False,
) -> None:
    """Hide a memory or a whole session, erase it with --purge, or remove a skill."""
    if id is None or session is not None:
        gone = memory.forget_session(name := _one_session(id, session), purge)
        taken = f"{counted(len(gone.erased), 'memory')} of session {name}"
        hidden = f"Forgot {taken} (undo: keptwell restore --session {shlex.quote(name)})"
        erased = [f"Erased {taken}. They may remain in:", *(f"  {place}" for place in gone.beyond_reach)]
        show(gone, erased if gone.purged else hidden)
        return
    if not MEMORY_ID.fullmatch(id):
        try:
            memory.skills.get(id)
        except NotFound as error:
            raise NotFound(f"{id[:80]!r} was not found as a memory id. {error}") from None
        if not yes and not agreed(f"Remove the skill {id} with all its versions? This cannot be undone."):
            raise Refused(f"The skill {id} was kept. Pass --yes to remove it without being asked.")
        memory.skills.forget(id)
        show({"signature": id, "removed": True}, f"Removed the skill {id}.")
        return
    text = shorten(memory.get(id).text, 200)
    gone = memory.forget(id, purge=purge)
    if purge:
        others = ", ".join(str(each) for each in gone.erased if each != gone.id)
        what = f"Erased [{gone.id}]" + (f", with its versions and what came from it ({others})" if others else "")
        show(gone, [f"{what}. It may remain in:", *(f"  {place}" for place in gone.beyond_reach)])
    else:
        show(gone, f"Forgot [{gone.id}]: {text} (undo: keptwell restore {gone.id})")


@app.add()
def restore(
    memory: OpenMemory,
    id: Annotated[str | None, typer.Argument(help="A memory's number or uid.")] = None,
    session: Annotated[str | None, typer.Option(help="All that `forget --session` hid, in place of an id.")] = None,
) -> None:
    """Bring back a memory that was forgotten, superseded or retracted."""
    if id is None or session is not None:
        restored = memory.restore_session(_one_session(id, session))
        show([each.id for each in restored], f"Restored {counted(len(restored), 'memory')}.")
        return
    before = {each.id for each in memory.lineage(id) if each.current}
    record = memory.restore(id)
    replaced = [each.id for each in memory.lineage(id) if each.id in before and not each.current]
    news = consequences(memory, record.id, replaced, memory.rivals(record.id))
    show(record, [f"Restored {entry(record)}", *news])


def _one_session(id: str | None, session: str | None) -> str:
    if id is not None or session is None:
        raise InvalidInput("Give either a memory's id or --session ID.")
    return session
