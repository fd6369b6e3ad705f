"""Blank purged words in other texts. Lengths stay, so the spans that facts cite stay true."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import Any

from keptwell.text.terms import STOP_WORDS

Blank = Callable[[str], str]
BLANK = "█"
_COMMON_WORDS = STOP_WORDS | {"yes", "ok", "okay", "thanks", "please", "continue"}
_WORD = re.compile(r"[^\W_]+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")


class Eraser:
    """Blanks any of some wordings, whatever their case and spacing. Many cost little more than one."""

    def __init__(self, wordings: Iterable[str]) -> None:
        self.clues: dict[str, list[str]] = defaultdict(list)
        """The wordings by their longest run of ASCII, which both engines lower alike."""
        self._runs = {each: set(_ASCII_WORD.findall(each.lower())) for each in wordings if not _is_commonplace(each)}
        for wording, runs in self._runs.items():
            self.clues[max(sorted(runs), key=len, default="")].append(wording)
        self._pattern = cache(_pattern)

    def __call__(self, text: str) -> str:
        for wording in self.found_in(text):
            text = self._pattern(wording).sub(lambda match: BLANK * len(match[0]), text)
        return text

    def found_in(self, text: str) -> list[str]:
        """The wordings that a text holds, longest first."""
        runs = {"", *_ASCII_WORD.findall(text.lower())}
        likely = (each for clue in self.clues.keys() & runs for each in self.clues[clue] if self._runs[each] <= runs)
        found = [wording for wording in likely if self._pattern(wording).search(text)]
        return sorted(found, key=lambda wording: (-len(wording), wording))


def words_of(text: str) -> set[str]:
    """A text's words in lower case, less those that give nothing away."""
    return set(_WORD.findall(text.casefold())) - _COMMON_WORDS


def blank_words(words: Collection[str]) -> Blank:
    """A function that blanks each of these words, and the start of one where a text was cut short."""

    def blanked(match: re.Match[str]) -> str:
        word, is_cut = match[0].casefold(), match.string.startswith("…", match.end())
        is_listed = word in words or (is_cut and any(each.startswith(word) for each in words))
        return BLANK * len(match[0]) if is_listed else match[0]

    return lambda text: _WORD.sub(blanked, text)


def blank_values(value: Any, blank: Blank) -> Any:
    """Apply a function to every text within lists, tuples and mappings."""
    if isinstance(value, str):
        return blank(value)
    if isinstance(value, Mapping):
        return {key: blank_values(each, blank) for key, each in value.items()}
    return [blank_values(each, blank) for each in value] if isinstance(value, list | tuple) else value


def _pattern(wording: str) -> re.Pattern[str]:
    words = r"\s+".join(map(re.escape, wording.rstrip(".!").split()))
    return re.compile(rf"(?<![A-Za-z0-9]){words}(?![A-Za-z0-9])", re.I)


def _is_commonplace(wording: str) -> bool:
    """Blanking every "no" would damage other texts for good, and hide nothing."""
    if _WORD.search(wording):
        return not words_of(wording)
    return len(wording.rstrip(".!").strip(f"{BLANK} \n")) < 4
