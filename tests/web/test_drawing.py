import itertools
import random
from datetime import date, timedelta

import pytest

from keptwell.web.pages.graph import arrange
from keptwell.web.pages.overview import MOST_BARS, chart
from keptwell.web.templating import backticked, contrast, excerpt

TODAY = date(2026, 3, 15)


@pytest.mark.parametrize(("days", "unit"), [(0, "day"), (59, "day"), (60, "week"), (1500, "month")])
def test_the_chart_counts_everything_in_the_finest_unit_that_fits(days, unit):
    activity = {TODAY - timedelta(days=ago): {"fact": 1, "episode": 2, "turn": 9} for ago in range(days + 1)}
    drawn = chart(activity, TODAY)
    assert drawn.unit == unit and len(drawn.bars) <= MOST_BARS
    assert sum(bar.stated for bar in drawn.bars) == days + 1
    assert sum(bar.episodes for bar in drawn.bars) == 2 * (days + 1)


@pytest.mark.parametrize(
    "links",
    [
        [],
        [(0, leaf) for leaf in range(1, 30)],
        [(node, node + 1) for node in range(29)],
        [(node, random.Random(node).randrange(node)) for node in range(1, 30)],
    ],
    ids=["loose", "star", "chain", "tree"],
)
def test_labels_stay_in_the_frame_and_off_each_other(links):
    points, frame = arrange([100] * 30, links)
    for x, y in points:
        assert frame.x + 50 <= x <= frame.x + frame.width - 50 and frame.y < y < frame.y + frame.height
    for (x, y), (other_x, other_y) in itertools.combinations(points, 2):
        assert abs(x - other_x) >= 100 or abs(y - other_y) >= 40


def test_an_excerpt_starts_near_the_match():
    shown = excerpt("filler " * 200 + "the deploys failed " + "filler " * 200, "deploy", 160)
    assert shown.startswith("…filler") and "the deploys failed" in shown and len(shown) <= 160


def test_code_is_set_apart_and_a_lone_backtick_is_kept():
    assert backticked("Run `make test` now") == [("Run ", False), ("make test", True), (" now", False)]
    assert backticked("It`s fine") == [("It`s fine", False)]


def test_only_like_texts_have_their_differences_flagged():
    def flagged(text, other):
        return [part for part, differs in contrast(text, other) if differs]

    assert flagged("Releases go out on Tuesdays.", "releases go out on Fridays") == ["Tuesdays."]
    assert flagged("Releases go out on Tuesdays", "The mascot is a heron") == []
