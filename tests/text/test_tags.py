import pytest

from keptwell.records import TYPES
from keptwell.text.tags import TYPE_CUES, canonical_lang, domain_of, infer_type, is_personal, kind_of, lang_of, layer_of


@pytest.mark.parametrize(
    ("path", "lang", "layer", "kind"),
    [
        ("src/shop/cart.py", "py", None, "source"),
        ("src/api/orders.go", "go", "api", "source"),
        ("src/api/orders_test.go", "go", "tests", "test"),
        ("src/main/CartTest.java", "java", "tests", "test"),
        ("src/latest.py", "py", None, "source"),
        ("web/Button.tsx", "tsx", "ui", "source"),
        ("web/Button.spec.tsx", "tsx", "tests", "test"),
        ("db/migrations/0001_init.sql", "sql", "migrations", "migration"),
        ("README.md", "md", "docs", "readme"),
        ("docs/api/guide.MD", "md", "docs", "source"),
        ("index.d.ts", "ts", None, "types"),
        ("Dockerfile.dev", "dockerfile", "infra", "source"),
        (".github/workflows/ci.yml", "yaml", "infra", "source"),
        ("pyproject.toml", "toml", "config", "source"),
        ("shop/cli.py", "py", "cli", "source"),
        ("release.sh", "sh", "scripts", "source"),
    ],
)
def test_tags_of_a_path(path, lang, layer, kind):
    assert (lang_of(path), layer_of(path), kind_of(path)) == (lang, layer, kind)


def test_a_language_is_known_by_name_or_extension():
    assert {canonical_lang(name) for name in ("Python", ".py", "py")} == {"py"}


@pytest.mark.parametrize(
    ("text", "domain"),
    [
        ("Logins go through OAuth", "auth"),
        ("def refundInvoice(order): ...", "payments"),
        ("The office is closed on Fridays", None),
        ("One docker mention. " + "Apples ripen slowly in northern orchards. " * 30, None),
    ],
)
def test_domain_of_a_text(text, domain):
    assert domain_of(text) == domain


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Always run the linter before committing", "instruction"),
        ("In this repo, don\u2019t edit generated files", "instruction"),
        ("From now on reply in French", "instruction"),
        ("Keep explanations short", "instruction"),
        ("Please answer in French", "instruction"),
        ("Keep alive is off", "fact"),
        ("Reply times have doubled", "fact"),
        ("I prefer small pull requests", "preference"),
        ("We switched from npm to pnpm", "decision"),
        ("We decided to keep the monorepo", "decision"),
        ("Tried raising the pool size but it made no difference", "failure"),
        ("The importer crashes on empty files", "bug"),
        ("Version 2 shipped on 3 March", "milestone"),
        ("Turns out the cache is per process", "finding"),
        ("Currently working on the export screen", "context"),
        ("The worker depends on libvips", "dependency"),
        ("Tables are named in the plural", "pattern"),
        ("The gateway talks to billing over gRPC", "architecture"),
        ("The staging server is in Frankfurt", "fact"),
        ("The cache never expires", "fact"),
        ('The banner reads "Never miss a sale"', "fact"),
        ("", "fact"),
    ],
)
def test_wording_gives_the_type(text, expected):
    assert infer_type(text) == expected


def test_every_type_can_be_inferred():
    assert {*TYPE_CUES, "fact"} == set(TYPES)


PERSONAL = [
    "I like tabs",
    "The user prefers dark mode",
    "I prefer tabs but the team uses spaces",
    "Always answer me in French",
    "I use vim",
    "My editor is Helix",
    "I'm colour blind",
    "Call me Ana",
    "The user wants short answers",
]
SHARED = [
    "We prefer pnpm",
    "Always squash commits",
    "Never block on I/O in a handler",
    "I fixed the race in cart.py with a lock",
    "I moved the queue to SQS",
    "MySQL holds the orders",
    "The user table has a deleted flag",
]


@pytest.mark.parametrize("text", PERSONAL + SHARED)
def test_what_describes_the_speaker_is_personal(text):
    assert is_personal(text, infer_type(text)) is (text in PERSONAL)
