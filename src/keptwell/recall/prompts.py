"""What a prompt is after, as far as its wording shows: work on the project, general knowledge, or just talk."""

import re
from typing import Literal

from keptwell.text.terms import query_terms

Aim = Literal["project", "unclear", "elsewhere"]

# Words of talk and of any piece of work. Sharing one says nothing, and a prompt of nothing else has no subject.
SMALL_WORDS = frozenset(
    query_terms(
        """ok okay yes yeah yep nope sure please thanks thank sorry hi hello hey hmm good great nice fine cool perfect
        morning night bye wait hold stop go ahead continue proceed carry keep going try retry redo undo revert start
        done finish work works look looks see show tell explain say said mean think know want need like let lets im
        dont thats whats cant get got make made add use used fix change put take give one two first second last next
        option way thing stuff something anything everything time day today now right wrong back still never always
        really actually maybe instead better best little bit short shorter long longer simple simpler main new old
        line word file function code name rest ask asked help problem issue idea every without per via
        message answer question reply conversation later mind ignore skip set list read write many much"""
    )
)
_GENERAL = re.compile(
    r"^\W*(?:(?:can|could) you |please )?(?:what(?:'?s| is| are) an? |what does .+ (?:do|mean|stand for)\b"
    r"|how (?:does|do) (?!the\b).+ work\b|who (?:invented|wrote|created|was)|(?:explain|define|compare) (?!the\b)"
    r"|(?:tell|teach) me (?:about |an? )(?!the\b)|recommend|suggest an? )"
    r"|\b(?:difference between|history of|in general|an example of|poem|haiku|joke|story)\b",
    re.IGNORECASE,
)
_TALK = re.compile(
    r"^\W*(?:sorry|thanks?|never ?mind|you\b|i(?:'?ll| will| was)\b|happy|have a)|\b(?:your|are you|did you)\b",
    re.IGNORECASE,
)
_OURS = re.compile(r"\b(?:we|our|us|here|this (?:repo|project|app|codebase))\b", re.IGNORECASE)
_PARTICULAR = re.compile(r"\b(?:the|this|these|my|do i|can i|should i)\b|\w[/_.]\w", re.IGNORECASE)
_QUESTION = re.compile(r"^\W*(?:what|whats|why|how|when|where|which|who|is|are|does|do)\b", re.IGNORECASE)
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_ENDS = 400
_SHORT = 14


def gist(prompt: str) -> str:
    """People say what they want before and after what they paste."""
    text = _FENCED.sub(" ", prompt).strip() or prompt
    return text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"


def subject_terms(prompt: str) -> list[str]:
    terms = (term for term in query_terms(prompt) if term not in SMALL_WORDS)
    return [term for term in terms if any(map(str.isalnum, term)) and not (term.isdigit() and len(term) < 3)]


def aim(prompt: str) -> Aim:
    if _OURS.search(prompt) or len(prompt.split()) > _SHORT:
        return "project"
    if _GENERAL.search(prompt) or _TALK.search(prompt):
        return "elsewhere"
    if _PARTICULAR.search(prompt):
        return "project"
    return "unclear" if _QUESTION.match(prompt) or len(subject_terms(prompt)) < 2 else "project"
