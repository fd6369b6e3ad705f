"""Runs of skills, and the state of those that are paused."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from keptwell.records import new_uid
from keptwell.store.engine import Database
from keptwell.store.skills import VersionRow
from keptwell.text.blanking import Blank, blank_values
from keptwell.text.times import now_micros

_RUNS = """SELECT r.id, r.uid, r.skill_id, s.project, s.signature, r.version, r.project, j.name, r.folder, r.probe,
    r.memory_id, r.status, r.task, r.summary, r.result, r.score, r.graded_by, r.verdict, r.started_at, r.finished_at,
    p.question FROM skill_runs r JOIN skills s ON s.id = r.skill_id LEFT JOIN skill_pauses p ON p.run_id = r.id
    LEFT JOIN projects j ON j.uid = r.project WHERE r.workspace = ? AND r.owner = ?"""


@dataclass(frozen=True, slots=True)
class RunRow:
    id: int
    uid: str
    skill_id: int
    skill_project: str
    signature: str
    version: int
    project: str
    project_name: str | None
    folder: str
    probe: int
    memory_id: int | None
    status: str
    task: str
    summary: str
    result: str
    score: float | None
    graded_by: str | None
    verdict: str
    started_at: int
    finished_at: int | None
    question: str | None


@dataclass(frozen=True, slots=True)
class Tally:
    runs: int = 0
    successes: int = 0
    failures: int = 0
    declined: int = 0
    score: float | None = None
    self_graded: int = 0
    last_run: int | None = None


def start(db: Database, workspace: str, project: str, folder: str, version: VersionRow, task: str, probe: bool) -> str:
    uid = new_uid("run")
    db.execute(
        """INSERT INTO skill_runs (uid, skill_id, version, workspace, project, folder, owner, status, task, probe,
        started_at) VALUES (?, ?, ?, ?, ?, ?, ?, 'running', ?, ?, ?)""",
        [uid, version.skill_id, version.number, workspace, project, folder, db.owner, task, int(probe), now_micros()],
    )
    return uid


def get(db: Database, workspace: str, uid: str) -> RunRow | None:
    return next(iter(_select(db, workspace, "r.uid = ?", uid)), None)


def recent(db: Database, workspace: str, skill_ids: Sequence[int], limit: int) -> list[RunRow]:
    return _select(db, workspace, "r.skill_id IN ? ORDER BY r.started_at DESC, r.id DESC LIMIT ?", skill_ids, limit)


def unfinished(db: Database, workspace: str) -> list[RunRow]:
    return _select(db, workspace, "r.finished_at IS NULL ORDER BY r.id")


def _select(db: Database, workspace: str, condition: str, *params: object) -> list[RunRow]:
    return [RunRow(*row) for row in db.rows(f"{_RUNS} AND {condition}", [workspace, db.owner, *params])]


def pause(db: Database, run: RunRow, question: str, state: str) -> None:
    with db.transaction():
        if db.update("skill_runs", {"id": run.id}, {"status": "paused"}):
            db.insert("skill_pauses", {"run_id": run.id, "owner": db.owner, "question": question, "state": state})


def paused_states(db: Database, workspace: str) -> list[tuple[str, str]]:
    """The uid and the state of each of your paused runs."""
    sql = "SELECT uid, state FROM skill_pauses p JOIN skill_runs ON id = run_id WHERE workspace = ? AND p.owner = ?"
    return [(uid, state) for uid, state in db.rows(sql, [workspace, db.owner])]


def exists(db: Database, uid: str) -> bool:
    return db.value("SELECT 1 FROM skill_runs WHERE uid = ?", [uid]) is not None


def remove(db: Database, uid: str) -> None:
    db.execute("DELETE FROM skill_runs WHERE uid = ?", [uid])


def claim(db: Database, run: RunRow) -> str | None:
    """Take the state of the pause that `run` showed. Of several callers, one gets it."""
    with db.transaction():
        sql = "DELETE FROM skill_pauses WHERE run_id = ? AND question = ? RETURNING state"
        state: str | None = db.value(sql, [run.id, run.question])
        if state is not None:
            db.execute("UPDATE skill_runs SET status = 'running' WHERE id = ?", [run.id])
    return state


def finish(db: Database, run: RunRow, status: str, summary: str, result: str, memory_id: int | None) -> None:
    with db.transaction():
        db.execute("DELETE FROM skill_pauses WHERE run_id = ?", [run.id])
        outcome = {"status": status, "summary": summary, "result": result, "memory_id": memory_id}
        db.update("skill_runs", {"id": run.id}, outcome | {"finished_at": now_micros()})


def grade(db: Database, uid: str, score: float, graded_by: str, verdict: str) -> None:
    """A run is graded once."""
    sql = "UPDATE skill_runs SET score = ?, graded_by = ?, verdict = ? WHERE uid = ? AND graded_by IS NULL"
    db.execute(sql, [score, graded_by, verdict, uid])


def tallies(db: Database, workspace: str) -> dict[tuple[str, str], Tally]:
    """By the skill's project and signature. A probe counts only towards the score."""
    counts = (
        f"COUNT(CASE WHEN probe = 0 AND status = '{each}' THEN 1 END)" for each in ("succeeded", "failed", "declined")
    )
    sql = f"""SELECT s.project, s.signature, COUNT(CASE WHEN probe = 0 THEN 1 END), {", ".join(counts)}, AVG(score),
        COUNT(CASE WHEN graded_by = 'self' THEN 1 END), MAX(CASE WHEN probe = 0 THEN started_at END)
        FROM skill_runs r JOIN skills s ON s.id = r.skill_id WHERE r.workspace = ? GROUP BY s.project, s.signature"""
    return {(project, signature): Tally(*rest) for project, signature, *rest in db.rows(sql, [workspace])}


def served_tasks(db: Database, skill_ids: Sequence[int], least_score: float, limit: int) -> list[str]:
    """The latest tasks that a skill did well, leaving out those whose attempt was forgotten."""
    sql = """SELECT r.task FROM skill_runs r JOIN memories m ON m.id = r.memory_id
        WHERE r.skill_id IN ? AND r.status = 'succeeded' AND r.task <> '' AND m.ended IS NULL
        AND (r.score IS NULL OR r.score >= ?) GROUP BY r.task ORDER BY MAX(r.id) DESC LIMIT ?"""
    return db.column(sql, [list(skill_ids), least_score, limit])


def tasks_of(db: Database, memory_ids: Sequence[int]) -> set[str]:
    """The tasks of the runs that these attempts record."""
    return set(db.column("SELECT task FROM skill_runs WHERE memory_id IN ? AND task <> ''", [memory_ids]))


def erase(db: Database, workspace: str, blank: Blank) -> None:
    """For a purge: blank a text in what runs hold. A paused run that holds it is dropped."""
    runs = "SELECT id, task, summary, verdict, result FROM skill_runs WHERE workspace = ?"
    for run_id, *texts, result in db.rows(runs, [workspace]):
        held = [*texts, json.loads(result)]
        if (kept := blank_values(held, blank)) != held:
            sql = "UPDATE skill_runs SET task = ?, summary = ?, verdict = ?, result = ? WHERE id = ?"
            db.execute(sql, [*kept[:3], json.dumps(kept[3]), run_id])
    pauses = "SELECT run_id, question, state FROM skill_pauses JOIN skill_runs ON id = run_id WHERE workspace = ?"
    for run_id, *texts in db.rows(pauses, [workspace]):
        if blank_values(held := [json.loads(text) for text in texts], blank) != held:
            db.execute("DELETE FROM skill_runs WHERE id = ?", [run_id])
