"""Skills, their steps and runs, and what waits for approval."""

from starlette.responses import Response

from keptwell.web.visit import ALL, SHORT, Visit

RUNS_PER_PAGE = 10


def library(visit: Visit) -> Response:
    memory, skills = visit.memory, visit.memory.skills
    others = skills.elsewhere() if visit.everywhere else []
    listed = [*((None, each) for each in skills.library()), *others]
    places = [memory, *(memory.using(project=uid) for uid in {project.uid for project, _ in others})]
    runs = {run.id: run for place in places for run in place.skills.runs(limit=ALL)}
    newest = sorted(runs.values(), key=lambda run: run.started_at, reverse=True)
    return visit.page(
        "skills.html",
        page=visit.sliced(listed, 24),
        pending=skills.pending(),
        problems=skills.problems(),
        runs=visit.sliced(newest, RUNS_PER_PAGE, "runs"),
        elsewhere=visit.elsewhere(listed, lambda: len(skills.elsewhere())),
    )


def skill(visit: Visit) -> Response:
    skills = visit.memory.skills
    found = skills.get(visit.request.path_params["signature"])
    return visit.page(
        "skill.html",
        skill=found,
        steps=skills.steps(found.signature, found.version),
        versions=visit.sliced(skills.versions(found.signature), SHORT, "versions"),
        runs=visit.sliced(skills.runs(found.signature, ALL), RUNS_PER_PAGE, "runs"),
        pending=[each for each in skills.pending() if each.signature == found.signature],
    )
