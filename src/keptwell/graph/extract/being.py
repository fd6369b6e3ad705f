"""Rules for sentences whose only verb is "is" or "are"."""

from keptwell.graph.extract import words
from keptwell.graph.extract.clauses import Clause, human, is_thing
from keptwell.graph.extract.found import WE, Claim
from keptwell.graph.extract.phrases import Phrase, word_at
from keptwell.graph.extract.shapes import is_region
from keptwell.graph.extract.technologies import is_host


def copula(clause: Clause) -> list[Claim]:
    """The ORM is Prisma. Redis is our cache. We are on Node 22. The importer is a Go service."""
    if clause.helpers - words.ADVERBS or not clause.subjects:
        return []
    start = 0
    while word_at(clause.after, start) in words.ADVERBS:
        start += 1
    opening = [word.lower() for word in clause.after[start : start + 3]]
    if opening == ["no", "longer", "on"]:
        return [Claim(each.subject, each.predicate, each.object, True) for each in _located(clause, start + 3)]
    if opening[:1] in (["on"], ["in"]):
        return _located(clause, start + 1)
    objects = clause.objects(start)
    return _identified(clause, clause.subjects[-1], objects) if objects else []


def _identified(clause: Clause, subject: Phrase, objects: list[Phrase]) -> list[Claim]:
    first = objects[0]
    if clause.possessor and subject.head in ("owner", "maintainer"):
        return [Claim(name, "owns", clause.possessor) for item in objects if (name := human(item, surely=False))]
    if subject.name.type == "technology":
        return [Claim(WE, "uses", subject.name)] if first.determiner == "our" and first.head in words.ROLE_NOUNS else []
    if first.determiner in ("a", "an") and first.name.type == "service":
        made_of = clause.phrase_of(first.words[:-1])
        named = not (clause.possessor or subject.abstract or subject.head in words.FAULTS)
        return [Claim(subject.name, "uses", made_of.technology)] if named and made_of and made_of.technology else []
    if subject.head not in words.ROLE_NOUNS and (subject.name.type != "service" or first.name.type != "technology"):
        return []
    user = clause.possessor or (subject.name if subject.name.type == "service" or len(subject.words) > 2 else WE)
    return [Claim(user, "uses", item.technology) for item in objects if item.technology]


def _located(clause: Clause, start: int) -> list[Claim]:
    place = clause.phrase(start)
    if place is None or clause.possessor:
        return []
    if place.name.type == "team":
        return [Claim(name, "part_of", place.name) for item in clause.subjects if (name := human(item, surely=True))]
    if place.name.type != "technology":
        return []
    hosted = is_host(place.name.text) or is_region(place.name.text)
    things = [item.name for item in clause.subjects if is_thing(item) and item.head not in words.FAULTS]
    return [Claim(name, "runs_on" if hosted else "uses", place.name) for name in things if not name.human]
