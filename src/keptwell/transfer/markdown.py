"""Cut a Markdown memory file into statements that each make sense alone."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from keptwell.text.clean import counted, one_line, shorten
from keptwell.text.redact import left_out, only_redactions, private_spans, redact
from keptwell.text.terms import STOP_WORDS

# Two rules with a list item between them are no front matter: it starts with a field, and holds only YAML's lines.
_FRONT_MATTER = re.compile(
    r"\A\n*+---\n(?:(?:#.*)?\n)*+(?:[a-z][\w-]*+:(?: .*)?\n(?:(?:[ \t#].*|- .*)?\n)*+)++---(?:\n|\Z)"
)
_FIELD = re.compile(r"^([\w-]++):(.*(?:\n[ \t-].*)*+)", re.MULTILINE)
_FILE_FIELDS = ("globs", "paths", "applyTo", "fileMatchPattern")
_SETTINGS = {"name", "description", "type", "alwaysApply", "trigger", "inclusion", *_FILE_FIELDS}
# What is no statement. Code comes first, since a comment or a decorator in it is part of the example.
_MARKUP = re.compile(
    r"""(?P<code>^[ \t]*+(?P<fence>```|~~~)[^\n`]*+\n.*?(?:^[ \t]*+(?P=fence)|\Z) | `[^`\n]{1,500}+`)
    | <!--[^>]{0,100}(?i:keptwell)[^>]{0,100}-->.{0,8000}?<!--[^>]{0,100}(?i:keptwell)[^>]{0,100}-->
    | (?P<comment><!--(?:(?!<!--).)*?-->)
    | ^(?:[ \t]*+(?:</?details[^>\n]*+>|<summary>[^\n]{0,500}?</summary>))++$
    | (?P<include>^@\S++$)""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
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
class MarkdownItem:
    line: int
    text: str
    headings: tuple[str, ...] = ()
    subject: str = ""
    """What the text leaves to its heading: "Frontend" for "Uses port 3000", or "Never" for "Commit to main"."""

    @property
    def statement(self) -> str:
        return _joined(f"{self.subject.rstrip(':')}:", self.text) if self.subject else self.text


def parse(text: str) -> tuple[list[MarkdownItem], list[str]]:
    """Each list item and paragraph, and what was left out.

    A short file that is named and described, as Claude Code's are, is one item.
    """
    text = "\n".join(line.rstrip() for line in text.replace("\N{NO-BREAK SPACE}", " ").split("\n"))
    lost: dict[str, list[str]] = defaultdict(list)

    def blank(match: re.Match[str]) -> str:
        if match.lastgroup in ("comment", "include"):
            lost[match.lastgroup].append(match[0])
        return match[0] if match.lastgroup == "code" else "\n" * match[0].count("\n")

    front = _FRONT_MATTER.match(text)
    fields = {name: _field_text(value) for name, value in _FIELD.findall(front[0].rstrip("-\n"))} if front else {}
    text = _MARKUP.sub(blank, _FRONT_MATTER.sub(blank, text))
    notices = left_out(text)
    if closed := len(list(private_spans(text))) - len(notices):
        notices.append(counted(closed, "<private> span"))
    if lost["comment"]:
        notices.append(counted(len(lost["comment"]), "HTML comment"))
    if lost["include"]:
        notices.append(f"what {shorten(', '.join(lost['include']), 200)} includes; import that file too")
    if unread := [name for name in fields if name not in _SETTINGS]:
        notices.append(f"{shorten(', '.join(unread), 200)} of the front matter")
    return list(_items(redact(text), fields)), notices  # redacted whole, since a span may cover several items


def _field_text(value: str) -> str:
    lines = (line.strip(" \t").removeprefix("- ").strip("\"'") for line in value.lstrip(" >|-").split("\n"))
    return " ".join(filter(None, lines))


def _items(text: str, fields: dict[str, str]) -> Iterator[MarkdownItem]:
    name, description, body = fields.get("name"), fields.get("description"), text.strip()
    if name and description:
        if len(body) <= _ONE_MEMORY_CHARS:
            whole = body if _words(description) <= _words(body) else f"{description}\n{body}".strip()
            yield MarkdownItem(1, whole, (name,))
            return
        yield MarkdownItem(1, description, (name,))
    elif description and not body:
        yield MarkdownItem(1, description)
    # A rule that its client applies only to some files must not become one for all.
    files = next((fields[each] for each in _FILE_FIELDS if _words(fields.get(each, ""))), "")
    scope = f"For {files.strip('[]')}" if files and fields.get("alwaysApply") != "true" else ""
    for item in _blocks(text):
        headings = (description, *item.headings) if description and not name else item.headings
        yield replace(item, headings=headings, subject=", ".join(filter(None, [scope, item.subject])))


def _blocks(text: str) -> Iterator[MarkdownItem]:
    lines = text.split("\n")
    blocks = SyntaxTreeNode(MarkdownIt().parse(text)).children
    has_title = [block.tag for block in blocks].count("h1") == 1
    headings: dict[int, str] = {}
    lead = ""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.type == "heading":
            level = int(block.tag[1])
            headings = {depth: title for depth, title in headings.items() if depth < level}
            title = headings[level] = one_line(block.children[0].content)
            # A heading of several words with nothing under it is itself a statement, as is a line between two rules.
            is_bare = following is None or (following.type == "heading" and following.tag <= block.tag)
            is_ruled_off = block.markup == "-" and "---" in lines[max(_span(block)[0] - 2, 0) : _span(block)[0]]
            if is_ruled_off or (is_bare and len(_words(title)) > 2):
                del headings[level]
                yield MarkdownItem(_span(block)[0] + 1, title, tuple(headings.values()))
        elif block.type == "paragraph" and following and _introduces(_source(block, lines), following):
            lead = _source(block, lines)
        else:
            sections = [title for depth, title in headings.items() if depth > 1 or not has_title]
            for node in block.children if block.type.endswith("_list") else [block]:
                own = _source(node, lines)
                if _words(own) and not only_redactions(own):
                    said = _joined(lead, own)
                    subject = _subject(sections, said, bullet=block.type.endswith("_list"))
                    yield MarkdownItem(_span(node)[0] + 1, said, tuple(headings.values()), subject)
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
