"""Erase memories for good: every version, all that was derived from them, and their copies in the home folder."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from keptwell.atomic import read_json
from keptwell.capture.spool import Spool
from keptwell.errors import KeptwellError, Refused, StoreError
from keptwell.facts import vectors
from keptwell.records import STATEMENTS, Forgotten, Record
from keptwell.scope import injections
from keptwell.scope.context import Context
from keptwell.skills.runs import pauses
from keptwell.store import capture, citations, memories, versions
from keptwell.store.engine import Database, Store
from keptwell.store.erase import Erased, erase, repeats, survey
from keptwell.store.sqlite.database import SqliteDatabase
from keptwell.store.sqlite.index import SqliteIndex
from keptwell.store.tables import BY_RECORD
from keptwell.text.blanking import blank_values
from keptwell.text.clean import clean
from keptwell.text.times import to_micros
from keptwell.transfer.export import END, Entry, line_of, replacing
from keptwell.transfer.imports import entries

BEYOND_REACH = (
    "copies that you made of the store, its backups or its exports",
    "the clients' own transcripts",
    "files in your repositories and git",
)
_WORDS = ("text", "title", "meta", "topics", "task", "summary", "result", "verdict")


def purge(context: Context, records: Sequence[Record], *, earlier: bool = True, exactly: bool = False) -> Forgotten:
    """Erase one or more of the caller's memories, in one pass over the store. The result is named for the first.

    Without `earlier`, as for all that one session said, the versions that these replaced are spared.
    With `exactly`, as for what another machine has purged, no other memory is deleted.
    """
    db = context.db
    if other := next((each for each in records if each.owner != db.owner), None):
        raise Refused(f"Memory {other.id} belongs to {other.owner} and cannot be changed by you.")
    singled_out = [each.id for each in records] if earlier and not exactly else []
    surveyed = survey(db, (not exactly and reach(db, records, earlier)) or records, singled_out)
    with db.transaction():
        reached = list(records) if exactly else reach(db, records, earlier)
        doomed = [each for each in reached if each.owner == db.owner]
        left_over = {each.id for each in reached} | set(citations.citing(db, [each.id for each in doomed]))
        for each in doomed:
            if each.form in STATEMENTS and each.ended != "forgotten":
                versions.end(db, each, "forgotten")  # so that it is not captured again
        erased = erase(context.store, doomed, singled_out, surveyed)
        capture.note_purge(db, context.workspace, context.project.uid)
        vectors.embed_later(context)
    # Other facts and notes say things of their own, so they are named and not erased.
    kept = [*memories.load(db, left_over), *repeats(db, erased.blank, context.workspace, STATEMENTS)]
    ids = ", ".join(map(str, sorted({each.id for each in kept if each.form in STATEMENTS})))
    left = [f"other memories that repeat it or came from it: {ids}"] if ids else []
    left += [f"the steps or examples of the skill {name}" for name in erased.skills]
    left += _erase_files(context, doomed, erased) + db.scrub()
    for path in sorted((context.settings.home / "backups").glob("*.db")):
        try:
            with closing(SqliteDatabase(path, context.settings.busy_seconds)) as copy:
                erase(Store(copy, SqliteIndex(copy)), doomed, singled_out)
                left += copy.scrub()
        except StoreError:
            left.append(f"the backup {path}")
    return Forgotten(records[0].id, records[0].uid, True, [*left, *BEYOND_REACH], sorted(each.id for each in doomed))


def reach(db: Database, records: Sequence[Record], earlier: bool) -> list[Record]:
    """The records with their versions, an episode's turns, and the facts that have no other source than those."""
    ids = {each.id for each in records}
    found = {each.id: each for each in (versions.of(db, ids) if earlier else _with_later_edits(db, ids))}
    episodes = [each.id for each in found.values() if each.form == "episode"]
    found |= {each.id: each for each in memories.load(db, [turn for _, turn in citations.cited_by(db, episodes)])}
    found |= {each.id: each for episode in episodes for each in _narration(db, found[episode])}
    drawn = [
        each.id
        for each in memories.load(db, citations.citing(db, list(found)))
        if each.form == "fact"
        and "confirmed_from" not in each.meta
        and all(cite.cited in found for cite in citations.of(db, each.id))
    ]
    found |= {each.id: each for each in _with_later_edits(db, drawn)}
    for fact in [each for each in found.values() if each.form == "fact"]:  # one that was said again is stored twice
        same = memories.same_words(db, fact.text, fact.workspace, fact.project)
        found |= {each.id: each for each in same if not each.current and each.owner == fact.owner}
    return list(found.values())


def _narration(db: Database, episode: Record) -> list[Record]:
    """The agent's remarks between tool calls, which an episode quotes but does not cite."""
    sql = "m.session = ? AND m.form = 'turn' AND m.kind = 'narration' AND m.workspace = ? AND m.owner = ?"
    params = [episode.session, episode.workspace, episode.owner, to_micros(episode.at), to_micros(episode.said_at)]
    return memories.select(db, f"{sql} AND m.valid_from BETWEEN ? AND ?", params)


def _with_later_edits(db: Database, ids: Collection[int]) -> list[Record]:
    records = memories.load(db, ids)
    stated = [each.id for each in records if each.form in STATEMENTS]
    later = {edit for each in stated for edit in versions.edits_with(db, [each]) if edit > each}
    return records + memories.load(db, later - set(ids))


def _erase_files(context: Context, doomed: Sequence[Record], erased: Erased) -> list[str]:
    """Take purged memories out of the files in the home folder, and name the backups and exports that may keep them."""
    home, uids = context.settings.home, {each.uid for each in doomed}
    Spool(context.settings).rewrite(erased.blank)
    injections.erase(home, uids)
    left = [f"the backup {path}" for path in sorted((home / "backups").glob("*")) if not _rewrite(path, uids, erased)]
    left += pauses.erase(context, erased.blank)
    since = min(each.recorded_at for each in doomed)
    for export in map(read_json, sorted((home / "exports").glob("*"))):
        with suppress(OSError, ValueError, KeyError):
            if datetime.fromisoformat(export["at"]) >= since:
                moved = "" if Path(export["path"]).exists() else ", if it was moved and not deleted"
                left.append(f"the export {clean(export['path'])}{moved}")
    return left


def _rewrite(backup: Path, uids: Collection[str], erased: Erased) -> bool:
    """False if the backup may keep them. One that is a database is purged along with the store."""
    if backup.suffix != ".jsonl":
        return backup.suffix in (".db", ".db-wal", ".db-shm")
    try:
        with replacing(backup) as file:
            for number, entry in enumerate(_without(backup, uids, erased)):
                counted = {"records": number - 1} if entry.get("record") == END else {}  # less the header
                file.write(line_of(entry | counted))
    except KeptwellError:
        return False
    return True


def _without(path: Path, uids: Collection[str], erased: Erased) -> Iterator[Entry]:
    blanked_texts: dict[str, str] = {}
    for _, entry in entries(path):
        table = BY_RECORD.get(entry.get("record", ""))
        lost = [each for each in table.columns if each.parent and entry.get(each.name) in uids] if table else []
        if entry.get("uid") in uids or any(not each.optional or each.name == "memory" for each in lost):
            continue
        kept = entry | {each.name: None for each in lost} | erased.rewritten.get(entry.get("uid", ""), {})
        if entry.get("form") not in STATEMENTS:
            kept |= {key: blank_values(kept[key], erased.blank) for key in _WORDS if key in kept}
        if entry.get("record") == "memory" and kept["text"] != entry["text"]:
            blanked_texts[entry["uid"]] = str(kept["text"]).lower()
        # A mention or an anchor goes with the words that named it.
        remaining = blanked_texts.get(entry.get("memory", ""))
        if remaining is None or entry.get("name", "").lower() in remaining:
            yield kept
