from contextlib import closing

import apsw
import pytest

from keptwell import Memory
from keptwell.errors import StoreError
from keptwell.facts import write
from keptwell.records import Draft

NOTES = 300


@pytest.fixture
def path(home, repo, monkeypatch):
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")
    with Memory.open(home, cwd=repo) as memory:
        write.append(memory.context, [Draft(form="note", text=f"heron number {n}") for n in range(NOTES)])
    return home / "keptwell.db"


def run(path, sql):
    with closing(apsw.Connection(str(path))) as connection:
        return connection.execute(sql).fetchall()


def found(memory):
    return memory.context.index.match(["heron"], memory.context.here(), 2 * NOTES).ids


def assert_repaired(home, repo):
    with Memory.open(home, cwd=repo) as memory:
        assert memory.context.index.rebuild() == NOTES
        assert len(found(memory)) == NOTES
        memory.forget(found(memory)[0], purge=True)
        assert len(found(memory)) == NOTES - 1
        assert memory.context.db.check() == []


@pytest.mark.parametrize(
    "damage",
    [
        "SELECT 'none'",
        "DROP TABLE keywords",
        "DROP TABLE keywords_data",
        "DROP TABLE keywords_config",
        "DELETE FROM keywords_data",
        "UPDATE keywords_data SET block = x'ffffffffffffffffffff'",
        "INSERT INTO keywords (keywords) VALUES ('delete-all')",
        "DROP TRIGGER keywords_delete",
    ],
)
def test_a_damaged_index_is_repaired(path, home, repo, damage):
    run(path, damage)
    assert_repaired(home, repo)


def test_an_overwritten_page_of_the_index_is_repaired(path, home, repo):
    [(page,), (size,)] = run(path, "SELECT rootpage FROM sqlite_schema WHERE name = 'keywords_data'; PRAGMA page_size")
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    assert_repaired(home, repo)


def test_a_count_mismatch_replaces_nothing(path, home, repo):
    edit = "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = {} WHERE name = 'memories_shelf'"
    run(path, edit.format("sql || ' WHERE id > 10'"))
    run(path, "REINDEX memories_shelf")
    run(path, edit.format("replace(sql, ' WHERE id > 10', '')"))
    before = run(path, "SELECT * FROM keywords_data")
    with Memory.open(home, cwd=repo) as memory, pytest.raises(StoreError, match="lists 290 memories but 300"):
        memory.context.index.rebuild()
    assert run(path, "SELECT * FROM keywords_data") == before
