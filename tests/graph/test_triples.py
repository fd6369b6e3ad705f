import pytest
from hypothesis import given
from hypothesis import strategies as st

from keptwell.facts.judge import StoredFact, judge
from keptwell.graph.mentions import mentions, tokens_of
from keptwell.graph.triples import triples

STATED = {
    "Priya owns the billing service": "Priya owns billing service",
    "priya and marco own search": "priya owns search; marco owns search",
    "the ledger is maintained by Ana Souza": "Ana Souza owns ledger",
    "The owner of the auth gateway is Tom.": "Tom owns auth gateway",
    "Tom is the owner of the auth gateway": "Tom owns auth gateway",
    "Lena is responsible for the release pipeline": "Lena owns release pipeline",
    "Julia maintains the importer": "Julia owns importer",
    "search belongs to the discovery team": "discovery team owns search",
    "Ana is on the platform team": "Ana part_of platform team",
    "the billing service uses Postgres": "billing service uses PostgreSQL",
    "billing-api uses redis and kafka": "billing-api uses Redis; billing-api uses Kafka",
    "the api uses Redis and the worker uses Kafka": "api uses Redis; worker uses Kafka",
    "the api uses redis and runs on fargate": "api uses Redis; api runs_on Fargate",
    "we use Redis for caching and Kafka for events": "we uses Redis; we uses Kafka",
    "we use Kafka in the billing service": "billing service uses Kafka",
    "we're using zorblax": "we uses zorblax",
    "Always use `hatchery` for builds": "we uses hatchery",
    "we use pnpm, not npm": "we uses pnpm; we not uses npm",
    "In staging, the api uses SQLite 3.45": "api uses SQLite",
    "the api (our oldest code) uses Flask": "api uses Flask",
    "Priya owns the billing service, which runs on ECS": "Priya owns billing service; billing service runs_on ECS",
    "the gateway is written in go and deployed to k8s": "gateway uses Go; gateway runs_on Kubernetes",
    "thumbnails are generated with Sharpish": "thumbnails uses Sharpish",
    "the api keeps its sessions in redis": "api uses Redis",
    "the importer is a Rust service": "importer uses Rust",
    "our message broker is NATS": "we uses NATS",
    "Redis is our cache": "we uses Redis",
    "Heroku hosts the admin app": "admin app runs_on Heroku",
    "the worker runs on the gpu cluster": "worker runs_on gpu cluster",
    "the returns service runs on nimbus": "returns service runs_on nimbus",
    "checkout depends on inventory": "checkout depends_on inventory",
    "checkout calls the ledger service": "checkout depends_on ledger service",
    "`src/app.py` depends on `parse_config`": "src/app.py depends_on parse_config",
    "the tax module is part of the billing service": "tax module part_of billing service",
    "- **search** runs on OpenSearch": "search runs_on OpenSearch",
    "billing moved from Postgres to CockroachDB": (
        "billing not uses PostgreSQL; billing uses CockroachDB; CockroachDB replaced PostgreSQL"
    ),
    "we migrated the api to Fly.io from Heroku": "api not uses Heroku; api runs_on Fly.io; Fly.io replaced Heroku",
    "Vitest replaced Jest": "we not uses Jest; we uses Vitest; Vitest replaced Jest",
    "jest was replaced by vitest": "we not uses Jest; we uses Vitest; Vitest replaced Jest",
    "we replaced Celery with Temporal in the export worker": (
        "export worker not uses Celery; export worker uses Temporal; Temporal replaced Celery"
    ),
    "the ledger service replaced the books service": "ledger service replaced books service",
    "upgraded from node 18 to node 22": "we uses Node.js",
    "the api no longer uses Redis": "api not uses Redis",
    "the api doesn't depend on the geocoder anymore": "api not depends_on geocoder",
    "we stopped using Jenkins": "we not uses Jenkins",
    "we dropped Redis": "we not uses Redis",
    "Marco took over billing from Priya": "Marco owns billing; Priya not owns billing",
    "Priya handed the billing service over to Marco": "Marco owns billing service; Priya not owns billing service",
    "Marco now owns billing": "Marco owns billing; * not owns billing",
    "Marco now also owns billing": "Marco owns billing",
    "the api moved to Kubernetes in March": "api runs_on Kubernetes; api not runs_on *",
    "the api now runs on Kubernetes in staging": "api runs_on Kubernetes",
    "Lucia left the platform team": "Lucia not part_of platform team",
    "the API is written in TypeScript with Fastify": "API uses TypeScript; API uses Fastify",
    "the api, owned by Priya, uses Redis": "Priya owns api; api uses Redis",
    "the dashboard gets its data from the analytics api": "dashboard depends_on analytics api",
    "we replaced the importer with the sync service": "sync service replaced importer",
    "On 2026-03-04 we rewrote the importer in Rust": "importer uses Rust",
    "ownership of the api moved from Priya to Marco": "Marco owns api; Priya not owns api",
    "the api's database is Postgres": "api uses PostgreSQL",
    "Redis is used by the session service": "session service uses Redis",
    "the api, which Maya owns, runs on ECS": "api runs_on ECS",
    "the api, which runs on ECS, uses Flask": "api runs_on ECS; api uses Flask",
    "we use uv, which replaced Poetry": "we uses uv; we not uses Poetry; uv replaced Poetry",
    "both the api and the worker rely on Redis": "api depends_on Redis; worker depends_on Redis",
    "the api got rid of Redis": "api not uses Redis",
    "the api, our oldest service, uses Flask": "api uses Flask",
    "the api, written in Java, uses Hibernate": "api uses Java; api uses Hibernate",
    "the api is a Scala app that runs on EKS": "api uses Scala; api runs_on EKS",
    "the api doesn't run on Heroku, it runs on ECS": "api not runs_on Heroku; api runs_on ECS",
    "the api depends heavily on Redis": "api depends_on Redis",
    "the api has a hard dependency on Redis": "api depends_on Redis",
    "the api makes use of Redis": "api uses Redis",
    "the api often uses Redis": "api uses Redis",
    "the api is hosted by Netlify": "api runs_on Netlify",
    "the api runs on a single EC2 instance": "api runs_on EC2",
    "the api runs in a container on Fly.io": "api runs_on Fly.io",
    "In May the api moved to ECS": "api runs_on ECS; api not runs_on *",
    "Wei took ownership of the api": "Wei owns api; * not owns api",
    "ownership of the api sits with the finance team": "finance team owns api",
    "Amir works on the growth team": "Amir part_of growth team",
    "the likes service runs on EKS": "likes service runs_on EKS",
    "the api is self-hosted on Hetzner": "api runs_on Hetzner",
    "the api gets routes from the maps service": "api depends_on maps service",
    "the api needs the virus scanner": "api depends_on virus scanner",
    "the editor is based on ProseMirror": "editor uses ProseMirror",
    "ownership of the api passed to Irene": "Irene owns api; * not owns api",
    "Mocha was swapped out for Vitest": "we not uses Mocha; we uses Vitest; Vitest replaced Mocha",
    "the api switched its database from MySQL to TiDB": "api not uses MySQL; api uses TiDB; TiDB replaced MySQL",
    "Stop using moment": "we not uses Moment.js",
    "billing-api was renamed to payments-api": "billing-api same_as payments-api",
    "we renamed the ledger service to books": "ledger service same_as books",
    "the ledger service is also known as books": "books same_as ledger service",
}

NOT_STATED = [
    "Does the api use Redis?",
    "does the api use redis",
    "we might use Kafka",
    "we should use Kafka",
    "I want to use Kafka",
    "Proposal: the api uses Kafka",
    "if the api uses Redis, flush it first",
    "I think the api uses Redis",
    "the api will use Redis",
    "the api used to run on Heroku",
    "the api was hosted on Heroku",
    "we plan to replace Jest with Vitest",
    "we haven't migrated from Jest to Vitest",
    "we don't use Redis for sessions",
    "it's not true that the api uses Redis",
    "Priya said billing uses Redis",
    "nobody owns the importer",
    "each user owns a workspace",
    "the api uses Redis or Memcached",
    "the bridge between api and worker uses gRPC",
    "the api uses too much memory",
    "the api uses port 8080",
    "the job runs on Mondays",
    "the linter runs on every push",
    "the migration runs on startup",
    "the api runs on port 4000",
    "it depends on the weather",
    "the timeout depends on the size of the file",
    "standup moved from Monday to Tuesday",
    "Priya moved from London to Berlin",
    "the button moved from left to right",
    "the timeout changed from 5s to 10s",
    "the report is written in English",
    "the invoice is sent to Priya",
    "the request was blocked by Cloudflare",
    "the problem is Redis",
    "the bug is in Django",
    'the error says "the api uses Redis"',
    "```\n# the api uses Redis\n```",
    "use common sense",
    "Der Dienst ist auf Heroku, der Cache is Redis",
    "la api depends on Redis pero no es muy estable",
    "the cookie belongs to the parent domain",
    "the token is stored in AuthContext",
    "the config is passed to Priya",
    "the api may use Redis",
    "the api runs slowly on Windows",
    "we must avoid a dependency on Redis",
    "the button uses the wrong colour",
    "the planner uses the index",
    "success depends on good communication",
    "the decision rests with Priya",
    "Amir works on the api",
    "we renamed the column to created_at",
    "Use `--no-color` and `retry_budget` to tune it",
    "Install it using pip",
    "the parser was written by Elias Rabel",
    "the browser uses a format of its own",
]


def stated(text, known=None):
    return "; ".join(
        f"{claim.subject.text} {'not ' * claim.denied}{claim.predicate} {claim.object.text}"
        for claim in triples(text, known or {})
    )


def named(text, known=None):
    return {name.text: name.type for name in mentions(tokens_of(text), known or {})}


@pytest.mark.parametrize("text", STATED)
def test_a_plain_statement_gives_its_relations(text):
    assert stated(text) == STATED[text]


@pytest.mark.parametrize("text", NOT_STATED)
def test_what_is_not_plainly_stated_gives_none(text):
    assert stated(text) == ""


def test_known_people_turn_a_move_into_a_handover():
    known = {"priya": "person"}
    assert stated("the api moved from Priya to Marco", known) == "Marco owns api; Priya not owns api"


@pytest.mark.parametrize(
    ("held", "ending"),
    [
        ("The api uses Redis", "The api got rid of Redis"),
        ("The api uses Redis", "The api dropped Redis"),
        ("The api uses Redis", "Redis was removed from the api"),
        ("The api uses Redis", "The api stopped using Redis"),
        ("The api uses Redis", "The api replaced Redis with Valkey"),
        ("The api uses Redis", "We ripped Redis out of the api"),
        ("The api runs on Heroku", "The api moved off Heroku"),
        ("The api runs on Heroku", "The api now runs on Render"),
        ("The api depends on the geocoder", "The api no longer depends on the geocoder"),
        ("Priya owns billing", "Priya handed billing over to Marco"),
        ("Priya owns billing", "Marco now owns billing"),
        ("Priya owns billing", "Marco took over billing"),
        ("Lucia is on the platform team", "Lucia left the platform team"),
    ],
)
def test_what_ends_a_relation_ends_the_fact_that_states_it(held, ending):
    assert stated(held)
    assert any(triple.denied for triple in triples(ending, {}))
    assert [verdict.relation for verdict in judge(ending, [StoredFact(1, held, 0.6)])] in (["replaces"], ["retracts"])


def test_a_triple_cites_its_sentence():
    text = "Hello there. The api uses Redis. Bye."
    (claim,) = triples(text, {})
    assert text[claim.start : claim.end] == "The api uses Redis."


def test_names_are_found_in_lower_case_prose():
    assert named("ask Priya why the billing service hammers postgres from parse_config in src/app.py") == {
        "Priya": "person",
        "billing service": "service",
        "PostgreSQL": "technology",
        "parse_config": "symbol",
        "src/app.py": "file",
    }


def test_everyday_words_are_not_technologies():
    assert named("Go and express the rest in a moment, and/or later") == {}
    assert named("the server is in Go") == {"Go": "technology"}


def test_in_another_language_only_the_spelling_shows_a_name():
    text = "Der Rest liegt in Postgres, und die billing api ruft src/app.py auf"
    assert [name.text for name in mentions(tokens_of(text), {}, english=False)] == ["PostgreSQL", "src/app.py"]


def test_a_name_that_the_store_knows_is_found_anywhere():
    assert named("priya is away until May", {"priya": "person"}) == {"priya": "person"}


WORDS = [word for text in [*STATED, *NOT_STATED] for word in text.split()] + [*",;:()`\"'İß\n", "'s", "->"]


@given(st.lists(st.sampled_from(WORDS), max_size=14).map(" ".join) | st.text())
def test_any_text_can_be_read(text):
    for claim in triples(text, {}):
        assert claim.subject.text
        assert claim.object.text
        assert 0 <= claim.start < claim.end <= len(text)
    mentions(tokens_of(text), {})
