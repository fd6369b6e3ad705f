"""What became of a file or a symbol: following it through git's renames and removals."""

import glob
import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import Literal

from keptwell.code.symbols import Symbol, outline
from keptwell.graph.working_tree import FileChange, LruCache, WorkingTree, fields_of, literal, stamp

MOST_RENAMES = 10


@dataclass(frozen=True, slots=True)
class CodeStatus:
    state: Literal["present", "renamed", "gone", "absent", "unknown"]
    """`absent`: not here, though no commit removed it, as on another branch. `unknown`: never part of this code."""
    name: str = ""
    """The last name that it had."""
    path: str | None = None
    """The file that it is in, or was last in."""
    commit: str | None = None
    """The commit that renamed or removed it; None if that change is not committed."""

    def warning(self, name: str) -> str | None:
        where = f"in commit {self.commit[:10]}" if self.commit else "in uncommitted changes"
        if self.state == "renamed":
            return f"{name} was renamed to {self.name} {where}"
        if self.state == "gone":
            renamed = self.name != name and not self.name.endswith(f"/{name}")
            return f"{name}{f', later {self.name},' if renamed else ''} is gone: removed {where}"
        return f"{name} is missing from this checkout" if self.state == "absent" else None


UNKNOWN = CodeStatus("unknown")


# Following a file or a folder through git.

MOST_UNTRACKED = 200


def follow_file(checkout: WorkingTree, name: str, path: str | None, base: str | None) -> CodeStatus:
    """`name` may be only the end of a path. `path` is where it was seen, and `base` the commit it was spoken of at."""
    if path is None:
        candidates = [name] if checkout.has(name) else _tracked(checkout, name)
        if present := next(filter(checkout.has, candidates), None):
            return CodeStatus("present", present, present)
        path = _former_path(checkout, name, base)
        if path is None:
            return UNKNOWN
    status = CodeStatus("present", path, path)
    for _ in range(MOST_RENAMES):
        if checkout.has(path):
            break
        commit = None
        if not checkout.had("HEAD", path):
            removals = checkout.commits(base, "-1", "--diff-filter=D", "--", literal(path))
            if not removals:
                return UNKNOWN if checkout.git("check-ignore", "--", path) else CodeStatus("absent", path, path)
            commit = base = removals[0]
        changes = checkout.changes(commit)
        if not any(_within(change.old, path) for change in changes):
            return UNKNOWN  # left out by a sparse checkout
        moved = _new_path(changes, path) or (None if commit else _untracked_copy(checkout, path))
        if moved is None:
            return CodeStatus("gone", path, path, commit)
        path, status = moved, CodeStatus("renamed", moved, moved, commit)
    return status


def _ending_in(name: str) -> str:
    return f":(glob)**/{glob.escape(name)}"


def _tracked(checkout: WorkingTree, name: str) -> list[str]:
    return fields_of(checkout.git("ls-files", "-z", "--cached", "--others", "--exclude-standard", _ending_in(name)))


def _former_path(checkout: WorkingTree, name: str, base: str | None) -> str | None:
    """The one path with this ending that has existed since the memory was saved."""
    commits = [
        base,
        "HEAD",
        *(f"{each}^" for each in checkout.commits(base, "-1", "--diff-filter=D", "--", _ending_in(name))),
    ]
    for commit in filter(None, commits):
        if checkout.had(commit, name):
            return name
        listing = fields_of(checkout.history("ls-tree", "-r", "-z", "--name-only", commit))
        if paths := [path for path in listing if path.endswith(f"/{name}")]:
            return paths[0] if len(paths) == 1 else None
    return None


def _within(path: str | None, folder: str) -> bool:
    return path is not None and f"{path}/".startswith(f"{folder}/")


def _new_path(changes: list[FileChange], path: str) -> str | None:
    """Where a file went, or where most of a folder's files did."""
    inside = [(change.old, change.new) for change in changes if change.old and _within(change.old, path)]
    places = Counter(
        new.removesuffix(old[len(path) :]) for old, new in inside if new and new.endswith(old[len(path) :])
    )
    place, files = places.most_common(1)[0] if places else (None, 0)
    return place if files * 2 > len(inside) and place != path else None


def _untracked_copy(checkout: WorkingTree, path: str) -> str | None:
    """A plain `mv` shows in git only once it is staged."""
    text = checkout.source("HEAD", path).replace("\r\n", "\n")
    untracked = fields_of(checkout.git("ls-files", "-z", "--others", "--exclude-standard"))[:MOST_UNTRACKED]
    return next((other for other in untracked if text.strip() and checkout.source(None, other) == text), None)


# Following a function, class or other definition through git.

MOST_FILES = 40
"""Files that are parsed in search of one definition."""
MOST_COMMITS = 20
SAME_BODY = 0.8
"""How alike two definitions must be, names aside, for one to count as the other renamed."""

_QUALIFIER = re.compile(r"\.|::|#")
_TOKENS = re.compile(r"\w+|\S")
_OUTLINES: LruCache[tuple[object, ...], list[Symbol]] = LruCache(500)


def defines(checkout: WorkingTree, path: str, name: str) -> bool:
    """Whether a file of the working tree defines the name. It is parsed again only when it has changed."""
    key = (checkout.root, path, stamp(checkout.root / path))
    if (symbols := _OUTLINES.get(key)) is None:
        symbols = outline(path, checkout.source(None, path))
        _OUTLINES.put(key, symbols)
    return _find(symbols, path, name) is not None


def follow_symbol(checkout: WorkingTree, name: str, path: str | None, base: str | None) -> CodeStatus:
    """`path` is where it was seen, and `base` the commit it was spoken of at."""
    status = None
    for _ in range(MOST_RENAMES):
        files = _files_with(checkout, None, name)
        if home := next((file for file in files[:MOST_FILES] if defines(checkout, file, name)), None):
            return CodeStatus("renamed", name, home, status.commit) if status else CodeStatus("present", name, home)
        removal = _removal(checkout, name, path, base)
        if removal is None:
            path = path or (base and _home_at(checkout, base, name))
            return CodeStatus("absent", name, path) if path and len(files) <= MOST_FILES else UNKNOWN
        if removal.state == "gone":
            return removal
        status, name, path, base = removal, removal.name, removal.path, removal.commit or checkout.head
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


def _files_with(checkout: WorkingTree, commit: str | None, name: str) -> list[str]:
    search = ("grep", "-l", "-z", "-I", "-w", "-F", "--no-color")
    if commit is None:
        found = fields_of(checkout.git(*search, "--untracked", "-e", _last(name)))
    else:
        found = [each.partition(":")[2] for each in fields_of(checkout.history(*search, "-e", _last(name), commit))]
    return sorted(found, key=lambda path: "test" in path)


def _home_at(checkout: WorkingTree, commit: str, name: str) -> str | None:
    files = _files_with(checkout, commit, name)[:MOST_FILES]
    return next((path for path in files if _find(outline(path, checkout.source(commit, path)), path, name)), None)


def _removal(checkout: WorkingTree, name: str, path: str | None, base: str | None) -> CodeStatus | None:
    """The latest change that took the definition away, the uncommitted ones first."""
    pattern = f"-G(^|[^A-Za-z0-9_]){_last(name)}([^A-Za-z0-9_]|$)"
    alike = [f"*{suffix}"] if path and (suffix := PurePosixPath(path).suffix).lstrip(".").isalnum() else []
    for commit in [None, *checkout.commits(base, f"-{MOST_COMMITS}", pattern, "--", *alike)]:
        before = f"{commit}^" if commit else "HEAD"
        changes = checkout.changes(commit)
        naming = set(_files_with(checkout, before, name)) if changes else set()
        for change in [change for change in changes if change.old in naming][:MOST_FILES]:
            if status := _removed_by(checkout, change, before, commit, name):
                return status
    return None


def _removed_by(
    checkout: WorkingTree, change: FileChange, before: str, commit: str | None, name: str
) -> CodeStatus | None:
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
        return CodeStatus("gone", name, old_path, commit)
    heir = heirs[0]
    renamed = f"{heir.parent}.{heir.name}" if heir.parent and name != _last(name) else heir.name
    return CodeStatus("renamed", renamed, new_path, commit)


def _body(symbol: Symbol, text: str) -> list[str]:
    lines = text.split("\n")[symbol.line - 1 : symbol.end_line]
    return [token for token in _TOKENS.findall("\n".join(lines)) if token != symbol.name][:1_000]


def _alike(old: list[str], new: list[str]) -> bool:
    """Short definitions share most of their tokens by syntax alone, so they must be the same."""
    if min(len(old), len(new)) < 20:
        return old == new
    return SequenceMatcher(None, old, new, autojunk=False).ratio() >= SAME_BODY
