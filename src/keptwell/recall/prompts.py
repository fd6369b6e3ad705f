"""What a prompt is after: work on the project, or else talk, general knowledge or a trivial edit.

A logistic regression over its wording and its embedding tells which.
`python -m benchmarks.train_aims` fits the weights.
"""

import json
import math
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Literal

from keptwell.recall.query import ParsedQuery
from keptwell.text.products import spellings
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


# What a request is likely to need, though it does not say so: adding a column needs the rule about migrations.


@dataclass(frozen=True)
class Topic:
    asks: str
    """The words of a request for such work."""
    needs: str
    """The words of the facts that govern it."""
    jobs: tuple[str, ...] = ()
    """A fact that names a product with one of these jobs governs it too."""

    @cached_property
    def asking_terms(self) -> frozenset[str]:
        return frozenset(query_terms(self.asks))

    @cached_property
    def needed_terms(self) -> frozenset[str]:
        names = (name for job in self.jobs for name in spellings(job))
        products = (name for name in names if name.isalnum())  # the parts of "github-actions" are ordinary words
        return frozenset(query_terms(" ".join([self.needs, *products])))


TOPICS = (
    # The tools of the trade.
    Topic(
        "install uninstall dependency package library upgrade",
        "dependencies deps lockfile",
        ("JavaScript package manager", "Python package manager"),
    ),
    Topic(
        "test spec coverage mock assert",
        "tests specs fixtures rspec junit",
        ("JavaScript test runner", "Python test runner"),
    ),
    Topic("e2e browser flow smoke", "e2e", ("browser test runner",)),
    Topic(
        "format lint tidy indent warnings",
        "lint linter formatting formatter indent rubocop clippy golangci gofmt ktlint swiftlint",
        ("JavaScript linter", "Python linter", "JavaScript formatter", "Python formatter"),
    ),
    Topic("types typing typecheck annotate cast", "strict typed typescript annotations", ("type checker",)),
    Topic("document documentation readme comment docstring", "docs documentation docstrings jsdoc comments"),
    Topic("seed demo sample dummy fake populate empty", "seed fixtures sample demo"),
    Topic("localhost locally curl", "port localhost"),
    # Version control and shipping.
    Topic("commit", "commit"),
    Topic("branch ticket", "branch"),
    Topic("pr mr pull push merge origin", "pr pull push merge protected"),
    Topic("review reviewer approve approval signoff", "review approval codeowners"),
    Topic("deploy release ship publish rollout live production", "deploy release"),
    Topic("rollback downgrade", "rollback"),
    Topic("ci pipeline workflow", "ci pipeline", ("CI system",)),
    Topic("flag toggle experiment beta gradually", "flags toggles launchdarkly unleash"),
    # Data.
    Topic("column schema migration nullable index boolean", "migration schema", ("migration tool",)),
    Topic("query sql select join", "query sql queryset orm", ("JavaScript ORM", "Python ORM")),
    Topic("delete remove purge erase", "deleted deletion soft retention"),
    Topic("restore recover backup", "backups snapshots"),
    Topic("price amount total fee discount tax refund charge cost bill", "money cents decimal currency float"),
    Topic("pay payment checkout card subscription", "payments billing", ("payment provider",)),
    Topic("date timestamp timezone hours ago deadline expired", "utc timezone dates timestamps", ("date library",)),
    Topic("cache memoize", "cache ttl", ("cache",)),
    Topic("search autocomplete fuzzy", "search", ("search engine",)),
    Topic("upload attach attachment photo", "uploads", ("object store",)),
    # Services.
    Topic("endpoint route handler controller", "endpoints routes api", ("web framework",)),
    Topic("paginate pagination offset paging", "pagination cursor paginated"),
    Topic("validate validation sanitize payload", "validation", ("validator",)),
    Topic("error exception throw raise fails catch", "errors exceptions"),
    Topic("fetch http download call backend external", "fetch http httpx axios"),
    Topic("schedule cron background async asynchronously periodically", "jobs worker queue cron", ("job queue",)),
    Topic("email notify notification sms reminder", "emails notifications sms twilio", ("mail provider",)),
    Topic("configurable config env", "config configuration env environment"),
    # Safety.
    Topic("login signin signup logout password", "auth authentication sso oidc session login", ("identity provider",)),
    Topic("permission role admin restrict authorize allowed", "permissions authorization roles rbac"),
    Topic("secret credential password token key", "secrets credentials vault"),
    Topic("vendor personal privacy anonymize", "gdpr pii hipaa privacy residency"),
    # Operations.
    Topic("log logging print debug", "logs logger logging", ("logger",)),
    Topic("track analytics metric measure monitor", "analytics metrics telemetry tracing", ("monitoring",)),
    Topic("alert outage incident oncall", "paged alerts incident", ("pager",)),
    Topic("provision bucket cluster instance queue dns aws gcp", "infra infrastructure", ("infrastructure tool",)),
    Topic("dockerfile container", "docker images containers"),
    # Interfaces.
    Topic("component screen modal widget", "components", ("UI framework",)),
    Topic("state global", "state", ("state library",)),
    Topic(
        "style css color colour font padding margin border layout responsive theme background",
        "css styling theme colours colors",
        ("styling",),
    ),
    Topic(
        "label reword rephrase button title caption translate placeholder tooltip heading text",
        "i18n l10n locale translation gettext strings",
    ),
    Topic("icon glyph symbol", "icons"),
    Topic("chart plot graph visualize", "charts"),
    Topic("accessible accessibility aria keyboard contrast", "wcag a11y accessibility"),
)


def implied_terms(terms: list[str]) -> set[str]:
    """The terms of the facts that a request with these terms may need."""
    return {term for topic in TOPICS if not topic.asking_terms.isdisjoint(terms) for term in topic.needed_terms}
