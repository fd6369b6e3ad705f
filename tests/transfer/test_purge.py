import pytest
from conversations import ClaudeLog

from keptwell import KeptwellError, Memory, Turn
from keptwell.facts import write
from keptwell.records import Citation, Draft
from keptwell.store.sqlite.database import back_up
from keptwell.transfer import purge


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


def test_a_purge_takes_every_version_and_its_entities(memory, home):
    first = memory.remember("Zanzibarqx owns the billing service")
    second = memory.update(first.id, "Wombatine owns the billing service")
    third = memory.update(second.id, "Quokkaly owns the billing service")
    memory.data.backup()
    assert memory.forget(second.id, purge=True).erased == [first.id, second.id, third.id]
    assert memory.count(history=True) == memory.context.db.value("SELECT count(*) FROM mentions") == 0
    assert on_disk(home, "zanzibarqx") == on_disk(home, "wombatine") == on_disk(home, "quokkaly") == []


@pytest.mark.parametrize("rest", ["", "\n## Offices\n\n" + "The lease of the northern office runs for years. " * 40])
@pytest.mark.parametrize("name", ["plan.md", None])
def test_purging_a_chunk_erases_the_title_that_it_gave(memory, home, repo, name, rest):
    text = "# Layoffs at Zanzibarqx\n\n" + "We decided to close the wombatine plant in spring. " * 30 + "\n" + rest
    (repo / "plan.md").write_text(text)
    memory.ingest(name, **({} if name else {"content": text}))
    memory.wait()
    memory.data.backup()
    for chunk in memory.recent(form="chunk"):
        if "wombatine" in chunk.text or "Layoffs" in chunk.text:
            memory.forget(chunk.id, purge=True)
    for again in (False, True) if name else (False,):
        if again:
            (repo / name).write_text(f"{text}\n## Later\n\nA line more.\n")
            memory.ingest(name)
            memory.wait()
        memory.data.export(home.parent / "now.jsonl")
        for word in ("layoffs", "zanzibarqx", "wombatine"):
            assert on_disk(home.parent, word) == []
    assert bool(memory.search("lease of the northern office")) == bool(rest)


def test_a_purge_names_the_exports_and_backups_that_it_cannot_rewrite(memory, home, tmp_path):
    memory.data.export(tmp_path / "before.jsonl")
    saved = memory.remember("The codeword is Zanzibarqx")
    for name in ("after.jsonl", "after.md", "moved.jsonl"):
        memory.data.export(tmp_path / name)
    (tmp_path / "moved.jsonl").unlink()
    backup = memory.data.backup()
    backup.with_suffix(".zip").write_bytes(backup.read_bytes())
    backup.with_stem("damaged").write_bytes(backup.read_bytes()[100:])
    places = "\n".join(memory.forget(saved.id, purge=True).beyond_reach)
    assert all(name in places for name in (*on_disk(home, "zanzibarqx"), "after.jsonl", "after.md", ".zip"))
    assert "moved.jsonl, if it was moved" in places and "before.jsonl" not in places and str(backup) not in places


def test_all_that_a_session_said_is_purged_at_once_and_the_rest_is_spared(memory, home):
    earlier = memory.remember("We use npm")
    said = [f"Remember that shelf {n} of the cellar holds the wombatine{n} jars" for n in range(30)]
    ids = memory.add_turns("talk", [Turn("user", text) for text in ("run the tests", *said)])
    kept = memory.add_turns("other", [Turn("user", "now run the tests"), Turn("user", f"Hi. {said[3]}")])
    fact = memory.using(session="talk").remember("We switched from npm to Zanzibarqx")
    memory.update(fact.id, "We switched from npm to Zanzibarqx 2")
    purge.purge(memory.context, [memory.get(each) for each in (*ids, fact.id)], earlier=False)
    assert on_disk(home, "wombatine") == on_disk(home, "zanzibarqx") == []
    assert [memory.get(each).text.strip("█") for each in (earlier.id, *kept)] == [
        earlier.text,
        "now run the tests",
        "Hi. ",
    ]


def test_a_long_session_leaves_no_bytes_in_the_keyword_index(keywords_only, home, repo):
    with Memory.open(home, cwd=repo) as memory:
        said = [f"The codeword of door {number} is zanzibarqx{number} since last week" for number in range(150)]
        memory.add_turns("long", [Turn("user", text) for text in said])
        [kept] = memory.add_turns("other", [Turn("user", f"Hello there. {said[7]}")])
        memory.forget_session("long", purge=True)
        assert on_disk(home, "zibarqx") == memory.context.db.check() == []
        assert [hit.id for hit in memory.search("hello")] == [kept]


def test_a_turn_that_arrives_while_a_purge_reads_the_store_is_blanked_too(keywords_only, memory, monkeypatch):
    fact, survey, turns = memory.remember("The codeword is Zanzibarqx"), purge.survey, []
    turns += memory.add_turns("before", [Turn("user", f"Hi. {fact.text}")])

    def survey_with_company(*arguments):
        found = survey(*arguments)
        turns.extend(memory.add_turns("meanwhile", [Turn("user", f"Hi. {fact.text}")]))
        return found

    monkeypatch.setattr(purge, "survey", survey_with_company)
    memory.forget(fact.id, purge=True)
    assert [memory.get(each).text.rstrip("█") for each in turns] == ["Hi. ", "Hi. "]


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
    memory.remember("The codeword is Zanzibarqx")
    only_drawn = write.save(memory.context, Draft(text="Zanzibarqx is a secret", cites=Citation(turn, 0, 25)))
    gone = memory.forget(turn, purge=True)
    assert gone.beyond_reach[0].endswith(f"came from it: {drawn.id}") and gone.erased == [turn, only_drawn.id]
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
        with pytest.raises(KeptwellError, match=r"\bid\b"):
            memory.forget(empty)
    assert sorted(hit.id for hit in memory.search("walrus", 200, scope="global")) == kept
    assert sorted(hit.id for hit in memory.neighbors(kept[0], 200)) == kept[1:]
    assert memory.count(scope="global", history=True) == memory.context.db.value("SELECT count(*) FROM vectors") == 5


@pytest.mark.parametrize("form", ["fact", "turn", "episode"])
def test_a_purge_reaches_the_episode_that_retells_it(store_env, home, repo, tmp_path, form):
    log = ClaudeLog(tmp_path / "logs", repo)
    log.user(f"We decided to use **Zanzibarqx** for all payments. {'Now fix the cart total. ' * 3}")
    log.edit(repo / "cart.py").command("pytest -q").assistant("Fixed the rounding of the cart total in cart.py.")
    with Memory.open(home, cwd=repo) as memory:
        memory.capture.backfill(log.path)
        memory.data.backup()
        assert "Zanzibarqx" in memory.history()[0].text
        [doomed] = [each for each in memory.recent(form=form) if "Zanzibarqx" in each.text]
        memory.forget(doomed.id, purge=True)
        memory.capture.backfill(log.path)
        memory.data.export(home.parent / "now.jsonl")
        assert on_disk(home.parent, "zanzibarqx") == []
        if form != "episode":
            [episode] = memory.history(file="cart.py")
            assert "Fixed the rounding" in episode.summary and episode.text.startswith("Asked: ")
