"""Finding entities by id, by name and by part of a name."""

from difflib import get_close_matches

from keptwell.errors import InvalidInput, NotFound
from keptwell.graph.mentions import candidates, tokens_of
from keptwell.graph.results import Entity
from keptwell.graph.view import GraphView
from keptwell.store import graph
from keptwell.text.clean import checked_name
from keptwell.text.names import fold, key_of
from keptwell.text.products import TECHNOLOGIES

NEAR_MATCHES = 5
MOST_COMPARED = 5_000
"""Misspellings are sought among this many of the most mentioned names."""
_LARGEST_ID = 2**63 - 1


def resolve(view: GraphView, entity: int | str) -> int:
    """The key of the entity with exactly this id, name or alias."""
    if isinstance(entity, bool) or not isinstance(entity, int | str):
        raise InvalidInput(f"An entity is given by its name or its id, not by a {type(entity).__name__}.")
    name = checked_name(str(entity), "entity")
    number = name.removeprefix("#")
    if number.isascii() and number.isdigit():
        key = graph.key_by_id(view.db, view.ever, int(number)) if int(number) <= _LARGEST_ID else None
        if key is None:
            raise NotFound(f"No entity has the id {number}. {suggestion(view, None)}")
        return key
    if found := view.entities(keys_of(name)):
        return next(iter(found))
    raise NotFound(f"No entity is named {name!r}. {suggestion(view, name)}")


def keys_of(name: str) -> list[int]:
    """The name's own key, after that of the technology for which it is another name."""
    technology = TECHNOLOGIES.get(fold(name))
    return list(dict.fromkeys([key_of(technology.name if technology else name), key_of(name)]))


def partial(view: GraphView, text: str, kind: str | None, limit: int) -> list[int]:
    """The leading keys of the entities whose names contain the words: equal names first, then whole words."""
    words = fold(text).split()
    matches = graph.matching_entities(view.db, view.where, words, kind, limit * 4)
    matches.sort(key=lambda match: not set(words) <= set(match[1].split()))
    exact = view.entities(keys_of(text)) if words else {}
    keys = [key for key, entity in exact.items() if kind in (None, entity.type)] + [key for key, _ in matches]
    return list(dict.fromkeys(map(view.aliases.leader, keys)))[:limit]


def named_in(view: GraphView, text: str) -> dict[int, Entity]:
    """The entities that a question names, by leading key. A name inside a longer one does not count."""
    names = {folded: keys_of(folded) for folded in sorted(candidates(tokens_of(text)[:200]))}
    entities = view.entities({key for keys in names.values() for key in keys})
    found = {folded: key for folded, keys in names.items() for key in keys if key in entities}
    whole = [key for folded, key in found.items() if not any(f" {folded} " in f" {o} " for o in found if o != folded)]
    return {view.aliases.leader(key): entities[key] for key in whole}


def suggestion(view: GraphView, name: str | None) -> str:
    """A sentence that names the near matches, or failing those the most mentioned entities."""
    names = {folded: key for key, folded in graph.matching_entities(view.db, view.ever, [], None, MOST_COMPARED)}
    near: list[int] = []
    if name is not None:
        wanted = fold(name)
        containing = graph.matching_entities(view.db, view.ever, wanted.split(), None, NEAR_MATCHES)
        near = [key for key, _ in containing] + [names[each] for each in get_close_matches(wanted, names, cutoff=0.7)]
        first_words = {folded.partition(" ")[0] for folded in names}
        words = wanted.split()[:NEAR_MATCHES]
        alike = {each for word in words for each in get_close_matches(word, first_words, cutoff=0.8)}
        near += [key for folded, key in names.items() if folded.partition(" ")[0] in alike]
    entities = view.entities(list(dict.fromkeys(near or names.values()))[:NEAR_MATCHES]).values()
    listed = ", ".join(dict.fromkeys(f"{entity.name} (#{entity.id})" for entity in entities))
    if not listed:
        return "The graph is empty here: entities come from remembered facts."
    return f"Near matches: {listed}." if near else f"Search the entities to find it; the most mentioned are {listed}."
