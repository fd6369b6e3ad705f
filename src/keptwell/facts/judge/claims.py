"""Read a fact as the claims it makes."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from keptwell.facts.judge.changes import read_change
from keptwell.facts.judge.clauses import Clause, Phrase, read_clause
from keptwell.facts.judge.words import plain_english
from keptwell.text.terms import fingerprint

# A wish, a question or a failed try: nothing has changed.
UNREAL = (
    r"\?$|\b(?:would|might|maybe|perhaps|could|considering|consider|propos\w+|suggest\w+|evaluating|exploring|thinking"
    r"|plan(?:s|ned|ning)? (?:is )?(?:to|on)|wants?|wanted|hop(?:e|es|ing)|intends?|someday|eventually|roadmap|idea"
    r"|next (?:week|month|quarter|year|sprint)|not yet|undecided|rfc|spike|prototyp\w+|experiment\w*|trial(?:l?ing)"
    r"|looking (?:at|into)|discuss\w+|debating|tried|trying|todo|what if|suppose|imagine|rejected|decided against"
    r"|almost|nearly (?=\w+ed)|rumou?r\w*|wish|pending|talk of|keen (?:to|on)|about to|backlog|at some point|one day"
    r"|no decision|nothing (?:is )?decided|(?:ticket|issue) (?:open )?to|may (?:go|move|switch|drop|replace|try)"
    r"|aim(?:s|ing)|ideally|goal is)\b"
)
# Real, but not the whole story or not yet: enough to raise a doubt, and too little to retire a fact.
HEDGED = (
    r"^(?!.*(?:ed|done|complete)\b).* -> "
    r"|\b(?:will|going to|if|unless|temporar\w+|for now|until|probably|think|apparently|seems?|says?|said"
    r"|claims?(?= (?:that|we|it|they|the|to|our)\b)"
    r"|used to (?!be\b)|previously(?= \w+ed)|originally|(?<!finished )(?<!completed )(?:migrating|moving|switching)"
    r"|in progress|sometimes|partly|partially|(?:rolled|switched|moved|went) (?:it )?back(?! (?:to|from))"
    r"|reverted(?! (?:to|from))|on (?:this|my|a) (?:\w+ )?(?:branch|machine|laptop|fork))\b"
)
EXCEPTION = r"\b(?:except|exceptions?|exempt\w*|apart from|other than|aside from)\b"
ADDITION = (
    r"\b(?:also|too(?! (?:slow|fast|big|small|long|many|much|often|hard|flaky|noisy|expensive)\b)|as well|in addition"
    r"|additionally|alongside|another|(?<!\d )(?<!per )second|(?<!is )(?<!are )added|besides)\b"
)
NEWS = r"\b(?:now|actually|again|instead|nowadays|correction|update[d:]|new \w+ is|as of|since)\b"

_UNREAL, _HEDGED, _EXCEPTION, _ADDITION, _NEWS = (
    re.compile(pattern, re.IGNORECASE) for pattern in (UNREAL, HEDGED, EXCEPTION, ADDITION, NEWS)
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)\s+|\s*\n\s*")
_LEAD_IN = re.compile(
    r"^(?:[-*] |(?:note|fyi|btw|update|correction|decision|reminder|important|heads up|psa|no|nope|actually|ok)[:,] "
    r"|(?:remember|note) that )+",
    re.IGNORECASE,
)
_REASON = re.compile(
    r",? (?:because|since (?=it|we|the|they)|so that|due to|as it|to (?:avoid|save|cut)|, so) ?.*", re.I
)
_JOINT = re.compile(r"(; |,? but |, (?:and |so )?| and | [-–—]+ |: | \()")
# "The api is in Go and runs on port 80": the second clause is about the api too.
_HAS_NO_SUBJECT = re.compile(r"(?:(?:it|they) )?(?:are|must|\w+s)\b", re.IGNORECASE)
_LONGEST_SENTENCE = 400
_MOST_SENTENCES = 12


@dataclass(frozen=True)
class Claim:
    clause: Clause
    old: Phrase | None = None
    """What it says is no longer, or is not, the value."""
    new: Phrase | None = None
    """What it says has become the value."""
    ended: bool = False
    news: bool = False
    """Worded as a change, with "now" or "moved to"."""
    unreal: bool = False
    hedged: bool = False
    additive: bool = False
    """Worded as one more, or as an exception."""

    @cached_property
    def negative(self) -> bool:
        return self.ended != self.clause.negated

    @cached_property
    def footholds(self) -> frozenset[str]:
        """Its words and their sorts. No rule has anything to say of two claims that share none."""
        words = [*self.clause.words, *(self.old.words if self.old else ())]
        return self.clause.mentions.union(*({word.key, *word.sorts} for word in words))


@dataclass(frozen=True)
class Statement:
    claims: tuple[Claim, ...]
    whole: Clause
    """Every word of it, read as one clause."""
    fingerprint: str
    complete: bool = True
    """False if it was too long to read to the end."""

    @cached_property
    def single(self) -> bool:
        """Whether it claims one thing only, so that contradicting that leaves nothing true."""
        return self.complete and len(self.claims) == 1 and not self.claims[0].clause.grammar & {"and", "or", ",", "&"}


@lru_cache(maxsize=1024)
def read(text: str) -> Statement:
    opening = text[: _LONGEST_SENTENCE * _MOST_SENTENCES]
    sentences = [sentence for sentence in _SENTENCE_END.split(plain_english(opening).replace("→", "->")) if sentence]
    readable = [sentence for sentence in sentences[:_MOST_SENTENCES] if len(sentence) <= _LONGEST_SENTENCE]
    claims: list[Claim] = []
    for sentence in readable:
        claims += _claims(sentence, claims[-1] if claims else None)
    whole = read_clause(" , ".join(_LEAD_IN.sub("", sentence) for sentence in readable))
    return Statement(tuple(claims), whole, fingerprint(text), complete=opening == text and readable == sentences)


def _claims(sentence: str, before: Claim | None) -> list[Claim]:
    body = _REASON.sub("", _LEAD_IN.sub("", sentence)).rstrip(".!")
    unreal, hedged = bool(_UNREAL.search(body)), bool(_HEDGED.search(body))
    additive = bool(_ADDITION.search(body) or _EXCEPTION.search(body))
    news = bool(_NEWS.search(sentence))
    claims: list[Claim] = []
    for part in _split(body):
        if change := read_change(part):
            is_news = news or change.happened
            claims.append(Claim(change.clause, change.old, change.new, change.ended, is_news, unreal, hedged, additive))
        elif (clause := read_clause(part)).keys:
            before = claims[-1] if claims else before
            if before and not clause.subject and _HAS_NO_SUBJECT.match(part):
                subject = tuple(phrase for phrase in before.clause.phrases if not phrase.after_verb)
                clause = replace(clause, phrases=subject + clause.phrases)
            claims.append(Claim(clause, news=news, unreal=unreal, hedged=hedged, additive=additive))
    return claims


def _split(sentence: str) -> list[str]:
    """Cut where a new clause or an afterthought starts, but not inside a list or a switch."""
    first, *rest = _JOINT.split(sentence)
    parts = [first]
    for joint, piece in zip(rest[::2], rest[1::2], strict=True):
        if _continues(parts[-1], joint, piece):
            parts[-1] += joint + piece
        else:
            parts.append(piece)
    return parts


def _continues(left: str, joint: str, piece: str) -> bool:
    before, joined = read_change(left), read_change(left + joint + piece)
    if joined and joined.old and not (before and before.old):
        return not read_change(piece) or bool(before and before.ended) or piece.startswith("no longer")
    if not before and not read_clause(left).has_verb:
        return True
    is_item = joint == " and " or (joint == ", " and not before and len(piece.split()) <= 3)
    return is_item and not read_change(piece) and not read_clause(piece).has_verb
