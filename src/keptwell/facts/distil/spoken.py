"""Pick the lasting statements out of what a user typed."""

import re
from collections.abc import Callable, Iterator, Sequence

from keptwell.facts.distil import cues
from keptwell.facts.distil.sentences import Sentence, before_paste, paragraphs

Leaning = Callable[[Sequence[str]], Sequence[float]]
"""Gives each sentence a weight by its meaning, to add to the weight of its wording."""

_KEEP = 1.0
_HOPELESS = -0.5
_WORDS = range(3, 70)
_CLAUSE_BREAK = re.compile(r"[,;] (?:(?:and|but|so|then) )?| (?:and|but|so|[-–—]) ")
# "Fix the header, and from now on run the linter": the rule starts in mid-sentence.
_TURN_TO_RULE = re.compile(
    r"(?:also,? )?(?:remember|keep in mind|bear in mind|note that|fyi|btw|from now on|going forward|in (?:the )?future"
    r"|in general|always|never|we |i prefer|our )",
    re.IGNORECASE,
)
_LEANS_BACK = re.compile(
    r"(?:(?:and|but|so|because) )?(?:it|its|it's|they|they're|that|that's|thats|this is|those|he|she|otherwise)\b"
    r"|.*\b(?:it|them|that|those)(?: again| up| out)?(?:\W*$| (?:is|are|unless|without|when|before|in)\b)",
    re.IGNORECASE,
)


def lasting_statements(text: str, leaning: Leaning | None) -> Iterator[tuple[Sentence, float]]:
    """Each statement worth keeping, with how far its weight is above the bar."""
    for paragraph in paragraphs(before_paste(text)):
        statements = [_statement(sentence) for sentence in paragraph]
        weights = _weigh(statements, leaning)
        taken = -1
        for i, (statement, weight) in enumerate(zip(statements, weights, strict=True)):
            if weight < _KEEP or i <= taken:
                continue
            first = i - 1 if i - 1 > taken and _LEANS_BACK.match(statement.text) and _can_join(paragraph[i - 1]) else i
            taken = i + 1 if i + 1 < len(paragraph) and _explains(statements[i + 1]) else i
            start, end = statements[first].start, statements[taken].end
            yield Sentence(text[start:end], start, end), weight - _KEEP


def _weigh(statements: list[Sentence], leaning: Leaning | None) -> list[float]:
    weights = [
        cues.weigh(one.text) if len(one.text.split()) in _WORDS and not cues.is_question(one.text) else _HOPELESS
        for one in statements
    ]
    undecided = [i for i, weight in enumerate(weights) if weight > _HOPELESS]
    if leaning and undecided:
        for i, extra in zip(undecided, leaning([statements[i].text for i in undecided]), strict=True):
            weights[i] += extra
    return weights


def _statement(sentence: Sentence) -> Sentence:
    """The sentence without a request before or after the statement in it."""
    text, start, end = sentence.text, 0, len(sentence.text)
    breaks = list(_CLAUSE_BREAK.finditer(text[:1000]))
    if cues.is_task(text):
        start = next((gap.end() for gap in breaks if _TURN_TO_RULE.match(text, gap.end())), 0)
    for gap in breaks:
        before, after = text[start : gap.start()], text[gap.end() :]
        is_request = cues.is_task(after) or cues.is_question(after)
        if gap[0][0] in ",;" and is_request and cues.weigh(before) >= _KEEP + 0.3 and _is_whole(before):
            end = gap.start()
            break
    return Sentence(text[start:end], sentence.start + start, sentence.start + end)


def _is_whole(clause: str) -> bool:
    """ "Whenever you add a route" needs the rest of its sentence, and so does "from now on"."""
    opens = re.search(r"\b(?:when|whenever|if|before|after|every time|any ?time|for (?:every|any|all))\b", clause, re.I)
    return (
        not opens
        and len(clause.split()) > 3
        and not re.match(r"(?i)\W*(?:\w+,? )?(?:from|going|in|for)\b[^,]*$", clause)
    )


def _can_join(sentence: Sentence) -> bool:
    return len(sentence.text.split()) in range(3, 30) and not cues.is_question(sentence.text)


def _explains(sentence: Sentence) -> bool:
    """As "It is generated" does, after "Never edit schema.ts"."""
    starts = re.match(r"(?i)(?:it|its|it's|they|they're|otherwise|because)\b", sentence.text)
    return bool(starts) and _can_join(sentence) and cues.weigh(sentence.text) > _HOPELESS
