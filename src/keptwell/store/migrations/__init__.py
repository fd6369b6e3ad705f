"""Numbered migrations, shared by the engines. A released one is never edited."""

import re
from functools import cache
from pathlib import Path

from keptwell.errors import StoreError

_ONE_ENGINE = re.compile(r"\{(sqlite|postgres)\}(.*?)\{end\}", re.DOTALL)
_TABLE = re.compile(r"^(?:CREATE TABLE (\w+) \((.*?)^\)|ALTER TABLE (\w+) ADD COLUMN (.*?));", re.MULTILINE | re.DOTALL)


@cache
def scripts() -> dict[int, Path]:
    return {int(path.name[:4]): path for path in sorted(Path(__file__).parent.glob("[0-9]*.sql"))}


@cache
def definitions() -> dict[str, str]:
    """By table, the SQL that defines its columns and keys, one to a line."""
    found: dict[str, str] = {}
    for path in scripts().values():
        for created, body, altered, column in _TABLE.findall(path.read_text(encoding="utf-8")):
            found[created or altered] = body or f"{found[altered]}    {column}\n"
    return found


def latest() -> int:
    return max(scripts())


def pending(version: int, engine: str, types: dict[str, str]) -> list[str]:
    """The SQL that takes a store from `version` to the latest, in the engine's own column types.

    What stands between `{sqlite}` or `{postgres}` and `{end}` is for that engine alone.
    """
    refuse_newer(version)
    texts = [path.read_text(encoding="utf-8") for number, path in scripts().items() if number > version]
    texts = [_ONE_ENGINE.sub(lambda found: found[2] if found[1] == engine else "", text) for text in texts]
    for name, column_type in types.items():
        texts = [text.replace(f"{{{name}}}", column_type) for text in texts]
    return texts


def refuse_newer(version: int) -> None:
    if version > latest():
        raise StoreError(
            f"The store has format {version} and this Keptwell knows formats up to {latest()}. "
            "Upgrade Keptwell; nothing was changed."
        )
