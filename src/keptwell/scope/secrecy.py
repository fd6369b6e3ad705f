"""What the user of one session wants kept secret: the words that they marked private, or all of it.

Hooks must know it with no store at hand, so it is kept in a small file in the home folder.
"""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from keptwell import limits
from keptwell.atomic import write_json
from keptwell.errors import Refused
from keptwell.scope.checkout import TRUNKS
from keptwell.text.keys import digest
from keptwell.text.redact import PRIVATE, private_spans, redact, redact_name
from keptwell.text.terms import index_terms

if TYPE_CHECKING:
    from keptwell.scope.context import Context

MOST_PRIVATE_WORDS = 5_000
_SEPARATOR_IN_NUMBER = re.compile(r"(?<=\d)[,.' ](?=\d{3}\b)")


class Secrecy:
    def __init__(self, home: Path, session: str | None) -> None:
        self._file = home / "withheld" / digest(redact_name(session), 16) if session else None
        self._off = self._forgotten = False
        self._private: dict[str, None] = {}
        """Hashes of the words that only private spans held, the oldest first."""
        self._load()

    @property
    def off_the_record(self) -> bool:
        return self._off or self._forgotten

    def go_off_the_record(self) -> None:
        """For good."""
        self._off = True
        self._save()

    def set_forgotten(self, forgotten: bool) -> None:
        """A session is off the record for as long as it is forgotten."""
        self._forgotten = forgotten
        self._save()

    def add_private_words(self, prompt: str) -> None:
        if spans := list(private_spans(prompt)):
            words = _words(" ".join(prompt[start:end] for start, end in spans)) - _words(f"private {redact(prompt)}")
            if new := words - self._private.keys():
                self._private = dict.fromkeys([*self._private, *sorted(new)][-MOST_PRIVATE_WORDS:])
                self._save()

    def repeats_private(self, text: str) -> bool:
        return bool(self._private) and not self._private.keys().isdisjoint(_words(text))

    def branch(self, name: str) -> str:
        """A branch's name as it may be stored. A trunk's tells nothing."""
        return PRIVATE if name not in TRUNKS and self.repeats_private(name) else name

    def _load(self) -> None:
        with suppress(FileNotFoundError):
            if saved := self._file and json.loads(self._file.read_bytes()):
                self._off, self._forgotten = saved.get("off", False), saved.get("forgotten", False)
                self._private = dict.fromkeys(saved.get("private", []))

    def _save(self) -> None:
        if self._file:
            write_json(self._file, {"off": self._off, "forgotten": self._forgotten, "private": list(self._private)})


def masked_branch(context: "Context", name: str | None) -> str | None:
    """A branch's name as the context's session may store it."""
    return name and Secrecy(context.settings.home, context.session).branch(name)


def require_not_secret(context: "Context", *texts: object) -> None:
    """Refuse an agent that would save what its user wants kept secret."""
    secrecy = Secrecy(context.settings.home, context.agent and context.session)
    if secrecy.off_the_record:
        raise Refused("This conversation is off the record, so nothing is saved. The user can run `keptwell remember`.")
    if any(isinstance(text, str) and secrecy.repeats_private(text[: limits.TEXT_CHARS]) for text in texts):
        raise Refused("That repeats a word that the user marked private, so nothing is saved. Say it without the word.")


def _words(text: str) -> set[str]:
    terms = index_terms(_SEPARATOR_IN_NUMBER.sub("", text))
    return {digest(f"private\0{term}", 16)[:10] for term in terms if len(term) > 1}
