"""Parse source text with the grammar that its file name calls for."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from keptwell.text.symbols.grammars import GRAMMARS, Grammar

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

# Larger files are generated or minified, and their trees take a hundred times their size.
MAX_PARSED_CHARACTERS = 2_000_000
# Definitions are never nested deeper, while a query slows down quadratically on data that is.
MAX_QUERY_DEPTH = 40


def grammar_of(path: str) -> Grammar | None:
    return GRAMMARS.get(path.rpartition(".")[2].lower())


def parse(path: str, text: str) -> Node | None:
    """The root of the syntax tree, or None for a language that has no grammar here."""
    grammar = grammar_of(path)
    if grammar is None or len(text) > MAX_PARSED_CHARACTERS:
        return None
    from tree_sitter import Parser

    return Parser(_language(grammar)).parse(text.encode(errors="replace")).root_node


def definitions(grammar: Grammar, root: Node) -> list[tuple[str, Node, Node]]:
    """Each definition as (kind, node, name node), outer ones before those inside them."""
    from tree_sitter import QueryCursor

    cursor = QueryCursor(_query(grammar))
    cursor.set_max_start_depth(MAX_QUERY_DEPTH)
    found: dict[int, tuple[str, Node, Node]] = {}
    # A definition that several patterns match takes the kind of the first.
    for _, captures in sorted(cursor.matches(root), key=lambda match: match[0]):
        name = captures.pop("name")[0]
        kind, nodes = captures.popitem()
        found.setdefault(nodes[0].id, (kind, nodes[0], name))
    return sorted(found.values(), key=lambda entry: (entry[1].start_byte, -entry[1].end_byte))


@cache
def _language(grammar: Grammar) -> Language:
    from tree_sitter import Language

    return Language(getattr(import_module(grammar.module), grammar.entry)())


@cache
def _query(grammar: Grammar) -> Query:
    from tree_sitter import Query

    return Query(_language(grammar), grammar.definitions)
