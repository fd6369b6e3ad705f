"""Pick the lasting statements out of what a user typed."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from keptwell.facts.distil import cues
from keptwell.facts.distil.prose import has_paste, paragraphs, typed_part
from keptwell.text.sentences import Sentence
from keptwell.text.terms import STOP_WORDS

if TYPE_CHECKING:
    from keptwell.models.interfaces import Embedder

Features = dict[str, float]
KEEP = 0.8
"""About one message in thirty holds something lasting, and a wrong fact is worse than none."""
# A long message is a brief or a paste. Its plain statements describe one task, so only marked ones are weighed.
_SHORT_MESSAGE = 100
_LONG_MESSAGE = 400
_LONGEST_MESSAGE = 6000
_PERSONAL = re.compile(
    r"\b(?:remember|from now on|going forward|in mind|fyi|btw|i (?:prefer|hate|like|use)|this (?:repo|project))\b"
    r"|(?:^(?:\w+,? ){0,2}|[,;:] )(?:we|our)\b|^(?:\w+,? )?(?:always|never)\b",
    re.IGNORECASE,
)
_GENERAL = re.compile(
    r"\b(?:before|after|whenever|always|never|ever|instead of|rather than|from now on|going forward"
    r"|for (?:all|new|anything)|this (?:repo|project))\b|, (?:not|we|it's)\b",
    re.IGNORECASE,
)
_CHOOSES = re.compile(r"\b(?:(?:go|stick|stay) with|use the .* (?:instead of|rather than|for))\b", re.IGNORECASE)
_DOUBTFUL = 0.05
_WORDS = range(2, 70)
_CLAUSE_BREAK = re.compile(
    r"(?:[,;]|\.\.+|(?<=\))) ?(?:(?:and|but|so|then) )?(?<=[ .])| (?:and|but|so|[-–—]) "
    r"| (?=(?:can|could) (?:you|u|we)\b|let me know)",
    re.IGNORECASE,
)
# "Fix the header, and from now on run the linter": the rule starts in mid-sentence.
_TURN_TO_RULE = re.compile(
    r"(?:also,? )?(?:remember|keep in mind|bear in mind|note that|fyi|btw|from now on|going forward|in (?:the )?future"
    r"|in general|(?<=, )(?:always|never)|(?<=, and )(?:always|never)|we |i prefer|our )",
    re.IGNORECASE,
)
# "Whenever you add a route" needs the rest of its sentence, and so does "from now on".
_UNFINISHED = re.compile(
    r"\b(?:when|whenever|if|before|after|every time|any ?time|for (?:every|any|all))\b"
    r"|^(?:rather than|instead of)\b[^,]*$|^\W*(?:\w+,? )?(?:from|going|in|for|as)\b[^,]{0,30}$|^\S+(?: \S+){0,2}$",
    re.IGNORECASE,
)
_LEANS_BACK = re.compile(
    r"(?:(?:and|but|so|because) )?(?:it|its|it's|they|they're|that|that's|thats|this is|those|he|she|otherwise)\b"
    r"|(?:\S+ ){1,6}(?:it|them|that|those)(?: again| up| out)?(?:\W*$| (?:is|are|unless|without|when|before|in)\b)",
    re.IGNORECASE,
)
_POINTS = re.compile(
    r"(?:it|this|that|they|these|those|he|she) (?:should|can|could|needs?|must|will|would|w?as)\b", re.I
)
_ONLY_POINTS = re.compile(
    r"(?:\w+ )?(?:(?:keep|bear) (?:that|this|it) in mind|(?:remember|note) (?:that|this|it))(?: for [\w ]{1,25})?\W*",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"(?:so )?(?:never|always|don'?t|do not)\b", re.IGNORECASE)
_EXPLAINS = re.compile(r"(?:it|its|it's|they|they're|otherwise|because|use)\b", re.IGNORECASE)


def lasting_statements(
    text: str, embedder: "Embedder | None", corrects: Callable[[str], bool] | None = None
) -> Iterator[tuple[Sentence, float]]:
    """Each statement worth keeping, with how likely it is to last.

    To miss a correction leaves a wrong fact standing. So news that `corrects` a known fact needs to show much less.
    """
    prose = statements(text)
    possible = candidates(text, prose)
    chance = dict(zip(possible, _chances(possible, embedder), strict=True))
    for statement, likely in chance.items():
        is_news = _DOUBTFUL <= likely < KEEP and cues.reading(statement.text) & {"CHANGE", "NEWS"}
        if is_news and corrects and corrects(statement.text):
            chance[statement] = KEEP
    for paragraph in prose:
        taken = -1
        for i, statement in enumerate(paragraph):
            if i > taken and chance.get(statement, 0) >= KEEP:
                first, taken = _with_neighbours(paragraph, i, earliest=taken + 1)
                start, end = paragraph[first].start, paragraph[taken].end
                if not _dangles(text[start:end]):
                    yield Sentence(text[start:end], start, end), chance[statement]


def statements(message: str) -> list[list[Sentence]]:
    """The sentences of each paragraph that the person typed, without the requests that are joined to them."""
    typed = typed_part(message[:_LONGEST_MESSAGE])
    return [[_without_request(sentence) for sentence in paragraph] for paragraph in paragraphs(typed)]


def candidates(message: str, prose: list[list[Sentence]]) -> dict[Sentence, Features]:
    """The statements that assert something, each with the features of its wording and of the message around it."""
    every = [statement for paragraph in prose for statement in paragraph]
    is_chat = len(message) <= _LONG_MESSAGE and not has_paste(message)
    found = {}
    for statement in filter(_is_statement, every):
        if not _may_last(statement.text, message, is_chat=is_chat):
            continue
        others = [each.text for each in every if each is not statement]
        has_task = any(map(cues.is_task, others))
        found[statement] = _features(statement.text) | {
            "MESSAGE LENGTH": math.log1p(max(len(message) - 200, 0) / 200),
            "BESIDE A QUESTION": any(map(cues.is_question, others)),
            "BESIDE A TASK": has_task,
            "LIMITS A TASK": bool(others) and bool(_FORBIDS.match(statement.text)),
            "OTHER CUES": min(0, *map(cues.weigh, others), 0) / 2,
        }
    return found


def _may_last(text: str, message: str, *, is_chat: bool) -> bool:
    """The more there is around a statement, the more its own wording has to show."""
    if not is_chat and not _PERSONAL.search(text):
        return False
    if cues.is_task(text) and not (_GENERAL.search(text) and cues.weigh(text) >= 0) and not _CHOOSES.search(text):
        return False
    if cues.is_ruled_out(text) or _POINTS.match(cues.without_lead_in(text)):
        return False
    if not is_chat:
        return cues.weigh(text) >= cues.MARKED
    return len(message) <= _SHORT_MESSAGE or cues.asserts(text)


def _without_request(sentence: Sentence) -> Sentence:
    text, start, end = sentence.text, 0, len(sentence.text)
    breaks = list(_CLAUSE_BREAK.finditer(text[:500]))
    if cues.is_task(text):
        start = next((gap.end() for gap in breaks if _TURN_TO_RULE.match(text, gap.end())), 0)
    for gap in breaks:
        before, after = text[start : gap.start()], text[gap.end() :]
        is_request = cues.opens_request(after) or (
            gap[0][0] in ",;" and cues.is_task(after) and " " in after.partition(",")[0]
        )
        if before and is_request and not _UNFINISHED.search(before) and not cues.opens_request(before):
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
        return _is_statement(sentence) and cues.weigh(sentence.text) > -0.75
    return bool(_EXPLAINS.match(sentence.text)) and _can_join(sentence) and cues.weigh(sentence.text) >= 0


def _dangles(text: str) -> bool:
    """Nobody can tell later what "never do that again" was about."""
    return len(text.split()) < 6 and bool(_LEANS_BACK.match(cues.without_lead_in(text)))


def _can_join(sentence: Sentence) -> bool:
    return _is_statement(sentence) and 3 <= len(sentence.text.split()) < 30 and not cues.is_task(sentence.text)


# How likely a statement is to matter in a later conversation.
#
# A logistic regression over its cues, its reading, the shape of its grammar, its embedding and the message around it.
# `python -m benchmarks.train_distil` fits the weights to model-labelled messages, written ones and people's real ones.

TRAINED_EMBEDDER = "all-MiniLM-L6-v2"
"""With any other embedder, or none, only the wording counts."""

# These words stand for themselves. Any other is reduced to its form, so that grammar is learnt and not topics.
_KEPT_WORDS = STOP_WORDS | {
    *("always", "never", "every", "use", "keep", "need", "needs", "let", "new", "still", "now", "please", "like"),
    *("want", "go", "goes", "going", "get", "gets", "make", "sure", "instead", "stop", "avoid", "first", "one"),
}
_TASK_VERBS = frozenset(cues.TASK_VERBS.split("|"))
_TOKEN = re.compile(r"[^\W_]+(?:[./_-]\w+)*|[,:]")
_ENDING = re.compile(r"(?:ing|ed|ly|(?<![su])s)$")


def _chances(statements: Mapping[Sentence, Features], embedder: "Embedder | None") -> list[float]:
    """For each statement, from 0 to 1."""
    texts = [statement.text for statement in statements]
    if not texts or embedder is None or TRAINED_EMBEDDER.lower() not in embedder.name.lower():
        weights, meanings = _weights()["wording"], [0.0] * len(texts)
    else:
        weights = _weights()["with_meaning"]
        meanings = (embedder.embed(texts) @ _weights()["meaning"]).tolist()
    odds = (
        meaning + sum(weights.get(name, 0) * value for name, value in found.items())
        for found, meaning in zip(statements.values(), meanings, strict=True)
    )
    return [
        max(1 / (1 + math.exp(-max(odd, -30))), KEEP * cues.is_declared(text))
        for text, odd in zip(texts, odds, strict=True)
    ]


def _features(sentence: str) -> Features:
    """How it opens counts in full. The rest is spread thin, so that a long sentence is not lasting by its bulk."""
    tokens = _TOKEN.findall(cues.masked(cues.without_lead_in(sentence)))
    forms = ["^", *(_form(token, opens=i == 0) for i, token in enumerate(tokens)), "$"]
    grams = dict.fromkeys(sorted({*forms, *map(" ".join, pairwise(forms))}), min(1, 6 / len(forms)))
    return {
        **grams,
        **{" ".join(forms[:length]): 1 for length in (2, 3)},
        **{f"CUE {number}": 1 for number, _ in cues.matches(sentence)},
        **{f"READ {name}": 1 for name in cues.reading(sentence)},
        "CUES": min(cues.weigh(sentence), 3),
        "SHORT": max(6 - len(tokens), 0) / 2,
        "LONG": max(len(tokens) - 16, 0) / 8,
        "BIAS": 3,
    }


def _form(token: str, *, opens: bool) -> str:
    word = token.lower()
    if word in _KEPT_WORDS or word in ",:":
        return word
    if not word.isalpha() or (token != word and not opens):
        return "NUMBER" if word.isdigit() else "NAME"
    if opens and word in _TASK_VERBS:
        return "ORDER"
    ending = _ENDING.search(word)
    return f"-{ending[0]}" if ending else "WORD"


@cache
def _weights() -> dict[str, Any]:
    weights: dict[str, Any] = json.loads(files(__package__).joinpath("weights.json").read_text("utf-8"))
    return weights
