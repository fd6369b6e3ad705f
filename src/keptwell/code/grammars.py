"""The tree-sitter grammars, and the query that finds definitions in each.

A query captures a definition under the name of its kind, and its name as ``@name``.
"""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

from tree_sitter import Language, Query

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
