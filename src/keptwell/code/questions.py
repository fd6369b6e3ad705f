"""Read a question: its terms, the identifiers in it, and the kinds of file that it asks for."""

import re
from dataclasses import dataclass

from keptwell.code.profiles import term_counts
from keptwell.text.tags import CONFIG_LANGS, DATA_LANGS, PROSE_LANGS, kind_of, lang_of, layer_of

MAX_TERMS = 64
# A question is nearly always about the code itself, so other files keep this share of their score...
SIDE_WEIGHTS = {
    "test": 0.45,
    "test support": 0.6,
    "docs": 0.5,
    "example": 0.5,
    "vendor": 0.5,
    "config": 0.65,
    "stub": 0.75,
}
# ...unless it names their kind.
SIDE_CUES = {
    "test": r"tests|tested|specs|(?:which|what|unit|integration|a) test|test (?:for|of|that|cases?|files?)",
    "test support": r"test\w*|fixtures?|mocks?",
    "docs": r"docs?|documentation|documented|readme|guide|tutorial|changelog|licen[sc]e",
    "example": r"examples?|samples?|demos?|benchmarks?",
    "stub": r"types?|typings?|typescript|stubs?|interfaces?|declarations?",
    "vendor": r"vendor\w*|third.party",
    "config": r"config\w*|settings?|dependenc\w+|workflows?|ci",
}
EXAMPLE_FOLDERS = frozenset({"example", "examples", "samples", "demo", "demos", "bench", "benches", "benchmarks"})
VENDOR_FOLDERS = frozenset({"vendor", "vendored", "_vendor", "third_party", "third-party", "dist", "generated"})
STUB_ENDINGS = (".d.ts", ".d.mts", ".d.cts", ".pyi")

_GENERATED = re.compile(r"\.pb\.|_pb2|[._]generated\.|\.gen\.")
_NAME = re.compile(r"\w+(?:(?:\.|::|#)\w+)*")
_LOOKS_LIKE_CODE = re.compile(r"[_.]|[A-Z]")
_SENTENCE_WORD = re.compile(r"[A-Z][a-z]*")


@dataclass(frozen=True, slots=True)
class CodeQuestion:
    text: str
    terms: list[str]
    names: list[str]
    """Words that may be identifiers."""
    is_name: bool
    """Whether it is nothing but a name, perhaps with "where is ... defined"."""
    sides: frozenset[str]


def read_question(text: str) -> CodeQuestion:
    words = [re.sub("::|#", ".", word) for word in _NAME.findall(text)]
    telling = [word for word in words if set(term_counts(word)) - _ASKING_TERMS] or words[-1:]
    is_name = len(telling) == 1
    names = [word for word in telling if is_name or _is_identifier(word, first=word == words[0])]
    names += [name.rpartition(".")[2] for name in names if "." in name]
    sides = frozenset(side for side, cue in SIDE_CUES.items() if re.search(rf"\b(?:{cue})\b", text, re.IGNORECASE))
    terms = list(term_counts(" ".join(telling) if is_name else text))
    return CodeQuestion(text, terms[:MAX_TERMS], list(dict.fromkeys(names))[:MAX_TERMS], is_name, sides)


def side_of(path: str) -> str | None:
    """The kind of a file that is not the project's own code."""
    *folders, name = path.lower().split("/")
    lang = lang_of(path)
    if kind_of(path) == "test":
        return (
            "test" if kind_of(path.rpartition("/")[2]) == "test" or folders[0] in ("test", "tests") else "test support"
        )
    if not VENDOR_FOLDERS.isdisjoint(folders) or _GENERATED.search(name):
        return "vendor"
    # In a package path such as com/example/shop, "example" is only a name.
    if not EXAMPLE_FOLDERS.isdisjoint(folders) and "com" not in folders and "org" not in folders:
        return "example"
    if name.endswith(STUB_ENDINGS):
        return "stub"
    if lang in PROSE_LANGS or layer_of(path) == "docs":
        return "docs"
    return "config" if lang in CONFIG_LANGS or lang in DATA_LANGS else None


def _is_identifier(word: str, *, first: bool) -> bool:
    return bool(_LOOKS_LIKE_CODE.search(word)) and not (first and _SENTENCE_WORD.fullmatch(word))


_ASKING_TERMS = frozenset(term_counts("defined definition declared implemented implementation located find class"))
