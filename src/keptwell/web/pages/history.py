"""The work that was done: a timeline, one episode, one file, a week as Markdown, and each session."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from starlette.responses import RedirectResponse, Response

from keptwell import limits
from keptwell.errors import InvalidInput, KeptwellError
from keptwell.paging import Page
from keptwell.records import Episode
from keptwell.text.clean import shorten
from keptwell.text.times import local, moment, now
from keptwell.web import templating
from keptwell.web.pages.memories import erasing
from keptwell.web.visit import ALL, SHORT, Visit, end_of_day

PERIODS = {"1": "Today", "7": "Last 7 days", "30": "Last 30 days", "365": "Last 12 months"}
"""By their number of days."""
FILTERS = ("q", "file", "branch", "client", "period", "from", "to")
TURNS_PER_PAGE = 20
FILES_PER_PAGE = 12
REMARKS_REACH = 1_000
_ANYWHERE = {"scope": "global"}
_MARKDOWN = re.compile(r"(?P<code>(?<!`)`[^`]+`(?!`))|[\\`*\[\]<>~|&]|(?<!\w)_|_(?!\w)|^[#+-]")


def timeline(visit: Visit) -> Response:
    memory, filtered = visit.memory, any(map(visit.given, FILTERS))
    every = memory.episodes(scope=visit.scope)
    shown: dict[str, Any] = {"problem": None, "elsewhere": 0, "closest": []}
    try:
        conditions = _conditions(visit) | _period(visit)
        found = memory.episodes(**conditions) if filtered else every
    except KeptwellError as error:  # shown under the form, so that what was typed can be put right
        shown |= {"problem": str(error), "page": visit.sliced([])}
    else:
        page = visit.counted(found.newest, found.count())
        is_vague = visit.given("q") and found.count() > limits.RESULTS  # such a search says nothing about files
        files = _files(visit, {} if is_vague else found.tally("file"))
        shown |= {"page": page, "days": _by_day(page.items), "files": files}
        shown["elsewhere"] = visit.elsewhere(page.items, lambda: memory.episodes(**conditions | _ANYWHERE).count())
        if not page.items and [name for name in FILTERS if visit.given(name)] == ["q"]:
            hits = memory.search(visit.given("q"), SHORT, scope=visit.scope, form="episode")
            shown["closest"] = [memory.get(each.id) for each in hits]
    return visit.page(
        "history.html",
        code=400 if shown["problem"] else 200,
        **shown,
        filtered=filtered,
        held=every.count(),
        branches=every.tally("branch"),
        clients=every.tally("agent"),
        periods=PERIODS,
        mode=memory.capture.status().mode,
    )


def file(visit: Visit) -> Response:
    if not (path := visit.given("path")):
        raise InvalidInput("No file is named. Choose one in History.")
    memory = visit.memory
    found = memory.episodes(Path(memory.project.folder or "", path), scope=visit.scope)
    page = visit.counted(found.newest, found.count())
    files = {name: count for name, count in found.tally("file").items() if name != path}
    return visit.page(
        "file.html",
        path=path,
        page=page,
        days=_by_day(page.items),
        files=_files(visit, files),
        elsewhere=visit.elsewhere(page.items, lambda: memory.episodes(path, scope="global").count()),
    )


def episode(visit: Visit) -> Response:
    memory = visit.memory
    found = memory.get(visit.request.path_params["id"])
    if not isinstance(found, Episode):
        return RedirectResponse(visit.link(found), 303)
    # A teammate who is shown an episode cannot read its turns, and so is given none of their ids.
    turn_ids = [each.cited for each in memory.citations(found.id) if each.cited and found.origin != "teammate"]
    turns = [each for each in map(memory.get, turn_ids) if each.ended != "forgotten" or found.ended == "forgotten"]
    # It does not cite what the agent remarked between its tool calls.
    beside = memory.around(turns[len(turns) // 2].id, REMARKS_REACH) if turns and found.current else []
    remarks = [each for each in beside if each.kind == "narration" and found.at <= each.at <= found.said_at]
    turns = sorted({each.id: each for each in turns + remarks}.values(), key=lambda each: (each.position or 0, each.id))
    facts = [each for each in memory.citing(turn_ids) if each.form == "fact" and each.ended != "forgotten"]
    return visit.page(
        "episode.html",
        episode=found,
        turns=visit.sliced(turns, TURNS_PER_PAGE, "turns"),
        facts=visit.sliced(facts, SHORT, "facts"),
        files=visit.sliced(found.files, FILES_PER_PAGE, "files"),
        commits=visit.sliced(found.meta.get("commits", []), SHORT, "commits"),
    )


def week(visit: Visit) -> Response:
    day = local(moment(visit.given("of") or now(), "day")).date()
    if not 1970 < day.year < 9999:
        raise InvalidInput(f"The day {day} is out of range. Choose one from 1971 on.")
    monday = day - timedelta(days=day.weekday())
    sunday = monday + timedelta(days=6)
    in_week = partial(visit.memory.episodes, after=monday, before=sunday + timedelta(days=1))
    found = in_week(**_conditions(visit)).newest(ALL)
    kept = [each for each in reversed(found) if each.files or each.commits or not visit.given("changes")]
    return visit.page(
        "week.html",
        monday=monday,
        sunday=sunday,
        before=monday - timedelta(weeks=1),
        after=monday + timedelta(weeks=1),
        total=len(kept),
        hidden=0 if kept else in_week(scope=visit.scope).count(),
        elsewhere=visit.elsewhere(kept, lambda: in_week(**_conditions(visit) | _ANYWHERE).count()),
        filters={name: visit.given(name) for name in FILTERS[:4] if visit.given(name)},
        markdown=_stand_up(visit, kept, monday, sunday),
    )


def _conditions(visit: Visit) -> dict[str, Any]:
    names = {"words": "q", "file": "file", "branch": "branch", "agent": "client"}
    return {"scope": visit.scope} | {keyword: visit.given(name) or None for keyword, name in names.items()}


def _period(visit: Visit) -> dict[str, Any]:
    period, first = visit.given("period"), visit.given("from") or None
    if period and period not in PERIODS:
        raise InvalidInput(f"There is no period {period[:40]!r}. Choose one from the list.")
    starts = [moment(first, "first day")] if first else []
    starts += [moment(local(now()).date() - timedelta(days=int(period) - 1))] if period else []
    return {"after": max(starts, default=None), "before": end_of_day(visit.given("to"), "last day")}


def _files(visit: Visit, counts: dict[str, int]) -> Page[tuple[str, int]]:
    return visit.sliced(list(counts.items()), FILES_PER_PAGE, "files")


def _by_day(episodes: Sequence[Episode]) -> list[tuple[date, list[Episode]]]:
    return [(day, list(same)) for day, same in groupby(episodes, lambda each: local(each.said_at).date())]


def _stand_up(visit: Visit, episodes: Sequence[Episode], monday: date, sunday: date) -> str:
    place = "All projects" if visit.everywhere else _literal(visit.memory.project.name)
    lines = [f"## {place}: {templating.day(monday)} to {templating.day(sunday)}"]
    for day, same in _by_day(episodes):
        lines += ["", f"### {day:%A} {day.day} {day:%B}", ""]
        for each in same:
            notes = [each.project_name * visit.everywhere, each.outcome * (each.outcome != "unknown")]
            labels = _literal(", ".join(filter(None, [*notes, each.branch and f"on {each.branch}"])))
            lines.append(f"- {_literal(templating.headline(each))}{f' ({labels})' * bool(labels)}")
            commits = [f"{name[:7]} {subject}".strip() for name, subject in each.meta.get("commits", ())]
            done = [each.summary] if each.summary and not commits else commits * (each.origin != "git")
            lines += [f"  - {_literal(text)}" for text in (*done, *(f"Open: {step}" for step in each.open_steps))]
    return "\n".join(lines) + "\n"


def _literal(text: str) -> str:
    """One line that a Markdown reader shows as it is, but for its code spans."""
    return _MARKDOWN.sub(lambda found: found["code"] or f"\\{found[0]}", shorten(text, 200))


def sessions(visit: Visit) -> Response:
    memory, told = visit.memory, visit.given("show") == "told"
    found = memory.sessions(everywhere=visit.everywhere, told=told)
    page = visit.counted(found.newest, found.count())
    return visit.page(
        "sessions.html",
        page=page,
        hidden=0 if page.items else memory.sessions(everywhere=visit.everywhere).count(),
        elsewhere=visit.elsewhere(page.items, lambda: memory.sessions(everywhere=True, told=told).count()),
    )


def session(visit: Visit) -> Response:
    memory = visit.memory
    found = memory.sessions(everywhere=True).get(visit.given("session"))
    told = sorted(memory.injected(found.id, ALL), key=lambda each: each.at)
    page, work = visit.sliced(told), memory.episodes(session=found.id)
    return visit.page(
        "session.html",
        session=found,
        page=page,
        records=[memory.get(each.id) for each in page.items],
        work=visit.counted(work.newest, work.count(), SHORT, "work"),
    )


def erase_session(visit: Visit) -> Response:
    session = visit.given("session")
    doomed = visit.memory.plan_purge(session=session)
    return erasing(visit, doomed, "session", visit.url("/sessions/one", session=session), session=session)
