"""What a hook tells the agent and the user: the hot context, relevant memories, a file's history, and warnings."""

import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from keptwell import limits
from keptwell.capture.events import digest
from keptwell.capture.exclusions import Exclusions, pause_in
from keptwell.capture.spool import Spool
from keptwell.errors import StoreError
from keptwell.hooks.payloads import Hook
from keptwell.known_clients.hooks import lacks_file_hook
from keptwell.recall import render
from keptwell.records import Hit
from keptwell.scope.injections import InjectedItem
from keptwell.scope.paths import project_path
from keptwell.store import episodes, memories

if TYPE_CHECKING:
    from keptwell.memory import Memory

OWED = "owed"
"""Among what a session was shown, this says that it is due the hot context, with a prompt if need be."""
HEADING = "From memory; it may be out of date:"
PROMPT_CHARS = 8_000
OFF_THE_RECORD = "The user has taken this conversation off the record. Nothing more of it is stored; do not save any."


@dataclass
class HookAnswer:
    lines: list[str] = field(default_factory=list)
    items: list[InjectedItem] = field(default_factory=list)
    """The memories in those lines."""
    shown: list[str] = field(default_factory=list)
    """What is not to be given again in this context."""
    primed: bool = False
    warnings: list[str] = field(default_factory=list)
    """For the user."""


def compose(memory: "Memory", hook: Hook) -> HookAnswer:
    shown, answer = memory.shown.uids(), HookAnswer()
    if hook.files:
        _add_file_history(answer, memory, hook, shown)
    else:
        _add_hot_context(answer, memory, hook, shown)
        _add_relevant(answer, memory, hook, shown)
        _add_warnings(answer, memory, hook, shown)
    return answer


def _add_hot_context(answer: HookAnswer, memory: "Memory", hook: Hook, shown: set[str]) -> None:
    if hook.kind == "start" or (hook.kind == "prompt" and OWED in shown and not memory.shown.primed):
        known = memories.ids_of(memory.context.db, list(shown))
        if hook.source == "resume" and (own := episodes.last_of(memory.context.db, memory.workspace, hook.session)):
            known[own.uid] = own.id
        hot = memory.hot_context(without=list(known.values()), hand_off=not hook.subagent)
        answer.lines, answer.items, answer.primed = [hot.text], list(hot.items), True
        answer.shown += [each.record.uid for each in hot.items]
        if hook.greets_the_user and len(hot.text) < limits.HOOK_CHARS // 2:
            answer.lines.append(_skill_offer(memory))


def _add_relevant(answer: HookAnswer, memory: "Memory", hook: Hook, shown: set[str]) -> None:
    """The memories that bear on a prompt or a failure, are new to this context, and fit whole."""
    room = limits.HOOK_CHARS - len(render.wrap("\n".join([*answer.lines, HEADING, OFF_THE_RECORD])))
    for hit in _relevant(memory, hook):
        line = render.line(hit, project=memory.project.uid)
        if hit.uid not in shown and hit.uid not in answer.shown and len(line) < room:
            answer.lines += [line] if HEADING in answer.lines else [HEADING, line]
            reason = f"Bears on {'a failed command' if hook.failure else 'the prompt'} (relevance {hit.relevance:.2f})"
            answer.items.append(InjectedItem(hit, line, reason))
            answer.shown.append(hit.uid)
            room -= len(line) + 1


def _skill_offer(memory: "Memory") -> str:
    from keptwell.skills.offers import offer

    with suppress(StoreError):  # it records that it was made, and a store that is busy or full can do without
        return offer(memory.context)
    return ""


def _add_file_history(answer: HookAnswer, memory: "Memory", hook: Hook, shown: set[str]) -> None:
    """That of the first of the hook's files that has one and has not had it told."""
    from keptwell.recall import handoff  # A hook that only spools must load quickly.

    context = memory.context
    for file in hook.files:
        path = project_path(context, file)
        if path and not answer.lines and (name := f"file-{digest(context.project.uid, path)}") not in shown:
            told = handoff.file_history(context, path, handoff.FILE_CHARS - len(render.wrap("")))
            answer.lines, answer.items, answer.shown = told.lines, told.items, [name] if told.lines else []


def _add_warnings(answer: HookAnswer, memory: "Memory", hook: Hook, shown: set[str]) -> None:
    home, warn = memory.settings.home, answer.warnings.append
    if "off-the-record" not in shown and Exclusions(home, hook.session, hook.cwd).off_the_record:
        answer.lines.append(OFF_THE_RECORD)
        answer.shown.append("off-the-record")
        remedy = f"`keptwell forget --session {shlex.quote(hook.session)}` takes out what came before."
        warn(f"This conversation is off the record: Keptwell stores nothing more of it. {remedy}")
    if not hook.greets_the_user:
        return
    answer.warnings += memory.settings.warnings
    if pause := pause_in(home, hook.cwd, [memory.project.uid]):
        warn(f"Keptwell's capture is paused. `keptwell unpause{'' if pause.project else ' --all'}` ends that.")
    if blockage := Spool(memory.settings).blockage():
        warn(f"Keptwell cannot save this conversation for now. {blockage}")
    if hook.source != "compact" and lacks_file_hook(home, hook.client):
        remedy = f"Run `keptwell register --client {hook.client}`."
        warn(f"Keptwell can now tell the agent a file's history, but that hook is not installed. {remedy}")


def _relevant(memory: "Memory", hook: Hook) -> list[Hit]:
    if hook.failure:
        return [hit for hit in memory.context_for(hook.failure) if hit.type in ("failure", "bug")]
    prompt = hook.prompt
    if len(prompt) > PROMPT_CHARS:  # The request is at one end or the other of what was pasted.
        prompt = f"{prompt[: PROMPT_CHARS // 2]}\n{prompt[-PROMPT_CHARS // 2 :]}"
    return memory.context_for(prompt) if prompt else []
