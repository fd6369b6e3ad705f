"""The one write path. `save` takes facts, which are compared with what is known; `append` takes the other forms.

A fact is checked and redacted, and its embedding begins. While the model runs, `_Saving.save` reads all that needs no
vector. Then it finds the nearest facts, decides in pure code, and writes. A call is one transaction, with one sync.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from keptwell import english, limits
from keptwell.arguments import checked_choice, checked_confidence, checked_switch
from keptwell.errors import InvalidInput, Refused
from keptwell.facts import lifecycle, review, sharing, vectors
from keptwell.facts.compare import CorrectionModel, Effects, Neighbours, comparable, compare, decide
from keptwell.facts.vectors import Embeddings
from keptwell.graph.linking import extract, link
from keptwell.records import STANDING, STATEMENTS, TRUSTED, TYPES, Action, Citation, Draft, Record, Saved, new_uid
from keptwell.scope import branches, packages
from keptwell.scope.branches import BranchView
from keptwell.scope.context import Context
from keptwell.store import citations, conflicts, memories, pods, versions
from keptwell.store.memories import Wording
from keptwell.store.versions import BranchPoint
from keptwell.text.blanking import blank_values
from keptwell.text.clean import checked, checked_name, clean
from keptwell.text.keys import fingerprint
from keptwell.text.redact import only_redactions, redact
from keptwell.text.statement_types import infer_type, is_personal
from keptwell.text.tags import domain_of
from keptwell.text.times import from_micros, moment, now, to_micros

if TYPE_CHECKING:
    from keptwell.store.engine import Vectors

_UNKNOWN_BRANCH = "said on a branch that may not have been merged"
_AHEAD = 24
"""So many facts take longer to save than the pair model takes over one remark."""


def save(context: Context, draft: Draft, embeddings: Embeddings | None = None) -> Saved | None:
    """Add, update, retract or merge. None only for a captured fact that was ended before and stays ended."""
    return save_all(context, [draft], embeddings)[0]


def save_all(context: Context, drafts: Sequence[Draft], embeddings: Embeddings | None = None) -> list[Saved | None]:
    """Save facts in order, all or none. A caller that locks the store first makes their `embeddings` before that."""
    prepared = [prepare(context, draft) for draft in drafts]
    if not prepared:
        return []
    embeddings = embeddings or Embeddings(context, prepared)
    branches.view(context, [context.project.uid])  # git is asked before the store is locked
    with context.db.transaction(lock=f"{context.workspace}/{context.project.uid}"), context.index.searching():
        context.register(to_micros(prepared[0].at))
        saving = _Saving(context, prepared, embeddings)
        results = [saving.save(number, given) for number, given in enumerate(drafts)]
        saving.store_vectors()
        saving.model.fetch_later_if_missed()
    branches.view(context, [context.project.uid])  # a fact that is backfilled may be of a branch that is merged
    return results


def preview(context: Context, draft: Draft) -> Effects:
    """What saving a fact would do to the stored ones. Nothing is written."""
    draft = prepare(context, draft)
    embedded = Embeddings(context, [draft]).get(0)
    return compare(context, draft, embedded, None, branches.view(context, [context.project.uid]))


def append(context: Context, drafts: Sequence[Draft], *, redacted: bool = False) -> list[int]:
    """Store turns, chunks, notes or attempts as they are, all or none, and return an id for each.

    `redacted` promises that the texts are pieces of one that was cleaned and redacted whole.
    """
    rows = [as_row(context, prepare(context, draft, redacted=redacted)) for draft in drafts]
    if not rows:
        return []
    with context.db.transaction(lock=context.session):
        ids = memories.ids_of(context.db, [draft.uid for draft in drafts if draft.uid])
        if new := list({row["uid"]: row for row in rows if row["uid"] not in ids}.values()):
            context.register(new[0]["valid_from"])
            turns = [row for row in new if row["form"] == "turn" and row["position"] is None]
            if turns and context.session:
                for position, row in enumerate(turns, memories.next_position(context.db, context.session)):
                    row["position"] = position
            ids |= zip((row["uid"] for row in new), memories.insert(context.store, new), strict=True)
            for note in memories.load(context.db, [ids[row["uid"]] for row in new if row["form"] == "note"]):
                link(context, note)
            vectors.embed_later(context)
    if rows[0]["form"] == "turn":  # a worktree's last commit is seen now or never
        branches.view(context, [context.project.uid])
    return [ids[row["uid"]] for row in rows]


class _Saving:
    """The facts of one call, within its transaction. Most are plain additions, which change nothing that it holds."""

    def __init__(self, context: Context, drafts: Sequence[Draft], embeddings: Embeddings) -> None:
        self._context, self._drafts, self._embeddings = context, drafts, embeddings
        self._fingerprints = [fingerprint(draft.text) for draft in drafts]
        self._seen = memories.fingerprints_seen(context.db, self._fingerprints, context.workspace, context.project.uid)
        self._view = _view(context)
        self._vectors: dict[int, Vectors | None] = {}
        self.model = CorrectionModel(context, len(drafts))
        self._batch = None
        if len(drafts) > 1:
            from keptwell.facts.batch_index import BatchIndex  # brings NumPy, which listing and priming do not need

            self._batch = BatchIndex(len(drafts))

    def save(self, number: int, given: Draft) -> Saved | None:
        """`given` is the draft as it was before `prepare`."""
        context, db, draft = self._context, self._context.db, self._drafts[number]

        # Read, while the models run.
        self._look_ahead(number + _AHEAD)
        same: list[Record] = []
        if self._fingerprints[number] in self._seen:
            if _stays_ended(context, draft):
                return None
            if draft.form == "fact":
                same = memories.same_words(db, draft.text, context.workspace, context.project.uid)
        self._seen.add(self._fingerprints[number])
        twin = _twin(context, draft, same, self._view)
        named = [_replaceable(context, each, draft) for each in draft.supersedes if not twin or each != twin.id]
        if twin or named:  # looking them up may have brought one to this branch
            self._read_again([])
        draft = _placed(context, draft, named)
        neighbours = Neighbours(context, draft, self._view, self._batch) if draft.form == "fact" else None
        row, links = as_row(context, draft), None if twin else extract(context, draft)
        if neighbours:
            _ = english.read(draft.text).is_remark  # the judge will find it read
        embedded = self._embeddings.get(number)
        related = neighbours.related(embedded, twin, self.model) if neighbours else []

        # Decide.
        effects = decide(draft, twin, related)
        effects.ends[:0] = [(old, "superseded") for old in named]
        olds = [old for old, _ in effects.ends]
        if olds and (marks := lifecycle.carried_over(draft, olds, typed=bool(given.type and not given.cites))):
            draft = replace(draft, **marks)
            row = as_row(context, draft)

        # Write.
        if effects.twin:
            record = _merge(context, draft, effects.twin)
            citations.add(db, record.id, _citation(context, draft))
        else:
            record = self._add(row, embedded and embedded[1])
            citations.insert(db, record.id, _citation(context, draft))
            link(context, record, links)
            if named:
                versions.mark_edit(db, record.id, named[0].id)
            for other in conflicts.kept_by_choice(db, draft.supersedes):  # an edit stands where the old version stood
                conflicts.set_kept(db, record.id, other, True)
        rivals = _carry_out(context, draft, record, effects, self._view)
        # Saying an earlier version again is a way to restore it.
        earlier = [each for each in same if each.superseded_by and each.ended != "forgotten"]
        if earlier and not effects.twin and draft.origin in TRUSTED and not named:
            conflicts.join_versions(db, record.id, earlier[-1].id)
            rivals += versions.flag_rivals(db, record.id)

        # Reply.
        if same or related or olds:
            self._read_again([record.id, *(old.id for old in olds)])
            record = lifecycle.stored(context, record.id)
        return Saved(
            record.id,
            record.uid,
            _action(effects),
            record.text,
            context.project.name,
            replaced=[old.id for old, _ in effects.ends],
            conflicts=[each for each in dict.fromkeys(rivals) if not self._view.hides(each)],
            redacted=draft.text != clean(given.text).strip(),
            current=self._view.show(record).current,
        )

    def store_vectors(self) -> None:
        made = {each: vector for each, vector in self._vectors.items() if vector is not None}
        if made:
            import numpy as np

            self._context.index.put_vectors(self._embeddings.model, list(made), np.array(list(made.values())))
        if len(made) < len(self._vectors):
            vectors.embed_later(self._context)

    def _look_ahead(self, number: int) -> None:
        """Compare a later remark with what is known so far, only to start the pair model on what the judge asks."""
        if number >= len(self._drafts):
            return
        draft = self._drafts[number]
        if draft.form == "fact" and english.read(draft.text).is_remark:
            neighbours = Neighbours(self._context, draft, self._view, self._batch)
            neighbours.related(self._embeddings.get(number), None, self.model.start)

    def _read_again(self, ids: Sequence[int]) -> None:
        """After more than an addition, in which these may have ended."""
        self._view = _view(self._context)
        if self._batch:
            self._batch.wordings.clear()
            self._batch.ended |= {each.id for each in memories.wordings(self._context.db, ids) if each.ended}

    def _add(self, row: dict[str, Any], vector: "Vectors | None") -> Record:
        record = memories.insert_one(self._context.store, row)
        self._vectors[record.id] = vector
        if self._batch and record.form == "fact":
            self._batch.wordings[record.id] = Wording.of(record)
            self._batch.add(record.id, row["terms"].split(), vector)
        return record


# Checking, cleaning, redacting and classifying. Nothing reaches the store but through here.


def prepare(context: Context, draft: Draft, *, redacted: bool = False) -> Draft:
    """The draft as it will be stored, with its type, time and visibility filled in."""
    statement = draft.form in STATEMENTS
    if statement:
        text = redact(checked(draft.text, draft.form))
        if only_redactions(text):
            raise InvalidInput(f"The {draft.form} is all secret or <private>, so nothing was saved.")
    elif isinstance(draft.text, str):
        text = draft.text if redacted else redact(clean(draft.text))
    else:
        raise InvalidInput(f"The text of a {draft.form} must be text, not {type(draft.text).__name__}.")
    kind = checked_type(draft.type) or (infer_type(text) if statement else "context")
    trusted = draft.origin in TRUSTED
    if kind in STANDING and not trusted:
        kind = "fact"
    return replace(
        draft,
        text=text,
        type=kind,
        tags=_checked_tags(draft.tags),
        confidence=checked_confidence(draft.confidence),
        vital=bool(checked_switch(draft.vital, "vital")) and trusted,
        at=moment(draft.at) or now(),
        speaker=None if draft.speaker in (None, "") else redact(checked_name(draft.speaker, "speaker")),
        source=draft.source and redact(clean(draft.source)),
        domain=draft.domain or (domain_of(text) if statement else None),
        lang=draft.lang or ("conversation" if draft.form == "turn" else None),
        visibility=draft.visibility or sharing.first_visibility(context, draft, kind, text),
        meta=blank_values(draft.meta, lambda each: redact(clean(each))),
    )


def as_row(context: Context, draft: Draft) -> dict[str, Any]:
    """The columns of a prepared draft."""
    same = ("form", "origin", "speaker", "source", "position", "type", "confidence", "vital", "visibility", "text")
    return {
        **{name: getattr(draft, name) for name in (*same, "lang", "layer", "kind", "domain")},
        **memories.derived(draft.text, draft.tags, draft.meta),
        "uid": draft.uid or new_uid(draft.form),
        "workspace": context.workspace,
        "project": context.project.uid,
        "owner": context.db.owner,
        "session": context.session,
        "agent": context.agent,
        "tags": list(draft.tags),
        "meta": dict(draft.meta),
        "recorded_at": to_micros(now()),
        "valid_from": to_micros(draft.at),
        "said_at": to_micros(draft.at),
    }


def checked_type(name: object) -> str | None:
    return None if name in (None, "") else checked_choice(str(name).strip().lower(), "type", TYPES)


def _checked_tags(tags: object) -> list[str]:
    names = [name for name in tags.split(",") if name.strip()] if isinstance(tags, str) else tags
    if not isinstance(names, Sequence | set):
        raise InvalidInput("The tags must be a list of short texts.")
    if len(names) > limits.TAGS:
        raise Refused(f"There are {len(names)} tags; the limit is {limits.TAGS}.")
    return list(dict.fromkeys(redact(checked_name(name, "tag")) for name in names))


# Reading


def _view(context: Context) -> BranchView:
    return branches.view(context, [context.project.uid], ask_git=False)


def _stays_ended(context: Context, draft: Draft) -> bool:
    """Only saying it on purpose, or saying it again after it ended, brings a fact back."""
    tombstone_time = citations.tombstone_time(context.db, context.workspace, context.project.uid, draft.text)
    if tombstone_time is None:
        return False
    if draft.origin not in TRUSTED or (draft.cites and (draft.at or now()) <= tombstone_time):
        return True
    citations.remove_tombstone(context.db, context.workspace, context.project.uid, draft.text)
    return False


def _twin(context: Context, draft: Draft, same: Sequence[Record], view: BranchView) -> Record | None:
    """The current fact with the same words. One that does not hold on this branch is brought here."""
    twins = [each for each in same if each.current and comparable(context, draft, each)]
    if not twins:
        return None
    overruled = packages.overruled(context, view.hides)
    # Correcting only the case or punctuation of a fact makes a new version of it.
    twins = [
        each
        for each in twins
        if each.id not in overruled and (each.id not in draft.supersedes or each.text == draft.text)
    ]
    twin = min(twins, key=lambda each: (view.hides(each.id), each.visibility != "shared"), default=None)
    if twin and view.hides(twin.id) and draft.origin in TRUSTED:
        since = from_micros(view.ended[twin.id].where.said_at) if twin.id in view.ended else twin.said_at
        if (draft.at or now()) > since:
            lifecycle.bring_here(context, twin)
            return lifecycle.stored(context, twin.id)
    return twin


def _replaceable(context: Context, memory_id: int, draft: Draft) -> Record:
    old = lifecycle.get(context, memory_id)
    if old.owner != context.db.owner and draft.visibility == "private":
        raise Refused(f"Memory {old.id} is shared by {old.owner}, so a personal one cannot replace it. Save it apart.")
    if not old.current and not old.ended:
        raise InvalidInput(f"Memory {old.id} holds only on the branch {old.only_on}. Correct it there, or restore it.")
    if not old.current:
        head = lifecycle.lineage(context, old.id)[-1]
        remedy = f"Its current version is {head.id}." if head.current else "Restore it first, or save a new fact."
        raise InvalidInput(f"Memory {old.id} is already {old.ended}. {remedy}")
    return old


def _placed(context: Context, draft: Draft, named: Sequence[Record]) -> Draft:
    """The draft with its branch and packages. A correction holds in the packages of what it corrects."""
    if draft.form != "fact":
        return draft
    if named:
        places = list(dict.fromkeys(place for old in named for place in packages.of(old)))
        places = places if all(map(packages.of, named)) else []
    else:
        package = packages.current(context) if draft.origin in (*TRUSTED, "assistant") and not draft.source else None
        places = [package] if package else []
    scope = {name: value for name, value in (("branch", branches.current(context)), ("packages", places)) if value}
    return replace(draft, meta={**draft.meta, **scope}) if scope else draft


# Writing


def _merge(context: Context, draft: Draft, twin: Record) -> Record:
    """Keep the stored words, and whatever the repeat adds to them. An untrusted repeat adds only its citation."""
    if draft.origin not in TRUSTED or twin.origin == "teammate":
        return twin
    tags = list(dict.fromkeys([*twin.tags, *draft.tags]))
    changes: dict[str, object] = {
        "said_at": to_micros(max(twin.said_at, draft.at or now())),
        "confidence": max(twin.confidence, draft.confidence),
        "vital": twin.vital or draft.vital,
    }
    if draft.at and draft.at < twin.at and not memories.predecessors(context.db, [twin.id]):
        changes["valid_from"] = to_micros(draft.at)
    if twin.origin not in TRUSTED or (draft.origin == "user" != twin.origin):
        changes |= {"origin": draft.origin, "agent": context.agent}
    if twin.type == "fact":
        changes["type"] = draft.type
    if tags != twin.tags:
        changes |= {"tags": tags, **memories.derived(twin.text, tags, twin.meta)}
    meta = {name: value for name, value in twin.meta.items() if name != "packages"}
    if packages.of(twin) and packages.of(draft):
        meta["packages"] = list(dict.fromkeys([*packages.of(twin), *packages.of(draft)]))
    elif packages.of(twin) and conflicts.in_other_packages(context.db, twin.id):
        meta["packages"] = packages.of(twin)
    if twin.visibility == "shared" and draft.visibility == "private" and not sharing.was_captured(twin):
        meta |= sharing.CHOSEN  # it is about to look like a captured fact
    memories.change(context.db, twin.id, meta=meta, **changes)
    if draft.visibility == "shared" and (twin.visibility == "private" or sharing.was_captured(twin)):
        sharing.set_shared(context, lifecycle.stored(context, twin.id), True)
    return lifecycle.stored(context, twin.id)


def _citation(context: Context, draft: Draft) -> Citation:
    cite = draft.cites or Citation()
    source, session, agent = cite.source or draft.source, cite.session or context.session, cite.agent or context.agent
    return Citation(cite.cited, cite.start, cite.end, source, session, agent, draft.origin, draft.at)


def _carry_out(context: Context, draft: Draft, record: Record, effects: Effects, view: BranchView) -> list[int]:
    """End and flag what the comparison found, each as widely as the newer fact holds. Returns the fact's rivals."""
    db, said_at, rivals = context.db, draft.at or now(), []
    confined = effects.twin is None or record.id in view.confined
    for other in effects.apart:
        conflicts.keep_in_packages(db, record.id, other.id)

    def where(newer: Draft | Record, at: datetime, older: Record, *, confined: bool = True) -> BranchPoint | None:
        branch = newer.meta.get("branch")
        if _is_about_its_author(newer) or not (branch or newer is draft):
            return BranchPoint(to_micros(at))
        found = branches.where_said(context, branch, at, confined=confined)
        return BranchPoint(to_micros(at)) if found is None and older.meta.get("branch") == branch else found

    for old, ending in list(effects.ends):
        if not (place := where(draft, said_at, old, confined=confined)):
            effects.ends.remove((old, ending))
            effects.conflicts.append((old, _UNKNOWN_BRANCH))
            continue
        on_purpose = old.id in draft.supersedes and not draft.cites
        if on_purpose and not place.branch and old.visibility != record.visibility == "private":
            lifecycle.end(context, old, ending, record, said_at)  # for the team too, who cannot read its successor
            rivals += versions.flag_rivals(db, record.id)
        else:
            rivals += versions.replace(db, lifecycle.stored(context, old.id), record, ending, place)
        pods.inherit(db, old.id, record.id)
        for sibling in conflicts.in_other_packages(db, old.id) - {record.id} if packages.of(old) else ():
            conflicts.keep_in_packages(db, record.id, sibling)
    if effects.ended_by and not effects.twin:
        newer, ending = effects.ended_by
        if place := where(newer, newer.at if newer.at > record.at else newer.said_at, record):
            versions.replace(db, record, newer, ending, place)
        effects.conflicts[:] = [] if place else [(newer, _UNKNOWN_BRANCH)]
    for rival, reason in effects.conflicts:
        if conflicts.flag(db, record.id, rival.id, reason):
            review.settle_later(context, record, rival)
            if rival.said_at > said_at and (place := where(rival, rival.said_at, record)):
                versions.replace(db, record, rival, None, place)
            elif confined and rival.said_at <= said_at and (place := where(draft, said_at, rival)):
                versions.replace(db, rival, record, None, place)
    return [*(rival.id for rival, _ in effects.conflicts), *rivals]


def _is_about_its_author(fact: Draft | Record) -> bool:
    """What a person is or likes holds on every branch. A preference with no "I" in it may be the code's."""
    return is_personal(fact.text, "instruction" if fact.type == "preference" else "fact")


def _action(effects: Effects) -> Action:
    endings = {ending for _, ending in effects.ends}
    if endings:
        return "updated" if "superseded" in endings else "retracted"
    return "merged" if effects.twin else "added"
