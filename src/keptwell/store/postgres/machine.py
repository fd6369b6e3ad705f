"""What tells one of a person's machines from another. Host names change, and containers share them."""

import secrets
from pathlib import Path

from keptwell.errors import StoreError


def machine_id(home: Path) -> str:
    path = home / "machine"
    try:
        if not path.exists() or not path.read_bytes().strip():
            # Of two processes that start together, both append and both read the first line.
            with path.open("a", encoding="ascii") as file:
                file.write(f"{secrets.token_hex(8)}\n")
        return path.read_bytes().split()[0].decode("ascii", "replace")
    except OSError as error:
        raise StoreError(f"Cannot use {path}: {error.strerror}. Set KEPTWELL_HOME to a writable folder.") from error
