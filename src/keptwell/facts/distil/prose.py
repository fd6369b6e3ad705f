"""Find the writer's own sentences among pasted code, logs and quotations."""

import re
from collections.abc import Iterator
from itertools import islice

from keptwell.text.language import is_english
from keptwell.text.sentences import Sentence, sentences

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_OPEN_TAG = re.compile(r"\s*<([a-zA-Z][\w-]*)(?:\s[^<>]*)?>")
_MARKER = re.compile(r"\s*(?:(?:[-*+•]|\d{1,2}[.)])\s+)?")
_NOT_PROSE = re.compile(
    r"""\s*(?: [>|$#{}<❯➜] | @@ | \S+@\S+[ :].*[$%#]\  | // | /\*  # quotes, tables, prompts
      | \+\+\+ | --- | \[[ xX]\] | [-*]\ \[[ xX]\]
      | \[?\d{4}-\d\d-\d\d[ T]\d | \[?\d\d:\d\d | \[[\w:. -]{1,30}\](?![(\w])(?<!redacted\])(?<!private\])
      | (?:\w+\ )?(?:ERROR|WARN(?:ING)?\b(?!:\ [a-z])|INFO|DEBUG|TRACE|FATAL|FAIL(?:ED)?|PASS(?:ED)?|ERR!)
      | (?i:error|warning|fatal|panic|hint|remote|usage)(?:\[\w+\]|\ [A-Z]+\d+)?: | Traceback | File\ " | at\ \S+\ ?\(
      | (?:Uncaught\ )?[\w.]*(?:Error|Exception|Warning)\b[:(] | \S+:\d+(?::\d+)?:?\  | E\ {3}
      | (?:def|class|func|fn|function|const|let|var)\ \w+\ ?[(=:{]
      | import\ (?:[\w.{*, }]+\ from\ ['"]|\S+(?:\ as\ \w+)?$)
      | from\ \S+\ import\  | (?:SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER)\ [A-Z*] | [\w.\[\]]+\ [-+:]?=\ \S+$
      | \w+=\S+\ \w+= | (?:env|export)\ \w+= | === | \./ | "\w+":
    ) | .*(?:[{}\\]|\);|\ =>)\s*$ | .*(?:\d%\ \(\d|:\ \d+/\d+\b|[│█━✓✔✗])""",
    re.VERBOSE,
)
# What follows one of these is somebody else's text, or text to work on.
_PASTE_INTRO = re.compile(
    r"\b(?:says?|said|wrote|writes|reads|output|logs?|errors?|trace(?:back)?|e-?mails?|message|ticket|comments?|prompt"
    r"|translate|summari[sz]e|proofread|rewrite|reword|rephrase|pasted?|snippet|text|draft|copy|got this|like this"
    r"|requirements|criteria|spec|steps|issue|report|review|feedback|findings?|plan|manual|readme|docs|documentation"
    r"|guide|article|thread|post|tweet|excerpt|reply|response|here(?:'s| is| are)|(?:at|about|check|fix|read) this"
    r"|following|from (?:the|their|slack))\b[^:\n.?!]{0,40}:(?=[ \t]*\n)"
    r"|\b(?:says?|said|wrote|writes|reads|output|logs?|errors?|e-?mail|message|ticket|comment|prompt|translate|feedback"
    r"|summari[sz]e|proofread|rewrite|reword|rephrase|pasted?|snippet|text|got this|like this|review|issue"
    r"|from (?:the|their|slack))\b[^:\n.?!,]{0,40}: ",
    re.IGNORECASE,
)
# Unless the writer says that it is theirs to keep.
_OWN_INTRO = re.compile(r"\b(?:remember|keep in mind|(?:our|my|ground|house|some|few) (?:rules|conventions))\b", re.I)
# Nobody types these into a chat: they come with an issue, a page, a generated plan or another agent's review.
_COMPOSED = re.compile(
    r"""^[ ]*(?: \#{1,6}[ ]\S | (?:=+|-{3,})[ ]*\r?$ | <!-- | ---[ ]Content[ ]from | [•⏺●]
      | (?:[-*][ ]|\d+\.[ ])?(?:\*\*[^*\n]+\*\* | (?:Critical|High|Medium|Low|Nit|\[?P[0-3]\]?)(?::|[ ]Severity|[ ]-))
      | (?i:description|summary|(?:steps|how)[ ]to[ ]reproduce|(?:expected|actual)[ ]\w+|synopsis|options)[ ]*:?\r?$
      | (?:From|Subject|Title):[ ] | .{0,40}\[\d\d?:\d\d(?:[ ][AP]M)?\] )""",
    re.VERBOSE | re.MULTILINE,
)
_WRAPPED = re.compile(r"  +\S|.*\S {3}")
_NARROWEST_WRAP = 55
_WIDEST_WRAP = 125
_LONGEST_LINE = 20_000


def paragraphs(text: str) -> Iterator[list[Sentence]]:
    """The English sentences of each paragraph or list item of prose."""
    return filter(None, (_english_sentences(text, *span) for span in _prose(text)))


def last_sentences(text: str, count: int) -> list[Sentence]:
    """The last of the sentences that `paragraphs` finds."""
    backwards = (each for span in reversed(list(_prose(text))) for each in reversed(_english_sentences(text, *span)))
    return list(islice(backwards, count))[::-1]


def has_paste(message: str) -> bool:
    """Whether any of it is code, output, or lines as a terminal wraps them."""
    return "```" in message or any(_NOT_PROSE.match(line) or _WRAPPED.match(line) for line in message.split("\n"))


def typed_part(message: str) -> str:
    """A message up to where its writer starts to paste, as after "the ticket says:".

    Where a pasted page shows only by its layout, its title and opening come before that. So no more than a short
    first line is taken to be typed, and only if it is written as one speaks.
    """
    end = len(message)
    for intro in _PASTE_INTRO.finditer(message):
        line = message[max(message.rfind("\n", 0, intro.start()) + 1, intro.start() - 200) : intro.end()]
        if not _FENCE.match(message, intro.end()) and not _OWN_INTRO.search(line):
            end = intro.end()
            break
    if any(_COMPOSED.match(line) for _, line in _unfenced_lines(message[:end])):
        first = message.partition("\n")[0]
        is_spoken = first[:1].islower() or re.match(r"(?:I|We|FYI|Remember)\b", first)
        return first if is_spoken and len(first) < 200 and not _COMPOSED.match(first) else ""
    return message[:end]


def _english_sentences(text: str, start: int, end: int) -> list[Sentence]:
    found = sentences(text, start, end, paragraph=True) if start < end and is_english(text[start:end]) else ()
    return [sentence for sentence in found if is_english(sentence.text)]


def _prose(text: str) -> Iterator[tuple[int, int]]:
    """Runs of prose, with hard-wrapped lines joined again."""
    start = end = width = 0
    wrapped = False
    for at, line in _unfenced_lines(text):
        marker = _MARKER.match(line)
        indent = marker.end() if marker else 0
        is_item = bool(line[:indent].strip())
        is_code = (indent >= 4 or line.startswith("\t")) and not is_item and not wrapped
        if not line.strip() or is_code or len(line) > _LONGEST_LINE or _NOT_PROSE.match(line):
            wrapped = False
            continue
        runs_on = wrapped and (width <= _WIDEST_WRAP or line[indent : indent + 1].islower())
        if not runs_on or is_item or at != end + 1:
            yield start, end
            start = at + indent
        end = at + len(line)
        width = len(line)
        wrapped = width >= _NARROWEST_WRAP and not line.rstrip().endswith(":")
    yield start, end


def _unfenced_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line and its offset, but for those in front matter, a code fence, triple quotes or a pair of tags."""
    closer = ""
    at = 0
    for line in text.split("\n"):
        if closer:
            closer = "" if closer in line else closer
        elif at == 0 and line == "---" and "\n---" in text:
            closer = "---"
        elif fence := _FENCE.match(line) or re.match(r'\s*(""")', line):
            closer = "" if fence[1] in line[fence.end() :] else fence[1]
        elif (tag := _OPEN_TAG.match(line)) and text.find(f"</{tag[1]}>", at + len(line), at + _LONGEST_LINE) > 0:
            closer = f"</{tag[1]}>"
        else:
            yield at, line
        at += len(line) + 1
