"""Find definitions by their keyword, in languages that have no grammar here."""

import re
from collections.abc import Iterator

_EXTENSIONS = """
    kt kts swift scala sc groovy dart ex exs lua pl pm sh bash zsh ps1 zig nim jl cr vue svelte sol proto graphql
    sql hs ml fs elm v m mm
"""
KEYWORD_LANGUAGES = frozenset(_EXTENSIONS.split())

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


def declarations(path: str, text: str) -> Iterator[tuple[str, str, str, int]]:
    """Each definition as (name, kind, signature, line)."""
    if path.rpartition(".")[2].lower() not in KEYWORD_LANGUAGES:
        return
    for number, whole in enumerate(text.split("\n"), start=1):
        line = whole[:_LONGEST_LINE]
        if match := _DECLARATION.match(line):
            yield match[2], _KINDS.get(match[1].casefold(), "function"), line, number
        elif match := _SHELL_FUNCTION.match(line):
            yield match[1], "function", line, number
