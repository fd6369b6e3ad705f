"""Saves and edits that a person or an agent makes on purpose, as opposed to those that capture and ingest derive."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from keptwell import limits
from keptwell.arguments import checked_switch
from keptwell.errors import InvalidInput, Refused
from keptwell.facts import lifecycle, write
from keptwell.graph.linking import GivenRelation
from keptwell.records import STANDING, STATEMENTS, TRUSTED, Draft, Origin, Record, Saved, Turn
from keptwell.scope import branches, filters
from keptwell.scope.context import Context
from keptwell.scope.secrecy import require_not_secret
from keptwell.store import pods
from keptwell.text.clean import checked_name
from keptwell.text.times import Moment, moment

MACHINE_ROLES = ("assistant", "system", "tool", "agent")


def remember(
    context: Context, texts: Sequence[str], template: Draft, supersedes: lifecycle.Ids | None, pod: str | None
) -> list[Saved]:
    if isinstance(texts, str) or not isinstance(texts, Sequence) or not texts:
        raise InvalidInput("There are no facts to save. Give a list with at least one.")
    if len(texts) > limits.FACTS_PER_CALL:
        raise Refused(f"There are {len(texts):,} facts; the limit is {limits.FACTS_PER_CALL:,} a call. Split them.")
    require_not_secret(context, *texts)
    old = [] if supersedes is None else lifecycle.get_all(context, supersedes)
    if old and len(texts) > 1:
        raise InvalidInput("With supersedes, save one fact a call, so that it is clear which one replaces the old.")
    if old and pod is None and context.chosen is None:  # a correction lives where the fact that it corrects did
        context = lifecycle.in_project_of(context, old[0])
    # What was private stays so. What was shared is judged anew, since the new words may be personal.
    if old and all(each.visibility == "private" for each in old):
        template = replace(template, visibility="private")
    context, pod_id = filters.destination(context, pod)
    template = replace(template, origin=_origin(context), supersedes=[each.id for each in old])
    saved = [each for each in write.save_all(context, [replace(template, text=text) for text in texts]) if each]
    if pod_id is not None:
        pods.attach(context.db, pod_id, [each.id for each in saved])
    return saved


def update(context: Context, memory_id: lifecycle.Id, text: str) -> Saved:
    """Supersede a memory, keeping its project, form, type, tags and vital mark.

    An agent's edit is said on its branch. A person's corrects the memory wherever it holds.
    """
    old = lifecycle.get(context, memory_id)
    if old.form == "episode":
        raise InvalidInput(f"Memory {old.id} is an episode, which tells what happened. Forget it, or save a fact.")
    keeps_type = old.form in STATEMENTS and (old.type != "fact" or lifecycle.is_typed_by_hand(old))
    template = Draft(text="", form="note" if old.form == "note" else "fact", type=old.type if keeps_type else None)
    context = replace(context, chosen=None, branch=context.branch if context.agent or old.only_on else branches.TRUNK)
    return remember(context, [text], template, old.id, None)[0]


def amend(
    context: Context, memory_id: lifecycle.Id, vital: bool | None, kind: str | None, confirm: bool | None
) -> Record:
    """Change how a memory is treated, not what it says."""
    record = lifecycle.get(context, memory_id)
    kind, confirm = write.checked_type(kind), checked_switch(confirm, "confirm")
    given = {"vital": checked_switch(vital, "vital"), "type": kind}
    changes: dict[str, object] = {name: value for name, value in given.items() if value is not None}
    if confirm:
        changes |= _adopted(record, "user")
    elif confirm is False and (earlier := record.meta.pop("confirmed_from", None)):
        changes |= {"origin": earlier, "meta": record.meta}
    elif confirm is None and kind in STANDING and record.origin not in TRUSTED:
        changes |= _adopted(record, _origin(context))  # whoever makes a rule of it answers for it
    if changes:
        lifecycle.change(context, record, **changes)
    return lifecycle.get(context, record.id)


def add_turns(context: Context, session: str, turns: Iterable[Turn]) -> list[int]:
    if isinstance(turns, str) or not isinstance(turns, Iterable):
        raise InvalidInput("The turns must be a list of keptwell.Turn.")
    drafts = []
    for turn in turns:
        if not isinstance(turn, Turn):
            raise InvalidInput(f"Each turn must be a keptwell.Turn, not {type(turn).__name__}.")
        origin: Origin = "assistant" if str(turn.speaker).lower() in MACHINE_ROLES else "user"
        drafts.append(Draft(form="turn", text=turn.text, speaker=turn.speaker, at=moment(turn.at), origin=origin))
    return write.append(replace(context, session=checked_name(session, "session id")), drafts)


def _adopted(record: Record, origin: Origin) -> dict[str, object]:
    if origin != "user":
        return {"origin": origin}
    return {"origin": origin, "meta": {"confirmed_from": record.origin} | record.meta}


def _origin(context: Context) -> Origin:
    return "agent" if context.agent else "user"


# Editing the graph by hand. Each edit is a fact, so it is searched, superseded and purged like any other.


def add_relation(context: Context, subject: str, predicate: str, object: str, at: Moment | None = None) -> Saved:
    statement = GivenRelation.checked(subject, predicate, object)
    [saved] = remember(context, [statement.text], Draft(text="", at=moment(at)), None, None)
    with context.db.transaction():
        statement.attach(context, lifecycle.get(context, saved.id))
    return saved


def end_fact(context: Context, memory_id: lifecycle.Id) -> Record:
    """Mark a fact as no longer true. Unlike a forgotten one, it stays in history with its relations."""
    with context.db.transaction():
        record = lifecycle.get(context, memory_id)
        if record.form not in STATEMENTS:
            raise InvalidInput(f"Memory {record.id} is a {record.form}, and only a fact or a note can be ended.")
        if lifecycle.stored(context, record.id).current:
            lifecycle.end(context, record, "retracted")
        return lifecycle.get(context, record.id)
