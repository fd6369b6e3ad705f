import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from keptwell.errors import StoreError
from keptwell.store import migrations, sessions

BACKUPS = "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'keptwell_backup%'"


@pytest.fixture
def next_release(monkeypatch, tmp_path):
    def release(script):
        (tmp_path / "next.sql").write_text(script)
        scripts = migrations.scripts() | {migrations.latest() + 1: tmp_path / "next.sql"}
        monkeypatch.setattr(migrations, "scripts", lambda: scripts)

    return release


def test_an_empty_database_is_set_up_once_by_whoever_comes_first(databases, machine):
    with ThreadPoolExecutor(3) as pool:
        opened = list(pool.map(machine, [databases.create(empty=True)] * 3))
    assert [memory.remember("We use pnpm").action for memory in opened] == ["added", "merged", "merged"]
    assert opened[0].search("pnpm")[0].origin == "user"


def test_a_database_without_an_encoding_keeps_any_script(databases, machine):
    memory = machine(databases.create(empty=True, options="ENCODING 'SQL_ASCII' LOCALE 'C'"))
    memory.remember("我们的数据库使用主从复制")
    assert memory.search("数据库")[0].text == "我们的数据库使用主从复制"


def test_an_unfit_database_is_left_as_it_was(databases, machine, plain):
    taken = databases.create(empty=True)
    plain(taken).execute("CREATE TABLE jobs (title TEXT)")
    with pytest.raises(StoreError, match="empty database or schema"):
        machine(taken)
    assert plain(taken).execute("SELECT to_regclass('memories')").fetchone() == (None,)
    with pytest.raises(StoreError, match="UTF8"):
        machine(databases.create(empty=True, options="ENCODING 'LATIN1' LOCALE 'C'"))
    owner = databases.name("owner")
    databases.server.execute(f"CREATE ROLE {owner} LOGIN PASSWORD 'pw'")
    own = databases.create(empty=True, options=f"OWNER {owner}")
    with pytest.raises(StoreError, match="CREATE EXTENSION vector"):
        machine(databases.url(own.rpartition("/")[2], owner, "pw"))


def test_the_administrator_upgrades_after_a_backup_that_only_they_can_read(ana, url, machine, plain, next_release):
    ana.memory.remember("We use pnpm")
    next_release("CREATE TABLE wishes (owner TEXT NOT NULL);\nUPDATE memories SET text = 'changed';")
    with pytest.raises(StoreError, match="Ask its administrator to upgrade"):
        machine(ana.url)
    machine(url)
    [(backup,)] = plain(url).execute(BACKUPS).fetchall()
    assert plain(url).execute(f"SELECT text FROM {backup}.memories").fetchall() == [("We use pnpm",)]
    with pytest.raises(Exception, match="permission denied"):
        ana.sql(f"SELECT text FROM {backup}.memories")
    assert ana.sql("INSERT INTO wishes VALUES (session_user)") == 1
    assert any(backup in place for place in machine(ana.url).context.db.scrub())


def test_the_documented_restore_brings_the_backup_back(url, machine, plain, next_release, monkeypatch):
    memory = machine(url)
    memory.update(memory.remember("We use npm").id, "We use pnpm")
    scripts = migrations.scripts
    next_release("UPDATE memories SET text = 'changed'; ALTER TABLE memories ADD mood TEXT;")
    machine(url)
    monkeypatch.setattr(migrations, "scripts", scripts)
    [(backup,)] = plain(url).execute(BACKUPS).fetchall()
    plain(url).execute("CREATE SCHEMA restored")
    restored = machine(f"{url}?options=-csearch_path%3Drestored")
    page = (Path(__file__).parents[3] / "docs/reference/teams.md").read_text(encoding="utf-8")
    plain(url).execute(re.search(r"SELECT keptwell_backup_\w+(\.restore.*;)", page).expand(rf"SELECT {backup}\1"))
    assert [each.text for each in restored.lineage(restored.search("pnpm")[0].id)] == ["We use npm", "We use pnpm"]
    assert restored.remember("We deploy on Tuesdays").id == 3


def test_two_stores_in_one_database_keep_their_own_rows_and_indexes(url, machine, plain, embedding_model):
    plain(url).execute('CREATE SCHEMA "Second store"')
    stores = []
    for address in (url, f"{url}?options=-csearch_path%3D%22Second%5C%20store%22"):
        stores.append(machine(address, recall_mode="hybrid"))
        assert stores[-1].remember("We use pnpm").action == "added"
    indexes = "SELECT schemaname, count(*) FROM pg_indexes WHERE indexdef ~ 'USING (gin|hnsw)' GROUP BY 1"
    assert dict(plain(url).execute(indexes).fetchall()) == {"public": 2, "Second store": 2}


def test_a_failed_upgrade_changes_nothing(url, machine, plain, next_release):
    machine(url).remember("We use pnpm")
    next_release("DELETE FROM memories; SELECT 1 / 0;")
    with pytest.raises(StoreError):
        machine(url)
    assert plain(url).execute("SELECT count(*) FROM memories").fetchone() == (1,)


def test_the_check_names_what_was_dropped_and_repairs_clear_it(team, url, machine, plain):
    memory = machine(url)
    memory.remember("We use pnpm")
    plain(url).execute("DROP INDEX memories_keywords; ALTER TABLE citations DISABLE ROW LEVEL SECURITY")
    [index, security] = memory.context.db.check()
    assert "keptwell reindex" in index and "citations" in security
    assert memory.search("pnpm")
    memory.context.index.rebuild()
    team.set_up()
    assert memory.context.db.check() == []


def test_a_swallowed_failure_is_not_taken_for_a_commit(url, machine):
    db = machine(url).context.db
    with pytest.raises(StoreError, match="nothing was saved"), db.transaction():
        sessions.register_workspace(db, "lost")
        with suppress(StoreError):
            db.rows("SELECT 1 / 0")
