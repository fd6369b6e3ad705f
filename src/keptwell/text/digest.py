"""Short hashes, for names and for telling when something has changed."""

import hashlib


def digest(data: str | bytes, size: int = 12) -> str:
    """A hash of `size` bytes, in hexadecimal. Stores and synced folders hold these, so it must never change."""
    encoded = data.encode(errors="replace") if isinstance(data, str) else data
    return hashlib.blake2b(encoded, digest_size=size).hexdigest()
