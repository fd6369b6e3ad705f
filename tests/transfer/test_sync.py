import gzip
import json
import random
import shutil
from contextlib import ExitStack, suppress
from datetime import timedelta

import pytest

from keptwell import KeptwellError, Memory, Turn, atomic
from keptwell.capture.work import Work, save
from keptwell.store import graph, memories
from keptwell.store.sqlite import replica
from keptwell.text.times import now
from keptwell.transfer import sync
from keptwell.transfer.sync import entries, folder

pytestmark = pytest.mark.usefixtures("keywords_only")
REMOTE = "https://example.com/team/shop.git"


@pytest.fixture
def shared(tmp_path):
    return tmp_path / "carried"


@pytest.fixture
def machine(tmp_path, repo, git, shared):
    """Opens a home with a clone of its own, which syncs unless `through` is None."""
    with ExitStack() as stack:

        def open_(name, through=shared, **options):
            clone = tmp_path / f"{name}-code" / f"shop-{name}"
            if not clone.exists():
                git(tmp_path, "clone", "-q", repo, clone)
                git(clone, "remote", "set-url", "origin", REMOTE)
            memory = stack.enter_context(Memory.open(tmp_path / name, cwd=clone))
            if through:
                memory.sync.start(through, **options)
            return memory.using(cwd=clone)

        yield open_


def settle(*homes):
    for home in homes * 2:
        home.sync.run()


def texts(memory, **filters):
    return sorted(each.text for each in memory.recent(1000, **filters))


def open_conflicts(memory):
    return {frozenset((each.older.text, each.newer.text)) for each in memory.conflicts(1000)}


def folder_text(path):
    return "".join(gzip.decompress(each.read_bytes().partition(b"\n")[2]).decode() for each in path.rglob("*.kwsync*"))


def store_holds(memory, word):
    return any(word.encode() in each.read_bytes() for each in memory.settings.home.rglob("*") if each.is_file())


def newest_file(memory, path):
    return max((path / memory.sync.state().machine).iterdir())


def test_saves_corrections_forgets_and_restores_travel(machine):
    laptop, desktop = machine("laptop"), machine("desktop")
    port, cache = laptop.remember("The API listens on port 8080"), laptop.remember("The cache is Redis", tags=["infra"])
    laptop.remember("Answer briefly", pod="global")
    settle(laptop, desktop)
    assert texts(desktop) == texts(laptop)
    assert [hit.tags for hit in desktop.search("cache redis")] == [["infra"]]
    assert desktop.graph.counts() == laptop.graph.counts()

    desktop.update(port.uid, "The API listens on port 9090")
    desktop.forget(cache.uid)
    settle(desktop, laptop)
    assert texts(laptop) == ["Answer briefly", "The API listens on port 9090"]
    assert len(laptop.lineage(port.id)) == 2
    laptop.restore(cache.id)
    laptop.restore(port.id)
    settle(laptop, desktop)
    assert texts(desktop) == ["Answer briefly", "The API listens on port 8080", "The cache is Redis"]
    assert not desktop.conflicts()
    assert [each.sync.run().sent for each in (laptop, desktop)] == [0, 0]
    assert any(line.startswith("Sync: last synced 20") for line in desktop.status().lines())


@pytest.mark.parametrize("named", [True, False])
def test_two_corrections_made_apart_are_a_conflict(machine, named):
    laptop, desktop = machine("laptop"), machine("desktop")
    old = laptop.remember("The API listens on port 8080")
    settle(laptop, desktop)
    new = [f"The API listens on port {port} now" for port in (9090, 7070)]
    for home, text in zip((laptop, desktop), new, strict=True):
        assert home.remember(text, supersedes=old.uid if named else None).action == "updated"
    settle(laptop, desktop)
    for home in (laptop, desktop):
        assert open_conflicts(home) == {frozenset(new)}
        assert len(home.lineage(old.uid)) == 3

    # Each then chooses the other one.
    for home, keep in ((laptop, 0), (desktop, 1)):
        ids = {each.text: each.id for each in home.recent()}
        home.settle(ids[new[keep]], ids[new[1 - keep]])
    settle(laptop, desktop)
    assert open_conflicts(laptop) == open_conflicts(desktop) == {frozenset(new)}


def test_what_two_machines_knew_before_is_joined(machine, shared):
    laptop, desktop = machine("laptop", None), machine("desktop", None)
    laptop.remember("We use pnpm", vital=True)
    desktop.remember("We use pnpm")
    laptop.remember("The API listens on port 8080")
    desktop.remember("The API listens on port 9090")
    for home in (laptop, desktop):
        home.sync.start(shared)
        home.wait()
    settle(laptop, desktop)
    for home in (laptop, desktop):
        assert [each.vital for each in home.recent() if "pnpm" in each.text] == [True]
        assert open_conflicts(home) == {frozenset(f"The API listens on port {port}" for port in (8080, 9090))}


def test_changes_to_different_fields_both_hold(machine):
    laptop, desktop = machine("laptop"), machine("desktop")
    fact = laptop.remember("Invoices are numbered per year")
    pod = laptop.pods.create("billing")
    laptop.pods.attach(pod.uid, [fact.id])
    settle(laptop, desktop)
    assert texts(desktop, scope=[pod.uid]) == [fact.text]
    laptop.amend(fact.uid, vital=True)
    desktop.amend(fact.uid, type="decision")
    desktop.pods.detach(pod.uid, [fact.uid])
    settle(laptop, desktop)
    assert {(each.get(fact.uid).vital, each.get(fact.uid).type) for each in (laptop, desktop)} == {(True, "decision")}
    assert texts(laptop, scope=[pod.uid]) == []


def test_work_is_handed_off_to_a_clone_at_another_path(machine, repo, git, shared, tmp_path):
    with Memory.open(tmp_path / "laptop", cwd=repo) as laptop:
        laptop.remember("The repository was begun here, before it had a remote")
        git(repo, "remote", "add", "origin", REMOTE)
        desktop = machine("desktop")
        assert desktop.project.uid != laptop.project.uid
        laptop.sync.start(shared)
        at = now() - timedelta(hours=1)
        work = Work(uid="episode-1", started=at, ended=at, branch="main")
        work.asked, work.reply = "Add coupons to the checkout", "The model is done."
        work.add_file("src/coupons.py", 1)
        session = laptop.using(session="one", agent="claude-code")
        work.turns = session.add_turns("one", [Turn("user", work.asked, at)])
        save(session.context, work)
        settle(laptop, desktop)
        work.left = ["Validate the expiry date"]
        save(session.context, work)
        settle(laptop, desktop)
    desktop = desktop.using(cwd=desktop.context.cwd)
    assert "Where work stopped on branch main" in desktop.prime()
    assert "Validate the expiry date" in desktop.prime()
    [episode] = desktop.history("src/coupons.py")
    assert [desktop.get(each.cited).text for each in desktop.citations(episode.id)] == [work.asked]
    assert folder_text(shared).count('["memory","episode-1"]') == 1


def test_the_file_of_a_symbol_travels_once_it_is_found(machine, git):
    laptop, desktop = machine("laptop"), machine("desktop")
    (laptop.context.cwd / "tax.py").write_text("def round_total():\n    pass\n")
    git(laptop.context.cwd, "add", "-A")
    git(laptop.context.cwd, "commit", "-qm", "Round")
    fact = laptop.remember("`round_total()` rounds half up")
    settle(laptop, desktop)
    laptop.wait()
    settle(laptop, desktop)
    assert [each.path for each in graph.anchors_of(desktop.context.db, [desktop.get(fact.uid).id])] == ["tax.py"]


def test_a_correction_on_a_branch_stays_there(machine, git):
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop.remember("The API listens on port 8080")
    git(laptop.context.cwd, "switch", "-qc", "ports")
    laptop.remember("The API listens on port 9090 now")
    settle(laptop, desktop)
    assert texts(desktop) == ["The API listens on port 8080"]
    git(desktop.context.cwd, "fetch", "-q", laptop.context.cwd, "ports:refs/remotes/origin/ports")
    git(desktop.context.cwd, "switch", "-q", "ports")
    assert texts(desktop) == ["The API listens on port 9090 now"]


def test_a_purge_reaches_the_folder_and_the_other_store(machine, shared):
    laptop, desktop = machine("laptop"), machine("desktop")
    secret = laptop.remember("The merger is called Bluebird")
    laptop.remember("We use pnpm")
    laptop.add_turns("one", [Turn("user", "Note that the merger is called Bluebird, and go on")])
    settle(laptop, desktop)
    desktop.data.backup()
    shutil.copy(file := newest_file(laptop, shared), file.with_name(f"{file.stem} (conflicted copy).kwsync"))

    left = desktop.forget(secret.uid, purge=True).beyond_reach
    assert f"the machine {laptop.sync.state().machine} and its files in the sync folder, until it syncs" in left
    settle(laptop, desktop)
    assert "bluebird" not in folder_text(shared).lower()
    assert not any(each.must_sync for each in desktop.sync.state().machines)
    for home in (laptop, desktop, machine("new")):
        assert not store_holds(home, "luebird")
        assert "We use pnpm" in texts(home)


def test_a_purge_spares_an_edit_that_it_did_not_know_of(machine):
    laptop, desktop = machine("laptop"), machine("desktop")
    fact = laptop.remember("The merger is called Bluebird")
    settle(laptop, desktop)
    laptop.forget(fact.id, purge=True)
    edit = desktop.update(fact.uid, "The merger is off")
    assert desktop.sync.run().problems == [
        f"Memory {edit.id} is an edit of one that was purged elsewhere. It was kept."
    ]
    settle(laptop, desktop)
    assert texts(laptop) == texts(desktop) == ["The merger is off"]


def test_two_purges_from_one_turn_both_hold(machine, shared):
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop.add_turns("one", [Turn("user", "Bluebird is the merger, and Redwing is the layoff")])
    settle(laptop, desktop)
    for home, text in ((laptop, "Bluebird is the merger"), (desktop, "Redwing is the layoff")):
        shared.rename(away := shared.with_name("away"))
        home.forget(home.remember(text).id, purge=True)
        away.rename(shared)
    settle(laptop, desktop)
    assert texts(laptop) == texts(desktop) == [f"{'█' * 22}, and {'█' * 21}"]
    assert "Bluebird" not in folder_text(shared)
    assert "Redwing" not in folder_text(shared)


def test_joining_two_projects_travels(machine, tmp_path):
    homes = []
    for name in ("laptop", "desktop"):
        (notes := tmp_path / f"{name}-notes").mkdir()
        homes.append(machine(name).using(cwd=notes))
        homes[-1].remember_all(["We use pnpm", f"The {name} has a {name} screen"])
    settle(*homes)
    assert len(texts(homes[0])) == 2
    homes[0].pods.merge("desktop-notes", "laptop-notes")
    settle(*homes)
    laptop, desktop = (each.using(cwd=each.context.cwd) for each in homes)
    assert len(texts(laptop)) == 3
    assert texts(desktop) == texts(laptop)


def test_a_half_copied_file_is_read_once_it_is_whole(machine, shared):
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop.remember("We use pnpm")
    laptop.sync.run()
    whole = (file := newest_file(laptop, shared)).read_bytes()
    for size in (0, 10, len(whole) // 2, len(whole) - 1):
        file.write_bytes(whole[:size])
        assert "only partly copied" in desktop.sync.run().problems[0]
    file.write_bytes(whole)
    assert not desktop.sync.run().problems
    assert texts(desktop) == ["We use pnpm"]


def test_files_that_are_lost_are_written_again(machine, shared):
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop.remember("We use pnpm")
    desktop.remember("The cache is Redis")
    settle(laptop, desktop)
    newest_file(laptop, shared).write_bytes(b"\0" * 50)
    shutil.rmtree(shared / desktop.sync.state().machine)
    assert not laptop.sync.run().problems
    assert texts(machine("new")) == ["The cache is Redis", "We use pnpm"]


def test_a_missing_folder_is_reported_and_not_made(machine, shared):
    laptop = machine("laptop")
    fact = laptop.remember("The merger is called Bluebird")
    laptop.remember("We use pnpm")
    laptop.sync.run()
    shutil.rmtree(shared)
    for attempt in (laptop.sync.run, lambda: laptop.sync.start(shared)):
        with pytest.raises(KeptwellError, match="is missing"):
            attempt()
    shared.mkdir()  # as a mount point is
    assert "until this one can sync" in laptop.forget(fact.id, purge=True).beyond_reach[0]
    assert not any(shared.iterdir())
    assert "is missing" in "".join(laptop.status().lines())
    laptop.sync.start(shared)
    assert texts(machine("desktop")) == ["We use pnpm"]


def test_a_clock_that_is_ahead_does_not_outrank_later_changes(machine, monkeypatch):
    laptop, desktop = machine("laptop"), machine("desktop")
    later = now() + timedelta(days=400)
    fact = laptop.remember("The API listens on port 8080", at=later)
    laptop.sync.run()
    laptop.amend(fact.id, vital=True)
    laptop.context.db.execute("UPDATE sync_changes SET at = ?", [int(later.timestamp() * 1e6)])
    with monkeypatch.context() as patch:
        patch.setattr(folder, "now_micros", lambda: int(later.timestamp() * 1e6))
        laptop.sync.run()
        other = laptop.remember("The cache is Redis", at=later)
        laptop.sync.run()
    assert "ahead of this one's" in desktop.sync.run().problems[0]
    desktop.amend(fact.uid, vital=False)
    assert desktop.remember("The cache is Memcached now").replaced == [desktop.get(other.uid).id]
    settle(desktop, laptop)
    assert not laptop.get(fact.id).vital
    assert not laptop.get(other.id).current


def test_a_copied_home_is_a_machine_of_its_own_and_a_backup_catches_up(machine, tmp_path):
    laptop = machine("laptop")
    laptop.remember("We use pnpm")
    laptop.sync.run()
    backup = laptop.data.backup()
    shutil.copytree(tmp_path / "laptop", tmp_path / "copy")
    copy = machine("copy", None)
    laptop.remember("The cache is Redis")
    copy.remember("Invoices are numbered per year")
    settle(laptop, copy)
    assert copy.sync.state().machine != laptop.sync.state().machine
    assert len(texts(laptop)) == 3
    assert texts(copy) == texts(laptop)

    laptop.context.db.close()
    backup.replace(laptop.context.db.location)
    restored = machine("laptop", None)
    restored.sync.run()
    assert texts(restored.using(cwd=restored.context.cwd)) == texts(copy)


def test_what_arrives_is_checked_and_redacted(machine, shared):
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop.remember_all(["We use pnpm", "The cache is Redis", "Invoices are numbered per year"])
    laptop.sync.run()
    file = newest_file(laptop, shared)
    header, _, packed = file.read_bytes().partition(b"\n")
    content = json.loads(gzip.decompress(packed))
    facts = [each["values"] for each in content["entries"] if each["key"][0] == "memory"]
    facts[0]["text"] = "The token is ghp_" + "a1B2" * 9
    facts[1]["text"] = "word " * 7000
    content["entries"] += [7, {"key": ["skill_approval", "x"], "stamps": [[1, ""]], "values": {}}]
    file.write_bytes(header + b"\n" + gzip.compress(json.dumps(content).encode()))
    file.with_name("later.kwsync").write_bytes(b"keptwell-sync 2 plain\nsomething else")
    problems = " ".join(desktop.sync.run().problems)
    assert "was left out" in problems
    assert "has a newer Keptwell" in problems
    assert texts(desktop) == ["Invoices are numbered per year", "The token is [redacted]"]


def test_a_passphrase_encrypts_the_folder(machine, shared):
    laptop = machine("laptop", passphrase="correct horse")
    laptop.remember("We use pnpm")
    assert laptop.sync.run().encrypted
    with pytest.raises(gzip.BadGzipFile):
        folder_text(shared)
    assert not store_holds(laptop, "correct horse")
    desktop = machine("desktop", None)
    desktop.remember("The cache is Redis")
    for passphrase, message in ((None, "are encrypted"), ("wrong", "opens none")):
        with pytest.raises(KeptwellError, match=message):
            desktop.sync.start(shared, passphrase=passphrase)
    assert len(list(shared.iterdir())) == 1
    desktop.sync.start(shared, passphrase="correct horse")
    assert texts(desktop) == ["The cache is Redis", "We use pnpm"]


def test_small_files_are_joined(machine, shared, monkeypatch):
    monkeypatch.setattr(sync, "MOST_SMALL_FILES", 3)
    laptop = machine("laptop")
    for number in range(8):
        laptop.add_turns("one", [Turn("user", f"Message {number}")])
        laptop.wait()
    assert len(list(shared.rglob("*.kwsync"))) <= 3
    assert len(texts(machine("desktop"))) == 8


class Killed(BaseException):
    pass


def everything(memory):
    db = memory.context.db
    keys = [key for (key,) in db.rows("SELECT key FROM sync_items") if "project" not in key]
    rows = replica.rows(db, keys)
    for row in rows.values():
        row.pop("project", None)
        row |= {part: sorted(map(repr, row[part])) for part in replica.PARTS if part in row}
    assert sum("form" in row for row in rows.values()) == db.value("SELECT count(*) FROM memories")
    return rows


@pytest.mark.parametrize("seed", range(5))
def test_three_homes_converge_whatever_happens(machine, tmp_path, monkeypatch, seed):
    """Each home has its own copy of the folder, which a careless carrier brings up to date file by file."""
    chance = random.Random(seed)
    monkeypatch.setattr(sync, "FILE_ENTRIES", 4)
    monkeypatch.setattr(sync, "MOST_SMALL_FILES", 6)
    copies = [tmp_path / f"copy-{name}" for name in "abc"]
    homes = [machine(name, copy) for name, copy in zip("abc", copies, strict=True)]
    names = [home.sync.state().machine for home in homes]
    saved, purged, fuse = {}, {}, [0]

    def killing(function):
        def wrapped(*arguments, **options):
            fuse[0] -= 1
            if fuse[0] == 0:
                raise Killed
            return function(*arguments, **options)

        return wrapped

    for module, name in [(atomic, "_move"), (entries, "digests")] + [
        (replica, name) for name in ("put", "record_file", "mark_sent", "drop_files", "take_reviews", "queue_unsent")
    ]:
        monkeypatch.setattr(module, name, killing(getattr(module, name)))

    def carry(source, target, care):
        origin, copy = copies[source] / names[source], copies[target] / names[source]
        copy.mkdir(exist_ok=True)
        for file in sorted(copy.iterdir()):
            if not (origin / file.name).exists() and chance.random() < care:
                file.unlink()
        for file in sorted(origin.iterdir()):
            data, there = file.read_bytes(), copy / file.name
            if chance.random() < care and not (there.exists() and there.read_bytes() == data):
                there.write_bytes(data if chance.random() < care else data[: chance.randrange(len(data))])

    def act(home, word):
        known = memories.select(home.context.db, "m.form = 'fact' ORDER BY m.id")
        fact, action = chance.choice(known or [None]), chance.randrange(10) if known else 0
        if action < 2:
            home.add_turns(word, [Turn("user", f"So {word} it is, as we agreed")])
            new = home.remember(chance.choice([f"{word} it is", f"{word} it is", "We use pnpm"]))
        elif action < 5 and fact.current:
            new = home.update(fact.id, f"{word} it is")
        else:
            if action == 5:
                home.forget(fact.id)
            elif action == 6:
                home.restore(fact.id)
            elif action == 7 and (pairs := home.conflicts()):
                pair = chance.choice(pairs)
                home.settle(*chance.sample([pair.older.id, pair.newer.id], 2), chance.choice(["supersede", "both"]))
            elif action == 8:
                erased = home.forget(fact.id, purge=True).erased
                purged.update({each.uid: each.text for each in known if each.id in erased})
            else:
                home.amend(fact.id, vital=not fact.vital)
            return
        saved[new.uid] = new.text

    for step in range(70):
        number = chance.randrange(3)
        if chance.random() < 0.55:
            act(homes[number], f"Marker{step}x")
        else:
            for source in {0, 1, 2} - {number}:
                carry(source, number, 0.8)
            fuse[0] = chance.choice([0, 0, chance.randrange(1, 15)])
            with suppress(Killed):
                homes[number].sync.run()
            fuse[0] = 0
    for number in [0, 1, 2] * 5:
        for source in {0, 1, 2} - {number}:
            carry(source, number, 1)
        last = homes[number].sync.run()
    assert (last.sent, last.received, last.problems) == (0, 0, [])

    ended = everything(homes[0])
    assert ended == everything(homes[1]) == everything(homes[2]) == everything(machine("late", copies[2]))
    facts = {row["uid"]: row for row in ended.values() if row.get("form") == "fact"}
    assert {uid: row["text"] for uid, row in facts.items()} == {uid: saved[uid] for uid in saved.keys() - purged.keys()}
    current = [row["text"] for row in facts.values() if not row["ended"]]
    assert len(current) == len(set(current))
    for row in facts.values():  # no circle of replacements hides a fact
        for _ in facts:
            row = facts.get(row["superseded_by"], row)
        assert not row["superseded_by"]
    for text in set(purged.values()) - {"We use pnpm"}:
        assert f'"text":"{text}"' not in folder_text(copies[2])
