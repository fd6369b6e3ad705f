"""Corrections in loose speech, through the write path and the real pair model."""

import json
from pathlib import Path
from threading import current_thread

import pytest

from keptwell.facts import compare, write
from keptwell.facts.judge import StoredFact, judge
from keptwell.models import hub

pytestmark = pytest.mark.sqlite_only
TUNING = Path(__file__).parents[3] / "benchmarks/labels/corrections/tuning_3.jsonl"
QUEUE, SCRAP = "We use Redis for the job queue", "nah, scrap Redis, we went back to SQS for jobs"
CORRECTIONS = [
    (QUEUE, SCRAP),
    ("We use Stripe for payments", "actually forget Stripe, legal wants Adyen"),
    ("We deploy to Fly.io", "we're off Fly btw, everything's on Render now"),
    ("The API rate limit is 100 requests a minute", "bumped the rate limit to 500"),
    ("The api uses Memcached", "The api got rid of Memcached"),
    ("Assets are served by Fastly.", "dropped Fastly, assets are on Cloudflare"),
    ("The crew app uses Jest.", "the crew app moved from Jest to Vitest"),
    ("updates are posted in Teams", "we ditched Teams, updates are posted in Slack"),
]
LOOK_ALIKES = [
    ("Assets are served by Fastly.", "dropped Fastly for DNS"),
    ("The upload limit is 10 MB.", "bumped the video upload limit to 50 MB"),
    ("The crew app uses Jest.", "the pilot app moved from Jest to Vitest"),
    ("Dates are handled by Luxon.", "don't import all of luxon, take each date helper alone"),
    ("A room holds at most 6 guests.", "it's 3 retries per job max now, down from 6"),
    ("Canary releases get 5% of traffic.", "canary bakes for 30 minutes now, not 5"),
    ("Previews are deleted after 72 hours.", "back in 2021 previews got deleted after 24 hours, it was awful"),
    (QUEUE, "scrap Redis for the rate limiter"),
]


def retired(memory, pairs):
    saved = [(memory.remember(old), memory.remember(new)) for old, new in pairs]
    return [pair for pair, (old, _) in zip(pairs, saved, strict=True) if not memory.get(old.id).current]


def test_a_correction_retires_the_fact(memory, embedding_model):
    assert retired(memory, CORRECTIONS) == CORRECTIONS


def test_a_change_to_something_beside_it_keeps_the_fact(memory, embedding_model):
    assert retired(memory, LOOK_ALIKES) == []


def test_most_corrections_of_a_set_retire_and_no_look_alike_does(memory, embedding_model):
    rows = [json.loads(line) for line in TUNING.read_text("utf-8").splitlines()]
    verdicts = {(row["old"], row["new"]): row["verdict"] for row in rows}
    found = [verdicts[pair] for pair in retired(memory, list(verdicts))]
    assert set(found) == {"replaces"} and len(found) >= 20


@pytest.mark.parametrize("settings", [{"pair_model": "off"}, {"recall_mode": "lexical"}])
def test_with_no_model_a_correction_is_flagged_if_the_rules_cannot_read_it(reopen, embedding_model, settings):
    memory = reopen(**settings)
    for fact, remark in CORRECTIONS:
        old, new = memory.remember(fact), memory.remember(remark)
        assert old.id in (new.conflicts if remark == SCRAP else new.conflicts + new.replaced), remark


def test_a_save_never_waits_for_the_download_but_asks_for_it(reopen, embedding_model, monkeypatch):
    downloads, find = [], hub.find
    monkeypatch.setattr(hub, "download", lambda model, **_: downloads.append(model))
    monkeypatch.setattr(hub, "find", lambda model: None if model == hub.PAIR_MODEL and not downloads else find(model))
    memory = reopen()
    old = memory.remember(QUEUE)
    assert (memory.remember(SCRAP).conflicts, downloads) == ([old.id], [])
    memory.wait()
    assert downloads == [hub.PAIR_MODEL]
    assert retired(memory, CORRECTIONS[2:3])


def test_one_call_reads_only_so_many_pairs_and_flags_the_rest(memory, embedding_model, monkeypatch):
    monkeypatch.setattr(compare, "_MOST_READINGS", 1)
    pairs = [CORRECTIONS[0], CORRECTIONS[2]]
    olds = [memory.remember(old).id for old, _ in pairs]
    first, second = memory.remember_all([new for _, new in pairs])
    assert (first.replaced, second.replaced, second.conflicts) == (olds[:1], [], olds[1:])


def test_a_large_call_has_its_remarks_read_ahead_and_judges_them_alike(memory, pair_model, monkeypatch):
    readers, read = [], type(pair_model).read
    monkeypatch.setattr(type(pair_model), "read", lambda *given: readers.append(current_thread()) or read(*given))
    monkeypatch.setattr(write, "_AHEAD", 1)
    old, _, new = memory.remember_all([QUEUE, "The logo is teal", SCRAP])
    assert new.replaced == [old.id]
    assert readers and current_thread() not in readers


def relations(remark, *facts):
    stored = [StoredFact(number, fact, 0.6) for number, fact in enumerate(facts)]
    return [each.relation for each in judge(remark, stored, lambda fact, remark: 1.0)]


def test_however_sure_the_model_is_some_facts_are_only_flagged():
    remark = "nah, jobs go through SQS these days"
    assert relations(remark, QUEUE) == ["replaces"]
    assert relations(remark, QUEUE, "Mail jobs are queued in RabbitMQ") == ["conflicts"] * 2
    assert relations(remark, f"{QUEUE}. Dana owns billing.") == ["conflicts"]
    assert relations(f"{remark}, {'and on it goes ' * 12}", QUEUE) == ["conflicts"]
    assert "replaces" not in relations("hm, maybe jobs go through SQS next quarter", QUEUE)
