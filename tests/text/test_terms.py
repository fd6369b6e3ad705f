import pytest
from hypothesis import given, settings, strategies

from keptwell.text.clean import clean, shorten
from keptwell.text.keys import fingerprint
from keptwell.text.terms import index_terms, query_terms


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("call getUserById first", "get user by id"),
        ("call get_user_by_id first", "getUserById"),
        ("we use PostgreSQL", "postgresql"),
        ("she bought two licences", "buying a licence"),
        ("the Zürich café", "zurich CAFE"),
        ("ＡＰＩ gateway", "api"),
    ],
)
def test_a_query_shares_its_terms_with_other_spellings(text, query):
    assert set(query_terms(query)) & set(index_terms(text))


def test_symbols_keep_languages_apart():
    assert [query_terms(name) for name in ("C", "C#", "C++")] == [["c"], ["c#"], ["c++"]]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("We use pnpm.", "we  use PNPM", True),
        ("we use C#", "we use C", False),
        ("delete with branch -d", "delete with branch -D", False),
        ("timeout is 1.5", "timeout is 15", False),
        ("a != b", "a == b", False),
    ],
)
def test_fingerprints_ignore_only_what_has_no_meaning(one, other, same):
    assert (fingerprint(one) == fingerprint(other)) is same


def test_cleaning_removes_what_hides_or_breaks_text():
    assert clean("a\x00b\r\nc\u202e\u200bd \x1b[31me\u0301 \ud83d") == "a b\ncd é \ufffd"


def test_shorten_cuts_at_a_word():
    assert shorten("alpha  beta\ngamma delta", 18) == "alpha beta gamma…"


@settings(derandomize=True, database=None, deadline=None)
@given(strategies.text(strategies.characters()))
def test_any_text_gives_storable_terms_that_its_own_query_finds(text):
    text = clean(text)
    terms = index_terms(text)
    assert all(term and term.split() == [term] and term.encode() for term in terms)
    assert set(query_terms(text)) <= set(terms)
