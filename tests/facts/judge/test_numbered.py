import random

import pytest

from keptwell.facts.judge import StoredFact, judge

TEMPLATES = [
    "Deploy plan {n}",
    "note {n} from writer 2",
    "writer 2 note {n}",
    "writer-2 fact {n}: the sky is blue",
    "Writer 2 saved note number {n}",
    "writer 2 is on note {n}",
    "this is memory #{n}",
    "this is the {n}th note",
    "fact {n} is about caching",
    "Fact number {n} about the billing module",
    "service svc{n} listens on port 80{n}",
    "Service {n} uses port {n}00",
    "the build for branch {n} is green",
    "module_{n} depends on module_1{n}",
    "bulk note {n} lorem ipsum dolor sit amet",
    "Ticket ABC-{n} was fixed in release 1.{n}",
    "we decided on option {n} for the importer",
    "Always run check {n} before deploying",
    "Rule {n}: never deploy on Fridays",
    "acknowledged write {hex}",
    "worker 2 stores item {n} in the queue",
    "project A keeps secret number {n}",
    "Note {n}: the cache holds {n} entries",
    "the file src/part{n}.py handles invoices",
    "user{n}@example.com is an admin",
    "The incident on 2026-01-{n} was caused by DNS",
    "load test memory {n} of 200",
    "记忆 {n}",
]


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("similarity", [None, 0.99])
def test_items_of_one_template_coexist_with_no_conflict(template, similarity):
    *earlier, last = (template.format(n=n, hex=random.Random(n).randbytes(4).hex()) for n in range(10, 19))
    assert judge(last, [StoredFact(i, text, similarity) for i, text in enumerate(earlier)]) == []
