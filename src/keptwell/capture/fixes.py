"""Notice when a command that failed is made to work, and say how in one sentence."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import PurePath

from keptwell.text.clean import shorten

PATIENCE = 12
"""Commands after which a failure that nothing fixed is dropped."""
MOST_STEPS = 3
LONGEST_COMMAND = 300

# Looking around fails all the time, and changes nothing.
LOOKS = re.compile(
    r"(?:ls|ll|dir|cat|head|tail|less|more|grep|egrep|rg|ag|find|fd|which|whereis|type|test|\[|stat|file|wc|echo"
    r"|printf|pwd|cd|tree|du|df|ps|pgrep|lsof|env|printenv|diff|cmp|nl|jq|awk|sed -n|sleep|true|false|exit|date|whoami"
    r"|command -v|git (?:status|diff|log|show|blame|grep|branch|ls-files|rev-parse))(?:\s|$)|\S+ --(?:help|version)$"
)
FAMILIES = (
    {"npm", "npx", "pnpm", "yarn", "bun", "bunx", "deno"},
    {"node", "ts-node", "tsx", "bun", "deno"},
    {"pip", "pip3", "uv", "poetry", "pdm", "conda", "python", "python3", "py"},
    {"docker", "docker-compose", "podman"},
    {"make", "gmake", "just", "task"},
    {"sh", "bash", "zsh"},
)
PLUMBING = re.compile(r"^cd \S+ *(?:&&|;) *| *2>&1| *\| *(?:head|tail|cat)\b[^|;&]*$")
ERROR_WORDS = re.compile(
    r"error|exception|fatal|not found|no such|cannot|can't|could not|unable|denied|refused|missing|unknown|invalid",
    re.IGNORECASE,
)
ERROR_FRAMES = re.compile(r"Traceback|File \"|at \S|raise |throw |[=_-]{3}|\d+ (?:errors?|failed)\b")
# Code in progress fails its tests and checks until it is finished. That teaches nothing about the project.
WORK_IN_PROGRESS = re.compile(
    r"assert|expected|\b(?:Syntax|Indentation|Name|Reference)Error|\bTS\d{4}\b|error\[E\d+|^\S+:\d+:(?:\d+:)? "
    r"|\bFAIL(?:ED)?\b|\d+ fail(?:ed|ing)",
    re.IGNORECASE,
)
SET_UP_FILE = re.compile(
    r"\.(?:toml|ya?ml|json|ini|cfg|conf|lock|mod|gradle|properties)$|^\.|config|file$|^requirements|^conftest",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Failure:
    key: str
    command: str
    error: str
    commands: list[str] = field(default_factory=list)
    edits: list[str] = field(default_factory=list)
    age: int = 0


@dataclass(frozen=True, slots=True)
class Fix:
    key: str
    text: str


def note_failure(failures: list[Failure], key: str, command: str, output: str) -> None:
    command, error = _plain(command), error_line(output)
    if not command or not error:
        return
    _age(failures)
    if any(failure.command == command and failure.error == error for failure in failures):
        for failure in failures:
            if failure.command == command:
                failure.commands.clear()  # They were tried, and did not help.
                failure.edits.clear()
    else:
        failures[:] = [failure for failure in failures if failure.command != command]
        failures.append(Failure(key, command, error))


def note_edit(failures: list[Failure], path: str) -> None:
    name = PurePath(path.replace("\\", "/")).name
    for failure in failures:
        if name and name not in failure.edits and len(failure.edits) <= MOST_STEPS:
            failure.edits.append(name)


def note_success(failures: list[Failure], command: str) -> list[Fix]:
    """Close the failures that this command settles, and return those worth keeping."""
    if not (command := _plain(command)):
        return []
    fixes = []
    for failure in list(failures):
        if command == failure.command or _is_variant(failure.command, command):
            failures.remove(failure)
            if remedy := _remedy(failure, command):
                fixes.append(Fix(failure.key, f'`{failure.command}` failed with "{failure.error}"; {remedy}.'))
        elif command not in failure.commands:
            failure.commands.append(command)
    _age(failures)
    return fixes


def error_line(output: str) -> str:
    """The line that best says what went wrong."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    if "Traceback (most recent call last):" in lines:
        lines.reverse()  # Python names the error last.
    telling = [line for line in lines if ERROR_WORDS.search(line) and not ERROR_FRAMES.match(line)]
    return shorten((telling or lines[-1:] or [""])[0].removeprefix("E "), 160)


def _plain(command: str) -> str:
    """A command without what only steers its output. Empty if it is a script, or only looks around."""
    if len(command) > LONGEST_COMMAND or "\n" in command.strip():
        return ""
    command = PLUMBING.sub("", " ".join(command.split()))
    return "" if all(LOOKS.match(part.strip()) for part in re.split("&&|;", command)) else command


def _age(failures: list[Failure]) -> None:
    for failure in failures:
        failure.age += 1
    failures[:] = [failure for failure in failures if failure.age <= PATIENCE]


def _is_variant(failed: str, worked: str) -> bool:
    """Whether `worked` does the job of `failed` in another way, rather than doing another job."""
    before, after = failed.split(), worked.split()
    if after[-len(before) :] == before:
        # A wrapper or a variable in front, but not `pip install pytest` after `pytest`.
        return not {"install", "add", "i", "get"} & set(after[: -len(before)]) or "&&" in after
    changes = [
        (before[i:j], after[k:m], i) for tag, i, j, k, m in SequenceMatcher(None, before, after).get_opcodes()
        if tag != "equal"
    ]  # fmt: skip
    if len(changes) > 2 or sum(len(old) for old, _, _ in changes) >= len(before):
        return False
    return all(_is_stand_in(old, new) if at == 0 else _is_adjustment(old, new) for old, new, at in changes)


def _is_stand_in(old: list[str], new: list[str]) -> bool:
    """Whether one program takes the place of another: `pnpm` for `npm`, but not `rm` for `python`."""
    if not old or not new:
        return True
    before, after = (" ".join(word.rpartition("/")[2] for word in words) for words in (old, new))
    related = any({old[0], new[0]} <= family for family in FAMILIES)
    return related or before in after.split() or SequenceMatcher(None, before, after).ratio() >= 0.75


def _is_adjustment(old: list[str], new: list[str]) -> bool:
    """An option added, dropped or changed, or a misspelt word put right. Another path is another job."""
    if any(words[0].startswith("-") for words in (old, new) if words):
        return not {"-k", "-t", "--help", "--dry-run", "--collect-only"} & set(new)
    if "run" in old + new and len(old + new) == 1:
        return True
    plain = all(re.fullmatch(r"[A-Za-z:_-]+", word) for word in old + new)
    return plain and SequenceMatcher(None, " ".join(old), " ".join(new)).ratio() >= 0.7


def _remedy(failure: Failure, worked: str) -> str:
    if worked != failure.command:
        return f"`{worked}` worked instead"
    # With nothing done in between it was a flake; with much, there is no telling what helped.
    if not 0 < len(failure.commands) + len(failure.edits) <= MOST_STEPS:
        return ""
    only_code = not failure.commands and not any(map(SET_UP_FILE.search, failure.edits))
    if only_code and WORK_IN_PROGRESS.search(failure.error):
        return ""
    steps = [f"running `{command}`" for command in failure.commands] + [f"editing {name}" for name in failure.edits]
    return f"it was fixed by {' and '.join(steps)}"
