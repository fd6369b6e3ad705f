"""Turn raw text into short facts that stand alone, each citing the span that it came from.

Give it text that is already cleaned and redacted, as stored, so that the spans fit the stored text.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from keptwell.facts.distil import documents, messages
from keptwell.facts.distil.prose import typed_part
from keptwell.facts.distil.wording import Distilled, standalone, type_for
from keptwell.records import CONFIDENCE, Origin
from keptwell.text.keys import fingerprint
from keptwell.text.redact import PRIVATE, REDACTED
from keptwell.text.sentences import Sentence
from keptwell.text.times import now

if TYPE_CHECKING:
    from keptwell.scope.context import Context

__all__ = ["Corrects", "Distilled", "distil", "distil_with_model"]

Corrects = Callable[[str], bool]
"""Whether a statement contradicts a fact that is already known."""
_WRITTEN = {"assistant": documents.from_assistant, "git": documents.from_commit}
_BEYOND_DOUBT = 0.95


def distil(
    context: "Context", text: str, *, origin: Origin, at: datetime | None = None, corrects: Corrects | None = None
) -> list[Distilled]:
    """Distil by rules. The origin picks them: a user's message, an assistant's prose, a commit or a document."""
    facts = []
    for sentence, confidence in _statements(context, text, origin, corrects):
        fact = standalone(sentence.text, at or now())
        facts.append(Distilled(fact, type_for(fact, origin), confidence, sentence.start, sentence.end))
    return _worth_keeping(facts)


def distil_with_model(context: "Context", text: str, *, origin: Origin, at: datetime | None = None) -> list[Distilled]:
    """Distil with `small_model`, or by rules if none is set. Raises ModelError if the model fails."""
    if context.models.small is None:
        return distil(context, text, origin=origin, at=at)
    from keptwell.facts.distil.llm import ask  # pydantic is slow to import

    own = typed_part(text) if origin == "user" else text
    return _worth_keeping(ask(context.models.small, own, origin, at or now()))


def _statements(
    context: "Context", text: str, origin: Origin, corrects: Corrects | None
) -> Iterator[tuple[Sentence, float]]:
    if origin in ("user", "agent", "teammate"):
        for sentence, chance in messages.lasting_statements(text, context.models.embedder(), corrects):
            yield sentence, CONFIDENCE["high" if chance >= _BEYOND_DOUBT else "medium"]
    else:
        for sentence in _WRITTEN.get(origin, documents.from_document)(text):
            yield sentence, CONFIDENCE["medium"]


def _worth_keeping(facts: Iterable[Distilled]) -> list[Distilled]:
    """Drop repeats, and facts whose point was the secret that is now gone."""
    distinct: dict[str, Distilled] = {}
    for fact in facts:
        if not fact.text.rstrip(".!\"'` ").endswith((REDACTED, PRIVATE)) or len(fact.text.split()) > 10:
            distinct.setdefault(fingerprint(fact.text), fact)
    return list(distinct.values())
