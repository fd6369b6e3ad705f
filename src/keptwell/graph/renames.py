"""What became of a file or a symbol: following it through git's renames and removals."""

import glob
import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal

from keptwell.graph.working_tree import FileChange, WorkingTree, file_stamp, nul_separated, read_source

if TYPE_CHECKING:
    from keptwell.code.symbols import Symbol

# Following a file or a folder.

MOST_RENAMES = 10
MOST_UNTRACKED = 200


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


def follow_file(tree: WorkingTree, name: str, path: str | None, base: str | None) -> CodeStatus:
    """`name` may be only the end of a path. `path` is where it was seen, and `base` the commit it was spoken of at."""
    if path is None:
        candidates = [name] if tree.has(name) else _tracked(tree, name)
        if present := next(filter(tree.has, candidates), None):
            return CodeStatus("present", present, present)
        path = _former_path(tree, name, base)
        if path is None:
            return UNKNOWN
    status = CodeStatus("present", path, path)
    for _ in range(MOST_RENAMES):
        if tree.has(path):
            break
        commit = None
        if not tree.had("HEAD", path):
            removals = tree.commits(base, "-1", "--diff-filter=D", "--", f":(literal){path}")
            if not removals:
                return UNKNOWN if tree.git("check-ignore", "--", path) else CodeStatus("absent", path, path)
            commit = base = removals[0]
        changes = tree.changes(commit)
        if not any(_within(change.old, path) for change in changes):
            return UNKNOWN  # left out by a sparse checkout
        moved = _new_path(changes, path) or (None if commit else _untracked_copy(tree, path))
        if moved is None:
            return CodeStatus("gone", path, path, commit)
        path, status = moved, CodeStatus("renamed", moved, moved, commit)
    return status


def _ending_in(name: str) -> str:
    return f":(glob)**/{glob.escape(name)}"


def _tracked(tree: WorkingTree, name: str) -> list[str]:
    return nul_separated(tree.git("ls-files", "-z", "--cached", "--others", "--exclude-standard", _ending_in(name)))


def _former_path(tree: WorkingTree, name: str, base: str | None) -> str | None:
    """The one path with this ending that has existed since the memory was saved."""
    removals = tree.commits(base, "-1", "--diff-filter=D", "--", _ending_in(name))
    for commit in filter(None, [base, "HEAD", *(f"{each}^" for each in removals)]):
        if tree.had(commit, name):
            return name
        listing = nul_separated(tree.history("ls-tree", "-r", "-z", "--name-only", commit))
        if paths := [path for path in listing if path.endswith(f"/{name}")]:
            return paths[0] if len(paths) == 1 else None
    return None


def _within(path: str | None, folder: str) -> bool:
    return path is not None and f"{path}/".startswith(f"{folder}/")


def _new_path(changes: list[FileChange], path: str) -> str | None:
    """Where a file went, or where most of a folder's files did."""
    inside = [(each.old[len(path) :], each.new) for each in changes if each.old and _within(each.old, path)]
    places = Counter(new.removesuffix(rest) for rest, new in inside if new and new.endswith(rest))
    place, files = places.most_common(1)[0] if places else (None, 0)
    return place if files * 2 > len(inside) and place != path else None


def _untracked_copy(tree: WorkingTree, path: str) -> str | None:
    """A plain `mv` shows in git only once it is staged."""
    text = tree.source("HEAD", path).replace("\r\n", "\n")
    untracked = nul_separated(tree.git("ls-files", "-z", "--others", "--exclude-standard"))[:MOST_UNTRACKED]
    return next((other for other in untracked if text.strip() and tree.source(None, other) == text), None)


# Following a function, class or other definition.

MOST_FILES = 40
"""Files that are parsed in search of one definition."""
MOST_COMMITS = 20
SAME_BODY = 0.8
"""How alike two definitions must be, names aside, for one to count as the other renamed."""

_QUALIFIER = re.compile(r"\.|::|#")
_TOKENS = re.compile(r"\w+|\S")


def defines(tree: WorkingTree, path: str, name: str) -> bool:
    """Whether a file of the working tree defines the name. It is parsed again only when it has changed."""
    return _find(_outline(tree.root, path, file_stamp(tree.root / path)), path, name) is not None


@lru_cache(maxsize=500)
def _outline(root: Path, path: str, stamp: object) -> list["Symbol"]:
    return _symbols(path, read_source(root / path))


def _symbols(path: str, text: str) -> list["Symbol"]:
    from keptwell.code.symbols import outline  # brings tree-sitter, which most commands do not need

    return outline(path, text)


def follow_symbol(tree: WorkingTree, name: str, path: str | None, base: str | None) -> CodeStatus:
    """`path` is where it was seen, and `base` the commit it was spoken of at."""
    status = None
    for _ in range(MOST_RENAMES):
        files = _files_with(tree, None, name)
        if home := next((file for file in files[:MOST_FILES] if defines(tree, file, name)), None):
            return CodeStatus("renamed", name, home, status.commit) if status else CodeStatus("present", name, home)
        removal = _removal(tree, name, path, base)
        if removal is None:
            path = path or (base and _home_at(tree, base, name))
            return CodeStatus("absent", name, path) if path and len(files) <= MOST_FILES else UNKNOWN
        if removal.state == "gone":
            return removal
        status, name, path, base = removal, removal.name, removal.path, removal.commit or tree.head
    return UNKNOWN


def _last(name: str) -> str:
    return _QUALIFIER.split(name)[-1]


def _find(symbols: list["Symbol"], path: str, name: str) -> "Symbol | None":
    """A qualifier must be the definition's class or its module: `asyncio.run` is not our `run`."""
    *outer, last = _QUALIFIER.split(name)
    file = PurePosixPath(path)
    named = (symbol for symbol in symbols if symbol.name == last)
    return next((each for each in named if not outer or outer[-1] in (each.parent, file.stem, file.parent.name)), None)


def _files_with(tree: WorkingTree, commit: str | None, name: str) -> list[str]:
    search = ("grep", "-l", "-z", "-I", "-w", "-F", "--no-color")
    if commit is None:
        found = nul_separated(tree.git(*search, "--untracked", "-e", _last(name)))
    else:
        found = [each.partition(":")[2] for each in nul_separated(tree.history(*search, "-e", _last(name), commit))]
    return sorted(found, key=lambda path: "test" in path)


def _home_at(tree: WorkingTree, commit: str, name: str) -> str | None:
    files = _files_with(tree, commit, name)[:MOST_FILES]
    return next((path for path in files if _find(_symbols(path, tree.source(commit, path)), path, name)), None)


def _removal(tree: WorkingTree, name: str, path: str | None, base: str | None) -> CodeStatus | None:
    """The latest change that took the definition away, the uncommitted ones first."""
    pattern = f"-G(^|[^A-Za-z0-9_]){_last(name)}([^A-Za-z0-9_]|$)"
    alike = [f"*{suffix}"] if path and (suffix := PurePosixPath(path).suffix).lstrip(".").isalnum() else []
    for commit in [None, *tree.commits(base, f"-{MOST_COMMITS}", pattern, "--", *alike)]:
        changes = tree.changes(commit)
        naming = set(_files_with(tree, f"{commit}^" if commit else "HEAD", name)) if changes else set()
        for change in [change for change in changes if change.old in naming][:MOST_FILES]:
            if status := _removed_by(tree, change, commit, name):
                return status
    return None


def _removed_by(tree: WorkingTree, change: FileChange, commit: str | None, name: str) -> CodeStatus | None:
    old_path, new_path, before = change.old or "", change.new or "", f"{commit}^" if commit else "HEAD"
    old_text, new_text = tree.source(before, old_path), tree.source(commit, new_path) if new_path else ""
    old_symbols, new_symbols = _symbols(old_path, old_text), _symbols(new_path, new_text)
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


def _body(symbol: "Symbol", text: str) -> list[str]:
    lines = text.split("\n")[symbol.line - 1 : symbol.end_line]
    return [token for token in _TOKENS.findall("\n".join(lines)) if token != symbol.name][:1_000]


def _alike(old: list[str], new: list[str]) -> bool:
    """Short definitions share most of their tokens by syntax alone, so they must be the same."""
    if min(len(old), len(new)) < 20:
        return old == new
    return SequenceMatcher(None, old, new, autojunk=False).ratio() >= SAME_BODY
