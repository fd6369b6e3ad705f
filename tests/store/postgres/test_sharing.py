"""On a team store, what was captured is its owner's until they share it."""

import pytest
from conversations import ClaudeLog
from typer.testing import CliRunner

from keptwell import Memory, Turn, cli
from keptwell.errors import InvalidInput, Refused
from keptwell.facts import write
from keptwell.mcp.tools.memories import update_memory
from keptwell.records import Citation, Draft

BONUS = "The on-call bonus for the lead is 900 euros a month."


def capture(member, text, **more):
    return write.save(member.memory.using(agent="codex").context, Draft(text=text, cites=Citation(), **more))


def readable(member):
    return sorted(text for (text,) in member.sql("SELECT text FROM memories"))


def current(member):
    return sorted(each.text for each in member.memory.recent())


@pytest.fixture
def command(ana, monkeypatch):
    monkeypatch.setenv("KEPTWELL_DATABASE_URL", ana.url)
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")
    monkeypatch.chdir(ana.clone)
    return lambda *words, **more: (
        CliRunner().invoke(cli.build(), list(map(str, words)), catch_exceptions=False, **more).output
    )


@pytest.mark.parametrize("how", ["command", "all", "tool", "remember"])
def test_a_captured_fact_is_private_until_one_step_shares_it(ana, ben, command, how):
    saved = capture(ana, BONUS)
    capture(ana, "I prefer dark mode")
    assert readable(ben) == [] and ana.memory.status().unshared == 1
    assert "keptwell team share" in command("status") and BONUS in command("team", "share")
    assert readable(ben) == []
    if how == "remember":
        assert ana.memory.using(agent="codex").remember(BONUS).id == saved.id
    elif how == "tool":
        update_memory(ana.memory, {"id": str(saved.id), "content": BONUS, "share": True})
    else:
        command("team", "share", saved.id if how == "command" else "--all")
    assert readable(ben) == [BONUS] and ana.memory.status().unshared == 0
    assert ana.memory.sharing.shared_unasked() == []
    command("team", "unshare", saved.id)
    assert readable(ben) == []


def test_nothing_of_a_conversation_reaches_a_teammate(join, ben, tmp_path):
    ana = join("ana", capture="all")
    log = ClaudeLog(tmp_path / "logs", ana.clone).user("We decided to pay the lead 900 euros a month for on-call.")
    log.assistant("Noted.").user("Add the bonus to payroll.py")
    ana.memory.capture.backfill(log.edit(ana.clone / "payroll.py").assistant("Added the bonus.").path)
    assert {each.form for each in ana.memory.recent()} == {"turn", "fact", "episode"}
    tables = ("memories", "episodes", "episode_files", "mentions", "citations", "sessions")
    assert [table for table in tables if ben.sql(f"SELECT * FROM {table}")] == []
    ana.memory.sharing.share(ana.memory.history()[0].id)
    assert len(ben.memory.history(file="payroll.py")) == 1


def test_only_a_deliberate_save_is_shared_at_once(ana, ben, tmp_path):
    capture(ana, "The build fails without libpq", origin="assistant")
    (tmp_path / "memory.md").write_text("- The auditor is Ines\n")
    (tmp_path / "mine.md").write_text("- The vault is in Ghent\n")
    ana.memory.data.load(tmp_path / "memory.md")
    ana.memory.data.load(tmp_path / "mine.md", trust=True)
    ana.memory.update(capture(ana, BONUS).id, "The on-call bonus for the lead is 950 euros a month.")
    ana.memory.using(agent="codex").remember("The canteen is shut", supersedes=capture(ana, "Lunch is soup").id)
    ana.memory.using(agent="codex").remember("We use pnpm")
    assert readable(ben) == ["We use pnpm"]


def test_a_private_correction_ends_a_shared_fact_only_for_its_owner(ana, ben):
    old = ana.memory.remember("We use npm")
    new = capture(ana, "We switched from npm to pnpm")
    assert new.replaced == [old.id] and (current(ana), current(ben)) == ([new.text], [old.text])
    assert ben.sql("SELECT * FROM pending_endings") == []
    edit = ana.memory.update(new.id, "We switched from npm to bun")
    ana.memory.sharing.share(edit.id)
    assert current(ana) == current(ben) == [edit.text] and new.text not in readable(ben)


def test_sharing_meets_what_teammates_saved_meanwhile(ana, ben):
    same, other = capture(ana, "Releases go out on Monday"), capture(ana, "We use npm")
    ben.memory.remember_all(["Releases go out on Monday", "We switched from npm to pnpm"])
    ana.memory.sharing.share([same.id, other.id])
    assert current(ben).count(same.text) == 1 and [each.older.id for each in ben.memory.conflicts()] == [other.id]


def test_a_shared_fact_of_a_branch_waits_for_the_merge_for_teammates_too(ana, ben, git):
    ana.memory.remember("We use Express")
    git(ana.clone, "switch", "-qc", "spike")
    (ana.clone / "server.js").write_text("fastify()\n")
    git(ana.clone, "add", ".")
    git(ana.clone, "commit", "-qm", "Use Fastify")
    new = ana.memory.remember("We switched from Express to Fastify")
    assert current(ben) == ["We use Express"]
    git(ben.clone, "pull", "-q", ana.clone, "spike")
    assert current(ben) == [new.text]


def test_what_cannot_be_shared_is_refused_whole(ana, ben):
    saved, theirs = capture(ana, BONUS), ben.memory.remember("We use pnpm")
    [turn] = ana.memory.add_turns("talk", [Turn("Ana", "hello")])
    everywhere = ana.memory.remember("Mondays are for planning", pod="global")
    for other, error in ((turn, InvalidInput), (everywhere.id, InvalidInput), (theirs.id, Refused)):
        with pytest.raises(error):
            ana.memory.sharing.share([saved.id, other])
    assert readable(ben) == ["We use pnpm"]


def test_what_an_earlier_release_shared_is_listed_and_taken_back(ana, ben, command):
    capture(ana, BONUS, visibility="shared")
    ana.memory.forget(capture(ana, "The auditor is Ines", visibility="shared").id)
    ana.memory.using(agent="codex").remember("We use pnpm")
    capture(ana, "We use pnpm")
    listed = command("team", "unshare", input="n\n")
    assert BONUS in listed and "Ines" in listed and "pnpm" not in listed and len(readable(ben)) == 3
    command("team", "unshare", "--yes")
    assert readable(ben) == ["We use pnpm"] and BONUS in current(ana)
    assert ben.sql("SELECT * FROM tombstones") == []


def test_what_an_earlier_release_captured_is_imported_as_private(ana, ben, tmp_path, keywords_only):
    with Memory.open(tmp_path / "laptop", cwd=ana.clone) as laptop:
        write.save(laptop.using(agent="codex").context, Draft(text=BONUS, cites=Citation(), visibility="shared"))
        laptop.remember("We use pnpm")
        laptop.data.export(tmp_path / "all.jsonl")
    ana.memory.data.load(tmp_path / "all.jsonl")
    assert readable(ben) == ["We use pnpm"]
