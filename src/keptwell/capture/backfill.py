"""Capture what was said before Keptwell was installed."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from keptwell.capture import commits, pipeline, prose, work
from keptwell.capture.events import digest
from keptwell.capture.pipeline import Pipeline, commit_uid
from keptwell.capture.spool import TRAIL_SECONDS, Spool
from keptwell.capture.transcripts.reader import Transcript
from keptwell.capture.work import Commit, Work
from keptwell.errors import InvalidInput, NotFound
from keptwell.facts import write
from keptwell.facts.distil import distil
from keptwell.known_clients.paths import transcript_files
from keptwell.records import Citation, Draft
from keptwell.scope.context import Context
from keptwell.store import capture, episodes, memories
from keptwell.text.clean import clean, counted
from keptwell.text.redact import only_redactions, redact
from keptwell.text.times import now

Progress = Callable[[int, int], None]
"""Called with how much is done and the total."""
COMMITS_AT_ONCE = 100
TRANSCRIPT_PATTERNS = ("*.jsonl", "*.jsonl.zst", "*.json")


@dataclass
class Backfilled:
    """What one run found that was new."""

    transcripts: int = 0
    commits: int = 0
    turns: int = 0
    facts: int = 0
    episodes: int = 0
    damaged: int = 0
    """Lines that were cut or malformed."""
    unknown: int = 0
    """Rows of a kind that the client is not known to write."""
    projects: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Files and lines that were not taken in, each with the reason."""


def from_transcripts(context: Context, path: Path | None, progress: Progress) -> Backfilled:
    if path and not path.exists():
        raise NotFound(f"There is no file or folder {clean(str(path))}. Give a transcript, or a folder of them.")
    if path and not path.is_dir() and not Transcript.open(path):
        raise InvalidInput(
            f"{clean(str(path))} holds no conversation of a known client. Give a transcript as the client wrote it."
        )
    report, found = Backfilled(), []
    for file in _files(path) if path else transcript_files():
        with _reporting(report, file):
            if transcript := Transcript.open(file):
                found.append((transcript, file.stat()))
            elif file.suffix != ".json":
                report.skipped.append(f"{clean(str(file))}: no conversation of a known client in it")
    # A subagent's work is added to its parent's episodes, so those come first.
    found.sort(key=lambda each: (each[0].header.parent is not None, each[1].st_mtime, each[0].path))
    done, total = 0, sum(stat.st_size for _, stat in found)
    for transcript, stat in found:
        with _reporting(report, transcript.path):
            for offset in _take(context, transcript, report, idle=time.time() - stat.st_mtime):
                progress(done + min(offset, stat.st_size), total)
        progress(done := done + stat.st_size, total)
    return report


def from_git(context: Context, progress: Progress) -> Backfilled:
    history, report = commits.history(str(context.top)), Backfilled()
    place, made = (context.workspace, context.project.uid), _made_in_sessions(context)
    records = pipeline.mode_in(context) == "all"
    for start in range(0, len(history), COMMITS_AT_ONCE):
        batch = history[start : start + COMMITS_AT_ONCE]
        for_facts = {digest(*place, commit.hash): commit for commit in batch}
        for_episodes = {commit_uid(context, commit.hash): commit for commit in batch if records}
        known = capture.marked(context.db, for_facts | for_episodes)
        new = {mark: commit for mark, commit in (for_facts | for_episodes).items() if mark not in known}
        drafts = [draft for mark, commit in new.items() if mark in for_facts for draft in _decisions(context, commit)]
        report.facts += sum(1 for each in write.save_all(context, drafts) if each and each.action != "merged")
        with context.db.transaction():
            for commit in (commit for mark, commit in new.items() if mark in for_episodes):
                if not made & {commit.hash[:7], (commit.subject, commit.at.date())}:
                    report.episodes += work.save(context, _episode(context, commit), f"commit {commit.hash[:12]}")
                for rename in commit.renames:
                    episodes.rename(context.db, *place, *map(redact, rename))
            capture.mark(context.db, *place, new)
        report.commits += len({commit.hash for commit in new.values()})
        progress(start + len(batch), len(history))
    report.projects = [context.project.name] if report.facts or report.episodes else []
    return report


def _files(path: Path) -> list[Path]:
    found = [file for pattern in TRANSCRIPT_PATTERNS for file in path.rglob(pattern)] if path.is_dir() else [path]
    return sorted(file for file in found if file.is_file())


@contextmanager
def _reporting(report: Backfilled, file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        report.skipped.append(f"{clean(str(file))}: {error.strerror}")


def _take(context: Context, transcript: Transcript, report: Backfilled, *, idle: float) -> Iterator[int]:
    """Take in one file, giving the offset reached after each batch. `idle` is the seconds since it was written."""
    context, name = pipeline.situate(context, transcript.client, transcript.header), clean(str(transcript.path))
    if (mode := pipeline.mode_in(context)) == "off":
        report.skipped.append(f"{name}: capture is off for {context.project.name}")
        return
    reader = Pipeline(context, str(transcript.path), mode, delegated=transcript.header.parent is not None, live=False)
    damaged = unknown = 0
    for batch in reader.read(transcript):
        damaged, unknown = damaged + batch.damaged, unknown + batch.unknown
        yield batch.place.offset
    if idle > TRAIL_SECONDS:
        Spool(context.settings).end_trails(str(transcript.path))
    damaged += pipeline.is_cut(context, transcript)
    report.damaged, report.unknown = report.damaged + damaged, report.unknown + unknown
    losses = [counted(n, what) for n, what in ((damaged, "damaged line"), (unknown, "unknown row")) if n]
    report.skipped += [f"{name}: {' and '.join(losses)}"] if losses else []
    if reader.added.total():
        report.transcripts += 1
        report.turns += reader.added["turns"]
        report.facts += reader.added["facts"]
        report.episodes += reader.added["episodes"]
        report.projects = list(dict.fromkeys([*report.projects, context.project.name]))


def _made_in_sessions(context: Context) -> set[object]:
    """The commits that sessions' episodes tell of: by hash, and by subject and day in case they were rebased."""
    made: set[object] = set()
    for each in memories.oldest_first(context.db, context.only_here(forms=("episode",), origins=("assistant",))):
        for name, subject in each.meta.get("commits", ()):
            made |= {name[:7], (subject, each.at.date()), (subject, each.said_at.date())}
    return made


def _episode(context: Context, commit: commits.LoggedCommit) -> Work:
    at, subject, text = min(commit.at, now()), redact(clean(commit.subject)), redact(clean(commit.text))
    episode = Work(uid=commit_uid(context, commit.hash), started=at, ended=at, origin="git")
    episode.asked = prose.opening(subject, work.ASKED_CHARS)
    episode.reply = prose.summary(text.partition("\n")[2], work.SUMMARY_CHARS)
    episode.add_commit(Commit(commit.hash, subject))
    episode.add_keywords(text, 200)
    for path in commit.files:
        episode.add_file(redact(path), 1)
    return episode


def _decisions(context: Context, commit: commits.LoggedCommit) -> list[Draft]:
    at, source = min(commit.at, now()), f"commit {commit.hash[:12]}"
    draft = Draft(text="", origin="git", at=at, source=source, cites=Citation(source=source))
    return [
        replace(draft, text=each.text, type=each.type, confidence=each.confidence)
        for each in distil(context, redact(clean(commit.text)), origin="git", at=at)
        if not only_redactions(each.text)
    ]
