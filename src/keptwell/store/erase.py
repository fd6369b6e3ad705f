"""Delete memories, and erase their words wherever else the store holds them."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from keptwell.records import STATEMENTS, Record
from keptwell.store import citations, documents, graph, memories, skill_runs, skills
from keptwell.store.engine import UNLESS_THERE, Database, Store
from keptwell.text.blanking import BLANK, Blank, Eraser, blank_values, blank_words, words_of
from keptwell.text.keys import digest

_RAW = ("turn", "chunk", "attempt", "episode")
_TELLING_WORDS = 8
"""From this length on, a turn that is erased along with others is also erased wherever it is repeated."""
_NOT_SAID = ("files", "branch", "outcome", "evidence")
"""The details of an episode that come from the work and not from anyone's words."""
_LABEL = re.compile(r"^([A-Z][a-z ]+: )", re.MULTILINE)


@dataclass
class Erased:
    blank: Eraser
    """Blanks the erased wordings in any text."""
    rewritten: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By uid, the new values of the memories and documents that held some of the words."""
    skills: list[str] = field(default_factory=list)
    """The signatures of the skills whose steps or examples still hold them."""


class Survey(NamedTuple):
    """Which memories held some wordings, up to which id."""

    wordings: frozenset[str]
    blank: Eraser
    ids: list[int]
    last_id: int


def survey(db: Database, doomed: Sequence[Record], singled_out: Collection[int]) -> Survey:
    """The long read of an `erase`, made before the store is locked."""
    # One person's ids are committed in order, which those of a team are not.
    last_id = db.value("SELECT id FROM memories WHERE owner = ? ORDER BY id DESC LIMIT 1", [db.owner]) or 0
    wordings = _wordings(db, doomed, doomed, singled_out)
    blank = Eraser(wordings)
    found = repeats(db, blank, doomed[0].workspace, _RAW, besides={each.id for each in doomed})
    return Survey(wordings, blank, [each.id for each in found], last_id)


def erase(
    store: Store, doomed: Sequence[Record], singled_out: Collection[int] = (), surveyed: Survey | None = None
) -> Erased:
    """Delete memories of one workspace, by uid, and blank their words in what they cite and what repeats them.

    A short turn, such as "run the tests", is blanked elsewhere only if its id is in `singled_out`.
    """
    db, workspace = store.db, doomed[0].workspace
    with db.transaction():
        records = memories.load(db, memories.ids_of(db, [each.uid for each in doomed]).values())
        wordings = _wordings(db, doomed, records, singled_out)
        surveyed = surveyed if surveyed and surveyed.wordings == wordings else None
        erased = Erased(surveyed.blank if surveyed else Eraser(wordings))
        repeating = list(repeats(db, erased.blank, workspace, _RAW, {each.id for each in records}, surveyed))
        lost = {each.id: words_of(each.text) for each in records if each.form == "turn"}
        lost |= {each.id: words_of(each.text) - words_of(erased.blank(each.text)) for each in repeating}
        retold = _episodes_that_retell(db, lost)
        attempts = [each for each in records if each.form == "attempt"]
        for each in attempts:  # a run's episode retells its attempt
            for episode_id in memories.ids_of(db, [each.meta.get("run", "").replace("run-", "episode-")]).values():
                retold[episode_id] |= words_of(each.text)

        requests = skill_runs.tasks_of(db, [each.id for each in attempts])
        erased.skills = skills.erase(db, workspace, erased.blank, requests)
        with store.index.erasing(len(records) + len(repeating)):
            _delete(db, records)
            for each in repeating:
                text, meta = blank_values([each.text, each.meta], erased.blank)
                _rewrite(store, erased, each, text=text, meta=meta)
        for session, words in _gone_from_sessions(db, workspace, [*records, *repeating], lost).items():
            sql = "SELECT id FROM memories WHERE session = ? AND form = 'episode' AND workspace = ?"
            for (episode_id,) in db.rows(sql, [session, workspace]) if words else ():
                retold[episode_id] |= words
        for episode in memories.load(db, retold):
            _blank_episode(store, erased, episode, retold[episode.id])
        emptied = {each.source for each in records if each.form == "chunk" and each.source}
        for uid, before in (dict.fromkeys(emptied, "") | _erase_in_documents(db, workspace, erased.blank)).items():
            _blank_titles(store, erased, workspace, uid, before)
        skill_runs.erase(db, workspace, erased.blank)
        for job, payload, error in db.rows("SELECT id, payload, error FROM jobs"):
            blanked = json.dumps(blank_values(json.loads(payload), erased.blank)), error and erased.blank(error)
            if blanked != (payload, error):
                db.execute("UPDATE jobs SET payload = ?, error = ? WHERE id = ?", [*blanked, job])
    return erased


def repeats(
    db: Database,
    blank: Eraser,
    workspace: str,
    forms: Sequence[str],
    besides: Collection[int] = (),
    surveyed: Survey | None = None,
) -> Iterator[Record]:
    """The memories of these forms, ended ones too, that hold one of the wordings. The store is read once."""
    likely, clues = _may_hold("m.text || m.meta", blank)
    params: list[Any] = [workspace, list(forms), *clues]
    if surveyed:  # an episode is rewritten as its work goes on
        likely = f"(m.id > ? OR m.form = 'episode' OR m.id + 0 IN ?) AND {likely}"
        params[2:2] = [surveyed.last_id, surveyed.ids]
    # With `|| ''` no index tempts the planner away from the primary key, which makes each page start where it should.
    for page in memories.pages(db, f"m.workspace || '' = ? AND m.form IN ? AND {likely}", params):
        for each in page:
            if each.id not in besides and blank_values([each.text, each.meta], blank) != [each.text, each.meta]:
                yield each


def _wordings(
    db: Database, doomed: Sequence[Record], stored: Sequence[Record], singled_out: Collection[int]
) -> frozenset[str]:
    """What the doomed memories say, and the spans that they cite. `stored` are their rows in this store."""
    found = {
        each.text
        for each in doomed
        if each.form != "turn" or each.id in singled_out or len(each.text.split()) >= _TELLING_WORDS
    }
    for record in (each for each in stored if each.form in STATEMENTS):
        for cite in citations.of(db, record.id):
            if cite.cited and (cited := memories.find(db, cite.cited)):
                found.add(cited.text[cite.start : cite.end])
    return frozenset(found)


def _delete(db: Database, records: Sequence[Record]) -> None:
    successors = {each.id: each.superseded_by for each in records}
    for earlier in memories.predecessors(db, list(successors)):
        successor, passed = earlier.superseded_by, set()
        while successor in successors and successor not in passed:
            passed.add(successor)
            successor = successors[successor]
        if earlier.id not in successors and successor:
            memories.change(db, earlier.id, superseded_by=successor)
    db.execute("DELETE FROM citations WHERE cited_id IN ?", [list(successors)])
    memories.delete(db, list(successors))


def _episodes_that_retell(db: Database, lost: Mapping[int, set[str]]) -> dict[int, set[str]]:
    """For each episode, the words that its turns lose."""
    found: dict[int, set[str]] = defaultdict(set)
    sql = """SELECT m.id, c.cited_id FROM citations AS c CROSS JOIN memories AS m
        WHERE m.id = c.memory_id AND m.form = 'episode' AND c.cited_id IN ?"""
    for episode, turn in db.rows(sql, [list(lost)]):
        found[episode] |= lost[turn]
    return found


def _gone_from_sessions(
    db: Database, workspace: str, changed: Sequence[Record], lost: Mapping[int, set[str]]
) -> dict[str, set[str]]:
    """The words that no turn of a session has any more. An episode may have them from a turn that it does not cite."""
    found: dict[str, set[str]] = defaultdict(set)
    for each in changed:
        if each.form == "turn" and each.session:
            found[each.session] |= lost[each.id]
    sql = "SELECT text FROM memories WHERE session = ? AND form = 'turn' AND workspace = ?"
    for session, words in found.items():
        words -= words_of(" ".join(text for (text,) in db.rows(sql, [session, workspace])))
    return found


def _blank_episode(store: Store, erased: Erased, episode: Record, words: set[str]) -> None:
    """An episode rewords and shortens its turns, so each word goes that none of them still has."""
    turns = memories.load(store.db, [turn for _, turn in citations.cited_by(store.db, [episode.id])])
    kept = {name: episode.meta[name] for name in _NOT_SAID if name in episode.meta}
    blank = blank_words(words - words_of(" ".join([*(each.text for each in turns), str(list(kept.values()))])))
    text = "".join(part if number % 2 else blank(part) for number, part in enumerate(_LABEL.split(episode.text)))
    _rewrite(store, erased, episode, text=text, meta=blank_values(episode.meta, blank) | kept)


def _blank_titles(store: Store, erased: Erased, workspace: str, uid: str, before: str) -> None:
    """Blank the title, headings and topics that a document had from text that it no longer has."""
    db = store.db
    if (document := documents.find(db, workspace, uid)) is None or document.owner != db.owner:
        return
    chunks, text = documents.chunks_of(db, uid), documents.text_of(db, uid)
    lost = words_of(before) - words_of(text)
    headings = {part for each in chunks for part in str(each.meta.get("heading", "")).split(" > ")}
    title, name = db.value("SELECT title FROM documents WHERE uid = ?", [uid]), document.name
    gone = [each for each in headings | {title} if words_of(each) & lost and words_of(each) <= words_of(before)]
    if not chunks:
        gone += [title, name] if document.channel == "content" else [title]
    blank: Blank = Eraser(gone)
    topics = [each for each in document.topics if chunks and not words_of(each) & lost]
    options = document.meta["options"] | blank_values({"title": document.meta["options"]["title"]}, blank)
    name = blank(name) if document.channel == "content" else name
    values = {"title": blank(title), "name": name, "topics": topics, "meta": document.meta | {"options": options}}
    documents.change(db, uid, **values)
    erased.rewritten[uid] = values
    for chunk in chunks:
        details = chunk.meta | {"heading": blank(chunk.meta.get("heading", "")), "path": name}
        _rewrite(store, erased, chunk, meta=details, tags=[each for each in chunk.tags if not words_of(each) & lost])


def _rewrite(store: Store, erased: Erased, record: Record, **values: Any) -> None:
    new: dict[str, Any] = {"text": record.text, "tags": record.tags, "meta": record.meta} | values
    if any(value != getattr(record, name) for name, value in values.items()):
        memories.change(store.db, record.id, **values, **memories.derived(new["text"], new["tags"], new["meta"]))
        store.index.drop_vectors([record.id])
        graph.drop_erased_mentions(store.db, record.id, new["text"])
        erased.rewritten[record.uid] = new


# Erase purged words from stored documents, and from every later reading of their sources.

_FEW_CLUES = 8
_WORD = re.compile(r"[^\W_]+")
_NOT_LINE_END = re.compile(".")


def _erase_in_documents(db: Database, workspace: str, blank: Eraser) -> dict[str, str]:
    """Blank wordings in the documents, and keep a hash of each where it was. Returns those texts as they were."""
    likely, clues = _may_hold("name || title || text", blank)
    before = {}
    for uid in db.column(f"SELECT uid FROM documents WHERE workspace = ? AND {likely}", [workspace, *clues]):
        sql = "SELECT project, visibility, channel, name, title, text, meta FROM documents WHERE uid = ?"
        [(project, visibility, channel, name, title, text, meta)] = db.rows(sql, [uid])
        if not (found := blank.found_in(text) + blank.found_in(title)):
            continue
        before[uid], name, meta = text, blank(name) if channel == "content" else name, json.loads(meta)
        meta["options"]["title"] = meta["options"]["title"] and blank(meta["options"]["title"])
        documents.change(db, uid, text=blank(text), title=blank(title), name=name, meta=meta)
        place = {"workspace": workspace, "project": project, "owner": db.owner, "visibility": visibility}
        for words in filter(None, map(_WORD.findall, found)):
            hashes = {"digest": _digest(words), "opening": _opening(words[0]), "words": len(words)}
            db.insert("erasures", place | hashes, UNLESS_THERE)
    return before


def _may_hold(text: str, blank: Eraser) -> tuple[str, list[str]]:
    """A condition that an SQL text meets if it holds one of the wordings, and its parameters."""
    clues = [f"%{each}%" for each in blank.clues] if len(blank.clues) <= _FEW_CLUES else ["%"]
    return f"({' OR '.join([f'lower({text}) LIKE ?'] * len(clues)) or '1 = 0'})", clues


def erase_again(db: Database, workspace: str, project: str, text: str) -> str:
    """Blank what was purged from a project's documents wherever a text says it, in any case and spacing."""
    by_opening: dict[int, list[tuple[int, str]]] = defaultdict(list)
    sql = "SELECT opening, words, digest FROM erasures WHERE workspace = ? AND project = ? ORDER BY words DESC"
    for opening, count, hashed in db.rows(sql, [workspace, project]):
        by_opening[opening].append((count, hashed))
    # A span that was purged around an earlier blank matches only once that blank is back.
    while by_opening and (blanked := _blanked(text, by_opening)) != text:
        text = blanked
    return text


def _blanked(text: str, by_opening: dict[int, list[tuple[int, str]]]) -> str:
    pieces, done = [], 0
    for first in _WORD.finditer(text):
        for count, hashed in by_opening.get(_opening(first[0]), ()):
            run = list(islice(_WORD.finditer(text, first.start()), count))
            if first.start() >= done and _digest(word[0] for word in run) == hashed:
                pieces += [text[done : first.start()], _NOT_LINE_END.sub(BLANK, text[first.start() : run[-1].end()])]
                done = run[-1].end()
    return "".join([*pieces, text[done:]])


def _opening(word: str) -> int:
    """Too few bits to give the word away, and enough to pass over nearly all others."""
    return zlib.crc32(word.casefold().encode()) & 0x3FF


def _digest(words: Iterable[str]) -> str:
    return digest(" ".join(words).casefold())
