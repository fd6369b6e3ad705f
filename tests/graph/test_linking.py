from scripted_model import ScriptedModel

from keptwell import Memory

TEXT = "Whatever the ledger emits ends up inside Snowflake. We might try Kafka for the ledger. It never touches Redis."


def stated(subject, target, quote):
    return {"subject": subject, "predicate": "uses", "object": target, "quote": quote}


def test_only_relations_that_the_text_bears_out_are_kept(home, repo, monkeypatch):
    quote = "the ledger emits ends up inside Snowflake"
    relations = [
        stated("Ledger", "snowflake", quote),
        stated("ledger", "BigQuery", quote),
        stated("ledger", "Oracle", "the ledger uses Oracle"),
        stated("ledger", "Kafka", "Kafka for the ledger"),
        stated("we", "Redis", "touches Redis"),
        stated("", "", ""),
    ]
    with ScriptedModel({"relations": relations}) as model:
        monkeypatch.setenv("KEPTWELL_SMALL_MODEL", model.name)
        monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")
        with Memory.open(home, cwd=repo) as memory:
            memory.remember(TEXT)
            assert (memory.graph.query(), model.requests) == ([], [])
            memory.wait()
            memory.graph.rebuild()
            [found] = memory.graph.query()
    assert (found.subject.name, found.object.name, TEXT[slice(*found.span)]) == ("ledger", "Snowflake", quote)
