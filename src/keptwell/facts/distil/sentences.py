"""Find the writer's own sentences among pasted code, logs and quotations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_OPEN_TAG = re.compile(r"\s*<([a-zA-Z][\w-]*)(?:\s[^<>]*)?>")
_MARKER = re.compile(r"\s*(?:(?:[-*+•]|\d{1,2}[.)])\s+)?")
_NOT_PROSE = re.compile(
    r"""\s*(?: [>|$#{}<@] | // | /\* | \+\+\+ | --- | \[[ xX]\] | [-*]\ \[[ xX]\]  # quotes, tables, prompts
      | \[?\d{4}-\d\d-\d\d[ T]\d | \[?\d\d:\d\d | \[[\w:. -]{1,30}\](?![(\w])(?<!redacted\])(?<!private\])
      | (?:\w+\ )?(?:ERROR|WARN(?:ING)?\b(?!:\ [a-z])|INFO|DEBUG|TRACE|FATAL|FAIL(?:ED)?|PASS(?:ED)?|ERR!)
      | (?i:error|warning|fatal|panic|hint|remote|usage)(?:\[\w+\]|\ [A-Z]+\d+)?: | Traceback | File\ " | at\ \S+\ ?\(
      | (?:Uncaught\ )?[\w.]*(?:Error|Exception|Warning)\b[:(] | \S+:\d+(?::\d+)?:?\  | E\ {3}
      | (?:def|class|func|fn|function|const|let|var)\ \w+\ ?[(=:{] | import\ [\w.{*, }]+(?:\ from\ ['"]|$)
      | from\ \S+\ import\  | (?:SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER)\ [A-Z*] | [\w.\[\]]+\ [-+:]?=\ \S+$
    ) | .*(?:[{}]|\);|\ =>)\s*$""",
    re.VERBOSE,
)
# What follows one of these is somebody else's text, or text to work on.
_PASTE_INTRO = re.compile(
    r"\b(?:says?|said|wrote|writes|reads|output|logs?|errors?|trace(?:back)?|emails?|message|ticket|comment|prompt"
    r"|translate|summari[sz]e|proofread|rewrite|reword|rephrase|paste[d]?|snippet|text|draft|copy|got this|like this"
    r"|requirements|criteria|spec|steps)\b[^:\n]{0,40}:(?:\s|$)",
    re.IGNORECASE,
)
_SENTENCE = re.compile(
    r"""(?:`[^`\n]{1,200}+`|"[^"\n]{1,400}+"|“[^”\n]{1,400}+”|\b(?:e\.g|i\.e|vs|approx)\.|[^.!?。]|[.!?]++(?![\s]|$))++"""
    r"[.!?。]*+"
)
_NARROWEST_WRAP = 55
_WIDEST_WRAP = 125
_LONGEST_LINE = 20_000


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    start: int
    end: int


def paragraphs(text: str) -> Iterator[list[Sentence]]:
    """The sentences of each paragraph or list item of prose."""
    for start, end in _prose(text):
        found = _SENTENCE.finditer(text, start, end)
        sentences = [Sentence(one[0].strip(), one.end() - len(one[0].lstrip()), one.end()) for one in found]
        if sentences := [sentence for sentence in sentences if sentence.text]:
            yield sentences


def before_paste(text: str) -> str:
    """The text up to where its writer starts to quote, as after "the ticket says:"."""
    for intro in _PASTE_INTRO.finditer(text):
        if not _FENCE.match(text, intro.end()):
            return text[: intro.end()]
    return text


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
