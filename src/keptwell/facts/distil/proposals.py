"""Decisions that take two turns: the agent proposes or asks, and the user accepts or answers.

Most of what a user accepts is only the next step of the work, which its episode records. A decision is kept when it
chooses what the project uses or how it keeps things.
"""

import re
from dataclasses import dataclass, replace

from keptwell.facts.distil.prose import last_sentences
from keptwell.text.language import is_english
from keptwell.text.products import APPROACHES, FAMILIES
from keptwell.text.sentences import Sentence

_VERBS = "use|go with|adopt|switch|migrate|move|replace|standardi[sz]e on|stick with|store|host|keep|put|pick|choose"
_PLAIN_VERBS = {re.sub(r"e?( |$)", r"ing\1", verb, count=1): verb for verb in _VERBS.replace("[sz]", "s").split("|")}
_PLAIN_VERBS |= {"putting": "put", "standardizing on": "standardize on"}
_VERB = re.compile(rf"(?:{_VERBS}|{'|'.join(_PLAIN_VERBS)})\b", re.IGNORECASE)
_PROPOSES = re.compile(
    r"\b(?:(?:I(?:'d| would)? (?:suggest|recommend|propose)(?: that)?(?: we| you)?|I(?:'d| would)(?= \w)|let's"
    r"|my (?:recommendation|suggestion|pick) (?:is|would be)(?: to)?:?)"
    r"|(?:we|you|I) (?:could|should|can)(?: also| either)?|(?:shall|should) (?:I|we)"
    r"|(?:want|like) me to|(?:how|what) about"
    r"|(?:options?|choices?)(?: for [\w -]+?)?(?: (?:is|are|would be)(?: to)?|:)) (?P<choice>.+)"
    r"|^(?P<subject>[\w.+# -]{2,40}?) (?:would be|is|seems)(?: \w+){1,3} (?:fit|choice|option)(?P<purpose> for .+)?",
    re.IGNORECASE,
)
_ITEM = re.compile(
    r"^[ #*]*(?:(?:Option )?\(?(?P<label>[1-9A-Ea-e])\**[.):]|Option (?P<named>\w) [-–—]|[-*•])\** +(?P<text>.+)", re.M
)
_ASIDE = re.compile(r"[,;:]? [-–—(]|—|[:;] |[.?!](?:\s|$)|, (?:which|as|it|that|and|but|so)\b")
_PURPOSE = re.compile(
    r"\b[Ff]or (?P<job>(?!(?:now|you|me|this|that|it|example|instance)\b)[\w -]{3,40}?)(?=[.,:;?!]|$)", re.MULTILINE
)
_INLINE_NUMBER = re.compile(r"(?:^|,? (?:or |and )?)\(?[1-9a-e]\) ")
_GO_AHEAD = re.compile(r"(?:go ahead|proceed|start|begin|implement|set|wire|do|make)\b(?!.*\b(?:commit|push|PR)\b)")
_ASKS_ASSENT = re.compile(
    r"(?i)\b(?:sounds?|ok(?:ay)?|works?|think|thoughts|agree|good|go ahead|proceed|prefer|which)\b"
)
_NAME = re.compile(r"(?<![\w`/.-])(?!(?:I|PRs?|CI|API|CLI|UI|README|Option|The|An?)\b)[A-Z][A-Za-z\d]+\b(?![/_(]|\.\w)")
_NO_THING = re.compile(
    r"^(?:\w+ing|add|run|fix|check|test|update|remove)\b| (?:the|an?|it|up|is|are)\b|`", re.IGNORECASE
)
_KNOWN = frozenset(name for name in FAMILIES if len(name) > 1).union(*(names.split() for names in APPROACHES.values()))
_THIS_TASK = re.compile(
    r"\b(?:this(?! (?:project|repo|app|service))|these|that (?:one|change)|the (?:fix|change|commit|pr|branch)|commit"
    r"|push|rebase|for now|first|next|temporar\w+|did|was|option \w|should i handle)\b|#\d",
    re.IGNORECASE,
)
_YES = (
    r"ok(?:ay)?|yes|yeah|yep|sure|agreed?|fine|good|great|perfect|right|alright|please|then|lgtm|sounds|makes sense"
    r"|works(?: for me)?|go(?: ahead| for| with)?|do|let'?s|use|take|pick|i(?:'d|'ll)?|like|prefer|we|it(?: is)?"
    r"|that|this|the|one|option|number|approach|your (?:suggestion|recommendation)"
)
_ASSENT = re.compile(rf"\b(?:{_YES})\b|[^\w\s]")
_AGREES = re.compile(r"\b(?:ok(?:ay)?|yes|yeah|yep|sure|agreed?|good|fine|lgtm|sense|works|go|do)\b")
_REPLY_ENDS = re.compile(r"[.!;\n]\s|,? (?:and|since|because|also) |, (?=it'?s|we\b|but)")
_RESERVATION = re.compile(r"\b(?:but|not|no|instead|unless|if|wait|for now|later|maybe)\b|n't")
_ORDINALS = {"first": 0, "former": 0, "second": 1, "third": 2, "fourth": 3, "latter": -1, "last": -1}
_ASKS_POLICY = re.compile(
    r"\b(?:use[ds]?|adopt|stored?|host(?:ed)?|deploy(?:ed)?|support|target|handled?|default|conventions?|style"
    r"|nam(?:ed|ing)|format|policy|strategy|library|framework|database|provider|always|retain(?:ed)?|kept)\b",
    re.IGNORECASE,
)
_WHICH = re.compile(
    r"(?:which|what) (?P<kind>[\w -]{2,30}?) (?:should|shall|do|would) (?:we|I|you)(?: want to| like to| like me to)?"
    r" (?:use|adopt|go with|prefer|want)(?P<purpose> (?:for|in|as|on|to) [^?]+)?\?",
    re.IGNORECASE,
)
_TAIL = 2500
_LONGEST_CHOICE = 30
_LONGEST_QUESTION = 16


@dataclass(frozen=True, slots=True)
class Proposal:
    text: str
    """The decision that accepting it makes. Empty for an alternative that would not last."""
    start: int
    end: int
    label: str = ""
    """Its number or letter among alternatives, `-` if they have none, and empty if it stands alone."""


def proposals_in(message: str, request: str = "") -> list[Proposal]:
    """The lasting choices that an agent's message ends with. The request says what they are for, if it does not."""
    offset = max(len(message) - _TAIL, 0)
    tail = message[offset:].replace("’", "'")
    purpose = _PURPOSE.search(tail.partition("\n")[0]) or _PURPOSE.search(request[:300])
    about = f" for {purpose['job']}" if purpose else ""
    prose = last_sentences(tail, 4)
    found = _listed(tail, about) + [each for sentence in prose for each in _proposed(sentence, about)]
    if prose and _asks_something_else(prose[-1].text):
        found = [each for each in found if each.label]
    if not any(each.text for each in found) or not is_english(tail):
        return []
    return [replace(each, start=each.start + offset, end=each.end + offset) for each in found]


def accepted(reply: str, proposals: list[Proposal]) -> tuple[Proposal, int] | None:
    """The proposal that a reply accepts outright, and where the words that accept it end."""
    stop = _REPLY_ENDS.search(reply)
    end = stop.start() if stop else len(reply)
    said = reply[:end].lower().replace("’", "'")
    if not proposals or "?" in said or _RESERVATION.search(reply.lower().replace("’", "'")):
        return None
    words = set(_ASSENT.sub(" ", said).split())
    alternatives = [each for each in proposals if each.label]
    if not words:
        chosen = [each for each in proposals if not each.label][-1:] if _AGREES.search(said) else []
    elif len(words) == 1 and (place := _ORDINALS.get(min(words))) is not None:
        chosen = alternatives[place:][:1]
    else:
        chosen = [each for each in alternatives if {each.label} == words]
        for group in alternatives, [each for each in proposals if not each.label][-1:]:
            chosen = chosen or [each for each in group if words <= set(re.findall(r"\w+", each.text.lower()))]
    return (chosen[0], end) if len(chosen) == 1 and chosen[0].text else None


def answered(question: str, answer: str) -> str:
    """The decision that a dialog's question and its answer make together, or nothing if it would not last."""
    question, answer = " ".join(question.split()), " ".join(answer.split()).rstrip(".")
    is_brief = len(question.split()) <= _LONGEST_QUESTION and len(answer.split()) <= _LONGEST_CHOICE
    if not is_brief or "?" in answer or _THIS_TASK.search(f"{question} {answer}") or not is_english(question):
        return ""
    if (which := _WHICH.fullmatch(question)) and not re.match(
        r"(?i)(?:no|none|neither|skip|keep|you|what|i)\b", answer
    ):
        return _sentence(f"use {answer}{which['purpose'] or ' as the ' + which['kind']}")
    if re.fullmatch(r"(?i)yes\W*", answer) and (offered := proposals_in(question)):
        return offered[-1].text
    return f"{question} Decided: {answer}." if _ASKS_POLICY.search(question) or _names_known(answer) else ""


def _asks_something_else(last: str) -> bool:
    """After "I'd use SQS. Do the tests pass for you?", a yes is about the tests."""
    return last.endswith("?") and not _PROPOSES.search(last) and not _ASKS_ASSENT.search(last)


def _listed(text: str, about: str) -> list[Proposal]:
    """The items of the last list, if they are alternatives."""
    items: list[re.Match[str]] = []
    every = list(_ITEM.finditer(text))
    for item in [each for each in every if each["label"] or each["named"]] or every:
        items = [*([] if (item["label"] or item["named"] or "-") in "1Aa" else items), item]
    around = text[: items[0].start()][-200:] + text[items[-1].end() :] if items else ""
    is_choice = re.search(
        r"(?i)\b(?:options?|which|alternatives?|choices?|ways|approaches|either|prefer|could)\b", around
    )
    if not 2 <= len(items) <= 5 or not (is_choice or "Option" in items[0][0]):
        return []
    heads = [_head(item["text"]) for item in items]
    labels = [(item["label"] or item["named"] or "-").lower() for item in items]
    # Every item starts with a capital, so a name shows only by its company.
    by_name = any(head.partition(" ")[0].lower() in FAMILIES for head in heads)
    return [
        Proposal(_decision(head, about, by_name=by_name), *item.span("text"), label)
        for item, head, label in zip(items, heads, labels, strict=True)
    ]


def _proposed(sentence: Sentence, about: str) -> list[Proposal]:
    """What one sentence proposes: a choice, or alternatives joined by "or"."""
    if not (found := _PROPOSES.search(" ".join(sentence.text.replace("**", "").split()))):
        return []
    choice = found["choice"] or found["subject"] + (found["purpose"] or "")
    if _GO_AHEAD.match(choice):
        return []  # it asks leave for what was proposed before; any other offer is what a yes would answer
    choice = _head(_INLINE_NUMBER.sub(" or ", choice).removeprefix(" or "))
    parts = re.split(r",? or (?:we could )?", choice)
    if purpose := _PURPOSE.search(choice):
        about = f" for {purpose['job']}"
    label = "-" if len(parts) > 1 else ""
    return [Proposal(_decision(part, about, by_name=True), sentence.start, sentence.end, label) for part in parts]


def _head(text: str) -> str:
    return _ASIDE.split(text.replace("**", ""), maxsplit=1)[0].strip(" ,:")


def _decision(choice: str, about: str, *, by_name: bool) -> str:
    """From "using SQS", or just "SQS", to a sentence. Nothing unless it names a thing to use."""
    verb = _VERB.match(choice)
    rest = choice[verb.end() :].strip() if verb else choice
    thing = " ".join(rest.split()[:8]) if verb else re.split(r" (?:for|with|as|on|via|plus|\+) ", rest)[0]
    if verb:
        is_named = _names_known(thing) or bool(_NAME.search(thing))
    else:
        is_thing = len(thing.split()) <= 3 and not _NO_THING.search(thing)
        is_named = is_thing and (_names_known(thing) or (by_name and bool(_NAME.match(thing))))
    stands_alone = not thing.startswith(("it ", "`")) and not _THIS_TASK.search(choice)
    if not (is_named and stands_alone) or len(rest.split()) > _LONGEST_CHOICE:
        return ""
    action = _PLAIN_VERBS.get(verb[0].lower(), verb[0].lower()) if verb else "use"
    action = "use" if action in ("go with", "pick", "choose") else action
    rest = re.sub(r"^(?:An?|The) ", lambda article: article[0].lower(), rest)
    return _sentence(f"{action} {rest}{'' if re.search(r' (?:for|as|in|on|to) ', rest) else about}")


def _names_known(text: str) -> bool:
    return not _KNOWN.isdisjoint(re.findall(r"(?<![\w/.-])[a-z][\w+#-]*+(?![/\[]|\.\w)", text.lower()))


def _sentence(action: str) -> str:
    return f"We decided to {action}."
