"""The shared folder: a subfolder for each machine, with files that are written once and never changed.

A file is a line of header, then gzipped JSON, which with a passphrase is sealed by AES-GCM.
"""

import gzip
import hashlib
import json
import os
import re
import zlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from keptwell import atomic, limits
from keptwell.errors import InvalidInput, Refused
from keptwell.text.clean import clean
from keptwell.text.keys import digest
from keptwell.text.times import now, now_micros

FORMAT = 1
SUFFIX = ".kwsync"
MACHINE = re.compile(r"[a-z0-9-]+-[0-9a-f]{8}")
_HEADER = re.compile(rb"keptwell-sync (\d{1,9}) (\S+)\n")
_DRAFT = re.compile(r"\.[0-9a-f]{16}\.tmp")
_NONCE = 12


class DamagedFile(InvalidInput):
    """A file is cut short or garbled, as it is while it is being copied."""


class WrongKey(Refused):
    """A file is sealed and this machine's files are not, or the reverse, or the passphrases differ."""


class SyncFolder:
    def __init__(self, path: Path, machine: str, secret: str | None) -> None:
        self.path, self.machine, self._secret = path, machine, secret
        self.own, self.is_sealed = path / machine, bool(secret)

    def listing(self) -> dict[str, str]:
        """Each file as MACHINE/NAME, oldest first, with its size and time. A carrier's conflicted copies count too."""
        found = {}
        for machine in self.subfolders():
            with suppress(FileNotFoundError), os.scandir(self.path / machine) as entries:
                for each in entries:
                    if SUFFIX in each.name and each.name[0] not in ".~" and each.name == clean(each.name):
                        with suppress(FileNotFoundError):
                            found[f"{machine}/{each.name}"] = _state(each.stat())
        return dict(sorted(found.items(), key=lambda each: each[0].partition("/")[2]))

    def subfolders(self) -> list[str]:
        with os.scandir(self.path) as entries:
            names = [each.name for each in entries if each.is_dir(follow_symlinks=False)]
        return [name for name in names if MACHINE.match(name) and name == clean(name)]

    def is_own(self, name: str) -> bool:
        return name.startswith(self.machine)

    def write(self, entries: list[str]) -> tuple[str, str]:
        """Add a file of these JSON texts, and return its name and state."""
        body = f'{{"at":{now_micros()},"entries":[\n' + ",\n".join(entries) + "\n]}\n"
        data = gzip.compress(body.encode(), 6, mtime=0)
        salt = digest(self.machine, 16) if self._secret else "plain"
        header = f"keptwell-sync {FORMAT} {salt}\n".encode()
        if self._secret:
            nonce = os.urandom(_NONCE)
            data = nonce + _cipher(self._secret, salt.encode()).encrypt(nonce, data, header)
        path = self.own / f"{now():%Y%m%d-%H%M%S%f}-{os.urandom(4).hex()}{SUFFIX}"
        atomic.write(path, header + data)
        return f"{self.machine}/{path.name}", _state(path.stat())

    def read(self, name: str) -> tuple[int, list[Any]]:
        """When a file was written, by its machine's clock, and its entries."""
        from cryptography.exceptions import InvalidTag

        if not (path := self.path / name).is_file() or path.stat().st_size > limits.FILE_BYTES:
            raise Refused(f"{name} is not a file of at most {limits.FILE_BYTES >> 20} MB, so it was not read.")
        data = path.read_bytes()
        damaged = DamagedFile(f"{name} is only partly copied, or damaged. It will be read once it is whole.")
        if not (header := _HEADER.match(data)):
            raise damaged
        if int(header[1]) > FORMAT:
            raise Refused(f"{machine_of(name)} has a newer Keptwell. Upgrade this one to read what it wrote.")
        data, sealed = data[header.end() :], header[2] != b"plain"
        if sealed != self.is_sealed:
            remedy = (
                "Give the passphrase with --encrypt" if sealed else "To encrypt, move every machine to a new folder"
            )
            raise WrongKey(f"The files of {machine_of(name)} are {'' if sealed else 'not '}encrypted. {remedy}.")
        try:
            if self._secret:
                data = _cipher(self._secret, header[2]).decrypt(data[:_NONCE], data[_NONCE:], header[0])
            unpacker = zlib.decompressobj(wbits=31)
            content = json.loads(unpacker.decompress(data, limits.UNPACKED_BYTES))
            if unpacker.eof and isinstance(content["entries"], list):
                return int(content["at"]), content["entries"]
        except InvalidTag as error:
            raise DamagedFile(f"{name} is only partly copied, or has another passphrase.") from error
        except (zlib.error, ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise damaged from error
        raise damaged

    def check_passphrase(self) -> None:
        """Refuse to join a folder whose files this machine could not read."""
        names = list(self.listing())
        for name in names:
            with suppress(DamagedFile):
                self.read(name)
                return
        if self._secret and names:
            raise WrongKey(f"The passphrase opens none of the files in {self.path}. Use that of the other machines.")

    def delete_drafts(self) -> None:
        """A sync that was killed may have left one."""
        for name in filter(_DRAFT.fullmatch, os.listdir(self.own)):  # noqa: PTH208
            (self.own / name).unlink(missing_ok=True)


def machine_of(name: str) -> str:
    found = MACHINE.match(name)
    return found[0] if found else name


def secret_of(passphrase: str) -> str:
    """What is kept in the home folder, so that the passphrase itself is not."""
    return hashlib.blake2b(normalize("NFKC", clean(passphrase)).encode(), person=b"keptwell-sync").hexdigest()


@lru_cache(maxsize=64)
def _cipher(secret: str, salt: bytes) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

    return AESGCM(Scrypt(salt, length=32, n=2**16, r=8, p=2).derive(secret.encode()))


def _state(info: os.stat_result) -> str:
    return f"{info.st_size}:{info.st_mtime_ns}"
