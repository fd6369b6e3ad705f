"""Following a file or a folder through git."""

import glob
from collections import Counter

from keptwell.graph.anchors.checkout import Change, Checkout, fields_of, literal
from keptwell.graph.anchors.fate import MOST_RENAMES, UNKNOWN, Fate

MOST_UNTRACKED = 200


def follow_file(checkout: Checkout, name: str, path: str | None, base: str | None) -> Fate:
    """`name` may be only the end of a path. `path` is where it was seen, and `base` the commit it was spoken of at."""
    if path is None:
        candidates = [name] if checkout.has(name) else _tracked(checkout, name)
        if present := next(filter(checkout.has, candidates), None):
            return Fate("present", present, present)
        path = _former_path(checkout, name, base)
        if path is None:
            return UNKNOWN
    fate = Fate("present", path, path)
    for _ in range(MOST_RENAMES):
        if checkout.has(path):
            break
        commit = None
        if not checkout.had("HEAD", path):
            removals = checkout.commits(base, "-1", "--diff-filter=D", "--", literal(path))
            if not removals:
                return UNKNOWN if checkout.git("check-ignore", "--", path) else Fate("absent", path, path)
            commit = base = removals[0]
        changes = checkout.changes(commit)
        if not any(_within(change.old, path) for change in changes):
            return UNKNOWN  # left out by a sparse checkout
        moved = _new_path(changes, path) or (None if commit else _untracked_copy(checkout, path))
        if moved is None:
            return Fate("gone", path, path, commit)
        path, fate = moved, Fate("renamed", moved, moved, commit)
    return fate


def _ending_in(name: str) -> str:
    return f":(glob)**/{glob.escape(name)}"


def _tracked(checkout: Checkout, name: str) -> list[str]:
    return fields_of(checkout.git("ls-files", "-z", "--cached", "--others", "--exclude-standard", _ending_in(name)))


def _former_path(checkout: Checkout, name: str, base: str | None) -> str | None:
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


def _new_path(changes: list[Change], path: str) -> str | None:
    """Where a file went, or where most of a folder's files did."""
    inside = [(change.old, change.new) for change in changes if change.old and _within(change.old, path)]
    places = Counter(
        new.removesuffix(old[len(path) :]) for old, new in inside if new and new.endswith(old[len(path) :])
    )
    place, files = places.most_common(1)[0] if places else (None, 0)
    return place if files * 2 > len(inside) and place != path else None


def _untracked_copy(checkout: Checkout, path: str) -> str | None:
    """A plain `mv` shows in git only once it is staged."""
    text = checkout.source("HEAD", path).replace("\r\n", "\n")
    untracked = fields_of(checkout.git("ls-files", "-z", "--others", "--exclude-standard"))[:MOST_UNTRACKED]
    return next((other for other in untracked if text.strip() and checkout.source(None, other) == text), None)
