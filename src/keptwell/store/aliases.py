"""Which keys stand for one entity."""

from collections.abc import Iterable

from keptwell.store import pods, relations
from keptwell.store.engine import Database
from keptwell.store.filters import Filter
from keptwell.text.names import key_of
from keptwell.text.times import now_micros


class Aliases:
    """Groups of keys, each led by the key whose name the entity goes by."""

    def __init__(self, events: Iterable[tuple[int, int]]) -> None:
        """Replay pairs of alias and target in order. A key that is its own target leaves its group."""
        self._groups: dict[int, list[int]] = {}
        for alias, target in events:
            if alias == target:
                self._split(alias)
            else:
                self._merge(alias, target)

    def group(self, key: int) -> list[int]:
        return self._groups.get(key) or [key]

    def leader(self, key: int) -> int:
        return self.group(key)[0]

    def spread(self, keys: Iterable[int]) -> list[int]:
        """The keys, with all that stand for the same entities."""
        return list(dict.fromkeys(member for key in keys for member in self.group(key)))

    def merged(self) -> list[int]:
        """The keys that share an entity with another."""
        return [key for key, group in self._groups.items() if len(group) > 1]

    def _merge(self, alias: int, target: int) -> None:
        renamed_back = [target] if self.leader(alias) == self.leader(target) else []
        members = list(dict.fromkeys([*renamed_back, *self.group(target), *self.group(alias)]))
        self._groups |= dict.fromkeys(members, members)

    def _split(self, key: int) -> None:
        if key in self._groups:
            self._groups.pop(key).remove(key)


def load(db: Database, where: Filter) -> Aliases:
    """From the renames that memories state, the names on person pods, and merges and splits by hand."""
    events = [(edge.said_at, edge.subject, edge.object) for edge in relations.renames(db, where)]
    events += [
        (pod.created_at, key_of(other), key_of(pod.name))
        for pod in pods.stored(db, where.workspaces, "person")
        for other in pod.other_names
        if key_of(other) != key_of(pod.name)
    ]
    events += db.rows("SELECT created_at, alias, target FROM entity_aliases WHERE workspace IN ?", [where.workspaces])
    return Aliases((alias, target) for _, alias, target in sorted(events))


def add(db: Database, workspace: str, alias: int, target: int) -> None:
    db.execute(
        """INSERT INTO entity_aliases (workspace, owner, alias, target, created_at) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (workspace, owner, alias, target) DO UPDATE SET created_at = excluded.created_at""",
        [workspace, db.owner, alias, target, now_micros()],
    )
