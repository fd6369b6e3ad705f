"""What a request is likely to need, though it does not say so: adding a column needs the rule about migrations."""

from dataclasses import dataclass
from functools import cached_property

from keptwell.text.products import spellings
from keptwell.text.terms import query_terms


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
