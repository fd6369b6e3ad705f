"""Whether the work of a branch has reached the trunk: by fast-forward, merge commit, rebase or squash.

A branch is often made just before a fact is said and deleted just after it is merged, so its commits are looked for
in the reflogs as well. However many branches are asked about, git is started the same few times.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from keptwell import git
from keptwell.scope.checkout import TRUNKS, Checkout
from keptwell.store.versions import BranchPoint

_REMOTES = ("origin", "upstream")
_MOST_COMMITS, _MOST_REFLOG = 2_000, 20_000
_SECONDS = 10
_OWN_WORK = ("commit", "cherry-pick", "revert", "am:")
_CREATED = "branch: Created from "
_LEFT = re.compile(r"checkout: moving from (\S+) to ")
_RENAMED = re.compile(r"Branch: renamed refs/heads/(\S+) to refs/heads/(\S+)", re.I)
_MERGE = re.compile(
    r"Merge (?:remote-tracking )?branch '(\S+)'|Merge pull request \S+ from [^/\s]+/(\S+)|(?:Merged in|merge) ([^\s:]+)"
)
_ENTRY = re.compile(r"^\x00(?=[0-9a-f]{40,64} [0-9a-f ]*\x00)", re.MULTILINE)  # a patch too may hold a NUL
_DIFF = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--no-notes")

Points = Collection[BranchPoint]
Lines = Counter[tuple[str, str]]
"""By file and line, how often it was added, less how often it was removed."""


class Progress(NamedTuple):
    merged: bool
    checked_out: bool
    """Whether the checkout is on that branch, or on one that has its work."""
    tip: str | None


class _Entry(NamedTuple):
    seconds: int
    commit: str
    message: str

    def forks(self, branch: str) -> bool:
        """Whether it makes the branch from another, and not from its namesake on a remote."""
        return self.message.startswith(_CREATED) and not self.message.endswith(f"/{branch}")


class _Commit(NamedTuple):
    parents: list[str]
    signature: str
    """The author, their time and the subject, which a rebase keeps."""
    message: str
    changes: list[str]
    """The names of its files, or the lines of its patch."""


def state_of(checkout: Checkout) -> list[list[int]]:
    """A value that changes when HEAD or a trunk may have moved. It is read for every search, and starts no process."""
    state = []
    for path in _telltales(checkout.own, checkout.common):
        try:
            stat = os.stat(path)  # noqa: PTH116
        except OSError:
            continue
        state.append([stat.st_ino, stat.st_size, stat.st_mtime_ns])
    return state


@lru_cache(maxsize=64)
def _telltales(own: Path, common: Path) -> list[str]:
    if (common / "reftable").is_dir():
        return [f"{folder}/reftable/tables.list" for folder in (own, common)]
    # Git moves a branch by renaming a file within its folder, which changes the folder's time.
    return [f"{own}/HEAD", f"{own}/logs/HEAD", f"{common}/refs/heads", f"{common}/refs/remotes/origin"]


def history_of(checkout: Checkout) -> "BranchHistory":
    return _history(checkout, str(state_of(checkout)))


@lru_cache(maxsize=2)
def _history(checkout: Checkout, state: str) -> "BranchHistory":
    return BranchHistory(checkout)


class BranchHistory:
    """A repository's branches at one moment. It keeps what it has read, and raises `git.Unavailable`."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout

    @cached_property
    def trunk_names(self) -> set[str]:
        default = self._refs.get("refs/remotes/origin/HEAD", ("", ""))[1].removeprefix("refs/remotes/origin/")
        if default not in ("", *TRUNKS) and Path(self._checkout.remote() or "").is_absolute():
            default = ""  # in a clone of a folder, it is only what that folder had checked out
        if names := {name for name in (*TRUNKS, default) if self._tips(name)}:
            return names
        first = ("commit (initial)", "clone:")
        return {name for name, log in self._reflogs.items() if log[-1].message.startswith(first) and self._tips(name)}

    @cached_property
    def trunks(self) -> list[str]:
        """The commits at which the trunks stand, here and on the remotes."""
        return sorted({tip for name in self.trunk_names for tip in self._tips(name)})

    def point(self, branch: str | None, said_at: int, *, now: bool) -> BranchPoint | None:
        """A moment on a branch, or with None on the detached HEAD. None if that is not apart from the trunk."""
        if not self.trunks or branch in self.trunk_names:
            return None
        base = next(iter(self._tips(branch) if branch else self._head), None)
        ahead = base and self._git("rev-list", "-1", base, "--not", *self.trunks, "--")
        tip = base if ahead and not (branch and self._only_forked(branch, base)) else None
        name = branch or (tip and tip[:12])
        return BranchPoint(said_at, name, False, base if now else None, tip) if name else None

    def knows(self, branch: str) -> bool:
        """Whether this clone has, or once had, a branch of that name."""
        return bool(self._tips(self._name(branch)) or self._reflogs.get(self._name(branch)))

    def follow(self, points: Points, checked: Points, earlier: Sequence[str]) -> dict[BranchPoint, Progress]:
        """What has become of each point. Those in `checked` were not merged when the trunks stood at `earlier`."""
        seen = {point.tip for point in points if point.tip}
        present = set(self._git("rev-list", "--no-walk", "--ignore-missing", stdin=seen).split()) if seen else set()
        work = {point: self._work(point) or [each for each in [point.tip] if each in present] for point in points}
        tips = {point: [] if self._is_namesake(point) else self._tips(self._name(point.branch)) for point in points}
        starts = {each for found in (*work.values(), *tips.values(), self._head) for each in found}
        listed = self._git("rev-list", "--parents", stdin=[*starts, *_beyond(self.trunks)]).splitlines()
        unmerged = {commit: parents for commit, *parents in map(str.split, listed)}

        merged, latest = set(), {}
        for point in points:
            name = self._name(point.branch)
            ahead = [tip for tip in tips[point] if tip in unmerged and not self._only_forked(name, tip)]
            if name in self.trunk_names or any(each not in unmerged for each in work[point]):
                merged.add(point)
            else:
                latest[point] = ahead or work[point][:1]
        untraced = [point for point in latest if not self._reflog(point) and not unmerged.keys() & set(tips[point])]
        merged |= self.named_in_merges(untraced)
        old = {tip for point in latest if point in checked for tip in latest[point]}
        new = {tip for point in latest if point not in checked for tip in latest[point]}
        copied: set[str] = set()
        with suppress(git.Unavailable):  # the patches may be too large, or missing from a partial clone
            copied |= self._copied(old, unmerged, earlier) if old and list(earlier) != self.trunks else set()
            copied |= self._copied(new, unmerged, self._fork_of(new, unmerged)) if new else set()
        merged |= {point for point in latest if copied.intersection(latest[point])}

        branch, reached = self._checkout.branch(), _reachable(self._head, unmerged)
        progress = {}
        for point in points:
            is_on_it = self._name(point.branch) == branch and not self._is_namesake(point)
            tip = next(iter(latest.get(point, ())), point.tip)
            progress[point] = Progress(point in merged, is_on_it or bool(reached & set(work[point])), tip)
        return progress

    def named_in_merges(self, points: Points) -> set[BranchPoint]:
        """For branches whose commits are unknown: those that a later merge into the trunk names."""
        if not points:
            return set()
        since = f"--since=@{max(min(point.seconds for point in points) - 1, 100_000_000)}"
        merges = self._git("log", "--merges", since, "--format=%ct %s", *self.trunks, "--").split("\n")[:-1]
        told = [(int(seconds), subject) for seconds, _, subject in (line.partition(" ") for line in merges)]
        told += [(each.seconds, each.message) for name in self.trunk_names for each in self._reflogs.get(name, ())]
        last: dict[str, int] = defaultdict(int)
        for seconds, subject in told:
            if match := _MERGE.match(subject):
                name = next(filter(None, match.groups())).removeprefix("origin/")
                last[name] = max(last[name], seconds)
        return {point for point in points if last[point.branch] >= max(point.seconds, 1)}

    def _reflog(self, point: BranchPoint) -> list[_Entry]:
        return self._reflogs.get(self._name(point.branch), [])

    def _work(self, point: BranchPoint) -> list[str]:
        """The commits made on the branch since the point, newest first."""
        log = [] if self._is_namesake(point) else self._reflog(point)
        commits = [each.commit for each in log]
        if point.base in commits:
            return [each.commit for each in log[: commits.index(point.base)] if each.message.startswith(_OWN_WORK)]
        own = [each for each in log if each.message.startswith(_OWN_WORK)]
        # A fact is often said after the last commit, and by the time it is backfilled that commit has been merged.
        return [each.commit for each in [each for each in own if each.seconds >= point.seconds] or own[:1]]

    def _is_namesake(self, point: BranchPoint) -> bool:
        """Whether the branch was deleted after the point, and another made with its name."""
        log = self._reflog(point)
        if not log or not log[-1].forks(point.branch):
            return False
        lost_tip = point.tip is not None and all(each.commit != point.tip for each in log)
        made = log[-1].seconds
        return point.base is not None and (made > point.seconds or (made == point.seconds and lost_tip))

    def _only_forked(self, branch: str, tip: str | None) -> bool:
        """Whether the branch still stands where it left another, so that it has no commit of its own."""
        log = self._reflogs.get(branch, [])
        return bool(log) and log[-1].commit == tip and log[-1].forks(branch)

    def _copied(self, tips: set[str], unmerged: Mapping[str, list[str]], since: Sequence[str]) -> set[str]:
        """The tips whose changes the trunk has gained after `since`, under other commits."""
        trunk = self._log(["--name-only", f"-{_MOST_COMMITS}"], [*self.trunks, *_beyond(since)])
        if not trunk:
            return set()
        own = {tip: [each for each in _reachable([tip], unmerged) if len(unmerged[each]) < 2] for tip in tips}
        ours = self._log(["--name-only", "--no-walk"], {each for commits in own.values() for each in commits})
        graph = {commit: each.parents for commit, each in trunk.items()}
        touching = defaultdict(set)
        for commit, each in trunk.items():
            for key in (each.signature, *each.changes):
                touching[key].add(commit)
        likely = {}
        for tip, commits in own.items():
            keys = {key for each in commits for key in ours[each].changes or [ours[each].signature]}
            if 2 * len(keys & touching.keys()) >= len(keys) > 0:
                forks = [parent for each in _reachable([tip], unmerged) for parent in unmerged[each]]
                if theirs := {each for key in keys for each in touching.get(key, ())} - _reachable(forks, graph):
                    likely[tip] = theirs
        wanted = {each for tip in likely for each in (*own[tip], *likely[tip])}
        patches = self._log(["--patch", "-U0", "--full-index", "--no-walk"], wanted)
        lines = {commit: _lines(each.changes) for commit, each in patches.items()}
        return {tip for tip, theirs in likely.items() if _same_work(tip, own[tip], theirs, patches, lines)}

    def _fork_of(self, tips: set[str], unmerged: Mapping[str, list[str]]) -> list[str]:
        """The last commit of the trunk that all these tips have, if there is one."""
        forks = {parent for each in _reachable(tips, unmerged) for parent in unmerged[each]} - unmerged.keys()
        if len(forks) < 2:
            return list(forks)
        found = git.output("merge-base", "--octopus", *sorted(forks)[:500], cwd=self._checkout.top, timeout=_SECONDS)
        return found.decode().split()

    def _name(self, branch: str) -> str:
        """What a branch is called now."""
        for _ in self._renames:
            branch = branch if f"refs/heads/{branch}" in self._refs else self._renames.get(branch, branch)
        return branch

    def _tips(self, branch: str) -> list[str]:
        names = (f"refs/heads/{branch}", *(f"refs/remotes/{remote}/{branch}" for remote in _REMOTES))
        return [self._refs[name][0] for name in names if name in self._refs]

    @cached_property
    def _refs(self) -> dict[str, tuple[str, str]]:
        """Each branch's commit, and the branch that it stands for if it is symbolic."""
        listed = self._git("for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", "refs/remotes")
        lines = (line.split(" ") for line in listed.split("\n") if line)
        return {name: (commit, target) for name, commit, target in lines}

    @cached_property
    def _head(self) -> list[str]:
        return self._git("rev-list", "--no-walk", "--ignore-missing", "HEAD", "--").split()

    @cached_property
    def _reflogs(self) -> dict[str, list[_Entry]]:
        """By branch, newest first. A deleted branch has no reflog, but HEAD's tells what happened while on it."""
        options = ("--walk-reflogs", "--all", f"-{_MOST_REFLOG}", "--date=unix", "--format=%gD %H %gs")
        own, visits = defaultdict(list), defaultdict(list)
        checked_out: dict[str, str] = {}
        for line in self._git("log", *options, "--").split("\n") if self._refs else ():
            if match := re.fullmatch(r"(\S+)@\{(\d+)\} (\S+) (.*)", line):
                ref, entry = match[1], _Entry(int(match[2]), match[3], match[4])
                if ref.startswith("refs/heads/"):
                    own[ref.removeprefix("refs/heads/")].append(entry)
                elif not ref.startswith("refs/"):
                    if ref in checked_out:
                        visits[checked_out[ref]].append(entry)
                    if left := _LEFT.match(entry.message):
                        checked_out[ref] = left[1]
        return {**visits, **own}

    @cached_property
    def _renames(self) -> dict[str, str]:
        found = (_RENAMED.match(each.message) for log in self._reflogs.values() for each in log)
        return {match[1]: match[2] for match in found if match}

    def _log(self, options: Sequence[str], revisions: Collection[str]) -> dict[str, _Commit]:
        if not revisions:
            return {}
        form = "--format=%x00%H %P%x00%ae %at %s%x00%B%x00"
        listed = self._git("log", *_DIFF, "--ignore-missing", form, *options, stdin=revisions)
        commits = {}
        for entry in _ENTRY.split(listed)[1:]:
            names, signature, message, changes = entry.split("\0", 3)
            commit, *parents = names.split(" ")
            commits[commit] = _Commit(parents, signature, message, list(filter(None, changes.split("\n"))))
        return commits

    def _git(self, *arguments: str, stdin: Collection[str] = ()) -> str:
        given, options = "".join(f"{each}\n" for each in stdin).encode(), ["--stdin"] if stdin else []
        return git.text(*arguments, *options, cwd=self._checkout.top, timeout=_SECONDS, stdin=given)


def _beyond(commits: Iterable[str]) -> list[str]:
    return [f"^{each}" for each in commits]


def _reachable(starts: Iterable[str], parents: Mapping[str, list[str]]) -> set[str]:
    found, waiting = set(), list(starts)
    while waiting:
        if (commit := waiting.pop()) in parents and commit not in found:
            found.add(commit)
            waiting += parents[commit]
    return found


def _lines(patch: Iterable[str]) -> Lines:
    lines: Lines = Counter()
    file, blobs, in_hunk = "", "", False
    for line in patch:
        if line.startswith("diff --git "):
            file, in_hunk = line, False
        elif line.startswith("index "):
            blobs = line.split()[1]
        elif line.startswith("Binary files "):  # its content's hash stands for its lines
            lines[file, blobs.partition("..")[2]] += 1
        elif line.startswith("@@"):
            in_hunk = True
        elif in_hunk and line[0] in "+-" and line[1:].strip():
            lines[file, line[1:].strip()] += 1 if line[0] == "+" else -1
    return lines


def _same_work(
    tip: str, ours: Collection[str], theirs: Collection[str], commits: Mapping[str, _Commit], lines: Mapping[str, Lines]
) -> bool:
    """Whether the trunk's commits make the branch's changes. Taking only some of its commits is no merge."""
    net: Lines = Counter()
    for each in ours:
        net.update(lines[each])
    made = {(*key, count > 0) for each in theirs for key, count in lines[each].items() if count}
    votes: Counter[tuple[str, bool]] = Counter()
    for (file, line), count in net.items():
        if count:
            votes[file, count > 0] += 1 if (file, line, count > 0) in made else -1
    if not votes:
        return {commits[each].signature for each in ours} <= {commits[each].signature for each in theirs}
    if all(count > 0 for count in votes.values()):
        return True
    # Where conflicts were resolved the lines differ, and the messages must tell: they keep the subjects or the tip.
    told = "\n".join(commits[each].message for each in theirs)
    subjects = Counter(commits[each].signature.split(" ", 2)[2] for each in ours)
    in_part = any(added and count > 0 for (_, added), count in votes.items())
    return f"commit {tip}\n" in told or (in_part and all(told.count(each) >= n for each, n in subjects.items()))
