"""Pick the lasting statements out of what a user typed."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from keptwell.facts.distil import cues
from keptwell.facts.distil.lasting import chances
from keptwell.facts.distil.sentences import Sentence, before_paste, paragraphs

if TYPE_CHECKING:
    from keptwell.models.kinds import Embedder

_KEEP = 0.8
# A long message is a brief or a paste. Its plain statements describe one task, so only marked ones are kept.
_LONG_MESSAGE = 8
_MARKED = 1.3
_HOPELESS = -0.75
_WORDS = range(2, 70)
_CLAUSE_BREAK = re.compile(r"[,;] (?:(?:and|but|so|then) )?| (?:and|but|so|[-–—]) ")
# "Fix the header, and from now on run the linter": the rule starts in mid-sentence.
_TURN_TO_RULE = re.compile(
    r"(?:also,? )?(?:remember|keep in mind|bear in mind|note that|fyi|btw|from now on|going forward|in (?:the )?future"
    r"|in general|always|never|we |i prefer|our )",
    re.IGNORECASE,
)
# "Whenever you add a route" needs the rest of its sentence, and so does "from now on".
_UNFINISHED = re.compile(
    r"\b(?:when|whenever|if|before|after|every time|any ?time|for (?:every|any|all))\b"
    r"|^\W*(?:\w+,? )?(?:from|going|in|for|as)\b[^,]*$|^\S+(?: \S+){0,2}$",
    re.IGNORECASE,
)
_LEANS_BACK = re.compile(
    r"(?:(?:and|but|so|because) )?(?:it|its|it's|they|they're|that|that's|thats|this is|those|he|she|otherwise)\b"
    r"|(?:\S+ ){1,6}(?:it|them|that|those)(?: again| up| out)?(?:\W*$| (?:is|are|unless|without|when|before|in)\b)",
    re.IGNORECASE,
)
_ONLY_POINTS = re.compile(
    r"(?:\w+ )?(?:(?:keep|bear) (?:that|this|it) in mind|(?:remember|note) (?:that|this|it))(?: for [\w ]{1,25})?\W*",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"(?:so )?(?:never|always|don'?t|do not)\b", re.IGNORECASE)
_EXPLAINS = re.compile(r"(?:it|its|it's|they|they're|otherwise|because|use)\b", re.IGNORECASE)


def lasting_statements(text: str, embedder: "Embedder | None") -> Iterator[tuple[Sentence, float]]:
    """Each statement worth keeping, with how likely it is to last."""
    prose = [[_statement(sentence) for sentence in paragraph] for paragraph in paragraphs(before_paste(text))]
    statements = [statement for paragraph in prose for statement in paragraph]
    least = _MARKED if len(statements) > _LONG_MESSAGE else _HOPELESS
    possible = [one for one in statements if _is_statement(one) and cues.weigh(one.text) >= least]
    chance = dict(zip(possible, chances([one.text for one in possible], embedder), strict=True))
    for paragraph in prose:
        taken = -1
        for i, statement in enumerate(paragraph):
            if i > taken and chance.get(statement, 0) >= _KEEP:
                first, taken = _with_neighbours(paragraph, i, earliest=taken + 1)
                start, end = paragraph[first].start, paragraph[taken].end
                if not _dangles(text[start:end]):
                    yield Sentence(text[start:end], start, end), chance[statement]


def _statement(sentence: Sentence) -> Sentence:
    """The sentence without a request before or after the statement in it."""
    text, start, end = sentence.text, 0, len(sentence.text)
    breaks = list(_CLAUSE_BREAK.finditer(text[:500]))
    if cues.is_task(text):
        start = next((gap.end() for gap in breaks if _TURN_TO_RULE.match(text, gap.end())), 0)
    for gap in breaks:
        before, after = text[start : gap.start()], text[gap.end() :]
        is_request = gap[0][0] in ",;" and (cues.is_task(after) or cues.is_question(after))
        if is_request and not _UNFINISHED.search(before) and cues.weigh(before) >= _MARKED:
            end = gap.start()
            break
    return Sentence(text[start:end], sentence.start + start, sentence.start + end)


def _is_statement(sentence: Sentence) -> bool:
    text = sentence.text
    return len(text.split()) in _WORDS and not cues.is_question(text) and not _ONLY_POINTS.fullmatch(text)


def _with_neighbours(paragraph: list[Sentence], i: int, earliest: int) -> tuple[int, int]:
    """Take in the sentence that a pronoun points back to, and one that goes on with "It is generated"."""
    first = last = i
    if i > earliest and _LEANS_BACK.match(paragraph[i].text) and _can_join(paragraph[i - 1]):
        first -= 1
    if i + 1 < len(paragraph) and _goes_on(paragraph[i + 1]):
        last += 1
    return first, last


def _goes_on(sentence: Sentence) -> bool:
    if _FORBIDS.match(sentence.text) and _LEANS_BACK.match(sentence.text):
        return _is_statement(sentence) and cues.weigh(sentence.text) > _HOPELESS
    return bool(_EXPLAINS.match(sentence.text)) and _can_join(sentence) and cues.weigh(sentence.text) >= 0


def _dangles(text: str) -> bool:
    """Nobody can tell later what "never do that again" was about."""
    return len(text.split()) < 6 and bool(_LEANS_BACK.match(text))


def _can_join(sentence: Sentence) -> bool:
    return _is_statement(sentence) and 3 <= len(sentence.text.split()) < 30 and not cues.is_task(sentence.text)
