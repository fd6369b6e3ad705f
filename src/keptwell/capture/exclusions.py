"""What the user keeps out of memory: a mode, a pause, a conversation off the record, and what is marked private.

Hooks must know it before they write anything, with no store at hand, so it is kept in small files in the home folder.
"""

import json
import os
import re
import time
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from keptwell.atomic import write_json
from keptwell.capture.events import Call, Event, Message, Outcome, Steps, Summary
from keptwell.errors import StoreError
from keptwell.scope.checkout import find_checkout
from keptwell.scope.secrecy import Secrecy
from keptwell.settings import Settings
from keptwell.text.redact import PRIVATE
from keptwell.text.sentences import sentences

if TYPE_CHECKING:
    from keptwell.scope.context import Context

# The ways to ask, in plain words, that a conversation not be remembered.
_CONVERSATION = (
    r"(?:this|our|the current|today's|the rest of (?:this|the|our)) (?:whole |entire )?"
    r"(?:conversation|convo|chat|session|discussion|exchange)"
)
_SAID = r"(?:i|we)(?:'m| am|'re| are)? (?:about to |going to )?(?:say|said|tell you|told you|discuss|talk about|share)"
_ALL_THIS = (
    rf"(?:(?:(?:any(?: part)?|a record|a memory) of |(?:any|every|no)thing (?:from|in|about|said in) )?{_CONVERSATION}"
    rf"|(?:any|none) of this|(?:(?:any|every|no)thing|(?:any of )?what) (?:{_SAID}|(?:that )?follows|from (?:here|now))"
    rf"(?: (?:on|here|next|today|in {_CONVERSATION}))?)"
)
_THIS = r"(?:this(?: one| part)?|that|it|the following)"
_MEMORY = r"(?:your |the |long-term )*(?:memory|memories|keptwell)"
_VERB = r"(?:remember|save|store|record|log|keep|capture|retain|persist|memori[sz]e)"
_KEEP = rf"{_VERB}(?:,? (?:or )?{_VERB}){{0,2}}"
_KEPT = r"(?:remembered|saved|stored|recorded|logged|kept|captured|retained)"
_DONT = r"(?:do not|don'?t|didn't|never|not|i (?:don'?t|do not) want you to|you (?:must|should)(?: not|n't))"
_OFF = r"off[ -]the[ -]record"
_WISHES = (
    rf"(?:(?:let's |can we |we're )?(?:go|going|talk|speak|speaking) |we're )?{_OFF}",
    rf"(?:{_THIS}|{_ALL_THIS})(?: is|'s| stays| should stay) (?:\w+ )?(?:{_OFF}|out of {_MEMORY}|not to be {_KEPT})",
    rf"(?:let's |can we )?(?:keep|leave|take) (?:{_THIS}|{_ALL_THIS}) (?:out of {_MEMORY}|{_OFF})",
    rf"exclude (?:{_THIS}|{_ALL_THIS}) from {_MEMORY}",
    rf"{_DONT} {_KEEP} {_ALL_THIS}(?: (?:in|to) {_MEMORY})?",
    rf"forget (?!\w+ {_SAID}){_ALL_THIS}",  # "Forget what I said" only takes back a request.
    rf"{_DONT} (?:remember|memori[sz]e) (?:this|the following|anything)",
    rf"(?:{_THIS}|{_CONVERSATION})(?: is|'s) (?:private|confidential)\W+(?:so |please )*{_DONT} {_KEEP} {_THIS}",
    rf"{_DONT} (?:{_KEEP}|put|add|commit|write) (?:{_THIS}|{_ALL_THIS}) (?:in|into|to) {_MEMORY}",
    rf"stop (?:remembering|saving|recording|capturing) {_ALL_THIS}",
    rf"(?:(?:turn|switch) off|disable|pause|no) {_MEMORY} (?:for|in|during) {_CONVERSATION}",
    rf"(?:{_ALL_THIS} (?:should|must)(?: not|n't) be|i (?:don'?t|do not) want {_ALL_THIS}(?: to be)?"
    rf"|(?=no){_ALL_THIS} (?:should|must|is to) be) {_KEPT}",
    r"no (?:guardes|recuerdes) (?:nada de )?esta conversación|não (?:guarde|salve) esta conversa",
    r"ne (?:retiens|mémorise|garde) (?:pas|rien de) cette conversation",
    r"(?:speicher|merk)e? (?:dir )?diese[sn]? (?:gespräch|unterhaltung|chat) (?:bitte )?nicht",
)
# A wish must be a whole clause, so that a task such as "add an off the record mode" is none.
_OFF_THE_RECORD = re.compile(
    r"(?:^|[,;:(—–]| - |\b(?:and|but|so)\b)\W{0,4}(?:(?:ok|okay|hey|btw|also|now|please|pls|just|strictly|bitte)\W{1,4}"
    r"|(?:can|could|would|will) you |i(?:'d like|'d rather| want) (?:you )?(?:to )?){0,4}"
    rf"(?:{'|'.join(_WISHES)})(?: (?:please|now|here|at all|anywhere|for now|for a \w+)){{0,3}}"
    r" ?(?:$|[,;:.!?)—–]|- |\b(?:and|but|because|when|after|afterwards|once|i|my|we)\b)",
    re.IGNORECASE,
)
# To a programmer "memory" is also RAM, and a "session" a login.
_PLAINLY_OURS = re.compile(r"conver|chat|record|remember|your |keptwell|gespräch|unterhaltung", re.IGNORECASE)
_OF_PROGRAMS = re.compile(
    r"\b(?:ram|disk|stream|buffer|cache|file|load|heap|leak|token|cookie|redis|database|db|array|list)(?:s|e?d|ing)?\b",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|“[^“”\n]*”|^[>|].*?$", re.DOTALL | re.MULTILINE)
_ENDS = 600
STRICTEST_FIRST = ("off", "facts", "all")


@dataclass(frozen=True, slots=True)
class CapturePause:
    project: str
    """Its uid, or nothing for every project."""
    place: str
    """As `place_of` gives it."""
    since: float
    until: float | None = None

    @property
    def began(self) -> datetime:
        return datetime.fromtimestamp(self.since, UTC)


def place_of(folder: str | Path) -> str:
    """What stands for a project where there is no store: the git directory that its worktrees share, or its folder."""
    checkout = find_checkout(resolved := Path(folder).resolve())
    return str(checkout.common if checkout else resolved)


def pauses(home: Path) -> list[CapturePause]:
    """Past ones too: what was said in them is never backfilled."""
    try:
        return [CapturePause(**each) for each in json.loads((home / "pauses.json").read_bytes())]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError) as error:
        raise StoreError(f"Cannot read {home / 'pauses.json'}, so nothing is captured. Repair or delete it.") from error


def pause_in(home: Path, cwd: str | Path, names: Collection[str] = ()) -> CapturePause | None:
    """The pause that is going on in a folder's project, or one of these uids. One for every project comes first."""
    going_on = [each for each in pauses(home) if each.until is None and _covers(each, cwd, names)]
    return min(going_on, key=lambda each: each.project, default=None)


def set_paused(home: Path, project: str, place: str, paused: bool) -> bool:
    """False if it already was so. Ending the pause of every project ends the others too."""
    known = pauses(home)
    ends_all = not (project or paused)
    current = [each for each in known if each.until is None and (ends_all or each.project == project)]
    if paused == bool(current):
        return False
    known = [replace(each, until=time.time()) if each in current else each for each in known]
    known += [CapturePause(project, place, time.time())] if paused else []
    write_json(home / "pauses.json", list(map(asdict, known)))
    return True


def capture_mode(settings: Settings, cwd: str, names: Collection[str] = ()) -> str:
    """How much is captured in a folder: `all`, `facts` or `off`.

    A key of `capture_projects` is a project's name or uid, or a folder with all that is under it.
    `names` are the project's, where the store is at hand. Without them the checkout's own name stands in.
    While capture is paused, it is `off`.
    """
    if pause_in(settings.home, cwd, names):
        return "off"
    # A team's store gets no raw conversation unless someone asks for that.
    default = settings.capture or ("facts" if settings.database_url else "all")
    if not settings.capture_projects:
        return default
    folders = [folder := Path(cwd).resolve(), *folder.parents]
    checkouts = (each for each in folders if (each / ".git").exists())
    known = {name.casefold() for name in names or [next(checkouts, folder).name]}
    by_name = [mode for key, mode in settings.capture_projects.items() if key.casefold() in known]
    by_folder = {
        path.resolve(): mode
        for key, mode in settings.capture_projects.items()
        if (path := Path(key).expanduser()).is_absolute()
    }
    nearest = [by_folder[each] for each in folders if each in by_folder][:1]
    return min(by_name + nearest or [default], key=STRICTEST_FIRST.index)


def asks_for_secrecy(prompt: str) -> bool:
    """Whether a prompt asks, at its start or its end and in the user's own words, not to remember the conversation."""
    text = _QUOTED.sub(" it ", prompt).replace("’", "'")
    ends = text if len(text) < 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"
    wishes = (wish for each in sentences(ends) for wish in _OFF_THE_RECORD.finditer(each.text))
    return any(_PLAINLY_OURS.search(wish[0]) or not _OF_PROGRAMS.search(wish.string) for wish in wishes)


class Exclusions(Secrecy):
    """What is kept out of one session: pauses, private words, or all of it."""

    def __init__(self, home: Path, session: str | None, cwd: str | Path, project: str = "") -> None:
        super().__init__(home, session)
        self._pauses = [each for each in pauses(home) if _covers(each, cwd, [project])]
        self.muted = False
        """The last request was made in a pause."""

    @classmethod
    def of(cls, context: "Context") -> "Exclusions":
        return cls(context.settings.home, context.session, context.cwd, context.project.uid)

    def in_pause(self, start: float, end: float | None = None) -> bool:
        """Whether capture was paused at a time, or at any between two."""
        return any(each.since <= (end or start) and start <= (each.until or start) for each in self._pauses)

    def hear(self, prompt: str) -> None:
        """Take note of what a prompt keeps out of memory."""
        self.add_private_words(prompt)
        if not self._off and asks_for_secrecy(prompt):
            self.go_off_the_record()

    def without(self, events: Iterable[Event]) -> list[Event]:
        """The events that may be captured. A request made in a pause takes the agent's whole answer with it."""
        self._load()  # Another reader, or a hook, may have heard more since.
        kept = []
        for event in events:
            paused = bool(event.at and self.in_pause(event.at.timestamp()))
            if isinstance(event, Message) and event.role == "user":
                self.muted = paused
                self.hear(event.text)
            if not (paused or self.muted or self.off_the_record):
                kept.append(self._without_private(event) if self._private else event)
        return kept

    def blank(self, text: str) -> str:
        """The text without the sentences that repeat a word of a private span."""
        pieces, done = [], 0
        for sentence in sentences(text) if self.repeats_private(text) else ():
            if self.repeats_private(sentence.text):
                pieces += [text[done : sentence.start], PRIVATE]
                done = sentence.end
        return "".join([*pieces, text[done:]])

    def names_private(self, path: str) -> bool:
        """Whether a file, or a folder on this path to it, is named by a word of a private span."""
        return self.repeats_private(os.path.splitext(path)[0])  # noqa: PTH122

    def _without_private(self, event: Event) -> Event:
        if isinstance(event, Message):
            event = replace(event, branch=self.branch(event.branch))
        if isinstance(event, Summary) or (isinstance(event, Message) and event.role == "assistant"):
            return replace(event, text=self.blank(event.text))
        if isinstance(event, Call):
            path, old = ("" if self.names_private(Path(each).name) else each for each in (event.path, event.moved_from))
            text, command = self.blank(event.text), self.blank(event.command)
            return replace(event, text=text, command=command, path=path, moved_from=old)
        if isinstance(event, Outcome):
            return replace(event, output=self.blank(event.output))
        if isinstance(event, Steps):
            return replace(event, texts={step: self.blank(text) for step, text in event.texts.items()})
        return event


def _covers(pause: CapturePause, cwd: str | Path, names: Collection[str]) -> bool:
    return pause.project in ("", *names) or bool(pause.place and Path(place_of(cwd)).is_relative_to(pause.place))
