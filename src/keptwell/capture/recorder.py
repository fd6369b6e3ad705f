"""Turn a conversation's events into episodes: which request starts new work, and which reply sums it up."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from keptwell.capture import prose
from keptwell.capture.actions import Actions, Change
from keptwell.capture.events import (
    Call,
    Event,
    Interrupted,
    Message,
    Opened,
    Outcome,
    Steps,
    Summary,
    digest,
    own_words,
)
from keptwell.capture.exclusions import Exclusions
from keptwell.capture.statements import is_acknowledgement
from keptwell.capture.work import (
    ASKED_CHARS,
    SUMMARY_CHARS,
    FollowUp,
    Round,
    RunningCall,
    Work,
    asks_to_commit,
)
from keptwell.recall.prompts import task_terms
from keptwell.records import Record
from keptwell.scope.context import Context
from keptwell.text.clean import clean, shorten
from keptwell.text.redact import redact
from keptwell.text.terms import index_terms
from keptwell.text.times import now

LONG_REPLY = 500
"""A conversation in which no tool is used is an episode only with a reply this long."""
BREAK = timedelta(hours=3)
MOST_ROUNDS = 4
"""After this many requests that changed something, the work goes on in a new episode, so that its card stays true."""
SHOWN_FOLLOW_UPS = 3
REMARK_CHARS = 220
MOST_RUNNING = 20
_REFERS_BACK = re.compile(
    r"\W*(?:(?:ok(?:ay)?|oh|hmm+|and|now|please|can you|could you)\b\W*)*"
    r"(?:y(?:es|eah|ep)|no(?:pe)?|but|also|actually|still|wait|instead|it|that|this(?! \w+ )|these|those|same|not)\b"
    r"|.{0,60}\b(?:it|that|them|too|as well|instead|again)\W*$",
    re.IGNORECASE,
)


class StoredTurn(NamedTuple):
    """What the store holds of a message."""

    uid: str
    record: Record | None
    """None if it was never stored, or has been forgotten or purged."""
    recorded: bool
    """Whether it is a request that an episode has already had."""


class Recorder:
    """For one session. Call `resume`, then `take` with its events in order. It stores nothing: see `collect`."""

    def __init__(self, context: Context, exclusions: Exclusions, *, delegated: bool, live: bool) -> None:
        """With `delegated`, the events are a subagent's, and add to the episode that was going on at their time.

        Unless it is `live`, the context's branch is only the one on which the session began.
        """
        self.delegated = delegated
        self._context, self._exclusions, self._live = context, exclusions, live
        self._changes: list[Change] = []
        self._actions = Actions(context, exclusions, self._changes)
        self._work: Work | None = None
        self._changed = False
        self._unstored = self._repeated = False
        """The work that is going on is passed over: its request is not in the store, or is in an episode already."""
        self._requests: list[str] = []
        self._recorded: list[str] = []
        """The uids of the requests of the episode that is going on, and of those in `_changes`."""
        self._calls: dict[str, list[Call]] = {}
        self._remarks: list[str] = []
        """The agent's since its last reply. Only the last that says something is shown, so they wait unread."""
        self._title = ""
        self._awaits_opening, self._opening = False, ""

    @property
    def started(self) -> datetime | None:
        """When the episode that is going on began."""
        return self._work.started if self._work else None

    @property
    def passes_over(self) -> bool:
        """Whether the work that is going on is left out, until the next request."""
        return self._unstored or self._repeated or self._exclusions.muted

    def was_asked_after(self, at: datetime) -> bool:
        return bool(self._work and self._work.reader.asked_at > at.timestamp())

    def note_opening(self, events: Sequence[Event], *, from_the_start: bool) -> None:
        """Look for the session's first request, withheld or not. A client's title goes only with that one."""
        self._awaits_opening |= from_the_start
        requests = (each for each in events if isinstance(each, Message) and each.role == "user")
        if self._awaits_opening and (first := next(requests, None)):
            self._awaits_opening, self._opening = False, first.key

    def resume(self, last: Record | None, earlier: Mapping[Message, StoredTurn], at: datetime | None) -> None:
        """Take up the session's last episode and the turns since then. `at` is the time of the next event."""
        if last and last.current:
            self._work = Work.of(last)
            self._repeated = bool(at and at < last.at)  # as when the file was rewritten
        if self.delegated:
            late = self._work and not self._work.unfinished and (at or now()) > self._work.ended + BREAK / 6
            self._unstored = bool(late) or not self._work
            return
        for call in self._work.reader.running if self._work else ():
            self._calls.setdefault(call["key"], []).append(Call(**call))
        for message, turn in earlier.items():
            self._message(message, turn)

    def take(self, events: Sequence[Event], turns: Mapping[Message, StoredTurn]) -> None:
        present = now()
        for event in events:
            if isinstance(event, Summary) and event.kind == "title":
                self._title = shorten(redact(event.text), 100)
                continue
            if isinstance(event, Message):
                self._message(event, turns[event])
            elif not (self._unstored or self._repeated):
                self._action(event)
            if self._work and self._changed and event.at:
                self._work.ended = max(self._work.ended, min(event.at, present))

    def take_work_tree(self, since: float, until: float) -> None:
        self._changed |= bool(self._work and self._actions.work_tree(self._work, since, until))

    def collect(self) -> tuple[list[Change], list[str]]:
        """What is to be stored since the last call, in order, and the uids of the requests in it."""
        self._keep()
        collected = self._changes[:], self._recorded[:]
        del self._changes[:], self._recorded[:]
        return collected

    def _message(self, message: Message, turn: StoredTurn) -> None:
        if message.role == "user" and message.via not in ("dialog", "refusal"):
            self._request(message, turn)
        elif turn.record:
            self._unstored = False
        if self._unstored or self._repeated:
            return
        work, text = self._current(message.at), turn.record.text if turn.record else ""
        work.branch = message.branch or work.branch
        work.turns += [turn.record.id] if turn.record and not message.narration else []
        if message.via in ("dialog", "refusal"):
            work.add_keywords(text, 30)
        elif message.role == "assistant" and message.narration:
            self._remarks.append(text)
            work.unfinished = True
        elif message.role == "assistant":
            self._remarks.clear()
            _add_reply(work, text)

    def _request(self, message: Message, turn: StoredTurn) -> None:
        self._show_last_remark()
        work, is_command = self._work, message.via == "command"
        if work and turn.uid == work.reader.request:  # the same rows again, as when the file was rewritten
            self._repeated = False
            return
        # A fork repeats its parent's requests, which are in episodes already, or were until those were purged.
        self._repeated = turn.recorded
        if turn.record or not (is_command or is_acknowledgement(own_words(message.text))):
            self._unstored = turn.record is None
        if self._repeated or self._unstored:
            self._close()
            return
        text = turn.record.text if turn.record else shorten(redact(message.text), 80).partition(" ")[0] * is_command
        asked_at = message.at.timestamp() if message.at and message.at <= now() else 0
        follows_up = work and not _starts_anew(work, message, text)
        if work and follows_up:
            work.reader.changing_rounds += work.reader.changed
        if work and follows_up and work.reader.changing_rounds < MOST_ROUNDS:
            _add_follow_up(work, message, text)
        else:
            work = self._begin(message, turn.uid, text)
        work.reader.request, work.reader.asked_at = turn.uid, asked_at
        self._requests.append(turn.uid)

    def _begin(self, message: Message, uid: str, text: str) -> Work:
        earlier = self._work
        only_talk = earlier is not None and earlier.reader.opens_session and not earlier.reader.worked
        self._close()
        work = self._current(message.at, uid)
        work.asked = prose.opening(text, ASKED_CHARS)
        work.reader = Round(opens_session=only_talk or bool(self._opening and message.key == self._opening))
        if earlier and len(task_terms(text)) < 2:
            goal = earlier.asked.partition(" Carrying on with: ")
            asked = f"{work.asked or redact(message.text)} Carrying on with: {goal[2] or goal[0]}"
            work.asked, work.todo = shorten(asked, ASKED_CHARS), earlier.todo
        work.branch = earlier.branch if earlier and not (self._live and work.branch) else work.branch
        work.add_keywords(text, 400)
        return work

    def _action(self, event: Event) -> None:
        if isinstance(event, Call | Opened | Steps):
            work = self._current(event.at)
            work.unfinished, work.reader.worked = work.unfinished or not self.delegated, True
            if isinstance(event, Call):
                others = [each for each in self._calls.get(event.key, []) if each.path != event.path]
                self._calls[event.key] = [*others, event]
            elif isinstance(event, Opened):
                self._actions.read(work, event.path)
            else:
                steps = ({} if event.whole else {step[0]: step[1] for step in work.todo}) | event.texts
                work.todo = [[step, shorten(redact(text), prose.STEP_CHARS)] for step, text in steps.items() if text]
        elif isinstance(event, Outcome):
            for call in self._calls.pop(event.key, []):
                if call.command:
                    self._actions.command(self._current(call.at), call, event)
                elif not event.failed:
                    self._actions.edit(self._current(call.at), call)
        elif isinstance(event, Summary) and self._work:
            self._summary(self._work, event)
        elif isinstance(event, Interrupted):
            self._calls.clear()
            if self._work:
                self._work.reader.interrupted = True

    def _summary(self, work: Work, summary: Summary) -> None:
        text, since, until = redact(summary.text[:12_000]), work.started.timestamp(), (summary.at or now()).timestamp()
        if summary.kind == "plan":
            work.plan, self._changed = prose.summary(text, SUMMARY_CHARS), True
            work.add_keywords(text, 200)
        elif not self._exclusions.in_pause(since, until):  # A recap may tell of what was done in a pause.
            self._remarks.clear()
            work.progress, self._changed = prose.summary(text, 2 * REMARK_CHARS), True

    def _show_last_remark(self) -> None:
        summaries = (prose.summary(text, REMARK_CHARS) for text in reversed(self._remarks))
        if self._work:
            self._work.progress = next(filter(None, summaries), self._work.progress)
        self._remarks.clear()

    def _current(self, at: datetime | None, request: str = "") -> Work:
        """The episode that is going on, which is about to change."""
        context, self._changed = self._context, True
        if self._work is None:
            started = min(at or now(), now())
            name = digest(context.workspace, context.db.owner, request or (context.session, started))
            self._work = Work(uid=f"episode-{name[:16]}", started=started, ended=started, branch=context.branch or "")
        return self._work

    def _keep(self) -> None:
        """Put the episode among the changes as it stands, if there is enough of it."""
        if not (work := self._work):
            return
        self._show_last_remark()
        if self._title and not work.title and work.reader.opens_session:
            work.title, self._changed = self._title, True
        if self._changed and work.reader.worked and (work.asked or work.reply or work.edits):
            if not self.delegated:
                running = [call for calls in self._calls.values() for call in calls][-MOST_RUNNING:]
                work.reader.running = [self._pending(call) for call in running]
            work.branch = self._exclusions.branch(work.branch)
            self._changes.append(work)
            self._recorded += self._requests
            self._changed, self._requests = False, []

    def _close(self) -> None:
        self._keep()
        self._work, self._requests = None, []

    def _pending(self, call: Call) -> RunningCall:
        path, cwd = ("" if self._exclusions.names_private(each) else each for each in (call.path, call.cwd))
        return {"key": call.key, "command": redact(clean(call.command[:8000]))[:2000], "path": path, "cwd": cwd}


def _starts_anew(work: Work, message: Message, text: str) -> bool:
    terms, round_ = set(task_terms(text[:2000])), work.reader
    if not round_.worked and not work.reply:
        return bool(terms)
    if len(terms) < 2:
        return False
    if message.via == "plan" or (message.at or now()) - work.ended > BREAK:
        return True
    if work.unfinished and not (work.edits and round_.interrupted) and len(text) < LONG_REPLY:
        return False  # typed while the agent was at work, or to redirect it before it had changed anything
    if work.edits and not work.commits and asks_to_commit(text):
        return False
    if not round_.worked or (work.commits and work.evidence == "done" and not work.unfinished):
        return not _REFERS_BACK.match(text) or bool(work.commits)
    if len(text) > LONG_REPLY:
        return True
    return not (_REFERS_BACK.match(text) or len(terms & set(index_terms(work.card()))) / len(terms) >= 0.6)


def _add_follow_up(work: Work, message: Message, text: str) -> None:
    follow_up = FollowUp(prose.opening(text or redact(message.text), REMARK_CHARS // 2), "")
    answered = [each for each in work.follow_ups if each.reply or task_terms(each.asked)]
    work.follow_ups = [*answered, follow_up][-SHOWN_FOLLOW_UPS:]
    work.add_keywords(text, 100)
    work.reader = replace(work.reader, follows_up=True, shell_times=[], changed=False, interrupted=False)


def _add_reply(work: Work, text: str) -> None:
    round_ = work.reader
    round_.worked |= len(text) >= LONG_REPLY
    work.progress, work.unfinished = "", False
    if not text:
        return
    work.left = prose.steps_left(text)
    work.add_keywords(text, 250)
    # The summary is the reply to the first request that changed something. Until then it is the fullest one.
    is_main = not round_.changing_rounds and (round_.changed or len(text) > len(work.reply))
    if is_main or not work.reply or not work.follow_ups:
        work.reply = prose.summary(text, SUMMARY_CHARS) or work.reply
        if round_.follows_up and work.follow_ups:
            asked = [each.asked for each in work.follow_ups if task_terms(each.asked) and each.asked not in work.asked]
            work.asked, work.follow_ups = shorten(" Then: ".join([work.asked, *asked]), 2 * ASKED_CHARS), []
    else:
        work.follow_ups[-1] = work.follow_ups[-1]._replace(reply=prose.summary(text, REMARK_CHARS))
