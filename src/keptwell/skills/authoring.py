"""Have a model write a draft's IR, and repair it until the gates pass."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from keptwell.errors import ModelError
from keptwell.models.answers import read_json
from keptwell.models.language import LanguageModel
from keptwell.scope.context import Context
from keptwell.skills import drafts
from keptwell.skills.records import Compiled
from keptwell.store.skills import DraftRow

ROUNDS = 4
INSTRUCTIONS = "You compile a procedure into a typed IR. Answer with the IR as one JSON object, and nothing else."


def author(
    context: Context, draft: DraftRow, model: LanguageModel | None, warnings: Sequence[str] = (), advice: str = ""
) -> Compiled:
    """With no model, or one that fails, the draft stays open for the caller to finish."""
    handed = drafts.hand_back(context, draft, warnings)
    if model is None:
        return handed
    whole = "" if draft.source in handed.brief else f"The whole source:\n{draft.source}"
    prompt = "\n\n".join(filter(None, [handed.brief, whole, advice]))
    history: list[tuple[str, str]] = []
    for _ in range(ROUNDS):
        try:
            answer = model.work(INSTRUCTIONS, prompt, history=history)
        except ModelError as error:
            return replace(handed, warnings=[*warnings, str(error)])
        result = drafts.submit(context, draft, _unfenced(answer), warnings)
        if result.skill:
            return result
        handed = replace(handed, diagnostics=result.diagnostics)
        history = [*history[:1], (prompt, answer)]
        prompt = "The gates refused it. Send the whole IR again, corrected.\n" + "\n".join(map(str, result.diagnostics))
    return replace(handed, warnings=[*warnings, f"{model.name} did not pass the gates in {ROUNDS} rounds."])


def _unfenced(answer: str) -> Any:
    try:
        return read_json(answer)
    except (ValueError, RecursionError):
        return answer  # the first gate words the fault
