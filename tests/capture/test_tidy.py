"""`keptwell tidy`, on facts saved as the first release saved them."""

import json
from dataclasses import replace

import pytest
from conversations import texts
from typer.testing import CliRunner

from keptwell import Turn, cli
from keptwell.facts import write
from keptwell.facts.distil import type_for
from keptwell.records import Citation, Draft
from keptwell.store import conflicts

RULE = "We never deploy on Fridays."
COMPLAINT = "You always break the build."
pytestmark = pytest.mark.usefixtures("keywords_only")


@pytest.fixture
def captured(memory):
    def capture(text, said=None, origin="user", **fields):
        said = said or text
        [turn] = memory.add_turns("talk", [Turn(origin, said)])
        cites = Citation(turn, said.index(text), said.index(text) + len(text))
        draft = Draft(text=text, origin=origin, type=type_for(text, origin), cites=cites)
        draft = replace(draft, visibility="shared")  # as release 0.1 stored what it captured
        return write.save(memory.using(agent="codex", session="talk").context, replace(draft, **fields)).id

    return capture


def tidy(memory):
    plan = memory.capture.plan_tidy()
    memory.capture.tidy(plan)
    return plan


def hints(memory):
    return any("keptwell tidy" in line for line in memory.status().lines())


def test_junk_is_set_aside_its_turn_stays_and_undo_puts_it_back(memory, captured):
    captured(RULE)
    junk = [captured(COMPLAINT), captured("Never share a client.", "the manual says:\nNever share a client.")]
    assert hints(memory)
    assert [each.fact.id for each in memory.capture.plan_tidy().set_aside] == junk
    assert len(texts(memory, "fact")) == 3

    assert [each.reason for each in tidy(memory).set_aside] == ["it does not last", "it was pasted"]
    assert texts(memory, "fact") == [RULE]
    assert [hit.form for hit in memory.search("break the build", history=True) if hit.text == COMPLAINT] == ["turn"]
    assert not hints(memory)
    assert not memory.capture.plan_tidy()

    assert memory.capture.untidy().facts == 2
    assert len(texts(memory, "fact")) == 3


def test_what_a_person_saved_edited_or_marked_is_never_touched(memory, captured):
    memory.remember("You always forget the imports.")
    memory.using(agent="codex").remember("You always skip the docs.")
    memory.amend(captured("You always ask twice."), vital=True)
    memory.amend(captured("You always rewrite files."), confirm=True)
    memory.amend(captured("You always add emoji."), type="preference")
    memory.update(captured("You always push early."), "You always push too early.")
    captured(COMPLAINT)
    memory.remember(COMPLAINT)
    pair = captured("You always rename things."), captured("You never close the server.")
    conflicts.set_kept(memory.context.db, *pair, True)
    before = texts(memory, "fact")
    assert not tidy(memory)
    assert texts(memory, "fact") == before


def test_a_fact_marked_after_the_plan_or_restored_afterwards_stays(memory, captured):
    marked, restored = captured(COMPLAINT), captured("You always forget the imports.")
    plan = memory.capture.plan_tidy()
    memory.amend(marked, vital=True)
    memory.capture.tidy(plan)
    memory.restore(restored)
    assert not tidy(memory)
    assert len(texts(memory, "fact")) == 2


def test_a_fact_that_junk_retired_comes_back(memory, captured):
    true = memory.remember("The api listens on port 8080.").id
    pasted = "The api listens on port 9999."
    junk = captured(pasted, f"the ticket says:\n{pasted}", supersedes=[true])
    assert [each.id for each in tidy(memory).brought_back] == [true]
    assert (memory.get(true).current, memory.get(junk).current) == (True, False)
    memory.capture.untidy()
    assert (memory.get(true).superseded_by, memory.get(junk).current) == (junk, True)


def test_ending_and_restoring_a_sibling_leaves_the_turn_current(memory, captured):
    junk = captured(COMPLAINT, f"{COMPLAINT} {RULE}")
    [cite] = memory.citations(junk)
    draft = Draft(text=RULE, cites=replace(cite, start=len(COMPLAINT) + 1, end=99))
    rule = write.save(memory.using(agent="codex").context, draft).id
    tidy(memory)
    memory.forget(rule)
    memory.restore(rule)
    assert memory.get(cite.cited).current


def test_only_a_conflict_that_is_none_is_dismissed(memory):
    said = ["Code reviews are done by Ana.", "Invoices are stored in S3.", "We use npm.", "We use pnpm."]
    ids = [write.append(memory.context, [Draft(text=text)])[0] for text in said]
    conflicts.flag(memory.context.db, ids[0], ids[1], "it is about the same thing")
    conflicts.flag(memory.context.db, ids[0], ids[2], "both are versions of one fact")
    conflicts.flag(memory.context.db, ids[2], ids[3], "the value differs")
    tidy(memory)
    assert [pair.newer.text for pair in memory.conflicts()] == ["We use pnpm.", "We use npm."]
    assert memory.capture.untidy().conflicts == 1
    assert len(memory.conflicts()) == 3


def test_bogus_and_repeated_fixes_go(memory):
    told = [
        '`python a.py` failed with "SyntaxError"; `python3 a.py` worked instead.',
        '`python b.py` failed with "ImportError: no pathlib"; `python3 b.py` worked instead.',
        '`make site` failed with "error: no sass"; it was fixed by running `npm i -g sass` and editing Makefile.',
        '`bun run lint && bun run test` failed with "error: boom"; `bun run test` worked instead.',
        '`pytest` failed with "error: boom"; it was fixed by editing cart.py.',
    ]
    drafts = [Draft(text=text, origin="assistant", type="failure") for text in told]
    write.append(memory.using(agent="codex").context, drafts)
    tidy(memory)
    assert texts(memory, "fact") == [told[0], told[2]]


def test_what_is_captured_today_needs_no_tidying(memory, log):
    memory.capture.backfill(log.user(RULE).assistant("I recommend SQS for the job queue.").user("ok").path)
    assert (len(texts(memory, "fact")), hints(memory), bool(memory.capture.plan_tidy())) == (2, False, False)


@pytest.mark.sqlite_only
def test_the_command_shows_first_and_applies_on_a_yes(memory, captured):
    def run(*arguments, answer=None):
        result = CliRunner().invoke(cli.build(), ["tidy", *arguments], input=answer)
        assert result.exit_code == 0, result.output
        return result.output

    junk = captured(COMPLAINT)
    assert f"[{junk}] {COMPLAINT} (it does not last)" in run(answer="n\n")
    assert "Nothing was changed" in run()
    assert json.loads(run("--json"))["set_aside"][0]["fact"]["id"] == junk
    assert memory.get(junk).current
    assert "Done" in run(answer="y\n")
    assert (memory.get(junk).current, run()) == (False, "Nothing to tidy.\n")
    assert "Put 1 fact" in run("--undo")
    assert "Done" in run("--yes")
