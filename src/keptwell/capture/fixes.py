"""Notice when a command that failed is made to work, and say how in one sentence.

A fix is about how the project is run: another way to do the same job, or a step of set-up. Code that fails until it is
finished teaches nothing, so a failure is dropped as soon as code is edited.
"""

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
    {"pip", "pip3", "uv", "poetry", "pdm", "conda"},
    {"python", "py"},
    {"docker", "docker-compose", "podman"},
    {"make", "gmake", "just", "task"},
    {"sh", "bash", "zsh"},
)
# What may stand before a program without changing its job.
WRAPPER = re.compile(
    r"(?:\w+=\S*|sudo|env|time|nice|xvfb-run|timeout \S+|npx|bunx|uvx|\S*python[\d.]* -m"
    r"|(?:uv|poetry|pdm|pipenv|conda|hatch|bundle|pnpm|mise|direnv|nix) (?:run|exec)(?: --)?) +(?=\S)"
)
# These only change what is shown, and those do less of the job.
IDLE_OPTION = re.compile(r"-[vqsx]+\d?$|--(?:verbos|quiet|silent|debug|colou?r|no-colou?r|tb|count)")
NARROWING_OPTION = re.compile(
    r"(?:-[kt]|--?run|--(?:grep|filter|ignore|deselect|exclude|skip|no-verify|help|version|dry-run|collect-only))\b"
)
# Commands that prepare a checkout or a machine.
SET_UP = re.compile(
    r"\b(?:install|i|add|get|sync|ci|tidy|vendor|download|restore|update|upgrade|rebuild|generate|codegen|gen|migrate|seed"
    r"|setup|bootstrap|init|configure|clean|prune|fmt|format|fix|up|start|restart|login|activate|use|trust|build\w*)\b"
    r"|^(?:export|unset|source|mkdir|chmod|chown|ln|cp|rm|kill|createdb|git (?:submodule|config|lfs|fetch|pull))\b"
)
PLUMBING = re.compile(r"^cd \S+ *(?:&&|;) *| *2>(?:&1|/dev/null)| *\| *(?:head|tail|cat|grep|tee)\b[^;&]*$")
ERROR_WORDS = re.compile(
    r"error|exception|fatal|not found|no such|cannot|can't|could not|unable|denied|refused|missing|unknown|invalid",
    re.IGNORECASE,
)
ERROR_FRAMES = re.compile(r"Traceback|File \"|at \S|raise |throw |print\(|[$>] |[=_-]{3}|\d+ (?:errors?|failed)\b")
# A test or a check that ran and disagreed. How it was started is not what went wrong.
WORK_IN_PROGRESS = re.compile(
    r"assert|\bexpected|\bTS\d{4}\b|error\[E\d+|^\S+:\d+:\d+: |\bFAIL(?:ED)?\b|\d+ fail(?:ed|ing)|\bcd:|\bwarning:",
    re.IGNORECASE,
)
SET_UP_FILE = re.compile(
    r"\.(?:toml|ya?ml|json|ini|cfg|conf|lock|mod|gradle|properties)$|^\.|config|file$|^requirements|^conftest",
    re.IGNORECASE,
)
TOLD = re.compile(
    r'`(?P<failed>.+?)` failed with "(?P<error>.*)"; '
    r"(?:`(?P<worked>.+)` worked instead|it was fixed by (?P<steps>.+))\."
)
STEP = re.compile(r"running `(.+?)`(?= and |$)|editing (\S+)")


@dataclass(slots=True)
class FailedCommand:
    command: str
    error: str
    commands: list[str] = field(default_factory=list)
    edits: list[str] = field(default_factory=list)
    age: int = 0


@dataclass(frozen=True, slots=True)
class Fix:
    lesson: str
    """The same for fixes that teach the same, such as `python3` for `python` before any script."""
    text: str


def note_failure(failures: list[FailedCommand], command: str, output: str) -> None:
    command, error = _plain(command), error_line(output)
    if not command or not error:
        return
    _age(failures)
    same = next((each for each in failures if (each.command, each.error) == (command, error)), None)
    if same:
        same.commands, same.edits = [], []  # They were tried, and did not help.
    else:
        failures[:] = [*(each for each in failures if each.command != command), FailedCommand(command, error)]


def note_edit(failures: list[FailedCommand], path: str) -> None:
    name = PurePath(path.replace("\\", "/")).name
    if not SET_UP_FILE.search(name):
        failures.clear()
    for failure in failures:
        if name not in failure.edits and len(failure.edits) <= MOST_STEPS:
            failure.edits.append(name)


def note_success(failures: list[FailedCommand], command: str, output: str = "") -> list[Fix]:
    """Close the failures that this command settles, and return those worth keeping."""
    # Behind a pipe, a command ends well whatever became of it.
    hides_failure = "|" in command and bool(ERROR_WORDS.search(error_line(output)))
    if hides_failure or not (command := _plain(command)):
        return []
    fixes = []
    for failure in list(failures):
        if command == failure.command or _does_same_job(failure.command, command):
            failures.remove(failure)
            if fix := _fix(failure, command):
                fixes.append(fix)
        elif command not in failure.commands and not command.startswith(("git add", "git commit", "git stash")):
            failure.commands.append(command)
    _age(failures)
    return fixes


def lesson_of(text: str) -> str | None:
    """What a stored fix teaches, found by playing it again: nothing if it would not be kept, None if it is no fix."""
    if not (told := TOLD.fullmatch(text)):
        return None
    failures: list[FailedCommand] = []
    note_failure(failures, told["failed"], told["error"])
    for command, edited in STEP.findall(told["steps"] or ""):
        if edited:
            note_edit(failures, edited)
        else:
            note_success(failures, command)
    return next((fix.lesson for fix in note_success(failures, told["worked"] or told["failed"])), "")


def error_line(output: str) -> str:
    """The line that best says what went wrong."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    if "Traceback (most recent call last):" in lines:
        lines.reverse()  # Python names the error last.
    telling = (line for line in lines if ERROR_WORDS.search(line) and not ERROR_FRAMES.match(line))
    return shorten(next(telling, lines[-1] if lines else "").removeprefix("E "), 160)


def _plain(command: str) -> str:
    """A command without what only steers its output. Empty if it is a script, or only looks around."""
    if len(command) > LONGEST_COMMAND or "\n" in command.strip():
        return ""
    command = PLUMBING.sub("", " ".join(command.split()))
    return "" if all(LOOKS.match(part.strip()) for part in re.split("&&|;", command)) else command


def _age(failures: list[FailedCommand]) -> None:
    for failure in failures:
        failure.age += 1
    failures[:] = [failure for failure in failures if failure.age <= PATIENCE]


def _does_same_job(failed: str, worked: str) -> bool:
    """Whether every part of `failed` is done by `worked`, which may do some set-up first."""
    before, after = ([part.strip() for part in re.split("&&|;", command)] for command in (failed, worked))
    extra = len(after) - len(before)
    return extra >= 0 and all(map(SET_UP.search, after[:extra])) and all(map(_is_variant, before, after[extra:]))


def _is_variant(failed: str, worked: str) -> bool:
    """The same arguments, to the same program or a stand-in for it. Only options, wrappers and spelling may differ."""
    (program, arguments, options), (other, others, new_options) = _parse(failed), _parse(worked)
    if any(map(NARROWING_OPTION.match, new_options - options)):
        return False
    if [other, *others] == arguments:
        return True  # what stood before it was in the way
    if len(others) == len(arguments) + 1 and new_options - options:
        others = [word for word in others if not any(f"{each} {word}" in worked for each in new_options - options)]
    is_stand_in = program == other or any({program, other} <= family for family in FAMILIES)
    return is_stand_in and len(arguments) == len(others) and all(map(_is_same_word, arguments, others))


def _parse(command: str) -> tuple[str, list[str], set[str]]:
    """The program without its folder and version, its arguments, and its options."""
    while wrapper := WRAPPER.match(command):
        command = command[wrapper.end() :]
    program, *words = command.replace("docker-compose", "docker compose").split() or [""]
    options = {word for word in words if word.startswith("-")}
    arguments = [word for word in words if word not in options and word not in ("run", "exec")]
    return program.rpartition("/")[2].rstrip("0123456789."), arguments, options


def _is_same_word(old: str, new: str) -> bool:
    """Or a misspelt one put right. Another path is another job."""
    return old == new or ((old + new).isalpha() and SequenceMatcher(None, old, new).ratio() >= 0.8)


def _fix(failure: FailedCommand, worked: str) -> Fix | None:
    if WORK_IN_PROGRESS.search(failure.error):
        return None
    steps = [f"running `{command}`" for command in failure.commands if SET_UP.search(command)]
    steps += [f"editing {name}" for name in failure.edits]
    changed = {word for word in {*failure.command.split()} ^ {*worked.split()} if not IDLE_OPTION.match(word)}
    if changed:
        lesson, remedy = sorted(changed), f"`{worked}` worked instead"
        remedy += f", after {' and '.join(steps)}" if steps else ""
    else:
        lesson, remedy = [], f"it was fixed by {' and '.join(steps)}"
    # With nothing done in between it was a flake; with much, there is no telling what helped.
    if not (changed or steps) or len(failure.commands) + len(failure.edits) > MOST_STEPS:
        return None
    lesson = [_parse(failure.command)[0], *lesson, *steps]
    return Fix(" ".join(lesson), f'`{failure.command}` failed with "{failure.error}"; {remedy}.')
