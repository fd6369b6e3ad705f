"""The tags that a file or a text gets by rule: lang, layer, kind and domain."""

import re
from collections import Counter
from pathlib import PurePosixPath

from keptwell.text.terms import index_terms

LANGUAGE_NAMES = """
    python=py javascript=js typescript=ts golang=go rust=rs ruby=rb c++=cpp c#=cs csharp=cs kotlin=kt elixir=ex perl=pl
    haskell=hs shell=sh bash=sh powershell=ps1 markdown=md text=txt htm=html yml=yaml ndjson=jsonl
"""
PROSE_LANGS = frozenset({"md", "mdx", "rst", "adoc", "org", "txt", "html", "pdf", "docx", "pptx"})
CONFIG_LANGS = frozenset({"json", "jsonc", "yaml", "toml", "ini", "cfg", "conf", "properties", "xml"})
DATA_LANGS = frozenset({"csv", "tsv", "jsonl", "xlsx", "xlsm", "log", "po"})

LAYER_FOLDERS = {
    "tests": "test tests testing testdata spec specs __tests__ __mocks__ e2e fixtures",
    "migrations": "migration migrations migrate alembic",
    "docs": "doc docs documentation adr wiki",
    "infra": "infra infrastructure deploy deployment terraform k8s kubernetes helm docker ansible .github .circleci",
    "scripts": "script scripts tools hack",
    "cli": "cli cmd commands bin",
    "api": "api apis routes routers controllers handlers endpoints server backend graphql",
    "ui": "ui components pages views templates frontend styles screens widgets",
    "config": "config configs conf settings",
}
LAYER_LANGS = {
    "infra": "tf hcl dockerfile",
    "ui": "jsx tsx vue svelte css scss less",
    "scripts": "sh ps1 bat makefile",
}
DOMAIN_WORDS = {
    "auth": "auth authentication authenticate authorization login logout oauth jwt sso saml oidc password credential "
    "rbac mfa",
    "db": "database db sql postgres postgresql mysql sqlite mongodb redis orm schema migration sqlalchemy prisma",
    "api": "api endpoint graphql grpc http webhook openapi route router middleware",
    "ui": "ui ux css frontend react vue svelte tailwind component button layout modal widget",
    "testing": "test pytest jest vitest mock fixture assert coverage playwright cypress flaky",
    "infra": "infra docker kubernetes k8s terraform helm aws gcp azure deploy deployment nginx cluster ci",
    "ml": "ml llm embedding pytorch tensorflow inference training neural dataset classifier tensor",
    "perf": "perf performance latency throughput benchmark cache profiling slow bottleneck",
    "security": "security vulnerability xss csrf cve encrypt encryption sanitize tls exploit",
    "build": "build compile compiler bundler webpack vite esbuild makefile cmake gradle maven npm pnpm yarn cargo",
    "payments": "payment stripe paypal invoice billing refund subscription",
}
# A long text names most domains in passing, so it needs one of a domain's words in every so many.
WORDS_PER_DOMAIN_WORD = 40

_LANGS = dict(entry.split("=") for entry in LANGUAGE_NAMES.split())
_LAYERS = {folder: layer for layer, folders in LAYER_FOLDERS.items() for folder in folders.split()}
_LAYERS_BY_LANG = {lang: layer for layer, langs in LAYER_LANGS.items() for lang in langs.split()}
_DOMAINS = {index_terms(word)[0]: domain for domain, words in DOMAIN_WORDS.items() for word in words.split()}
_TEST_NAME = re.compile(r"^(?:test_.*|conftest|tests|.*[._-](?:test|tests|spec|test-d|unittest)|.*[a-z]Tests?)\.\w+$")
_TYPES_NAME = re.compile(r"(?:\.d\.[cm]?ts|\.pyi|(?:^|[._])(?:types?|typings?)\.\w+)$")
_MIGRATION_NAME = re.compile(r"(?:^V\d+__|^\d+_.*\.sql$|\.(?:up|down)\.sql$|[._]migration\.)")
_NAMED_LANGS = ("dockerfile", "makefile")


def canonical_lang(name: str) -> str:
    """The `lang` tag for a language's name or extension: "Python" and ".py" both give "py"."""
    name = name.strip().lower().lstrip(".")
    return _LANGS.get(name, name)


def lang_of(path: str) -> str:
    name = path.rpartition("/")[2].lower()
    stem, _, extension = name.rpartition(".")
    if (first := name.partition(".")[0]) in _NAMED_LANGS:
        return first
    return canonical_lang(extension) if stem and extension.isalnum() else "txt"


def layer_of(path: str) -> str | None:
    """The part of a project that a relative path, written with "/", belongs to."""
    *folders, name = path.split("/")
    named = [_LAYERS[folder] for folder in map(str.lower, folders) if folder in _LAYERS]
    if "tests" in named or _TEST_NAME.match(name):
        return "tests"
    if named:
        return min(named, key=list(LAYER_FOLDERS).index)
    lang = lang_of(name)
    if lang in PROSE_LANGS:
        return "docs"
    if lang in CONFIG_LANGS or ".config." in name:
        return "infra" if "compose" in name else "config"
    return _LAYERS_BY_LANG.get(lang) or _LAYERS.get(PurePosixPath(name).stem.lower())


def kind_of(path: str) -> str:
    name, layer = path.rpartition("/")[2], layer_of(path)
    if name.lower().startswith("readme"):
        return "readme"
    if _TEST_NAME.match(name) or (layer == "tests" and "/" in path):
        return "test"
    if layer == "migrations" or _MIGRATION_NAME.search(name):
        return "migration"
    return "types" if _TYPES_NAME.search(name) else "source"


def domain_of(text: str) -> str | None:
    """The domain whose words a text uses most, if it uses them often enough."""
    terms = index_terms(text[:4000])
    counts = Counter(_DOMAINS[term] for term in terms if term in _DOMAINS)
    for domain, count in counts.most_common(1):
        if count >= len(terms) // WORDS_PER_DOMAIN_WORD:
            return domain
    return None
