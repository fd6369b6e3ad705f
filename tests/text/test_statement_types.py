import pytest

from keptwell.records import TYPES
from keptwell.text.statement_types import TYPE_CUES, infer_type, is_personal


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
