import json
import shutil
from datetime import UTC, datetime

import pytest
from conversations import RECORDINGS, ClaudeLog, CodexLog, hook, texts
from processes import run

from keptwell import InvalidInput, NotFound
from keptwell.capture.transcripts import reader

LONG_AGO = datetime(2021, 3, 1, tzinfo=UTC)


def test_the_clients_own_folders_are_read_each_into_its_project(memory, user_home, repo, make_repo, monkeypatch):
    blog, gone = make_repo("blog"), user_home / "deleted" / "legacy"
    monkeypatch.setenv("CODEX_HOME", str(user_home / "codex"))
    live = ClaudeLog(user_home / ".claude/projects/shop", repo).user("Seen by a hook")
    hook(memory, live.payload("Stop"))
    live.user("In the shop")
    CodexLog(user_home / "codex/sessions/2026/01/01", blog).user("In the blog")
    ClaudeLog(user_home / ".claude/projects/legacy", gone).user("In a deleted folder")
    seen = []
    report = memory.capture.backfill(progress=lambda done, total: seen.append(done / total))
    assert (report.transcripts, report.turns, sorted(report.projects)) == (3, 3, ["blog", "legacy", "shop"])
    assert (seen, seen[-1]) == (sorted(seen), 1)
    assert texts(memory, "turn") == ["Seen by a hook", "In the shop"]
    assert texts(memory.using(cwd=blog), "turn") == ["In the blog"]
    assert memory.capture.backfill().transcripts == 0
    assert not gone.exists()


def test_last_years_words_do_not_retire_this_years(memory, repo, tmp_path):
    saved = memory.remember("We use pnpm as the package manager.")
    log = ClaudeLog(tmp_path, repo, LONG_AGO).user("We switched from pnpm to yarn as the package manager.")
    assert memory.capture.backfill(log.path).facts == 1
    assert memory.get(saved.id).current


def test_an_interrupted_run_is_taken_up_where_it_stopped(memory, log, monkeypatch):
    def interrupt(done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr(reader, "BATCH_EVENTS", 2)
    for word in ("one", "two", "three"):
        log.user(word)
    with pytest.raises(KeyboardInterrupt):
        memory.capture.backfill(log.path, progress=interrupt)
    assert memory.capture.backfill(log.path).turns == 1
    assert texts(memory, "turn") == ["one", "two", "three"]


def test_what_is_passed_over_is_named(memory, reopen, log):
    log.user("Fix the cart").write("{broken\n")
    other = log.path.with_name("other.jsonl")
    other.write_text('{"a": 1}\n')
    assert "capture is off for shop" in reopen(capture="off").capture.backfill(log.path).skipped[0]
    assert sorted(memory.capture.backfill(log.path.parent).skipped) == [
        f"{log.path}: 1 damaged line",
        f"{other}: no conversation of a known client in it",
    ]
    with pytest.raises(InvalidInput, match=r"other\.jsonl"):
        memory.capture.backfill(other)
    with pytest.raises(NotFound, match="nowhere"):
        memory.capture.backfill("nowhere")


def test_the_command_takes_the_recordings(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")
    folder = shutil.copytree(RECORDINGS, tmp_path / "recordings")
    assert set(json.loads(run("backfill", str(folder), "--json", cwd=repo).stdout)["projects"]) == {
        "my_proj.v1",
        "shop",
    }
    assert run("backfill", str(folder), cwd=repo).stdout.startswith("Found nothing new.")


def test_decisions_come_from_commit_messages_once(memory, repo, git):
    body = "We chose Postgres over MySQL because we need\ntransactional schema changes.\n\nSigned-off-by: A <a@b.c>"
    git(repo, "commit", "--allow-empty", "-m", "Fix typo")
    git(repo, "commit", "--allow-empty", "-m", f"feat(db): Add the schema\n\n{body}", "--date", LONG_AGO.isoformat())
    short = git(repo, "rev-parse", "--short=12", "HEAD")
    git(repo, "commit", "--allow-empty", "-m", "Switch from jest to vitest", "--author", "renovate[bot] <r@b.c>")
    assert memory.capture.backfill_git().commits == 3
    (fact,) = memory.recent(form="fact")
    assert fact.text == "We chose Postgres over MySQL because we need transactional schema changes."
    assert (fact.origin, fact.at, fact.source) == ("git", LONG_AGO, f"commit {short}")
    assert memory.stale() == []
    assert memory.capture.backfill_git().commits == 0


def test_history_needs_a_repository_which_may_be_empty(memory, tmp_path, git):
    (folder := tmp_path / "plain").mkdir()
    with pytest.raises(InvalidInput, match="not in a git repository"):
        memory.using(cwd=folder).capture.backfill_git()
    git(folder, "init", "-q")
    assert memory.using(cwd=folder).capture.backfill_git().commits == 0
