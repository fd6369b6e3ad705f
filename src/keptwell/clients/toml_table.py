"""Edit one table, `[section.name]`, of a TOML file, and leave every other character alone.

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
Keys = tuple[str, str]
"""The section and the name."""


def get(text: str, keys: Keys) -> Any:
    return _split(text, keys)[0]


def put(text: str, keys: Keys, table: Table | None) -> str:
    old, rest = _split(text, keys)
    if old == table:
        return text
    for edit in (_by_lines, _by_tomlkit):
        with suppress(ValueError, TOMLKitError):
            if _split(edited := edit(text, *keys, table), keys) == (table, rest):
                return edited
    raise ValueError(f"{keys[0]} is written in a way that Keptwell cannot edit")


def drop(text: str, keys: Keys) -> str:
    return put(text, keys, None)


def _split(text: str, keys: Keys) -> tuple[Table | None, Table]:
    """The table, and all that the file holds beside it."""
    document, (section, name) = tomllib.loads(text), keys
    if not isinstance(tables := document.setdefault(section, {}), dict):
        raise ValueError(f"{section} is not a table")
    return table if isinstance(table := tables.pop(name, None), dict) else None, document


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
