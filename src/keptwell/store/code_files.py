"""The index behind `ask`: a profile of each file of a checkout."""

from collections.abc import Iterable, Iterator, Sequence

from keptwell.store.checkouts import Checkout
from keptwell.store.engine import Database
from keptwell.text.times import now_micros

_IS = "workspace = ? AND project = ? AND owner = ? AND checkout = ?"
_PAGE = 500


def stamps(db: Database, checkout: Checkout) -> dict[str, str]:
    return dict(db.rows(f"SELECT path, stamp FROM code_files WHERE {_IS}", checkout))


def indexed_at(db: Database, checkout: Checkout) -> int | None:
    at: int | None = db.value(f"SELECT max(indexed_at) FROM code_files WHERE {_IS}", checkout)
    return at


def profiles(db: Database, checkout: Checkout) -> Iterator[tuple[str, bytes]]:
    """Each path with its profile, read a page at a time."""
    sql, last = f"SELECT path, profile FROM code_files WHERE {_IS} AND path > ? ORDER BY path LIMIT {_PAGE}", ""
    while rows := db.rows(sql, [*checkout, last]):
        yield from ((path, bytes(profile)) for path, profile in rows)
        last = rows[-1][0]


def put(db: Database, checkout: Checkout, files: Iterable[tuple[str, str, bytes]]) -> None:
    """Store (path, stamp, profile) for each file."""
    with db.transaction():
        db.execute_many(
            """INSERT INTO code_files (workspace, project, owner, checkout, path, stamp, profile, indexed_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (workspace, project, owner, checkout, path)
            DO UPDATE SET stamp = excluded.stamp, profile = excluded.profile, indexed_at = excluded.indexed_at""",
            [[*checkout, *file, now_micros()] for file in files],
        )


def delete(db: Database, checkout: Checkout, paths: Sequence[str]) -> None:
    db.execute(f"DELETE FROM code_files WHERE {_IS} AND path IN ?", [*checkout, list(paths)])


def others(db: Database, checkout: Checkout) -> list[Checkout]:
    sql = "SELECT DISTINCT checkout FROM code_files WHERE workspace = ? AND project = ? AND owner = ? AND checkout <> ?"
    return [checkout._replace(folder=folder) for (folder,) in db.rows(sql, checkout)]


def clear(db: Database, checkout: Checkout) -> None:
    db.execute(f"DELETE FROM code_files WHERE {_IS}", checkout)
