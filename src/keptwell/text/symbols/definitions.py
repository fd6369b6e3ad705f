"""List the definitions of a source file, with their signatures and lines."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from keptwell.text.symbols.keywords import declarations
from keptwell.text.symbols.parsing import definitions, grammar_of, parse

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_SIGNATURE = 160
TYPE_KINDS = frozenset({"class", "struct", "interface", "enum", "impl", "type"})

_IMPORT = re.compile(r"=\s*(?:await\s+)?(?:require|import)\s*\(")
_LEADING_ANNOTATIONS = re.compile(r"^(?:(?:@(?!interface)[\w.]+(?:\([^()]*\))?|\[[^\]]*\])\s+)+")
_COMMENT_LINE = re.compile(r"\n\s*(?:#|//).*")


@dataclass(frozen=True, slots=True)
class Symbol:
    """A definition. Lines count from 1, and `parent` names the definition that holds it."""

    name: str
    kind: str
    signature: str
    line: int
    end_line: int
    parent: str | None = None


def outline(path: str, text: str, root: Node | None = None) -> list[Symbol]:
    """The definitions in `text`, in order. Broken code gives those that can still be read.

    A caller that has already parsed the text passes its `root`.
    """
    grammar, root = grammar_of(path), root or parse(path, text)
    if grammar is None or root is None:
        return [
            Symbol(name, kind, _shorten(signature), line, line)
            for name, kind, signature, line in declarations(path, text)
        ]
    source = text.encode(errors="replace")
    symbols: list[Symbol] = []
    enclosing: list[tuple[int, Symbol]] = []
    for kind, node, name_node in definitions(grammar, root):
        while enclosing and enclosing[-1][0] <= node.start_byte:
            enclosing.pop()
        symbol = _symbol(source, kind, node, name_node, enclosing[-1][1] if enclosing else None)
        if symbol.name and not (kind == "variable" and _IMPORT.search(symbol.signature)):
            symbols.append(symbol)
            enclosing.append((node.end_byte, symbol))
    return symbols


def _symbol(source: bytes, kind: str, node: Node, name_node: Node, outer: Symbol | None) -> Symbol:
    name_node = _declared_name(name_node)
    owner, _, name = _text(source, name_node.start_byte, name_node.end_byte).rpartition("::")
    if receiver := node.child_by_field_name("receiver"):
        words = re.findall(r"\w+", _text(source, receiver.start_byte, receiver.end_byte).split("[")[0])
        owner = words[-1] if words else ""
    if kind == "function" and outer and outer.kind in TYPE_KINDS:
        kind = "method"
    end_row, end_column = node.end_point
    return Symbol(
        name=name,
        kind=kind,
        signature=_signature(source, node),
        line=name_node.start_point[0] + 1,
        end_line=end_row + 1 if end_column else end_row,
        parent=owner or (outer.name if outer else None),
    )


def _declared_name(node: Node) -> Node:
    """C and C++ wrap a name in declarators, as in `*(*name)(int)`."""
    while node.type.endswith("declarator") and node.named_child_count:
        node = node.child_by_field_name("declarator") or node.named_children[0]
    return node


def _signature(source: bytes, node: Node) -> str:
    """The text up to the body, or the first line of what has none."""
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    body = node.child_by_field_name("body") or (value and value.child_by_field_name("body"))
    end = body.start_byte if body else node.end_byte
    head = _text(source, node.start_byte, min(end, node.start_byte + 8 * MAX_SIGNATURE))
    head = _LEADING_ANNOTATIONS.sub("", head)
    return _shorten(_COMMENT_LINE.sub("", head) if body else head.partition("\n")[0])


def _shorten(signature: str) -> str:
    signature = " ".join(signature.split()).rstrip("{:; ")
    signature = signature.replace("( ", "(").replace(", )", ")").replace(" )", ")")
    return signature if len(signature) <= MAX_SIGNATURE else signature[: MAX_SIGNATURE - 1] + "…"


def _text(source: bytes, start: int, end: int) -> str:
    return source[start:end].decode(errors="replace")
