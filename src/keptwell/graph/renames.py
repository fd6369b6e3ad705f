"""What became of a file or a symbol: following it through git's renames and removals."""

import glob
import os
import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal, NamedTuple

from keptwell import git
from keptwell.scope.checkout import Checkout, find_checkout

if TYPE_CHECKING:
    from keptwell.code.symbols import Symbol

# Asking git about one working tree, within a time limit.

LARGEST_SOURCE = 2_000_000
_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_LEFTOVERS = ("__pycache__", ".DS_Store", "node_modules")
_LARGEST_CACHED = 50_000


class FileChange(NamedTuple):
    """A file before and after a commit. Either is None if it did not exist."""

    old: str | None
    new: str | None


class WorkingTree:
    """A working tree at one moment. Make a new one for each request."""

    def __init__(self, root: Path, seconds: float) -> None:
        self.root = root
        self._deadline = time.monotonic() + seconds

    @cached_property
    def checkout(self) -> Checkout | None:
        """None for a plain folder."""
        return found if (found := find_checkout(self.root)) and found.top == self.root else None

    @cached_property
    def head(self) -> str | None:
        """The current commit. Every write needs it, so it is read from git's files where their layout allows."""
        if self.checkout is None:
            return None
        value = _read(self.checkout.own / "HEAD").strip()
        if value.startswith("ref: "):
            common, ref = self.checkout.common, value.removeprefix("ref: ")
            value = _read(common / ref) or _read(common / "packed-refs").partition(f" {ref}\n")[0].rpartition("\n")[2]
        if not _COMMIT.fullmatch(value := value.strip()):
            value = self.git("rev-parse", "--quiet", "--verify", "HEAD").strip()
        return value or None

    @cached_property
    def state(self) -> tuple[object, ...]:
        """Differs after any commit, checkout or staging."""
        return self.root, self.head, _stamp(self.checkout.own / "index") if self.checkout else None

    def git(self, *arguments: str) -> str:
        """The output of a command, which is empty if it fails. Raises `git.Unavailable` once the time is up."""
        remaining = self._deadline - time.monotonic()
        if remaining <= 0:
            raise git.Unavailable("The time allowed is up.")
        return git.text(*arguments, cwd=self.root, timeout=remaining, check=False)

    def history(self, *arguments: str) -> str:
        """Like `git`, for commands that read only commits: their answers hold for as long as HEAD does."""
        if kept := _kept_output(self.root, self.head, arguments):
            return kept[0]
        if len(output := self.git(*arguments)) <= _LARGEST_CACHED:
            kept.append(output)
        return output

    def baseline(self, commit: str | None, said: datetime) -> str | None:
        """The commit that a memory spoke of: the recorded one if this clone has it, else the last one by then."""
        if commit and _COMMIT.fullmatch(commit) and self.history("cat-file", "-t", commit).strip() == "commit":
            return commit
        return self.history("rev-list", "-1", f"--before={said.isoformat(timespec='seconds')}", "HEAD").strip() or None

    def commits(self, since: str | None, *options: str) -> list[str]:
        """The commits after `since` that the options select, newest first."""
        if since == self.head:
            return []
        span = f"{since}..HEAD" if since else "HEAD"
        plain = ("--format=%H", "--no-patch", "--full-history", "--no-renames", "--no-textconv", "--no-follow")
        return self.history("log", *plain, span, *options).split()

    def changes(self, commit: str | None) -> list[FileChange]:
        """What a commit changed, or with None what is not committed yet."""
        options = ("-r", "-z", "-M", "--name-status", "--no-ext-diff")
        if commit is None:
            output = self.git("diff-index", *options, "HEAD", "--")
        else:
            output = self.history("diff-tree", "--no-commit-id", *options, commit)
        fields = iter(_fields(output))
        found = []
        for status in fields:
            old = next(fields)
            new = next(fields) if status[0] in "RC" else old
            found.append(FileChange(None if status[0] == "A" else old, None if status[0] == "D" else new))
        return found

    def has(self, path: str) -> bool:
        """Whether a file is there, or a folder with more in it than leftovers."""
        try:
            with os.scandir(self.root / path) as entries:
                return any(entry.name not in _LEFTOVERS for entry in entries)
        except (OSError, ValueError):
            return _stamp(self.root / path) is not None

    def had(self, commit: str, path: str) -> bool:
        return bool(self.history("cat-file", "-t", f"{commit}:{path}"))

    def source(self, commit: str | None, path: str) -> str:
        """A file's text at a commit, or with None in the working tree. Empty if it is missing or huge."""
        if commit is not None:
            text = self.history("cat-file", "blob", f"{commit}:{path}")
            return text if len(text) <= LARGEST_SOURCE else ""
        return _source(self.root / path)


@lru_cache(maxsize=1_000)
def _kept_output(root: Path, head: str | None, arguments: tuple[str, ...]) -> list[str]:
    """Where the output of a command is kept. It is empty until the command has run."""
    return []


def _fields(output: str) -> list[str]:
    return [field for field in output.split("\0") if field]


def _stamp(path: Path) -> tuple[int, int] | None:
    """When a file was changed and its size, or None if it is not there."""
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return found.st_mtime_ns, found.st_size


def _source(file: Path) -> str:
    return _read(file) if (found := _stamp(file)) and found[1] <= LARGEST_SOURCE else ""


def _read(path: Path) -> str:
    with suppress(OSError, ValueError):
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return ""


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
    return _fields(tree.git("ls-files", "-z", "--cached", "--others", "--exclude-standard", _ending_in(name)))


def _former_path(tree: WorkingTree, name: str, base: str | None) -> str | None:
    """The one path with this ending that has existed since the memory was saved."""
    removals = tree.commits(base, "-1", "--diff-filter=D", "--", _ending_in(name))
    for commit in filter(None, [base, "HEAD", *(f"{each}^" for each in removals)]):
        if tree.had(commit, name):
            return name
        listing = _fields(tree.history("ls-tree", "-r", "-z", "--name-only", commit))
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
    untracked = _fields(tree.git("ls-files", "-z", "--others", "--exclude-standard"))[:MOST_UNTRACKED]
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
    return _find(_outline(tree.root, path, _stamp(tree.root / path)), path, name) is not None


@lru_cache(maxsize=500)
def _outline(root: Path, path: str, stamp: object) -> list["Symbol"]:
    return _symbols(path, _source(root / path))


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
        found = _fields(tree.git(*search, "--untracked", "-e", _last(name)))
    else:
        found = [each.partition(":")[2] for each in _fields(tree.history(*search, "-e", _last(name), commit))]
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
