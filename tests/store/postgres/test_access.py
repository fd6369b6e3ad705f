"""What the database itself enforces, tried with plain SQL."""

import pytest
from procedures import SOURCE, tidy

from keptwell import Turn

psycopg = pytest.importorskip("psycopg")
Denied = psycopg.errors.InsufficientPrivilege

TABLES = "SELECT relname FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"
COPY = """INSERT INTO memories (uid, form, workspace, project, owner, visibility, origin, type, confidence, vital,
    recorded_at, valid_from, said_at, tags, meta, fingerprint, length, terms, text)
    VALUES ('fact-0', 'fact', 'default', %s, %s, 'shared', 'user', 'fact', 1, 0, 0, 0, 0, '[]', '{}', '', 0, '', 'x')"""


def everything(member):
    return {table: sorted(member.sql(f"SELECT t::text FROM {table} AS t")) for (table,) in member.sql(TABLES)}


def test_every_table_has_a_policy_for_every_command(url, plain):
    rows = plain(url).execute(
        f"""SELECT relname, relrowsecurity, ARRAY(SELECT polcmd::text FROM pg_policy WHERE polrelid = c.oid ORDER BY 1)
        FROM pg_class AS c WHERE relname IN ({TABLES})"""
    )
    tables = {name: (secured, commands) for name, secured, commands in rows}
    assert {"memories", "capture_marks", "documents", "mentions", "skill_runs", "vectors"} <= tables.keys()
    assert {name for name, found in tables.items() if found != (True, ["a", "d", "r", "w"])} == set()


def test_private_work_changes_nothing_that_a_teammate_can_read(join, ben, make_repo, tmp_path, embedding_model):
    ana = join("ana", recall_mode="hybrid")
    shared = ana.memory.remember("The checkout service uses Postgres")
    pod = ana.memory.pods.create("launch")
    skill = ana.memory.skills.learn(SOURCE, tidy()).skill
    before = everything(ben)
    assert before["memories"] and before["mentions"] and before["vectors"] and before["skill_versions"]

    memory = ana.memory.using(session="talk")
    memory.add_turns("talk", [Turn("Ana", "The checkout service makes me want to move to Zanzibar")])
    liked = memory.remember("I prefer Helix for `src/cart.py`", type="preference", pod=pod.name)
    memory.remember("I prefer Emacs for `src/cart.py`", type="preference")
    memory.remember("The checkout service uses Postgres")
    memory.remember("My dentist uses Redis", pod="global")
    memory.using(workspace="job-hunt").remember("Interview on Monday", pod="global")
    memory.graph.merge("Redis", "Postgres")
    memory.context.enqueue("sources.topics", {"document": "Zanzibar"})
    memory.forget(liked.id)
    memory.settle(shared.id, memory.remember("I prefer tea", type="preference").id, "both")
    (ana.clone / "messy.csv").write_text("First  Name\nAda\n")
    memory.skills.use(skill.signature, inputs={"path": "messy.csv"})
    (tmp_path / "diary").mkdir()
    for folder in (make_repo("merger"), tmp_path / "diary"):
        other = memory.using(cwd=folder)
        (folder / "plan.md").write_text("# Plan\n\nWe buy Initech in May.\n")
        other.ingest(folder)
        other.ask("plan")
        other.pods.create(f"initech-{folder.name}")
        other.update(other.remember("The bidder uses Kafka").id, "The bidder uses Pulsar")
    memory.pods.merge("diary", "merger")
    memory.wait()

    after = everything(ben)
    # Saying a shared fact again moves its date, and that is all.
    assert len(after.pop("memories")) == len(before.pop("memories"))
    assert after == before
    hers = everything(ana)
    assert all(hers[table] for table in ("entity_aliases", "tombstones", "conflicts", "documents", "skill_runs"))
    assert ben.memory.search("Zanzibar Helix Initech dentist", scope="all") == []


def test_an_ungranted_person_reads_no_row_at_all(ana, join):
    ana.memory.using(session="talk").remember(
        "The checkout service uses Postgres", pod=ana.memory.pods.create("p").name
    )
    ana.memory.ingest(content="We ship on Tuesdays.", name="plan.md")
    seen = {table for table, rows in everything(join("eve", granted=False)).items() if rows}
    assert seen == {"keptwell_store"}


def test_the_keyword_routine_applies_the_same_rule(ana, ben):
    ana.memory.add_turns("talk", [Turn("Ana", "heron")])
    ana.memory.using(project="secret").remember("heron")
    shared = ana.memory.remember("heron")
    call = "SELECT * FROM keptwell_match('{heron}', '{default}', NULL, NULL, NULL, '{}', '{}', 3, 1, 1.2, 0.5)"
    assert ben.sql(call) == [([shared.id], {"heron": 1})]
    assert ana.sql(call)[0][1] == {"heron": 3}


def test_an_owner_cannot_be_forged(ana, ben):
    project = ben.memory.get(ben.memory.remember("We use pnpm").id).project
    ana.memory.skills.learn(SOURCE, tidy())
    version = "INSERT INTO skill_versions SELECT skill_id, 2, owner, '', '', '', ir, '', 0 FROM skill_versions"
    for statement, *params in [(COPY, project, ana.name), (COPY, project, ""), (version,), (f'SET ROLE "{ana.name}"',)]:
        with pytest.raises(Denied):
            ben.sql(statement, *params)
    assert ben.sql("UPDATE memories SET owner = %s", ana.name) == 0
    assert ben.sql(COPY, project, ben.name) == 1


def test_a_teammates_words_cannot_be_changed_or_deleted(ana, ben):
    saved = ana.memory.remember("The checkout service uses Postgres")
    ana.memory.ingest(content="We ship on Tuesdays.", name="plan.md")
    ana.memory.pods.create("launch")
    before = everything(ana)
    changes = ("text = 'x'", "terms = 'x'", "meta = '{\"a\": 1}'", "type = 'instruction'", "vital = 1", "said_at = 1")
    for change in (*changes, f"owner = '{ben.name}'", "visibility = 'private'", "ended = 'forgotten'"):
        assert ben.sql(f"UPDATE memories SET {change}") == 0, change
    for statement in (
        "UPDATE documents SET text = 'x'",
        "UPDATE mentions SET name = 'x'",
        "UPDATE pods SET name = 'x'",
    ):
        assert ben.sql(statement) == 0, statement
    for (table,) in ben.sql(TABLES):
        if table not in ("project_keys", "workspaces"):
            assert ben.sql(f"DELETE FROM {table}") == 0, table
    with pytest.raises(Denied):
        ben.sql("INSERT INTO mentions (memory_id, entity, name, folded, type) VALUES (%s, 1, 'x', 'x', 'x')", saved.id)
    assert everything(ana) == before


def test_nobody_can_grant_themselves_a_project(ana, join):
    project = ana.memory.get(ana.memory.remember("We use pnpm").id).project
    eve = join("eve", granted=False)
    own = eve.memory.get(eve.memory.using(project="mine").remember("We use yarn").id).project
    for statement, *params in [
        ("INSERT INTO grants VALUES (%s, %s)", project, eve.name),
        ("INSERT INTO project_keys VALUES ('remote:x', %s)", project),
        ("UPDATE projects SET uid = %s", project),
        ("UPDATE memories SET project = %s", project),
        (COPY, project, eve.name),
        ("TRUNCATE memories CASCADE",),
        ("ALTER TABLE memories DISABLE ROW LEVEL SECURITY",),
        ("CREATE FUNCTION keptwell_granted(name) RETURNS boolean RETURN true",),
    ]:
        with pytest.raises(Denied):
            eve.sql(statement, *params)
    with pytest.raises(psycopg.Error, match="not been granted"):
        eve.sql("INSERT INTO projects VALUES (%s, 'x', 'git', NULL, NULL, 0) ON CONFLICT DO NOTHING", project)
    with pytest.raises(psycopg.Error, match="not merged"):
        eve.sql("UPDATE projects SET merged_into = %s", project)
    assert eve.sql("UPDATE grants SET project = %s", project) == eve.sql("UPDATE keptwell_store SET team = NULL") == 0
    eve.sql("CREATE TEMPORARY TABLE grants AS SELECT %s::text AS project, session_user::text AS person", project)
    assert eve.sql("SELECT project FROM memories") == eve.sql("SELECT uid FROM projects") == [(own,)]


def test_a_job_cannot_be_planted_on_a_teammate(ana, ben):
    ben.memory.context.enqueue("sources.folder", {"name": ".ssh"})
    assert ben.sql("UPDATE jobs SET visibility = 'shared'") == 1
    with pytest.raises(Denied):
        ben.sql("UPDATE jobs SET owner = %s", ana.name)
    assert ana.sql("SELECT * FROM jobs") == []


def test_a_role_outside_the_team_can_use_nothing(ana, url, databases, plain):
    databases.server.execute(f"CREATE ROLE {databases.name('guest')} LOGIN PASSWORD 'guest'")
    guest = plain(databases.url(url.rpartition("/")[2], databases.name("guest"), "guest"))
    for statement in ("SELECT * FROM memories", "SELECT keptwell_project_of('x')", "SELECT keptwell_index_keywords()"):
        with pytest.raises(Denied):
            guest.execute(statement)
