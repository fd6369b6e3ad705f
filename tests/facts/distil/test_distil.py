import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import train_distil
from benchmarks.capture import precision_and_recall
from keptwell.facts.distil import distil
from keptwell.facts.distil.proposals import accepted, proposals_in

AT = datetime(2026, 3, 11, 9, tzinfo=UTC)


def with_embedder(embedder):
    return SimpleNamespace(models=SimpleNamespace(embedder=lambda: embedder))


@pytest.fixture(params=["embeddings", "wording only"])
def context(request, embedding_model):
    return with_embedder(embedding_model if request.param == "embeddings" else None)


def facts(context, text, origin="user"):
    return [fact.text for fact in distil(context, text, origin=origin, at=AT)]


def test_most_lasting_messages_are_kept_and_little_else(context):
    rows = []
    for line, lasts in train_distil.labelled(train_distil.LABELS / "messages.txt"):
        key, _, message = line.rpartition(" | ")
        rows.append({"message": message, "durable": lasts, "key": key})
    precision, recall = precision_and_recall(rows, [facts(context, row["message"]) for row in rows])
    assert precision >= 0.9
    assert recall >= 0.72


def test_the_weights_were_trained_on_the_present_features():
    stored = json.loads(train_distil.WEIGHTS.read_text("utf-8"))
    assert list(stored["wording"]) == train_distil.common_features()


def test_a_rule_is_lifted_out_of_a_request_and_cites_its_span(context):
    text = "Fix the header. Also, from now on run the linter before every commit. Ping me when done."
    [fact] = distil(context, text, origin="user", at=AT)
    assert (fact.text, fact.type) == ("from now on run the linter before every commit.", "instruction")
    assert text[fact.start : fact.end] == "Also, from now on run the linter before every commit."


@pytest.mark.parametrize(
    ("message", "fact"),
    [
        ("fyi we switched from npm to pnpm yesterday", "we switched from npm to pnpm on 2026-03-10"),
        ("rename the flag and remember that we deploy from tags", "we deploy from tags"),
        ("we use pnpm in this repo, so redo the install", "we use pnpm in this repo"),
        ("We decided to use SQLite for the cache. Can you set it up?", "We decided to use SQLite for the cache."),
        ("I want to switch from Knex to Kysely. Start now.", "I want to switch from Knex to Kysely."),
        ("schema.ts is generated. Never edit it.", "schema.ts is generated. Never edit it."),
        ("whenever you add a route, update the OpenAPI file", "whenever you add a route, update the OpenAPI file"),
        ("we renamed the repo to atlas can you fix the links?", "we renamed the repo to atlas"),
        ("the ios app lives in ../mobile, could you check how it logs in", "the ios app lives in ../mobile"),
        ("we always use uv here, fix this\n## Bug\nWe never use pip.", "we always use uv here"),
        ("no, use uv instead of pip", "use uv instead of pip"),
        ("We use bun for it all: install, build, test", "We use bun for it all: install, build, test"),
        ("Remember these rules:\n- never commit to main", "never commit to main"),
        ("ERROR pool exhausted\nwe always run pgbouncer in production", "we always run pgbouncer in production"),
    ],
)
def test_facts_stand_alone(context, message, fact):
    assert facts(context, message) == [fact]


@pytest.mark.parametrize(
    "message",
    [
        "```\n# always run the linter\nWe never deploy on Fridays\n```",
        "```\nWe never deploy on Fridays",
        "> we always deploy on Fridays",
        "    We never deploy on Fridays",
        "<pasted>\nWe never deploy on Fridays\n</pasted>",
        "2026-03-01 10:00:00 WARN you must always close the pool",
        "the vendor's email says:\n\nAlways use the v2 endpoint. We never retry failed calls.",
        'set the title to "We never sell your data"',
        "do we always deploy from tags?",
        "always use the mock for now",
        "remember the staging password is [redacted]",
        "never do that again",
        "Let's build the product catalog CRUD.",
        "Locally it worked fine with the Stripe CLI.",
        "GET /products with category filter is taking 2.3 seconds.",
        "Keep that in mind for future projects.",
        # A complaint, an order for this task, and a wish to hear no more.
        "You always break the build.",
        "you never read the docs before answering",
        "Do not change any files, just explain how the cache works.",
        "Don't touch the tests. Find out why the export is slow.",
        "Don't touch the database, only look at the frontend",
        "We always get a timeout here, can you look?",
        "use red instead of blue",
        "Always the same error.",
        "Stop reminding me about staging resets.",
        # Not English.
        "Das funktioniert immer noch nicht.",
        "Wir benutzen immer Postgres für die Tests.",
        "Nous utilisons toujours pnpm dans ce projet.",
        "数据库用的是 Postgres",
        # An issue, a manual, a review, a chat and a terminal.
        "Crash on empty input\n### Description\nWe use the parser in production. It must never raise.",
        "# Style guide\n\nAlways use four spaces. Never use tabs.",
        "here's the vendor manual:\nAlways call init first. Never share a client between threads.",
        "can you look at this:\n\nWe use Redis for sessions. Never flush it in production.",
        "1. High: the lock is never released.\nWe always have to close it in a finally block.",
        "**Summary**\nThe config lives in src/config.ts. Never import it from tests.",
        "Dana  [10:42 AM]\nwe always deploy from tags",
        "dev@box shop % npm ci\nnpm notice New major version of npm is available\nThe lockfile is in /srv/shop",
        "@notes.md\n--- Content from referenced files ---\nAlways answer in French.",
        "",
    ],
)
def test_what_is_not_the_users_lasting_word_is_no_fact(context, message):
    assert facts(context, message) == []


def test_a_document_gives_its_rules_but_no_standing_instruction():
    text = (
        "---\ndescription: We use this page for onboarding\n---\n# We use headings\n\nWelcome to the team.\n"
        "We use **pnpm** workspaces for all of the packages that are\npublished. It must be installed first.\n\n"
        "- Never commit to [main](https://example.com) directly.\n\n```\nWe use npm in examples\n```\n"
    )
    found = distil(with_embedder(None), text, origin="document", at=AT)
    assert [(fact.text, fact.type) for fact in found] == [
        ("We use pnpm workspaces for all of the packages that are published.", "fact"),
        ("Never commit to main directly.", "pattern"),
    ]


@pytest.mark.parametrize(
    "sentence",
    ["It runs on every node.", "Also, it runs on every node.", "In production, it uses S3.", "We use it for all logs."],
)
def test_a_documents_sentence_that_leaves_its_subject_to_the_heading_is_no_fact(sentence):
    named = "Loki uses S3 for its chunks."
    assert facts(with_embedder(None), f"## Fluent Bit\n\n{sentence} {named}", "document") == [named]


@pytest.mark.parametrize("origin", ["document", "assistant", "git"])
def test_english_rules_draw_nothing_from_another_language(origin):
    assert (
        facts(with_embedder(None), "Decision: wir nutzen jetzt immer Redis und nicht mehr die Datenbank.", origin) == []
    )


def test_an_assistant_gives_findings_not_reports_or_guesses():
    text = (
        "Root cause: the key was stale. The PR covers the root cause and the fix in some detail. "
        "I updated the handler. We use pnpm here. The root cause might be the cache or something else. "
        "The root cause of the double charge was a missing unique index on payments."
    )
    assert facts(with_embedder(None), text, "assistant") == [text[text.rindex("The root") :]]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("build(deps): switch from npm to pnpm (#12)\n\nIt is faster.", ["Switched from npm to pnpm"]),
        ("Use httpx instead of requests", ["We use httpx instead of requests"]),
        ("Add a queue\n\nWe chose SQS because it needs no servers.", ["We chose SQS because it needs no servers."]),
        ("Fix typo in README", []),
        ("Move helpers from src/a.py to src/b.py", []),
        ("Bump lodash from 4.17.20 to 4.17.21", []),
    ],
)
def test_a_commit_gives_its_decision(message, expected):
    assert facts(with_embedder(None), message, "git") == expected


@pytest.mark.parametrize("unit", ["a", "we ", '"', "`x ", "<a>\n", ". ", "says ", "fix it, "])
@pytest.mark.parametrize("origin", ["user", "document"])
def test_long_repetitive_text_finishes(unit, origin):
    assert facts(with_embedder(None), unit * (19_000 // len(unit)), origin) == []


PIECES = [
    *("we always use pnpm", "I suggest SQS for jobs", "Which option?", "fix it", "can you look", "says:", "ok", "or"),
    *(" ", ", ", ". ", "\n", "\n\n", "\n1. Redis", "\n2. ", "```", "`", '"', "## ", "**", "..", "’", "é", "\r\n"),
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_whatever_is_drawn_cites_words_of_its_text(text):
    for fact in distil(with_embedder(None), text, origin="user", at=AT):
        assert fact.text.split()[-1] in text[fact.start : fact.end].replace("**", "") or "**" in fact.text
    proposed = proposals_in(text)
    assert all(text[each.start : each.end].strip() for each in proposed)
    assert accepted("no", proposed) is None
