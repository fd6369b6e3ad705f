"""Read and replace other programs' files without disturbing their encoding, links or permissions, and undo it."""

import hashlib
import json
from codecs import BOM_UTF8
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from keptwell import atomic


def read_bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read(path: Path) -> str:
    return decode(read_bytes(path))


def mentions_keptwell(path: Path) -> bool:
    """Whether a file may hold something of ours. One that cannot be read may."""
    try:
        return b"keptwell" in (read_bytes(path) or b"")
    except OSError:
        return True


def has_text(path: Path) -> bool:
    """Whether a file is there and not blank. One that cannot be read may be."""
    try:
        return bool((read_bytes(path) or b"").strip())
    except OSError:
        return True


def decode(content: bytes | None) -> str:
    """Return the text with plain newlines. Raises ValueError if it is not UTF-8."""
    text = (content or b"").decode("utf-8-sig")
    return text.replace("\r\n", "\n") if _is_crlf(content or b"") else text


def encode(text: str, like: bytes | None) -> bytes:
    """Encode text with the newlines and the byte-order mark of the file that it came from."""
    like = like or b""
    mark = BOM_UTF8 if like.startswith(BOM_UTF8) else b""
    return mark + (text.replace("\n", "\r\n") if _is_crlf(like) else text).encode()


def replace_file(path: Path, content: bytes, mode: int | None = None) -> None:
    """Write the whole file or nothing, through any symbolic link. A new file is private."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic.replacing(target) as draft:
        draft.write_bytes(content)
        draft.chmod(mode or (target.stat().st_mode if target.exists() else 0o600))


def _is_crlf(content: bytes) -> bool:
    return 0 < content.count(b"\r\n") == content.count(b"\n")


BACKUPS_PER_FILE = 5


class Ledger:
    """What Keptwell has written outside its home, so that it can be undone to the byte.

    Losing it loses nothing but exactness: Keptwell's entries can also be recognised and taken out.
    """

    def __init__(self, home: Path) -> None:
        self._folder = home / "clients"
        self.backups = self._folder / "backups"
        saved = atomic.read_json(self._folder / "ledger.json")
        self.clients: dict[str, dict[str, Any]] = saved.get("clients", {})
        """For each registered client: its `tools`, its `url`, the `variables` that placed its files, and `since`."""
        self._files: dict[str, dict[str, Any]] = saved.get("files", {})
        self._made_folders: list[str] = saved.get("folders", [])

    def save(self) -> None:
        saved = {"clients": self.clients, "files": self._files, "folders": self._made_folders}
        replace_file(self._folder / "ledger.json", json.dumps(saved, indent=2).encode())

    def write(self, path: Path, before: bytes | None, after: bytes, without_us: bytes, private: bool) -> None:
        """Back a file up and replace it. `without_us` is `before` with none of Keptwell's entries."""
        self._back_up(path, before)
        if not self._is_as_written(path, before):
            replace_file(self._original(path), without_us)
        made = before is None or self._made(path)
        folders = [str(folder) for folder in path.parents if not folder.exists()]
        replace_file(path, after, 0o600 if private else None)
        self._files[str(path)] = {"written": _digest(after), "made": made}
        self._made_folders += folders
        self.save()

    def undo(self, path: Path, before: bytes, without_us: bytes) -> None:
        """Put back the file as it was, or if it has changed since, as it is without Keptwell's entries."""
        self._back_up(path, before)
        original = read_bytes(self._original(path)) if self._is_as_written(path, before) else None
        content = without_us if original is None else original
        ours = self._made(path) if str(path) in self._files else not content
        if ours and content.strip() in (b"", b"{}") and not path.is_symlink():
            path.unlink()
        else:
            replace_file(path, content)
        self._files.pop(str(path), None)
        self._original(path).unlink(missing_ok=True)
        self.save()

    def remove_empty_folders(self) -> None:
        for folder in sorted(self._made_folders, key=len, reverse=True):
            with suppress(OSError):
                Path(folder).rmdir()
        self._made_folders = [folder for folder in self._made_folders if Path(folder).exists()]

    def _made(self, path: Path) -> bool:
        return bool(self._files.get(str(path), {}).get("made"))

    def _is_as_written(self, path: Path, content: bytes | None) -> bool:
        return content is not None and self._files.get(str(path), {}).get("written") == _digest(content)

    def _original(self, path: Path) -> Path:
        return self._folder / "originals" / _label(path)

    def _back_up(self, path: Path, content: bytes | None) -> None:
        if content is None:
            return
        folder = self.backups / _label(path)
        replace_file(folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.bak", content)
        for old in sorted(folder.glob("*.bak"))[1:-BACKUPS_PER_FILE]:  # The first is from before Keptwell.
            old.unlink()


def _label(path: Path) -> str:
    return f"{path.name.lstrip('.')}-{_digest(bytes(path))[:8]}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
