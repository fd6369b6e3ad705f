"""Add to an episode what the agent's tool calls did: the files edited, the tests run and the commits made."""

import re
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from keptwell.capture import commits, shell
from keptwell.capture.commits import LoggedCommit
from keptwell.capture.events import (
    Call,
    Outcome,
)
from keptwell.capture.exclusions import Exclusions
from keptwell.capture.work import (
    MOST_KEYWORDS,
    Commit,
    Work,
    is_code,
)
from keptwell.scope.context import Context
from keptwell.scope.paths import project_path
from keptwell.text.clean import clean, shorten
from keptwell.text.redact import redact
from keptwell.text.tags import CONFIG_LANGS, DATA_LANGS, PROSE_LANGS, lang_of
from keptwell.text.times import now

MOST_COMMANDS, MOST_READ, MOST_TIMES = 20, 30, 50
CLOCK_SLACK = 2.0
BY_TOOL, BY_SHELL = 1.0, 0.5
"""How much an edit counts towards a file's being one of the main ones."""
_NOT_CODE = PROSE_LANGS | CONFIG_LANGS | DATA_LANGS
_QUOTED = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'|(?:#|//) .*")
_NAME = re.compile(r"(?<![\w-])[A-Za-z_]{3,}(?![\w-])")


class Rename(NamedTuple):
    old: str
    new: str


Change = Work | Rename | LoggedCommit
"""What is to be stored: an episode, a rename that earlier ones must follow, or a commit that a session made."""


class Actions:
    """For one session. It asks the work tree and git, and leaves in `changes` what bears on other episodes."""

    def __init__(self, context: Context, exclusions: Exclusions, changes: list[Change]) -> None:
        self._top, self._located = context.top, cache(partial(project_path, context))
        self._in_git, self._exclusions, self._changes = context.project.kind == "git", exclusions, changes

    def read(self, work: Work, path: str) -> None:
        if (found := self._path(path)) and Path(found).suffix:
            work.read = [*work.read, found][-MOST_READ:]

    def edit(self, work: Work, call: Call) -> None:
        if not (path := self._path(call.path, call.cwd)):
            return
        self._rename(work, self._path(call.moved_from, call.cwd), path)
        _add_edit(work, path, BY_TOOL)
        has_room = work.keywords.count(" ") + 1 < MOST_KEYWORDS
        if has_room and (lang := lang_of(path)) and lang not in _NOT_CODE and "env" not in path:
            # Only the names in code: a value or a comment could hold a secret of a shape that is not known.
            names = _NAME.findall(_QUOTED.sub(" ", redact(clean(call.text[:1500]))))
            work.add_keywords(" ".join(names), 60)

    def command(self, work: Work, call: Call, outcome: Outcome) -> None:
        did = shell.effects(call.command, call.cwd.replace("\\", "/"), outcome.output, outcome.failed)
        # The agent may have gone to another repository, whose branch is not this work's, or made one for a test.
        elsewhere = bool(did.repository) and self._located(f"{did.repository}/-") is None
        work.branch = ("" if elsewhere else clean(did.branch)) or work.branch
        if did.acts:
            known = call.at and outcome.at and call.at < outcome.at and (call.at.timestamp(), outcome.at.timestamp())
            work.reader.shell_times = [*work.reader.shell_times, known or (0, 0)][-MOST_TIMES:]
            if not outcome.failed and len(call.command) <= 300:
                work.commands = [*work.commands, redact(clean(call.command))][-MOST_COMMANDS:]
        for old, new in did.moved:
            self._rename(work, self._path(old), self._path(new))
        for path in filter(None, map(self._path, did.written)):
            _add_edit(work, path, BY_SHELL)
        for path in filter(None, map(self._path, did.removed)):
            work.add_file(path, -work.edits.get(path, 0))
        for path in filter(None, map(self._path, did.staged)):
            work.add_file(path, 0)
        if did.tests:
            work.add_test_run(shorten(redact(clean(did.tests[1])), 80), passed=did.tests[0])
        for short_hash, subject in did.commits:
            found = commits.find(self._top, short_hash, subject, outcome.at or now()) if self._in_git else None
            if found or not (elsewhere and "git init" in call.command):
                work.reader.changed = True
                work.add_commit(Commit(found.hash if found else short_hash, redact(clean(subject))), amends=did.amends)
            if found:
                self._add_committed(work, found)

    def work_tree(self, work: Work, since: float, until: float) -> bool:
        """Add the files that commands wrote between these times, which only the work tree shows. False for none."""
        times, before = work.reader.shell_times, len(work.edits)
        if not (times and self._in_git) or until < work.started.timestamp():
            return False
        # The user or another agent may have saved a file meanwhile, so the commands' own times count if known.
        spans = [(start - CLOCK_SLACK, end + CLOCK_SLACK) for start, end in times if end >= since]
        for name, written in commits.uncommitted(self._top):
            during = not spans or any(start <= written <= end for start, end in spans)
            if since <= written <= until and during and (path := self._tracked(name)) and path not in work.edits:
                work.add_file(path, BY_SHELL)
                work.reader.changed = True
        return len(work.edits) > before

    def _add_committed(self, work: Work, commit: LoggedCommit) -> None:
        for path in filter(None, map(self._tracked, commit.files)):
            work.add_file(path, 0)
        for old, new in commit.renames:
            self._rename(work, self._tracked(old), self._tracked(new))
        self._changes.append(commit)

    def _rename(self, work: Work, old: str | None, new: str | None) -> None:
        if old and new:
            self._changes.append(Rename(old, new))
            work.add_file(new, work.edits.get(old, 0))
            work.add_file(old, -work.edits.get(old, 0))

    def _path(self, path: str, cwd: str = "") -> str | None:
        """A file's path in the project, if it is there and its name may be stored."""
        located = self._located(str(Path(cwd, path))) if path else None
        return None if not located or self._exclusions.names_private(located) else located

    def _tracked(self, path: str) -> str | None:
        """The same for a path that git gave."""
        return None if self._exclusions.names_private(path) else redact(path)


def _add_edit(work: Work, path: str, weight: float) -> None:
    work.add_file(path, weight)
    work.reader.changed = True
    if lang_of(path) not in PROSE_LANGS and (is_code(path) or work.evidence == "failed"):
        work.evidence = "unknown"
        work.tests += ", before the last edit" * work.tests.endswith(")")
