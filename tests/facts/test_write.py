from datetime import UTC, datetime

import pytest

from keptwell import KeptwellError, Turn
from keptwell.facts import write
from keptwell.records import Citation, Draft


def texts(records):
    return [each.text for each in records]


def test_a_switch_supersedes_and_history_keeps_the_old(memory):
    old = memory.remember("CI runs on Jenkins", at="2025-01-10")
    new = memory.remember("CI moved to Buildkite", at="2025-06-01")
    assert (new.action, new.replaced) == ("updated", [old.id])
    assert texts(memory.search("where does CI run?")) == ["CI moved to Buildkite"]
    assert texts(memory.search("where does CI run?", at="2025-03-01")) == ["CI runs on Jenkins"]
    assert memory.search("where does CI run?", at="2024-01-01") == []
    assert texts(memory.lineage(old.id)) == texts(memory.lineage(new.uid)) == [old.text, new.text]


def test_a_negation_retracts_and_can_be_undone(memory):
    old = memory.remember("we indent with tabs")
    new = memory.remember("we no longer indent with tabs")
    assert (new.action, memory.get(old.id).ended, memory.get(new.id).current) == ("retracted", "retracted", True)
    assert memory.restore(old.id).current
    assert memory.remember("we no longer indent with tabs").replaced == []


def test_a_repeat_merges_and_joins_its_source(memory):
    first = memory.using(agent="one").remember("We use pnpm.")
    again = memory.using(agent="two").remember("we use PNPM", tags=["tools"], vital=True)
    assert (again.action, again.id, memory.count()) == ("merged", first.id, 1)
    assert [cite.agent for cite in memory.citations(first.id)] == ["one", "two"]
    assert (memory.get(first.id).tags, memory.get(first.id).vital) == (["tools"], True)


def test_switching_back_brings_a_fact_back(memory):
    for text in ("we use npm", "we switched from npm to pnpm", "we switched from pnpm to npm"):
        memory.remember(text)
    assert texts(memory.recent()) == ["we switched from pnpm to npm"]


def test_a_backfilled_fact_never_retires_a_later_one(memory):
    new = memory.remember("the API listens on port 9000", at="2026-03-01")
    old = memory.remember("the API listens on port 8000", at="2025-03-01")
    assert (old.current, old.replaced, memory.get(new.id).current) == (False, [], True)
    assert texts(memory.search("API port", at="2025-12-01")) == [old.text]


def test_a_repeat_makes_a_fact_newer_than_what_is_backfilled_after_it(memory):
    kept = memory.remember("the API listens on port 8000", at="2024-01-01")
    memory.remember("the API listens on port 8000", at="2026-01-01")
    memory.remember("the API listens on port 9000", at="2025-01-01")
    assert memory.get(kept.id).current


def test_a_document_raises_a_conflict_but_retires_nothing(memory):
    mine = memory.remember("we use npm")
    theirs = write.save(memory.context, Draft(text="we switched from npm to pnpm", origin="document"))
    assert (theirs.replaced, theirs.conflicts) == ([], [mine.id])
    assert [(each.older.id, each.newer.id) for each in memory.conflicts()] == [(mine.id, theirs.id)]
    assert memory.remember("we switched from npm to pnpm").replaced == [mine.id]


def test_a_conflict_is_settled_by_repeating_the_fact_with_supersedes(memory):
    old, new = memory.remember("Lunch is pizza"), memory.remember("The canteen serves soup")
    settled = memory.remember(new.text, supersedes=old.uid)
    assert (settled.id, settled.action, memory.get(old.id).superseded_by) == (new.id, "updated", new.id)


def test_projects_and_workspaces_do_not_correct_each_other(memory):
    old = memory.remember("we use npm")
    memory.using(project="other").remember("we switched from npm to pnpm")
    memory.using(workspace="other").remember("we switched from npm to pnpm")
    assert memory.get(old.id).current
    with pytest.raises(KeptwellError, match="not found"):
        memory.using(workspace="other").get(old.id)


def test_update_stays_in_the_old_project_and_refuses_an_old_version(memory):
    old = memory.using(project="other").remember("Releases go out on Monday", tags=["release"])
    new = memory.update(str(old.id), "Releases go out on Thursday")
    assert (new.project, memory.get(new.id).tags) == ("other", ["release"])
    with pytest.raises(KeptwellError, match=f"current version is {new.id}"):
        memory.update(old.id, "Releases go out on Friday")


def test_update_can_correct_only_the_case(memory):
    old = memory.remember("the variable is api_url")
    assert memory.update(old.id, "the variable is API_URL").text == "the variable is API_URL"


def test_an_ended_fact_hides_its_turn_and_is_not_captured_again(memory):
    said = datetime(2025, 1, 1, tzinfo=UTC)
    [turn] = memory.add_turns("talk", [Turn("user", "By the way, we deploy with Capistrano", said)])
    captured = Draft(text="we deploy with Capistrano", at=said, cites=Citation(cited=turn, start=12, end=37))
    fact = write.save(memory.context, captured)
    memory.forget(fact.id)
    assert memory.search("Capistrano") == memory.search("Capistrano", at="2025-06-01") == []
    assert write.save(memory.context, captured) is None
    memory.restore(fact.id)
    assert [hit.id for hit in memory.search("Capistrano")] == [fact.id, turn]


@pytest.mark.parametrize("missing", [3, "3", "Deploy plan 3", "fact-0000000000000000", 10**30, "", None, True, 1.0])
def test_an_id_matches_exactly_or_not_at_all(memory, missing):
    memory.remember_all(["Deploy plan 1", "Deploy plan 2"])
    for change in (memory.forget, memory.restore, lambda each: memory.update(each, "Deploy plan 4")):
        with pytest.raises(KeptwellError):
            change(missing)
    assert texts(memory.recent()) == ["Deploy plan 2", "Deploy plan 1"]


@pytest.mark.parametrize(
    ("facts", "options", "message"),
    [
        (["fine", " "], {}, "empty"),
        (["fine", None], {}, "must be text"),
        (["fine", "x" * 32_001], {}, "32,000"),
        (["fine"] * 1001, {}, "1,000"),
        (["fine", "<private>all of it</private>"], {}, "private"),
        (["fine"], {"type": "opinion"}, "decision"),
        (["fine"], {"at": "soon"}, "ISO 8601"),
        (["fine"], {"confidence": 7}, "0 to 1"),
        (["fine"], {"supersedes": 99}, "not found"),
        (["fine"], {"pod": "nowhere"}, "nowhere"),
        ([], {}, "no facts"),
    ],
)
def test_bad_input_is_named_and_nothing_is_stored(memory, facts, options, message):
    with pytest.raises(KeptwellError, match=message):
        memory.remember_all(facts, **options)
    assert memory.count(scope="global") == 0


def test_broken_text_is_repaired_and_its_neighbours_are_kept(memory):
    ids = memory.add_turns(
        "talk", [Turn("Ana", text) for text in ("before", "alpha\x00omega \ud83d", "", "afterwards")]
    )
    tagged = memory.remember("half an emoji \ud83d", tags=["\ud83d"])
    assert [memory.search(word)[0].id for word in ("before", "alpha", "omega \ud83d")] == [ids[0], ids[1], ids[1]]
    assert (len(set(ids)), memory.get(tagged.id).tags, memory.context.db.check()) == (4, ["\ufffd"], [])
