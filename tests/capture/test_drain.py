import json
import os
import threading
from dataclasses import replace

import pytest
from conversations import ClaudeLog, hook, on_disk, texts

from keptwell import StoreError
from keptwell.capture import drain
from keptwell.capture.spool import Spool
from keptwell.capture.transcripts import reader
from keptwell.facts import write
from keptwell.hooks import payloads, respond
from keptwell.store import capture

pytestmark = pytest.mark.usefixtures("keywords_only")
SECRET = "ghp_" + "a1B2c3D4e5" * 4


def spool(settings, payload):
    assert respond.observe(settings, payloads.read(payload, None, None), os.getpid())


def typed(cwd, text):
    return json.dumps({"hook_event_name": "BeforeAgent", "session_id": "s", "cwd": str(cwd), "prompt": text})


def test_captures_wait_redacted_while_the_store_is_locked_then_arrive_once(memory, reopen, home, log):
    impatient = reopen(busy_seconds="0.01")
    with memory.context.db.transaction():
        for payload in (log.user("Fix the cart").payload("Stop"), typed(log.cwd, f"Try the token {SECRET} there")):
            with pytest.raises(StoreError):
                hook(impatient, payload)
    assert memory.capture.status().waiting == 2
    assert SECRET.encode() not in on_disk(home)
    assert memory.capture.status().last_at is None
    memory.wait()
    assert [text[:12] for text in texts(memory, "turn")] == ["Fix the cart", "Try the toke"]
    assert memory.capture.status().waiting == 0
    assert memory.capture.status().last_at is not None


@pytest.mark.parametrize(("module", "step"), [(write, "save_all"), (capture, "mark"), (capture, "set_read_position")])
def test_dying_at_any_step_leaves_no_gap_and_no_copy(memory, log, monkeypatch, module, step):
    said = ["We use pnpm as the package manager.", "We switched from pnpm to bun."]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, step, lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        hook(memory, log.user(said[0]).user(said[1]).payload("Stop"))
    memory.capture.drain()
    (fact,) = memory.recent(form="fact")
    assert [each.text for each in memory.lineage(fact.id)] == said
    assert len(memory.citations(fact.id)) == 1
    assert memory.context.db.value("SELECT count(*) FROM memories") == 4


def test_readers_that_race_store_each_message_once(memory, log):
    for number in range(120):
        log.assistant(f"Step {number} ran.")
    spool(memory.settings, log.payload("Stop"))
    jobs = [memory.capture.drain, memory.capture.drain, lambda: memory.capture.backfill(log.path)]
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert texts(memory, "turn") == [f"Step {number} ran." for number in range(120)]


def test_a_long_transcript_lets_other_sessions_through(memory, log, tmp_path, monkeypatch):
    monkeypatch.setattr(drain, "TURN_SECONDS", -1)
    monkeypatch.setattr(reader, "BATCH_EVENTS", 1)
    spool(memory.settings, log.user("long one").user("long two").payload("Stop"))
    hook(memory, ClaudeLog(tmp_path, log.cwd).user("short").payload("Stop"))
    assert [each.text for each in sorted(memory.recent(), key=lambda each: each.id)] == [
        "long one",
        "short",
        "long two",
    ]


@pytest.mark.parametrize("fate", ["deleted", "rewritten"])
def test_a_hook_saves_what_is_new_in_case_the_transcript_does_not_last(memory, home, log, tmp_path, fate):
    hook(memory, log.user("first").payload("Stop"))
    for _ in range(2):
        spool(memory.settings, log.user(f"Try {SECRET} now").payload("PreCompact"))
    assert SECRET.encode() not in on_disk(home)
    log.path.unlink()
    if fate == "rewritten":
        log.user("summary", isCompactSummary=True)
    memory.capture.drain()
    assert [text[:5] for text in texts(memory, "turn")] == ["first", "Try [", "Try ["]


def test_only_new_lines_are_read(memory, log):
    hook(memory, log.user("first walrus").user("x " * 500).payload("Stop"))
    log.path.write_bytes(log.path.read_bytes().replace(b"walrus", b"badger"))
    hook(memory, log.user("second").payload("Stop"))
    assert [text for text in texts(memory, "turn") if len(text) < 20] == ["first walrus", "second"]


def test_a_damaged_entry_is_set_aside_and_reported(memory, log):
    spool(memory.settings, typed(log.cwd, "one"))
    (file,) = Spool(memory.settings).waiting()
    whole = file.read_bytes()
    file.write_bytes(whole[:-9])
    hook(memory, typed(log.cwd, "two"))
    assert texts(memory, "turn") == ["two"]
    assert "keptwell backfill" in memory.capture.status().problem
    file.with_suffix(".failed").write_bytes(whole)
    memory.capture.backfill()
    assert (texts(memory, "turn"), memory.capture.status().problem) == (["one", "two"], None)


def test_an_entry_goes_only_to_its_own_store_and_workspace(memory, repo):
    spool(replace(memory.settings, database_url="postgresql://db/team"), typed(repo, "for the team"))
    spool(replace(memory.settings, workspace="work"), typed(repo, "for work"))
    assert memory.capture.drain() == 1
    assert (texts(memory, "turn"), texts(memory.using(workspace="work"), "turn")) == ([], ["for work"])


def test_erasing_reaches_what_is_still_waiting(memory, home, repo):
    spool(memory.settings, typed(repo, "Open the walrus page"))
    Spool(memory.settings).rewrite(lambda text: text.replace("walrus", "…"))
    assert b"walrus" not in on_disk(home)
    memory.capture.drain()
    assert texts(memory, "turn") == ["Open the … page"]
