import pytest

from keptwell import KeptwellError, Memory, Turn
from keptwell.facts import write
from keptwell.records import Citation, Draft
from keptwell.store.sqlite.backup import back_up


def on_disk(home, word):
    return [path.name for path in home.rglob("*") if path.is_file() and word.encode() in path.read_bytes().lower()]


@pytest.fixture
def local(home, repo, embedding_model):
    with Memory.open(home, cwd=repo) as memory:
        yield memory


def test_a_secret_never_reaches_the_disk(local, home):
    key = "sk-" + "ant-api03-" + "zq7" * 20
    saved = local.remember(f"The key is {key} <private>wombatine</private> in src/a.py", tags=[key])
    local.add_turns("talk", [Turn("user", f"export KEY={key}")])
    assert saved.redacted and "src/a.py" in saved.text
    assert on_disk(home, "zq7zq7") == on_disk(home, "wombatine") == []


def test_purge_erases_the_bytes_from_the_store_its_log_and_its_backups(local, home):
    local.remember_all([f"Filler number {number} about shelf {number * 7}" for number in range(30)])
    [cited, _] = local.add_turns(
        "talk", [Turn("user", "Hi. Zanzibarqx is my codeword. Bye."), Turn("bot", "THE codeword is zanzibarqx")]
    )
    fact = write.save(local.context, Draft(text="The codeword is Zanzibarqx", cites=Citation(cited, 4, 30)))
    local.context.enqueue("facts.unknown", {"text": fact.text})
    back_up(local.context.db)
    with Memory.open(home) as idle_reader:
        assert idle_reader.search("zanzibarqx", scope="global")
        gone = local.forget(fact.id, purge=True)
        assert on_disk(home, "zanzibarqx") == []
        assert idle_reader.search("zanzibarqx", scope="global") == []
    assert any("transcripts" in place for place in gone.beyond_reach)
    assert local.get(cited).text.replace("█", "") == "Hi. . Bye."
    assert local.context.db.check() == []
    with pytest.raises(KeptwellError, match="not found"):
        local.restore(fact.id)


def test_purging_a_middle_version_keeps_the_lineage_whole(memory):
    first = memory.remember("The mascot is an otter")
    second = memory.update(first.id, "The mascot is a heron")
    third = memory.update(second.id, "The mascot is a lynx")
    memory.forget(second.id, purge=True)
    assert [each.id for each in memory.lineage(first.id)] == [first.id, third.id]


def test_purge_takes_the_ended_copies_of_a_fact_with_it(local, home):
    local.forget(local.remember("The codeword is Zanzibarqx").id)
    again = local.remember("The codeword is Zanzibarqx")
    local.data.backup()
    local.forget(again.id, purge=True)
    assert on_disk(home, "zanzibarqx") == []


def test_purge_names_the_facts_that_still_hold_the_words(memory):
    [turn] = memory.add_turns("talk", [Turn("user", "My codeword is Zanzibarqx")])
    drawn = write.save(memory.context, Draft(text="The codeword is Zanzibarqx", cites=Citation(turn, 0, 25)))
    elsewhere = memory.remember("Mind that the codeword is Zanzibarqx", pod="global")
    assert memory.forget(turn, purge=True).beyond_reach[0].endswith(f"came from it: {drawn.id}")
    assert memory.forget(drawn.id, purge=True).beyond_reach[0].endswith(f"came from it: {elsewhere.id}")


def test_purging_a_common_word_leaves_other_texts_whole(memory):
    answer, other = memory.add_turns("talk", [Turn("Ana", "No."), Turn("Bo", "There is no cache")])
    memory.forget(answer, purge=True)
    assert [each.text for each in memory.around(other)] == ["There is no cache"]


@pytest.mark.sqlite_only
def test_erasing_one_projects_notes_leaves_anothers_in_every_index(memory):
    def notes(project, count):
        drafts = [Draft(form="note", text=f"Walrus note {number}") for number in range(count)]
        return write.append(memory.using(project=project).context, drafts)

    doomed, kept = notes("a", 150), notes("b", 5)
    memory.wait()
    for each in doomed:
        memory.forget(each, purge=True)
    for empty in ("", " ", None, []):
        with pytest.raises(KeptwellError, match="not a memory id"):
            memory.forget(empty)
    assert sorted(hit.id for hit in memory.search("walrus", 200, scope="global")) == kept
    assert sorted(hit.id for hit in memory.neighbors(kept[0], 200)) == kept[1:]
    assert memory.count(scope="global", history=True) == memory.context.db.value("SELECT count(*) FROM vectors") == 5
