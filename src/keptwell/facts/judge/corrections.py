"""Decide whether a remark in loose speech ends an earlier claim.

It must pass three tests, which fail in different ways. It has one of a few shapes that say that the old value is over.
Nothing in it confines or undoes the change. And a logistic regression, fitted by `python -m benchmarks.train_judge`,
is sure of it. What is about the same thing and fails one of them is only flagged.
"""

import json
import math
import re
from collections.abc import Iterator, Set
from functools import cache
from importlib.resources import files
from itertools import compress, pairwise

from keptwell.english import Claim, Statement
from keptwell.english.clauses import COMPONENTS, OPEN_VERBS
from keptwell.facts.judge.alignment import CUES, UNEXPLAINED, Alignment
from keptwell.facts.judge.amounts import bound_differently, holds_for_many, is_amount, is_reading, measure
from keptwell.facts.judge.evidence import ATTRIBUTES, VAGUE, Evidence, job_in_words, root, roots
from keptwell.facts.judge.values import is_choice
from keptwell.text.products import JOBS, RIVALS

# The chance that it takes to retire a fact, or to let the rules do so on one clause; to flag it on news, or on less.
_SURE, _CONFIRMING, _DOUBTFUL, _LIKELY = 0.85, 0.5, 0.04, 0.15
_NEAR, _CLOSE, _CLOSER = 0.2, 0.25, 0.4
_BY_SHARED_WORDS = (0.1, 0.2, 0.5)  # the similarity, where there is no embedding
_LEFT_ANOTHER = "something else was left"
_OFFERS = frozenset({"NEW", "SLOT"})
_DENIALS = frozenset({"GONE", "not", "no"})
_KNOWN = _OFFERS | {"OLD", "TOPIC"}
_CONTENT = UNEXPLAINED | {"VAGUE", "VERB", "QUALITY", "AMOUNT", "OTHER_UNIT"}
# Patterns of tags. Any of these, in a fragment that carries the change, confines it to some part, place or time.
_CONFINING = re.compile(
    r"PART|STILL|their TOPIC|^(?:when|if|once) |OLD.* there$"
    r"|\b(?:for|during) (?:TOPIC |ALL |JOB |QUALITY )*(?:NAME|NOUN|VERB|LINK|NEW NOUN)"
    r"|(?:NAME|NOUN|VAGUE) (?:TOPIC )+(?:be )?(?:MOVED|GONE).* OLD|^(?=.*OLD).*TOPIC (?:NAME|NOUN)"
)
# "Moved Postgres to Neon" tells of the old value, and does not replace it.
_TOLD_OF = re.compile(
    r"^OLD GONE TOPIC|^OLD (?:MOVED|LINK) .*(?:NEW|SLOT)|^OLD MOVED to (?:NOUN|QUALITY)"
    r"|(?:MOVED|DID) OLD (?:TOPIC )*(?:over )?(?:to|from|GONE) "
)
# Where the topic is not repeated, "the Redis upgrade" and "the docs left Redis" are about something else.
_ANOTHER_USE = re.compile(r"OLD NEW|^(?:NEW|JOB) .*OLD")
# These say that the new value excludes any other.
_EXCLUSIVE = re.compile(r"MOVED.* (?:NEW|SLOT)|(?:ALL|INSTEAD).* (?:NEW|SLOT)|(?:NEW|SLOT) .*(?:ALL|INSTEAD)")
_DISMISSAL = re.compile(r"GONE (?:it|them|INSTEAD)|(?:INSTEAD|that) .*GONE")


def corrected(new: Statement, old: Claim, similarity: float | None, by_clauses: Evidence) -> Evidence:
    """How surely a statement that tells of a change ends the earlier claim, given what its clauses show one by one."""
    if old.negative or old.unreal or old.clause.past or not (old.clause.has_verb and old.clause.phrases):
        return by_clauses
    by_rules = by_clauses > Evidence.WEAK
    if (by_rules and not new.tells_news) or (not by_rules and similarity is not None and similarity < _NEAR):
        return by_clauses
    correction = Correction(new, old, similarity, by_clauses)
    chance = correction.chance()
    if correction.is_plain and chance >= (_CONFIRMING if by_rules and len(new.claims) == 1 else _SURE):
        return max(by_clauses, Evidence.LIKELY)
    # A long story shares some word with most facts.
    is_in_doubt = correction.is_related() and chance >= (_DOUBTFUL if new.tells_news and new.is_brief else _LIKELY)
    return Evidence.WEAK if is_in_doubt else min(by_clauses, Evidence.WEAK)


class Correction(Alignment):
    """`changing` are the rows of tags that carry the change, and `offering` the claims that do."""

    def __init__(self, new: Statement, old: Claim, similarity: float | None, by_clauses: Evidence) -> None:
        super().__init__(new, old)
        self.by_clauses, self.is_named, self.has_topic = by_clauses, "OLD" in self.found, "TOPIC" in self.found
        self.shared = min(self.is_named + len(self.topic & self.said), 2)
        self.changing = list(filter(self._carries_the_change, self.tags))
        self.offering = self._claims_with({"NEW"}) or self._claims_with(_KNOWN)
        self.shape = self._shape()
        self.objections = list(self._objections())
        self.similarity = _BY_SHARED_WORDS[2 if self.shape else self.shared] if similarity is None else similarity
        self.is_plain = bool(self.shape) and not self.objections and old.certain and new.tells_news

    def chance(self) -> float:
        weights = _weights()
        odds = sum(weights.get(name, 0) * value for name, value in self.features().items())
        return 1 / (1 + math.exp(-max(odds, -30)))

    def is_related(self) -> bool:
        """Whether it is about the same thing, and does not merely confirm it or wonder about it."""
        claims = self.new.claims
        if all(claim.unreal or claim.additive for claim in claims) and (len(claims) == 1 or self.chance() < _LIKELY):
            return False
        is_apart = self.by_clauses == Evidence.APART or (_LEFT_ANOTHER in self.objections and claims[0].old)
        is_ours = claims[0].change and claims[0].clause.pronoun
        if len(claims) == 1 and ((is_apart and not is_ours) or self._confirms(claims[0])):
            return False
        is_near = self.similarity >= (_CLOSER, _CLOSE, _NEAR)[self.shared]
        return bool(self.shape) or is_near or (self.chance() >= _LIKELY and self.new.claims[-1].news)

    def _claims_with(self, tags: Set[str]) -> list[Claim]:
        words = ((*claim.clause.words, *(claim.old.words if claim.old else ())) for claim in self.new.claims)
        return list(compress(self.new.claims, (tags & {*map(self.tag, each)} for each in words)))

    def _carries_the_change(self, row: list[str]) -> bool:
        """The others give reasons and complaints, in any words."""
        is_deed = not _DENIALS.isdisjoint(row) or "MOVED" in row
        if self.is_named:
            return not _OFFERS.isdisjoint(row) or (is_deed and "OLD" in row)
        return not _OFFERS.isdisjoint(row) or row is self.main or (is_deed and "TOPIC" in row)

    def _shape(self) -> str:
        """The way in which it says that the old value is over, if it does."""
        has_cue = self.found & (_DENIALS | {"MOVED", "INSTEAD"}) or (self.sorts and "now" in self.found)
        is_stated = self.sorts and any({"TOPIC", "NEW"} <= set(row) for row in self.tags)
        if self.is_named and self.has_topic and _OFFERS & self.found and (has_cue or is_stated):
            return "both values and the topic"
        if self.by_clauses > Evidence.WEAK:
            return "a clause that the rules can read"
        return self._ending() if self.is_named else self._new_value()

    def _ending(self) -> str:
        ends = [
            row
            for row in self.tags
            if row[:2] == ["GONE", "it"]
            or ("OLD" in row and (_DENIALS.intersection(row) or {"MOVED", "NEW"} <= set(row)))
        ]
        is_all_of_it = self.has_topic or is_choice(self.value_keys & self.keys, self.value_keys, self.old)
        if is_all_of_it and any(map(_is_explained, ends)):
            return "the old value has ended"
        ends = [row for row in ends if not re.search("not (?:VERB|NOUN|DID)", " ".join(row))]  # a deed, not the choice
        others = (row for row in self.tags if row not in ends)
        is_followed = ends and any("TOPIC" in row or ("NEW" in row and _is_explained(row)) for row in others)
        return "the old value has ended, and another follows" if is_followed else ""

    def _new_value(self) -> str:
        """The old value goes unsaid, so every word must be accounted for, and there must be room for one value only."""
        if not (self.has_topic and _OFFERS & self.found):
            return ""
        if not self.is_amount and "NEW" in self.found and any(_DISMISSAL.search(" ".join(row)) for row in self.tags):
            return "a new value, and the old one dismissed"
        if not all(map(_is_explained, self.changing)):
            return ""
        if self.is_amount:
            return "a new amount" if sum(row.count("NEW") for row in self.changing) == 1 else ""
        is_the_job = roots(job_in_words(self.values)) & self.topic or self.is_handover
        has_one = is_the_job or self.alike & RIVALS.keys() or (self.old.link == "be" and self.old.subject & ATTRIBUTES)
        is_alike = self.alike or is_the_job or self._says(r"ALL .*NEW")
        return "a new choice" if is_alike and (has_one or self._says(_EXCLUSIVE)) else ""

    def _objections(self) -> Iterator[str]:
        claims, is_read = self.new.claims, self.by_clauses > Evidence.WEAK
        # In "forget Stripe, legal wants Adyen" the wish only says what comes next.
        is_rejected = is_read and any(claim.certain and claim.ended for claim in claims)
        doubts = (claim for claim in self.offering or claims if not (is_rejected and claim.unreal))
        if not all(claim.certain and not claim.additive for claim in doubts):
            yield "it is unsure, or one more"
        is_wider = self.is_handover and self.old.keys & COMPONENTS - VAGUE - self.keys  # billing is more than its api
        if is_wider or "STILL" in self.found or self._says(_CONFINING) or self._is_another() or self._says_too_much():
            yield "it is confined"
        if any(map(self._confirms, claims)) or (self.by_clauses == Evidence.APART and len(claims) == 1):
            yield "the old value holds"
        is_told_of = self._says(_TOLD_OF) or (not self.has_topic and self._says(_ANOTHER_USE))
        if self.is_named and is_told_of and not (is_read or self.is_amount or self.is_handover):
            yield "it tells of the old value"
        if not self.is_named:
            yield from self._objections_to_a_new_value()

    def _objections_to_a_new_value(self) -> Iterator[str]:
        old, left = self.old, (word for claim in self.new.claims if claim.old for word in claim.old.words)
        if {*map(self.tag, left)} & {"NEW", "NAME", "AMOUNT"} or self._says(r"\b(?:not|no|GONE)\b.* NEW|NEW be GONE"):
            yield _LEFT_ANOTHER
        # A job can run at two times, so in "it runs at 18:00 now, once a day was not enough" the aside matters.
        is_one_more = "clock" in self.sorts and len(self.new.claims) > 1
        is_one_more |= any(measure(phrase) and holds_for_many(old, phrase) for phrase in old.complements)
        is_change = self._says("MOVED|^JOB") or self.found & {"GONE", "INSTEAD"}
        if not is_change and (is_one_more or any(map(self._is_another_attribute, self.offering))):
            yield "both can hold"
        is_set = self._says("MOVED.* TOPIC|MOVED it|JOB") or not all(is_reading(each, old) for each in self.offering)
        bounds = self.keys & {"above", "below", "under", "over"} - old.grammar - old.keys
        if self.is_amount and (bounds or not is_set or any(bound_differently(c.clause, old) for c in self.offering)):
            yield "another measure"

    def _is_another_attribute(self, claim: Claim) -> bool:
        """ "The job takes 5 minutes" beside "the job runs every 15", or what happened once."""
        clause = claim.clause
        if claim.change or clause.pronoun or self.by_clauses > Evidence.WEAK:
            return False
        is_own_verb = clause.verb and clause.verb.key not in self.old.mentions
        return clause.past or bool(is_own_verb and (not clause.link or clause.link not in ("set", self.old.link)))

    def _confirms(self, claim: Claim) -> bool:
        """Whether it names the old value as one that holds: "so we are back on Jest"."""
        clause = claim.clause
        named = (word for phrase in clause.complements for word in phrase.words if word.kind != "plain")
        is_value = any(self.tag(word) == "OLD" and is_amount(word) == self.is_amount for word in named)
        return is_value and not claim.negative and bool(clause.link and (claim.change or not clause.past))

    def _says_too_much(self) -> bool:
        """With no word of the topic to show what has changed, it may name the old value, one successor and no more."""
        if self.has_topic:  # but two limits share their "max", and may share a number
            return self.topic & self.said in ({"max"}, {"min"}) and not all(map(_is_explained, self.changing))
        is_switch = self.by_clauses > Evidence.WEAK and len(self.tags) == 1 and self.new.claims[0].new
        ends = [row for row in self.changing if "OLD" in row and not is_switch]
        is_for_something = self._says(r"\bfor NEW") and not (self.alike or "MOVED" in self.found)
        is_several = sum(row.count("NEW") + row.count("NAME") for row in self.tags) > 1 and not self.is_amount
        return "PART" in self.found or is_for_something or is_several or not all(map(_is_explained, ends))

    def _is_another(self) -> bool:
        """ "The passenger app" beside "the crew app". Where the old value goes unsaid, any such word is too many."""
        is_lost = any(
            root(word.key) not in self.said and root(noun.key) in self.said and word not in self.values
            for phrase in self.old.phrases
            for word, noun in pairwise(phrase.words)
        )
        is_gained = self._says("(?:NAME|NOUN|VAGUE) TOPIC")
        if is_lost and (is_gained or (self._says("NEW TOPIC") and not self.is_amount)):
            return True
        subjects = (each for claim in self.offering for each in claim.clause.phrases[:1] if each.determiner == "the")
        is_unknown = any(not each.after_verb and {*map(self.tag, each.words)} <= UNEXPLAINED for each in subjects)
        return not self.is_named and (is_gained or is_unknown or self._says("TOPIC (?:NAME|NOUN)"))

    def _says(self, pattern: str | re.Pattern[str]) -> bool:
        return any(re.search(pattern, " ".join(row)) for row in self.changing)

    def features(self) -> dict[str, float]:
        """Tags and pairs of tags are many and each is seldom seen, so they count half."""
        old, named = self.old, "named" if self.is_named else "unnamed"
        offer = min(self.found & _OFFERS, default="nothing")
        sort = "amount" if self.is_amount else "product" if self.sorts & JOBS else "name" if self.sorts else "plain"
        cue = "moved" if "MOVED" in self.found else "ended" if self.found & (_DENIALS | {"ALL", "INSTEAD"}) else "bare"
        kind = f"{named} {offer} amount={self.is_amount} explained={_is_explained(self.main)}"
        whole = {"bias", f"shape {self.shape}", f"{named} {sort}", f"{named} {offer} {cue}", kind, f"{kind} {cue}"}
        whole |= {f"news={self.new.tells_news}", f"handover={self.is_handover}", *self.objections}
        whole |= {f"clauses agree={self.by_clauses > Evidence.WEAK}"}
        if not self.is_named:
            verb = old.link or ("open" if old.predicate in OPEN_VERBS else "other")
            whole |= {f"verb {verb} amount={self.is_amount}", f"rivals={bool(self.alike & RIVALS.keys())}"}
        half = set[str]()
        for row in self.tags:
            where = "old" if "OLD" in row else "main" if row is self.main else "aside"
            whole |= {f"{tag} in {where}" for tag in row if tag in CUES or tag in _DENIALS}
            if known := " ".join(sorted(_KNOWN.intersection(row))):
                whole |= {f"{where} has {known}", f"{where} {named} explained={_is_explained(row)}"}
                half |= {*row, *map(" ".join, pairwise(["^", *row, "$"]))}
        topic = self.topic - roots(VAGUE) or self.topic
        covered = len(topic & self.said) / len(topic) if topic else 0.5
        distance = 3 * max(0.6 - self.similarity, 0)
        return dict.fromkeys(half, 0.5) | dict.fromkeys(whole, 1.0) | {"covered": covered, "distance": distance}


def _is_explained(row: list[str]) -> bool:
    return _CONTENT.isdisjoint(row)


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(files(__package__).joinpath("corrections.json").read_text("utf-8"))
    return weights
