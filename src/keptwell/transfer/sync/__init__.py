"""`memory.sync`: one memory on several machines, through a folder that something else carries between them."""

import os
import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from keptwell.arguments import checks_arguments
from keptwell.atomic import read_json, write_json
from keptwell.errors import InvalidInput, KeptwellError, Refused, StoreBusy, StoreError
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.store.sqlite import replica
from keptwell.text.clean import checked_path, counted
from keptwell.text.times import from_micros, local, now_micros
from keptwell.transfer.sync import entries
from keptwell.transfer.sync.folder import DamagedFile, SyncFolder, WrongKey, machine_of, secret_of
from keptwell.transfer.sync.merge import Merge, review

SETUP, LAST = "sync.json", "sync-last.json"
LOOK_SECONDS, SEND_SECONDS = 30, 5
"""How often an automatic sync looks at the folder, and how soon again when something has changed here."""
FILE_ENTRIES, FILE_CHARS = 250, 4_000_000
MOST_SMALL_FILES = 50
CLOCK_SLACK = 600 * 1_000_000
_TIMES = ("recorded_at", "valid_from", "said_at", "valid_to")
_MOST_PROBLEMS = 10


@dataclass(frozen=True, slots=True)
class Machine:
    name: str
    wrote_at: datetime
    """When its latest file was written."""
    this: bool
    must_sync: bool
    """Whether its files hold words that have since been purged or changed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SyncState:
    folder: str
    machine: str
    encrypted: bool
    synced_at: datetime | None = None
    """The end of the last sync that reached the folder."""
    sent: int = 0
    received: int = 0
    """The memories that the last sync added, changed or erased here."""
    unsent: bool = False
    """Whether something has changed here since."""
    machines: list[Machine] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """A sentence for each thing that the last try could not do, with the remedy."""
    unread: list[str] = field(default_factory=list)
    """The folder's files that it could not read."""

    def lines(self) -> Iterator[str]:
        when = f"last synced {local(self.synced_at):%Y-%m-%d %H:%M}" if self.synced_at else "never synced"
        others = ", ".join(each.name for each in self.machines if not each.this) or "no other machine yet"
        yield f"Sync: {when} through {self.folder}{' (encrypted)' * self.encrypted}, with {others}"
        yield from (f"  {problem}" for problem in self.problems)


@checks_arguments
class Sync:
    """One memory on several machines, through a folder that something else carries between them."""

    def __init__(self, context: Context) -> None:
        self._context, self._home = context, context.settings.home

    @property
    def is_on(self) -> bool:
        """Whether sync is set up."""
        return self._context.db.engine == "sqlite" and (self._home / SETUP).exists()

    def state(self) -> SyncState | None:
        """How sync stands, or None if it is not set up. It does not touch the folder."""
        try:
            if not (setup := self._setup()):
                return None
        except InvalidInput as error:
            return SyncState(folder="an unknown folder", machine="", encrypted=False, problems=[str(error)])
        db, last = self._context.db, read_json(self._home / LAST)
        return SyncState(
            folder=setup["folder"],
            machine=setup["machine"],
            encrypted=bool(setup["secret"]),
            synced_at=from_micros(last.get("synced_at")),
            unsent=not replica.is_watched(db) or bool(replica.changed(db, 1)),
            machines=[Machine(name, from_micros(at), *flags) for name, at, *flags in last.get("machines", ())],
            **{name: last[name] for name in ("sent", "received", "problems", "unread") if name in last},
        )

    def start(self, folder: str | os.PathLike[str], *, passphrase: str | None = None) -> SyncState:
        """Sync through a folder, now and from now on.

        Args:
            folder: The same folder on every machine, wherever each has it. It is made if its parent exists.
            passphrase: Encrypts the files. Every machine needs the same one. None keeps this machine's, if it has one.
        """
        if self._context.db.engine != "sqlite":
            raise Refused("This store is on PostgreSQL, which every machine can reach already, so it does not sync.")
        if passphrase is not None and not (isinstance(passphrase, str) and passphrase.strip()):
            raise InvalidInput("The passphrase is empty. Give one, or sync without encryption.")
        path = (self._context.cwd / checked_path(folder, "folder")).resolve()
        with self._alone(), _reaching(path):
            setup = self._setup() or {"folder": None, "secret": None, "machine": _new_name(), "place": self._place()}
            if not path.parent.is_dir() or (setup["folder"] == str(path) and not path.exists()):
                raise _missing(path)
            path.mkdir(mode=0o700, exist_ok=True)
            before = setup["folder"], setup["secret"]
            setup |= {"folder": str(path), "secret": secret_of(passphrase) if passphrase else setup["secret"]}
            target = SyncFolder(path, setup["machine"], setup["secret"])
            if before != (setup["folder"], setup["secret"]):
                target.check_passphrase()
            if not self._is_a_copy(setup):
                target.own.mkdir(exist_ok=True)
            write_json(self._home / SETUP, setup)
        return self.run()

    def stop(self) -> bool:
        """Sync no more. The memories and the folder stay as they are. False if it was not set up."""
        with self._alone():
            was_on = (self._home / SETUP).exists()
            for name in (SETUP, LAST):
                (self._home / name).unlink(missing_ok=True)
        return was_on

    def run(self, *, wait: float = 600) -> SyncState:
        """Take in what the other machines wrote, and write what has changed here.

        Args:
            wait: The seconds to wait for a sync that another process is running.
        """
        with self._alone(wait):
            if not (setup := self._setup()):
                remedy = "Run `keptwell sync FOLDER` with a folder that your machines share."
                raise InvalidInput(f"Sync is not set up. {remedy}")
            last = read_json(self._home / LAST) | {"sent": 0, "received": 0, "tried_at": now_micros()}
            try:
                with _reaching(Path(setup["folder"])):
                    last |= _Round(self._context, self._open(setup)).run()
                    last["synced_at"] = last["tried_at"] = now_micros()
            except KeptwellError as error:
                last["problems"] = [str(error)]
                raise
            finally:
                with suppress(OSError):
                    write_json(self._home / LAST, last, durable=False)
            state = self.state()
        assert state
        return state

    def run_if_due(self, *, eager: bool = False) -> None:
        """Sync if it is set up and the time has come, or with `eager` if anything has changed. `state` has failures."""
        with suppress(KeptwellError):
            if state := self.state():
                waited = abs(now_micros() - read_json(self._home / LAST).get("tried_at", 0)) / 1e6
                if waited >= LOOK_SECONDS or (state.unsent and (eager or waited >= SEND_SECONDS)):
                    self.run(wait=0)

    def after_purge(self) -> list[str]:
        """Take what was just purged out of this machine's files, and name the places that still hold it."""
        if not replica.is_watched(self._context.db):
            return []
        try:
            if not (state := self.state()):
                return ["the folder and the machines that this one synced with, until it syncs again"]
            state = self.run(wait=30)
        except KeptwellError as error:
            return [f"the sync folder and the other machines, until this one can sync ({str(error).rstrip('.')})"]
        places = [
            f"the machine {each.name}{' and its files in the sync folder' * each.must_sync}, until it syncs"
            for each in state.machines
            if each.must_sync or not each.this
        ]
        places += [f"the sync folder's {name}, which could not be read" for name in state.unread]
        return [*places, "the earlier versions that the sync folder's carrier keeps, such as git's history"]

    def _setup(self) -> dict[str, Any]:
        if not self.is_on:
            return {}
        setup = read_json(path := self._home / SETUP)
        if not {"folder", "machine", "secret", "place"} <= setup.keys():
            raise InvalidInput(f"{path} is damaged. Run `keptwell sync --off`, and then `keptwell sync FOLDER` again.")
        return setup

    def _open(self, setup: dict[str, Any]) -> SyncFolder:
        """A home that was copied becomes a machine of its own."""
        path, machine = Path(setup["folder"]), setup["machine"]
        if not path.is_dir() or not ((path / machine).is_dir() or (self._is_a_copy(setup) and any(path.iterdir()))):
            raise _missing(path)
        if setup["place"] != self._place():
            machine = _new_name() if self._is_a_copy(setup) else machine
            (path / machine).mkdir(exist_ok=True)
            write_json(self._home / SETUP, setup | {"machine": machine, "place": self._place()})
        return SyncFolder(path, machine, setup["secret"])

    def _place(self) -> list[str]:
        return [socket.gethostname(), str(self._home.resolve()), str(self._home.stat().st_ino)]

    def _is_a_copy(self, setup: dict[str, Any]) -> bool:
        """One sign alone changes when a machine is renamed or a folder moved. A copy that is missed does no harm."""
        return sum(one != other for one, other in zip(setup["place"], self._place(), strict=False)) > 1

    @contextmanager
    def _alone(self, wait: float = 600) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            with FileLock(self._home / "sync.lock", timeout=wait):
                yield
        except Timeout as error:
            raise StoreBusy("Another sync is still running. Try again shortly.") from error


class _Round:
    """One sync. It can be killed at any point: a file is deleted only after all that it holds is in another."""

    def __init__(self, context: Context, folder: SyncFolder) -> None:
        self._context, self._db, self._folder = context, context.db, folder
        self._received = 0
        self._problems: dict[str, str] = {}
        self._unread: dict[str, Exception] = {}
        self._spared: list[Record] = []
        self._written: list[str] = []

    def run(self) -> dict[str, Any]:
        """What came of it, by the fields of `SyncState`."""
        db, folder = self._db, self._folder
        replica.watch(db)
        folder.delete_drafts()
        listing, known = folder.listing(), replica.files(db)
        waiting = [name for name, state in listing.items() if known.get(name, ("",))[0] != state]
        for _ in range(3):  # a file may need a later one, which may need a project from a third
            before, waiting = len(waiting), [name for name in waiting if not self._read(name, listing[name])]
            if not waiting or before == len(waiting) == 1:
                break
        for name in waiting:
            self._problems[name] = f"Some changes of {machine_of(name)} wait for a file that has not arrived yet."
        review(self._context)
        replica.queue_unsent(db)
        sent = self._send()
        self._tidy(listing, known)

        wrote_at = {machine_of(name): state for name, state in folder.listing().items()}
        behind = set(map(machine_of, replica.stale_files(db)))
        machines = [
            (name, int(state.partition(":")[2]) // 1000, name == folder.machine, name in behind)
            for name, state in sorted(wrote_at.items())
        ]
        for each in self._spared:
            if replica.rows(db, [replica.key_of("memory", each.uid)]):
                self._problems[each.uid] = f"Memory {each.id} is an edit of one that was purged elsewhere. It was kept."
        unread = [name for name in self._unread if name in self._problems][:_MOST_PROBLEMS]
        problems = list(dict.fromkeys(self._problems.values()))[:_MOST_PROBLEMS]
        return {"sent": sent, "received": self._received, "problems": problems, "unread": unread, "machines": machines}

    def _read(self, name: str, state: str) -> bool:
        """Merge a file. False if it waits for another."""
        try:
            written_at, given = self._folder.read(name)
        except FileNotFoundError:
            return True
        except (KeptwellError, OSError) as error:
            if isinstance(error, WrongKey) and not self._folder.is_sealed:
                raise  # to go on would put plain text beside what is encrypted
            problem = f"Cannot read {name}: {error.strerror}." if isinstance(error, OSError) else str(error)
            self._unread[name], self._problems[name] = error, problem
            return True
        found = []
        for each in given:
            try:
                found.append(entries.decode(each))
            except InvalidInput as error:
                self._problems[name] = f"An entry of {name} was left out: {error}. An upgrade may read it."
        self._set_back(name, written_at, found)
        merge = Merge(self._context, found)
        self._spared += merge.purge()
        with self._db.transaction():
            merge.run()
            replica.record_file(self._db, name, state * (merge.whole and len(found) == len(given)), merge.stale)
        self._received += merge.changed
        return merge.whole

    def _set_back(self, name: str, written_at: int, found: Sequence[entries.SyncEntry]) -> None:
        """What is dated in the future would outrank every correction until then."""
        present = now_micros()
        if written_at < present + CLOCK_SLACK:
            return
        machine, ahead = machine_of(name), counted((written_at - present) // 60_000_000, "minute")
        self._problems[machine] = f"The clock of {machine} is at least {ahead} ahead of this one's. Set the wrong one."
        if present > Path(__file__).stat().st_mtime * 1e6:  # else this clock is the wrong one
            for row in (each.row for each in found if each.kind == "memory" and each.row):
                row |= {time: min(row[time], present) for time in _TIMES if row[time]}

    def _send(self) -> int:
        """Write the items that have changed, and count the memories among them."""
        db, sent = self._db, 0
        while keys := replica.changed(db, FILE_ENTRIES):
            with db.transaction():  # the stamps are committed before any file shows them
                items, rows = entries.stamp_changes(db, keys)
            unsent = [key for key in keys if key in items and items[key].unsent]
            sent += sum(key.startswith('["memory"') for key in unsent)
            while unsent:
                batch, size = {}, 0
                while unsent and size < FILE_CHARS:
                    key = unsent.pop(0)
                    batch[key] = entries.encode(items[key], rows.get(key))
                    size += len(batch[key])
                name, state = self._folder.write(list(batch.values()))
                with db.transaction():
                    replica.record_file(db, name, state, dict.fromkeys(batch, False))
                    replica.mark_sent(db, list(batch))
                self._written.append(name)
        return sent

    def _tidy(self, listing: dict[str, str], known: dict[str, tuple[str, int]]) -> None:
        """Write again what is in this machine's stale, small, damaged or missing files, and delete those.

        Where another machine's whole subfolder has gone, this one takes over its items.
        """
        db, folder, files = self._db, self._folder, replica.files(self._db)
        own = [name for name in files if folder.is_own(name)]
        small = [name for name in own if files[name][1] < FILE_ENTRIES // 2]
        missing, subfolders = [name for name in known if name not in listing], folder.subfolders()
        damaged = (name for name, error in self._unread.items() if isinstance(error, DamagedFile))
        done = {*replica.stale_files(db), *damaged, *small * (len(small) > MOST_SMALL_FILES)}
        done_with = [name for name in own if name in done and files[name][0]]
        lost = [name for name in missing if folder.is_own(name) or name.partition("/")[0] not in subfolders]
        replica.queue_unsent(db, [*done_with, *lost], [name for name in self._written if name not in done_with])
        self._send()
        for name in done_with:
            (folder.path / name).unlink(missing_ok=True)
            self._problems.pop(name, None)
        replica.drop_files(db, [*done_with, *missing])


@contextmanager
def _reaching(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot use the sync folder {path}: {error.strerror}. Nothing is lost.") from error


def _missing(path: Path) -> StoreError:
    return StoreError(
        f"The sync folder {path} is missing, or this machine's files in it are. Nothing is lost. Mount it; "
        "or, if it was moved or emptied on purpose, make sure that it exists and run `keptwell sync FOLDER`."
    )


def _new_name() -> str:
    host = re.sub("[^a-z0-9]+", "-", socket.gethostname().lower().partition(".")[0])[:30].strip("-")
    return f"{host or 'machine'}-{os.urandom(4).hex()}"
