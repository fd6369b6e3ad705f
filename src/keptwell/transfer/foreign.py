"""Read what other tools remember: the MCP reference server's graph, SigMap's notes, and Markdown memory files."""

import re
from datetime import datetime
from pathlib import Path

from keptwell import limits
from keptwell.errors import InvalidInput, Refused
from keptwell.facts import lifecycle, write
from keptwell.graph.stating import Statement
from keptwell.records import Draft, Origin, Saved
from keptwell.scope.context import Context
from keptwell.sources import notes
from keptwell.sources.readers.decoding import decode
from keptwell.text.clean import checked, clean
from keptwell.text.redact import only_redactions, redact
from keptwell.text.times import from_micros, now
from keptwell.text.types import infer_type
from keptwell.transfer import markdown
from keptwell.transfer.importing import Imported
from keptwell.transfer.lines import Entry, at_line, entries

_INDEX_LINE = re.compile(r"\[[^\]]*\]\((?P<file>[^)/]+\.md)\)")


def from_graph(context: Context, path: Path, origin: Origin) -> Imported:
    report = Imported("MCP memory server")
    with context.db.transaction():
        for number, entry in entries(path):
            with at_line(path, number):
                if entry.get("type") == "relation":
                    ends = [checked(entry.get(key), f"`{key}`") for key in ("from", "relationType", "to")]
                    statement = Statement.checked(*ends)
                    if saved := _save(context, report, Draft(text=statement.text, origin=origin, source=path.name)):
                        statement.attach(context, lifecycle.get(context, saved.id))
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
                report.count("note", new=notes.take_in(context, entry))
    return report


def from_markdown(context: Context, paths: list[Path], origin: Origin) -> Imported:
    """Each item becomes a fact, dated by its file and searchable by its headings."""
    report = Imported("Markdown")
    with context.db.transaction():
        for path in paths:
            text, at = _read(path)
            of_this_file: set[int] = set()
            for item in markdown.items(text):
                if (link := _INDEX_LINE.match(item.text)) and path.with_name(link["file"]) in paths:
                    continue
                meta = {"heading": " > ".join(item.headings)} if item.headings else {}
                draft = Draft(
                    text=item.statement, type=_type_of(item), origin=origin, source=path.name, at=at, meta=meta
                )
                with at_line(path, item.line):
                    saved = _save(context, report, draft)
                if saved:
                    # All that one file says holds at once, however alike two of its lines are.
                    for sibling in of_this_file.intersection(saved.replaced):
                        lifecycle.restore(context, sibling)
                    of_this_file.add(saved.id)
    return report


def _type_of(item: markdown.Item) -> str:
    """An item's own words decide, unless they point nowhere or its heading makes an order of them."""
    own, headed = infer_type(item.text), infer_type(item.statement)
    return headed if own == "fact" or headed == "instruction" else own


def _observations(entry: Entry) -> list[str]:
    if entry.get("type") != "entity" or not isinstance(observations := entry.get("observations", []), list):
        raise ValueError("it is neither an entity with a list of observations nor a relation")
    name = checked(entry.get("name"), "`name`")
    if name[0].isupper():  # the server's prompt asks for John_Smith, but billing_api is an identifier
        name = name.replace("_", " ")
    texts = [checked(each, "observation") for each in observations if each != ""]
    kind = [f"{name} is of type {entry['entityType']}"] if entry.get("entityType") else []
    return kind + [text if name.lower() in text.lower() else f"{name}: {text}" for text in texts]


def _save(context: Context, report: Imported, draft: Draft) -> Saved | None:
    if only_redactions(redact(clean(draft.text))):
        return None
    saved = write.save(context, draft)
    report.count("fact", new=saved is not None and saved.action != "merged")
    return saved


def _read(path: Path) -> tuple[str, datetime]:
    try:
        if (info := path.stat()).st_size > limits.FILE_BYTES:
            raise Refused(f"{path} is over the limit of {limits.FILE_BYTES // 2**20} MB. Nothing was imported.")
        text = clean(decode(path.read_bytes()))
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    return text, min(from_micros(info.st_mtime_ns // 1000), now())
