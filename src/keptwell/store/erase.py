"""Erase a memory's words wherever the store holds them."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from keptwell.records import Record
from keptwell.store import citations, erasures, memories, mentions, skill_runs
from keptwell.store.engine import Database, Store
from keptwell.text.terms import STOP_WORDS

Blank = Callable[[str], str]
_BLANK = "█"
_COMMON_WORDS = STOP_WORDS | {"yes", "ok", "okay", "thanks", "please", "continue"}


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
        wordings = [each for each in dict.fromkeys(wordings) if not _is_commonplace(each)]
        for wording in wordings:
            _blank_repeats(store, wording, workspace)
            erasures.erase(db, workspace, wording, blanker(wording))
    return wordings


def repeats(db: Database, wording: str, workspace: str, forms: Sequence[str]) -> list[Record]:
    """The memories of these forms, ended ones too, that hold a wording."""
    # Both engines lower ASCII alike, so look for the longest such run and let the pattern decide.
    clue = max(re.findall(r"[a-z0-9]+", wording.lower()), key=len, default="")
    condition = "m.workspace = ? AND m.form IN ? AND lower(m.text || m.meta) LIKE ?"
    blank = blanker(wording)
    return [
        each
        for each in memories.select(db, condition, [workspace, list(forms), f"%{clue}%"])
        if blank(each.text) != each.text or blank_values(each.meta, blank) != each.meta
    ]


def blanker(wording: str) -> Blank:
    """A function that blanks a wording, whatever its case and spacing. Lengths stay, so other spans stay true."""
    words = r"\s+".join(map(re.escape, wording.rstrip(".!").split()))
    if not words:
        return lambda text: text
    pattern = re.compile(rf"(?<![A-Za-z0-9]){words}(?![A-Za-z0-9])", re.I)
    return lambda text: pattern.sub(lambda match: _BLANK * len(match[0]), text)


def _cited_words(store: Store, record: Record) -> list[str]:
    words = []
    for cite in citations.of(store.db, record.id):
        if cite.cited and (cited := memories.find(store.db, cite.cited)):
            words.append(cited.text[cite.start : cite.end])
    return [each for each in words if each.strip(f"{_BLANK} \n")]


def _is_commonplace(wording: str) -> bool:
    """Blanking every "no" would damage other texts for good, and hide nothing."""
    words = re.findall(r"\w+", wording.lower())
    return all(word in _COMMON_WORDS for word in words) if words else len(wording.strip()) < 4


def _blank_repeats(store: Store, wording: str, workspace: str) -> None:
    db, blank = store.db, blanker(wording)
    for record in repeats(db, wording, workspace, ("turn", "chunk", "attempt")):
        text, meta = blank(record.text), blank_values(record.meta, blank)
        memories.change(db, record.id, text=text, meta=meta, **memories.derived(text, record.tags, meta))
        store.index.drop_vectors([record.id])
        mentions.drop_erased(db, record.id, text)
    skill_runs.erase(db, workspace, blank)
    for job, payload, error in db.rows("SELECT id, payload, error FROM jobs"):
        blanked = json.dumps(blank_values(json.loads(payload), blank)), error and blank(error)
        if blanked != (payload, error):
            db.execute("UPDATE jobs SET payload = ?, error = ? WHERE id = ?", [*blanked, job])


def blank_values(value: Any, blank: Blank) -> Any:
    if isinstance(value, dict):
        return {key: blank_values(each, blank) for key, each in value.items()}
    if isinstance(value, list):
        return [blank_values(each, blank) for each in value]
    return blank(value) if isinstance(value, str) else value
