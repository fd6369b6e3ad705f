"""One request, and the place that it looks from. The place is in the address, so each tab keeps its own."""

import secrets
import threading
from collections import Counter
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from keptwell import limits, paging
from keptwell.capture.tidy import Tidying
from keptwell.memory import Memory
from keptwell.paging import Page
from keptwell.records import GLOBAL, UNFILED, Project, Record
from keptwell.text.times import from_local, local, moment
from keptwell.web.templating import render

T = TypeVar("T")
LONG, SHORT = 25, 8
"""The rows on a page of a list: of a page's main list, and of one that shares its page with others."""
ALL = 10_000_000
_MOST_PAGES = 100_000
EVERY_PROJECT = "all"
DONE = "done"
"""The parameter that names the outcome to announce."""
Undo = Callable[[], object]
KEPT = 200


@dataclass
class Notice:
    """What an action did, kept so that the next page can announce it and offer to undo it."""

    message: str
    undo: list[Undo] = field(default_factory=list)
    """To be run last first."""
    failed: bool = False
    destination: str | None = None
    """Where to go next, if not back."""
    unsaved: str = ""
    """Text that was typed and refused, handed back so that it is not lost."""
    back: str = ""
    key: str = field(default_factory=lambda: secrets.token_hex(6))
    announced: bool = False


class Notices:
    def __init__(self) -> None:
        self.previews: dict[str, tuple[str, Tidying]] = {}
        """By workspace, the last preview of tidying and a name for it. Only the one that was shown is applied."""
        self._recent: dict[str, Notice] = {}
        self._lock = threading.Lock()

    def add(self, outcome: Notice) -> None:
        with self._lock:
            self._recent[outcome.key] = outcome
            if len(self._recent) > KEPT:
                del self._recent[next(iter(self._recent))]

    def announce(self, key: str) -> Notice | None:
        """The outcome, the first time that it is asked for: a reload does not repeat old news."""
        with self._lock:
            outcome = self._recent.get(key)
            if outcome is None or outcome.announced:
                return None
            outcome.announced = True
            return outcome

    def take(self, key: str) -> Notice | None:
        with self._lock:
            return self._recent.pop(key, None)


class Visit:
    def __init__(self, request: Request, form: QueryParams, memory: Memory, root: str, outcomes: Notices) -> None:
        self.request, self.form, self.root, self.outcomes = request, form, root, outcomes
        self.path: str = request.scope["path"].removeprefix(root)
        self._origin = memory.using(workspace=self.given("workspace") or None)
        own = self._origin.project.uid
        project = self.given("project") or own or EVERY_PROJECT
        self.everywhere = project == EVERY_PROJECT
        self.scope = "global" if self.everywhere else "auto"
        self.memory = self._origin if self.everywhere or project == own else self._origin.using(project=project)
        self._held = {each.uid: each for each in self.memory.projects()}
        self.place = {"project": EVERY_PROJECT if self.everywhere else self._address(self.memory.project)}
        if (workspace := self.memory.workspace) != "default" or workspace != memory.workspace:
            self.place["workspace"] = workspace

    def given(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def url(self, path: str, /, **parameters: object) -> str:
        """The address of a page, seen from the same place. Parameters that are None or empty are left out."""
        given = {name: value for name, value in (self.place | parameters).items() if value not in (None, "")}
        return f"{self.root}{quote(path)}?{urlencode(given)}"

    def again(self, **changes: object) -> str:
        """The address of this page, with some parameters changed."""
        return self.url(self.path, **{**self.request.query_params, DONE: None, **changes})

    def link(self, record: Record) -> str:
        """The address of a memory's own page."""
        return self.url(f"/{'history' if record.form == 'episode' else 'memories'}/{record.id}")

    def at_home(self, record: Record) -> Memory:
        """The store as seen from a memory's own project, where its code and its files are."""
        here = record.project in (UNFILED, GLOBAL, self.memory.project.uid)
        return self.memory if here else self.memory.using(project=record.project)

    def project_name(self, uid: str) -> str:
        return self._held[uid].name if uid in self._held else self.memory.project.name if uid else "unfiled"

    def elsewhere(self, here: Sized, count: Callable[[], int]) -> int:
        """For a list that is empty here, how many it would hold in all projects."""
        return 0 if here or self.everywhere else count()

    def counted(self, fetch: paging.Fetch[T], total: int, size: int = LONG, key: str = "page") -> Page[T]:
        """The page that the parameter `key` names. One past the end, as after forgetting its last row, is the last."""
        offset = (min(self._number(key), max(-(-total // size), 1)) - 1) * size
        return Page(fetch(limit=size, offset=offset), size, offset, offset + size < total, total, key=key)

    def sliced(self, items: Sequence[T], size: int = LONG, key: str = "page") -> Page[T]:
        return self.counted(lambda limit, offset: items[offset : offset + limit], len(items), size, key)

    def with_total(self, fetch: Callable[..., tuple[Sequence[T], int]], size: int, key: str) -> Page[T]:
        """For a `fetch` that takes `limit` and `offset` by name, and gives the total with the items."""
        once = cache(lambda offset: fetch(limit=size, offset=offset))
        total = once((self._number(key) - 1) * size)[1]
        return self.counted(lambda limit, offset: once(offset)[0], total, size, key)

    def ranked(self, best: Callable[[int], Sequence[T]]) -> Page[T]:
        """For a ranking, whose length is not known until its end is reached. `best` takes how many to give."""
        wanted = min(self._number("page") * LONG + 1, limits.RESULTS)
        page = self.sliced(items := best(wanted))
        return page if len(items) < wanted else replace(page, total=None)

    def _number(self, key: str) -> int:
        text = self.given(key)
        return min(max(int(text), 1), _MOST_PAGES) if text.isascii() and text.isdigit() and len(text) < 10 else 1

    def page(self, template: str, *, code: int = 200, **values: Any) -> Response:
        frame = {
            "visit": self,
            "url": self.url,
            "projects": self._projects(),
            "workspaces": {name: name for name in self.memory.workspaces()},
            "open_conflicts": self.memory.count_conflicts(scope=self.scope),
            "outcome": self.outcomes.announce(self.given(DONE)),
        }
        return HTMLResponse(render(template, **frame, **values), code)

    def _address(self, project: Project) -> str:
        """A project that nothing was saved in is not in the store, so its uid would not find it."""
        return project.uid if project.uid in self._held else project.folder or project.name

    def _projects(self) -> dict[str, str]:
        """The choices of the project switch: a label for each value of the parameter."""
        known = self._held | {each.uid: each for each in (self._origin.project, self.memory.project)}
        real = sorted((each for uid, each in known.items() if uid not in (GLOBAL, UNFILED)), key=lambda each: each.name)
        names = Counter(each.name for each in real)
        labels = {
            self._address(each): each.name if names[each.name] == 1 else f"{each.name} ({each.folder or each.uid})"
            for each in real
        }
        return {EVERY_PROJECT: "All projects", **labels, "global": "Global only", "unfiled": "Unfiled"}


def end_of_day(text: str, what: str) -> datetime | None:
    """A day that is given as a bound takes in all of that day."""
    if len(text) != len("2026-03-01"):
        return moment(text or None, what)
    return from_local(datetime.combine(local(moment(text, what)).date(), time.max))
