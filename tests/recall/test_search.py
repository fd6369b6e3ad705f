from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from keptwell import KeptwellError, Memory, Turn
from keptwell.facts import write
from keptwell.recall.query import in_first_person
from keptwell.records import Citation, Draft

FACTS = [
    "getUserById caches its result for a minute",
    "ERR_CONN_RESET means that the proxy dropped us",
    "The billing tool is written in C#",
    "The firmware is written in C",
    "Never git push -f to main",
    "Ask before you git push a tag",
    "The Zürich café meeting is on Tuesdays",
    "我们的数据库使用主从复制",
    "デプロイは金曜日に行いません",
    "배포는 화요일에만 합니다",
    "We use pnpm",
]


def texts(hits):
    return [hit.text for hit in hits]


@pytest.mark.parametrize("mode", ["hybrid", "lexical"])
def test_identifiers_symbols_and_scripts_are_found(memory, repo, mode):
    memory.remember_all(FACTS)
    queries = [
        "getUserById",
        "ERR_CONN_RESET",
        "C#",
        "C",
        "push -f",
        "tag",
        "zurich cafe",
        "数据库",
        "金曜日",
        "배포",
        "pnpm",
    ]
    with Memory.open(settings=replace(memory.settings, recall_mode=mode), cwd=repo) as other:
        assert [other.search(query)[0].text for query in queries] == FACTS


def test_meaning_finds_what_shares_no_word(memory):
    memory.remember_all(FACTS)
    assert memory.search("package manager?")[0].text == "We use pnpm"


@pytest.mark.parametrize(
    "query",
    ["chocolate cake recipe", "how do I use a fishing rod", "who won the 1998 world cup", "xqzvbn", "今天天气怎么样"],
)
def test_a_query_with_no_bearing_finds_nothing(memory, query):
    memory.remember_all(FACTS)
    assert memory.search(query) == []


@pytest.mark.parametrize(
    "syntax", ['"', "'; DROP TABLE memories; --", "NEAR(", "*", "terms:", "AND OR NOT", "^", "%", "\\", "?"]
)
def test_a_query_is_literal_text(memory, syntax):
    memory.remember("We use pnpm")
    assert texts(memory.search(f"pnpm {syntax}")) == ["We use pnpm"]
    assert memory.search(syntax) == []


def test_filters_come_first_however_selective(memory):
    write.append(memory.context, [Draft(form="note", text=f"cache note {number}") for number in range(900)])
    wanted = memory.using(agent="one").remember(
        "In the long run the warehouse team would like somebody to look at their cache",
        type="bug",
        tags=["100%"],
        at="2020-05-05",
    )
    memory.wait()
    for narrowing in (
        {"type": "bug"},
        {"agent": "one"},
        {"tag": "100%"},
        {"before": "2021-01-01"},
        {"at": "2021-01-01"},
    ):
        assert [hit.id for hit in memory.search("cache", **narrowing)] == [wanted.id]
    assert memory.search("cache", tag="100") == []


def test_scope_auto_is_this_project_this_session_and_global(memory):
    here = memory.using(session="now")
    here.remember("The wiki is on Outline")
    here.remember("The wiki has a dark theme", pod="global")
    here.using(project="blog").remember("The wiki needs a logo")
    memory.using(project="docs").remember("The wiki is read-only")
    assert (len(memory.search("wiki")), len(here.search("wiki")), len(memory.search("wiki", scope="global"))) == (
        2,
        3,
        4,
    )
    assert texts(memory.search("wiki", project="docs")) == ["The wiki is read-only"]


def test_low_confidence_can_be_filtered(memory):
    memory.remember("The flake may come from DNS", confidence="low")
    assert (len(memory.search("flake")), memory.search("flake", min_confidence="medium")) == (1, [])


def test_an_old_wording_leads_to_its_correction(memory):
    old = memory.remember("Invoices are rendered by wkhtmltopdf")
    memory.update(old.id, "Typst does that now")
    assert texts(memory.search("how are invoices rendered?")) == ["Typst does that now"]


def test_of_two_conflicting_facts_the_newer_is_first(memory):
    older = memory.remember("The marketing site is hosted on Netlify", at="2025-01-01")
    newer = memory.remember("Bunny does that for us", at="2026-01-01")
    memory.settle(newer.id, older.id, "reopen")
    hits = memory.search("where is the marketing site hosted?")
    assert [(hit.id, hit.conflicts) for hit in hits] == [(newer.id, [older.id]), (older.id, [newer.id])]
    memory.settle(newer.id, older.id, "both")
    assert memory.search("where is the marketing site hosted?")[0].id == older.id


def test_turns_and_chunks_do_not_crowd_out_a_fact(memory):
    fact = memory.remember("Staging deploys need approval from whoever is on call that week")
    memory.add_turns("talk", [Turn("Ana", f"staging deploys approval {number}") for number in range(200)])
    write.append(
        memory.context,
        [Draft(form="chunk", origin="document", text=f"staging deploys approval ({n})") for n in range(200)],
    )
    memory.wait()
    assert fact.id in [hit.id for hit in memory.search("staging deploys approval", limit=2)]


def test_an_answer_is_found_through_its_question_and_its_speaker(memory):
    talk = [("Ana", "Which laptop did you order?"), ("Ben", "The grey one with the big battery"), ("Ana", "Good.")]
    ids = memory.add_turns("talk", [Turn(*each) for each in talk])
    memory.wait()
    assert memory.search("Which laptop did Ben order?")[0].id == ids[1]


def test_a_query_may_name_a_time(memory):
    now = datetime.now(UTC)
    for days, what in ((200, "queue"), (1, "mailer"), (60, "cache")):
        memory.remember(f"Incident report: the {what} failed", at=now - timedelta(days=days))
    assert "mailer" in memory.search("incident yesterday")[0].text
    assert "cache" in memory.search("incident two months ago")[0].text


def test_use_breaks_a_tie_but_never_lifts_a_weak_match(memory):
    first, second, weak = write.append(
        memory.context,
        [Draft(form="note", text=text) for text in ("rotate the logs", "rotate the logs", "logs are in the attic")],
    )
    memory.wait()
    assert [hit.id for hit in memory.search("rotate logs")] == [second, first, weak]
    for _ in range(20):
        memory.mark_used([memory.get(first), memory.get(weak)])
    hits = memory.search("rotate logs")
    assert [hit.id for hit in hits] == [first, second, weak]
    assert hits[2].why["used together"] > 0 and hits[0].score == pytest.approx(sum(hits[0].why.values()), abs=1e-3)


def test_pages_do_not_overlap(memory):
    write.append(memory.context, [Draft(form="note", text=f"gadget {'x' * number}") for number in range(12)])
    pages = [hit.id for offset in (0, 5, 10) for hit in memory.search("gadget", offset=offset)]
    assert pages == [hit.id for hit in memory.search("gadget", limit=12)] and len(pages) == 12


def test_deep_search_adds_the_reranker(memory):
    memory.add_turns("one", [Turn("user", "Nobody has looked at the backups for a while")])
    memory.add_turns("two", [Turn("user", "Backups run at 02:00 every night")])
    memory.wait()
    hits = memory.search("what time do backups run?", deep=True)
    assert "02:00" in hits[0].text and hits[0].why["reranker"] > 0


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("", {}),
        (None, {}),
        ("x" * 32_001, {}),
        ("x", {"limit": 0}),
        ("x", {"at": "then"}),
        ("x", {"colour": 1}),
        ("x", {"project": "none"}),
    ],
)
def test_a_bad_search_is_refused(memory, query, options):
    with pytest.raises(KeptwellError):
        memory.search(query, **options)


@pytest.mark.parametrize(
    ("fact", "query"),
    [
        ("We use bun", "package manager?"),
        ("We moved to GitHub Actions", "where does CI run?"),
        ("We run on CockroachDB", "which database do we use?"),
    ],
)
def test_a_kind_of_thing_finds_the_fact_that_names_one(memory, fact, query):
    memory.remember_all([fact, "The logo is teal", "Alerts go to Slack"])
    assert [hit.text for hit in memory.search(query)] == [fact]


def test_a_named_speaker_is_read_as_the_first_person():
    retold = in_first_person("Did Ana Silva tell Anatole of ana's trip?", {"Ana Silva"})
    assert retold == "Did I tell Anatole of my trip?"


def test_facts_of_other_origins_do_not_change_a_term_s_rarity(memory):
    memory.remember("The heron waits")
    write.save_all(memory.context, [Draft(text=f"A heron {verb}", origin="document") for verb in ("flies", "fishes")])
    matches = memory.context.index.match(["heron"], memory.context.here(origins=("user",)), 5)
    assert (matches.rows, matches.frequencies) == (1, {"heron": 1})


def test_a_fact_goes_above_its_turn_only_for_what_it_says_itself(memory):
    said = "Products have a name and a price. We cache products in Redis for an hour."
    [turn] = memory.add_turns("talk", [Turn("user", said)])
    fact = write.save(memory.context, Draft(text=said[:33], cites=Citation(turn, 0, 33))).id
    memory.wait()
    assert memory.search("how do we cache products?")[0].id == turn
    assert memory.search("do products have a price?")[0].id == fact


def test_deep_search_reads_what_a_named_person_told_and_was_asked(memory, monkeypatch):
    talk = [("Ana", "Nice. Which laptop did you order?"), ("Ben", "I'm getting my old model again. And you?")]
    memory.add_turns("talk", [Turn(*each) for each in talk])
    memory.wait()
    reranker, read = memory.context.models.fetch_reranker(), set()
    score = reranker.score
    monkeypatch.setattr(reranker, "score", lambda q, texts: read.update((q, t) for t in texts) or score(q, texts))
    assert memory.search("Which laptop did Ben order?", deep=True)[0].speaker == "Ben"
    assert read >= {
        ("Which laptop did Ben order?", "Ben: Ben is getting Ben's old model again."),
        ("Which laptop did I order?", "Which laptop did you order? I'm getting my old model again."),
    }
    assert memory.search("chocolate cake recipe", deep=True) == []
