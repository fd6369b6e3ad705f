"""Cut a Markdown memory file into statements that each make sense alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from keptwell.text.clean import one_line
from keptwell.text.redact import only_redactions, redact
from keptwell.text.terms import STOP_WORDS

_FRONT_MATTER = re.compile(r"\A---\n.*?\n---(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"^(name|description):[ \t]+[\"']?([^>|\s].*?)[\"']?[ \t]*$", re.MULTILINE)
_OUR_RULES = re.compile(r"<!--[^>]*keptwell[^>]*-->.*?<!--[^>]*keptwell[^>]*-->", re.DOTALL | re.IGNORECASE)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_FOLDING = re.compile(r"^(?:[ \t]*(?:</?details[^>]*>|<summary>.*</summary>))+$", re.MULTILINE)
_INCLUDE = re.compile(r"^@\S+$", re.MULTILINE)
_MARKER = re.compile(r"\A\s*(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\] )?")
_QUOTE_MARK = re.compile(r"^ *> ?", re.MULTILINE)
_LABEL = re.compile(r"\*\*[^*\n]+\*\*|.*:[*_]*", re.DOTALL)
_FORBIDDING = re.compile(r"\b(?:never|not|don.?ts?|avoid\w*|forbidden|banned|prohibited|anti-?patterns?)\b", re.I)
# Headings made of these words say what kind of file it is, and nothing of what an item is about.
_GENERIC = STOP_WORDS | {
    "agents", "claude", "code", "context", "conventions", "critical", "decisions", "development", "facts", "general",
    "guide", "guidelines", "important", "index", "instructions", "key", "md", "memory", "misc", "notes", "overview",
    "preferences", "project", "repo", "repository", "rules", "summary", "tips",
}  # fmt: skip
_ONE_MEMORY_CHARS = 2_000


@dataclass(frozen=True, slots=True)
class Item:
    line: int
    text: str
    headings: tuple[str, ...] = ()
    subject: str = ""
    """What the text leaves to its heading: "Frontend" for "Uses port 3000", or "Never" for "Commit to main"."""

    @property
    def statement(self) -> str:
        return _joined(f"{self.subject.rstrip(':')}:", self.text) if self.subject else self.text


def items(text: str) -> Iterator[Item]:
    """Each list item and paragraph. A short file that is named and described, as Claude Code's are, is one item."""
    text = "\n".join(line.rstrip() for line in text.replace("\N{NO-BREAK SPACE}", " ").split("\n"))
    front = _FRONT_MATTER.match(text)
    fields = dict(_FIELD.findall(front[0])) if front else {}
    for pattern in (_FRONT_MATTER, _OUR_RULES, _COMMENT, _FOLDING, _INCLUDE):
        text = pattern.sub(lambda match: "\n" * match[0].count("\n"), text)
    text = redact(text)  # whole, since a <private> span may cover several items
    if {"name", "description"} <= fields.keys():
        name, description, body = fields["name"], fields["description"], text.strip()
        if len(body) <= _ONE_MEMORY_CHARS:
            yield Item(1, body if _words(description) <= _words(body) else f"{description}\n{body}".strip(), (name,))
            return
        yield Item(1, description, (name,))
    yield from _blocks(text)


def _blocks(text: str) -> Iterator[Item]:
    lines = text.split("\n")
    blocks = SyntaxTreeNode(MarkdownIt().parse(text)).children
    has_title = [block.tag for block in blocks].count("h1") == 1
    headings: dict[int, str] = {}
    lead = ""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.type == "heading":
            level = int(block.tag[1])
            headings = {depth: title for depth, title in headings.items() if depth < level}
            headings[level] = one_line(block.children[0].content)
        elif block.type == "paragraph" and following and _introduces(_source(block, lines), following):
            lead = _source(block, lines)
        else:
            sections = [title for depth, title in headings.items() if depth > 1 or not has_title]
            for node in block.children if block.type.endswith("_list") else [block]:
                own = _source(node, lines)
                if _words(own) and not only_redactions(own):
                    said = _joined(lead, own)
                    subject = _subject(sections, said, bullet=block.type.endswith("_list"))
                    yield Item(_span(node)[0] + 1, said, tuple(headings.values()), subject)
            lead = ""


def _introduces(paragraph: str, following: SyntaxTreeNode) -> bool:
    return following.type == "fence" or (following.type.endswith("_list") and bool(_LABEL.fullmatch(paragraph)))


def _subject(sections: list[str], text: str, *, bullet: bool) -> str:
    def is_needed(title: str) -> bool:
        if _FORBIDDING.search(title):  # it turns a bare bullet round, but not prose or what is a rule already
            return bullet and not (_FORBIDDING.search(text) or "always" in _words(text))
        return bool(_words(title) - _GENERIC - _words(text))

    return ", ".join(filter(is_needed, sections))


def _joined(lead: str, text: str) -> str:
    if not lead:
        return text
    return f"{lead}\n{text}" if text.startswith(("```", "~~~", "|")) else f"{lead} {text}"


def _source(node: SyntaxTreeNode, lines: list[str]) -> str:
    start, end = _span(node)
    marker = _QUOTE_MARK if node.type == "blockquote" else _MARKER
    return marker.sub("", "\n".join(lines[start:end])).strip()


def _span(node: SyntaxTreeNode) -> tuple[int, int]:
    return node.map or (0, 0)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))
