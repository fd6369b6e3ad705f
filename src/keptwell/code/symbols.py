"""List what a source file defines, with signatures and lines: from its syntax tree, or else by keywords."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

from tree_sitter import Language, Node, Parser, Query, QueryCursor

# The grammars. A query captures a definition under the name of its kind, and its name as `@name`.

# In whichever grammar has it, each of these nodes defines what its `name` field says.
_NAMED = {
    "class": "class_definition class_declaration abstract_class_declaration record_declaration",
    "struct": "struct_item union_item struct_declaration",
    "interface": "interface_declaration trait_item trait_declaration annotation_type_declaration",
    "enum": "enum_declaration enum_item",
    "type": "type_alias_declaration type_spec type_alias type_item alias_declaration delegate_declaration",
    "module": "internal_module",
    "function": """function_declaration generator_function_declaration function_signature function_item
        function_signature_item method""",
    "method": """method_definition method_declaration method_signature abstract_method_signature method_elem
        constructor_declaration singleton_method""",
    "macro": "macro_definition preproc_function_def",
    "variable": "const_item static_item",
}

# What each language adds to those. Where two patterns match one definition, the first gives its kind.
_PYTHON = """
(function_definition name: (_) @name) @function
(module (expression_statement (assignment left: (identifier) @name) @variable))
(type_alias_statement left: (_) @name) @type
"""

_SCRIPT = """
(variable_declarator name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @function
(variable_declarator name: (identifier) @name value: (class)) @class
(assignment_expression left: (member_expression property: (_) @name)
  right: [(arrow_function) (function_expression)]) @function
(assignment_expression right: (function_expression name: (_) @name)) @function
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @method
(program (_ (variable_declarator name: (identifier) @name) @variable))
(export_statement (_ (variable_declarator name: (identifier) @name) @variable))
"""

_JAVASCRIPT = _SCRIPT + "(field_definition property: (_) @name value: (arrow_function)) @method"
_TYPESCRIPT = _SCRIPT + "(public_field_definition name: (_) @name value: (arrow_function)) @method"

_GO = """
(type_spec name: (_) @name type: (struct_type)) @struct
(type_spec name: (_) @name type: (interface_type)) @interface
(source_file (const_declaration (const_spec name: (identifier) @name) @variable))
(source_file (var_declaration (var_spec name: (identifier) @name) @variable))
(source_file (var_declaration (var_spec_list (var_spec name: (identifier) @name) @variable)))
"""

_RUST = """
(mod_item name: (_) @name body: (_)) @module
(impl_item type: [(type_identifier) @name (generic_type type: (_) @name)]) @impl
"""

_JAVA = '(field_declaration (modifiers "static") declarator: (_ name: (_) @name)) @variable'

_C = """
(function_definition declarator: (_) @name) @function
(declaration declarator: [(function_declarator) (pointer_declarator (function_declarator))] @name) @function
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(type_definition declarator: (_) @name) @type
(preproc_def name: (_) @name value: (_)) @macro
(translation_unit (declaration declarator: (init_declarator) @name) @variable)
"""

_CPP = f"""{_C}
(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @module
(field_declaration declarator: (function_declarator) @name) @method
"""

_CSHARP = "(property_declaration name: (_) @name) @variable"

_RUBY = """
(class name: (_) @name) @class
(module name: (_) @name) @module
(assignment left: (constant) @name) @variable
"""

_PHP = """
(function_definition name: (_) @name) @function
(const_element (name) @name) @variable
"""


@dataclass(frozen=True)
class Grammar:
    """It is loaded when it is first used."""

    module: str
    definitions: str
    entry: str = "language"

    @cached_property
    def language(self) -> Language:
        return Language(getattr(import_module(self.module), self.entry)())

    @cached_property
    def query(self) -> Query:
        named = {node: f"({node} name: (_) @name) @{kind}" for kind, nodes in _NAMED.items() for node in nodes.split()}
        usual = (pattern for node, pattern in named.items() if self.language.id_for_node_kind(node, True))
        return Query(self.language, "\n".join([self.definitions, *usual]))


_EXTENSIONS = {
    "py pyi pyw": Grammar("tree_sitter_python", _PYTHON),
    "js jsx mjs cjs": Grammar("tree_sitter_javascript", _JAVASCRIPT),
    "ts mts cts": Grammar("tree_sitter_typescript", _TYPESCRIPT, "language_typescript"),
    "tsx": Grammar("tree_sitter_typescript", _TYPESCRIPT, "language_tsx"),
    "go": Grammar("tree_sitter_go", _GO),
    "rs": Grammar("tree_sitter_rust", _RUST),
    "java": Grammar("tree_sitter_java", _JAVA),
    "c": Grammar("tree_sitter_c", _C),
    "h cc cpp cxx hh hpp hxx cu": Grammar("tree_sitter_cpp", _CPP),
    "cs": Grammar("tree_sitter_c_sharp", _CSHARP),
    "rb rake gemspec": Grammar("tree_sitter_ruby", _RUBY),
    "php": Grammar("tree_sitter_php", _PHP, "language_php"),
}

GRAMMARS = {extension: grammar for names, grammar in _EXTENSIONS.items() for extension in names.split()}

# Larger files are generated or minified, and their trees take a hundred times their size.
MAX_PARSED_CHARACTERS = 2_000_000
# Definitions are never nested deeper, while a query slows down quadratically on data that is.
MAX_QUERY_DEPTH = 40
MAX_SIGNATURE = 160
TYPE_KINDS = frozenset({"class", "struct", "interface", "enum", "impl", "type"})

_IMPORT = re.compile(r"=\s*(?:await\s+)?(?:require|import)\s*\(")
_LEADING_ANNOTATIONS = re.compile(r"^(?:(?:@(?!interface)[\w.]+(?:\([^()]*\))?|\[[^\]]*\])\s+)+")
_COMMENT_LINE = re.compile(r"\n\s*(?:#|//).*")

# These have no grammar here, so their definitions are found by keyword.
_WITHOUT_GRAMMAR = """
    kt kts swift scala sc groovy dart ex exs lua pl pm sh bash zsh ps1 zig nim jl cr vue svelte sol proto graphql
    sql hs ml fs elm v m mm
"""
KEYWORD_LANGUAGES = frozenset(_WITHOUT_GRAMMAR.split())

_KEYWORDS = {
    "function": "def defp defmacro fn fun func function sub proc rpc procedure",
    "class": "class object actor contract message",
    "struct": "struct record table view",
    "interface": "interface trait protocol defprotocol service",
    "enum": "enum",
    "type": "type typealias newtype",
    "module": "module defmodule",
}
_KINDS = {word: kind for kind, words in _KEYWORDS.items() for word in words.split()}
_MODIFIERS = (
    "pub public private protected internal fileprivate open final abstract sealed static override "
    "export default async suspend inline local data case implicit enum mutating create or replace"
)
_DECLARATION = re.compile(
    rf"\s*(?:(?:{'|'.join(_MODIFIERS.split())})\s+)*({'|'.join(_KINDS)})\s+"
    r"(?:if not exists\s+)?(?:<[^>]*>\s*)?(?:\w+[.:])*([^\W\d]\w*)",
    re.IGNORECASE,
)
_SHELL_FUNCTION = re.compile(r"([^\W\d][\w-]*)\s*\(\)\s*\{")
_LONGEST_LINE = 400


@dataclass(frozen=True, slots=True)
class Symbol:
    """A definition. Lines count from 1, and `parent` names the definition that holds it."""

    name: str
    kind: str
    signature: str
    line: int
    end_line: int
    parent: str | None = None


def parse(path: str, text: str) -> Node | None:
    """The root of the syntax tree, or None for a language that has no grammar here."""
    if (lang := path.rpartition(".")[2].lower()) not in GRAMMARS or len(text) > MAX_PARSED_CHARACTERS:
        return None
    return Parser(GRAMMARS[lang].language).parse(text.encode(errors="replace")).root_node


def outline(path: str, text: str, root: Node | None = None) -> list[Symbol]:
    """The definitions in `text`, in order. Broken code gives those that can still be read.

    A caller that has already parsed the text passes its `root`.
    """
    lang = path.rpartition(".")[2].lower()
    if not (root := root or parse(path, text)):
        return list(_by_keyword(text)) if lang in KEYWORD_LANGUAGES else []
    source = text.encode(errors="replace")
    symbols: list[Symbol] = []
    enclosing: list[tuple[int, Symbol]] = []
    for kind, node, name_node in _definitions(GRAMMARS[lang].query, root):
        while enclosing and enclosing[-1][0] <= node.start_byte:
            enclosing.pop()
        symbol = _symbol(source, kind, node, name_node, enclosing[-1][1] if enclosing else None)
        if symbol.name and not (kind == "variable" and _IMPORT.search(symbol.signature)):
            symbols.append(symbol)
            enclosing.append((node.end_byte, symbol))
    return symbols


def _by_keyword(text: str) -> Iterator[Symbol]:
    for number, whole in enumerate(text.split("\n"), start=1):
        line = whole[:_LONGEST_LINE]
        if match := _DECLARATION.match(line):
            yield Symbol(match[2], _KINDS.get(match[1].casefold(), "function"), _shorten(line), number, number)
        elif match := _SHELL_FUNCTION.match(line):
            yield Symbol(match[1], "function", _shorten(line), number, number)


def _definitions(query: Query, root: Node) -> list[tuple[str, Node, Node]]:
    """Each definition as (kind, node, name node), outer ones before those inside them."""
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(MAX_QUERY_DEPTH)
    found: dict[int, tuple[str, Node, Node]] = {}
    # A definition that several patterns match takes the kind of the first.
    for _, captures in sorted(cursor.matches(root), key=lambda match: match[0]):
        name = captures.pop("name")[0]
        kind, nodes = captures.popitem()
        found.setdefault(nodes[0].id, (kind, nodes[0], name))
    return sorted(found.values(), key=lambda entry: (entry[1].start_byte, -entry[1].end_byte))


def _symbol(source: bytes, kind: str, node: Node, name_node: Node, outer: Symbol | None) -> Symbol:
    # C and C++ wrap a name in declarators, as in `*(*name)(int)`.
    while name_node.type.endswith("declarator") and name_node.named_child_count:
        name_node = name_node.child_by_field_name("declarator") or name_node.named_children[0]
    owner, _, name = _text(source, name_node.start_byte, name_node.end_byte).rpartition("::")
    if receiver := node.child_by_field_name("receiver"):
        words = re.findall(r"\w+", _text(source, receiver.start_byte, receiver.end_byte).split("[")[0])
        owner = words[-1] if words else ""
    if kind == "function" and outer and outer.kind in TYPE_KINDS:
        kind = "method"
    line, end_line = name_node.start_point[0] + 1, node.end_point[0] + (node.end_point[1] > 0)
    return Symbol(name, kind, _signature(source, node), line, end_line, owner or (outer.name if outer else None))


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
