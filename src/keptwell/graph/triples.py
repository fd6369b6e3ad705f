"""The relations that a text's claims state plainly. A missing one is better than a wrong one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from keptwell.english import Claim, Phrase, read, stems
from keptwell.graph import names
from keptwell.graph.names import OTHERS, SAME_AS, WE, Known, Name, Noun, Triple, hosts_software, noun_of
from keptwell.text.keys import fold

MOST_TRIPLES = 500


class RelationPattern(NamedTuple):
    """A subject and an object of the given sorts, which are properties of `Noun`, around a verb and a preposition."""

    subject: str
    verbs: str
    prepositions: str
    """`-` stands for none. A passive with "by" is read as its active."""
    object: str
    predicate: str
    inverse: bool = False
    """The relation leads from the object to the subject."""


# After these a technology is the means: "is validated with Zod", "keeps its sessions in Redis".
_MADE = """build built write written rewritten made implement develop power back driven base store keep kept hold held
    cache persist save manage track handle render drawn style validate test bundle compile format lint check send sent
    deliver sign hash encrypt generate log monitor charge paid process provision configure define index queue schedule
    serve parse authenticate orchestrate package publish ship export upload page notify route proxy deploy install do
    done collect report serialize provide scrape go goes live come sit run talk connect subscribe read consume pull
    fetch integrate"""
_CALLING = "talk connect write publish subscribe log read consume pull fetch integrate authenticate sit"
_SERVING = "serve power back build bundle handle manage run do does"
# The first that finds both of its ends decides.
RULES = (
    RelationPattern("entity", "use utilize leverage", "-", "usable", "uses"),
    RelationPattern("owner", "own maintain", "-", "owned", "owns"),
    RelationPattern("service", "own", "-", "owned", "owns"),
    RelationPattern("person", "lead led", "-", "owned", "owns"),
    RelationPattern("human", "handle manage run", "-", "owned", "owns"),
    RelationPattern("part", "belong", "to", "person", "owns", inverse=True),
    RelationPattern("owner", "work join belong be", "- on in for to", "team", "part_of"),
    RelationPattern("thing", "belong", "to", "software", "part_of"),
    RelationPattern("part", "live", "in", "service", "part_of"),
    RelationPattern("code", "define", "in", "file", "part_of"),
    RelationPattern("entity", "consist comprise", "- of", "entity", "part_of", inverse=True),
    RelationPattern("service", "include contain", "-", "component", "part_of", inverse=True),
    RelationPattern("software", "depend rely", "on", "thing", "depends_on"),
    RelationPattern("thing", "depend rely", "on", "dependency", "depends_on"),
    RelationPattern("part", "need require import", "-", "requirement", "depends_on"),
    RelationPattern("part", "call query", "-", "service", "depends_on"),
    RelationPattern("part", "call query", "-", "brand", "uses"),
    RelationPattern("part", _CALLING, "to from with against behind", "service", "depends_on"),
    RelationPattern("part", "run host deploy", "on", "place", "runs_on"),
    RelationPattern("part", "run host deploy", "in at to inside under", "host", "runs_on"),
    RelationPattern("part", "live", "on", "place", "runs_on"),
    RelationPattern("part", "host serve", "from with", "host", "runs_on"),
    RelationPattern("technology", "host", "-", "part", "runs_on", inverse=True),
    RelationPattern("technology", _SERVING, "-", "role", "uses", inverse=True),
    RelationPattern("part", _MADE, "with via through using", "means", "uses"),
    RelationPattern("part", "written", "in", "means", "uses"),
    RelationPattern("part", "power built", "on by", "means", "uses"),
    RelationPattern("part", _MADE, "in into on by to from behind against", "brand", "uses"),
    RelationPattern("part", "be", "on in", "technology", "uses"),
)
_VERBS = [stems(rule.verbs) for rule in RULES]
_LASTING = stems("built written join")
"""Their past tense tells how things still are."""
_PARTS = stems("part component module submodule member subsystem")
_TECHNICAL = re.compile(r"\b(?:migrat|switch|ported)", re.IGNORECASE)
_US = Noun(WE, ("we",))


def triples(text: str, known: Known) -> list[Triple]:
    """Each triple carries the span of its sentence."""
    found: dict[tuple[str, str, str, bool], Triple] = {}
    for claim in read(text).claims:
        clause = claim.clause
        is_decided = clause.pronoun in ("we", "i") and clause.link == "use"  # "we will use"
        is_open = clause.grammar & {"should", "may", "can", "or"} or ("will" in clause.grammar and not is_decided)
        if claim.unreal or claim.hedged or is_open or not clause.has_verb:
            continue
        for triple in _Names(claim, known).triples():
            subject, target = fold(triple.subject.text), fold(triple.object.text)
            if subject != target and len(found) < MOST_TRIPLES:
                placed = replace(triple, start=claim.sentence.start, end=claim.sentence.end)
                found.setdefault((subject, triple.predicate, target, triple.denied), placed)
    return list(found.values())


class _Names:
    """A claim, with its phrases read as names."""

    def __init__(self, claim: Claim, known: Known) -> None:
        self.claim, self.clause, self.known = claim, claim.clause, known
        phrases = [phrase for phrase in claim.clause.phrases if not phrase.words[0].aside]
        self.before = [phrase for phrase in phrases if not phrase.after_verb]
        self.after = phrases[len(self.before) :]

    def triples(self) -> Iterable[Triple]:
        claim, verb = self.claim, self.clause.verb.key if self.clause.verb else "be"
        if claim.change and claim.change != "contrast" and (claim.old or claim.new):
            return self._dropped() if claim.ended else self._changed()
        if self.clause.past and verb not in _LASTING and not claim.ended:
            return ()
        identified = list(self._identified()) if verb == "be" and not claim.negative else []
        by_rules = (self._by_rule(rule) for rule, verbs in zip(RULES, _VERBS, strict=True) if verb in verbs)
        return identified or next(filter(None, by_rules), [])

    def _noun(self, phrase: Phrase | None, *, whole: bool = False) -> Noun | None:
        return noun_of(phrase, self.known, whole=whole) if phrase else None

    def _subjects(self) -> list[Noun]:
        """Where the subject is in doubt there is none. Only a phrase such as "in staging" may stand before it."""
        phrases = self.before
        while phrases and phrases[0].preposition in ("in", "on", "for", "as", "from", "after"):
            phrases = phrases[1:]
        if not phrases:
            return [] if self.clause.pronoun in ("it", "they", "there") else [_US]
        joints = {phrase.joint for phrase in phrases[1:]}
        is_list = not joints or ("and" in joints and "" not in joints)
        found = [None if phrase.preposition else self._noun(phrase, whole=True) for phrase in phrases]
        return list(filter(None, found)) if all(found) and is_list and self.clause.pronoun in ("", "it", "they") else []

    def _objects(self, *prepositions: str) -> tuple[list[Noun], list[Phrase]]:
        """The list of names after one of the prepositions, which may follow a direct object, and what follows it."""
        after = self.after
        start = next((at for at, phrase in enumerate(after[:2]) if (phrase.preposition or "-") in prepositions), None)
        if start is None or (start and (after[0].preposition or not self._noun(after[0]))):
            return [], []
        end, found = start + 1, [self._noun(after[start])]
        for at, phrase in enumerate(after[end:], end):
            has_purpose = _opens_with(after[at + 1 :], "for", "as")  # "Redis for caching and Kafka for events"
            if phrase.joint and (at == end or has_purpose) and self._noun(after[start], whole=True):
                end, found = at + 1, [*found, self._noun(phrase, whole=True)]
        listed = [noun for noun in found if noun and not noun.possessor]
        return ([], []) if _opens_with(after[end:], "of") else (listed, after[end:])

    def _ends(self, rule: RelationPattern) -> tuple[list[Noun], list[Noun], list[Phrase]]:
        """The subjects and the objects, as an active sentence would have them, and the phrases that follow."""
        clause, prepositions = self.clause, rule.prepositions.split()
        subjects = [noun for noun in self._subjects() if not noun.possessor]
        if clause.passive and "-" in prepositions:
            agents, rest = self._objects("by")
            if not agents and clause.link == "use" and rule.object == "usable" and self._objects("for", "as", "in")[0]:
                return [_US], [noun for noun in subjects if noun.technology], []
            return agents, subjects, rest
        objects, rest = self._objects(*prepositions)
        has_object = bool(objects) and "-" not in prepositions and not clause.passive and not self.after[0].preposition
        if has_object and rule.predicate == "runs_on":  # we host the docs on Netlify
            subjects = self._objects("-")[0] if subjects == [_US] else []
        is_using = clause.verb and clause.verb.text == "using" and self.before and not clause.grammar & {"is", "are"}
        subjects = [] if is_using and clause.pronoun else subjects  # "install it using pip"
        if is_using or (has_object and rule.predicate == "uses"):
            objects = [noun for noun in objects if noun.tool or noun.code or noun.service]
        following = self._noun(rest[0]) if rest else None
        if rule.predicate == "runs_on" and _opens_with(rest, "on") and following and following.host:
            objects = [*(noun for noun in objects if noun.technology), following]  # in a container on Fly.io
        if objects and objects[-1].technology and _opens_with(rest, "with"):  # TypeScript with Fastify and Prisma
            companions = (self._noun(phrase) for phrase in rest if phrase.preposition == "with")
            objects += [noun for noun in companions if noun and noun.name.type == "technology"]
        is_placed = len(objects) == 1 and _opens_with(rest, "in", "for")
        if subjects == [_US] and is_placed and following and following.service:
            subjects, rest = [following], rest[1:]  # we use Kafka in the billing service
        return subjects, objects, rest

    def _by_rule(self, rule: RelationPattern) -> list[Triple]:
        prepositions = [phrase.preposition or "-" for phrase in self.after[:2]] + ["-"] * self.clause.passive
        if set(prepositions).isdisjoint(rule.prepositions.split()):
            return []
        subjects, objects, rest = self._ends(rule)
        is_order = not (self.before or self.clause.pronoun)
        if (is_order and rule.object != "usable") or (subjects == [_US] and rule.object == "requirement"):
            return []
        if self.claim.negative and rest:  # "Does not use Redis for sessions" denies too little to end a relation.
            return []
        found = []
        for one in _of_sort(subjects, rule.subject):
            for other in _of_sort(objects, "package" if is_order else rule.object):
                subject, target = (other, one) if rule.inverse else (one, other)
                is_hosted = rule.predicate == "uses" and "technology" in rule and hosts_software(target)
                found.append(Triple(subject, "runs_on" if is_hosted else rule.predicate, target, self.claim.negative))
        return [*found, *self._displaced(found, narrowed=bool(rest))]

    def _displaced(self, found: list[Triple], *, narrowed: bool) -> Iterator[Triple]:
        """What "now" and "instead of" put an end to."""
        is_now = "now" in self.clause.grammar and not (self.claim.additive or self.claim.negative)
        old = self._noun(self.claim.old)
        for triple in found:
            if old and old.tool and triple.predicate in ("uses", "runs_on"):
                yield Triple(triple.subject, "uses", old.tool, denied=True)
                yield from [Triple(triple.object, "replaced", old.tool)] * (is_now and len(found) == 1)
            elif is_now and not narrowed and triple.predicate == "owns":
                yield Triple(OTHERS, "owns", triple.object, denied=True)
            elif is_now and not narrowed and triple.predicate == "runs_on" and hosts_software(triple.object):
                yield Triple(triple.subject, "runs_on", OTHERS, denied=True)

    def _identified(self) -> Iterator[Triple]:
        """The ORM is Prisma. Redis is our cache. The importer is a Go service. The ledger is part of billing."""
        before, after, subjects = self.before, self.after, self._subjects()
        if _opens_with(after[1:], "of") and after[0].words[-1].key in _PARTS:
            for whole in _of_sort([self._noun(after[1])], "thing"):
                parts = _of_sort(subjects, "owner") if whole.type == "team" else []
                yield from (Triple(part, "part_of", whole) for part in parts or _of_sort(subjects, "entity"))
            return
        subject, objects = subjects[-1] if subjects and before else None, self._objects("-")[0]
        possessor = subject.possessor if subject else None
        if len(before) == 2 and _opens_with(before[1:], "of", "for") and (of := self._noun(before[1], whole=True)):
            subject, possessor = self._noun(before[0], whole=True), of.name
        if not subject or not objects:
            return
        first = objects[0]
        if possessor and subject.head in ("owner", "maintainer", "dri"):
            yield from (Triple(name, "owns", possessor) for name in _of_sort(objects, "person"))
        elif subject.name.type == "technology":
            if first.determiner == "our" and first.head in names.ROLE_NOUNS:
                yield Triple(WE, "uses", subject.name)
        elif first.determiner in ("a", "an") and first.service:
            if (made_of := Noun(Name(first.name.text), first.words).technology) and subject.part and not possessor:
                yield Triple(subject.name, "uses", made_of)
        elif subject.head in names.ROLE_NOUNS or (subject.service and first.name.type == "technology"):
            user = possessor or (subject.name if subject.service or len(subject.words) > 2 else WE)
            yield from (Triple(user, "uses", name) for name in _of_sort(objects, "technology"))

    def _changed_thing(self) -> Noun | None:
        """What the change happened to: "billing moved", "we moved billing", "we switched to SES for email"."""
        phrases = [each for each in self.before if not (each.preposition or each.joint or each.determiner == "its")]
        named = [self._noun(phrase, whole=True) for phrase in phrases]
        if len(named) > 2 or not all(named):
            return None
        last = named[-1] if named else _US
        if last and (last.name == WE or (len(named) == 1 and self.claim.change != "move" and last.person)):
            parts = (self._noun(each) for each in self.before if each.preposition in ("for", "in", "on", "from"))
            return next((noun for noun in parts if noun and noun.entity), _US)
        return last

    def _changed(self) -> Iterator[Triple]:
        claim, thing = self.claim, self._changed_thing()
        old, new = self._noun(claim.old), self._noun(claim.new)
        if not (new and new.entity) or (claim.old and not (old and old.entity)):
            return
        ends, kinds = list(filter(None, (old, new))), {noun.name.type for noun in (old or new, new)}
        are_definite = kinds == {"service", "concept"} and all(noun.determiner for noun in ends)
        are_parts = are_definite or kinds in ({"service"}, {"file"}, {"symbol"})
        if claim.change == "renaming":
            if old and WE not in (old.name, new.name) and (old.name.concrete or old.name.text not in names.CODE_NOUNS):
                kind = new.name.type if new.name.concrete else old.name.type
                yield Triple(Name(old.name.text, kind), SAME_AS, Name(new.name.text, kind))
        elif claim.change == "handover" or (old and claim.change == "move" and kinds & {"person", "team"}):
            yield from _handover(self._noun(self.before[0], whole=True) if self.before else None, old, new)
        elif old and claim.change == "replacement" and are_parts:
            yield Triple(new.name, "replaced", old.name)
        elif thing and thing.part and not (thing.file or thing.code or kinds & {"file", "person", "team"}):
            is_technical = claim.change == "replacement" or thing.service or _TECHNICAL.search(claim.sentence.text)
            # A known technology at either end vouches for the other.
            if any(noun.technology for noun in ends) or (is_technical and all(noun.tool or noun.host for noun in ends)):
                yield from self._switched(thing.name, old, new.tool or new.name)

    def _switched(self, user: Name, old: Noun | None, new: Name) -> Iterator[Triple]:
        listed = [old, *(self._noun(phrase) for phrase in self.before if phrase.joint == "and")] if old else []
        # While a move is under way the old one is still in use. A new version of a thing does not replace it.
        former = [] if self.claim.under_way else [noun.tool or noun.name for noun in listed if noun]
        olds = [name for name in former if name != new]
        yield from (Triple(user, "uses", name, denied=True) for name in olds)
        yield Triple(user, "runs_on" if hosts_software(new) else "uses", new)
        yield from (Triple(new, "replaced", name) for name in olds)
        if hosts_software(new) and not (old or self.claim.under_way or any(each.preposition for each in self.before)):
            yield Triple(user, "runs_on", OTHERS, denied=True)

    def _dropped(self) -> Iterator[Triple]:
        (gone, rest), users = self._objects("-"), self._subjects()
        if users == [_US] and _opens_with(rest, "from", "in") and (part := self._noun(rest[0])):
            users, rest = [part], rest[1:]
        for team in _of_sort([] if rest else gone, "team"):
            yield from (Triple(member, "part_of", team, denied=True) for member in _of_sort(users, "owner"))
        names = [] if rest else [noun.name for noun in gone if noun.name.type in ("technology", "service")]
        yield from (Triple(user, "uses", name, denied=True) for user in _of_sort(users, "part") for name in names)


def _handover(thing: Noun | None, old: Noun | None, new: Noun) -> Iterator[Triple]:
    former = (old.owner if old else None) or OTHERS
    if thing and thing.person and new.owner and former.type == "team":
        yield from (Triple(thing.person, "part_of", former, denied=True), Triple(thing.person, "part_of", new.owner))
    elif thing and thing.entity and new.owner:
        yield from (Triple(new.owner, "owns", thing.name), Triple(former, "owns", thing.name, denied=True))


def _of_sort(found: Iterable[Noun | None], sort: str) -> list[Name]:
    return [name for noun in found if noun and (name := getattr(noun, sort))]


def _opens_with(phrases: Sequence[Phrase], *prepositions: str) -> bool:
    return bool(phrases) and phrases[0].preposition in prepositions
