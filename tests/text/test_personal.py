import pytest

from keptwell.text.statement_types import infer_type, is_personal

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
