"""Erase a memory's words wherever the store holds them."""

import json
import re
from collections.abc import Callable

from keptwell.records import Record
from keptwell.store import citations, erasures, memories, mentions, skill_runs
from keptwell.store.engine import Store

Blank = Callable[[str], str]
_BLANK = "█"


def erase(store: Store, uid: str, text: str, workspace: str) -> list[str]:
    """Delete a memory and blank its words in what it cites or what repeats them. Returns the wordings erased."""
    db = store.db
    with db.transaction():
        wordings = [text]
        if record := memories.find(db, uid):
            wordings += _cited_words(store, record)
            db.execute(
                "UPDATE memories SET superseded_by = ? WHERE superseded_by = ?", [record.superseded_by, record.id]
            )
            memories.delete(db, [record.id])
        for wording in dict.fromkeys(wordings):
            _blank_repeats(store, wording, workspace)
            erasures.erase(db, workspace, wording, blanker(wording))
    return wordings


def blanker(wording: str) -> Blank:
    """A function that blanks a wording, whatever its case and spacing. Lengths stay, so other spans stay true."""
    words = r"\s+".join(map(re.escape, wording.rstrip(".!").split()))
    pattern = re.compile(rf"(?<![A-Za-z0-9]){words}(?![A-Za-z0-9])" if words else "(?!)", re.I)
    return lambda text: pattern.sub(lambda match: _BLANK * len(match[0]), text)


def _cited_words(store: Store, record: Record) -> list[str]:
    words = []
    for cite in citations.of(store.db, record.id):
        if cite.cited and (cited := memories.find(store.db, cite.cited)):
            words.append(cited.text[cite.start : cite.end])
    return [each for each in words if each.strip(f"{_BLANK} \n")]


def _blank_repeats(store: Store, wording: str, workspace: str) -> None:
    db, blank = store.db, blanker(wording)
    # Both engines lower ASCII alike, so look for the longest such run and let the pattern decide.
    clue = max(re.findall(r"[a-z0-9]+", wording.lower()), key=len, default="")
    like = f"%{clue}%"
    repeats = "m.workspace = ? AND m.form IN ('turn', 'chunk', 'attempt') AND lower(m.text || m.meta) LIKE ?"
    for record in memories.select(db, repeats, [workspace, like]):
        text, meta = blank(record.text), blank_values(record.meta, blank)
        if (text, meta) != (record.text, record.meta):
            memories.change(db, record.id, text=text, meta=meta, **memories.derived(text, record.tags, meta))  # type: ignore[arg-type]
            store.index.drop_vectors([record.id])
            mentions.drop_erased(db, record.id, text)
    skill_runs.erase(db, workspace, blank)
    for job, payload, error in db.rows("SELECT id, payload, error FROM jobs"):
        blanked = json.dumps(blank_values(json.loads(payload), blank)), error and blank(error)
        if blanked != (payload, error):
            db.execute("UPDATE jobs SET payload = ?, error = ? WHERE id = ?", [*blanked, job])


def blank_values(value: object, blank: Blank) -> object:
    if isinstance(value, dict):
        return {key: blank_values(each, blank) for key, each in value.items()}
    if isinstance(value, list):
        return [blank_values(each, blank) for each in value]
    return blank(value) if isinstance(value, str) else value
