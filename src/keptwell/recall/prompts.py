"""What a prompt is after: work on the project, or else talk, general knowledge or a trivial edit.

A logistic regression over its wording and its embedding. `python -m benchmarks.train_aims` fits the weights.
"""

import json
import math
import re
from functools import cache
from importlib.resources import files
from typing import Literal

from keptwell.recall.query import ParsedQuery
from keptwell.recall.topics import implied_terms
from keptwell.text.terms import query_terms

Aim = Literal["project", "unclear", "elsewhere"]
TRAINED_EMBEDDER = "all-MiniLM-L6-v2"
"""With any other embedder, or none, only the wording counts."""
_CHANCE_BY_WORDING = {"project": 0.73, "unclear": 0.48, "elsewhere": 0.25}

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
# The chores that end any piece of work. A request made only of these belongs to the work before it.
ROUTINE_WORDS = frozenset(
    query_terms(
        """commit push pull merge rebase ship branch pr open create update run rerun test lint format build check verify
        review simplify clean changelog.md summary description meaningful implement plan finish remaining step fail
        pass"""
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
FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”')
_ENDS = 400
_SHORT = 14


def gist(prompt: str) -> str:
    """People say what they want before and after what they paste."""
    text = FENCED.sub(" ", prompt).strip() or prompt
    return text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"


def subject_terms(prompt: str) -> list[str]:
    terms = (term for term in query_terms(prompt) if term not in SMALL_WORDS)
    return [term for term in terms if any(map(str.isalnum, term)) and not (term.isdigit() and len(term) < 3)]


def task_terms(request: str) -> list[str]:
    """The terms that tell one piece of work from another."""
    return [term for term in subject_terms(request) if term not in ROUTINE_WORDS]


def project_chance(prompt: str, parsed: ParsedQuery) -> float:
    """How likely it is, from 0 to 1, that what is known of the project could bear on the prompt."""
    if parsed.vector is None or TRAINED_EMBEDDER.lower() not in parsed.vectors.model.lower():
        return _CHANCE_BY_WORDING[_aim(prompt)]
    numbers = [*wording(prompt), *parsed.vector.tolist()]
    odds = sum(number * weight for number, weight in zip(numbers, _weights(), strict=True))
    return 1 / (1 + math.exp(-odds))


def wording(prompt: str) -> list[float]:
    """The inputs of the regression, but for the embedding. The first is a constant."""
    aim, terms = _aim(prompt), subject_terms(prompt)
    is_particular, has_topic = bool(_PARTICULAR.search(prompt)), bool(implied_terms(terms))
    return [1.0, aim == "unclear", aim == "elsewhere", is_particular, has_topic, min(len(terms), 4) / 2]


@cache
def _weights() -> list[float]:
    weights: list[float] = json.loads(files(__package__).joinpath("aims.json").read_text("utf-8"))
    return weights


def _aim(prompt: str) -> Aim:
    prompt = _QUOTED.sub("it", prompt)
    if _OURS.search(prompt) or len(prompt.split()) > _SHORT:
        return "project"
    if _GENERAL.search(prompt) or _TALK.search(prompt):
        return "elsewhere"
    if _PARTICULAR.search(prompt):
        return "project"
    return "unclear" if _QUESTION.match(prompt) or len(subject_terms(prompt)) < 2 else "project"
