"""Select a few sentences from a request, a plan or an agent's reply. Nothing is reworded."""

import re
from collections.abc import Iterator

from keptwell.text.clean import shorten
from keptwell.text.sentences import sentences

_READ_CHARS = 12_000
_BLOCKS = re.compile(r"<!--.*?-->|^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)
_ONE_LINE_OF_CODE = re.compile(r":\s{1,20}```\w*\n[ \t]*([^\n`]{1,100})\n[ \t]*```")
# A few words that only lead into a block of code go with it.
_BEFORE_CODE = re.compile(r"(?:(?<=^)|(?<=[.!?] ))[^.!?\n]{1,50}:(?=\s{1,20}```)|(:)(?=\s{1,20}```)", re.MULTILINE)
_LINK = re.compile(r"\[([^\]\n]{1,200})\]\([^)\s]{1,500}\)")
_EMPHASIS = re.compile(r"\*\*(?=\S)|(?<=\S)\*\*|[✅✓✔❌🎉🚀]\ufe0f? ?")
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+(?:\[[ x]\] )?")
_HEADING = re.compile(r"\s*(?:#{1,6} +(?P<title>.*)|\*\*[^*]{1,40}\*\*:?\s*$|\w[\w' ]{0,24}:\s*$)")
# Rules, table rows, the fields of a form such as `base_commit: 35b0378`, and directives to the client.
_NOT_PROSE = re.compile(r"\s*(?:[-=_*`\s]*$|\||[a-z][\w-]*: \S+$|::[\w-]+\{)")
_TERMINAL = re.compile(r"\s*(?:[$❯>%] |\[?\d\d[:-]|\w+=\S|at \S+ \(|File \")|.*(?:\\$|\d\d:\d\d:\d\d|\d%)")
_CLIENTS_WORDS = re.compile(
    r"\A.*^#+ My request for Codex:|\AImplement the following plan:|^If you need specific details from before .*",
    re.DOTALL | re.MULTILINE,
)
_FIELD_NAME = re.compile(r"^[a-z]+_[a-z_]+: ")
_PLEASANTRY = re.compile(
    r"^(?:(?:perfect|great|excellent|done|good|okay|ok|alright|sure|all (?:done|clean|good|green|set))"
    r"(?:[!.,]| [-–—])\s*)+"
    r"|^(?:here(?:['’]s| is| are)|let me (?:summari[sz]e|provide|give))\b.{0,80}[:.]$|^let me know\b.*",
    re.IGNORECASE,
)
# What a reader most needs of a long reply: the cause, the change, and what was dropped or is left.
_TELLING = re.compile(
    r"\b(?:because|root cause|caused|the (?:bug|issue|problem|fix) (?:was|is)|tried|instead|revert\w*|abandon\w*"
    r"|did(?:n['’]t| not)|could(?:n['’]t| not)|not yet|still|uncommitted|blocked)\b",
    re.IGNORECASE,
)
_LEFT = (
    r"(?:next steps?|next|remaining(?: work| steps| items)?|(?:still |left )?to[ -]?do|still open|not done(?: yet)?)"
)
_LEFT_HEADING = re.compile(rf"[\s#*]*{_LEFT}[*:\s]*$", re.IGNORECASE)
_LEFT_SENTENCE = re.compile(rf"(?:{_LEFT}:|(?:I|we) still (?:need|have) to) +(.+)", re.IGNORECASE)
_MAY_BE_LEFT = re.compile(r"next|remaining|still|not done|to[ -]?do")
MOST_STEPS = 8
STEP_CHARS = 140


def opening(text: str, chars: int) -> str:
    """The start of a request as one line, with its end if it is long: people ask before or after what they paste."""
    text = _CLIENTS_WORDS.sub("", text)
    typed = "\n".join(line for line in text.split("\n") if not _TERMINAL.match(line))
    found = list(_sentences(typed[:_READ_CHARS])) or list(_sentences(text[:_READ_CHARS])) or [text]
    last = next(reversed(list(_sentences(typed[-600:]))), "")
    if (last.endswith("?") or typed != text) and len(last) < chars // 2 and sum(map(len, found)) > chars:
        return f"{shorten(' '.join(found), chars - len(last) - 1)} {last}".strip()
    return shorten(" ".join(found), chars)


def summary(text: str, chars: int) -> str:
    """The first sentences of a reply, a question that ends it, and the most telling between them, in their order."""
    found = [shorten(each, max(chars // 2, 160)) for each in _sentences(text[:_READ_CHARS])]

    def urgency(place: int) -> int:
        if place < 2 or (place == len(found) - 1 and found[place].endswith("?")):
            return 0
        return 1 if _TELLING.search(found[place]) else 2

    chosen: set[int] = set()
    for place in sorted(range(len(found)), key=urgency):
        # A sentence that ends in a colon says little without the next.
        wanted = {place, place + 1 if found[place].endswith(":") else place} & set(range(len(found))) - chosen
        size = sum(len(found[each]) + 1 for each in wanted)
        if size <= chars or not chosen:
            chosen, chars = chosen | wanted, chars - size
        elif urgency(place) == 2:
            break
    return " ".join(found[place] for place in sorted(chosen)).removesuffix(":")


def steps_left(reply: str) -> list[str]:
    """What a reply itself lists as still to do."""
    steps, listing = [], False
    for line in _BLOCKS.sub("", reply[-_READ_CHARS:]).splitlines():
        if listing and (item := _ITEM.match(line)):
            steps += [] if line[0].isspace() else [_plain(line[item.end() :])]
        elif line.strip():
            listing = bool(_LEFT_HEADING.match(line))
            said = _sentences(line) if _MAY_BE_LEFT.search(line.lower()) else ()
            steps += [left[1] for each in said if (left := _LEFT_SENTENCE.match(each))]
    return [shorten(step, STEP_CHARS) for step in steps[:MOST_STEPS]]


def _sentences(text: str) -> Iterator[str]:
    lines = []
    text = _BEFORE_CODE.sub(lambda found: "." if found[1] else "", _ONE_LINE_OF_CODE.sub(r": `\1`.", text))
    for line in _BLOCKS.sub("", text).splitlines():
        if heading := _HEADING.match(line):
            # A short heading only names a section. A long one is a title, or a point in itself.
            line = heading["title"] if len((heading["title"] or "").split()) > 3 else ""
        if not _NOT_PROSE.match(line):
            item = _ITEM.match(line)
            # A blank line before each item keeps it from being read as the rest of the line above.
            lines.append("\n" + _plain(line[item.end() :]) if item else _FIELD_NAME.sub("", _plain(line)))
    found = [kept for each in sentences("\n".join(lines)) if (kept := _PLEASANTRY.sub("", each.text))]
    for sentence in found[:-1]:
        yield sentence if sentence.rstrip("\"')”")[-1:] in ".!?:;,。" else f"{sentence}."
    yield from found[-1:]


def _plain(line: str) -> str:
    return _EMPHASIS.sub("", _LINK.sub(r"\1", line)).strip()
