"""Workspaces and sessions, which come to exist when something is first written in them."""

from keptwell.store.engine import UNLESS_THERE, Database
from keptwell.text.times import now_micros


def register_workspace(db: Database, name: str) -> None:
    db.insert("workspaces", {"name": name, "created_at": now_micros()}, UNLESS_THERE)


def workspaces(db: Database) -> dict[str, int]:
    """Each workspace with its number of current memories."""
    counts = dict(db.rows("SELECT workspace, count(*) FROM memories WHERE ended IS NULL GROUP BY workspace"))
    return dict.fromkeys(db.column("SELECT name FROM workspaces"), 0) | counts


def register(db: Database, workspace: str, session: str, project: str, agent: str | None, at: int) -> None:
    row = {"workspace": workspace, "owner": db.owner, "session": session, "project": project, "agent": agent}
    db.insert("sessions", row | {"started_at": at}, UNLESS_THERE)


def set_ended(db: Database, workspace: str, session: str, at: int | None) -> None:
    """Close a session, or with None reopen one that was resumed."""
    db.update("sessions", {"workspace": workspace, "owner": db.owner, "session": session}, {"ended_at": at})


def has_ended(db: Database, workspace: str, session: str) -> bool | None:
    """None for a session in which nothing was saved."""
    sql = "SELECT ended_at FROM sessions WHERE workspace = ? AND owner = ? AND session = ?"
    rows = db.rows(sql, [workspace, db.owner, session])
    return rows[0][0] is not None if rows else None


def started(db: Database, workspace: str, project: str | None) -> list[tuple[str, str, str | None, int]]:
    """Rows of session, project, client and start, for the caller's sessions that still have a memory."""
    sql = """SELECT session, project, agent, started_at FROM sessions AS s WHERE workspace = ? AND owner = ?
        AND project = coalesce(?, project) AND EXISTS (SELECT 1 FROM memories AS m WHERE m.session = s.session)"""
    return db.rows(sql, [workspace, db.owner, project])


def newest(db: Database, workspace: str) -> list[tuple[str, str, str | None, int, int | None, int]]:
    """Rows of the caller's session, project, client, start and end, and the end or else its latest memory's time."""
    last = "SELECT max(m.valid_from) FROM memories AS m WHERE m.session = s.session"
    sql = f"""SELECT session, project, agent, started_at, ended_at, coalesce(ended_at, ({last}), started_at)
        FROM sessions AS s WHERE workspace = ? AND owner = ? ORDER BY started_at DESC"""
    return db.rows(sql, [workspace, db.owner])


def holdings(db: Database, workspace: str, session: str) -> list[tuple[str, bool, int]]:
    """Rows of a form, whether forgotten, and how many of the caller's memories from a session are so."""
    sql = """SELECT form, coalesce(ended, '') = 'forgotten', count(*) FROM memories
        WHERE session = ? AND workspace || '' = ? AND owner = ? GROUP BY 1, 2"""
    return [(form, bool(hidden), total) for form, hidden, total in db.rows(sql, [session, workspace, db.owner])]
