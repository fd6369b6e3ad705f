"""What a person decides in reply to the agent, and how the way that a message came bears on what it can set."""

import pytest
from conversations import CodexLog, hook, texts

from keptwell.facts.distil.proposals import accepted, answered, proposals_in

SQS = "I suggest using SQS for the job queue, as it needs no servers. Shall I go ahead?"
LISTED = (
    "There are two options for background jobs:\n\n1. **Redis with BullMQ** - quick to set up\n2. **SQS** - managed"
)
USE_SQS = "We decided to use SQS for the job queue."
FOR_JOBS = "We decided to use SQS for background jobs."
pytestmark = pytest.mark.usefixtures("keywords_only")


def decision(message, reply):
    found = accepted(reply, proposals_in(message))
    return found and found[0].text


def cited(memory):
    [fact] = memory.recent(form="fact")
    return [memory.get(each.cited).text[each.start : each.end] for each in memory.citations(fact.id)]


@pytest.mark.parametrize(
    ("message", "reply", "expected"),
    [
        (SQS, "ok do that", USE_SQS),
        (SQS, "Sounds good. Add tests too.", USE_SQS),
        (SQS, "yeah let's go with SQS", USE_SQS),
        ("We could use SQS for the job queue. Want me to set it up?", "yes", USE_SQS),
        ("For the job queue, I'd go with SQS.", "go ahead", USE_SQS),
        ("I recommend SQS for the job queue.", "agreed", USE_SQS),
        ("I propose we use SQS for the job queue instead of Redis.", "ok", f"{USE_SQS[:-1]} instead of Redis."),
        ("SQS would be a good fit for the job queue.", "ok, do it", USE_SQS),
        ("Should I move the job queue to SQS?", "yes please", "We decided to move the job queue to SQS."),
        ("How about Temporal for workflows?", "sure", "We decided to use Temporal for workflows."),
        ("I'd store amounts as integer cents.", "makes sense", "We decided to store amounts as integer cents."),
        (LISTED, "the second one", FOR_JOBS),
        (LISTED, "2", FOR_JOBS),
        (LISTED, "sqs", FOR_JOBS),
        (LISTED, "option 1 please", "We decided to use Redis with BullMQ for background jobs."),
        (f"{LISTED}\n\nI'd go with SQS.", "ok do that", FOR_JOBS),
        ("For background jobs:\n**Option A:** Celery\n**Option B:** SQS, which is managed", "B", FOR_JOBS),
        ("We could use Redis or SQS for background jobs. Which do you prefer?", "the latter", FOR_JOBS),
        ("Two options for background jobs: Redis or SQS.", "the second one", FOR_JOBS),
        ("Two options for background jobs: (1) Redis with BullMQ, (2) SQS. Which one?", "the second one", FOR_JOBS),
    ],
)
def test_accepting_a_choice_makes_a_decision_that_stands_alone(message, reply, expected):
    assert decision(message, reply) == expected


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        (SQS, "no"),
        (SQS, "ok but only in staging"),
        (SQS, "yes, for now"),
        (SQS, "is it expensive?"),
        (SQS, "ok, fix the header"),
        (SQS, "use Kafka"),
        (LISTED, "ok"),
        (LISTED, "3"),
        (LISTED, "not the second one"),
        ("The tests pass. Want me to commit and push?", "yes"),
        ("I'd use Docker for this test.", "ok"),
        ("We could use SQS for jobs. Shall I commit what we have?", "yes"),
        ("I'd use SQS for jobs. Did the deploy finish?", "yes"),
        ("Which next?\n1. Add a Postgres test\n2. Update the docs", "1"),
        ("I changed:\n1. Redis config\n2. SQS client", "2"),
        ("Ich schlage vor, dass wir SQS für die Jobs nutzen.", "ok"),
    ],
)
def test_a_next_step_or_a_reply_with_a_doubt_decides_nothing(message, reply):
    assert decision(message, reply) is None


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Which queue should we use for background jobs?", "SQS", FOR_JOBS),
        ("Which database do you want to use?", "PostgreSQL", "We decided to use PostgreSQL as the database."),
        ("Which runtime should we use?", "Node", "We decided to use Node as the runtime."),
        ("Should we use SQS for background jobs?", "Yes", FOR_JOBS),
        ("How are sessions stored?", "Signed cookies", "How are sessions stored? Decided: Signed cookies."),
        ("How should I deliver the fix?", "Push it", ""),
        ("Can I remove the stale folder?", "Yes", ""),
        ("Which queue should we use?", "what do you recommend?", ""),
    ],
)
def test_a_dialog_decides_what_the_project_uses(question, answer, expected):
    assert answered(question, answer) == expected


def test_a_decision_cites_both_turns_though_they_come_with_two_hooks(memory, log):
    reply = "I'd go with SQS."
    hook(memory, log.user("what should we use for the job queue?").payload("Stop", last_assistant_message=reply))
    hook(memory, log.assistant(reply).user("yes").payload("Stop"))
    [fact] = memory.recent(form="fact")
    assert (fact.text, fact.origin, fact.type) == (USE_SQS, "user", "decision")
    assert cited(memory) == ["yes", reply]


def test_a_decision_is_kept_where_turns_are_not(store_env, reopen, tmp_path, repo):
    memory, log = reopen(capture="facts"), CodexLog(tmp_path, repo)
    hook(memory, log.assistant(SQS).payload("Stop"))
    hook(memory, log.user("ok do that").payload("Stop"))
    assert (texts(memory, "fact"), texts(memory, "turn")) == ([USE_SQS], [])


def test_only_the_next_message_can_accept(memory, log):
    memory.capture.backfill(log.assistant(SQS).user("why is the build red?").user("ok do that").path)
    assert texts(memory, "fact") == []


def test_a_dialog_cites_its_question_and_its_answer(memory, log):
    question = "Which queue should we use for background jobs?"
    memory.capture.backfill(log.dialog({question: "SQS", "What next?": "Keep the name, fix the docs"}).path)
    assert (texts(memory, "fact"), cited(memory)) == ([FOR_JOBS], ["SQS", question])


def test_the_reason_for_a_refusal_is_the_users_rule(memory, log):
    log.assistant("I will patch api.gen.ts.").refusal("no, we never edit generated files")
    memory.capture.backfill(log.path)
    assert "we never edit generated files" in memory.prime()
    assert cited(memory) == ["no, we never edit generated files", "I will patch api.gen.ts."]


def test_a_commands_arguments_are_the_users_words(memory, log):
    said = "we decided to use Postgres for the ledger"
    memory.capture.backfill(log.user(f"<command-name>/plan</command-name>\n<command-args>{said}</command-args>").path)
    assert texts(memory, "fact") == cited(memory) == [said]


def test_a_script_may_state_a_fact_and_sets_no_rule(memory, log):
    prompt = "Review this diff. Always answer in JSON. Never suggest new dependencies. We use pnpm in this repo."
    memory.capture.backfill(log.user(prompt, promptSource="sdk").path)
    assert texts(memory, "fact") == ["We use pnpm in this repo."]


def test_a_pasted_plan_and_a_quotation_of_the_agent_are_not_the_users_words(memory, log):
    quoted = "We always run the migrations before the deploy starts"
    log.user("Implement the following plan:\n\nWe never deploy on Fridays.").assistant(f"{quoted}.").user(quoted)
    memory.capture.backfill(log.path)
    assert (texts(memory, "fact"), len(texts(memory, "turn"))) == ([], 3)


def test_doubtful_news_is_kept_only_where_it_corrects_a_fact(memory, log):
    memory.capture.backfill(log.user("pool's at 25 now").path)
    assert texts(memory, "fact") == []
    old = memory.remember("The pool size is 10.", at="2020-01-01")
    memory.capture.backfill(log.user("pool size's at 30 now").path)
    assert "pool size's at 30 now" in texts(memory, "fact")
    assert not memory.get(old.id).current or memory.conflicts()
