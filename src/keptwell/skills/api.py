"""`memory.skills`: compile procedures, run them, and manage the library."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from keptwell.arguments import checks_arguments
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.records import Project
from keptwell.scope.context import Context
from keptwell.skills import drafts, library, repository, reviews, solve
from keptwell.skills.chat import AskPerson, Chat
from keptwell.skills.gates.pipeline import pass_gates
from keptwell.skills.lowering import as_script
from keptwell.skills.procedure import outline, outline_text
from keptwell.skills.records import REVIEW, Approval, Compiled, Evaluation, Run, Skill, Solved, StepOutline, Version
from keptwell.skills.runs import attempts, runner
from keptwell.skills.source import MAX_SOURCE, SkillSource, parse_source, read_source
from keptwell.store import projects, skill_runs, skills
from keptwell.text.clean import checked, checked_path
from keptwell.text.redact import redact
from keptwell.text.times import from_micros

Inputs = Mapping[str, Any] | None
Ir = Mapping[str, Any] | str


@checks_arguments
class Skills:
    """Procedures that are compiled into tools. A `signature` is a skill's exact name, and `inputs` are by name.

    Where a model is needed and none is set, the work is handed back: as a draft, or as a paused run. An `ir` is a
    procedure as JSON or a dict, which spares a model the writing.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def library(self) -> list[Skill]:
        """The skills of this project, of its repository's files, and of every project."""
        return library.describe(self._context, library.entries(self._context))

    def elsewhere(self) -> list[tuple[Project, Skill]]:
        """The skills of the workspace's other projects, which cannot be used from here."""
        context = self._context
        held = {*skills.projects_holding(context.db, context.workspace)}
        others = [each for each in projects.every(context.db) if each.uid != context.project.uid]
        views = [context.within(each) for each in others if each.uid in held or repository.read(each.folder).skills]
        listed = ((view.project, skill) for view in views for skill in library.describe(view, library.entries(view)))
        return [(project, skill) for project, skill in listed if skill.scope != "global"]

    def problems(self) -> list[str]:
        """Why any folder in the repository's `.keptwell/skills` is not listed."""
        return repository.read(self._context.project.folder).problems

    def get(self, signature: str) -> Skill:
        """The active version of the skill with exactly this signature."""
        return library.describe(self._context, [library.find(self._context, signature)])[0]

    def versions(self, signature: str) -> list[Version]:
        """The active one, then the others, newest first."""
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
        """Each step with its effects, conditions and rules; of the active version, unless `version` names one."""
        return outline(library.find(self._context, signature, version).procedure)

    def outline(self, signature: str) -> str:
        """The inputs and steps as text, as a person sees them before they approve."""
        return outline_text(library.find(self._context, signature).procedure)

    def runs(self, signature: str | None = None, limit: int = 20) -> list[Run]:
        """Your own latest `limit` runs of one skill, or of all that are listed here, newest first."""
        context = self._context
        found = [library.history(context, signature)] if signature else library.histories(context).values()
        ids = [each for history in found for each in library.row_ids(history)]
        return [attempts.as_run(row) for row in skill_runs.recent(context.db, context.workspace, ids, max(0, limit))]

    def run(self, run_id: str) -> Run:
        """The run with this `run_id`, or of this ticket."""
        return attempts.load(self._context, checked(run_id, "run").partition(".")[0])

    def compile(self, path: str | os.PathLike[str], ir: Ir | None = None, *, everywhere: bool = False) -> Compiled:
        """Compile the SKILL.md at `path`, or the one in that folder. It replaces a skill of the same name.

        `ir` spares a model the writing. The skill is this project's, or with `everywhere` that of every project.
        """
        return self._compile(read_source(self._context.cwd / checked_path(path, "path")), "compile", ir, everywhere)

    def learn(self, task: str, ir: Ir | None = None, *, everywhere: bool = False) -> Compiled:
        """As `compile`, here or `everywhere`, from a `task` in words or from the text of a SKILL.md."""
        return self._compile(parse_source(redact(checked(task, "task", MAX_SOURCE))), "learn", ir, everywhere)

    def share(self, signature: str) -> Path:
        """Write a skill's source and IR into the repository, to be committed, and return their folder."""
        context, entry = self._context, library.find(self._context, signature)
        if context.project.kind != "git" or not context.project.folder:
            raise Refused("A skill is shared through a repository, and this folder is in none.")
        trusted = library.gate(context, entry) in ("open", "approved")
        folder = repository.write(context.project.folder, entry.row.source, entry.procedure)
        written = drafts.adopt_files(context, signature)
        if trusted and written.row.ir == entry.row.ir:
            skills.approve(context.db, context.workspace, written.row.skill_id, written.digest)
        return folder

    def relearn(self, signature: str, hint: str = "", ir: Ir | None = None) -> Compiled:
        """Write a skill afresh, with a `hint`. The new version replaces the active one only if it scores no worse."""
        entry = library.find(self._context, signature)
        return self._finish(drafts.open_revision(self._context, "relearn", entry, _words(hint, "hint")), ir)

    def submit(self, draft: str, ir: Ir | None = None) -> Compiled:
        """Put an IR for a `draft` through the gates. With no IR, return the draft's brief again."""
        context, found = self._context, drafts.find(self._context, draft)
        return drafts.hand_back(context, found) if ir is None else drafts.submit(context, found, ir)

    def solve(self, task: str, inputs: Inputs = None) -> Solved:
        """Run the skill whose whole job `task` orders, with `inputs` and those that it states. Else offer one."""
        return solve.solve(self._context, redact(checked(task, "task")), inputs)

    def use(self, signature: str, task: str = "", inputs: Inputs = None) -> Run:
        """Run a skill by name. Inputs that are not given are taken from the `task`."""
        return runner.start(self._context, library.find(self._context, signature), _words(task, "task"), inputs)

    def resume(self, ticket: str, value: Any) -> Run:
        """Answer the question of a `ticket` with a `value`, unless it is for a person; or review a finished run."""
        if checked(ticket, "ticket").endswith(f".{REVIEW}"):
            return reviews.take_review(self._context, self.run(ticket), value)
        return self._answered(ticket, value, by_person=False)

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
        """Give a person's answer, never an agent's.

        Args:
            name: A skill's signature, or the ticket of a paused run, which goes on and is returned.
            answer: What the run asked for. For a skill, False withdraws the approval.
            digest: That of the version that the person saw. Any other is refused.
        """
        context = self._context
        if checked(name, "name").startswith("run-"):
            return self._answered(name, answer, by_person=True)
        entry = library.find(context, name)
        if not isinstance(answer, bool):
            raise InvalidInput("A skill is approved with true, or withdrawn with false.")
        if not answer:
            skills.revoke(context.db, library.row_ids(library.history(context, name)))
        elif digest not in (None, entry.digest):
            raise Refused(f"The skill {name} has changed since it was shown. Look at it again.")
        else:
            if entry.scope == "repository":
                _require_sound(entry)
            skills.approve(context.db, context.workspace, library.keep(context, entry).row.skill_id, entry.digest)
        return None

    def evaluate(self, signature: str, probe: str = "", inputs: Inputs = None) -> Evaluation:
        """Test a skill's examples, then judge what it produces.

        A `probe` is a task to try. It runs in a copy of the folder, and pauses for a person before any program.
        """
        return reviews.evaluate(self._context, library.find(self._context, signature), _words(probe, "probe"), inputs)

    def follow_up(self, run: Run) -> Compiled | None:
        """With `auto_eval`, relearn the skill of a `run` if that and its recent ones score under the threshold."""
        return drafts.relearn_if_degraded(self._context, run)

    def chat(self, ask_person: AskPerson) -> Chat:
        """Start a conversation with the configured model. `ask_person` is called for what only a person may answer."""
        return Chat(self._context, self, ask_person)

    def eject(self, signature: str) -> str:
        """The skill as the text of one script that runs without Keptwell."""
        procedure = library.find(self._context, signature).procedure
        return as_script(procedure, [library.find(self._context, name).procedure for name in procedure.called()])

    def forget(self, signature: str) -> None:
        """Remove every version, with its statistics and approvals. Its attempts stay, as memories."""
        context, entry = self._context, library.find(self._context, signature)
        if entry.scope == "repository":
            folder = repository.read(context.project.folder).skills[signature].folder
            raise Refused(f"The skill {signature} is the repository's. Delete {folder}, or add it to deny_skills.")
        if not skills.remove(context.db, context.workspace, entry.row.project, signature):
            raise NotFound(f"The skill {signature} is not yours to remove. Ask its owner.")

    def _compile(self, source: SkillSource, reason: str, ir: Ir | None, everywhere: bool) -> Compiled:
        draft = drafts.open_new(self._context, reason, source.text, source.signature, source.request, everywhere)
        compiled = self._finish(draft, ir)
        return replace(compiled, warnings=[*source.warnings, *compiled.warnings])

    def _finish(self, draft: skills.DraftRow, ir: Ir | None) -> Compiled:
        if ir is None:
            return drafts.author(self._context, draft, self._context.models.frontier)
        return drafts.submit(self._context, draft, ir)

    def _answered(self, ticket: str, value: Any, *, by_person: bool) -> Run:
        run = runner.resume(self._context, ticket, value, by_person=by_person)
        return reviews.grade_run(self._context, run) if run.probe else run


def _require_sound(entry: library.SkillEntry) -> None:
    """Files have not been through this machine's gates. Where they stray from their source, the person was told."""
    if problems := pass_gates(entry.row.ir, entry.row.source, traced=False).diagnostics:
        raise Refused(f"The skill {entry.signature} does not pass the gates. {' '.join(map(str, problems[:5]))}")


def _words(text: str, what: str) -> str:
    return redact(checked(text, what)) if text.strip() else ""
