import pytest

from keptwell.text.tags import canonical_lang, domain_of, kind_of, lang_of, layer_of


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
