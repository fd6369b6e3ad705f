import random
from functools import cache
from pathlib import Path

import pytest

from keptwell.facts.judge import StoredFact, judge

LABELS = Path(__file__).parents[3] / "benchmarks/labels"
RETIRING = {"replaces", "retracts"}


def labelled_pairs(verdict):
    pairs, heading = [], ""
    for line in (LABELS / "fact_pairs.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            heading = line[1:-1]
        elif " | " in line and not line.startswith("#") and heading.startswith(verdict):
            pairs.append(tuple(line.split(" | ")))
    return pairs


def relation(old, new, similarity=None, model=None):
    verdicts = judge(new, [StoredFact(1, old, similarity)], model)
    return verdicts[0].relation if verdicts else None


@pytest.fixture(scope="module")
def model(pair_model):
    return cache(lambda fact, remark: pair_model.read("corrections", fact.split(), remark.split()).chances()[0])


@cache
def vector(embedder, text):
    return embedder.embed([text])[0]


def relations(pairs, embedder, model):
    return [relation(old, new, float(vector(embedder, old) @ vector(embedder, new)), model) for old, new in pairs]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("we use npm", "we switched from npm to pnpm", "replaces"),
        ("we use npm", "we switched to pnpm", "replaces"),
        ("we switched from npm to pnpm", "we switched from pnpm back to npm", "replaces"),
        ("we switched from npm to pnpm", "we use npm", "replaces"),
        ("CI runs on Jenkins", "CI moved to Buildkite", "replaces"),
        ("the billing service uses Postgres", "billing service moved from Postgres to CockroachDB", "replaces"),
        ("the api listens on port 8080", "the api listens on 9090", "replaces"),
        ("we indent with tabs", "we no longer indent with tabs", "retracts"),
        ("we no longer indent with tabs", "we indent with tabs", "replaces"),
        ("the worker calls the scheduler", "The scheduler is called by the worker.", "same"),
        ("CI runs on Drone", "we migrated CI off Drone, it's Buildkite now", "replaces"),
        ("the agent is written in Perl", "finished porting the agent from Perl to Rust", "replaces"),
        ("docs are generated with Doxygen", "docs used to be Doxygen, now they're generated with Sphinx", "replaces"),
        ("the search index is named items-v1", "the search index is called catalogue-v3", "replaces"),
        ("telemetry is on by default", "telemetry is off by default", "replaces"),
        ("tasks are tracked in Basecamp", "we ditched Basecamp for chat, bugs are tracked in Asana", "conflicts"),
        ("the claims batch runs at 11pm", "the claims batch runs at 1am", "replaces"),
        ("slots are 15 minutes", "slots are 20 minutes long", "replaces"),
        ("scans are stored in the raw-scans bucket", "scans are stored in the cold-archive bucket", "replaces"),
        ("the timeout is 60 seconds", "the timeout is 1 minute", "same"),
        ("the timeout is 90 minutes", "the timeout is 1.5 hours", "same"),
        ("the timeout is 60 seconds", "the timeout is 60 minutes", "replaces"),
        ("backups start at 5 pm", "backups start at 17:00", "same"),
        ("backups start at 12am", "backups start at 12pm", "replaces"),
        ("we use Python 3.1", "we use Python 3.10", "conflicts"),
        ("their limit is 100 requests", "our limit is 500 requests", "conflicts"),
        ("only admins can invite users", "admins can only invite users", None),
        ("we use npm", "we use pnpm", "conflicts"),
        ("we use npm", "we are migrating from npm to pnpm", "conflicts"),
        ("We use npm and deploy on Fridays. Dana owns billing.", "we switched from npm to pnpm", "conflicts"),
        ("the exporter supports CSV and XML", "the exporter no longer supports XML", "conflicts"),
        ("we use npm", "should we switch from npm to pnpm?", None),
        ("we use pnpm", "we switched from npm to pnpm", None),
        ("Deploy plan 1", "Deploy plan 2", None),
        ("note 17 from writer 2", "note 18 from writer 2", None),
        ("Incident report: the mailer failed", "Incident report: the cache failed", None),
        ("Priya owns the billing service", "the billing service uses Postgres", None),
        ("Priya owns the billing service", "billing service moved from Postgres to CockroachDB", None),
        ("Priya owns the billing service", "Marco owns the billing service", "conflicts"),
        ("The booking service depends on the fares service", "The fares service uses Redis", None),
        ("The web app uses React", "The web app is deployed on Vercel", None),
        ("The payments service uses Stripe", "The payments service uses PostgreSQL", None),
        ("The checkout service depends on the billing service", "The checkout service moved to Render", None),
        ("Ana Silva works at Acme", "Ana Silva speaks Spanish", None),
        ("Ana Silva works at Acme", "Ana Silva joined Globex", "conflicts"),
        ("The billing service is monitored by Zabbix", "The billing service moved from Foobase to Yugabyte", None),
        ("The docs are built with Sphinx", "The docs are hosted on Read the Docs", None),
        ("Sessions are stored in Redis", "Sessions are signed with itsdangerous", None),
        ("Sessions are stored in Redis", "Sessions are signed cookies", "conflicts"),
        ("backups are taken every 12 hours", "backups are kept for 48 hours", None),
        ("course pages are cached for 5 minutes", "course pages are cached in Redis", None),
        ("We pin Werkzeug to 3.1", "We pin Jinja to 3.1", None),
        ("We pin Django to 4.2", "We pin Django to 5.1", "replaces"),
        ("The firewall allows port 22", "The firewall allows port 443", None),
        ("The client retries on 502", "The client retries on 503", None),
        ("Maya owns the release process", "Jonas took over the release process from Maya", "replaces"),
        ("Maya owns the release process", "Jonas took over the docs from Maya", None),
        ("Maya owns billing and search", "Jonas took over billing from Maya", "conflicts"),
        ("A calls B", "B calls A", None),
    ],
)
def test_verdict(old, new, expected, model):
    assert [relation(old, new), relation(old, new, 0.99), relation(old, new, 0.99, model)] == [expected] * 3


@pytest.mark.parametrize("similarity", [None, 0.99])
def test_no_true_fact_is_retired_or_merged(similarity):
    pairs = labelled_pairs("coexists")
    assert len(pairs) > 150
    assert [pair for pair in pairs if relation(*pair, similarity) not in (None, "conflicts")] == []


@pytest.mark.parametrize("similarity", [None, 0.99])
def test_no_correction_is_merged_and_no_repeat_retires(similarity):
    assert [pair for pair in labelled_pairs("replaces") if relation(*pair, similarity) == "same"] == []
    assert [pair for pair in labelled_pairs("duplicate") if relation(*pair, similarity) in RETIRING] == []


@pytest.mark.parametrize(
    ("heading", "wanted", "share"),
    [
        ("replaces switch", RETIRING, 0.8),
        ("replaces negation", RETIRING, 0.8),
        ("replaces value", RETIRING, 0.8),
        ("replaces", RETIRING | {"conflicts"}, 0.95),
        ("replaces loose", RETIRING, 0.7),
        ("duplicate wording", {"same"}, 0.85),
        ("coexists scope", {None}, 0.7),
        ("coexists many", {None}, 0.6),
        ("coexists unreal", {None}, 0.55),
    ],
)
def test_most_pairs_of_each_kind_get_their_verdict(heading, wanted, share, embedding_model, model):
    found = relations(labelled_pairs(heading), embedding_model, model)
    assert sum(one in wanted for one in found) >= share * len(found)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("we use Stripe", "we're done with Stripe"),
        ("we use Stripe", "we are against Stripe"),
        ("we use Stripe", "we are about to use Stripe"),
        ("passwords are hashed with argon2i", "passwords are hashed with argon2id"),
        ("the linter skips docs/**", "the linter skips docs/"),
        ("the api has a cache", "the api needs a cache"),
        ("the api is on v2", "the api should be on v2"),
        ("the job runs on Monday", "the job runs by Monday"),
        ("the limit is 10", "the limit is under 10"),
        ("the limit is 1000 MB", "the limit is 1024 MB"),
        ("the price is raised to 10", "the price is raised by 10"),
    ],
)
def test_a_small_word_that_changes_the_meaning_prevents_a_merge(old, new):
    assert "same" not in (relation(old, new, 0.99), relation(new, old, 0.99))


@pytest.mark.parametrize(
    ("old", "new", "similarity"),
    [
        ("every item can be sold", "quest items can't be sold", 0.56),
        ("the camera is third person", "in vehicles the camera is first person", 0.7),
        ("the level editor uses ImGui", "the profiler overlay no longer uses ImGui", 0.49),
        ("invite codes are 6 characters", "invite codes expire after 2 hours", 0.67),
    ],
)
def test_an_exception_another_part_or_another_measure_raises_no_doubt(old, new, similarity):
    assert relation(old, new, similarity) is None


def test_a_switch_with_no_scope_does_not_pick_between_components():
    stored = ["we use Postgres", "billing uses Postgres", "search uses Postgres"]
    verdicts = judge("we moved from Postgres to MySQL", [StoredFact(*item) for item in enumerate(stored)])
    assert {verdict.id: verdict.relation for verdict in verdicts} == {0: "replaces", 1: "conflicts", 2: "conflicts"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Production deploys happen on Thursdays", "Our team retro happens on Fridays"),
        ("Code reviews are done by Ana", "Guest posts are approved by Ana"),
        ("Invoices are emailed on the 1st", "Salaries are paid on the 25th"),
        ("`store.py` - Reads and writes rows", "`cache.py` - Keeps rows in memory"),
        ("Format: `make fmt`", "Lint: `make lint`"),
        ("Handle every error explicitly", "Wrap errors with their context"),
        ("When a job fails it is retried", "If a job has no owner it is not started"),
    ],
)
def test_closeness_of_meaning_alone_is_no_conflict(old, new):
    assert relation(old, new, 0.9) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("We deploy to Fly.io.", "We deploy to Render."),
        ("We deploy to Zeabur.", "We deploy to Koyeb."),
        ("tests run on Python 3.10", "tests run on Python 3.13"),
        ("**Type checks**: `make pyright`", "**Type checks**: `make ty`"),
        (
            "`push.go` - Shared logic for pushing the `data` branch (see below)",
            "`push.go` - Shared logic for pushing the `data/v2` branch (see below)",
        ),
        (
            "When two jobs start at once, the second waits for the lock",
            "When two jobs start at once in one folder, the second waits for the lock",
        ),
    ],
)
def test_another_value_or_an_edited_line_is_flagged(old, new):
    assert relation(old, new, 0.6) in ("conflicts", "replaces" if "deploy" in old else "conflicts")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Der Port ist 8080", "Der Port ist 9090"),
        ("Das funktioniert immer noch nicht.", "Das funktioniert jetzt."),
        ("Usamos npm para el frontend", "No usamos npm para el frontend"),
        ("我们用 npm", "我们用 pnpm"),
    ],
)
def test_english_rules_leave_other_languages_alone(old, new):
    assert relation(old, new, 0.95) is None
    assert relation(old, old, 1.0) == "same"


def test_different_answers_to_one_question_of_design_are_flagged_with_no_word_in_common():
    assert relation("sessions are kept in cookies", "the client sends a JWT with every request", 0.28) == "conflicts"


def test_how_a_thing_is_stored_is_not_another_side_of_it():
    assert relation("Passwords are stored in plain text", "Passwords are hashed with argon2", 0.5) == "conflicts"


def test_any_text_can_be_judged():
    chance = random.Random(0)
    words = " ".join(" ".join(pair) for pair in labelled_pairs("")).split() + list("-:,;()'\"?!\n→")
    for _ in range(1500):
        old = chance.choices(words, k=chance.randint(1, 7))
        new = [chance.choice(words) if chance.random() < 0.3 else word for word in old]
        assert relation(" ".join(old), " ".join(new), 0.9) in {None, "same", "conflicts", *RETIRING}
        assert relation(" ".join(old), " ".join(old)) == "same"


def test_a_fact_too_long_to_read_is_neither_retired_nor_merged():
    long = "we use npm. " + "Each word of this matters. " * 1000
    assert relation(long, "we switched from npm to pnpm") == "conflicts"
    assert relation(long + "One", long + "Two", 1.0) != "same"


def test_news_that_only_shares_a_word_with_a_fact_of_many_parts_raises_no_doubt():
    old = "I switched to go-git v6 (we maintain it, so it's fine that it's alpha)"
    assert judge("The README uses go run instead of git-sync", [StoredFact(1, old, 0.4)]) == []


@pytest.mark.parametrize(
    ("old", "part"),
    [
        ("Assets are served by Fastly.", "dropped Fastly for DNS"),
        ("The upload limit is 10 MB.", "bumped the video upload limit to 50 MB"),
        ("The crew app uses Jest.", "the pilot app moved from Jest to Vitest"),
        ("Dates are handled by Luxon.", "don't import all of luxon, take each date helper alone"),
        ("A room holds at most 6 guests.", "it's 3 retries per job max now, down from 6"),
    ],
)
def test_with_no_model_a_change_to_something_else_keeps_the_fact(old, part):
    assert relation(old, part) not in RETIRING


def test_with_no_model_a_product_dropped_for_its_rival_is_retired():
    assert relation("we use Jest", "we dropped Jest for Vitest") in RETIRING


def test_a_manual_is_no_news():
    old = "`sanitize()` runs on the history before it is stored."
    new = "**History out.** `dump()` writes the stored history as messages, instead of dropping it on a page reload."
    assert relation(old, new, 0.6) is None


def test_with_no_embedding_one_shared_word_is_no_conflict():
    old = "tests run with pytest -n auto and need the postgres container up"
    assert relation(old, "translations use gettext, run make messages after adding strings") is None
    assert relation("we use pnpm, never npm or yarn", "never push directly to main, everything goes in a PR") is None
