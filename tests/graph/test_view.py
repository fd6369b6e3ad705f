import pytest

from keptwell.errors import InvalidInput
from keptwell.graph import view

pytestmark = pytest.mark.usefixtures("keywords_only")


def chain(memory, *pairs):
    memory.remember(". ".join(f"The {a} service depends on the {b} service" for a, b in pairs))


def reached(walk):
    return [(step.entity.name.removesuffix(" service"), step.depth) for step in walk.steps]


def test_a_cycle_is_walked_once(memory):
    chain(memory, ("red", "green"), ("green", "blue"), ("blue", "red"))
    walk = memory.graph.traverse("red service", "related", depth=3)
    assert (reached(walk), walk.truncated) == ([("green", 1), ("blue", 1)], False)


def test_the_shortest_path_is_found_in_either_direction_and_within_the_depth(memory):
    chain(memory, ("ant", "bee"), ("cat", "bee"), ("cat", "dog"), ("dog", "eel"), ("ant", "fox"), ("fox", "bee"))
    path = memory.graph.traverse("ant service", "path", target="dog service", depth=3)
    assert reached(path) == [("bee", 1), ("cat", 2), ("dog", 3)]
    assert reached(memory.graph.traverse("ant service", "path", target="dog service", depth=2)) == []
    assert reached(memory.graph.traverse("ant service", "path", target="eel service", depth=3)) == []


def test_a_hub_is_cut_short_but_paths_through_it_are_found(memory, monkeypatch):
    monkeypatch.setattr(view, "FAN_OUT", 5)
    chain(memory, ("hub", "core"), ("core", "leaf"), *[(f"n{number}", "hub") for number in range(40)])
    walk = memory.graph.traverse("hub service", "related", depth=3, limit=10)
    assert (len(walk.steps), walk.truncated) == (10, True)
    path = memory.graph.traverse("n0 service", "path", target="leaf service", depth=3)
    assert reached(path) == [("hub", 1), ("core", 2), ("leaf", 3)]


def test_neighbors_can_be_kept_to_one_relation(memory, billing):
    assert reached(memory.graph.traverse("billing service", predicate="owns")) == [("Priya", 1)]
    assert reached(memory.graph.traverse("billing service")) == [("CockroachDB", 1), ("Priya", 1)]


@pytest.mark.parametrize(
    "options",
    [{"action": "fly"}, {"action": "path"}, {"depth": 4}, {"limit": 0}, {"predicate": "eats"}, {"at": "March"}],
)
def test_bad_arguments_are_refused(memory, billing, options):
    with pytest.raises(InvalidInput):
        memory.graph.traverse("Priya", **options)
