"""What the store holds, and how its models and jobs are doing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING

from keptwell.facts.sharing import Sharing
from keptwell.graph.api import Graph
from keptwell.records import FORMS
from keptwell.scope.context import Context
from keptwell.store import conflicts, counts, jobs
from keptwell.store.filters import Filter
from keptwell.store.projects import has_team, is_withheld
from keptwell.text.clean import counted, singular
from keptwell.text.times import from_micros, local

if TYPE_CHECKING:
    from keptwell.sources.report import RepositoryStatus
    from keptwell.transfer.sync import SyncState

_PROJECTS_NAMED = 20


@dataclass(frozen=True, slots=True)
class ProjectCount:
    uid: str
    name: str
    memories: int


@dataclass(frozen=True, slots=True)
class FailedJob:
    id: int
    kind: str
    attempts: int
    error: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Status:
    workspace: str
    project: str
    store: str
    access_problem: str | None
    """On a team store, why this project shows nothing and takes nothing."""
    counts: dict[str, int]
    """Current memories in all and by form, then ended memories and what else the workspace holds."""
    projects: list[ProjectCount]
    unshared: int
    """On a team store, the caller's facts in this project that wait to be shared."""
    shared_unasked: int
    """On a team store, the caller's captured facts that an earlier release shared."""
    paused: str | None
    """Where capture is paused, if that takes in this project: "this project" or "every project"."""
    paused_since: datetime | None
    paused_elsewhere: int
    """The other projects in which it is paused."""
    model: str
    model_problem: str | None
    unembedded: int
    model_tokens_today: int
    jobs: dict[str, int]
    failed_jobs: list[FailedJob]
    repository: "RepositoryStatus | None"
    sync: "SyncState | None"
    untidy: bool
    """Whether `keptwell tidy` has something to judge."""

    def lines(self) -> Iterator[str]:
        yield f"Workspace: {self.workspace}. Project: {self.project}. Store: {self.store}"
        if self.access_problem:
            yield self.access_problem
        if self.paused and self.paused_since:
            since, option = f"{local(self.paused_since):%Y-%m-%d %H:%M}", " --all" * (self.paused != "this project")
            yield f"Capture is paused in {self.paused} since {since}. `keptwell unpause{option}` ends that."
        elif self.paused_elsewhere:
            others = counted(self.paused_elsewhere, "other project")
            yield f"Capture is paused in {others}. `keptwell unpause --all` ends that."
        yield f"Holds: {_counted(self.counts)}"
        if self.projects:
            names = [f"{each.name} {each.memories:,}" for each in self.projects[:_PROJECTS_NAMED]]
            if len(self.projects) > _PROJECTS_NAMED:
                names.append(f"and {len(self.projects) - _PROJECTS_NAMED:,} more")
            yield f"Projects: {', '.join(names)}"
        if self.unshared:
            yield f"Private until shared: {counted(self.unshared, 'fact')}. `keptwell team share` lists them."
        if self.shared_unasked:
            unasked = counted(self.shared_unasked, "captured fact")
            yield f"An earlier release shared {unasked} of yours. `keptwell team unshare` lists and takes them back."
        if self.model_problem:
            yield f"Search: keyword only. {self.model_problem}"
        elif self.unembedded:
            yield f"Search: with {self.model}; {self.unembedded:,} memories await their vectors"
        else:
            yield f"Search: with {self.model}"
        if self.model_tokens_today:
            yield f"Model tokens today: {self.model_tokens_today:,}"
        yield f"Jobs: {_counted(self.jobs)}"
        for job in self.failed_jobs:
            yield f"  Job {job.id} ({job.kind}) failed on attempt {job.attempts}: {job.error}"
        if self.failed_jobs:
            yield "  `keptwell status --retry` runs them again."
        if self.sync:
            yield from self.sync.lines()
        if self.untidy:
            yield "Some facts or conflicts were drawn by older, looser rules. `keptwell tidy` shows which can go."
        if self.repository:
            yield from self.repository.lines()


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {singular(name) if count == 1 else name}" for name, count in counts.items())


def status(context: Context, repository: "RepositoryStatus | None", sync: "SyncState | None", brief: bool) -> Status:
    from keptwell.capture import exclusions, tidy  # Every command loads this module, and few need those.

    db, here = context.db, context.on_branch(context.everywhere())
    forms: Counter[str] = Counter()
    by_project: Counter[tuple[str, str]] = Counter()
    for project, name, form, current, ended in counts.by_project(db, context.workspace):
        forms.update({form: current, "ended": ended})
        by_project[project, name or project or "unfiled"] += current
    embedder, sharing = context.models.embedder(), Sharing(context) if has_team(db) else None
    pause = exclusions.pause_in(context.settings.home, context.cwd, [context.project.uid])
    return Status(
        paused=("this project" if pause.project else "every project") if pause else None,
        paused_since=pause.began if pause else None,
        paused_elsewhere=sum(each.until is None and each != pause for each in exclusions.pauses(context.settings.home)),
        workspace=context.workspace,
        project=context.project.name,
        store=db.location,
        access_problem=_access_problem(context),
        counts={
            "memories": sum(by_project.values()),
            **{f"{form}s": forms[form] for form in FORMS},
            "documents": counts.documents(db, context.workspace),
            "ended": forms["ended"],
            "conflicts": conflicts.count_open(db, here),
            **({} if brief else Graph(context).counts()),
        },
        projects=[ProjectCount(uid, name, total) for (uid, name), total in by_project.most_common() if total],
        unshared=len(sharing.waiting()) if sharing else 0,
        shared_unasked=len(sharing.shared_unasked()) if sharing else 0,
        model=context.settings.embed_model,
        model_problem=None if embedder else context.models.embedder_problem,
        unembedded=context.index.count_unembedded(embedder.name if embedder else ""),
        model_tokens_today=context.models.allowance.used(),
        repository=repository,
        sync=sync,
        untidy=tidy.would_help(context),
        jobs=jobs.counts(db),
        failed_jobs=[FailedJob(job.id, job.kind, job.attempts, job.error or "") for job in jobs.failed(db, 5)],
    )


def _access_problem(context: Context) -> str | None:
    db, project = context.db, context.project
    if not is_withheld(db, project.uid):
        return None
    return (
        f"The project {project.name} has not been granted to you. "
        f"Ask the store's administrator to run `keptwell team grant {db.owner} {project.uid}`."
    )


def activity(context: Context, where: Filter) -> dict[date, dict[str, int]]:
    days: dict[date, dict[str, int]] = {}
    forms: dict[str, int] = {}
    ask_again = None
    for start, form, total in counts.by_quarter_hour(context.db, where):
        # Time zones are slow to consult, and a day cannot end until two hours before its clock says that it will.
        if ask_again is None or start >= ask_again:
            clock = local(from_micros(start))
            forms, ask_again = days.setdefault(clock.date(), {}), start + (21 - clock.hour) * 3_600_000_000
        forms[form] = forms.get(form, 0) + total
    return days
