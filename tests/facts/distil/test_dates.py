from datetime import date

import pytest

from keptwell.facts.distil.dates import with_absolute_dates

WEDNESDAY = date(2026, 1, 7)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("it moved yesterday.", "it moved on 2026-01-06."),
        ("frozen from tomorrow until next Friday", "frozen from 2026-01-08 until 2026-01-09"),
        ("it shipped last Wednesday", "it shipped on 2025-12-31"),
        ("it moved last week", "it moved in the week of 2025-12-29"),
        ("since last month", "since December 2025"),
        ("it ends next quarter", "it ends in Q2 2026"),
        ("we left two years ago", "we left in 2024"),
        ("we left 3 days ago", "we left on 2026-01-04"),
    ],
)
def test_relative_dates_become_absolute(text, expected):
    assert with_absolute_dates(text, WEDNESDAY) == expected


@pytest.mark.parametrize(
    "text", ["call date.today()", "see today.py", 'the tab is "Today"', "keep the last week of logs", "today's rows"]
)
def test_names_and_rolling_periods_stay(text):
    assert with_absolute_dates(text, WEDNESDAY) == text
