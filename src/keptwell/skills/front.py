"""`memory.skills`: compile procedures, run them, and manage the library."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.scope.context import Context
from keptwell.skills import attempts, drafts, library, reviews, solving
from keptwell.skills.authoring import author
from keptwell.skills.chat import AskPerson, Chat
from keptwell.skills.ejecting import as_script
from keptwell.skills.ir.outline import outline
from keptwell.skills.ir.steps import Call, walk
from keptwell.skills.records import REVIEW, Approval, Compiled, Evaluation, Run, Skill, Solved, StepOutline, Version
from keptwell.skills.running import runs
from keptwell.skills.source import MAX_SOURCE, Source, parse_source, read_source
from keptwell.store import skill_runs, skills
from keptwell.text.clean import checked
from keptwell.text.redact import redact
from keptwell.text.times import from_micros

Inputs = Mapping[str, Any] | None
Ir = Mapping[str, Any] | str


class Skills:
    """Where a model is needed and none is set, the work is handed back: as a draft, or as a paused run."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def library(self) -> list[Skill]:
        return library.describe(self._context, library.entries(self._context))

    def get(self, signature: str) -> Skill:
        return library.describe(self._context, [library.find(self._context, signature)])[0]

    def versions(self, signature: str) -> list[Version]:
        """Newest first."""
        return [
            Version(
                signature=signature,
                number=entry.row.number,
                active=place == 0,
                reason=entry.row.reason,
                source=entry.row.source,
                ir=json.loads(entry.row.ir),
                notes=json.loads(entry.row.notes),
                created_at=from_micros(entry.row.created_at),
            )
            for place, entry in enumerate(library.history(self._context, signature))
        ]

    def steps(self, signature: str, version: int | None = None) -> list[StepOutline]:
        return outline(library.find(self._context, signature, version).procedure)

    def runs(self, signature: str | None = None, limit: int = 20) -> list[Run]:
        """Your own, newest first."""
        context = self._context
        known = signature and library.find(context, signature).signature
        return [attempts.as_run(row) for row in skill_runs.recent(context.db, context.workspace, known, max(0, limit))]

    def run(self, run_id: str) -> Run:
        """By its id, or by a ticket."""
        return attempts.as_run(attempts.row_of(self._context, checked(run_id, "run").partition(".")[0]))

    def compile(self, path: str | os.PathLike[str], ir: Ir | None = None) -> Compiled:
        """Compile a SKILL.md, or the one in a folder. It replaces a skill of the same name."""
        return self._compile(read_source(self._context.cwd / Path(path).expanduser()), "compile", ir)

    def learn(self, task: str, ir: Ir | None = None) -> Compiled:
        """Compile a skill from a task in words, or from the text of a SKILL.md."""
        return self._compile(parse_source(redact(checked(task, "task", MAX_SOURCE))), "learn", ir)

    def relearn(self, signature: str, hint: str = "", ir: Ir | None = None) -> Compiled:
        """Write a skill afresh. The new version replaces the active one only if it scores no worse."""
        context = self._context
        draft = drafts.open_revision(context, "relearn", library.find(context, signature), _words(hint, "hint"))
        return author(context, draft, context.models.frontier) if ir is None else drafts.submit(context, draft, ir)

    def submit(self, draft: str, ir: Ir | None = None) -> Compiled:
        """Put an IR through the gates. With no IR, return the draft's brief again."""
        context, found = self._context, drafts.find(self._context, draft)
        return drafts.hand_back(context, found) if ir is None else drafts.submit(context, found, ir)

    def solve(self, task: str, inputs: Inputs = None) -> Solved:
        return solving.solve(self._context, redact(checked(task, "task")), inputs)

    def use(self, signature: str, task: str = "", inputs: Inputs = None) -> Run:
        """Run a skill by name. Inputs that are not given are taken from the task."""
        return runs.start(self._context, library.find(self._context, signature), _words(task, "task"), inputs)

    def resume(self, ticket: str, value: Any) -> Run:
        """Answer a paused run's question, unless it is for a person; or review a finished run."""
        if checked(ticket, "ticket").endswith(f".{REVIEW}"):
            return reviews.take_review(self._context, self.run(ticket), value)
        return runs.resume(self._context, ticket, value, by_person=False)

    def pending(self, signature: str | None = None) -> list[Approval]:
        """What waits for a person. With a signature, the approvals that a run of that skill needs first."""
        context = self._context
        if signature is not None:
            return library.approvals(context, library.find(context, signature))
        gated = [each for each in library.entries(context) if library.gate(context, each) == "needs approval"]
        paused = map(attempts.as_run, skill_runs.unfinished(context.db, context.workspace))
        asked = [approval for run in paused if (approval := run.approval)]
        return [*(library.approval(context, each) for each in gated), *asked]

    def approve(self, name: str, answer: Any = True, *, digest: str | None = None) -> Run | None:
        """Give a person's answer, never an agent's. For a ticket, the run goes on and is returned.

        For a signature, False withdraws the approval, and `digest` is that of the version that the person saw.
        """
        context = self._context
        if checked(name, "name").startswith("run-"):
            return runs.resume(context, name, answer, by_person=True)
        entry = library.find(context, name)
        if not isinstance(answer, bool):
            raise InvalidInput("A skill is approved with true, or withdrawn with false.")
        if not answer:
            skills.revoke(context.db, entry.row.skill_id)
        elif digest not in (None, entry.digest):
            raise Refused(f"The skill {name} has changed since it was shown. Look at it again.")
        else:
            skills.approve(context.db, context.workspace, entry.row.skill_id, entry.digest)
        return None

    def evaluate(self, signature: str, probe: str = "", inputs: Inputs = None) -> Evaluation:
        """Test a skill's examples, then judge what it produces. A probe is a real run, with real effects."""
        return reviews.evaluate(self._context, library.find(self._context, signature), _words(probe, "probe"), inputs)

    def follow_up(self, run: Run) -> Compiled | None:
        """With `auto_eval`, relearn the run's skill if this run and its recent ones score under the threshold."""
        return reviews.relearn_if_degraded(self._context, run)

    def chat(self, ask_person: AskPerson) -> Chat:
        """Start a conversation with the configured model."""
        return Chat(self._context, self, ask_person)

    def eject(self, signature: str) -> str:
        """The skill as the text of one script that runs without Keptwell."""
        procedure = library.find(self._context, signature).procedure
        called = sorted({step.skill for step in walk(procedure.steps) if isinstance(step, Call)})
        return as_script(procedure, [library.find(self._context, name).procedure for name in called])

    def forget(self, signature: str) -> None:
        """Remove every version, with its statistics and approvals. Its attempts stay, as memories."""
        library.history(self._context, signature)
        if not skills.remove(self._context.db, self._context.workspace, signature):
            raise NotFound(f"The skill {signature} is not yours to remove. Ask its owner.")

    def _compile(self, source: Source, reason: str, ir: Ir | None) -> Compiled:
        context = self._context
        draft = drafts.open_new(context, reason, source.text, source.signature, source.request)
        if ir is None:
            return author(context, draft, context.models.frontier, source.warnings)
        return drafts.submit(context, draft, ir, source.warnings)


def _words(text: str, what: str) -> str:
    return redact(checked(text, what)) if text and str(text).strip() else ""
