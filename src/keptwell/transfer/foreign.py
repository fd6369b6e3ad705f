"""Read what other tools remember: the MCP reference server's graph, SigMap's notes, and Markdown memory files."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from keptwell.errors import InvalidInput
from keptwell.facts import lifecycle, review, write
from keptwell.graph.linking import GivenRelation
from keptwell.records import Draft, Origin
from keptwell.scope.context import Context
from keptwell.sources import notes
from keptwell.store.engine import in_batches
from keptwell.text.clean import checked, shorten
from keptwell.text.redact import only_redactions, redact
from keptwell.text.tags import infer_type
from keptwell.text.times import from_micros, now
from keptwell.transfer import markdown
from keptwell.transfer.imports import Imported
from keptwell.transfer.lines import MARKDOWN, Entry, Line, at_line, read_text

_RELATION = ("from", "relationType", "to")
_INDEX_LINE = re.compile(r"\[[^\]]*\]\((?P<file>[^)/]+\.md)\)")


class _Fact(NamedTuple):
    path: Path
    line: int
    draft: Draft
    relation: GivenRelation | None = None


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
        items, left_out = markdown.parse(read_text(path))
        report.left_out += (f"Left out of {path.name}: {what}." for what in left_out)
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


def _graph_parts(entry: Entry) -> list[Entry]:
    if "type" in entry:
        return [entry]
    lists = {"entity": entry.get("entities"), "relation": entry.get("relations", [])}
    if not all(isinstance(each, list) and all(isinstance(part, dict) for part in each) for each in lists.values()):
        raise ValueError("it is neither an entity nor a relation")
    return [part | {"type": kind} for kind, parts in lists.items() for part in parts or ()]


def _type_of(item: markdown.MarkdownItem) -> str:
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
