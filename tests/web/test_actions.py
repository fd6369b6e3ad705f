import pytest
from conversations import on_disk
from procedures import compile_example, guarded, learn, step

from keptwell import Memory, Turn
from keptwell.errors import InvalidInput, NotFound, StoreBusy
from keptwell.store import jobs
from keptwell.web.actions import read_answer

FACTS = ["We use pnpm", "Invoices are rounded to the cent", "The mascot is a heron"]


def current(memory):
    return {record.text for record in memory.recent(100, form="fact", scope="global")}


@pytest.fixture
def ids(memory):
    return [saved.id for saved in memory.remember_all(FACTS)]


def test_forgetting_many_is_undone_at_once_and_only_once(dashboard, memory, ids):
    page = dashboard.act("forget", id=ids[:2])
    assert (page.message, current(memory)) == ("Forgot 2 memories.", {FACTS[2]})
    assert (dashboard.undo(page).message, current(memory)) == ("Undone.", set(FACTS))
    assert "no longer be undone" in dashboard.undo(page).message


def test_undo_leaves_alone_what_the_action_did_not_change(dashboard, memory, ids):
    memory.forget(ids[0])
    dashboard.undo(dashboard.act("forget", id=ids))
    assert current(memory) == set(FACTS[1:])


def test_one_refusal_does_not_stop_the_rest(dashboard, memory, ids):
    page = dashboard.act("forget", id=[ids[0], 999, ids[1]])
    assert page.message.startswith("Forgot 2 memories. 1 refused: Memory '999' was not found")
    dashboard.undo(page)
    assert current(memory) == set(FACTS)


@pytest.mark.parametrize("action", ["forget", "restore"])
@pytest.mark.parametrize("ending", ["forgotten", "superseded", "retracted"])
def test_undo_brings_back_the_way_a_memory_had_ended(dashboard, memory, ids, action, ending):
    end = {"forgotten": memory.forget, "retracted": memory.end, "superseded": lambda id: memory.update(id, "Use bun")}
    end[ending](ids[0])
    before = memory.get(ids[0])
    page = dashboard.act(action, id=ids[0])
    assert memory.get(ids[0]).ended == {"forget": "forgotten", "restore": None}[action]
    if (action, ending) == ("forget", "forgotten"):
        assert (page.message, page.select(".undo")) == ("Nothing was changed.", [])
        return
    dashboard.undo(page)
    after = memory.get(ids[0])
    assert (after.ended, after.superseded_by) == (ending, before.superseded_by)


def test_undo_goes_on_past_a_memory_that_was_erased_meanwhile(dashboard, memory, ids):
    page = dashboard.act("forget", id=ids)
    memory.forget(ids[1], purge=True)
    assert dashboard.undo(page).message.startswith("Not all of it could be undone.")
    assert current(memory) == {FACTS[0], FACTS[2]}


def test_an_undo_that_meets_a_busy_store_can_be_tried_again(dashboard, memory, ids, monkeypatch):
    def busy(self, id):
        raise StoreBusy("The store is busy.")

    page = dashboard.act("forget", id=ids)
    with monkeypatch.context() as patch:
        patch.setattr(Memory, "restore", busy)
        page = dashboard.undo(page)
    assert page.message == "The store is busy."
    dashboard.undo(page)
    assert current(memory) == set(FACTS)


@pytest.mark.parametrize(("action", "after"), [("vital", [True, True]), ("ordinary", [False, False])])
def test_vital(dashboard, memory, ids, action, after):
    memory.amend(ids[0], vital=True)
    page = dashboard.act(action, id=ids[:2])
    assert [memory.get(each).vital for each in ids[:2]] == after
    dashboard.undo(page)
    assert [memory.get(each).vital for each in ids[:2]] == [True, False]


def test_confirming_takes_a_fact_out_of_the_inbox(dashboard, memory):
    saved = memory.using(agent="codex").remember("We use pnpm")
    page = dashboard.press(dashboard.open("/review/captured").select_one('.row [value="confirm"]'))
    assert (page.listed, memory.get(saved.id).origin) == ([], "user")
    assert (dashboard.undo(page).listed, memory.get(saved.id).origin) == (["We use pnpm"], "agent")


def test_a_stale_memory_that_is_still_true_leaves_the_inbox(dashboard, memory):
    memory.remember("We use pnpm", at="2020-01-01")
    page = dashboard.open("/review/stale")
    assert page.texts(".flag") == ["Never used"]
    page = dashboard.press(page.select_one('.row [value="still-true"]'))
    assert page.listed == []
    assert dashboard.undo(page).listed == ["We use pnpm"]


def test_the_type_of_many_facts_is_set_at_once(dashboard, memory, ids):
    before = [memory.get(each).type for each in ids]
    [turn] = memory.add_turns("talk", [Turn("user", "Good morning")])
    page = dashboard.act("retype", id=[*ids, turn], type="milestone")
    assert page.message == "Changed the type of 3 memories."
    assert {memory.get(each).type for each in ids} == {"milestone"}
    dashboard.undo(page)
    assert [memory.get(each).type for each in ids] == before


@pytest.mark.parametrize(("was", "becomes"), [("fact", "instruction"), ("instruction", "fact")])
def test_undoing_a_type_never_leaves_a_documents_words_standing(dashboard, memory, ids, was, becomes):
    memory.context.db.execute("UPDATE memories SET origin = 'document', type = ? WHERE id = ?", [was, ids[0]])
    dashboard.undo(dashboard.act("retype", id=ids[0], type=becomes))
    assert (memory.get(ids[0]).type, memory.get(ids[0]).origin) == (was, "document")


def test_adding_a_correction_is_undone_with_what_it_replaced(dashboard, memory):
    memory.remember("We use npm")
    page = dashboard.act("add", text="We switched from npm to pnpm", type="decision", vital="on")
    assert page.message == "Saved in shop. It replaces 1 earlier memory."
    [added] = memory.recent()
    assert (added.type, added.vital, added.origin) == ("decision", True, "user")
    dashboard.undo(page)
    assert current(memory) == {"We use npm"}


def test_adding_what_is_known_offers_no_undo_that_would_forget_it(dashboard, ids):
    page = dashboard.act("add", text=FACTS[0])
    assert (page.message, page.select(".undo")) == ("That was already known.", [])


def test_a_memory_is_added_where_the_page_looks(dashboard, memory):
    for project, text in (("blog", FACTS[0]), ("all", FACTS[1])):
        dashboard.press(dashboard.open("/", project=project).select_one('[value="add"]'), text=text)
    dashboard.act("add", text=FACTS[2], everywhere="on")
    assert [each.project_name for each in memory.recent(scope="global")] == ["global", "global", "blog"]


def test_an_edit_is_a_new_version_and_can_be_made_again_after_undo(dashboard, memory, ids):
    for _ in range(2):
        save = dashboard.open(f"/memories/{ids[0]}").select_one('[value="edit"]')
        page = dashboard.press(save, text="We use bun\r\nfor scripts")
        assert page.texts(".timeline .said")[0] == "We use bun for scripts"
        assert current(memory) == {"We use bun\nfor scripts", *FACTS[1:]}
        assert dashboard.undo(page).texts(".subject .text") == [FACTS[0]]
        assert current(memory) == set(FACTS)


def test_undoing_an_edit_keeps_another_memory_that_had_the_same_words(dashboard, memory, ids):
    page = dashboard.act("edit", id=ids[0], text=FACTS[1])
    assert current(memory) == set(FACTS[1:])
    dashboard.undo(page)
    assert current(memory) == set(FACTS)


def test_text_that_is_refused_is_handed_back(dashboard, memory, ids):
    page = dashboard.act("edit", id=ids[0], text="a" * 32_001)
    assert "32,000" in page.message and page.texts(".toast textarea") == ["a" * 32_001]
    assert current(memory) == set(FACTS)


@pytest.mark.parametrize(
    ("button", "kept"),
    [
        ('.claim:first-child [value="supersede"]', [True, False]),
        ('.claim:last-child [value="supersede"]', [False, True]),
        ('.conflict [value="both"]', [True, True]),
    ],
)
def test_a_conflict_is_settled_and_reopened(dashboard, memory, make_conflict, button, kept):
    pair = make_conflict()
    page = dashboard.press(dashboard.open("/review").select_one(button))
    assert ([memory.get(each).current for each in pair], page.select(".conflict")) == (kept, [])
    assert len(dashboard.undo(page).select(".conflict")) == 1


@pytest.mark.parametrize("text", ["Alpha is first", "Tuesdays are for releases", "Something wholly new"])
def test_a_merge_leaves_one_memory_with_both_in_its_history(dashboard, memory, make_conflict, text):
    pair = make_conflict("Alpha is first", "Tuesdays are for releases")
    page = dashboard.press(dashboard.open("/review").select_one('[value="merge"]'), text=text)
    [merged] = memory.recent()
    assert merged.text == text and set(pair) <= {each.id for each in memory.lineage(merged.id)}
    assert len(dashboard.undo(page).select(".conflict")) == 1
    assert current(memory) == {"Alpha is first", "Tuesdays are for releases"}


def test_undoing_a_merge_takes_the_sources_back(dashboard, memory):
    ids = [memory.using(agent=name).remember(text).id for name, text in zip("ab", FACTS, strict=False)]
    page = dashboard.act("merge", pair=f"{ids[0]}:{ids[1]}", text=FACTS[0])
    assert [each.agent for each in memory.citations(ids[0])] == ["a", "b"]
    dashboard.undo(page)
    assert [[each.agent for each in memory.citations(id)] for id in ids] == [["a"], ["b"]]


def test_conflicts_that_share_a_memory_are_settled_together(dashboard, memory, make_conflict):
    make_conflict(FACTS[0], FACTS[1])
    make_conflict(FACTS[0], FACTS[2])
    pairs = [each["value"] for each in dashboard.open("/review").select('[name="pair"][form="bulk"]')]
    page = dashboard.act("supersede", pair=pairs)
    assert (current(memory), memory.count_conflicts()) == (set(FACTS[1:]), 0)
    dashboard.undo(page)
    assert (current(memory), memory.count_conflicts()) == (set(FACTS), 2)


@pytest.mark.parametrize("action", ["supersede", "both", "merge"])
def test_a_conflict_that_was_settled_elsewhere_is_left_alone(dashboard, memory, make_conflict, action):
    older, newer = make_conflict()
    memory.settle(older, newer)
    assert "already superseded" in dashboard.act(action, pair=f"{newer}:{older}", text="Other words").message
    assert [each.id for each in memory.recent()] == [older]


@pytest.mark.sqlite_only
def test_erasing_leaves_no_trace_and_no_undo(dashboard, memory, home, ids):
    memory.forget(ids[2])
    page = dashboard.press(dashboard.open(f"/memories/{ids[2]}/erase").select_one('[value="erase"]'))
    assert page.message.startswith("Erased for good: 1 memory.") and not page.select(".undo")
    assert b"heron" not in on_disk(home)


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("explode", {}, "no such action"),
        ("forget", {}, "No memory is selected"),
        ("both", {}, "No conflict is selected"),
        ("supersede", {"pair": "1"}, "not a memory id"),
        ("retype", {"id": 1}, "No type is chosen"),
        ("retype", {"id": 1, "type": "gossip"}, "gossip"),
        ("add", {"text": "  "}, "empty"),
        ("erase", {}, "not a memory id"),
        ("remove-source", {"source": "nowhere.md"}, "nowhere.md"),
        ("erase", {"id": 1}, "Nothing was erased"),
        ("forget-session", {"session": "unknown"}, "unknown"),
        ("tidy", {"preview": "old"}, "out of date"),
        ("share", {"id": 1}, "no team"),
        ("sync", {}, "not set up"),
        ("ingest-again", {"name": "README.md"}, "not among"),
        ("answer", {"name": "run-1", "value": "{"}, "run-1"),
    ],
)
@pytest.mark.sqlite_only
def test_a_bad_form_names_the_cause_and_changes_nothing(dashboard, memory, ids, action, fields, cause):
    page = dashboard.act(action, **fields)
    assert cause in page.message and page.select(".toast.failed")
    assert current(memory) == set(FACTS)


def test_an_outcome_is_announced_once(dashboard, ids):
    response = dashboard.client.post(f"{dashboard.root}/act", data={"action": "vital", "id": ids[0]})
    assert "Marked 1 memory as vital." in response.text
    assert "Marked 1" not in dashboard.client.get(response.url).text


def test_a_failed_job_is_shown_and_retried(dashboard, memory):
    db = memory.context.db
    memory.remember("We use pnpm")
    memory.context.enqueue("no-such-kind", {})
    jobs.fail(db, jobs.claim(db, "test"), "The model is away.")
    page = dashboard.open("/")
    assert "The model is away." in page.texts(".failure")[0]
    assert dashboard.press(page.select_one('[value="retry-jobs"]')).message == "Queued 1 job again."
    assert memory.status().jobs["failed"] == 0


def test_a_source_is_removed(dashboard, memory):
    memory.ingest(content="# Runbook\n\nRestart the worker first.", name="runbook.md")
    page = dashboard.open(dashboard.open("/sources").select_one(".named")["href"])
    assert dashboard.press(page.select_one('[value="remove-source"]')).message == "Removed runbook.md."
    with pytest.raises(NotFound):
        memory.sources.document("runbook.md")


def test_a_skill_is_approved_and_withdrawn(dashboard, memory):
    def gate():
        return memory.skills.get("release_notes").gate

    compile_example(memory, "release-notes")
    assert "1 approval waiting" in dashboard.open("/").texts(".health")[0]
    for digest in ("", "of-another-version"):
        assert "has changed" in dashboard.act("approve", name="release_notes", digest=digest).message
    assert dashboard.act("answer", name="release_notes", value="true").select(".toast.failed")
    assert gate() == "needs approval"

    approve = dashboard.open("/skills").select_one(".approval button")
    page = dashboard.press(approve)
    assert gate() == "approved"
    dashboard.undo(page)
    assert gate() == "needs approval"

    dashboard.press(approve)
    page = dashboard.press(dashboard.open("/skills/release_notes").select_one('[value="withdraw"]'))
    assert gate() == "needs approval"
    dashboard.undo(page)
    assert gate() == "approved"


@pytest.mark.parametrize(
    ("value", "ended"), [("true", "succeeded. Finished. True"), ("false", "was declined. Finished. False")]
)
def test_a_runs_question_names_its_place_and_is_answered(dashboard, memory, make_repo, value, ended):
    blog = memory.using(cwd=make_repo("blog"))
    ask = step("ask", "ask", question="Go on?", into="agreed")
    learn(blog, guarded("careful", ask, step("keep", "code", code="result = str(agreed)")))
    blog.skills.use("careful", "Be careful")
    page = dashboard.open("/skills")
    card = page.texts(".approval")[0]
    assert all(each in card for each in ("in blog", str(blog.context.cwd), "started", "Task: Be careful"))
    assert dashboard.press(page.select_one(f'.approval [value="{value}"]')).message == f"Answered. The run {ended}"


def test_a_private_fact_is_shared_with_the_team_and_taken_back(dashboard, memory):
    saved = memory.remember("We use pnpm")
    if not memory.sharing.has_team:
        assert not dashboard.open(f"/memories/{saved.id}").select('[value="share"], [value="unshare"]')
        return
    page = dashboard.press(dashboard.open(f"/memories/{saved.id}").select_one('[value="unshare"]'))
    assert memory.get(saved.id).visibility == "private" and "Private" in page.texts(".subject .tag")
    page = dashboard.press(page.select_one('[value="share"]'))
    assert memory.get(saved.id).visibility == "shared"
    dashboard.undo(page)
    assert memory.get(saved.id).visibility == "private"


@pytest.mark.parametrize(
    ("kind", "typed", "read"),
    [
        ("integer", " 1,500 ", 1500),
        ("integer", "1\u202f500\u202f000", 1_500_000),
        ("integer", "１２", 12),
        ("number", "−1,500.25", -1500.25),
        ("boolean", "Yes", True),
        ("array", "1,500\r\n\r\nred", [1500, "red"]),
        ("string", "1,500", "1,500"),
        ("number", "1,5", InvalidInput),
        ("number", "0,500", InvalidInput),
        ("number", "1.500,25", InvalidInput),
        ("integer", "1.500", InvalidInput),
    ],
)
def test_an_answer_is_read_as_people_write_it_unless_it_is_ambiguous(kind, typed, read):
    schema = {"properties": {"part": {"type": kind}}}
    if read is InvalidInput:
        with pytest.raises(InvalidInput, match=typed):
            read_answer({"part:part": typed}, schema)
    else:
        assert read_answer({"part:part": typed}, schema) == {"part": read}


@pytest.mark.sqlite_only
def test_no_undo_is_offered_that_would_end_another_pause(dashboard, memory):
    dashboard.undo(dashboard.act("pause", everywhere="on"))
    assert memory.status().paused is None
    dashboard.act("pause")
    assert not dashboard.act("pause", everywhere="on").select(".undo")
