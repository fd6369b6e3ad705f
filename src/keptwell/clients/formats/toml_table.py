"""One table, `[section.name]`, of a TOML file.

It is edited by lines where it can be, because tomlkit counts the comments above the next table as part of
this one, and would drop them with it.
"""

import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

HEADER = re.compile(r"""\s*\[\[?\s*([\w"'-].*?)\s*\]\]?\s*(#.*)?""")
Table = dict[str, Any]


def get(text: str, section: str, name: str) -> Table | None:
    tables = tomllib.loads(text).get(section, {})
    if not isinstance(tables, dict):
        raise ValueError(f"{section} is not a table")
    return table if isinstance(table := tables.get(name), dict) else None


def put(text: str, section: str, name: str, table: Table | None) -> str:
    """Set the table, or with None remove it."""
    if get(text, section, name) == table:
        return text
    for edit in (_by_lines, _by_tomlkit):
        with suppress(ValueError, TOMLKitError):
            edited = edit(text, section, name, table)
            if get(edited, section, name) == table and _rest(edited, section, name) == _rest(text, section, name):
                return edited
    raise ValueError(f"{section} is written in a way that Keptwell cannot edit")


def _by_lines(text: str, section: str, name: str, table: Table | None) -> str:
    kept: list[str] = []
    place, inside = None, False
    for line in text.splitlines(keepends=True):
        if header := HEADER.fullmatch(line.rstrip()):
            inside = re.sub(r"""["'\s]""", "", header[1]).split(".")[:2] == [section, name]
            if inside:
                if kept and not kept[-1].strip():
                    kept.pop()
                place = len(kept) if place is None else place
        if not inside or not line.strip() or line.lstrip().startswith("#"):
            kept.append(line)
    if table is None:
        return "".join(kept)
    place = len(kept) if place is None else place
    before = "".join(kept[:place])
    gap = before.removesuffix("\n") + "\n\n" if before else ""
    return gap + tomlkit.dumps({section: {name: table}}) + "".join(kept[place:])


def _by_tomlkit(text: str, section: str, name: str, table: Table | None) -> str:
    """For inline tables and dotted keys."""
    document: Any = tomlkit.parse(text)
    if table is None:
        del document[section][name]
    else:
        document[section][name] = table
    return tomlkit.dumps(document)


def _rest(text: str, section: str, name: str) -> Table:
    document = tomllib.loads(text)
    document.setdefault(section, {}).pop(name, None)
    return document
