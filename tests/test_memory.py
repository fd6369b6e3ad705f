import pytest

from keptwell import KeptwellError, Memory, Turn

NOT_PATHS = [5, b"bytes", "a\0b", "x" * 5_000]


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "call",
    [
        lambda memory: memory.remember("The logo is teal", vital="no"),
        lambda memory: memory.remember("The logo is teal", confidence=True),
        lambda memory: memory.remember("The logo is teal", supersedes={"id": 1}),
        lambda memory: memory.amend(1, vital=object()),
        lambda memory: memory.amend(1, confirm="no"),
        lambda memory: memory.forget(1, purge="no"),
        lambda memory: memory.add_turns("talk", [Turn([], "Hello")]),
        lambda memory: memory.search("walrus", workspaces=5),
        lambda memory: memory.search("walrus", limit="9" * 5_000),
    ],
)
def test_a_wrong_type_gets_a_short_error_and_changes_nothing(memory, call):
    before = memory.get(memory.remember("The walrus sleeps").id)
    with pytest.raises(KeptwellError) as raised:
        call(memory)
    assert len(str(raised.value)) < 300 and memory.recent() == [before]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("path", NOT_PATHS, ids=lambda path: repr(path)[:10])
def test_what_is_no_path_is_refused(memory, path):
    for call in (Memory.open, memory.data.export, memory.data.load):
        with pytest.raises(KeptwellError):
            call(path)


def test_the_tools_spellings_of_the_filters_work(memory):
    memory.ingest(content="The walrus sleeps on the ice.", name="zoo", skip_facts=True, wait=True)
    memory.using(workspace="night").remember("The walrus hunts")
    assert memory.search("walrus", podScope="global") and memory.search("walrus", includeChunks=False) == []
    assert [hit.text for hit in memory.search("walrus", namespace="night")] == ["The walrus hunts"]
