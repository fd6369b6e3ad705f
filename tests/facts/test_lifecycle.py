"""A memory's versions: one is current or a conflict is open, marks carry over, and a purge takes them all."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest

pytestmark = pytest.mark.usefixtures("keywords_only")
START = datetime(2024, 1, 1, tzinfo=UTC)


def current(memory):
    return sorted(each.id for each in memory.recent(100))


def open_pairs(memory):
    return {frozenset((each.older.id, each.newer.id)) for each in memory.conflicts(1000)}


def test_restoring_an_earlier_edit_puts_it_in_the_place_of_the_last(memory):
    first = memory.remember("Postgres listens on port 5433")
    second = memory.update(first.id, "Postgres listens on port 7001")
    third = memory.using(agent="codex").update(second.id, "Postgres listens on port 7002")
    memory.restore(first.id)
    memory.forget(second.id)  # as the dashboard undoes an edit
    assert current(memory) == [first.id] and memory.get(third.id).superseded_by == first.id
    assert [each.id for each in memory.lineage(third.id)][-1] == first.id and memory.conflicts() == []


@pytest.mark.parametrize("how", ["supersede", "merge", "judged", "forgotten"])
def test_restoring_a_loser_opens_the_conflict(memory, how):
    loser = memory.remember("The API listens on port 8000")
    if how == "forgotten":
        memory.forget(loser.id)
    winner = memory.remember("The API listens on port 9000" if how in ("judged", "forgotten") else "Nine thousand")
    if how in ("supersede", "merge"):
        memory.settle(winner.id, loser.id, how)
    memory.restore(loser.id)
    assert open_pairs(memory) == {frozenset((loser.id, winner.id))}
    memory.settle(winner.id, loser.id, "both")
    assert memory.conflicts() == [] and [each.id for each in memory.lineage(loser.id)] == [loser.id]


def test_restoring_a_fact_that_was_said_again_leaves_one(memory):
    first = memory.forget(memory.remember("The mascot is an otter").id)
    memory.remember("The mascot is an otter")
    memory.restore(first.id)
    assert current(memory) == [first.id]


def test_saying_an_earlier_version_again_is_never_unflagged(memory):
    edit = memory.update(memory.remember("Der Port ist fünf").id, "Sieben ist es")
    assert memory.remember("Der Port ist fünf").conflicts == [edit.id]


@pytest.mark.parametrize("how", ["edit", "supersedes", "judged", "supersede", "merge"])
def test_marks_carry_over(memory, how):
    old = memory.remember("The API listens on port 8000", tags=["ports"], vital=True)
    memory.amend(old.id, type="architecture")
    if how == "edit":
        new = memory.update(old.id, "Always call the API on port 9000")
    elif how in ("supersedes", "judged"):
        new = memory.remember("The API listens on port 9000", supersedes=old.id if how == "supersedes" else None)
    else:
        new = memory.remember("Nine thousand")
        memory.settle(new.id, old.id, how)
    [found] = memory.search("ports", tag="ports")
    assert (found.id, found.vital, found.type) == (new.id, True, "architecture")
    if how in ("supersede", "merge"):
        memory.settle(new.id, old.id, "reopen")
        assert (memory.get(new.id).vital, memory.get(new.id).tags, memory.get(new.id).type) == (False, [], "fact")


def test_an_edit_keeps_a_plain_type_that_was_chosen_and_a_notes_form(memory):
    fact = memory.remember("Always feed the walrus", type="fact")
    assert memory.get(memory.update(fact.id, "Always feed the otter").id).type == "fact"
    note = memory.sources.note("Halfway through the cart", tag="wip")
    edit = memory.get(memory.update(note.id, "Nearly done with the cart").id)
    assert (edit.form, edit.tags) == ("note", ["wip"])
    assert [each.text for each in memory.sources.notes()] == [edit.text]


@dataclass
class Version:
    word: str
    start: datetime
    edits: set[int]
    """It and the versions that are edits of the same first one."""
    family: set[int]
    end: datetime | None = None
    successor: int | None = None
    forgotten: bool = False
    marks: set[str] = field(default_factory=set)

    def holds(self, at=None):
        if at is None:
            return not self.forgotten and self.end is None
        return not self.forgotten and self.start <= at and (self.end is None or at < self.end)


class Model:
    """What the store should hold after any history of saves, edits, merges, forgets, restores and purges."""

    def __init__(self, memory, seed):
        self.memory, self.chance, self.versions, self.at = memory, random.Random(seed), {}, START

    def step(self):
        self.at += timedelta(days=1)
        live = [key for key, version in self.versions.items() if version.holds()]
        actions = [self.save, *[self.edit, self.edit] * bool(live), *[self.merge] * (len(live) > 1)]
        self.chance.choice(actions + [self.forget, self.restore, self.restore] * bool(self.versions))(live)

    def save(self, live, old=None):
        word = "".join(self.chance.choices("bcdfghjklmnpqrtvwxz", k=12))
        marks = {f"tag{word[::-1]}", "vital"} if self.chance.random() < 0.3 else set()
        options = {"tags": sorted(marks - {"vital"}), "vital": bool(marks)}
        key = self.memory.remember(word, at=self.at, supersedes=old, **options).id
        self.versions[key] = Version(word, self.at, self.versions[old].edits if old else set(), {key}, marks=marks)
        self.versions[key].edits.add(key)
        return key

    def edit(self, live):
        old = self.chance.choice(live)
        self.supersede(old, self.save(live, old), self.at)

    def merge(self, live):
        keep, other = self.chance.sample(live, 2)
        self.memory.settle(keep, other, self.chance.choice(["merge", "supersede"]))
        start = self.versions[keep].start
        self.supersede(other, keep, start if start > self.versions[other].start else datetime.now(UTC))

    def forget(self, live):
        self.versions[self.memory.forget(self.chance.choice(list(self.versions))).id].forgotten = True

    def restore(self, live):
        key = self.memory.restore(self.chance.choice(list(self.versions))).id
        version = self.versions[key]
        if not (version.forgotten and version.successor):
            version.end = version.successor = None
            for other in sorted(version.edits.intersection(live) - {key}):
                self.supersede(other, key, datetime.now(UTC))
        version.forgotten = False

    def purge(self):
        """The words that must be gone."""
        key = self.chance.choice(list(self.versions))
        family = set(self.versions[key].family)
        assert set(self.memory.forget(key, purge=True).erased) == family
        gone = [self.versions.pop(each) for each in family]
        return {word for each in gone for word in (each.word, *each.marks)} - {"vital"}

    def supersede(self, old, new, at):
        self.versions[old].end, self.versions[old].successor = at, new
        self.versions[new].marks |= self.versions[old].marks
        family = self.versions[old].family | self.versions[new].family
        for each in family:
            self.versions[each].family = family


@pytest.mark.parametrize("seed", range(4))
def test_the_store_agrees_with_the_model(memory, seed):
    model = Model(memory, seed)
    versions, chance = model.versions, model.chance
    for step in range(50):
        if step % 20 == 19:
            model.purge()
        model.step()
        for when in (None, START + timedelta(days=chance.uniform(0, step + 2))):
            expected = {key for key, version in versions.items() if version.holds(when)}
            assert {record.id for record in memory.recent(100, at=when)} == expected
            key = chance.choice(list(versions))
            found = {hit.id for hit in memory.search(versions[key].word, limit=50, at=when)}
            assert found <= expected and (key in found) == (key in expected)
        assert {each.id for each in memory.lineage(key)} == versions[key].family
        records, pairs = memory.recent(100), open_pairs(memory)
        for record in records:
            assert {*record.tags, *["vital"] * record.vital} == versions[record.id].marks
            rivals = {each.id for each in records} & versions[record.id].family - {record.id}
            assert all(frozenset((record.id, rival)) in pairs for rival in rivals)


@pytest.mark.sqlite_only
@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_no_word_of_a_purged_memory_stays_in_the_home_folder(memory, home, first_seed):
    """200 histories, 50 to a store. Each is purged to the last memory."""
    memory.context.db.rows("PRAGMA synchronous = OFF")  # the files get the same bytes, with no wait for the disk
    for seed in range(first_seed, first_seed + 50):
        model = Model(memory, seed)
        for step in range(10):
            model.step()
            if step == 5 and seed % 25 == 0:
                memory.data.backup()
        while model.versions:
            words = model.purge()
            disk = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
            assert [word for word in words if word.encode() in disk] == [], seed
            assert all(each.word.encode() in disk for each in model.versions.values()), seed
