"""Read what other tools remember: the MCP reference server's graph, SigMap's notes, and Markdown memory files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from keptwell import limits
from keptwell.errors import InvalidInput, Refused
from keptwell.facts import lifecycle, review, write
from keptwell.graph.linking import GivenRelation
from keptwell.records import Draft, Origin
from keptwell.scope.context import Context
from keptwell.sources import notes
from keptwell.store.engine import in_batches
from keptwell.text.clean import checked, clean, counted, one_line, shorten
from keptwell.text.decoding import NotText, decode
from keptwell.text.redact import left_out, only_redactions, private_spans, redact
from keptwell.text.statement_types import infer_type
from keptwell.text.terms import STOP_WORDS
from keptwell.text.times import from_micros, now
from keptwell.transfer.export import MARKDOWN, Entry
from keptwell.transfer.imports import Imported, Line, as_entry, at_line

_RELATION = ("from", "relationType", "to")
_INDEX_LINE = re.compile(r"\[[^\]]*\]\((?P<file>[^)/]+\.md)\)")


class _Fact(NamedTuple):
    path: Path
    line: int
    draft: Draft
    relation: GivenRelation | None = None


def read_text(path: Path) -> str:
    """The clean text of a file that is within the limit."""
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise Refused(f"{path} is over the limit of {limits.FILE_BYTES >> 20} MB. Nothing was imported.")
        return clean(decode(path.read_bytes()))
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except NotText as error:
        raise InvalidInput(f"{path}: {error}. Nothing was imported.") from None


def objects(path: Path) -> list[Line]:
    """The objects of a file as people save it: a line each, indented, or in one array."""
    from keptwell.sources.readers.structured import json_values

    text, found = read_text(path), []
    try:
        values = list(json_values(text.replace("\N{NO-BREAK SPACE}", " ")))
    except (ValueError, InvalidInput, Refused) as error:
        raise InvalidInput(f"{path}: {error}. Nothing was imported.") from None
    for number, value in values:
        with at_line(path, number):
            found += [(number, as_entry(each)) for each in (value if isinstance(value, list) else [value])]
    return found


def from_graph(context: Context, path: Path, entries: list[Line], origin: Origin) -> Imported:
    """The server's file, or what its `read_graph` returns."""
    facts = []
    for number, entry in entries:
        with at_line(path, number):
            for part in _graph_parts(entry):
                relation = None
                if part.get("type") == "relation":
                    relation = GivenRelation.checked(*(checked(part.get(key), f"`{key}`") for key in _RELATION))
                for text in [relation.text] if relation else _observations(part):
                    facts.append(_Fact(path, number, Draft(text=text, origin=origin, source=path.name), relation))
    return _save(context, Imported("MCP memory server"), facts)


def _graph_parts(entry: Entry) -> list[Entry]:
    if "type" in entry:
        return [entry]
    lists = {"entity": entry.get("entities"), "relation": entry.get("relations", [])}
    if not all(isinstance(each, list) and all(isinstance(part, dict) for part in each) for each in lists.values()):
        raise ValueError("it is neither an entity nor a relation")
    return [part | {"type": kind} for kind, parts in lists.items() for part in parts or ()]


def _observations(entry: Entry) -> list[str]:
    if entry.get("type") != "entity" or not isinstance(observations := entry.get("observations", []), list):
        raise ValueError("it is neither an entity with a list of observations nor a relation")
    name = checked(entry.get("name"), "`name`")
    if name[0].isupper():  # the server's prompt asks for John_Smith, but billing_api is an identifier
        name = name.replace("_", " ")
    texts = [checked(each, "observation") for each in observations if each != ""]
    kind = [f"{name} is of type {entry['entityType']}"] if entry.get("entityType") else []
    return kind + [text if name.lower() in text.lower() else f"{name}: {text}" for text in texts]


def from_notes(context: Context, path: Path, entries: list[Line]) -> Imported:
    report = Imported("SigMap notes")
    for number, entry in entries:
        with at_line(path, number):
            checked(entry.get("text"), "`text`")
    in_batches(context.db, entries, lambda line: report.count("note", new=notes.take_in(context, line[1])))
    return report


def from_markdown(context: Context, source: Path, origin: Origin) -> Imported:
    """Each item of a file, or of a folder's files, becomes a fact, dated by its file and searchable by its headings."""
    report, facts = Imported("Markdown"), []
    paths = _markdown_files(source, report) if source.is_dir() else [source]
    for path in paths:
        items, notices = parse_markdown(read_text(path))
        report.left_out += (f"Left out of {path.name}: {what}." for what in notices)
        at = min(from_micros(path.stat().st_mtime_ns // 1000), now())
        draft = partial(Draft, origin=origin, source=path.name, at=at)
        for item in items:
            if not ((link := _INDEX_LINE.match(item.text)) and path.with_name(link["file"]) in paths):
                meta = {"heading": " > ".join(item.headings)} if item.headings else {}
                facts.append(_Fact(path, item.line, draft(text=item.statement, type=_type_of(item), meta=meta)))
    return _save(context, report, facts)


def _markdown_files(folder: Path, report: Imported) -> list[Path]:
    """Clients read a folder of rules with its subfolders. Any other folder may be a whole repository."""
    nested = folder.name.lower().endswith("rules")
    listed = sorted(each for each in folder.glob("**/*" if nested else "*") if not each.name.startswith("."))
    files = {each: None for each in listed if each.is_file() and each.suffix.lower() in MARKDOWN}
    if not files:
        raise InvalidInput(f"{folder} holds no Markdown files. Name a memory folder or a file.")
    if others := [each.name for each in listed if each not in files and not (nested and each.is_dir())]:
        report.left_out.append(f"Left out of {folder.name}, as no Markdown files: {shorten(', '.join(others), 300)}.")
    return list(files)


def _save(context: Context, report: Imported, facts: list[_Fact]) -> Imported:
    """Check every fact before the first is saved."""
    kept = []
    for fact in facts:
        with at_line(fact.path, fact.line):
            if only_redactions(redact(checked(fact.draft.text, "fact"))):
                report.left_out.append(f"Left out of {fact.path.name}: line {fact.line}, which is all secret.")
            else:
                kept.append(fact)
    by_file: dict[Path, set[int]] = defaultdict(set)

    def save(fact: _Fact) -> None:
        saved = write.save(context, fact.draft)
        report.count("fact", new=saved is not None and saved.action != "merged")
        if saved:
            if fact.relation:
                fact.relation.attach(context, lifecycle.get(context, saved.id))
            # All that one file says holds at once, however alike two of its lines are.
            for sibling in by_file[fact.path].intersection(saved.replaced):
                lifecycle.restore(context, sibling)
                review.settle(context, saved.id, sibling, "both")
            by_file[fact.path].add(saved.id)

    context.models.embedder()  # it would otherwise be loaded while the store is locked
    in_batches(context.db, kept, save)
    return report


# Cut a Markdown memory file into statements that each make sense alone.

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


def parse_markdown(text: str) -> tuple[list[MarkdownItem], list[str]]:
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


def _type_of(item: MarkdownItem) -> str:
    """An item's own words decide, unless they point nowhere or its heading makes an order of them."""
    own, headed = infer_type(item.text), infer_type(item.statement)
    return headed if own == "fact" or headed == "instruction" else own
