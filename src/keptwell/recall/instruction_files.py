"""The instruction files that a client loads by itself. What was imported from them need not be said again."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from keptwell.known_clients import CLIENTS
from keptwell.scope.context import Context
from keptwell.store import memories
from keptwell.store.filters import Filter
from keptwell.text.terms import index_terms

_OTHER_CLIENT = (("AGENTS.md",),)
_NO_CLIENT: tuple[tuple[str, ...], ...] = (("AGENTS.md",), ("CLAUDE.md", ".claude/CLAUDE.md"))
_INCLUDE = re.compile(r"^@(?:\./)?([\w.-]+\.md)\s*$", re.MULTILINE)
_MOST_FACTS = 1000
_MOST_BYTES = 32_768
"""Codex reads no more of them."""


def already_loaded(context: Context, where: Filter) -> tuple[int, ...]:
    """The facts that came from such a file and that it still states."""
    found = []
    for file, text in _loaded(context):
        for name in {file.name, file.resolve().name}:
            imported = memories.newest(context.db, replace(where, forms=("fact",), source=name), _MOST_FACTS)
            terms = set(index_terms(text)) if imported else set()
            found += [each.id for each in imported if terms.issuperset(index_terms(each.text))]
    return tuple(dict.fromkeys(found))


def _loaded(context: Context) -> Iterator[tuple[Path, str]]:
    groups = _NO_CLIENT
    if context.agent:  # over MCP a client's name may go on, as in `codex-mcp-client`
        groups = next((each.loads for each in CLIENTS if context.agent.startswith(each.name)), _OTHER_CLIENT)
    for folder in (each for each in (context.cwd, *context.cwd.parents) if each.is_relative_to(context.top)):
        for group in groups:
            for file, text in [found for name in group for found in _read(folder / name)][:1]:
                yield file, text
                for name in _INCLUDE.findall(text) if file.name in ("CLAUDE.md", "GEMINI.md") else ():
                    yield from _read(file.with_name(name))


def _read(file: Path) -> Iterator[tuple[Path, str]]:
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                yield file, opened.read(_MOST_BYTES).decode(errors="replace")  # as the client reads it
