"""Cut a text into chunks, at points that depend only on the text nearby.

A text is cut at its strongest boundary, and so are the halves, until the pieces fit. Equal boundaries are told
apart by a hash of the line that follows. So an edit moves the cuts around it and no others, whereas filling each
chunk to the brim would shift every later one and have them all embedded again.
"""

import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice

import numpy as np
from tree_sitter import Node

from keptwell.code.symbols import outline, parse
from keptwell.sources.readers.formats import MARKDOWN_LANGS
from keptwell.text.sentences import sentences

MAX_CHARS = 1500
MIN_CHARS = 200
# The lower the weakness of a place, the better it is to cut there.
# Headings take 1 to 6, and syntax takes twice its depth in the tree.
PARAGRAPH, LINE, SENTENCE, WORD = 100, 300, 500, 600
MAX_INDENT = 40
MAX_DEPTH = 30
MAX_SECTION = 200
# These belong to the definition that follows them.
PREAMBLES = ("comment", "attribute_item", "decorator")

_HEADING = re.compile(r"(#{1,6}) +(\S.*)")
_UNDERLINE = re.compile(r"([=~^-])\1{2,} *")
_FENCE = re.compile(r" {0,3}(```+|~~~+)")
_INNER_BREAKS = ((SENTENCE, re.compile(r";\s+")), (WORD, re.compile(r"\s+|,")))


@dataclass(frozen=True, slots=True)
class Chunk:
    text: str
    start: int
    """Where `text` begins in the document."""
    line: int
    section: str
    """The headings or definitions that it falls under."""

    @property
    def end_line(self) -> int:
        return self.line + self.text.count("\n")


def split(text: str, lang: str) -> list[Chunk]:
    """Chunks that together hold all of `text` but the white space between them."""
    layout = _Layout(text, lang)
    chunks = []
    for start, end in layout.pieces():
        piece = text[start:end]
        if body := piece.strip():
            start += len(piece) - len(piece.lstrip())
            line = bisect_right(layout.starts, start)
            chunks.append(Chunk(body, start, line, layout.sections[line - 1]))
    return chunks


class _Layout:
    """For each line: where it starts, how weak a place to cut that is, and the section that it falls under."""

    def __init__(self, text: str, lang: str) -> None:
        lines = text.split("\n")
        self.text, self.always_cut_below = text, 0
        self.starts = list(accumulate((len(line) + 1 for line in lines[:-1]), initial=0))
        self.weaknesses = [_by_spacing(before, line) for before, line in zip(["", *lines], lines, strict=False)]
        self.sections = [""] * len(lines)
        if lang in MARKDOWN_LANGS or lang in ("rst", "txt"):
            self._mark_headings(lines)
        elif root := parse(f".{lang}", text):
            self._mark_syntax(root)
            for symbol in outline(f".{lang}", text, root):
                name = ".".join(filter(None, [symbol.parent, symbol.name]))[:MAX_SECTION]
                self.sections[symbol.line - 1 : symbol.end_line] = [name] * (symbol.end_line - symbol.line + 1)

    def pieces(self) -> Iterator[tuple[int, int]]:
        text, offsets, keys = self.text, [], []
        for offset, weakness in self._boundaries():
            offsets.append(offset)
            following = text[offset : offset + 80].partition("\n")[0]
            keys.append(weakness << 32 | zlib.crc32(following.encode()))
        order = np.array(keys, dtype=np.int64)
        pending = [(0, len(text))]
        while pending:
            start, end = pending.pop()
            cut = None
            low, high = bisect_left(offsets, start + MIN_CHARS), bisect_right(offsets, end - MIN_CHARS)
            if low < high:
                tied = np.flatnonzero(order[low:high] == order[low:high].min())
                best = low + int(tied[len(tied) // 2])
                if end - start > MAX_CHARS or keys[best] >> 32 < self.always_cut_below:
                    cut = offsets[best]
            elif end - start > MAX_CHARS:
                cut = (start + end) // 2
            if cut is None:
                yield start, end
            else:
                pending += [(cut, end), (start, cut)]

    def _boundaries(self) -> Iterator[tuple[int, int]]:
        """Each place to cut as (offset, weakness), in order: line starts, and breaks inside very long lines."""
        ends = [*self.starts[1:], len(self.text)]
        for start, end, weakness in zip(self.starts, ends, self.weaknesses, strict=True):
            yield start, weakness
            if end - start > MAX_CHARS - 2 * MIN_CHARS:
                inner = {each.start: SENTENCE for each in islice(sentences(self.text, start, end), 1, None)}
                for level, pattern in _INNER_BREAKS:
                    last = start
                    for match in pattern.finditer(self.text, start, end - 1):
                        if level == SENTENCE or match.end() - last > MIN_CHARS // 2:
                            inner.setdefault(last := match.end(), level)
                yield from sorted(inner.items())

    def _mark_headings(self, lines: list[str]) -> None:
        self.always_cut_below = PARAGRAPH
        trail: dict[int, str] = {}
        section = fence = ""
        for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
            mark = _FENCE.match(line)
            if fence:
                self.weaknesses[number] += PARAGRAPH
                fence = "" if mark and mark[1].startswith(fence) else fence
            elif mark and not (mark[1][0] == "~" and number and lines[number - 1].strip()):
                fence = mark[1]
            elif heading := _heading(line, below, opens_paragraph=self.weaknesses[number] == PARAGRAPH):
                level, title = heading
                trail = {outer: name for outer, name in trail.items() if outer < level} | {level: title}
                section = " > ".join(trail.values())[-MAX_SECTION:]
                self.weaknesses[number] = level
            self.sections[number] = section

    def _mark_syntax(self, root: Node) -> None:
        pending = [(root, 1)]
        while pending:
            parent, depth = pending.pop()
            last_row, after_preamble = parent.start_point[0], False
            for node in parent.named_children:
                row, end_row = node.start_point[0], node.end_point[0] - (node.end_point[1] == 0)
                if row > last_row and row < len(self.starts) and not (after_preamble and row == last_row + 1):
                    weakness = 2 * depth + (row == last_row + 1)
                    self.weaknesses[row] = min(self.weaknesses[row], weakness)
                if end_row > row and depth < MAX_DEPTH:
                    pending.append((node, depth + 1))
                after_preamble = node.type.endswith(PREAMBLES) and (row > last_row or row == parent.start_point[0])
                last_row = end_row


def _by_spacing(before: str, line: str) -> int:
    body = line.lstrip()
    if not body or body[0] in ")]}":
        return LINE + 2 * MAX_INDENT + 2
    indent = min(len(line) - len(body), MAX_INDENT)
    if not before.strip():
        return PARAGRAPH + indent
    return LINE + 2 * indent + (not before.endswith((".", "!", "?", ";", "}")))


def _heading(line: str, below: str, *, opens_paragraph: bool) -> tuple[int, str] | None:
    if marked := _HEADING.match(line):
        return len(marked[1]), marked[2].rstrip("# ")
    if opens_paragraph and _UNDERLINE.fullmatch(below):
        return "=-~^".index(below[0]) + 1, line.strip()
    return None
