"""Which memories a search or a listing may see."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from keptwell.text.times import to_micros

Clause = tuple[str, list[Any]]
"""A condition and its parameters."""
_EXACT = ("agent", "lang", "layer", "kind", "domain", "source", "visibility")
# Teammates often ingest the same file or URL. A reader is offered one copy: their own, or else the latest.
# One name is one source only for a URL or a path within the project. Other copies must have the same content.
OUTRANKED = """copy.owner <> ? AND (
    SELECT true FROM documents AS rival
    WHERE (rival.workspace, rival.project, rival.name, rival.channel)
        = (copy.workspace, copy.project, copy.name, copy.channel)
    AND (rival.digest = copy.digest
        OR (copy.channel <> 'content' AND copy.name NOT LIKE '/%' AND copy.name NOT LIKE '_:%'))
    AND (rival.owner = ? OR (rival.ingested_at, rival.uid) > (copy.ingested_at, copy.uid)) LIMIT 1)"""


@dataclass(frozen=True, kw_only=True)
class Filter:
    """A row must be in one of `projects`, `sessions`, `pods` or `ids`, and meet all the rest."""

    workspaces: tuple[str, ...]
    projects: tuple[str, ...] | None = None
    """None is every project."""
    sessions: tuple[str, ...] = ()
    pods: tuple[int, ...] = ()
    ids: tuple[int, ...] = ()
    hidden: tuple[int, ...] = ()
    """Ids to leave out, such as the chunks that belong to another checkout."""
    not_session: str | None = None
    not_kind: str | None = None
    absent: frozenset[int] = frozenset()
    """Ids that belong to another branch or package."""
    ended_at: tuple[tuple[int, int, int], ...] = ()
    """Ids that have ended for the reader but not for everyone, each with the time and the fact that ended it."""
    reader: str = ""
    """On a team store, the person who is offered only one of the teammates' copies of each document."""
    forms: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    tag: str | None = None
    agent: str | None = None
    lang: str | None = None
    layer: str | None = None
    kind: str | None = None
    domain: str | None = None
    source: str | None = None
    visibility: str | None = None
    vital: bool = False
    min_confidence: float = 0.0
    after: datetime | None = None
    before: datetime | None = None
    at: datetime | None = None
    """What was valid at this moment, instead of what is current."""
    history: bool = False
    """Superseded and retracted memories too. Forgotten ones are never offered."""
    forgotten: bool = False
    """Only forgotten memories, for a person who may want one back."""
    unconfirmed: bool = False
    """Only facts that the user neither saved by hand nor has confirmed."""

    def left_out(self) -> frozenset[int]:
        """The ids that do not pass, whatever their rows hold."""
        at = to_micros(self.at)
        ended = [
            each for each, until, _ in self.ended_at if (until <= at if at else not (self.history or self.forgotten))
        ]
        return self.absent.union(self.hidden, ended) if self.hidden or ended else self.absent

    @property
    def sql(self) -> str:
        """The condition on `memories AS m`."""
        return self._whole[0]

    @property
    def params(self) -> list[Any]:
        return self._whole[1]

    @cached_property
    def on_rows(self) -> Clause:
        """The condition and its parameters, but for the ids that are left out."""
        clauses = [_one_of("workspace", self.workspaces), *self._validity(), *self._attributes()]
        return joined(clauses if self.projects is None else [*clauses, self._scope()])

    @cached_property
    def _whole(self) -> Clause:
        left_out = self.left_out()
        return joined([self.on_rows, ("NOT (m.id IN ?)", [list(left_out)])]) if left_out else self.on_rows

    def _scope(self) -> Clause:
        places = [_one_of("project", self.projects)] if self.projects else []
        if self.sessions:
            places.append(_one_of("session", self.sessions))
        if self.ids:
            places.append(("m.id IN ?", [self.ids]))
        if self.pods:
            places.append(("m.id IN (SELECT memory_id FROM pod_members WHERE pod_id IN ?)", [self.pods]))
        sql, params = joined(places, " OR ")
        return f"({sql or '1 = 0'})", params

    def _validity(self) -> list[Clause]:
        if self.forgotten:
            return [("m.ended = 'forgotten'", [])]
        if self.at is None and not self.history:
            return [("m.ended IS NULL", [])]
        # What a forgotten fact cites is given an empty period.
        remembered = "(m.ended IS NULL OR m.ended IN ('superseded', 'retracted') OR "
        remembered += "(m.ended = 'outdated' AND m.valid_to > m.valid_from))"
        if self.at is None:
            return [(remembered, [])]
        period = "m.valid_from <= ? AND (m.valid_to IS NULL OR m.valid_to > ?)"
        return [(remembered, []), (period, [to_micros(self.at)] * 2)]

    def _attributes(self) -> list[Clause]:
        clauses = [(f"m.{name} = ?", [value]) for name in _EXACT if (value := getattr(self, name)) is not None]
        lists = {"form": self.forms, "type": self.types, "origin": self.origins}
        clauses += [_one_of(column, values) for column, values in lists.items() if values]
        if self.tag is not None:
            clauses.append(("replace(m.tags, ?, '') <> m.tags", [json.dumps(self.tag, ensure_ascii=False)]))
        unwanted = {"session": self.not_session, "kind": self.not_kind}
        clauses += [(f"coalesce(m.{column}, '') <> ?", [value]) for column, value in unwanted.items() if value]
        if self.reader and not (self.source or self.pods or self.ids):
            spare = f"SELECT true FROM documents AS copy WHERE copy.uid = m.source AND {OUTRANKED}"
            clauses.append((f"(m.form <> 'chunk' OR m.owner = ? OR ({spare}) IS NULL)", [self.reader] * 3))
        if self.vital:
            clauses.append(("m.vital = 1", []))
        if self.unconfirmed:
            captured = "m.form = 'fact' AND (m.origin <> 'user' OR m.agent IS NOT NULL)"
            clauses.append((f"{captured} AND replace(m.meta, ?, '') = m.meta", ['"confirmed_from":']))
        if self.min_confidence:
            clauses.append(("m.confidence >= ?", [self.min_confidence]))
        if self.after:
            clauses.append(("m.valid_from >= ?", [to_micros(self.after)]))
        if self.before:
            clauses.append(("m.valid_from < ?", [to_micros(self.before)]))
        return clauses


def joined(clauses: Sequence[Clause], joiner: str = " AND ") -> Clause:
    return joiner.join(sql for sql, _ in clauses), [param for _, params in clauses for param in params]


def _one_of(column: str, values: tuple[str, ...]) -> Clause:
    if column == "form" and values == ("fact",):
        return "m.form = 'fact'", []  # a literal lets the planner use the partial indexes
    return f"m.{column} IN ({', '.join('?' * len(values))})", list(values)
