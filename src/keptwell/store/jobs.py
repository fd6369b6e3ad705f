"""The durable job queue. A job is written in the transaction of what it follows from, and deleted when done."""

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


def add(db: Database, kind: str, payload: Mapping[str, Any], place: Sequence[str | None]) -> int:
    """Queue a job in a place: workspace, project, session, agent and folder."""
    sql = """INSERT INTO jobs (kind, payload, workspace, project, session, agent, cwd, owner, state, due_at, created_at)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'queued', 0, ?) RETURNING id"""
    with db.transaction():
        return int(db.value(sql, [kind, json.dumps(payload), *place, db.owner, now_micros()]))


def waiting(db: Database, kind: str) -> int | None:
    """The id of a job of this kind that is yet to start, or to be tried again."""
    sql = "SELECT id FROM jobs WHERE kind = ? AND state IN ('queued', 'failed') AND attempts < ? LIMIT 1"
    found: int | None = db.value(sql, [kind, MOST_ATTEMPTS])
    return found


def claim(db: Database, worker: str) -> Job | None:
    due = "FROM jobs WHERE due_at <= ? AND attempts < ? ORDER BY id LIMIT 1"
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
    db.execute("UPDATE jobs SET state = 'failed', error = ?, due_at = ? WHERE id = ?", [error, due, job.id])


def postpone(db: Database, job: Job, until: int, reason: str) -> None:
    """Put a job off without counting the attempt."""
    sql = "UPDATE jobs SET state = 'queued', attempts = attempts - 1, error = ?, due_at = ? WHERE id = ?"
    db.execute(sql, [reason, until, job.id])


def workers(db: Database) -> list[str]:
    return [worker for (worker,) in db.rows("SELECT DISTINCT worker FROM jobs WHERE state = 'running'")]


def release(db: Database, worker: str) -> None:
    """Take back the jobs of a worker that died."""
    sql = "UPDATE jobs SET state = 'failed', error = ?, due_at = 0 WHERE state = 'running' AND worker = ?"
    db.execute(sql, ["The process that ran it ended.", worker])


def retry(db: Database, *, exhausted: bool) -> int:
    """Make failed jobs due now; with `exhausted`, also those that have used up their attempts."""
    if db.value("SELECT id FROM jobs WHERE state = 'failed' LIMIT 1") is None:
        return 0
    if exhausted:
        return db.execute("UPDATE jobs SET state = 'queued', due_at = 0, attempts = 0 WHERE state = 'failed'")
    return db.execute("UPDATE jobs SET due_at = 0 WHERE state = 'failed' AND attempts < ?", [MOST_ATTEMPTS])


def failed(db: Database, limit: int) -> list[Job]:
    sql = f"SELECT {_COLUMNS} FROM jobs WHERE state = 'failed' ORDER BY id DESC LIMIT ?"
    return [_job(row) for row in db.rows(sql, [limit])]


def counts(db: Database) -> dict[str, int]:
    return {"queued": 0, "running": 0, "failed": 0} | dict(db.rows("SELECT state, count(*) FROM jobs GROUP BY state"))


def _job(row: Sequence[Any]) -> Job:
    return Job(row[0], row[1], json.loads(row[2]), *row[3:])
