"""Where work stopped, what the agent is told, what came in lately, and whether all is well."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from starlette.responses import Response

from keptwell.recall.prime import HotContext
from keptwell.records import STATEMENTS
from keptwell.text.clean import count_tokens
from keptwell.text.times import local, now
from keptwell.web.visit import Visit

MOST_BARS = 60
LEAST_DAYS = 30
RECENT = 5
EARLIER = 3
_ITEM = re.compile(r"- \[(\d+)\] (.*?)( \([^()]*(?:\([^()]*\)[^()]*)*\))?", re.S)
_LINE_START = re.compile(r"\n(?! {4})")


@dataclass
class Bar:
    start: date
    end: date
    """The day after its last."""
    stated: int = 0
    episodes: int = 0

    @property
    def total(self) -> int:
        return self.stated + self.episodes


class Chart(NamedTuple):
    unit: str
    bars: list[Bar]
    peak: int


def chart(activity: Mapping[date, Mapping[str, int]], today: date) -> Chart:
    """The finest of days, weeks and months that shows everything up to today; of months, the last five years."""
    first = min([*activity, today - timedelta(days=LEAST_DAYS - 1)])
    unit, edges = _edges(first, today)
    bars = [Bar(start, end) for start, end in pairwise(edges)]
    for day, forms in activity.items():
        if edges[0] <= day < edges[-1]:
            bar = bars[bisect_right(edges, day) - 1]
            bar.stated += sum(count for form, count in forms.items() if form in STATEMENTS)
            bar.episodes += forms.get("episode", 0)
    return Chart(unit, bars, max(bar.total for bar in bars))


def _edges(first: date, today: date) -> tuple[str, list[date]]:
    if (days := (today - first).days + 1) <= MOST_BARS:
        return "day", [first + timedelta(days=step) for step in range(days + 1)]
    monday = first - timedelta(days=first.weekday())
    if (weeks := (today - monday).days // 7 + 1) <= MOST_BARS:
        return "week", [monday + timedelta(weeks=step) for step in range(weeks + 1)]
    last = today.year * 12 + today.month
    months = range(max(first.year * 12 + first.month - 1, last - MOST_BARS), last + 1)
    return "month", [date(month // 12, month % 12 + 1, 1) for month in months]


class ContextLine(NamedTuple):
    """A line of the hot context. Only a memory's has an id and labels."""

    text: str
    id: str = ""
    labels: str = ""


def show(visit: Visit) -> Response:
    memory, scope = visit.memory, visit.scope
    activity = memory.activity(scope=scope, form=(*STATEMENTS, "episode"))
    forms = sum(map(Counter, activity.values()), Counter[str]())
    primed = HotContext() if visit.everywhere else memory.hot_context()
    work = memory.history(limit=1 + EARLIER, scope=scope)
    # The agent's hand-off knows the branch, and passes over a question that was answered in passing.
    handed = [memory.get(each.record.id) for each in primed.items if each.reason.startswith("Where work stopped")]
    stopped = next(iter([*handed, *work]), None)
    status, held = memory.status(brief=True), sum(forms.values()) or memory.count(scope=scope)
    return visit.page(
        "overview.html",
        forms=forms,
        held=held,
        stopped=stopped,
        earlier=[each for each in work if stopped and each.id != stopped.id][:EARLIER],
        chart=chart(activity, local(now()).date()),
        told=[_line(text) for text in _LINE_START.split(primed.text) if text],
        tokens=count_tokens(primed.text),
        left_out=primed.left_out,
        recent=memory.recent(RECENT, scope=scope, form=STATEMENTS),
        captured=memory.count(scope=scope, form="fact", unconfirmed=True),
        status=status,
        holders=visit.sliced(status.projects, 10, "projects"),
        capture=memory.capture.status(),
        approvals=len(memory.skills.pending()),
    )


def _line(text: str) -> ContextLine:
    item = _ITEM.fullmatch(text)
    return ContextLine(item[2].replace("\n    ", "\n"), item[1], (item[3] or "").strip()) if item else ContextLine(text)
