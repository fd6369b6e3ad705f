import pytest

pytestmark = pytest.mark.usefixtures("keywords_only")


def test_stale_memories_are_listed_by_type_and_never_hidden(memory):
    context = memory.remember("Halfway through the login refactor", type="context", at="2020-01-01")
    used = memory.remember("The logo is teal", at="2020-01-01")
    memory.remember("The office has a piano")
    memory.mark_used([memory.get(used.id)])
    [stale] = memory.stale()
    assert (stale.id, stale.level, stale.survival_score) == (context.id, "short-term", 0)
    assert memory.search("login refactor")[0].id == context.id
