from itertools import permutations

import pytest

from keptwell.errors import InvalidInput, NotFound

pytestmark = pytest.mark.usefixtures("keywords_only")


def names(matches):
    return [match.entity.name for match in matches]


def test_spellings_and_aliases_are_one_entity_and_lookalikes_are_two(memory):
    memory.remember_all(["billing-api uses Postgres", "billing-worker uses postgresql", "the Billing API runs on k8s"])
    assert memory.graph.entity("POSTGRES").total_memories == 2
    assert memory.graph.entity("billing_api").total_memories == 2
    assert names(memory.graph.search("billing")) == ["billing-api", "billing-worker"]


def test_entities_are_found_by_type_and_in_a_question(memory, billing):
    assert names(memory.graph.search(type="person")) == ["Priya"]
    assert names(memory.graph.search("what do we know about the billing service?")) == ["billing service"]


def test_a_known_name_is_linked_in_later_lower_case_prose(memory, billing):
    saved = memory.remember("priya is on leave until June")
    assert saved.id in [record.id for record in memory.graph.entity("Priya").memories]


def test_a_bare_name_stands_for_the_service_of_that_name_in_its_project(memory, make_repo, triples):
    memory.remember_all(["Priya owns the billing service", "billing uses Redis", "billing-api uses Kafka"])
    memory.using(cwd=make_repo("blog")).remember("billing uses MySQL")
    assert triples() == {
        "Priya owns billing service",
        "billing service uses Redis",
        "billing-api uses Kafka",
        "billing uses MySQL",
    }


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("bare", ["billing", "Billing"])
def test_a_bare_name_joins_its_service_whichever_is_said_first(memory, triples, bare, order):
    said = [f"{bare} uses Redis", f"{bare} runs on Fargate", "Priya owns the billing service"]
    first, *rest = (said[at] for at in order)
    memory.remember_all([first, f"{bare} sends mail at night", *rest])
    joined = {"priya owns billing service", "billing service uses redis", "billing service runs_on fargate"}
    assert {each.lower() for each in triples()} == joined
    assert [each.lower() for each in names(memory.graph.search("billing"))] == ["billing service"]


def test_a_bare_name_in_a_question_leads_to_its_service(memory):
    far = memory.remember_all(["Billing uses Redis", "Redis runs on Fargate", "Priya owns the billing service"])[1]
    assert far.id not in [hit.id for hit in memory.search("billing")]
    assert far.id in [hit.id for hit in memory.search("billing", use_graph=True)]


def test_a_denial_moves_to_the_service_with_what_it_denied(memory, triples):
    memory.remember_all(["Billing uses Redis and Kafka", "Billing no longer uses Redis"])
    memory.remember("Priya owns the billing service")
    assert triples(predicate="uses") == {"billing service uses Kafka", "billing service uses Redis (ended)"}


@pytest.mark.parametrize(
    ("before", "name"),
    [
        (lambda memory: memory.remember("Stripe depends on Kafka"), "Stripe"),
        (lambda memory: memory.remember("We use Quillo"), "Quillo"),
        (lambda memory: memory.remember("Ana owns search"), "Ana"),
        (lambda memory: memory.relate("billing", "bills", "tenants"), "billing"),
        (lambda memory: memory.remember_all(["billing uses Redis", "billing was renamed to payments"]), "billing"),
    ],
    ids=["listed", "used", "person", "by hand", "renamed"],
)
def test_a_name_that_may_mean_something_else_is_not_joined(memory, before, name):
    before(memory)
    related = memory.graph.entity(name).relations
    memory.remember(f"Priya owns the {name} service")
    assert related and memory.graph.entity(name).relations == related


def test_we_are_the_project(memory, triples):
    memory.remember("we use pnpm")
    assert triples() == {"shop uses pnpm"}
    assert memory.graph.entity("shop").entity.type == "project"


def test_a_rename_joins_two_names_until_it_is_forgotten(memory, triples):
    memory.remember("billing-api uses Redis")
    rename = memory.remember("billing-api was renamed to payments-api")
    assert triples("payments-api", "uses") == {"payments-api uses Redis"}
    assert memory.graph.entity("billing-api").entity.aliases == ["billing-api"]
    memory.forget(rename.id)
    assert triples() == {"billing-api uses Redis"}


def test_merging_and_splitting_by_hand(memory, triples):
    memory.remember_all(["Priya owns invoicing", "the billing service uses Redis"])
    before = memory.graph.counts()["entities"]
    memory.graph.merge("invoicing", "billing service")
    assert len(memory.graph.traverse("Priya", "path", target="Redis").steps) == 2
    assert memory.graph.counts()["entities"] == before - 1
    memory.graph.split("invoicing")
    assert triples() == {"Priya owns invoicing", "billing service uses Redis"}
    with pytest.raises(InvalidInput, match="not merged"):
        memory.graph.split("invoicing")


def test_an_alias_can_be_given_before_anything_mentions_it(memory, billing):
    memory.graph.merge("money machine", "billing service")
    assert memory.graph.entity("money machine").entity.name == "billing service"


@pytest.mark.parametrize("name", ["biling service", "biling", "billing", "billing-worker"])
def test_an_unknown_entity_gets_near_matches_and_no_guess(memory, billing, name):
    with pytest.raises(NotFound, match=r"Near matches: billing service \(#\d+\)"):
        memory.graph.entity(name)


@pytest.mark.parametrize("entity", [999, "#999", 10**30, "%", "'; DROP TABLE mentions; --", "\ud83d"])
def test_odd_names_and_ids_are_just_not_found(memory, billing, entity):
    with pytest.raises(NotFound):
        memory.graph.entity(entity)
    assert memory.graph.search(str(entity)) == []


def test_scope_holds_on_every_path(memory, billing, make_repo, triples):
    other = memory.using(cwd=make_repo("blog"))
    other.remember("the billing service depends on the comments service")
    assert names(memory.graph.search("comments")) == []
    assert triples(object="comments", scope="auto") == set()
    assert not memory.graph.traverse("Priya", "path", target="CockroachDB", scope=["shop"], at="2026-02-01").steps
    assert "comments service" not in [
        s.entity.name for s in memory.graph.traverse("Priya", "related", scope="auto").steps
    ]
    with pytest.raises(NotFound) as error:
        memory.graph.entity("comments servic", scope="auto")
    assert "comments service" not in str(error.value)
    assert len(memory.graph.traverse("Priya", "path", target="comments service").steps) == 2


def test_a_move_in_one_project_ends_nothing_in_another(memory, make_repo, triples):
    memory.remember("the api uses Redis")
    memory.using(cwd=make_repo("blog")).remember("the api moved from Redis to Valkey")
    assert triples("api", scope="auto") == {"api uses Redis"}


def test_workspaces_share_nothing(memory, billing):
    other, priya = memory.using(workspace="other"), memory.graph.entity("Priya").entity
    assert other.graph.counts() == {"entities": 0, "relations": 0}
    with pytest.raises(NotFound, match="empty"):
        other.graph.entity(priya.id)
    with pytest.raises(NotFound):
        other.graph.of_fact(billing[0].id)


def test_a_fact_lists_the_code_that_it_is_tied_to(memory, repo):
    (repo / "app.py").write_text("def start_app():\n    pass\n")
    saved = memory.remember("start_app in app.py calls useEffect")
    memory.wait()
    assert [(tie.name, tie.path) for tie in memory.graph.anchors(saved.id)] == [
        ("app.py", "app.py"),
        ("start_app", "app.py"),
    ]
    (repo / "app.py").unlink()
    assert [each.id for each in memory.stale()] == [saved.id]


def test_rebuilding_keeps_ids(memory, billing):
    before = memory.graph.query()
    assert memory.graph.rebuild() == 3
    assert memory.graph.query() == before


def test_search_with_the_graph_brings_facts_two_relations_away(store_env, reopen):
    memory = reopen(recall_mode="hybrid")
    memory.remember("Priya owns the ledger")
    far = memory.remember("nightly invoicing depends on the ledger")
    memory.remember("the blog runs on Netlify")
    assert far.id not in [hit.id for hit in memory.search("Priya")]
    hits = memory.search("Priya", use_graph=True)
    assert [(hit.text, "graph" in hit.why) for hit in hits] == [("Priya owns the ledger", False), (far.text, True)]
    assert far.id not in [hit.id for hit in memory.search("Priya", use_graph=True, tag="none")]


@pytest.mark.parametrize("parts", [("a", "uses", "A"), ("a", "--", "b"), ("", "uses", "b"), ("a", "uses", None)])
def test_a_relation_needs_three_parts(memory, parts):
    with pytest.raises(InvalidInput):
        memory.relate(*parts)
    assert memory.count() == 0


@pytest.mark.parametrize("skip", [False, True])
def test_documents_mention_entities_unless_that_is_skipped(memory, skip):
    memory.ingest(content="# Ledger\n\nSlow queries show up in Grafana.", title="Ledger", skip_entities=skip)
    memory.wait()
    assert names(memory.graph.search("grafana")) == ([] if skip else ["Grafana"])
