"""A process's own copy of the terms and vectors in the places that it searches, and the ranking done on it.

Ranking costs the server many times what it costs here, and the server's cores are the whole team's. The copy is read
under row-level security, follows every commit, and is never written to disk. It only proposes rows: the server says
which of them the caller may still read.
"""

import logging
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keptwell.errors import KeptwellError
from keptwell.records import FORMS
from keptwell.store.arrays import Ids, Mask, VectorArray, quantise, top
from keptwell.store.engine import Vectors
from keptwell.store.filters import Filter
from keptwell.store.index import CANDIDATE_COLUMNS, Candidate, Index, Matches
from keptwell.store.postgres.database import PostgresDatabase
from keptwell.text import bm25
from keptwell.text.times import to_micros

MOST_BYTES = 256 * 2**20
"""What does not fit stays on the server. Making room for it could have two places downloaded in turn for ever."""
BATCH = 5_000
"""Up to this many rows are read while the caller waits. More are read in the background."""
_MOST_PARTITIONS = 400
# The transactions are given as spans, each of which is one look-up in the index, whatever the statistics say.
# A snapshot taken on a replica does not list the open transactions, so there all from the oldest on count as open.
_CHANGES = f"""SELECT
    (SELECT team FROM keptwell_store) || ARRAY(SELECT project FROM grants WHERE person = session_user ORDER BY 1),
    (CASE WHEN pg_is_in_recovery() THEN pg_snapshot_xmin(now) ELSE pg_snapshot_xmax(now) END)::text,
    (ARRAY(SELECT pg_snapshot_xip(now)) || own)::text, cardinality(own) > 0,
    (SELECT json_agg(json_build_array(id, workspace, form, project, session)) FROM memories WHERE id = ANY (ARRAY(
        SELECT found.id FROM (
            SELECT ?::xid8, pg_snapshot_xmax(now) UNION ALL SELECT one, one FROM unnest(?::xid8[] || own) AS one
        ) AS span (first, last), LATERAL (
            SELECT id FROM memories WHERE changed BETWEEN first AND last
            UNION SELECT memory_id FROM vectors WHERE changed BETWEEN first AND last
        ) AS found GROUP BY found.id LIMIT {BATCH}
    ) || ?::bigint[]))
    FROM pg_current_snapshot() AS now, array_remove(ARRAY[pg_current_xact_id_if_assigned()], NULL) AS own"""
_ROWS = "SELECT workspace, form, project, session, id, origin, valid_from, length"

Model = tuple[str, int] | None
"""The name and dimensions of the vectors that are wanted, or None for the terms."""
SHORTLIST = 3_000
_SLOT = 2**22 - 1
Names = tuple[str, ...]
log = logging.getLogger(__name__)


class PartitionKey(NamedTuple):
    """The rows of one form in a project, in every project, or in a session apart from some projects."""

    model: Model
    workspace: str
    form: str
    project: str | None = None
    session: str | None = None
    without: tuple[str, ...] = ()

    def holds(self, workspace: str, form: str, project: str, session: str | None) -> bool:
        return (
            (workspace, form) == (self.workspace, self.form)
            and self.project in (None, project)
            and self.session in (None, session)
            and project not in self.without
        )

    def sql(self) -> tuple[str, list[Any]]:
        """The same condition, on `memories`."""
        named = {name: value for name in self._fields[1:-1] if (value := getattr(self, name)) is not None}
        return "".join(f"{name} = ? AND " for name in named) + "project NOT IN ?", [*named.values(), self.without]


class Partition:
    """One place's terms or vectors. Each row has a slot. One that changes takes a new one; its old one stays empty."""

    def __init__(self, model: Model) -> None:
        self.ids, self.lengths, self._starts, self._origins = (np.zeros(0, np.int64) for _ in range(4))
        self.filled: Mask = np.zeros(0, np.bool_)
        self.vectors = VectorArray(model[1] if model else 0)
        # The hash of a term with a slot in its lowest bits, sorted. One term's slots lie together.
        self._postings: Ids = np.zeros(0, np.int64)

    @property
    def bytes(self) -> int:
        return len(self.ids) * (33 + self.vectors.dimensions) + self._postings.nbytes

    @property
    def worn(self) -> bool:
        """Whether so many slots are empty that the partition is better read afresh."""
        return len(self.ids) > min(2 * int(np.count_nonzero(self.filled)) + 1_000, _SLOT // 2)

    def add(self, rows: Sequence[tuple[Any, ...]]) -> None:
        """Each row ends in its terms, or in its vector as `halfvec_send` gives it."""
        slots = np.arange(len(rows)) + len(self.ids)
        ids, origins, starts, lengths, contents = zip(*rows, strict=True)
        self.ids, self.lengths = np.append(self.ids, ids), np.append(self.lengths, lengths)
        self._starts, self._origins = np.append(self._starts, starts), np.append(self._origins, [*map(hash, origins)])
        self.filled = np.append(self.filled, np.ones(len(rows), np.bool_))
        if self.vectors.dimensions:
            halves = np.frombuffer(b"".join(contents), ">f2").reshape(len(rows), -1)[:, 2:]  # after a 4-byte header
            self.vectors.reserve(len(self.ids))
            self.vectors.put(slots, quantise(halves.astype(np.float32)))
        else:
            terms = [set(each.split()) for each in contents]
            hashes = np.fromiter((hash(term) for own in terms for term in own), np.int64)
            new = np.sort(hashes & ~_SLOT | np.repeat(slots, [*map(len, terms)]))
            self._postings = np.insert(self._postings, np.searchsorted(self._postings, new), new)

    def remove(self, ids: Ids) -> None:
        if len(self.ids):
            self.filled[self.slots_of(ids)] = False

    def slots_of(self, ids: Ids) -> Ids:
        return np.flatnonzero(np.isin(self.ids, ids) & self.filled)

    def of_origins(self, origins: Sequence[str]) -> Mask:
        """The filled slots, or if any origins are named, those with one of them."""
        return self.filled & np.isin(self._origins, [*map(hash, origins)]) if origins else self.filled

    def within(self, mask: Mask, where: Filter) -> Mask:
        if where.after:
            mask = mask & (self._starts >= to_micros(where.after))
        return mask & (self._starts < to_micros(where.before)) if where.before else mask

    def postings(self, terms: Sequence[str], mask: Mask) -> list[Ids]:
        """For each term, the slots in the mask that hold it."""
        lowest = np.array([*map(hash, terms)], np.int64) & ~_SLOT
        ends = zip(self._postings.searchsorted(lowest), self._postings.searchsorted(lowest | _SLOT), strict=True)
        return [slots[mask[slots]] for start, end in ends for slots in [self._postings[start:end] & _SLOT]]

    def shortlist(self, vector: Vectors, mask: Mask, limit: int) -> Ids:
        """The slots in the mask, or if they are many, a part of them that holds nearly all of the nearest."""
        rows = int(np.count_nonzero(mask))
        wanted = max(SHORTLIST, rows // 12, 32 * limit)
        return np.flatnonzero(mask) if rows <= 4 * wanted else self.vectors.shortlist(vector, mask, wanted)


class Position(NamedTuple):
    """How far the copy has followed the store."""

    access: list[str | None] | None = None
    """The team and the caller's grants. When they change, so does what the caller can read."""
    next_transaction: int = 2**64 - 1
    open_transactions: str = "{}"
    doubtful: frozenset[int] = frozenset()
    """Rows to read again: they were found missing, or were read in a transaction that may yet be rolled back."""


class Mirror:
    """`match` and `nearest` return None if the server must answer instead."""

    def __init__(self, db: PostgresDatabase, index: Index) -> None:
        self._db, self._index = db, index
        self._lock = threading.RLock()
        self._position = Position()
        self._parts: dict[PartitionKey, Partition] = {}
        self._loading: set[PartitionKey] = set()
        self._too_large: set[frozenset[PartitionKey]] = set()

    def doubt(self, ids: Collection[int]) -> None:
        """Read these rows again at the next search. What is deleted leaves no change to follow."""
        with self._lock:
            self._position = self._position._replace(doubtful=self._position.doubtful.union(ids))

    def clear(self) -> None:
        with self._lock:
            self._parts, self._too_large = {}, set()

    def match(self, terms: Sequence[str], where: Filter, limit: int) -> Matches | None:
        terms = list(dict.fromkeys(terms))
        with self._using(None, where) as parts:
            if parts is None:
                return None
            masks = [part.of_origins(where.origins) for part in parts]
            rows = sum(int(np.count_nonzero(mask)) for mask in masks)
            length = sum(int(part.lengths.sum(where=mask)) for part, mask in zip(parts, masks, strict=True))
            average = length / rows if length else 1.0
            postings = [part.postings(terms, mask) for part, mask in zip(parts, masks, strict=True)]
            counts = [sum(map(len, lists)) for lists in zip(*postings, strict=True)]
            scored = []
            for part, lists in zip(parts, postings, strict=True):
                sums = np.zeros(len(part.ids), np.float32)
                for slots, count in zip(lists, counts, strict=True):
                    sums[slots] += bm25.weight(count, rows)
                slots = np.flatnonzero(part.within(sums > 0, where))
                scored.append((part.ids[slots], sums[slots] * bm25.saturation(1, part.lengths[slots] / average)))
        best = self._best(scored, where, limit)
        return None if best is None else Matches(best, dict(zip(terms, counts, strict=False)), rows, average)

    def nearest(self, model: str, vector: Vectors, where: Filter, limit: int) -> list[int] | None:
        with self._using((model, len(vector)), where) as parts:
            if parts is None:
                return None
            scored, whole = [], True
            for part in parts:
                slots = part.shortlist(vector, mask := part.within(part.of_origins(where.origins), where), limit)
                scored.append((part.ids[slots], part.vectors.cosines(vector, slots)))
                whole &= len(slots) == np.count_nonzero(mask)
        best = self._best(scored, where, limit)
        return best if whole or len(best or ()) == limit else None

    def similarities(self, model: str, vector: Vectors, ids: Sequence[int]) -> dict[int, float]:
        """The cosines of those of the rows that lie where this search has looked for the nearest."""
        found: dict[int, float] = {}
        with self._lock:
            for place in self._index.search.places:
                if place.model == (model, len(vector)) and (part := self._parts.get(place)) and len(part.ids):
                    slots = part.slots_of(np.array(ids, np.int64))
                    cosines = part.vectors.cosines(vector, slots)
                    found.update(zip(part.ids[slots].tolist(), cosines.tolist(), strict=True))
        return found

    def _best(self, scored: list[tuple[Ids, NDArray[Any]]], where: Filter, limit: int) -> list[int] | None:
        """The top rows that pass the filter, or None if it is so selective that the server had better list them."""
        if not scored:
            return []
        ids, scores = (np.concatenate(arrays) for arrays in zip(*scored, strict=True))
        (sql, params), left_out = where.on_rows, where.left_out()
        for tried in (limit + limit // 4, limit * 16):
            best = top(ids, scores, tried).tolist()
            asked = [each for each in best if each not in left_out]
            check = f"SELECT {CANDIDATE_COLUMNS}, {sql} FROM memories AS m WHERE m.id IN ?"
            rows = self._db.rows(check, [*params, asked]) if asked else []
            passes = {row[0]: row[-1] for row in rows}
            self._index.search.fetched.update({row[0]: Candidate._make(row[:-1]) for row in rows if row[-1]})
            if gone := set(asked) - passes.keys():
                self.doubt(gone)
            if len(passed := [each for each in asked if passes.get(each)]) >= limit or len(best) == len(ids):
                return passed[:limit]
        return None

    @contextmanager
    def _using(self, model: Model, where: Filter) -> Iterator[list[Partition] | None]:
        """Those of the filter's partitions that hold any rows, up to date and locked."""
        if where.pods or where.ids:
            yield None
            return
        places = _places(model, where.workspaces, where.forms or FORMS, where.projects, where.sessions)
        if not (search := self._index.search).caught_up:
            with self._db.connection(), self._lock:  # the lock's holder must never have to wait for a connection
                self._catch_up()
        search.caught_up = True
        search.places |= places
        with self._lock:
            missing, since = places.difference(self._parts), self._position
            if load := missing and not missing & self._loading and missing not in self._too_large:
                self._loading |= missing
        if load:
            self._load(missing, since, None if search.wait else BATCH)
        with self._lock:
            held = {place: self._parts.pop(place) for place in places if place in self._parts}
            self._parts |= held  # the one used longest ago stays first
            yield [part for part in held.values() if len(part.ids)] if len(held) == len(places) else None

    def _load(self, places: frozenset[PartitionKey], since: Position, most: int | None) -> None:
        """Read these places, or if they have more than `most` rows, start a thread that does."""
        model, handed_on = next(iter(places)).model, False
        conditions, params = zip(*(place.sql() for place in places), strict=True)
        listing = " UNION ALL ".join(f"SELECT id, length FROM memories WHERE {each}" for each in conditions)
        with self._lock:
            room = max(MOST_BYTES - sum(part.bytes for part in self._parts.values()), 0)
        row_bytes = 64 + (model[1] if model else 0)
        limit = (room // row_bytes if most is None else most) + 1
        try:
            [(ids, length)] = self._db.rows(
                f"SELECT array_agg(id ORDER BY id), sum(length) FROM ({listing} LIMIT {limit}) AS listed",
                [each for own in params for each in own],
                prepare=False,
            )
            ids = ids or []
            if len(ids) * row_bytes + (0 if model else 8 * (length or 0)) > room:
                self._too_large.add(places)
            elif most is not None and len(ids) > most:
                threading.Thread(target=self._load_unattended, args=(places, since), daemon=True).start()
                handed_on = True
            else:
                parts = {place: Partition(model) for place in places}
                self._read(parts, model, ids)
                self._keep(parts, since)
        finally:
            if not handed_on:
                with self._lock:
                    self._loading -= places

    def _load_unattended(self, places: frozenset[PartitionKey], since: Position) -> None:
        try:
            self._load(places, since, None)
        except KeptwellError as error:
            log.info("Searches stay on the server for now: %s", error)

    def _keep(self, parts: Mapping[PartitionKey, Partition], since: Position) -> None:
        """The store may have changed while they were read, so its changes are followed again from before that."""
        with self._db.connection(), self._lock:
            if (now := self._position).access != since.access:
                return
            self._parts |= parts
            if now is not since:
                self._position = since._replace(doubtful=since.doubtful | now.doubtful)
                try:
                    self._catch_up()
                except BaseException:
                    self.clear()
                    raise
            while len(self._parts) > _MOST_PARTITIONS:
                del self._parts[next(iter(self._parts))]

    def _catch_up(self) -> None:
        was = self._position
        since = [str(was.next_transaction), was.open_transactions, was.doubtful]
        [(access, upcoming, unfinished, writing, changes)] = self._db.rows(_CHANGES, since)
        places = {row[0]: tuple(row[1:]) for row in changes or ()}
        ids = was.doubtful.union(places)
        # Transactions are numbered anew in a store that was put back from a backup.
        if access != was.access or int(upcoming) < was.next_transaction or len(ids) >= BATCH:
            self.clear()
        elif ids:
            self._replace(ids, places)
        self._position = Position(access, int(upcoming), unfinished, ids if writing else frozenset())

    def _replace(self, ids: Collection[int], places: Mapping[int, Sequence[Any]]) -> None:
        removed = np.array([*ids], np.int64)
        for part in self._parts.values():
            part.remove(removed)
        self._parts = {place: part for place, part in self._parts.items() if not part.worn}
        for model in {place.model for place in self._parts}:
            parts = {place: part for place, part in self._parts.items() if place.model == model}
            held = {at for at in set(places.values()) if any(place.holds(*at) for place in parts)}
            self._read(parts, model, [each for each, at in places.items() if at in held])

    def _read(self, parts: Mapping[PartitionKey, Partition], model: Model, ids: Sequence[int]) -> None:
        """Add these rows to the partitions that they belong in."""
        sql = f"{_ROWS}, terms FROM memories WHERE id IN ?"
        if model:
            sql = f"""{_ROWS}, halfvec_send(vector) FROM memories, LATERAL (
                SELECT vector FROM vectors WHERE memory_id = id AND model = ? AND vector_dims(vector) = ? OFFSET 0
            ) AS v WHERE id IN ?"""
        for start in range(0, len(ids), BATCH):
            groups: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}
            for row in self._db.rows(sql, [*(model or ()), ids[start : start + BATCH]], binary=True):
                groups.setdefault(row[:4], []).append(row[4:])
            for place, part in parts.items():
                if rows := [row for at, group in groups.items() if place.holds(*at) for row in group]:
                    part.add(rows)


@lru_cache(maxsize=_MOST_PARTITIONS)
def _places(
    model: Model, workspaces: Names, forms: Names, projects: Names | None, sessions: Names
) -> frozenset[PartitionKey]:
    kinds = [PartitionKey(model, workspace, form) for workspace in workspaces for form in forms]
    if projects is None:
        return frozenset(kinds)
    elsewhere = [kind._replace(session=session, without=projects) for kind in kinds for session in sessions]
    return frozenset([kind._replace(project=project) for kind in kinds for project in projects] + elsewhere)
