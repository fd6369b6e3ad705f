"""What a hook tells the agent and the user: the hot context, relevant memories, a file's history, and warnings."""

import shlex
from contextlib import suppress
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


class HookAnswer:
    """All that there is to tell. Making it records nothing as shown."""

    def __init__(self, memory: "Memory", hook: Hook) -> None:
        self.lines: list[str] = []
        self.items: list[InjectedItem] = []
        """The memories in those lines."""
        self.shown: list[str] = []
        """What is not to be given again in this context."""
        self.warnings: list[str] = []
        """For the user."""
        self._memory, self._hook, self._before = memory, hook, memory.shown.uids()
        is_owed = hook.kind == "prompt" and OWED in self._before and not memory.shown.primed
        self.primed = hook.kind == "start" or is_owed
        if hook.files:
            self._add_file_history()
            return
        if self.primed:
            self._add_hot_context()
        self._add_relevant()
        self._add_warnings()

    def _add_hot_context(self) -> None:
        memory, hook = self._memory, self._hook
        known = memories.ids_of(memory.context.db, list(self._before))
        if hook.source == "resume" and (own := episodes.last_of(memory.context.db, memory.workspace, hook.session)):
            known[own.uid] = own.id
        hot = memory.hot_context(without=list(known.values()), hand_off=not hook.subagent)
        self.lines, self.items, self.shown = [hot.text], list(hot.items), [each.record.uid for each in hot.items]
        if hook.greets_the_user and len(hot.text) < limits.HOOK_CHARS // 2:
            from keptwell.skills.offers import offer

            with suppress(StoreError):  # it records that it was made, and a store that is busy or full can do without
                self.lines.append(offer(memory.context))

    def _add_relevant(self) -> None:
        """The memories that bear on a prompt or a failure, are new to this context, and fit whole."""
        room = limits.HOOK_CHARS - len(render.wrap("\n".join([*self.lines, HEADING, OFF_THE_RECORD])))
        cause = "a failed command" if self._hook.failure else "the prompt"
        for hit in _relevant(self._memory, self._hook):
            line = render.line(hit, project=self._memory.project.uid)
            if hit.uid not in self._before and hit.uid not in self.shown and len(line) < room:
                self.lines += [line] if HEADING in self.lines else [HEADING, line]
                self.items.append(InjectedItem(hit, line, f"Bears on {cause} (relevance {hit.relevance:.2f})"))
                self.shown.append(hit.uid)
                room -= len(line) + 1

    def _add_file_history(self) -> None:
        """That of the first of the hook's files that has one and has not had it told."""
        from keptwell.recall import handoff  # A hook that only spools must load quickly.

        context = self._memory.context
        for path in filter(None, (project_path(context, file) for file in self._hook.files)):
            if not self.lines and (name := f"file-{digest(context.project.uid, path)}") not in self._before:
                told = handoff.file_history(context, path, handoff.FILE_CHARS - len(render.wrap("")))
                self.lines, self.items, self.shown = told.lines, told.items, [name] if told.lines else []

    def _add_warnings(self) -> None:
        memory, hook, home, warn = self._memory, self._hook, self._memory.settings.home, self.warnings.append
        if "off-the-record" not in self._before and Exclusions(home, hook.session, hook.cwd).off_the_record:
            self.lines.append(OFF_THE_RECORD)
            self.shown.append("off-the-record")
            remedy = f"`keptwell forget --session {shlex.quote(hook.session)}` takes out what came before."
            warn(f"This conversation is off the record: Keptwell stores nothing more of it. {remedy}")
        if not hook.greets_the_user:
            return
        self.warnings += memory.settings.warnings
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
