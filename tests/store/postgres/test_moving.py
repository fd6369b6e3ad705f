"""Export, import, backup and reindex on a store that several people use."""

import pytest

from keptwell import Turn
from keptwell.errors import InvalidInput
from keptwell.recall import render


@pytest.fixture
def file(tmp_path):
    return tmp_path / "export.jsonl"


def work(member):
    memory = member.memory
    saved = memory.remember("The checkout service uses Postgres in `src/cart.py`")
    memory.pods.attach(memory.pods.create("launch").uid, [saved.id])
    memory.update(memory.remember("We use npm").id, "We use pnpm")
    memory.add_turns("talk", [Turn("Ana", "I am moving to Zanzibar")])
    (member.clone / "plan.md").write_text("The gateway uses Redis for sessions.")
    memory.ingest(member.clone)
    memory.wait()


def test_an_export_holds_a_teammates_shared_rows_under_their_name_and_no_more(ana, ben, machine, file):
    work(ana)
    ben.memory.data.export(file)
    assert "Zanzibar" not in file.read_text("utf-8") and str(ana.clone) not in file.read_text("utf-8")
    alone = machine("", ben.clone)
    alone.data.load(file)
    [hit] = alone.search("pnpm")
    assert (render.attribution(hit), len(alone.lineage(hit.id))) == (f"from teammate {ana.name}", 2)


def test_a_backup_goes_back_into_the_team_store_and_adds_nothing(ana, ben):
    work(ana)
    ben.memory.remember("We deploy on Tuesdays")
    before = ana.sql("SELECT * FROM memories ORDER BY id")
    added = ben.memory.data.load(ben.memory.data.backup()).added
    assert added.keys() <= {"tombstone"}
    assert ana.sql("SELECT * FROM memories ORDER BY id") == before


def test_a_store_of_ones_own_joins_the_teams_project_once_it_is_granted(ben, join, team, machine, git, file):
    ben.memory.remember("We deploy on Tuesdays")
    ana = join("ana", granted=False)
    # She began before the repository had a remote, so her store knows it under another id.
    git(ana.clone, "remote", "remove", "origin")
    alone = machine("", ana.clone)
    alone.remember("We use pnpm")
    git(ana.clone, "remote", "add", "origin", "https://example.com/acme/shop")
    alone.remember("I prefer dark mode", type="preference")
    alone.add_turns("talk", [Turn("Ana", "I am moving to Zanzibar")])
    assert alone.project.uid != ben.memory.project.uid
    alone.data.export(file)

    with pytest.raises(InvalidInput, match=f"line 2: .*team grant {ana.name} {ben.memory.project.uid}"):
        ana.memory.data.load(file)
    team.grant(ana.name, ben.memory.project.uid)
    assert ana.memory.data.load(file).added["memory"] == 3
    assert ana.memory.data.load(file).added == {}
    assert {each.text for each in ben.memory.recent()} == {"We deploy on Tuesdays", "We use pnpm"}
    assert ana.memory.using(cwd=ana.clone).count() == 4


def test_two_peoples_projects_of_one_name_stay_their_own(ana, ben, machine, file):
    for person in (ana, ben):
        alone = machine("").using(project="ideas")
        alone.remember(f"Build a kite for {person.name}")
        alone.data.export(file)
        person.memory.data.load(file)
        assert person.memory.data.load(file).added == {}
    for person in (ana, ben):
        assert [each.text for each in person.memory.recent(project="ideas")] == [f"Build a kite for {person.name}"]


def test_an_author_that_a_file_claims_is_shown_with_who_imported_it(ana, ben, machine, file):
    alone = machine("", ben.clone)
    alone.remember("We use pnpm")
    alone.data.export(file)
    file.write_text(file.read_text("utf-8").replace('"meta":{}', '"meta":{"author":"zoe"}'), "utf-8")
    ben.memory.data.load(file)
    assert render.attribution(ana.memory.search("pnpm")[0]) == f"from teammate zoe, imported by {ben.name}"


def test_a_member_reindexes_without_disturbing_a_teammate(join, embedding_model):
    ana, ben = (join(name, recall_mode="hybrid") for name in ("ana", "ben"))
    work(ana)
    ben.memory.remember("We deploy on Tuesdays")
    assert ben.memory.data.reindex().memories == ben.sql("SELECT count(*) FROM memories")[0][0]
    for person in (ana, ben):
        assert person.memory.search("package manager?")[0].text == "We use pnpm"
        assert person.memory.status().unembedded == 0
    assert ana.memory.search("Zanzibar") and ana.memory.graph.query("checkout service")


def test_an_import_into_a_small_store_does_not_scan_it_for_each_row(ana, url, plain, machine, file):
    alone = machine("", ana.clone)
    alone.add_turns("talk", [Turn("Ana", f"Step {number}") for number in range(50)])
    alone.data.export(file)
    ana.memory.remember("We use pnpm")
    plain(url).execute("VACUUM ANALYZE")
    db, scans = ana.memory.context.db, "SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relname = 'memories'"
    with db.transaction():
        before = db.value(scans)
        assert ana.memory.data.load(file).added["memory"] == 50
        assert db.value(scans) == before
