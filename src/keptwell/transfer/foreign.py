"""Read what other tools remember: the MCP reference server's graph, SigMap's notes, and Markdown memory files."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from keptwell import limits
from keptwell.errors import InvalidInput, Refused
from keptwell.facts import write
from keptwell.facts.lifecycle import get
from keptwell.graph.stating import Statement
from keptwell.records import Draft, Origin
from keptwell.scope.context import Context
from keptwell.sources import notes
from keptwell.sources.readers.decoding import decode
from keptwell.text.clean import checked, clean, one_line
from keptwell.text.redact import only_redactions, redact
from keptwell.text.times import from_micros, now
from keptwell.transfer.importing import Imported
from keptwell.transfer.lines import Entry, at_line, entries

_FRONT_MATTER = re.compile(r"\A---\n.*?\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_POINTER = re.compile(r"\[[^\]]*\]\((?P<file>[^)/]+\.md)\).*|@\S+", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_OUR_RULES = re.compile(r"<!--[^>]*keptwell[^>]*-->.*?<!--[^>]*keptwell[^>]*-->", re.DOTALL | re.IGNORECASE)
_MARKER = re.compile(r"\A\s*(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\] )?")


def from_graph(context: Context, path: Path, origin: Origin) -> Imported:
    report = Imported("MCP memory server")
    with context.db.transaction():
        for number, entry in entries(path):
            with at_line(path, number):
                if entry.get("type") == "relation":
                    ends = [checked(entry.get(key), f"`{key}`") for key in ("from", "relationType", "to")]
                    statement = Statement.checked(*ends)
                    if saved := _save(context, report, Draft(text=statement.text, origin=origin, source=path.name)):
                        statement.attach(context, get(context, saved))
                else:
                    for text in _observations(entry):
                        _save(context, report, Draft(text=text, origin=origin, source=path.name))
    return report


def from_notes(context: Context, path: Path) -> Imported:
    report = Imported("SigMap notes")
    with context.db.transaction():
        for number, entry in entries(path):
            with at_line(path, number):
                checked(entry.get("text"), "`text`")
                new = notes.take_in(context, entry)
                report.added.update(["note"] * new)
                report.known += not new
    return report


def from_markdown(context: Context, paths: list[Path], origin: Origin) -> Imported:
    """Each list item and paragraph becomes a fact, dated by its file and searchable by its headings."""
    report = Imported("Markdown")
    with context.db.transaction():
        for path in paths:
            text, at = _read(path)
            for number, heading, item in _items(text):
                pointer = _POINTER.fullmatch(item)
                if not (pointer and (not pointer["file"] or path.with_name(pointer["file"]) in paths)):
                    meta = {"heading": heading} if heading else {}
                    with at_line(path, number):
                        _save(context, report, Draft(text=item, origin=origin, source=path.name, at=at, meta=meta))
    return report


def _observations(entry: Entry) -> list[str]:
    if entry.get("type") != "entity" or not isinstance(observations := entry.get("observations", []), list):
        raise ValueError("it is neither an entity with a list of observations nor a relation")
    name = checked(entry.get("name"), "`name`").replace("_", " ")
    texts = [checked(each, "observation") for each in observations if each != ""]
    kind = [f"{name} is of type {entry['entityType']}"] if entry.get("entityType") else []
    return kind + [text if name.lower() in text.lower() else f"{name}: {text}" for text in texts]


def _save(context: Context, report: Imported, draft: Draft) -> int | None:
    if only_redactions(redact(clean(draft.text))):
        return None
    saved = write.save(context, draft)
    if saved and saved.action != "merged":
        report.added["fact"] += 1
    else:
        report.known += 1
    return saved.id if saved else None


def _read(path: Path) -> tuple[str, datetime]:
    try:
        if (info := path.stat()).st_size > limits.FILE_BYTES:
            raise Refused(f"{path} is over the limit of {limits.FILE_BYTES // 2**20} MB. Nothing was imported.")
        text = clean(decode(path.read_bytes()))
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    # A <private> span may cover several items, so the file is redacted whole.
    for pattern in (_FRONT_MATTER, _OUR_RULES, _COMMENT):
        text = pattern.sub(lambda match: "\n" * match[0].count("\n"), text)
    return redact(text), min(from_micros(info.st_mtime_ns // 1000), now())


def _items(text: str) -> Iterator[tuple[int, str, str]]:
    """The line, headings and text of each item. A code block stays with the paragraph that introduces it."""
    lines, headings = text.split("\n"), dict[int, str]()
    blocks = SyntaxTreeNode(MarkdownIt().parse(text)).children
    lead = ""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.type == "heading":
            level, lead = int(block.tag[1]), ""
            headings = {depth: title for depth, title in headings.items() if depth < level}
            headings[level] = one_line(block.children[0].content)
            continue
        for node in block.children if block.type.endswith("_list") else [block]:
            start, end = node.map or (0, 0)
            item = _MARKER.sub("", "\n".join(lines[start:end])).strip()
            introduces = following and (
                following.type == "fence" or (item.endswith(":") and following.type.endswith("_list"))
            )
            if node.type == "paragraph" and introduces:
                lead = item
            elif any(map(str.isalnum, item)):
                yield (
                    start + 1,
                    " > ".join(headings.values()),
                    f"{lead}{' ' if node.type == 'list_item' else chr(10)}{item}".strip(),
                )
        lead = lead if block.type == "paragraph" and introduces else ""
