import pytest

from keptwell.text.clean import counted


@pytest.mark.parametrize(
    ("count", "noun", "expected"),
    [(1, "memory", "1 memory"), (0, "entity", "0 entities"), (2, "day", "2 days"), (1200, "file", "1,200 files")],
)
def test_a_count_agrees_with_its_noun(count, noun, expected):
    assert counted(count, noun) == expected
