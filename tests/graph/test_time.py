from keptwell.facts import write
from keptwell.records import Draft


def test_a_move_ends_the_old_relation_and_history_keeps_it(memory, billing, triples):
    walk = memory.graph.traverse("Priya", "path", target="CockroachDB")
    assert [step.entity.name for step in walk.steps] == ["billing service", "CockroachDB"]
    assert triples("billing") == {"billing service uses CockroachDB", "billing service uses PostgreSQL (ended)"}
    assert triples("billing", at="2026-03-01") == {"billing service uses PostgreSQL (ended)"}
    assert triples("billing", at="2025-12-01") == set()
    assert triples("billing", history=False) == {"billing service uses CockroachDB"}
    [old] = memory.graph.query("billing", object="postgres")
    assert (old.fact_id, old.ended_by, str(old.valid_to.date())) == (billing[1].id, billing[2].id, "2026-04-02")


def test_every_read_honours_the_point_in_time(memory, billing):
    march = {"at": "2026-03-01"}
    assert not memory.graph.traverse("Priya", "path", target="CockroachDB", **march).steps
    related = memory.graph.traverse("Priya", "related", **march)
    assert [step.entity.name for step in related.steps] == ["billing service", "PostgreSQL"]
    assert memory.graph.search("cockroach", **march) == []
    context = memory.graph.entity("billing service", **march)
    assert {record.id for record in context.memories} == {billing[0].id, billing[1].id}
    assert {relation.fact_id for relation in context.relations} == {billing[0].id, billing[1].id}


def test_a_denial_ends_one_relation_of_a_fact_that_stays(memory, triples):
    kept = memory.remember("The api uses Redis and Kafka. Its tests are slow.", at="2026-01-01")
    denial = memory.remember("Lunch was good. The api no longer uses Redis.", at="2026-02-01")
    memory.restore(kept.id)
    assert triples("api") == {"api uses Kafka", "api uses Redis (ended)"}
    assert memory.graph.counts()["relations"] == 1
    memory.forget(denial.id)
    assert triples("api") == {"api uses Kafka", "api uses Redis"}


def test_a_backfilled_denial_does_not_end_a_later_relation(memory, triples):
    memory.remember("the api uses Redis", at="2026-05-01")
    memory.remember("the api no longer uses Redis", at="2025-05-01")
    assert triples("api") == {"api uses Redis"}


def test_a_document_cannot_end_the_users_relation(memory, triples):
    memory.remember("the api uses Redis")
    write.save(memory.context, Draft(text="the api no longer uses Redis", origin="document"))
    assert triples("api") == {"api uses Redis"}


def test_relations_follow_their_fact_through_update_forget_and_restore(memory, triples):
    old = memory.remember("the importer runs on Heroku")
    new = memory.update(old.id, "the importer runs on Fargate")
    assert triples() == {"importer runs_on Heroku (ended)", "importer runs_on Fargate"}
    memory.forget(new.id)
    assert triples() == {"importer runs_on Heroku (ended)"}
    assert memory.graph.search("fargate") == []
    memory.restore(new.id)
    assert triples(history=False) == {"importer runs_on Fargate"}


def test_a_purge_leaves_no_name_that_only_its_text_held(memory, home):
    memory.remember("the gateway uses Redis")
    secret = memory.remember("Zebulon owns the quokkafrost service and the gateway")
    memory.graph.merge("quokkafrost service", "gateway")
    memory.pods.list("person")
    memory.wait()
    memory.forget(secret.id, purge=True)
    assert memory.graph.entity("gateway").entity.aliases == []
    for file in filter(lambda path: path.is_file(), home.rglob("*")):
        assert b"quokkafrost" not in file.read_bytes().lower()
        assert b"zebulon" not in file.read_bytes().lower()


def test_a_purge_takes_names_out_of_the_chunks_that_it_blanks(memory):
    from keptwell.graph.linking import link

    text = "Notes on Redis. The quokkafrost service uses Kafka."
    [chunk] = write.append(memory.context, [Draft(text=text, form="chunk", origin="document")])
    link(memory.context, memory.get(chunk))
    memory.forget(memory.remember("The quokkafrost service uses Kafka.").id, purge=True)
    assert [match.entity.name for match in memory.graph.search()] == ["Redis"]


def test_a_relation_added_by_hand_is_a_fact(memory, triples):
    saved = memory.relate("Ana", "Reports To", "Priya")
    assert memory.search("who does Ana report to")[0].id == saved.id
    assert triples(None, "report") == {"Ana reports_to Priya"}
    assert memory.relate("Ana", "reports_to", "Priya").action == "merged"
    memory.graph.rebuild()
    assert not memory.end(saved.id).current
    assert triples() == {"Ana reports_to Priya (ended)"}


def test_relations_added_by_hand_coexist(memory, triples):
    for target in ("Postgres", "Redis"):
        memory.relate("billing", "uses", target)
    assert triples() == {"billing uses PostgreSQL", "billing uses Redis"}


def test_a_new_owner_or_host_ends_the_one_before_without_naming_it(memory, triples):
    memory.remember("Priya owns the api and the importer. The api runs on Heroku. The api runs on Node 22.")
    memory.remember("Marco took over the api")
    memory.remember("the api moved to Kubernetes")
    assert triples() == {
        *("Priya owns api (ended)", "Priya owns importer", "Marco owns api"),
        *("api runs_on Heroku (ended)", "api runs_on Node.js", "api runs_on Kubernetes"),
    }
    assert memory.graph.counts()["relations"] == 4
