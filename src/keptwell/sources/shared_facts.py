"""`memory.shared`: the facts in a repository's `.keptwell/facts`. Each has a file, so branches merge cleanly."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from keptwell import atomic, git, limits
from keptwell.arguments import checks_arguments
from keptwell.errors import InvalidInput, KeptwellError, Refused
from keptwell.facts import lifecycle, remember, write
from keptwell.records import SHARED_FACTS, TRUSTED, TYPES, Draft, Record
from keptwell.scope.context import Context
from keptwell.sources.files import read_bytes, top_of
from keptwell.store import citations, memories, projects, versions
from keptwell.text.clean import checked, clean, one_line
from keptwell.text.decoding import decode
from keptwell.text.keys import digest, fingerprint
from keptwell.text.redact import only_redactions, redact
from keptwell.text.statement_types import is_personal
from keptwell.text.times import day, now_micros

MOST_FILES = 1_000
_CREDIT = re.compile(r"^Shared(?: by (.{1,100}?))? on \d{4}-\d\d-\d\d(?: \((\w+)\))?\.?\s*\Z", re.MULTILINE)
_MERGE_MARK = re.compile(r"^(?:<{7}|>{7}) ", re.MULTILINE)
_mirrored: dict[tuple[str, str, str], object] = {}


@dataclass(frozen=True, slots=True)
class SharedFact:
    path: str
    """In the repository, with "/"."""
    text: str = ""
    author: str | None = None
    type: str | None = None
    id: int | None = None
    """The memory that says it here. None if that was forgotten, or has been corrected."""
    accepted: bool = False
    """Whether it counts as your own word."""
    problem: str | None = None
    """Why the file was not read."""


@checks_arguments
class SharedFacts:
    """The facts that the repository holds for everyone who clones it. `ids` is one memory's id, or several."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def add(self, ids: lifecycle.Ids) -> list[SharedFact]:
        """Write facts of this project into the checkout, in place of their earlier versions: all, or none.

        Nothing is staged or committed.
        """
        context, records = self._context, lifecycle.get_all(self._context, ids)
        for record in records:
            self._check(record)
        top, files = top_of(context), self._files()
        author = one_line(clean(git.output("config", "user.name", cwd=top, timeout=5).decode(errors="replace")))[:100]
        for record in records:
            if not any(fingerprint(each.text) == fingerprint(record.text) for each in files):
                credit = f"Shared{f' by {author}' * bool(author)} on {day(record.said_at)} ({record.type})."
                slug = "-".join(re.findall("[a-z0-9]+", record.text.lower())[:8])[:50].strip("-") or "fact"
                # Two people may share the same words on two branches, so the credit is part of the name.
                name = f"{SHARED_FACTS}/{slug}-{digest(repr((record.text, credit)), 8)[:6]}.md"
                self._write(name, f"{redact(record.text)}\n\n{credit}\n")
            earlier = [each for each in lifecycle.lineage(context, record.id) if not each.current]
            self._delete(files, {fingerprint(each.text) for each in earlier} - {fingerprint(record.text)})
        added = {fingerprint(each.text) for each in records}
        return [each for each in self.listed() if fingerprint(each.text) in added]

    def remove(self, ids: lifecycle.Ids) -> list[str]:
        """Delete the files that hold any version of these facts, and return their paths. Your own facts stay."""
        family = versions.of(self._context.db, [each.id for each in lifecycle.get_all(self._context, ids)])
        return self._delete(self._files(), {fingerprint(each.text) for each in family})

    def accept(self, ids: lifecycle.Ids) -> list[Record]:
        """Take teammates' facts as your own word, so that a rule among them becomes a standing instruction."""
        records = lifecycle.get_all(self._context, ids)
        if other := next((each for each in records if not _is_mirrored(each)), None):
            raise InvalidInput(f"Memory {other.id} is not from {SHARED_FACTS}. `keptwell share` lists those that are.")
        kinds = {each.id: kind if (kind := each.meta.get("shared_as")) in TYPES else None for each in records}
        return [remember.amend(self._context, each.id, None, kinds[each.id], True) for each in records]

    def listed(self) -> list[SharedFact]:
        """What the checkout holds, by file name."""
        self.refresh()
        found = []
        for fact in self._files():
            record = next((each for each in self._same_words(fact) if each.current), None)
            found.append(replace(fact, id=record.id, accepted=record.origin in TRUSTED) if record else fact)
        return found

    def refresh(self) -> None:
        """Have the store follow the checkout. While the files are unchanged, this costs one look at each."""
        context = self._context
        if not context.project.folder:
            return
        place = (context.db.location, context.workspace, context.project.uid)
        with suppress(OSError, KeptwellError):  # a busy store must not hold up the search that asked for this
            state = [(each.path, (info := each.stat()).st_size, info.st_mtime_ns) for each in self._entries()]
            if _mirrored.get(place) != state and not projects.is_withheld(context.db, context.project.uid):
                self._mirror(self._files())
                _mirrored[place] = state

    def _mirror(self, files: list[SharedFact]) -> None:
        context, db = replace(self._context, session=None, agent=None, branch=None), self._context.db
        sql = "m.source > ? AND m.source < ? AND m.workspace || '' = ? AND m.project = ? AND m.owner = ?"
        workspace, project = context.workspace, context.project.uid
        bounds = [f"{SHARED_FACTS}/", f"{SHARED_FACTS}0", workspace, project, db.owner]
        said, unread = {fingerprint(each.text) for each in files}, {each.path for each in files if each.problem}
        for record in filter(_is_mirrored, memories.select(db, sql, bounds)):
            if record.current and fingerprint(record.text) not in said and record.source not in unread:
                with db.transaction(wait=0.1):
                    memories.change(db, record.id, ended="outdated", valid_to=now_micros())
        for fact in (each for each in files if each.text):
            same = self._same_words(fact)
            uid = f"fact-{digest(repr((workspace, db.owner, project, fingerprint(fact.text))), 8)}"
            if any(each.current for each in same) or citations.tombstone_time(db, workspace, project, fact.text):
                continue  # it is known, or was corrected, forgotten or purged here
            with db.transaction(wait=0.1):
                pass  # to learn now, and not after the model has run, that the store is busy
            if gone := next((each for each in same if each.ended == "outdated" and _is_mirrored(each)), None):
                memories.change(db, gone.id, ended=None, valid_to=None, source=fact.path)
            elif not memories.ids_of(db, [uid]):
                draft = Draft(uid=uid, text=fact.text, origin="document", type=fact.type, visibility="private")
                credited = replace(draft, source=fact.path, speaker=fact.author, meta={"shared_as": fact.type})
                write.save(context, credited)

    def _same_words(self, fact: SharedFact) -> list[Record]:
        context = self._context
        return memories.same_words(context.db, fact.text, context.workspace, context.project.uid) if fact.text else []

    def _check(self, record: Record) -> None:
        project = self._context.project
        if record.form != "fact":
            raise InvalidInput(f"Memory {record.id} is a {record.form}. Only facts are shared.")
        if record.project != project.uid:
            raise InvalidInput(f"Memory {record.id} is not a fact of {project.name}, so it is not shared here.")
        if not record.current:
            raise InvalidInput(f"Memory {record.id} does not hold here. Share its current version, or restore it.")
        if is_personal(record.text, record.type):
            raise Refused(f"Memory {record.id} is about you, so it stays private. Save it as the team's: 'We ...'.")

    def _entries(self) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(top_of(self._context) / SHARED_FACTS) as entries:
                found = [each for each in entries if each.name.endswith(".md") and each.name.lower() != "readme.md"]
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted((each for each in found if each.is_file(follow_symlinks=False)), key=lambda each: each.name)

    def _files(self) -> list[SharedFact]:
        found = []
        for number, entry in enumerate(self._entries()):
            path = clean(f"{SHARED_FACTS}/{entry.name}")
            try:
                if number >= MOST_FILES or entry.stat().st_size > 8 * limits.TEXT_CHARS:
                    raise Refused(f"the limits are {MOST_FILES:,} files and {limits.TEXT_CHARS:,} characters each")
                found.append(_parse(path, decode(read_bytes(Path(entry.path)))))
            except KeptwellError as error:
                found.append(SharedFact(path, problem=str(error)))
        return found

    def _write(self, name: str, text: str | None) -> None:
        """A cloned repository could hold links here, to have some other file written or deleted."""
        path = top_of(self._context) / name
        if path.resolve() != path:
            raise Refused(f"{path} leads through a symbolic link, so it was not written. Make it a real folder.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else atomic.write(path, text.encode(), mode=0o666)
        except OSError as error:
            raise Refused(f"Cannot write {path}: {error.strerror}. Check its access.") from error

    def _delete(self, files: list[SharedFact], fingerprints: set[str]) -> list[str]:
        paths = [each.path for each in files if each.text and fingerprint(each.text) in fingerprints]
        for path in paths:
            self._write(path, None)
        return paths


def _parse(path: str, content: str) -> SharedFact:
    content = clean(content)
    if _MERGE_MARK.search(content):
        raise InvalidInput("it holds a merge conflict")
    credit = _CREDIT.search(content)
    text = content[: credit.start() if credit else None].strip()
    if not text or only_redactions(text := redact(checked(text, "fact"))):
        return SharedFact(path)
    author, kind = credit.groups() if credit else (None, None)
    return SharedFact(path, text, author and author.strip(), kind if kind in TYPES else None)


def _is_mirrored(record: Record) -> bool:
    """Whether it stands for a file. One that the user has also said is theirs, whatever becomes of the file."""
    origin = record.meta.get("confirmed_from", record.origin)
    return record.form == "fact" and origin == "document" and "shared_as" in record.meta
