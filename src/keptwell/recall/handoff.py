"""What an agent is told of past work without asking: where it stopped, and what was done to a file."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

from keptwell.recall import render
from keptwell.records import STATEMENTS, TRUSTED, Episode, Record
from keptwell.scope.checkout import find_checkout
from keptwell.scope.context import Context
from keptwell.scope.injections import InjectedItem
from keptwell.scope.secrecy import masked_branch
from keptwell.store import episodes, graph, memories
from keptwell.text.clean import shorten
from keptwell.text.times import day

EARLIER = 3
SAME_SITTING = timedelta(hours=12)
LINE_CHARS = 200
FILE_CHARS = 799
FILE_FACTS, FILE_EPISODES = 2, 3


@dataclass
class Excerpt:
    lines: list[str] = field(default_factory=list)
    items: list[InjectedItem] = field(default_factory=list)

    def add(self, line: str, record: Record, room: int, heading: str = "") -> bool:
        """Add a whole item, with its heading, if all the lines then fit in `room` characters."""
        lines = [*self.lines, *([heading] if heading and heading not in self.lines else []), line]
        if fits := len("\n".join(lines)) <= room:
            self.lines = lines
            self.items.append(InjectedItem(record, line, heading.rstrip(":")))
        return fits


def hand_off(context: Context, room: int, without: tuple[int, ...] = ()) -> Excerpt:
    """The latest work on this branch, and a line each for a few pieces before it, within `room` characters."""
    where, told = context.only_here(origins=("assistant",)), Excerpt()
    checkout = find_checkout(context.cwd)
    branch = checkout.branch() if checkout and context.project.kind == "git" else None
    found = episodes.newest(context.db, where, 2 * EARLIER, branch=(branch, "") if branch else None)
    own = episodes.last_of(context.db, context.workspace, context.session) if context.session else None
    if own and own.id in without:  # a resumed conversation holds its own work, and lacks only what came after it
        found, own = [each for each in found if each.said_at > own.said_at], None
        if not found:
            return told
    if isinstance(own, Episode) and own.current and own.project == context.project.uid:
        main, heading = own, "Where this conversation's work stands:"
    elif found:
        # A question that was answered in passing does not hide the work around it.
        recent = [each for each in found if found[0].said_at - each.said_at < SAME_SITTING]
        main = next((each for each in recent if each.files or each.open_steps or each.outcome != "unknown"), found[0])
        named = masked_branch(context, branch)  # the heading is logged, as the reason for the injection
        heading = "Where work stopped" + (f" on branch {shorten(named, 60)}:" if named else ":")
    else:
        elsewhere = episodes.newest(context.db, where, 1)
        return Excerpt([render.escape(_pointer(each)) for each in elsewhere if each.id not in without])
    if main.id in without:
        return told
    heading = render.escape(heading)
    if not told.add(render.line(main), main, room, heading):
        told.add(f"- {render.brief(main, room - len(heading) - 5)}", main, room, heading)
    for each in [each for each in found if each.id != main.id and each.id not in without][:EARLIER]:
        told.add(f"- {render.brief(each, LINE_CHARS, summary=False)}", each, room, "Other recent work:")
    return told


def file_history(context: Context, path: str, room: int = FILE_CHARS) -> Excerpt:
    """The facts anchored to a file and its latest episodes, but for this session's own, within `room` characters."""
    where, told = context.only_here(), Excerpt()
    heading = render.escape(f"Earlier work on {shorten(path, 120)}, from memory:")
    facts = memories.load(context.db, graph.anchored_on_file(context.db, replace(where, forms=STATEMENTS), path))
    facts.sort(key=lambda each: (each.origin not in TRUSTED, not each.vital, -each.said_at.timestamp()))
    for fact in facts[:FILE_FACTS]:
        told.add(render.line(replace(fact, text=shorten(fact.text, LINE_CHARS))), fact, room, heading)
    found = episodes.newest(context.db, replace(where, not_session=context.session), FILE_EPISODES, paths=[path])
    for number, episode in enumerate(found):
        left = room - len("\n".join(told.lines or [heading])) - 3
        if left >= LINE_CHARS * 0.7:
            share = max(left // min(len(found) - number, 2), min(left, LINE_CHARS))
            told.add(f"- {render.brief(episode, share, files=False)}", episode, room, heading)
    return told


def _pointer(episode: Episode) -> str:
    latest = f"The latest was on branch {shorten(episode.branch, 60)}, on {day(episode.said_at)}"
    return f"No work is recorded on this branch. {latest}; `history` lists it."
