"""Following a function, class or other definition through git."""

import re
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from keptwell.graph.anchors.checkout import Change, Checkout, fields_of, stamp
from keptwell.graph.anchors.fate import MOST_RENAMES, UNKNOWN, Fate
from keptwell.graph.anchors.recent import Recent
from keptwell.text.symbols import Symbol, outline

MOST_FILES = 40
"""Files that are parsed in search of one definition."""
MOST_COMMITS = 20
SAME_BODY = 0.8
"""How alike two definitions must be, names aside, for one to count as the other renamed."""

_QUALIFIER = re.compile(r"\.|::|#")
_TOKENS = re.compile(r"\w+|\S")
_OUTLINES: Recent[tuple[object, ...], list[Symbol]] = Recent(500)


def defines(checkout: Checkout, path: str, name: str) -> bool:
    """Whether a file of the working tree defines the name. It is parsed again only when it has changed."""
    key = (checkout.root, path, stamp(checkout.root / path))
    if (symbols := _OUTLINES.get(key)) is None:
        symbols = outline(path, checkout.source(None, path))
        _OUTLINES.put(key, symbols)
    return _find(symbols, path, name) is not None


def follow_symbol(checkout: Checkout, name: str, path: str | None, base: str | None) -> Fate:
    """`path` is where it was seen, and `base` the commit it was spoken of at."""
    fate = None
    for _ in range(MOST_RENAMES):
        files = _files_with(checkout, None, name)
        if home := next((file for file in files[:MOST_FILES] if defines(checkout, file, name)), None):
            return Fate("renamed", name, home, fate.commit) if fate else Fate("present", name, home)
        removal = _removal(checkout, name, path, base)
        if removal is None:
            path = path or (base and _home_at(checkout, base, name))
            return Fate("absent", name, path) if path and len(files) <= MOST_FILES else UNKNOWN
        if removal.state == "gone":
            return removal
        fate, name, path, base = removal, removal.name, removal.path, removal.commit or checkout.head
    return UNKNOWN


def _last(name: str) -> str:
    return _QUALIFIER.split(name)[-1]


def _find(symbols: list[Symbol], path: str, name: str) -> Symbol | None:
    """A qualifier must be the definition's class or its module: `asyncio.run` is not our `run`."""
    *outer, last = _QUALIFIER.split(name)
    file = PurePosixPath(path)
    for symbol in symbols:
        if symbol.name == last and (not outer or outer[-1] in (symbol.parent, file.stem, file.parent.name)):
            return symbol
    return None


def _files_with(checkout: Checkout, commit: str | None, name: str) -> list[str]:
    search = ("grep", "-l", "-z", "-I", "-w", "-F", "--no-color")
    if commit is None:
        found = fields_of(checkout.git(*search, "--untracked", "-e", _last(name)))
    else:
        found = [each.partition(":")[2] for each in fields_of(checkout.history(*search, "-e", _last(name), commit))]
    return sorted(found, key=lambda path: "test" in path)


def _home_at(checkout: Checkout, commit: str, name: str) -> str | None:
    files = _files_with(checkout, commit, name)[:MOST_FILES]
    return next((path for path in files if _find(outline(path, checkout.source(commit, path)), path, name)), None)


def _removal(checkout: Checkout, name: str, path: str | None, base: str | None) -> Fate | None:
    """The latest change that took the definition away, the uncommitted ones first."""
    pattern = f"-G(^|[^A-Za-z0-9_]){_last(name)}([^A-Za-z0-9_]|$)"
    alike = [f"*{suffix}"] if path and (suffix := PurePosixPath(path).suffix).lstrip(".").isalnum() else []
    for commit in [None, *checkout.commits(base, f"-{MOST_COMMITS}", pattern, "--", *alike)]:
        before = f"{commit}^" if commit else "HEAD"
        changes = checkout.changes(commit)
        naming = set(_files_with(checkout, before, name)) if changes else set()
        for change in [change for change in changes if change.old in naming][:MOST_FILES]:
            if fate := _removed_by(checkout, change, before, commit, name):
                return fate
    return None


def _removed_by(checkout: Checkout, change: Change, before: str, commit: str | None, name: str) -> Fate | None:
    old_path, new_path = change.old or "", change.new or ""
    old_text, new_text = checkout.source(before, old_path), checkout.source(commit, new_path) if new_path else ""
    old_symbols, new_symbols = outline(old_path, old_text), outline(new_path, new_text)
    old = _find(old_symbols, old_path, name)
    if old is None or _find(new_symbols, new_path, name):
        return None
    names = {(symbol.name, symbol.parent) for symbol in old_symbols}
    added = [each for each in new_symbols if each.kind == old.kind and (each.name, each.parent) not in names]
    heirs = [each for each in added if _alike(_body(old, old_text), _body(each, new_text))]
    if len(heirs) != 1:
        return Fate("gone", name, old_path, commit)
    heir = heirs[0]
    renamed = f"{heir.parent}.{heir.name}" if heir.parent and name != _last(name) else heir.name
    return Fate("renamed", renamed, new_path, commit)


def _body(symbol: Symbol, text: str) -> list[str]:
    lines = text.split("\n")[symbol.line - 1 : symbol.end_line]
    return [token for token in _TOKENS.findall("\n".join(lines)) if token != symbol.name][:1_000]


def _alike(old: list[str], new: list[str]) -> bool:
    """Short definitions share most of their tokens by syntax alone, so they must be the same."""
    if min(len(old), len(new)) < 20:
        return old == new
    return SequenceMatcher(None, old, new, autojunk=False).ratio() >= SAME_BODY
