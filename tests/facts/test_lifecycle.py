"""Random histories of saves, updates, forgets and restores, checked against a simple model."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest

START = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass
class Version:
    word: str
    start: datetime
    end: datetime | None = None
    forgotten: bool = False

    def holds(self, at):
        if at is None:
            return not self.forgotten and self.end is None
        return not self.forgotten and self.start <= at and (self.end is None or at < self.end)


@pytest.mark.parametrize("seed", range(4))
def test_the_store_agrees_with_the_model(memory, seed):
    chance, model = random.Random(seed), {}
    for step in range(40):
        at, word = START + timedelta(days=step), "".join(chance.choices("bcdfghjklmnpqrtvwxz", k=12))
        current = [key for key, version in model.items() if version.holds(None)]
        action = chance.choice(["remember", "update", "update", "forget", "restore"]) if current else "remember"
        if action in ("remember", "update"):
            old = chance.choice(current) if action == "update" else None
            model[memory.remember(word, at=at, supersedes=old).id] = Version(word, at)
            if old:
                model[old].end = at
        elif action == "forget":
            model[memory.forget(chance.choice(list(model))).id].forgotten = True
        else:
            version = model[memory.restore(chance.choice(list(model))).id]
            version.end, version.forgotten = version.end if version.forgotten else None, False

        for when in (None, START + timedelta(days=chance.uniform(0, step + 1))):
            expected = {key for key, version in model.items() if version.holds(when)}
            assert {record.id for record in memory.recent(100, at=when)} == expected
            key = chance.choice(list(model))
            found = {hit.id for hit in memory.search(model[key].word, limit=50, at=when)}
            assert found <= expected and (key in found) == (key in expected)
