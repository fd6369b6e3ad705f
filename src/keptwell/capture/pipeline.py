"""The way from a conversation to its turns, facts and episodes. Hooks and backfill both come through here.

A transcript is read once, a batch at a time. For each batch:

1. `Exclusions` drops what the user keeps out of memory, and `Selector` picks and redacts what is worth keeping.
2. The messages are stored as turns, and what lasts in them as facts.
3. `Recorder` divides the work into episodes. It takes every message's words from the stored turn, so an episode holds
   nothing that was redacted, purged, or said while capture was off, even when an old transcript is read again.
4. The episodes are stored.

Every step can be repeated: a turn's uid follows from its message, a repeated fact merges, and a message is marked
only once all that comes of it is stored. So being killed halfway, or racing another reader, leaves no gap and no copy.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import dropwhile
from pathlib import Path
from typing import Any

from keptwell.atomic import write_json
from keptwell.capture import statements, work
from keptwell.capture.actions import Rename
from keptwell.capture.commits import LoggedCommit
from keptwell.capture.events import Event, Injected, Message, Summary, digest, own_words
from keptwell.capture.exclusions import Exclusions, capture_mode
from keptwell.capture.fixes import Fix
from keptwell.capture.recorder import Recorder, StoredTurn
from keptwell.capture.spool import Spool
from keptwell.capture.statements import KeptMessage, Selector, Statements, pieces
from keptwell.capture.transcripts.parser import Header
from keptwell.capture.transcripts.reader import Batch, Bookmark, Transcript
from keptwell.facts import write
from keptwell.records import CONFIDENCE, Citation, Draft, Record, Saved
from keptwell.scope import branches, projects
from keptwell.scope.context import Context
from keptwell.scope.paths import conversation_folder
from keptwell.store import capture, episodes, memories
from keptwell.text.clean import clean, shorten
from keptwell.text.keys import fingerprint
from keptwell.text.redact import PRIVATE, redact
from keptwell.text.times import moment, now

TURNS: tuple[str, ...] = ()
EPISODES = ("episodes",)
"""A transcript has a place for each of the two. An earlier release read it only for its turns, and a subagent's is read
only for episodes while its session runs."""
MUTED = ("muted",)
"""Kept as a place that is 1 or 0: whether the last request before the place of the turns was made in a pause."""
LONGEST_NARRATION = 500
"""A longer remark between tool calls explains something, and ranks as any other turn."""
EARLIER_TURNS = 8


def situate(context: Context, client: str, header: Header) -> Context:
    """The context in which a conversation took place. Its folder may be gone, or on another machine."""
    folder, clues = conversation_folder(header.cwd), {"remote": header.remote or None, "commit": header.commit or None}
    project = None if folder.exists() else projects.of_conversation(context.db, folder, context.project, **clues)
    session = shorten(clean(header.parent or header.session), 150) or None
    branch = shorten(clean(header.branch), 200) or None
    return replace(context, cwd=folder, chosen=project, session=session, agent=client, branch=branch)


def mode_in(context: Context) -> str:
    return capture_mode(context.settings, str(context.cwd), (context.project.name, context.project.uid))


class Pipeline:
    """For one session, in a project where capture is on. The context is the one that `situate` gives."""

    def __init__(self, context: Context, trail: str, mode: str, *, delegated: bool = False, live: bool = True) -> None:
        """The `mode` facts stores no turns and no episodes. For the rest, see `Selector` and `Recorder`."""
        self.added: Counter[str] = Counter()
        self._context, self._keeps_turns = context, mode == "all"
        self._selector = Selector(context, Spool(context.settings).trail(trail))
        self._exclusions, self._delegated, self._live = Exclusions.of(context), delegated, live
        self._start_recorder()

    def read(self, transcript: Transcript) -> Iterator[Batch]:
        """Take in the transcript's new lines, pausing after each batch. A place moves only once a batch is stored."""
        context, file = self._context, transcript.path
        read, recorded = _place(context, file, TURNS), _place(context, file, EPISODES)
        if not read.offset and transcript.parser.once_told_by_hooks:
            _mark_what_hooks_told(context, transcript)
        self._exclusions.muted = bool(_place(context, file, MUTED).offset)
        for batch in transcript.read(read):
            was_muted = self._exclusions.muted
            self.store_turns_and_facts(batch.events)  # steps 1 and 2
            with context.db.transaction():
                _move(context, file, TURNS, read := batch.place)
                if self._exclusions.muted != was_muted:
                    _move(context, file, MUTED, Bookmark(int(self._exclusions.muted)))
            if batch.start == recorded:  # steps 3 and 4
                recorded = self._record_batch(transcript, batch)
            else:
                recorded = self._record_again(transcript, recorded, until=read)
            yield batch
        self._record_rest(transcript, recorded, until=read)

    def store_turns_and_facts(self, events: Sequence[Event]) -> None:
        """Store the turns and facts of these events."""
        messages, fixes = self._selector.select(self._exclusions.without(events))
        if self._exclusions.branch(branches.current(self._context) or "") == PRIVATE:
            self._context = replace(self._context, branch=PRIVATE)
        self._store_messages(messages)
        self._store_fixes(fixes)
        self._selector.save_trail()

    def store_early(self, text: str, at: datetime | None) -> None:
        """Store the agent's last message ahead of the transcript, and see that the transcript's copy is left out."""
        last = [] if self._exclusions.off_the_record else [Message("", "assistant", text, at=at)]
        for each in self._selector.select(last)[0]:
            key = self._reply_mark("said", fingerprint(each.message.text))
            self._store_messages([each._replace(message=replace(each.message, key=key))], early=True)
        self._selector.save_trail()

    def add_to_episodes(self, events: Sequence[Event]) -> None:
        """Add to the episodes the work of events whose turns are stored. `save_episodes` stores it."""
        events = self._episode_exclusions.without(events)
        messages = (each for each in events if isinstance(each, Message))
        turns = self._stored_turns({each: self._turn_uid(f"{each.key}:0") for each in messages})
        if first := next(filter(_is_work, events), None):
            turn = turns[first].record if isinstance(first, Message) else None
            self._resume(turn.at if turn else first.at)
        self._recorder.take(events, turns)

    def record_end(self, last_message: str, at: datetime | None, worked: tuple[float, float] | None) -> None:
        """Add what only a hook knows: the reply that ends the work, and the times between which it was done."""
        if last_message and at:
            self._resume(at)
            # A hook's entry that waited may find the transcript further on, in work that its message does not end.
            if not self._recorder.was_asked_after(at):
                self.add_to_episodes([Message("", "assistant", last_message, at=at)])
        if worked:
            self._resume(None)
            self._recorder.take_work_tree(*worked)

    def save_episodes(self, reached: tuple[Path, Bookmark] | None = None) -> bool:
        """Store the episodes as they stand, and with them how far the transcript has been recorded.

        False if there has been a purge since their words were read. Nothing is stored, and they must be recorded again.
        """
        context, (changes, requests) = self._context, self._recorder.collect()
        if not (changes or reached):
            return True
        with work.saving(context) as save:
            if capture.last_purge(context.db) != self._last_purge:
                self._start_recorder()
                return False
            for change in changes:
                if isinstance(change, Rename):
                    episodes.rename(context.db, context.workspace, context.project.uid, *change)
                elif isinstance(change, LoggedCommit):  # Its own episode gives way to the one that made it.
                    known = memories.ids_of(context.db, [commit_uid(context, change.hash)])
                    memories.delete(context.db, list(known.values()))
                else:
                    self.added["episodes"] += save(change)
            self._mark(map(_request_mark, requests))
            if reached:
                _move(context, reached[0], EPISODES, reached[1])
        return True

    def record_subagents(self, parent: Transcript) -> None:
        """Add the edits and commits of the subagents that have been at work since the current episode began."""
        self._resume(None)
        if started := self._recorder.started:
            for transcript in _subagents(self._context, parent, since=started.timestamp() - 1):
                pipeline = Pipeline(self._context, str(transcript.path), "all", delegated=True)
                pipeline._record_rest(transcript, _place(self._context, transcript.path, EPISODES), until=None)

    # Turns and facts

    def _store_messages(self, selected: list[KeptMessage], *, early: bool = False) -> None:
        context, by_key = self._context, {each.message.key: each for each in selected}
        replies = {key: fingerprint(each.message.text) for key, each in by_key.items() if each.message.role != "user"}
        copies = {key: self._reply_mark("early", words) for key, words in replies.items()}
        known = capture.marked(context.db, [*by_key, *copies.values()]) if selected else set()
        if not (unseen := [key for key in by_key if key not in known]):
            return
        parts = [part for key in unseen if copies.get(key) not in known for part in pieces(by_key[key])]
        stored = zip(parts, self._store_turns([part.message for part in parts]), strict=True)
        stating = [self._store_facts(part, turn_id) for part, turn_id in stored if statements.may_state(part.message)]
        with context.db.transaction():
            for said in stating if context.settings.small_model else ():
                _distil_later(said)
            kind = "early" if early else "said"
            self._mark([*unseen, *(self._reply_mark(kind, replies[key]) for key in unseen if key in replies)])

    def _store_turns(self, messages: list[Message]) -> Sequence[int | None]:
        if not self._keeps_turns:
            return [None] * len(messages)
        drafts = [
            Draft(
                text=each.text,
                form="turn",
                origin=each.role,
                speaker=each.role,
                at=each.at,
                kind="narration" if each.narration and len(each.text) < LONGEST_NARRATION else None,
                meta={} if each.via == "typed" else {"via": each.via},
                uid=self._turn_uid(each.key),
            )
            for each in messages
        ]
        self.added["turns"] += len(drafts)
        return write.append(self._context, drafts)

    def _store_facts(self, selected: KeptMessage, turn_id: int | None) -> Statements:
        said, decision = Statements(self._context, selected.message, turn_id), selected.decision
        if decision:
            self._count([said.save_decision(decision)])
        found = [] if self._context.settings.small_model else said.find()  # A model is slow, and so distils in a job.
        if found := [each for each in found if each.start >= (decision.end if decision else 0)]:
            self._count(said.save(found, selected.echoes))
        return said

    def _store_fixes(self, fixes: list[tuple[Fix, datetime | None]]) -> None:
        context, drafts = self._context, dict[str, Draft]()
        for fix, at in fixes:
            draft = Draft(text=fix.text, origin="assistant", type="failure", at=at, cites=Citation())
            mark = digest("fix", context.workspace, context.project.uid, fix.lesson)
            drafts.setdefault(mark, replace(draft, meta=statements.JUDGED, confidence=CONFIDENCE["medium"]))
        if drafts and (new := drafts.keys() - capture.marked(context.db, drafts)):
            self._count(write.save_all(context, [draft for mark, draft in drafts.items() if mark in new]))
            self._mark(new)

    def _count(self, saved: list[Saved | None]) -> None:
        self.added["facts"] += sum(1 for each in saved if each and each.action != "merged")

    # Episodes

    def _start_recorder(self) -> None:
        self._last_purge, self._resumed = capture.last_purge(self._context.db), False
        self._episode_exclusions = Exclusions.of(self._context)  # its own, since the episodes may be behind the turns
        self._recorder = Recorder(self._context, self._episode_exclusions, delegated=self._delegated, live=self._live)

    def _record_batch(self, transcript: Transcript, batch: Batch) -> Bookmark:
        if self._keeps_turns:
            self._recorder.note_opening(batch.events, from_the_start=not batch.start.offset)
            self.add_to_episodes(batch.events)
        else:
            _pass_over_subagents(self._context, transcript)
        # A reader that started here would not know that this work is to be passed over.
        if self.save_episodes(None if self._recorder.passes_over else (transcript.path, batch.place)):
            return batch.place
        return self._record_again(transcript, _place(self._context, transcript.path, EPISODES), until=batch.place)

    def _record_again(self, transcript: Transcript, start: Bookmark, until: Bookmark | None) -> Bookmark:
        """Record lines that are not at hand, and return the place reached."""
        for batch in transcript.read(start, until):
            start = self._record_batch(transcript, batch)
        return start

    def _record_rest(self, transcript: Transcript, start: Bookmark, until: Bookmark | None) -> None:
        end = start if start == until else self._record_again(transcript, start, until)
        if self._recorder.passes_over:
            self.save_episodes((transcript.path, end))

    def _stored_turns(self, uids: dict[Message, str]) -> dict[Message, StoredTurn]:
        """What the store holds of each message: its first piece, or that of the copy which was stored early."""
        db, found = self._context.db, self._remembered(uids.values())
        copies = {
            each: self._turn_uid(f"{self._reply_mark('said', fingerprint(redact(own_words(each.text))))}:0")
            for each, uid in uids.items()
            if uid not in found and each.role == "assistant"
        }
        found |= self._remembered(copies.values())
        marked = capture.marked(db, [_request_mark(uid) for each, uid in uids.items() if each.role == "user"])
        return {
            each: StoredTurn(uid, found.get(copies.get(each, uid)), _request_mark(uid) in marked)
            for each, uid in uids.items()
        }

    def _remembered(self, uids: Iterable[str]) -> dict[str, Record]:
        found = memories.select(self._context.db, "m.uid IN ?", [wanted]) if (wanted := list(uids)) else []
        # A turn that a forgotten memory cites has an empty period.
        return {turn.uid: turn for turn in found if turn.ended != "forgotten" and turn.valid_to != turn.at}

    def _resume(self, at: datetime | None) -> None:
        """Give the recorder the session's last episode, and the turns since then that were not yet enough for one."""
        if self._resumed:
            return
        context, recorder, self._resumed = self._context, self._recorder, True
        session = (context.db, context.workspace, context.session or "")
        last = episodes.last_of(*session, at if recorder.delegated else None)
        turns = [] if recorder.delegated else episodes.last_turns(*session, at or now(), EARLIER_TURNS)
        since = dropwhile(lambda turn: turn.origin != "user" or (last and turn.at <= last.said_at), turns)
        earlier = {replace(statements.message_of(turn), via="typed"): turn.uid for turn in since}
        recorder.resume(last, self._stored_turns(earlier) if earlier else {}, at)

    # The names under which things are stored

    def _mark(self, marks: Iterable[str]) -> None:
        capture.mark(self._context.db, self._context.workspace, self._context.project.uid, marks)

    def _reply_mark(self, kind: str, words: str) -> str:
        """A hook's copy of a reply has no key, so replies are also marked by the fingerprint of their words."""
        return digest(kind, self._context.session, "assistant", words)

    def _turn_uid(self, key: str) -> str:
        return f"turn-{digest(self._context.workspace, self._context.db.owner, key)[:16]}"


def _distil_later(said: Statements) -> None:
    """The job names its input and never holds it: a message that is not to be stored waits on this machine."""
    context, message, name = said.context, said.message, digest(said.message.key)
    if said.turn_id is None:
        held = {"role": message.role, "text": message.text, "via": message.via, "at": (message.at or now()).isoformat()}
        write_json(Spool(context.settings).held(name), held | {"session": context.session})
    context.enqueue("capture.distil", {"held": name} if said.turn_id is None else {"turn": said.turn_id})


def distil_message(context: Context, payload: Mapping[str, Any]) -> None:
    """Distil a message with `small_model`. That is slow and can fail, so it is a job."""
    turn_id, file = payload.get("turn"), Spool(context.settings).held(payload.get("held", ""))

    def remembered() -> Message | None:
        if turn_id:
            turn = memories.find(context.db, turn_id)
            return statements.message_of(turn) if turn and turn.ended != "forgotten" else None
        if not file.is_file() or Exclusions.of(context).off_the_record:
            return None
        held = json.loads(file.read_bytes())
        return Message(file.name, held["role"], held["text"], held["via"], at=moment(held["at"]))

    if message := remembered():
        said = Statements(context, message, turn_id)
        found = said.find(by_model=bool(context.settings.small_model))
        if remembered() == message:  # It may have been forgotten or purged meanwhile.
            said.save(found, statements.shown_to(context) if message.role == "assistant" else None)
    if not turn_id:
        file.unlink(missing_ok=True)


def commit_uid(context: Context, full_hash: str) -> str:
    return f"episode-{digest(context.workspace, context.db.owner, context.project.uid, full_hash)[:16]}"


def _request_mark(turn_uid: str) -> str:
    return digest("episode", turn_uid)


def _is_work(event: Event) -> bool:
    return not (isinstance(event, Injected) or (isinstance(event, Summary) and event.kind == "title"))


def is_cut(context: Context, transcript: Transcript) -> bool:
    """Whether half a line is left after all that has been read."""
    return transcript.end().offset > _place(context, transcript.path, TURNS).offset


def pass_over(context: Context, transcript: Transcript) -> None:
    """What was said while capture was off stays uncaptured when it is turned on again."""
    end = transcript.end()
    for purpose in (TURNS, EPISODES):
        _move(context, transcript.path, purpose, end)
    _pass_over_subagents(context, transcript)


def _pass_over_subagents(context: Context, parent: Transcript) -> None:
    for transcript in _subagents(context, parent):
        _move(context, transcript.path, EPISODES, transcript.end())


def _subagents(context: Context, parent: Transcript, since: float = 0) -> Iterator[Transcript]:
    """Those with lines that no episode has had."""
    for file in parent.subagents():
        with suppress(FileNotFoundError):
            stat = file.stat()
            if stat.st_mtime >= since and stat.st_size != _place(context, file, EPISODES).offset:
                transcript = Transcript.open(file)
                yield from [transcript] if transcript and transcript.header.parent == parent.header.session else []


def _mark_what_hooks_told(context: Context, transcript: Transcript) -> None:
    """The turns that an earlier release took from a client's hooks have other keys. They must not be stored again."""
    for last in episodes.last_turns(context.db, context.workspace, context.session or "", now(), 1):
        said = [each for batch in transcript.read(Bookmark()) for each in batch.events if isinstance(each, Message)]
        if not capture.marked(context.db, [each.key for each in said]):
            told = [each.key for each in said if each.at and each.at <= last.at + timedelta(seconds=2)]
            capture.mark(context.db, context.workspace, context.project.uid, told)


def _place(context: Context, file: Path, purpose: tuple[str, ...]) -> Bookmark:
    return Bookmark(*capture.read_position(context.db, _key(file, purpose)))


def _move(context: Context, file: Path, purpose: tuple[str, ...], place: Bookmark) -> None:
    capture.set_read_position(context.db, context.workspace, context.project.uid, _key(file, purpose), *place)


def _key(file: Path, purpose: tuple[str, ...]) -> str:
    return digest(os.path.normcase(file.resolve()), *purpose)
