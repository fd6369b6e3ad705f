"""Turn raw text into short facts that stand alone, each citing the span that it came from.

Give it text that is already cleaned and redacted, as stored, so that the spans fit the stored text.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from keptwell.facts.distil import documents, messages
from keptwell.facts.distil.cues import without_lead_in
from keptwell.facts.distil.dates import with_absolute_dates
from keptwell.facts.distil.prose import typed_part
from keptwell.records import CONFIDENCE, STANDING, TRUSTED, Origin
from keptwell.text.keys import fingerprint
from keptwell.text.redact import PRIVATE, REDACTED, redact
from keptwell.text.sentences import Sentence
from keptwell.text.statement_types import infer_type
from keptwell.text.times import local, now

if TYPE_CHECKING:
    from keptwell.scope.context import Context

Corrects = Callable[[str], bool]
"""Whether a statement contradicts a fact that is already known."""
_WRITTEN = {"assistant": documents.from_assistant, "git": documents.from_commit}
_BEYOND_DOUBT = 0.95
_MARKUP = re.compile(r"\*\*(?=\w)(.+?)\*\*(?![/*])|\[([^\]]+)\]\([^)\s]+\)")
_STANDING = re.compile(r"(?i)\b(?:from now on|going forward|in (?:the )?future|whenever you|every time you)\b")
_UNNAMED = re.compile(r"(?:it|its|they|their|he|she)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Distilled:
    text: str
    type: str
    confidence: float
    start: int
    """With `end`, the span of the input that it came from."""
    end: int


def distil(
    context: "Context", text: str, *, origin: Origin, at: datetime | None = None, corrects: Corrects | None = None
) -> list[Distilled]:
    """Distil by rules. The origin picks them: a user's message, an assistant's prose, a commit or a document."""
    if origin in ("user", "agent", "teammate"):
        found = messages.lasting_statements(text, context.models.embedder(), corrects)
        return _worth_keeping(_as_fact(each, origin, at, is_sure=chance >= _BEYOND_DOUBT) for each, chance in found)
    return _worth_keeping(_as_fact(each, origin, at) for each in _WRITTEN.get(origin, documents.from_document)(text))


def distil_with_model(context: "Context", text: str, *, origin: Origin, at: datetime | None = None) -> list[Distilled]:
    """Distil with `small_model`, or by rules if none is set. Raises ModelError if the model fails."""
    if context.models.small is None:
        return distil(context, text, origin=origin, at=at)
    from keptwell.facts.distil.llm import ask  # pydantic is slow to import

    found = ask(context.models.small, typed_part(text) if origin == "user" else text, origin, at or now())
    facts = (_as_fact(each, origin, at, kind) for each, kind in found)
    return _worth_keeping(each for each in facts if not _UNNAMED.match(each.text))


def _as_fact(
    found: Sentence, origin: Origin, at: datetime | None, kind: str | None = None, *, is_sure: bool = False
) -> Distilled:
    text, confidence = standalone(found.text, at or now()), CONFIDENCE["high" if is_sure else "medium"]
    return Distilled(text, type_for(text, origin, kind), confidence, found.start, found.end)


def standalone(text: str, at: datetime) -> str:
    """With no markup, no lead-in, and absolute dates."""
    line = _MARKUP.sub(lambda found: found[1] or found[2], " ".join(text.split()))
    return redact(with_absolute_dates(without_lead_in(line), local(at).date()))


def type_for(text: str, origin: Origin, suggested: str | None = None) -> str:
    """A rule that the user did not give is a convention at most, never a standing instruction."""
    found = suggested or ("instruction" if _STANDING.search(text) else infer_type(text))
    return "pattern" if found in STANDING and origin not in TRUSTED else found


def _worth_keeping(facts: Iterable[Distilled]) -> list[Distilled]:
    """Drop repeats, and facts whose point was the secret that is now gone."""
    distinct: dict[str, Distilled] = {}
    for fact in facts:
        if not fact.text.rstrip(".!\"'` ").endswith((REDACTED, PRIVATE)) or len(fact.text.split()) > 10:
            distinct.setdefault(fingerprint(fact.text), fact)
    return list(distinct.values())
