"""Whatever is typed, the query parsers answer, and a text is found by its own words."""

from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from keptwell import KeptwellError, Memory
from keptwell.settings import Settings
from keptwell.text.clean import clean
from keptwell.text.periods import find_period
from keptwell.text.terms import index_terms, query_terms

PIECES = """" ' * ^ : ( ) { } - + \\ % _ ; -- NEAR AND OR NOT terms: C# --force é ß İ ﬁ
    請求 한글 ไทย 🙂 \u0301 \x00 \ud83d getUserById a.b.c ?? => 1.2.3
    last 999 0 31 2025-02-30 9999 weeks years ago in on March feb""".split()  # noqa: SIM905
TEXTS = st.lists(st.sampled_from([*PIECES, " ", " ", "\n"]) | st.text(max_size=4), max_size=12).map("".join)
TEXTS |= st.lists(st.sampled_from(PIECES), max_size=6).map(" ".join)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")
    with Memory.open(cwd=folder, settings=Settings(home=folder / "home", recall_mode="lexical")) as memory:
        yield memory


@seeded
@given(TEXTS)
def test_a_text_holds_the_terms_that_it_asks_for(text):
    asked = query_terms(clean(text))
    assert set(asked) <= set(index_terms(clean(text)))
    assert all(term and term == "".join(term.split()) for term in asked)


@seeded
@given(TEXTS, st.datetimes(datetime(1971, 1, 1), datetime(9000, 1, 1), timezones=st.just(UTC)))
@example("999 years ago", datetime(1971, 1, 1, tzinfo=UTC))
def test_a_period_is_absent_or_runs_forwards(text, now):
    period = find_period(text, now)
    assert period is None or period.start < period.end


@seeded
@given(text=TEXTS)
def test_any_text_is_found_by_itself_or_clearly_refused(store, text):
    try:
        saved = store.remember(text)
    except KeptwellError as error:
        assert "empty" in str(error) or "secret" in str(error)
        return
    found = [hit.id for hit in store.search(saved.text, limit=50)]
    assert saved.id in found or not query_terms(saved.text)
    store.forget(saved.id)
