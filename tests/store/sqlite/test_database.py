import subprocess
import sys
import threading
from contextlib import closing

import apsw
import pytest

from keptwell import KeptwellError, Memory
from keptwell.errors import StoreBusy
from keptwell.store import migrations

WRITER = """
import sys
from keptwell import Memory
with Memory.open(cwd=sys.argv[2]) as memory:
    for number in range(200):
        print(memory.remember(f"note {number} from writer {sys.argv[1]}").uid, flush=True)
"""


@pytest.fixture(autouse=True)
def lexical(monkeypatch):
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")
    monkeypatch.setenv("KEPTWELL_BUSY_SECONDS", "30")


def raw(home):
    return closing(apsw.Connection(str(home / "keptwell.db")))


def test_four_writers_one_killed_lose_nothing_that_was_acknowledged(home, repo):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, name, repo], stdout=subprocess.PIPE, text=True)
        for name in "wxyz"
    ]
    acknowledged = [writers[0].stdout.readline().strip() for _ in range(50)]
    writers[0].kill()
    for writer in writers:
        with writer:
            acknowledged += writer.stdout.read().split()
    assert [writer.returncode for writer in writers[1:]] == [0, 0, 0]
    with Memory.open(home, cwd=repo) as memory:
        assert set(acknowledged) <= {record.uid for record in memory.recent(1000)}
        assert len(set(acknowledged)) == len(acknowledged) >= 650
        assert memory.context.db.check() == []
    assert (home / "keptwell.db").stat().st_size < 3_000_000


def test_under_a_held_lock_reads_work_and_a_save_waits_or_fails_clearly(home, repo, monkeypatch):
    with Memory.open(home, cwd=repo) as patient, raw(home) as holder:
        saved = patient.remember("The walrus sleeps")
        holder.execute("BEGIN IMMEDIATE")
        waiting = threading.Thread(target=patient.remember, args=["The otter swims"])
        waiting.start()
        monkeypatch.setenv("KEPTWELL_BUSY_SECONDS", "0.05")
        with Memory.open(home, cwd=repo, session="s") as hasty:
            hasty.mark_used([hasty.get(saved.id)])
            assert hasty.search("walrus") and "walrus" in hasty.prime()
            with pytest.raises(StoreBusy, match="locked by another process"):
                hasty.remember("The heron waits")
            holder.execute("COMMIT")
            waiting.join()
            assert hasty.search("otter") and hasty.count() == 2


def test_a_rolled_back_row_leaves_no_trace_in_search(home, repo):
    with Memory.open(home, cwd=repo) as memory:
        with pytest.raises(RuntimeError), memory.context.db.transaction():
            memory.using(project="other").remember_all(["The otter swims", "The heron waits"])
            raise RuntimeError
        saved = memory.remember("The walrus sleeps")
        assert [hit.id for hit in memory.search("walrus")] == [saved.id]


def test_a_store_from_a_later_release_is_left_alone(home):
    with Memory.open(home) as running:
        with raw(home) as newer:
            newer.pragma("user_version", migrations.latest() + 1)
        for attempt in (lambda: running.remember("The walrus sleeps"), lambda: Memory.open(home)):
            with pytest.raises(KeptwellError, match="Upgrade Keptwell"):
                attempt()
        assert running.count() == 0


@pytest.mark.parametrize("works", [True, False])
def test_a_migration_backs_up_first_and_is_all_or_nothing(home, tmp_path, monkeypatch, works):
    with Memory.open(home) as memory:
        saved = memory.remember("The walrus sleeps")
    (script := tmp_path / "next.sql").write_text(
        "CREATE TABLE later (id {id});" + ("" if works else "DELETE FROM memories; SELEC")
    )
    scripts = migrations.scripts() | {migrations.latest() + 1: script}
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "scripts", lambda: scripts)
        if works:
            Memory.open(home).close()
        else:
            with pytest.raises(KeptwellError):
                Memory.open(home)
    with raw(home) as db:
        assert db.table_exists(None, "later") is works
        assert db.execute("SELECT uid FROM memories").fetchall() == [(saved.uid,)]
    assert len(list((home / "backups").glob("*.db"))) == 1


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: b"not a database" * 100, lambda data: data[:100] + b"\xff" * 8000]
)
def test_a_damaged_store_is_an_error_and_never_an_empty_one(home, damage):
    with Memory.open(home) as memory:
        memory.remember("The walrus sleeps")
    path = home / "keptwell.db"
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(KeptwellError, match="backups folder"), Memory.open(home) as memory:
        memory.recent()
    assert path.read_bytes() == damaged


@pytest.mark.parametrize(
    ("pragma", "message"), [("max_page_count = 1", "disk is full"), ("query_only = ON", "read-only")]
)
def test_a_store_that_cannot_be_written_says_why_and_keeps_what_it_has(home, repo, pragma, message):
    with Memory.open(home, cwd=repo) as memory:
        memory.remember("The walrus sleeps")
        with memory.context.db.connection() as connection:
            connection.execute(f"PRAGMA {pragma}").fetchall()
            with pytest.raises(KeptwellError, match=message):
                memory.remember("long " * 6000)
            assert [hit.text for hit in memory.search("walrus")] == ["The walrus sleeps"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_the_home_is_private(home):
    Memory.open(home).close()
    assert [path.stat().st_mode & 0o777 for path in (home, home / "keptwell.db")] == [0o700, 0o600]


def test_a_home_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(KeptwellError, match="KEPTWELL_HOME"):
        Memory.open(tmp_path / "file" / "home")
