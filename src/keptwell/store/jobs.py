"""The durable job queue. A job is written in the transaction of what it follows from, and deleted when done.

On PostgreSQL a job belongs to the person and the machine that queued it, since it may need that machine's files,
models and keys. Only that machine runs, retries and reports it.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from keptwell.records import Job
from keptwell.store.engine import Database
from keptwell.text.times import now_micros

MOST_ATTEMPTS = 8
_SECOND = 1_000_000
_FIRST_RETRY = 20 * _SECOND
_LEASE = 3600 * _SECOND
_COLUMNS = "id, kind, payload, workspace, project, session, agent, cwd, attempts, error"
_QUEUED_HERE = "owner = session_user AND machine = current_setting('keptwell.machine')"
# Those of `facts` need nothing but the store, so when their machine has gone, another of the person's takes them.
_ORPHANED = "owner = session_user AND kind LIKE 'facts.%' AND created_at < (extract(epoch FROM now()) - 86400) * 1e6"


def add(db: Database, kind: str, payload: Mapping[str, Any], place: Sequence[str | None]) -> int:
    """Queue a job in a place: workspace, project, session, agent and folder."""
    sql = """INSERT INTO jobs (kind, payload, workspace, project, session, agent, cwd, owner, state, due_at, created_at)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'queued', 0, ?) RETURNING id"""
    with db.transaction():
        return int(db.value(sql, [kind, json.dumps(payload), *place, db.owner, now_micros()]))


def waiting(db: Database, kind: str) -> int | None:
    """The id of a job of this kind that is yet to start, or to be tried again."""
    sql = f"SELECT id {_mine(db)} AND kind = ? AND state IN ('queued', 'failed') AND attempts < ? LIMIT 1"
    found: int | None = db.value(sql, [kind, MOST_ATTEMPTS])
    return found


def claim(db: Database, worker: str) -> Job | None:
    """Take the oldest job that is due. No other worker gets it until it fails or its lease ends."""
    due = f"{_mine(db)} AND due_at <= ? AND attempts < ? ORDER BY id LIMIT 1"
    if db.value(f"SELECT id {due}", [now_micros(), MOST_ATTEMPTS]) is None:
        return None  # an idle worker takes no write lock
    skip = " FOR UPDATE SKIP LOCKED" if db.engine == "postgres" else ""
    with db.transaction():
        rows = db.rows(
            f"""UPDATE jobs SET state = 'running', worker = ?, due_at = ?, attempts = attempts + 1
            WHERE id = (SELECT id {due}{skip}) RETURNING {_COLUMNS}""",
            [worker, now_micros() + _LEASE, now_micros(), MOST_ATTEMPTS],
        )
    return _job(rows[0]) if rows else None


def finish(db: Database, job: Job) -> None:
    db.execute("DELETE FROM jobs WHERE id = ?", [job.id])


def fail(db: Database, job: Job, error: str) -> None:
    due = now_micros() + _FIRST_RETRY * 3 ** (job.attempts - 1)
    # A worker that outlived its lease must not disturb the one that took over.
    db.update("jobs", {"id": job.id, "attempts": job.attempts}, {"state": "failed", "error": error, "due_at": due})


def postpone(db: Database, job: Job, until: int, reason: str) -> None:
    """Put a job off without counting the attempt."""
    sql = "UPDATE jobs SET state = 'queued', attempts = attempts - 1, error = ?, due_at = ?"
    db.execute(f"{sql} WHERE id = ? AND attempts = ?", [reason, until, job.id, job.attempts])


def workers(db: Database) -> list[str]:
    return db.column(f"SELECT DISTINCT worker {_mine(db)} AND state = 'running'")


def release(db: Database, worker: str) -> None:
    """Take back the jobs of a worker that died."""
    held = f"SELECT id {_mine(db)} AND state = 'running' AND worker = ?"
    sql = f"UPDATE jobs SET state = 'failed', error = ?, due_at = 0 WHERE id IN ({held})"
    db.execute(sql, ["The process that ran it ended.", worker])


def retry(db: Database, *, exhausted: bool) -> int:
    """Make failed jobs due now; with `exhausted`, also those that have used up their attempts."""
    failures = f"SELECT id {_mine(db)} AND state = 'failed'"
    if db.value(f"{failures} LIMIT 1") is None:
        return 0
    if exhausted:
        return db.execute(f"UPDATE jobs SET state = 'queued', due_at = 0, attempts = 0 WHERE id IN ({failures})")
    return db.execute(f"UPDATE jobs SET due_at = 0 WHERE id IN ({failures}) AND attempts < ?", [MOST_ATTEMPTS])


def failed(db: Database, limit: int) -> list[Job]:
    sql = f"SELECT {_COLUMNS} {_mine(db)} AND state = 'failed' ORDER BY id DESC LIMIT ?"
    return [_job(row) for row in db.rows(sql, [limit])]


def counts(db: Database) -> dict[str, int]:
    found = dict(db.rows(f"SELECT state, count(*) {_mine(db)} GROUP BY state"))
    return {"queued": 0, "running": 0, "failed": 0} | found


def _mine(db: Database) -> str:
    return f"FROM jobs WHERE ({_QUEUED_HERE} OR {_ORPHANED})" if db.engine == "postgres" else "FROM jobs WHERE 1 = 1"


def _job(row: Sequence[Any]) -> Job:
    return Job(row[0], row[1], json.loads(row[2]), *row[3:])
