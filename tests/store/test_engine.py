"""What the rest of the store relies on, on each engine."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from keptwell.errors import StoreBusy, StoreError
from keptwell.settings import Settings
from keptwell.store import connect, migrations, sessions
from keptwell.store.engine import UNLESS_THERE

NAMES = "SELECT name FROM workspaces ORDER BY name"


@pytest.fixture
def db(store_env):
    with closing(connect(Settings.load()).db) as opened:
        yield opened


def elsewhere(function, *arguments):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments).result()


def test_text_stays_text_alone_and_in_lists(db):
    names = ["NULL", "a,b", 'q"uote', "back\\slash", "{x}", " padded ", "it's ?", "%s $1", "", "Zebra", "éclair"]
    for name in names:
        sessions.register_workspace(db, name)
    assert db.rows(NAMES) == [(name,) for name in sorted(names)]
    for name in names:
        assert db.rows("SELECT name FROM workspaces WHERE name IN ?", [[name]]) == [(name,)]
        assert db.value("SELECT count(*) FROM workspaces WHERE name NOT IN ?", [[name]]) == len(names) - 1
    assert db.rows("SELECT name FROM workspaces WHERE name IN ?", [[]]) == []
    assert db.value("SELECT name FROM workspaces WHERE name = 'it''s ?' AND created_at > ?", [0]) == "it's ?"


def test_numbers_come_back_as_python_numbers(db):
    db.execute_many("INSERT INTO workspaces (name, created_at) VALUES (?, ?)", [("a", 2**62), ("b", True), ("c", 2)])
    [(total, mean)] = db.rows("SELECT sum(created_at), avg(created_at) FROM workspaces WHERE created_at IN ?", [[1, 2]])
    assert (type(total), total, type(mean), mean) == (int, 3, float, 1.5)
    assert db.execute("DELETE FROM workspaces WHERE created_at IN ?", [[1, 2**62]]) == 2


def test_a_failed_inner_transaction_leaves_the_outer_one(db):
    with db.transaction():
        sessions.register_workspace(db, "outer")
        with pytest.raises(StoreError), db.transaction():
            sessions.register_workspace(db, "inner")
            db.execute("INSERT INTO workspaces (name, created_at) VALUES ('outer', 0)")
        assert elsewhere(db.rows, NAMES) == []
    with pytest.raises(KeyError), db.transaction():
        sessions.register_workspace(db, "abandoned")
        raise KeyError
    assert db.rows(NAMES) == [("outer",)]


def test_a_snapshot_sees_one_moment(db):
    with db.snapshot():
        assert db.rows(NAMES) == []
        elsewhere(sessions.register_workspace, db, "later")
        assert db.rows(NAMES) == []
    assert db.rows(NAMES) == [("later",)]


def test_a_writer_gives_up_when_told_to(db):
    def write():
        with db.transaction(wait=0.01):
            sessions.register_workspace(db, "impatient")

    with db.transaction(), pytest.raises(StoreBusy):
        elsewhere(write)
    elsewhere(write)


def test_more_threads_than_connections_lose_no_update(db):
    db.execute("INSERT INTO workspaces (name, created_at) VALUES ('counter', 0)")

    def increment(_):
        with db.transaction():
            db.execute("UPDATE workspaces SET created_at = ?", [db.value("SELECT created_at FROM workspaces") + 1])

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(increment, range(60)))
    assert db.value("SELECT created_at FROM workspaces") == 60


def test_a_release_older_than_the_store_leaves_it_alone(db, monkeypatch):
    older = migrations.latest() - 1
    monkeypatch.setattr(migrations, "latest", lambda: older)
    for use in (lambda: sessions.register_workspace(db, "late"), lambda: connect(Settings.load())):
        with pytest.raises(StoreError, match="Upgrade Keptwell"):
            use()
    assert db.rows(NAMES) == []


def test_rows_are_written_by_column_name(db):
    def times():
        return db.column("SELECT created_at FROM workspaces ORDER BY name")

    db.insert_many("workspaces", [{"name": "a", "created_at": 1}, {"created_at": 2, "name": "b"}])
    assert not db.insert("workspaces", {"name": "a", "created_at": 3}, UNLESS_THERE)
    assert times() == [1, 2]
    assert db.update("workspaces", {"name": "b"}, {"created_at": datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)})
    assert not db.update("workspaces", {"name": "c"}, {"created_at": 4})
    assert db.insert("workspaces", {"name": ["é"], "created_at": 5})
    assert db.rows("SELECT name, created_at FROM workspaces ORDER BY name") == [('["é"]', 5), ("a", 1), ("b", 10**6)]
