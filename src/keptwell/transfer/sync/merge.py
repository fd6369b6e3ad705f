"""Merge entries into the store, and then restore the rules that changes made apart can break."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from keptwell.facts import lifecycle, vectors
from keptwell.records import GLOBAL, STATEMENTS, TRUSTED, UNFILED, Project, Record
from keptwell.scope import packages
from keptwell.scope.context import Context
from keptwell.store import citations, conflicts, episodes, graph, memories, projects, sessions, tables, versions
from keptwell.store.engine import Database
from keptwell.store.sqlite import replica
from keptwell.store.sqlite.replica import COLUMNS, KEYS, PARTS, Row, SyncItem
from keptwell.store.tables import BY_RECORD
from keptwell.text.blanking import BLANK
from keptwell.text.keys import fingerprint
from keptwell.text.times import now, to_micros
from keptwell.transfer.purge import purge
from keptwell.transfer.sync.entries import GROUPS, ITS_PARTS, LIFE, WORDS, SyncEntry, digests, local_rows, stamp_changes

MOST_COMPARED = 1_000
"""Of the facts that one sync brings, the newest that are compared with those saved here."""
_NEVER = [-1, ""]
_REVIEW_BATCH = 200


class _NotYet(Exception):
    """An entry refers to one that has not arrived."""


class Merge:
    """The merge of one file's entries."""

    def __init__(self, context: Context, entries: Sequence[SyncEntry]) -> None:
        self._context, self._db = context, context.db
        self._entries = sorted(entries, key=lambda each: list(KEYS).index(each.kind))
        self.whole = True
        """False if the file must be read again, once others have arrived."""
        self._known: dict[str, SyncItem] = {}
        self._rows: dict[str, Row] = {}
        """As they were before the merge."""
        self.changed = 0
        """The memories that were added, changed or erased."""
        self.stale: dict[str, bool] = {}
        """For each key, whether the file holds words that the memory no longer has."""

    def purge(self) -> list[Record]:
        """Erase what was purged elsewhere, before `run` and outside its transaction. Returns the edits that stay."""
        db, keys = self._db, [each.key for each in self._entries if each.kind == "memory"]
        gone = {key for key, item in replica.items(db, keys).items() if not item.digests}
        uids = [each.names[0] for each in self._entries if each.kind == "memory" and (not each.row or each.key in gone)]
        doomed = memories.load(db, memories.ids_of(db, uids).values())
        edits = versions.edits_with(db, [each.id for each in doomed]) - {each.id for each in doomed}
        # The episode of a commit gives way to that of the session which made it, and holds only what git does.
        if given_way := [each.id for each in doomed if (each.form, each.origin) == ("episode", "git")]:
            memories.delete(db, given_way)
        erased = [each for each in doomed if each.id not in given_way]
        for workspace in {each.workspace for each in erased}:
            purge(self._context, [each for each in erased if each.workspace == workspace], exactly=True)
        self.changed += len(doomed)
        return [each for each in memories.load(db, edits) if each.current]

    def run(self) -> None:
        """Call it in a transaction."""
        db, keys = self._db, [each.key for each in self._entries]
        for entry in self._entries:  # first, since joining two projects changes memories, which is to be stamped
            if entry.kind == "project" and entry.row:
                _join_project(db, entry.row)
        self._known, self._rows = stamp_changes(db, keys)
        entries = [each for each in self._entries if self._is_news(each) and self._is_placed(each)]
        self._add_memories([each for each in entries if each.kind == "memory" and each.row])
        before = {key: item.stamps[WORDS] for key, item in self._known.items()}
        for entry in entries:
            try:
                self._merge_memory(entry) if entry.kind == "memory" else self._merge_other(entry)
            except _NotYet:
                self.whole = False
        merged, rows = [self._known[each.key] for each in entries if each.key in self._known], local_rows(db, keys)
        for item in merged:
            item.digests = digests(rows.get(item.key))
        replica.put(db, merged)
        replica.take_changes(db, keys)
        self.stale = {each.key: False for each in self._entries if each.key in self._known}
        for entry in (each for each in self._entries if each.kind == "memory" and each.key in self._known):
            item = self._known[entry.key]
            if item.stamps[WORDS] != before.get(entry.key, item.stamps[WORDS]):
                replica.outdate(db, [entry.key])
            if entry.row:
                self.stale[entry.key] = not item.digests or entry.stamps[WORDS] != item.stamps[WORDS]
            if entry.row and entry.key in rows:
                self._keep_blanks(rows[entry.key], entry.row["text"], self._rows[entry.key]["text"])
        if self.changed:
            vectors.embed_later(self._context)

    def _is_news(self, entry: SyncEntry) -> bool:
        item = self._known.get(entry.key)
        return item is None or (item.stamps != entry.stamps and (entry.kind != "memory" or bool(item.digests)))

    def _is_placed(self, entry: SyncEntry) -> bool:
        """Give the entry the uid that its project has here."""
        if entry.row and entry.row.get("project", GLOBAL) not in (GLOBAL, UNFILED):
            if (project := projects.find(self._db, entry.row["project"])) is None:
                self.whole = False
                return False
            entry.row["project"] = project.uid
        return True

    def _add_memories(self, entries: Sequence[SyncEntry]) -> None:
        """Store the new ones together, without their successors and parts, which may be among them."""
        new: dict[str, Row] = {}
        for entry in entries:
            if entry.key not in self._known:
                self._known[entry.key] = SyncItem(entry.key, [_NEVER] * len(GROUPS), [""])
            if entry.row and entry.key not in self._rows and entry.key not in new:
                row = {each.name: entry.row[each.name] for each in COLUMNS["memory"] if not each.parent}
                new[entry.key] = row | {"owner": self._db.owner} | _derived(row)
                self._rows[entry.key] = entry.row | {"superseded_by": None} | {record: [] for record in PARTS}
        for workspace in {row["workspace"] for row in new.values()}:
            sessions.register_workspace(self._db, workspace)
        memories.insert(self._context.store, list(new.values()))

    def _merge_memory(self, entry: SyncEntry) -> None:
        db, theirs = self._db, entry.row
        if theirs is None:
            self._known[entry.key] = SyncItem(entry.key, entry.stamps, [])
            replica.outdate(db, [entry.key])
            return
        item, mine, memory_id = self._known[entry.key], self._rows[entry.key], self._id("memories", entry.names[0]) or 0
        is_new, won = item.stamps[WORDS] == _NEVER, [n for n in range(len(GROUPS)) if entry.stamps[n] > item.stamps[n]]
        values = {name: theirs[name] for n in won if n != ITS_PARTS for name in GROUPS[n] if theirs[name] != mine[name]}
        if "ended" in values or "valid_to" in values:
            values |= {name: theirs[name] for name in ("ended", "valid_to")}
        try:
            if mine["superseded_by"] != theirs["superseded_by"]:
                successors = [self._id("memories", row["superseded_by"]) for row in (mine, theirs)]
                replica.review_later(db, memory_id, successors[LIFE not in won] or 0)
                values |= {"superseded_by": successors[1]} if LIFE in won else {}
        except _NotYet:
            self.whole, won = False, [n for n in won if n != LIFE]
            values.pop("superseded_by", None)
        if values.keys() & {"text", "meta", "tags"}:
            values |= _derived(mine | values)
            self._context.index.drop_vectors([memory_id] * ("text" in values))
        if values:
            memories.change(db, memory_id, **values)
        if not self._add_parts(memory_id, mine, theirs):
            self.whole, won = False, [n for n in won if n != ITS_PARTS]
        item.stamps = [entry.stamps[n] if n in won else stamp for n, stamp in enumerate(item.stamps)]
        item.unsent &= item.stamps != entry.stamps
        if WORDS in won and theirs["form"] == "episode":
            episodes.index(db, memory_id, str(json.loads(theirs["meta"]).get("branch", "")), [])
        if (is_new and theirs["form"] != "turn") or values.keys() & set(GROUPS[LIFE]) or theirs["ended"]:
            replica.review_later(db, memory_id)
        if theirs["form"] in STATEMENTS and (LIFE in won or is_new):
            self._keep_tombstone(memory_id, theirs, was_ended=bool(mine["ended"]))
        self.changed += bool(is_new or values)

    def _keep_tombstone(self, memory_id: int, row: Row, *, was_ended: bool) -> None:
        """What has ended elsewhere is not captured again here."""
        if row["ended"] in ("superseded", "retracted", "forgotten"):
            [record] = memories.load(self._db, [memory_id])
            citations.add_tombstone(self._db, record, record.valid_to or now())
        elif was_ended:
            citations.remove_tombstone(self._db, row["workspace"], row["project"], row["text"])

    def _add_parts(self, memory_id: int, mine: Row, theirs: Row) -> bool:
        """Parts only accumulate. False if a turn that is cited has yet to arrive."""
        whole = True
        for record in PARTS:
            held = {tuple(each.values()) for each in mine[record]}
            for part in (each for each in theirs[record] if tuple(each.values()) not in held):
                row = {name: value for name, value in part.items() if name != "cited"} | {"memory_id": memory_id}
                try:
                    cited = self._id("memories", part.get("cited"))
                except _NotYet:
                    whole = False
                    continue
                if cited or not part.get("cited"):
                    tables.add_row(
                        self._db, BY_RECORD[record], row | {"cited_id": cited} if record == "citation" else row
                    )
                if record == "anchor" and part["path"]:  # a job finds the file after the anchor is made
                    graph.set_anchor_path(self._db, graph.Anchor(memory_id, **part), part["path"])
                if cited and mine["ended"]:
                    replica.review_later(self._db, memory_id)
        return whole

    def _keep_blanks(self, row: Row, *texts: str) -> None:
        """Where two machines have each purged other words from one text, all stay purged."""
        pairs = list(zip(*texts, strict=True)) if texts[0] != texts[1] and len(texts[0]) == len(texts[1]) else []
        if pairs and all(one == other or BLANK in (one, other) for one, other in pairs):
            text = "".join(one if one == other else BLANK for one, other in pairs)
            if text != row["text"] and (memory_id := self._id("memories", row["uid"])):
                memories.change(self._db, memory_id, text=text, **_derived(row | {"text": text}))
                self._context.index.drop_vectors([memory_id])

    def _merge_other(self, entry: SyncEntry) -> None:
        item = self._known.get(entry.key)
        if entry.kind != "project" and (item is None or entry.stamps > item.stamps):
            if place := replica.locate(self._db, entry.kind, entry.names):
                replica.write(self._db, entry.kind, place, entry.row)
                if "new_id" in place:
                    replica.review_later(self._db, place["new_id"])
            elif entry.row:
                for column in (each for each in COLUMNS[entry.kind] if each.parent):
                    self._id(column.parent or "", entry.row[column.name])
        item = self._known.setdefault(entry.key, SyncItem(entry.key, entry.stamps, []))
        item.stamps = max(item.stamps, entry.stamps)

    def _id(self, table: str, uid: str | None) -> int | None:
        """The id of a row, or None if it has been deleted."""
        if uid is None or (found := tables.id_of(self._db, table, uid)):
            return found if uid else None
        key = replica.key_of("pod" if table == "pods" else "memory", uid)
        if key not in self._known and not replica.items(self._db, [key]):
            raise _NotYet
        return None


def _derived(row: Row) -> Row:
    return memories.derived(row["text"], json.loads(row["tags"]), json.loads(row["meta"]))


def _join_project(db: Database, row: Row) -> None:
    """Make one project of all that have one of the entry's uids, or its root commit and remote.

    Each store keeps the uid that it had, so no memory is rewritten.
    """
    uids, keys = json.loads(row["uids"]), json.loads(row["keys"])
    found = [projects.find(db, uid) for uid in uids]
    for key in keys:
        other = projects.by_key(db, key)
        # A remote alone tells only of a shallow or an empty clone: another repository may have had that address.
        both = (keys, projects.keys_of(db, other.uid)) if other else ()
        rooted = all(any(each.startswith("git:") for each in its_keys) for its_keys in both)
        found += [other] if key.startswith("git:") or not rooted else []
    same = sorted({each.uid: each for each in found if each}.values(), key=lambda each: (not each.folder, each.uid))
    target = same[0] if same else Project(min(uids), row["name"], row["kind"])
    projects.register(db, target, keys)
    for other in same[1:]:
        projects.merge_projects(db, other.uid, target.uid)
    for uid in (each for each in uids if not projects.find(db, each)):
        projects.register(db, Project(uid, row["name"], row["kind"]))
        projects.set_merged(db, uid, target.uid)


def review(context: Context) -> None:
    """Go over the memories that merges have touched. What this changes travels like any other change."""
    db, room = context.db, MOST_COMPARED
    has_own_facts = cache(lambda *place: replica.has_own_facts(db, *place))
    while replica.awaits_review(db):
        with db.transaction():
            arrived: dict[str, list[int]] = defaultdict(list)
            for record in memories.load(db, replica.take_reviews(db, _REVIEW_BATCH)):
                _review(context, record)
                is_fact = record.form == "fact" and record.current
                if room and is_fact and has_own_facts(record.workspace, record.project):
                    arrived[record.workspace].append(record.id)
                    room -= 1
            for workspace, ids in arrived.items():
                unfiled = replace(context, workspace=workspace, chosen=Project(UNFILED, "", "unfiled"), session=None)
                unfiled.enqueue("facts.compare", {"ids": ids})


def _review(context: Context, record: Record) -> None:
    db = context.db
    for citing in citations.citing(db, [record.id]) if record.form == "turn" else [record.id]:
        citations.refresh_cited(db, citing)
    family = versions.of(db, [record.id])
    if len(family) > 1:
        _open_circle(db, {each.id: each for each in family}, record.id)
        family = memories.load(db, [each.id for each in family])
    for each in (each for each in family if each.current and each.form != "turn"):
        _fold_twins(replace(context, workspace=each.workspace), each)
    for each in family if len(family) > 1 else ():
        versions.flag_rivals(db, each.id)


def _open_circle(db: Database, family: dict[int, Record], start: int) -> None:
    """Where each machine had the other's choice replaced, both come back, as a conflict."""
    path = [start]
    while (following := family[path[-1]].superseded_by) and following not in path:
        path.append(following)
    for each in (family[step] for step in path[path.index(following) :]) if following else ():
        ending = {} if each.ended == "forgotten" else {"ended": None, "valid_to": None}
        memories.change(db, each.id, superseded_by=None, **ending)
        citations.refresh_cited(db, each.id)
        if ending:
            citations.remove_tombstone(db, each.workspace, each.project, each.text)
        if each.superseded_by and each.superseded_by != each.id:
            conflicts.join_versions(db, each.id, each.superseded_by)


def _fold_twins(context: Context, record: Record) -> None:
    """What was saved on two machines is shown once: the earlier copy becomes an earlier version of the later."""
    db = context.db
    if record.form == "fact":
        same = memories.same_words(db, record.text, record.workspace, record.project)
    else:  # a note of the repository's log, or the episode of a commit
        condition = "m.workspace = ? AND m.project = ? AND m.form = ? AND m.valid_from = ? AND m.fingerprint = ?"
        place = [record.workspace, record.project, record.form]
        same = memories.select(db, condition, [*place, to_micros(record.at), fingerprint(record.text)])
    twins = [each for each in same if each.current and packages.of(each) == packages.of(record)]
    if len(twins) > 1:
        pending = versions.pending_involving(db, [each.id for each in twins])
        on_a_branch = {row.new for row in pending if row.where.confined}
        twins = [each for each in twins if each.id not in on_a_branch]
        twins.sort(key=lambda each: (each.origin in TRUSTED, each.origin == "user", each.recorded_at, each.uid))
    for twin in twins[:-1]:
        [kept] = memories.load(db, [twins[-1].id])
        lifecycle.succeed(context, twin, kept, max(twin.at, kept.at))
        citations.remove_tombstone(db, twin.workspace, twin.project, twin.text)
