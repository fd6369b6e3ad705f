"""Pick the lasting statements out of documents, an assistant's prose and commit messages."""

import re
from collections.abc import Iterator

from keptwell.facts.distil import cues
from keptwell.facts.distil.prose import paragraphs
from keptwell.text.clean import shorten
from keptwell.text.sentences import Sentence

_DECISION = (
    r"\b(?:decided|chose|agreed|opted|settled on|standardi[sz]ed on|(?:switched|migrated|moved) (?:\S+ ){0,4}from"
    r"|in favou?r of|(?:is|are) deprecated|no longer (?:use|support)\w*)\b|^decision\b"
)
_FINDING = r"\b(?:root cause|turn(?:s|ed) out|(?:is|was) caused by|the (?:cause|culprit|issue|bug) was|gotcha)\b"
# A document states rules and how things are set up. Most of its sentences only explain.
DOCUMENT_CUES = (
    rf"{_DECISION}|{_FINDING}|^(?:always|never|do not|don'?t|avoid|prefer)\b"
    r"|\b(?:must|(?:should|may) (?:never|always|not|only)|(?:is|are) (?:required|forbidden|not allowed))\b"
    r"|\b(?:we|(?:this|the|our) (?:project|repo|repository|team|codebase)) (?:\w+ )?(?:use|deploy|follow|store|run"
    r"|require|support|target|prefer|keep|release|host)s?\b"
    r"|\b(?:lives? in|listens? on|runs? on|owns|uses|requires|(?:is|are) (?:stored|hosted|deployed|owned|kept|written"
    r"|pinned|rotated|retained|managed|maintained) (?:in|on|at|to|by|for|with|every|under))\b"
    r"|\b\d[\d,.]* ?(?:ms|(?:second|minute|hour|day|week|month)s?|[kmgt]i?b|\w+ per (?:second|minute|hour|day))\b"
    r"|\b(?:every (?:day|night|week|month|\w+day)|nightly|weekly)\b"
)
# What an assistant did belongs to the episode. A fact is a finding that names its own subject, or a decision.
ASSISTANT_CUES = (
    r"^(?:the )?root cause of (?!th(?:is|at)\b|the (?:issue|bug|problem|error|failure)\b).+ (?:is|was)\b"
    r"|^(?!the (?:issue|bug|problem|error|failures?|test \w+) )[^,:—]+ (?:is|was|were) caused by\b"
    r"|^(?:(?:it )?turn(?:s|ed) out|gotcha:|decision:|we (?:decided|agreed|chose|settled on)\b(?!.*\boption\b))"
)
# Each of those holds one of these, and most replies hold none.
_ASSISTANT_WORDS = ("cause", "turns", "turned", "gotcha", "decision", "decided", "agreed", "chose", "settled")
# A commit's subject is an order. As a fact, it is in the past.
COMMIT_VERBS = {
    r"switch(?:ed)?(?= .*\b(?:to|from)\b)": "Switched",
    r"migrated?(?= .*\b(?:to|from|off)\b)": "Migrated",
    r"moved?(?= (?:\S+ ){0,3}(?:from [^\s/]+ to [^\s/]+|off|away from)(?: |$))": "Moved",
    r"replaced?(?= .+ (?:with|by) )": "Replaced",
    r"(?:drop(?:ped)?|removed?)(?= .*\b(?:support|in favou?r of)\b)": "Dropped",
    r"adopt(?:ed)?": "Adopted",
    r"deprecated?": "Deprecated",
    r"standardi[sz]ed?(?= on)": "Standardised",
    r"use(?= .+ (?:instead of|rather than) )": "We use",
    r"require(?= \S+ (?:>=? ?)?\d)": "We require",
    r"pin(?:ned)?(?= .+ (?:to|at|below) )": "Pinned",
    r"stop(?:ped)?(?= (?:using|supporting) )": "Stopped",
}

_DOCUMENT, _ASSISTANT, _COMMIT_BODY = map(re.compile, (DOCUMENT_CUES, ASSISTANT_CUES, _DECISION))
_COMMIT_VERBS = [(re.compile(rf"{verb}(?= )", re.IGNORECASE), past) for verb, past in COMMIT_VERBS.items()]
_COMMIT_PREFIX = re.compile(r"(?:\[[^\]\n]{1,30}\] ?|[\w./-]{1,30}(?:\([^)\n]{1,40}\))?!?: |[A-Z]+-\d+ )*")
_PULL_NUMBER = re.compile(r" \(#\d+\)$")
_NEEDS_CONTEXT = re.compile(
    r"^\W*(?:it|its|this(?! (?:project|repo|repository|codebase)\b)|that|these|those|they|their|he|she|here|there|then"
    r"|so|otherwise|but|however|instead|both|such|for example|e\.g)\b|^(?:\w+ ){0,3}\w+, (?:it|its|they|their)\b"
    r"|^(?:\S+ ){1,3}(?:it|them)\b|\b(?:above|below|the following|as follows)\b|:$"
)
# As a line, a field of the front matter, a row of a table, or a section of its own.
_STATUS = re.compile(
    r"^[ #*_|>-]*status[*_]*(?: ?[:|]|\s*\n[=-]*)[\s*_\"'`-]*(?:(?:accepted|proposed)\b[^\n]{0,30}\s*)?[^\w\n]{0,3}"
    r"(?P<status>(?:super[sc]eded|replaced by|rejected|deprecated|withdrawn|obsoleted?|abandoned"
    r"|declined)\b[^\n|]{0,200})",
    re.IGNORECASE | re.MULTILINE,
)
_HEAD_CHARS = 1500
_UNSURE = re.compile(r"\b(?:might|maybe|perhaps|probably|likely|could|would|if|whether|let me|i'll|i will|suppose)\b")
_WORDS = range(4, 60)


def from_document(text: str) -> Iterator[Sentence]:
    return _matching(text, _DOCUMENT)


def past_status(document: str) -> str:
    """What a decision record says at its head of no longer holding, such as "Superseded by ADR 9", or nothing."""
    found = _STATUS.search(document, 0, _HEAD_CHARS)
    return shorten(re.sub(r"\]\([^)]*\)|[][*_\"'`]", "", found["status"]).strip(" ."), 40) if found else ""


def needs_context(sentence: str) -> bool:
    """Whether it leans on the text around it, as "It runs on every node" does."""
    bare = sentence.replace("**", "")
    return any(_NEEDS_CONTEXT.search(cues.plain(each)) for each in (bare, cues.without_lead_in(bare)))


def from_assistant(text: str) -> Iterator[Sentence]:
    lowered = text.lower()
    found = _matching(text, _ASSISTANT) if any(word in lowered for word in _ASSISTANT_WORDS) else ()
    return (sentence for sentence in found if len(sentence.text.split()) >= 8)


def from_commit(text: str) -> Iterator[Sentence]:
    """The subject if it records a choice, and sentences of the body that do."""
    line = text.partition("\n")[0]
    prefix = _COMMIT_PREFIX.match(line)
    start = prefix.end() if prefix else 0
    subject = _PULL_NUMBER.sub("", line[start:].rstrip())
    for verb, past in _COMMIT_VERBS:
        if found := verb.match(subject):
            yield Sentence(past + subject[found.end() :], start, start + len(subject))
            return
    yield from _matching(text, _COMMIT_BODY)


def _matching(text: str, cue: re.Pattern[str]) -> Iterator[Sentence]:
    for paragraph in paragraphs(text):
        for sentence in paragraph:
            words = cues.plain(" ".join(sentence.text.replace("**", "").split()))
            if len(words.split()) not in _WORDS or not cue.search(words):
                continue
            if not (needs_context(sentence.text) or _UNSURE.search(words) or cues.is_question(words)):
                yield sentence
