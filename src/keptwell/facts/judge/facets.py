"""Tell when two claims describe different sides of one thing, such as where it runs and how it is tested.

Embeddings put any two facts with one subject close together, so the verbs have to tell these apart.
"""

from keptwell.facts.judge.amounts import bound_differently, measure
from keptwell.facts.judge.claims import Claim
from keptwell.facts.judge.clauses import COMPONENTS, Clause, Phrase
from keptwell.facts.judge.repeats import ROLES
from keptwell.facts.judge.words import stems
from keptwell.text.products import JOBS

# Verbs that speak of one side only. Broad ones, such as "generate" and "track", can reword too much to be here.
FACETS = {
    "monitoring": "monitor watch observe instrument trace",
    "testing": "test cover",
    "documentation": "document describe",
    "protection": "hash encrypt sign verify authenticate protect secure",
    "naming": "name prefix title",
    "partitioning": "partition shard",
    "indexing": "index",
    "ordering": "sort order rank",
    "display": "show display",
    "compression": "compress minify",
    "licensing": "license",
    "translation": "translate localize",
    "employment": "work join employ hire own maintain lead review",
    "education": "study graduate",
    "speech": "speak",
    "taste": "like love enjoy prefer hate dislike",
}
_FACETS = {verb: stems(verbs) for verbs in FACETS.values() for verb in stems(verbs)}
_CONNECTING = stems("depend call talk")
# Where a thing is kept or runs, where it goes, and what it is made of.
_SETUP = ("store", "run", "send", "build")
_MADE_OF = {("build", "with"), ("build", "in")}
_PLACED = {("run", "on"), ("run", "at"), ("run", "to")}


def on_other_facets(new: Claim, old: Claim) -> bool:
    """Whether the later claim leaves the earlier alone, because it is about another side of the subject."""
    ours, theirs = new.clause, old.clause
    if not ours.subject & theirs.subject or _values(ours) & _values(theirs) or _jobs(ours) & _jobs(theirs):
        return False
    if (new.old and new.old.keys & theirs.keys) or "and" in ours.grammar | theirs.grammar:
        return False
    if _connects_components(theirs) and not new.negative and (new.new or _gives_setup(ours)):
        return not _values(ours) & COMPONENTS and any(map(_is_named, ours.complements))
    our_facet, their_facet = _facet(ours), _facet(theirs)
    if our_facet & theirs.mentions or their_facet & ours.mentions:
        return False
    if (our_facet and their_facet) or (their_facet and new.old):
        return True
    if our_facet or their_facet:
        narrow, other = (ours, theirs) if our_facet else (theirs, ours)
        if ours.subject == theirs.subject and _stands_beside(narrow, other):
            return True
    if new.news:
        return False
    return bound_differently(ours, theirs) or _amount_and_product(ours, theirs) or _make_and_place(ours, theirs)


def _facet(clause: Clause) -> frozenset[str]:
    return _FACETS.get(clause.predicate, frozenset())


def _values(clause: Clause) -> frozenset[str]:
    return frozenset(key for phrase in clause.complements for key in phrase.keys)


def _jobs(clause: Clause) -> set[str]:
    return {sort for phrase in clause.complements for word in phrase.words for sort in word.sorts & JOBS}


def _connects_components(clause: Clause) -> bool:
    """As in "checkout depends on the billing service". A library that it depends on may well be replaced."""
    return clause.predicate in _CONNECTING and bool(_values(clause) & COMPONENTS)


def _is_named(phrase: Phrase) -> bool:
    return any(word.kind == "name" for word in phrase.words)


def _gives_setup(clause: Clause) -> bool:
    """ "Stored in Redis" says where. "Stored in plain text" says how, and is contradicted by "hashed"."""
    return clause.link in _SETUP and bool(clause.complements) and _is_named(clause.complements[0])


def _stands_beside(narrow: Clause, other: Clause) -> bool:
    is_adjective = narrow.passive and not _preposition(narrow)  # "sessions are signed cookies"
    return _gives_setup(other) and not is_adjective and _preposition(narrow) != _preposition(other)


def _make_and_place(new: Clause, old: Clause) -> bool:
    """ "Built with Sphinx" and "hosted on Netlify"."""
    ways = {(clause.link, _preposition(clause)) for clause in (new, old) if clause.passive and _gives_setup(clause)}
    return bool(ways & _MADE_OF and ways & _PLACED)


def _preposition(clause: Clause) -> str:
    preposition = clause.complements[0].preposition if clause.complements else ""
    return "with" if ROLES.get(preposition) == "means" else preposition


def _amount_and_product(new: Clause, old: Clause) -> bool:
    """ "Cached for 5 minutes" and "cached in Redis"."""
    return any(
        one.complements
        and all(measure(phrase) in ("duration", "size", "length") for phrase in one.complements)
        and _jobs(other)
        and not any(map(measure, other.complements))
        for one, other in ((new, old), (old, new))
    )
