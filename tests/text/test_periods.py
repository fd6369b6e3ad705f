from datetime import UTC, datetime

import pytest

from keptwell.text.periods import find_period

WEDNESDAY = datetime(2026, 2, 18, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("question", "start", "end"),
    [
        ("what broke yesterday?", "2026-02-17", "2026-02-18"),
        ("what did we decide last week", "2026-02-09", "2026-02-16"),
        ("last month's outage", "2026-01-01", "2026-02-01"),
        ("what did it run on in March?", "2025-03-01", "2025-04-01"),
        ("in January", "2026-01-01", "2026-02-01"),
        ("on 3 May, 2023", "2023-05-03", "2023-05-04"),
        ("Oct 13th 2024", "2024-10-13", "2024-10-14"),
        ("as of 2025-11", "2025-11-01", "2025-12-01"),
        ("in 2024", "2024-01-01", "2025-01-01"),
        ("three days ago", "2026-02-15", "2026-02-16"),
        ("over the past two weeks", "2026-02-04", "2026-02-19"),
        ("last Friday", "2026-02-13", "2026-02-14"),
    ],
)
def test_periods(question, start, end):
    assert [each.date().isoformat() for each in find_period(question, WEDNESDAY)] == [start, end]


@pytest.mark.parametrize("question", ["may I push to main", "port 2024", "the 31 February build", "march the tests"])
def test_no_period(question):
    assert find_period(question, WEDNESDAY) is None
