"""What a request is likely to need, though it does not say so: adding a column needs the rule about migrations."""

from keptwell.text.terms import query_terms

# The words of a request, and the words of the facts that govern such work.
TOPICS = {
    "install uninstall dependency dependencies package library": "npm pnpm yarn bun pip uv poetry dependency deps",
    "column columns schema migration nullable": "migration schema",
    "query sql select join": "query sql queryset orm",
    "endpoint route handler controller": "endpoint route api",
    "style css color colour font padding margin border layout responsive theme": "css styling tailwind sass scss",
    "label wording caption translate placeholder tooltip": "i18n locale translation gettext",
    "test spec coverage mock": "test pytest jest vitest",
    "commit": "commit",
    "pr push merge": "pr pull push merge",
    "deploy release ship publish rollout": "deploy release",
    "log logging print": "log logger logging",
    "format lint tidy indent": "lint linter formatting formatter indent",
    "secret credential password token": "secret credential vault",
    "setting configurable config env": "config configuration env environment",
    "price amount total fee discount tax refund": "money cent decimal currency amount",
    "date timestamp timezone": "utc timezone date timestamp",
    "provision bucket cluster instance aws gcp": "terraform pulumi cloudformation infra infrastructure",
    "fetch http download": "fetch http httpx axios",
    "schedule cron background async": "job worker queue cron",
    "login signin signup logout": "auth authentication sso session login",
    "track analytics metric": "analytics metric telemetry",
    "upload attach attachment photo": "upload",
    "document documentation readme": "doc documentation",
    "delete remove purge": "deleted deletion",
}
_TOPICS = [(frozenset(query_terms(asks)), frozenset(query_terms(needs))) for asks, needs in TOPICS.items()]


def implied_terms(terms: list[str]) -> set[str]:
    """The terms of the facts that a request with these terms may need."""
    return {term for asks, needs in _TOPICS if not asks.isdisjoint(terms) for term in needs}
