"""Finding the subject of a verb. Where it is in doubt there is none, and so no relation."""

import re
from dataclasses import replace

from keptwell.graph.extract import words
from keptwell.graph.extract.clauses import Clause
from keptwell.graph.extract.found import Known
from keptwell.graph.extract.phrases import Phrase, Tokens, read_whole, word_at

_HARD_BREAKS = words.words("; : — – - ( but so because since although though whereas while")
_OPENERS = words.words(", and also now yes ok okay btw fyi note remember that currently today actually please then")
_FINITE = words.VERBS | words.BE | words.PAST | words.words("has have do does")
_SCENE_SETTERS = words.words("in on for as from after last this yesterday")
_DECISIONS = (("decided", "to"), ("agreed", "to"), ("chose", "to"), ("let", "'s"))
_PARTICIPLE = re.compile(r"(?:\w+ed|written|built) ")
_INSERTIONS = words.words("which who whose a an our")
_DATE = re.compile(r"\d{4}(?:-\d\d){0,2}")


def clause_of(before: Tokens, verb: str, after: Tokens, known: Known, previous: Clause | None) -> Clause:
    """`previous` is the sentence's clause before this one, from which a subject may be carried over."""
    lowered = [word.lower() for word in before]
    end = len(before) - 2 * (tuple(lowered[-2:]) in _DECISIONS)
    verb_end = end
    while end and lowered[end - 1] in words.AUXILIARIES:
        end -= 1
    clause = Clause([], False, frozenset(lowered[end:verb_end]), verb, after, known)
    if subjects := _before_insertion(before[:end], known):
        return replace(clause, subjects=subjects)
    if previous and (carried := _carried(clause, word_at(lowered, end - 1) if end else "", previous)):
        return carried
    if lowered[end - 2 : end] in ([",", "which"], [",", "who"]) and previous is None:
        end -= 2
    elif previous is None and lowered[end - 1 : end] == [","] and lowered.count(",") == 1 and _PARTICIPLE.match(verb):
        # billing, owned by Priya, ...
        end, clause = end - 1, replace(clause, helpers=frozenset({"is"}))
    start = max((at + 1 for at in range(end) if lowered[at] in _HARD_BREAKS), default=0)
    while start < end and lowered[start] in _OPENERS:
        start += 1
    if start == end:
        return replace(clause, bare=True)
    tokens = before[start:end]
    singular = bool(clause.helpers & {"is", "has", "does", "was"}) or verb.split()[0].endswith("s")
    if subjects := _subjects(tokens, known, singular=singular):
        return replace(clause, subjects=subjects)
    return _possessed(clause, tokens)


def _before_insertion(tokens: Tokens, known: Known) -> list[Phrase]:
    """The api, in "the api, which Maya owns, runs on" and "the api, our oldest service, runs on"."""
    commas = [at for at, token in enumerate(tokens) if token == ","]
    if len(commas) != 2 or commas[1] != len(tokens) - 1 or word_at(tokens, commas[0] + 1) not in _INSERTIONS:
        return []
    found = read_whole(tokens[: commas[0]], known)
    return found if len(found) == 1 and (found[0].definite or found[0].name.concrete) else []


def _carried(clause: Clause, last: str, previous: Clause) -> Clause | None:
    """The clause with a subject that it shares with the one before, or takes from its object."""
    finite = clause.verb.split()[0].endswith("s")
    if last in ("and", "but", ",") and not previous.ours:
        shared = previous.helpers if previous.passive and not clause.helpers and not finite else ()
        return replace(clause, subjects=previous.subjects, helpers=clause.helpers.union(shared))
    if last in ("and", "but") and not previous.negated:
        return replace(clause, subjects=previous.subjects, bare=previous.bare)
    if last == "it" and previous.negated and clause.verb == re.sub(r"^\w+", r"\g<0>s", previous.verb):
        return replace(clause, subjects=previous.subjects)
    objects = [] if previous.negated else previous.objects()
    if len(objects) != 1:
        return None
    between = previous.after[objects[0].end : len(previous.after) - len(clause.after) - len(clause.verb.split())]
    if last in ("which", "who") and [word for word in between if word != ","][:1] == [last]:
        return replace(clause, subjects=objects)
    if previous.verb in ("is", "are") and between[:1] == ["that"] and objects[0].determiner in ("a", "an"):
        return replace(clause, subjects=previous.subjects) if last == "that" else None
    if previous.verb in ("is", "are") and not between and not finite:  # the site is a blog hosted on Netlify
        return replace(clause, subjects=previous.subjects, helpers=frozenset({"is"}))
    return None


def _subjects(tokens: Tokens, known: Known, *, singular: bool) -> list[Phrase]:
    """All of the tokens if they are names, else the names that follow an opening phrase or an earlier clause."""
    found = read_whole(tokens, known)
    if len(found) == 1 or (found and not singular and "and" in tokens):
        return found
    for at in range(1, len(tokens)):
        found = read_whole(tokens[at:], known) if _opens_clause(tokens, at) else []
        if len(found) == 1 or (found and not singular and tokens[at - 1] == "," and "," not in tokens[at:]):
            return found
    return []


def _opens_clause(tokens: Tokens, at: int) -> bool:
    earlier = [word.lower() for word in tokens[:at]]
    has_verb = not (_FINITE - words.CALENDAR).isdisjoint(earlier)
    if earlier[-1] == "," or (earlier[-1] == "and" and (has_verb or earlier[-2:-1] == [","])):
        return True
    if has_verb or earlier[-1] in words.FUNCTION_WORDS - {"yesterday"}:
        return False
    dated = earlier[-1] in words.CALENDAR or _DATE.fullmatch(earlier[-1]) is not None
    if earlier[0] not in _SCENE_SETTERS and not (dated and at == 1):
        return False
    return dated or tokens[at].lower() in ("we", "the", "our")


def _possessed(clause: Clause, tokens: Tokens) -> Clause:
    """Read "billing's database", "the database for billing" and "ownership of billing"."""
    for at, word in enumerate(tokens):
        if word in ("'s", "for", "of"):
            sides = read_whole(tokens[:at], clause.known), read_whole(tokens[at + 1 :], clause.known)
            owner, owned = sides if word == "'s" else reversed(sides)
            if len(owner) == len(owned) == 1:
                if owned[0].words[0].lower() == "ownership":
                    return replace(clause, subjects=owner, verb=f"{clause.verb} ownership")
                if clause.verb in ("is", "are"):
                    return replace(clause, subjects=owned, possessor=owner[0].name)
    return clause
