"""`Memory`, the Python API. Each method checks its arguments and calls the package that does the work."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any, Self, Unpack

from keptwell import limits, worker
from keptwell.arguments import checked_confidence, checked_count, checks_arguments
from keptwell.errors import Refused, StoreError
from keptwell.facts import lifecycle, remember, review, staleness
from keptwell.facts import sessions as facts_of_sessions
from keptwell.facts.lifecycle import Id, Ids
from keptwell.facts.sharing import Sharing
from keptwell.graph.api import Graph
from keptwell.models.registry import Models
from keptwell.recall import prime
from keptwell.recall.history import History
from keptwell.recall.inject import context_for
from keptwell.recall.prime import HotContext
from keptwell.recall.query import Query, QueryVectors
from keptwell.recall.search import neighbors, search
from keptwell.records import (
    Citation,
    Confidence,
    Conflict,
    Draft,
    Episode,
    Forgotten,
    Hit,
    MemoryType,
    Project,
    Record,
    Saved,
    Settlement,
    Turn,
)
from keptwell.scope import branches, injections, projects
from keptwell.scope.context import Context, checked_folder
from keptwell.scope.filters import Filters, Scope, build_filter
from keptwell.scope.injections import ShownMemories
from keptwell.scope.pods import Pods
from keptwell.settings import Settings
from keptwell.status import Status, activity, status
from keptwell.store import citations, conflicts, connect, jobs, memories, sessions
from keptwell.store.projects import holding
from keptwell.text.clean import checked, checked_name
from keptwell.text.times import Moment, moment

if TYPE_CHECKING:
    from keptwell.capture.api import Capture
    from keptwell.skills.api import Skills
    from keptwell.sources.api import Sources
    from keptwell.sources.ask import RankedFile
    from keptwell.sources.report import Ingested
    from keptwell.sources.shared_facts import SharedFacts
    from keptwell.transfer.api import Data
    from keptwell.transfer.sync import Sync

Folder = str | os.PathLike[str]
_MOST_OFFSET = 10_000_000


@checks_arguments
class Memory:
    """One store, seen from one folder, workspace and session. Get one with `open`. It is safe to share between threads.

    An `id` is a memory's number, the number as a string, or its uid. `filters` are the keys of `Filters`.
    """

    def __init__(self, context: Context, *, owns_store: bool = False) -> None:
        self.context = context
        """For Keptwell's own commands, tools and pages. It is no part of the API."""
        self._owns_store = owns_store

    @classmethod
    def open(
        cls,
        home: Folder | None = None,
        cwd: Folder | None = None,
        *,
        workspace: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        settings: Settings | None = None,
    ) -> Self:
        """Open the store, creating it if need be.

        Args:
            home: The folder of the store and its settings. By default `KEPTWELL_HOME`, or else `~/.keptwell`.
            cwd: The folder that decides the project. By default the current one.
            workspace: Another workspace than the active one.
            agent: The client on whose behalf memories are saved. Without one they are the user's own word.
            session: The conversation that saved memories belong to.
            settings: Used in place of those in `home`.
        """
        settings = settings or Settings.load(home)
        place: dict[str, Any] = {"workspace": settings.workspace} | _names(workspace, agent, session)
        folder, models = checked_folder(cwd), Models(settings)
        context = Context(store=connect(settings), models=models, settings=settings, cwd=folder, **place)
        return cls(context, owns_store=True)

    def using(
        self,
        *,
        cwd: Folder | None = None,
        project: str | None = None,
        workspace: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        session_in_scope: bool | None = None,
    ) -> "Memory":
        """The same store from another place. It is cheap, and needs no closing. What is left out stays as it is.

        Args:
            cwd: The folder that decides the project.
            project: A project by name, uid or folder. A new one is made on writing.
            workspace: Another workspace.
            agent: The client on whose behalf memories are saved.
            session: The conversation that saved memories belong to.
            session_in_scope: Whether scope `auto` takes in what that session saved in other projects.
        """
        changes = _names(workspace, agent, session)
        if cwd is not None:
            changes |= {"cwd": checked_folder(cwd), "chosen": None}
        if session_in_scope is not None:
            changes["session_in_scope"] = session_in_scope
        context = replace(self.context, **changes)
        if project is not None:
            context = replace(context, chosen=projects.named(context.db, project, context.project, create=True))
        return Memory(context)

    def close(self) -> None:
        """Close the store. A `Memory` that came from `using` leaves it open."""
        if self._owns_store:
            self.context.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def settings(self) -> Settings:
        """The settings that it was opened with."""
        return self.context.settings

    @property
    def workspace(self) -> str:
        """The name of the workspace that it reads and writes."""
        return self.context.workspace

    @property
    def project(self) -> Project:
        """The project of its folder, or the one that `using` named."""
        return self.context.project

    @property
    def session(self) -> str | None:
        """The conversation that saved memories belong to, if any."""
        return self.context.session

    @property
    def shown(self) -> ShownMemories:
        """What this session's conversation has been given so far."""
        return ShownMemories(self.settings.home, self.session)

    # Saving

    def remember(
        self,
        text: str,
        *,
        type: MemoryType | None = None,
        supersedes: Ids | None = None,
        at: Moment | None = None,
        pod: str | None = None,
        tags: Sequence[str] | None = None,
        confidence: Confidence | None = None,
        vital: bool = False,
    ) -> Saved:
        """Save a fact. It is redacted, compared with what is known, committed and searchable before this returns.

        Args:
            text: One claim that stands on its own.
            type: Inferred from the words if left out.
            supersedes: The memories that it replaces, whatever its words say.
            at: When it was said, if not now. It never ends a fact that was said later.
            pod: A pod to save it in. "global" saves it for every project.
            tags: Words to filter by.
            confidence: A level or a number from 0 to 1. By default "high".
            vital: Put it in the hot context of every session, right after standing instructions.
        """
        [saved] = self.remember_all(
            [text], type=type, supersedes=supersedes, at=at, pod=pod, tags=tags, confidence=confidence, vital=vital
        )
        return saved

    def remember_all(
        self,
        texts: Sequence[str],
        *,
        type: MemoryType | None = None,
        supersedes: Ids | None = None,
        at: Moment | None = None,
        pod: str | None = None,
        tags: Sequence[str] | None = None,
        confidence: Confidence | None = None,
        vital: bool = False,
    ) -> list[Saved]:
        """Save several `texts` in order: all of them, or none if one is refused.

        `type`, `supersedes`, `at`, `pod`, `tags`, `confidence` and `vital` are as for `remember`.
        """
        sureness = checked_confidence("high" if confidence is None else confidence)
        template = Draft(text="", type=type, at=moment(at), tags=tags or (), confidence=sureness, vital=vital)
        return remember.remember(self.context, texts, template, supersedes, pod)

    def add_turns(self, session: str, turns: Iterable[Turn]) -> list[int]:
        """Append `turns` to the conversation `session`, and return their ids.

        They are found by keyword at once, and by meaning after `wait`.
        """
        return remember.add_turns(self.context, session, turns)

    def update(self, id: Id, text: str) -> Saved:
        """Replace the memory `id` by a new version with this `text`. The old one stays in history."""
        return remember.update(self.context, id, text)

    def relate(self, subject: str, predicate: str, object: str, at: Moment | None = None) -> Saved:
        """Save the fact that `subject` has the relation `predicate` to `object`, since `at` or else now."""
        return remember.add_relation(self.context, subject, predicate, object, at)

    def end(self, id: Id) -> Record:
        """Record that the fact `id` no longer holds. Unlike a forgotten one, it stays in history."""
        return remember.end_fact(self.context, id)

    def amend(
        self, id: Id, *, vital: bool | None = None, type: MemoryType | None = None, confirm: bool | None = None
    ) -> Record:
        """Change how a memory is treated, and not its words. What is left out stays as it is.

        Args:
            id: The memory.
            vital: Whether it is in the hot context of every session.
            type: Its new type.
            confirm: Whether it counts as the user's own word.
        """
        return remember.amend(self.context, id, vital, type, confirm)

    def forget(self, id: Id, purge: bool = False, *, agent: str | None = None) -> Forgotten:
        """Hide a memory, which `restore` undoes.

        Args:
            id: The memory.
            purge: Erase every version for good, with what was drawn from it.
            agent: Refuse unless this agent saved it.
        """
        record = lifecycle.forget(self.context, id, agent)
        return self._purge([record]) if purge else Forgotten(record.id, record.uid, False, [])

    def forget_session(self, session: str, purge: bool = False) -> Forgotten:
        """Hide the turns, facts and episodes of a `session`, or with `purge` erase them for good.

        No more of it is captured. A fact that was also said elsewhere stays. The result's `erased` holds the ids,
        whether hidden or erased.
        """
        from keptwell.capture.api import close_session

        there = self.using(session=session).context
        records = close_session(there, session, for_good=purge)
        hidden = facts_of_sessions.forget(self.context, records)
        if not (purge and records):
            return Forgotten(0, "", False, [], [each.id for each in hidden])
        injections.erase(self.settings.home, (), there.session)
        stored = [lifecycle.stored(self.context, each.id) for each in records]
        return self._purge(stored, earlier=False)

    def _purge(self, records: Sequence[Record], *, earlier: bool = True) -> Forgotten:
        from keptwell.transfer.purge import purge

        forgotten = purge(self.context, records, earlier=earlier)
        return replace(forgotten, beyond_reach=[*self.sync.after_purge(), *forgotten.beyond_reach])

    def plan_purge(self, id: Id | None = None, *, session: str | None = None) -> list[Record]:
        """The memories that purging the memory `id`, or a whole `session`, would erase. Nothing is changed."""
        from keptwell.transfer.purge import reach

        if session is None:
            records = [lifecycle.stored(self.context, "" if id is None else id)]
        else:
            records = facts_of_sessions.left_by(self.context, checked_name(session, "session"))
        db = self.context.db
        return [each for each in reach(db, records, earlier=session is None) if each.owner == db.owner]

    def restore_session(self, session: str) -> list[Record]:
        """Undo `forget_session` for a `session`, and return what it had hidden. What was forgotten alone stays so."""
        from keptwell.capture.api import reopen_session

        there = self.using(session=session).context
        restored = facts_of_sessions.restore(self.context, there.session or "")
        reopen_session(there)
        return restored

    def pause(self, *, everywhere: bool = False) -> bool:
        """Stop capturing in this project, or `everywhere`. False if it already was so.

        What is said meanwhile is never backfilled.
        """
        from keptwell.capture.api import set_paused

        return set_paused(self.context, True, everywhere)

    def unpause(self, *, everywhere: bool = False) -> bool:
        """End this project's pause, or with `everywhere` all pauses. False if there was none."""
        from keptwell.capture.api import set_paused

        return set_paused(self.context, False, everywhere)

    def restore(self, id: Id) -> Record:
        """Bring the memory `id` back, in place of an edit of it. With any other that replaced it, a conflict opens."""
        return lifecycle.restore(self.context, id)

    def settle(self, keep: Id, other: Id, how: Settlement = "supersede") -> None:
        """Settle a possible conflict.

        Args:
            keep: The fact that holds.
            other: The fact that it conflicts with.
            how: "supersede" ends `other`; "merge" does too, and moves its sources to `keep`; "both" keeps both for
                good; "reopen" undoes any of those.
        """
        review.settle(self.context, keep, other, how)

    # Finding

    def search(
        self,
        query: str,
        limit: int = 5,
        *,
        offset: int = 0,
        deep: bool = False,
        use_graph: bool = False,
        asked_at: Moment | None = None,
        **filters: Unpack[Filters],
    ) -> list[Hit]:
        """The memories that bear on a query, best first.

        Args:
            query: Literal text: no character or word is an operator.
            limit: The most to return. There are often fewer.
            offset: How many to leave out first.
            deep: Rerank with a cross-encoder, which is downloaded on first use.
            use_graph: Also find facts within two relations of what the query names.
            asked_at: The time from which words such as "last week" count back, if not now.
            **filters: Which memories to search.
        """
        text = checked(query, "query", limits.QUERY_CHARS)
        limit, offset = checked_count(limit, "limit"), checked_count(offset, "offset", 0)
        vectors = QueryVectors(self.context, text)
        self._read_checkout()
        where = build_filter(self.context, filters)
        return search(self.context, Query(text, where, limit, offset, deep, use_graph, moment(asked_at), vectors))

    def context_for(self, prompt: str) -> list[Hit]:
        """What the prompt hook would inject for a `prompt`: current facts, notes and episodes, and often none."""
        self._read_checkout()
        return context_for(self.context, prompt)

    def prime(
        self, limit: int = 12, *, tokens: int | None = None, without: Sequence[int] = (), hand_off: bool = True
    ) -> str:
        """The hot context, as text. The session counts it as shown.

        Args:
            limit: The most memories after the standing instructions and the vital facts.
            tokens: Its budget. By default the setting `prime_tokens`.
            without: The ids of memories that the agent has already.
            hand_off: Whether to say where work stopped.
        """
        primed = self.hot_context(limit, tokens=tokens, without=without, hand_off=hand_off)
        self.shown.add((each.record.uid for each in primed.items), primed=True)
        injections.log(self.context, primed.items)
        return primed.text

    def hot_context(
        self, limit: int = 12, *, tokens: int | None = None, without: Sequence[int] = (), hand_off: bool = True
    ) -> HotContext:
        """What `prime` gives for `limit`, `tokens`, `without` and `hand_off`, with its memories. Nothing is counted."""
        budget = self.settings.prime_tokens if tokens is None else checked_count(tokens, "token budget", 0, 1_000_000)
        self._read_checkout()
        return prime.prime(self.context, checked_count(limit, "limit", 0), budget, tuple(without), hand_off=hand_off)

    def injected(
        self, session: str | None = None, limit: int = 50, *, offset: int = 0, everywhere: bool = False
    ) -> list[injections.Injection]:
        """What agents on this machine were told without asking, newest first, with the reason and the cost in tokens.

        Args:
            session: Only this session, in whichever project it was.
            limit: The most to return.
            offset: How many to leave out first.
            everywhere: Every project, and not only this one.
        """
        page = _page(limit, offset)
        name = None if session is None else _names(None, None, session)["session"]
        return injections.listed(self.context, name, everywhere, *page)

    def history(
        self,
        file: Folder | None = None,
        after: Moment | None = None,
        before: Moment | None = None,
        limit: int = 20,
        *,
        offset: int = 0,
        branch: str | None = None,
        agent: str | None = None,
        scope: Scope | None = None,
        project: str | None = None,
    ) -> list[Episode]:
        """Past work in this project, newest first.

        Args:
            file: Only work on this file, under any of its names, or on the files in this folder.
            after: Only work that went on until this time or later.
            before: Only work that began before this time.
            limit: The most to return.
            offset: How many to leave out first.
            branch: Only work on this branch.
            agent: Only work in this client.
            scope: As for `search`: "global" is every project.
            project: Another project than this folder's.
        """
        page = _page(limit, offset)
        found = self.episodes(file, after, before, branch=branch, agent=agent, scope=scope, project=project)
        return found.newest(*page)

    def episodes(
        self,
        file: Folder | None = None,
        after: Moment | None = None,
        before: Moment | None = None,
        *,
        words: str | None = None,
        session: str | None = None,
        branch: str | None = None,
        agent: str | None = None,
        scope: Scope | None = None,
        project: str | None = None,
    ) -> History:
        """What `history` lists, to be counted, tallied and paged.

        `file`, `after`, `before`, `branch`, `agent`, `scope` and `project` are as for `history`.

        Args:
            words: Only work whose request, replies or code hold all of these words.
            session: Only this session's work, in whichever project it was.
        """
        where = build_filter(
            self.context, Filters(after=after, before=before, agent=agent, scope=scope, project=project)
        )
        if session is not None:
            where = replace(where, projects=(), sessions=(checked_name(session, "session"),), pods=(), ids=())
        branch = None if branch is None else checked_name(branch, "branch")
        words = None if words is None else checked(words, "query", limits.QUERY_CHARS)
        return History(self.context, where, file, branch, words)

    def sessions(self, *, everywhere: bool = False, told: bool = False) -> facts_of_sessions.Sessions:
        """Your conversations in this project, or `everywhere`. With `told`, only those that `injected` lists."""
        return facts_of_sessions.Sessions(self.context, everywhere, told)

    def get(self, id: Id) -> Record:
        """The memory `id`, current or not."""
        return lifecycle.get(self.context, id)

    def mark_used(self, records: Sequence[Record]) -> None:
        """Count `records` as fetched together, which breaks later ties in their favour. It never delays a read."""
        with suppress(StoreError, Refused), self.context.db.transaction(wait=0.05):
            memories.record_use(self.context.db, [record.id for record in records])

    def set_last_used(self, id: Id, at: Moment | None) -> None:
        """Have the time until the memory `id` is stale run from `at`. It does not count as a use in ranking."""
        lifecycle.change(self.context, self.get(id), used_at=moment(at))

    def recent(self, limit: int = 20, *, offset: int = 0, **filters: Unpack[Filters]) -> list[Record]:
        """The current memories that pass the `filters`, newest first: `limit` of them, after the first `offset`."""
        page = _page(limit, offset)
        self.shared.refresh()
        records = memories.newest(self.context.db, build_filter(self.context, filters), *page)
        return list(map(branches.view(self.context, None).show, records))

    def count(self, **filters: Unpack[Filters]) -> int:
        """How many memories pass the `filters`."""
        return memories.count(self.context.db, build_filter(self.context, filters))

    def activity(self, **filters: Unpack[Filters]) -> dict[date, dict[str, int]]:
        """For each local day, oldest first, how many memories of each form were said then and pass the `filters`."""
        return activity(self.context, build_filter(self.context, filters))

    def around(self, id: Id, reach: int = 2) -> list[Record]:
        """The turn or chunk `id` with up to `reach` of those before and after it, in order, less the forgotten."""
        return memories.around(self.context.db, self.get(id), checked_count(reach, "reach", 0))

    def lineage(self, id: Id) -> list[Record]:
        """Every version of the memory `id`, oldest first."""
        return lifecycle.lineage(self.context, id)

    def citations(self, id: Id) -> list[Citation]:
        """Each place where the fact `id` was said."""
        return citations.of(self.context.db, self.get(id).id)

    def citing(self, ids: Sequence[int]) -> list[Record]:
        """The facts and episodes drawn from the turns or chunks with these `ids`, ended ones too, oldest first."""
        wanted = [checked_count(each, "id", 1, 2**63 - 1) for each in ids]
        found = memories.load(self.context.db, sorted(citations.citing(self.context.db, wanted)))
        return [each for each in found if each.workspace == self.workspace]

    def neighbors(self, id: Id, limit: int = 10) -> list[Hit]:
        """The `limit` memories nearest in meaning to the memory `id`, in any project of the workspace."""
        return neighbors(self.context, self.get(id), checked_count(limit, "limit"))

    def stale(self, limit: int = 20, *, offset: int = 0, **filters: Unpack[Filters]) -> list[staleness.Stale]:
        """Facts and notes that pass the `filters` and may be out of date: `limit` of them, after the first `offset`."""
        end = checked_count(offset, "offset", 0, _MOST_OFFSET) + checked_count(limit, "limit")
        return staleness.stale(self.context, build_filter(self.context, filters), end)[offset:]

    def count_stale(self, **filters: Unpack[Filters]) -> int:
        """How many memories `stale` has in all for these `filters`."""
        return staleness.count_stale(self.context, build_filter(self.context, filters))

    def conflicts(self, limit: int = 20, *, offset: int = 0, **filters: Unpack[Filters]) -> list[Conflict]:
        """The open conflicts among facts that pass the `filters`: `limit` of them, after the first `offset`."""
        page = checked_count(limit, "limit"), checked_count(offset, "offset", 0, _MOST_OFFSET)
        return review.open_conflicts(self.context, build_filter(self.context, filters), *page)

    def rivals(self, id: Id) -> list[int]:
        """The ids of the facts with which the fact `id` has an open conflict."""
        record = self.get(id)
        return branches.rivals(self.context, [record.id]).get(record.id, [])

    def count_conflicts(self, **filters: Unpack[Filters]) -> int:
        """How many pairs `conflicts` has in all for these `filters`."""
        return conflicts.count_open(self.context.db, build_filter(self.context, filters))

    def _read_checkout(self) -> None:
        """Take in the notes and the shared facts that another tool, or git, has put in the checkout."""
        self.shared.refresh()
        if (folder := self.project.folder) and os.path.lexists(f"{folder}/.context"):
            from keptwell.sources import notes

            notes.sync(self.context)

    # The store and its jobs

    def status(self, *, brief: bool = False) -> Status:
        """Counts and health. `brief` leaves out what takes long to find: the graph's size and the checkout's state."""
        return status(self.context, None if brief else self.sources.repository_status(), self.sync.state(), brief)

    def projects(self) -> list[Project]:
        """The projects that hold a memory in this workspace, by name."""
        return holding(self.context.db, self.workspace)

    def workspaces(self) -> dict[str, int]:
        """Each workspace with its number of current memories."""
        return dict(sorted(({self.workspace: 0} | sessions.workspaces(self.context.db)).items()))

    @property
    def model_problem(self) -> str | None:
        """Why search is by keyword only, if that is not by choice."""
        return None if self.settings.recall_mode == "lexical" else self.context.models.embedder_problem

    def warm_up(self) -> None:
        """Load the model and the indexes now, so that the first real search is quick."""
        with self.context.index.searching(wait=True):
            self.search("warm up", scope="auto")

    def wait(self) -> None:
        """Finish the queued jobs, in this process if need be. Those that fail are kept, and `status` lists them."""
        self.capture.drain()
        self.sync.run_if_due(eager=True)
        worker.finish(self.context)

    def work(self, stop: threading.Event) -> None:
        """Run jobs as they come, until `stop` is set."""
        worker.work(self.context, stop)

    def retry_jobs(self) -> int:
        """Queue every failed job again, and say how many there were."""
        return jobs.retry(self.context.db, exhausted=True)

    # The other features. The larger ones are loaded on first use.

    def ingest(
        self,
        path: Folder | None = None,
        *,
        content: str | None = None,
        url: str | None = None,
        name: str | None = None,
        format: str | None = None,
        title: str | None = None,
        source_type: str | None = None,
        skip_facts: bool = False,
        skip_entities: bool = False,
        wait: bool = False,
        background: bool = False,
        confined: bool = False,
        progress: Callable[[str], None] | None = None,
    ) -> "Ingested":
        """Store the file or folder at `path`, a `url`, or `content` with its `name` and `format`.

        `title`, `source_type`, `skip_facts`, `skip_entities`, `wait`, `background`, `confined` and `progress` are as
        for `Sources.ingest`.
        """
        return self.sources.ingest(
            path,
            content=content,
            url=url,
            name=name,
            format=format,
            title=title,
            source_type=source_type,
            skip_facts=skip_facts,
            skip_entities=skip_entities,
            wait=wait,
            background=background,
            confined=confined,
            progress=progress,
        )

    def ask(self, query: str, limit: int = 5) -> "list[RankedFile]":
        """The `limit` files of the repository that best answer a `query`."""
        return self.sources.ask(query, limit=limit)

    @property
    def sources(self) -> "Sources":
        """Documents, code and notes."""
        from keptwell.sources.api import Sources

        return Sources(self.context)

    @property
    def graph(self) -> Graph:
        """Entities and their relations over time."""
        return Graph(self.context)

    @property
    def pods(self) -> Pods:
        """Groups of memories and documents."""
        return Pods(self.context)

    @property
    def sharing(self) -> Sharing:
        """On a team store, which of your memories the team can read."""
        return Sharing(self.context)

    @property
    def skills(self) -> "Skills":
        """Procedures that are compiled into tools."""
        from keptwell.skills.api import Skills

        return Skills(self.context)

    @property
    def capture(self) -> "Capture":
        """Memories from conversations and git history."""
        from keptwell.capture.api import Capture

        return Capture(self.context)

    @property
    def data(self) -> "Data":
        """Export, import, backup and reindex."""
        from keptwell.transfer.api import Data

        return Data(self.context)

    @property
    def sync(self) -> "Sync":
        """One memory on several machines, through a folder."""
        from keptwell.transfer.sync import Sync

        return Sync(self.context)

    @property
    def shared(self) -> "SharedFacts":
        """The facts that the repository holds for everyone who clones it."""
        from keptwell.sources.shared_facts import SharedFacts

        return SharedFacts(self.context)


def _names(workspace: str | None, agent: str | None, session: str | None) -> dict[str, Any]:
    given = {"workspace": workspace, "agent": agent, "session": session}
    return {what: checked_name(name, what) for what, name in given.items() if name is not None}


def _page(limit: int, offset: int) -> tuple[int, int]:
    return checked_count(limit, "limit", 1, _MOST_OFFSET), checked_count(offset, "offset", 0, _MOST_OFFSET)
