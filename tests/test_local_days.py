"""Days are the user's own, wherever they are read or shown. Stored times stay UTC."""

import time
from datetime import UTC, date, datetime, timedelta

import pytest

from keptwell import Turn
from keptwell.facts.distil import distil
from keptwell.text.periods import find_period
from keptwell.text.times import day, moment
from keptwell.web import templating
from keptwell.web.visit import end_of_day

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be changed here")
TUESDAY_EVENING = datetime(2026, 12, 2, 3, tzinfo=UTC)


@pytest.fixture(autouse=True)
def zone(keywords_only):
    with pytest.MonkeyPatch.context() as patch:

        def move_to(name):
            patch.setenv("TZ", name)
            time.tzset()

        move_to("America/Los_Angeles")
        yield move_to
    time.tzset()


def test_today_in_a_captured_fact_is_the_local_day(memory):
    [fact] = distil(memory.context, "We decided today to use SQS for jobs.", origin="user", at=TUESDAY_EVENING)
    assert "2026-12-01" in fact.text


def test_a_question_about_a_weekday_finds_that_local_day(memory):
    evenings = {name: TUESDAY_EVENING + timedelta(days=n) for n, name in enumerate(["menu", "cart", "login"], -1)}
    for name, at in evenings.items():
        memory.add_turns(name, [Turn("user", f"I worked on the {name}", at)])
    best = memory.search("what did I work on last Tuesday?", asked_at="2026-12-04T20:00Z")[0]
    assert (best.text, best.at) == ("I worked on the cart", TUESDAY_EVENING)


def test_a_day_on_which_the_clocks_change_has_its_true_length():
    start, end = find_period("on 1 November 2026", TUESDAY_EVENING)
    assert (start, end - start) == (datetime(2026, 11, 1, 7, tzinfo=UTC), timedelta(hours=25))
    assert end_of_day("2026-11-01", "day") == end - timedelta(microseconds=1)


def test_a_day_alone_is_local_and_a_time_without_a_zone_is_utc():
    assert moment("2026-12-01") == moment(date(2026, 12, 1)) == datetime(2026, 12, 1, 8, tzinfo=UTC)
    assert moment("2026-12-02T03:00") == TUESDAY_EVENING
    assert [day(moment(text)) for text in ("0001-01-01", "9999-12-31")] == ["0001-01-01", "9999-12-31"]


def test_replies_and_the_dashboard_show_local_days():
    assert (day(TUESDAY_EVENING), templating.minute(TUESDAY_EVENING)) == ("2026-12-01", "1 Dec 2026, 19:00")


def test_activity_is_counted_by_local_day(memory, zone):
    zone("Asia/Kathmandu")  # where the day begins at 18:15 UTC
    times = ["2026-12-01T18:14Z", "2026-12-01T18:16Z", "2026-12-02T09:00Z"]
    memory.add_turns("talk", [Turn("user", f"message {n}", at) for n, at in enumerate(times)])
    assert memory.activity() == {date(2026, 12, 1): {"turn": 1}, date(2026, 12, 2): {"turn": 2}}
