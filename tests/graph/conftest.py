import pytest


@pytest.fixture
def triples(memory):
    """The graph's relations as text; an ended one is marked."""

    def read(*parts, view=None, **options):
        found = (view or memory).graph.query(*parts, **options)
        return {f"{r.subject.name} {r.predicate} {r.object.name}{'' if r.current else ' (ended)'}" for r in found}

    return read


@pytest.fixture
def billing(memory):
    return [
        memory.remember("Priya owns the billing service", at="2026-01-05"),
        memory.remember("the billing service uses Postgres", at="2026-01-10"),
        memory.remember("billing service moved from Postgres to CockroachDB", at="2026-04-02"),
    ]
