"""Numbered migrations, shared by the engines. A released one is never edited."""

from functools import cache
from pathlib import Path

from keptwell.errors import StoreError


@cache
def scripts() -> dict[int, Path]:
    return {int(path.name[:4]): path for path in sorted(Path(__file__).parent.glob("[0-9]*.sql"))}


def latest() -> int:
    return max(scripts())


def pending(version: int, types: dict[str, str]) -> list[str]:
    """The SQL that takes a store from `version` to the latest, in the engine's own column types."""
    refuse_newer(version)
    texts = [path.read_text(encoding="utf-8") for number, path in scripts().items() if number > version]
    for name, column_type in types.items():
        texts = [text.replace(f"{{{name}}}", column_type) for text in texts]
    return texts


def refuse_newer(version: int) -> None:
    if version > latest():
        raise StoreError(
            f"The store has format {version} and this Keptwell knows formats up to {latest()}. "
            "Upgrade Keptwell; nothing was changed."
        )
