"""What a shell command did, as far as its words and its output tell. It is never run."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

_TOKEN = re.compile(
    r"""(?<!\S)\#.*|(?P<word>(?:'[^']*+'|"(?:\\.|[^"\\])*+"|\\.|[^\s'"\\;&|<>()])++)"""
    r"|(?P<redirection>&?>>?[&|]?|<+)|(?P<end>&&|\|\||[;&|()\n])"
)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? ?['"\\]?(\w+)['"]?""")
_WRAPPERS = re.compile(r"\w+=.*|env|sudo|time|command|exec|timeout|\d+[smh]?|nice|xargs|rtk|do|then|\{", re.DOTALL)
_NO_PATH = re.compile(r"[*?$`{}\n\0]|~(?!/)|^-|^/dev/|^\d*$")
_UNKNOWN_FOLDER = "/\0"
"""Where a `cd` leads if only the shell can tell, as with a variable."""
_LONGEST_PATH = 1_000
_QUOTING = re.compile(r"""'([^']*+)'|"((?:\\.|[^"\\])*+)"|\\(.)""")
_ESCAPE_IN_QUOTES = re.compile(r'\\(["\\])')
_LOOKS = re.compile(
    r"(?:ls|cat|head|tail|grep|rg|find|fd|which|wc|echo|printf|pwd|cd|tree|nl|sed|awk|jq|sort|uniq|cut|true|sleep|diff"
    r"|git (?:status|diff|log|show|blame|grep|branch|rev-parse|ls-files|remote))(?: |$)"
)
_TESTS = re.compile(
    r"(?:\S*/)?(?:(?:python[\d.]*|uv run|poetry run|npx|bunx|pnpm exec|bundle exec|bash|sh|node) (?:-\w )?(?:\S*/)?)*"
    r"(?:pytest|py\.test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|gotestsum|run_?tests?\.\w+|test_\w+\.py"
    r"|(?:go|cargo|dotnet|swift|mix|deno|bazel|zig build|flutter|playwright|rake|rails|manage\.py) (?:test|nextest)"
    r"|(?:npm|pnpm|yarn|bun|make|just|mise|task|mvnw?|gradlew?|composer)(?: -\S+| run)* (?:test|check)[\w:-]*)(?: |$)"
)
_FAILED = re.compile(
    r"^(?:--- )?FAIL(?:ED)?\b|^panic: |\b[1-9]\d* (?:failed|failing|fail|failures?|errors?)\b|^AssertionError", re.M
)
_PASSED = re.compile(r"^(?:ok\s|OK\b|PASS\b)|\b[1-9]\d* (?:passed|passing|pass)\b|BUILD SUCCESS", re.MULTILINE)
_NEVER_RAN = re.compile(r"command not found|No module named '?pytest|no such file or directory: |[Mm]issing script")
_COMMITTED = re.compile(r"^\[(?P<branch>.+?) (?:\(root-commit\) )?(?P<hash>[0-9a-f]{7,40})\] (?P<subject>.*)", re.M)
_NOT_COMMITTED = re.compile(
    r"nothing (?:added )?to commit|no changes added|hook.{0,200} failed|script failed|^fatal: ", re.M
)
_CREATED = re.compile(r"^ (?:create|delete) mode \d+ (.+)", re.MULTILINE)
_SWITCHED = re.compile(r"^Switched to (?:a new )?branch '(.+)'", re.MULTILINE)


@dataclass
class CommandEffects:
    """Paths are as the command gave them, joined to the folder in which it ran."""

    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    moved: list[tuple[str, str]] = field(default_factory=list)
    staged: list[str] = field(default_factory=list)
    commits: list[tuple[str, str]] = field(default_factory=list)
    """The hash, if it was printed, and the subject of each."""
    amends: bool = False
    branch: str = ""
    tests: tuple[bool, str] | None = None
    """Whether they passed, and the command that ran them."""
    acts: bool = False
    """Whether it may have done more than look."""
    cwd: str = ""
    """Where its last part ran."""
    repository: str = ""
    """Where it last committed or switched branches. Empty if that is not known."""


def effects(command: str, cwd: str, output: str, failed: bool) -> CommandEffects:
    """Of a command that failed, only the tests and the commits that its output shows count."""
    found, subjects = CommandEffects(cwd=cwd), []
    text, documents = _without_here_documents(command)
    for words, targets, folder in _in_folders(text, cwd):
        line, found.cwd = " ".join(words), folder
        found.acts |= bool(words and not _LOOKS.match(line))
        if words[:2] in (["git", "commit"], ["git", "checkout"], ["git", "switch"]):
            found.repository = "" if folder.startswith(_UNKNOWN_FOLDER) else folder
        if words[:2] == ["git", "commit"] and "--dry-run" not in words:
            subjects.append(_subject(words, documents))
            found.amends = "--amend" in words
        elif _TESTS.match(line) and (passed := _passed(command, output, failed)) is not None:
            found.tests = passed, line
        if not failed:
            _add_files(found, words, targets, folder)
    found.acts |= bool(found.written)
    if subjects:
        printed = list(_COMMITTED.finditer(output))
        found.commits = [(each["hash"], each["subject"]) for each in printed]
        found.branch = next((each["branch"] for each in reversed(printed) if " " not in each["branch"]), "")
        if not (printed or failed or _NOT_COMMITTED.search(output)):
            found.commits = [(_hash_beside(subject, output), subject) for subject in subjects if subject]
        found.staged += _CREATED.findall(output)
    if "git" in command and (switched := _SWITCHED.findall(output)):
        found.branch = switched[-1]
    return found


def _add_files(found: CommandEffects, words: list[str], targets: list[str], cwd: str) -> None:
    def paths(names: list[str]) -> list[str]:
        joined = [_join(cwd, name) for name in names if not _NO_PATH.search(name)]
        return [path for path in joined if not path.startswith(_UNKNOWN_FOLDER)]

    program, *arguments = (words[1:] if words[:1] == ["git"] else words) or [""]
    operands = [word for word in arguments if word and not word.startswith(("-", "\0"))]
    found.written += paths(targets)
    if program in ("tee", "touch"):
        found.written += paths(operands)
    elif program in ("sed", "gsed", "perl") and any(re.match(r"-[0a-zE]*i|--in-place", word) for word in arguments):
        found.written += paths(operands[max(arguments.count("-e"), 1) :])
    elif program in ("mv", "cp") and len(operands) > 1 and len(named := paths(operands)) == len(operands):
        *sources, target = named
        into_folder = len(sources) > 1 or operands[-1].endswith(("/", "."))
        for source in sources:
            new = posixpath.join(target, posixpath.basename(source)) if into_folder else target
            found.written.append(new)
            found.moved += [(source, new)] if program == "mv" else []
    elif program == "rm":
        found.removed += paths([name for name in operands if words[0] == "git" or posixpath.splitext(name)[1]])
    elif words[:2] == ["git", "add"]:
        found.staged += paths([name for name in operands if posixpath.splitext(name)[1]])


def _without_here_documents(command: str) -> tuple[str, list[str]]:
    """The command, with `<< N` in the place of each here-document, and those documents' first lines."""
    lines, documents, marker = [], [""], ""
    for line in command.replace("\\\n", " ").split("\n"):
        if marker:
            marker = "" if line.strip() == marker else marker
            documents[-1] = documents[-1] or line.strip()
            continue
        if opened := _HERE_DOCUMENT.search(line):
            marker, line = opened[1], f"{line[: opened.start()]} \0{len(documents)} {line[opened.end() :]}"
            documents.append("")
        lines.append(line)
    return "\n".join(lines), documents


def _in_folders(text: str, cwd: str) -> Iterator[tuple[list[str], list[str], str]]:
    """Each simple command's words and targets, with the folder in which it runs."""
    previous, outer = _UNKNOWN_FOLDER, []
    for words, targets, end in _commands(text):
        folder = cwd
        while words[:1] == ["git"] and len(words) > 3 and words[1] in ("-c", "-C"):
            folder = _enter(folder, words[2]) if words[1] == "-C" else folder
            del words[1:3]
        if words or targets:
            yield words, targets, folder
        if words[:1] == ["popd"] or words[:2] == ["cd", "-"]:
            cwd, previous = previous, cwd
        elif words[:1] in (["cd"], ["pushd"]):
            cwd, previous = _enter(cwd, words[-1] if words[1:] else "~"), cwd
        if end == "(":
            outer.append(cwd)
        elif end == ")" and outer:
            cwd = outer.pop()


def _enter(cwd: str, folder: str) -> str:
    folder = re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?:/|$)", "~/", folder)
    return _UNKNOWN_FOLDER if len(cwd) > _LONGEST_PATH or re.search(r"[*?$`\0]", folder) else _join(cwd, folder)


def _join(cwd: str, path: str) -> str:
    return path if path.startswith("~/") else posixpath.join(cwd, path)


def _commands(text: str) -> Iterator[tuple[list[str], list[str], str]]:
    """The words of each simple command, from its program on, the files to which it redirects output, and its end."""
    words: list[str] = []
    targets: list[str] = []
    redirection = ""
    for token in _TOKEN.finditer(f"{text}\n"):
        if token.lastgroup == "end":
            yield words, targets, token[0]
            words, targets, redirection = [], [], ""
        elif token.lastgroup == "redirection":
            redirection = token[0]
            words = words[:-1] if words and words[-1] in ("1", "2") else words
        elif token.lastgroup == "word":
            word = _unquoted(token[0])
            if ">" in redirection:
                targets.append(word)
            elif not redirection and (words or not _WRAPPERS.fullmatch(word)):
                words.append(word)
            redirection = ""


def _unquoted(word: str) -> str:
    """As `shlex.split` gives it, which takes quadratic time."""
    return _QUOTING.sub(lambda part: part[1] or part[3] or _ESCAPE_IN_QUOTES.sub(r"\1", part[2] or ""), word)


def _subject(words: list[str], documents: list[str]) -> str:
    flagged = pairwise(words)
    message = next((word for flag, word in flagged if re.fullmatch(r"-[a-z]*m|--message", flag)), " ".join(words))
    if number := re.search(r"\0(\d+)", message):
        return documents[int(number[1])] if int(number[1]) < len(documents) else ""
    return "" if message.startswith(("git commit", "$")) else message.strip().partition("\n")[0]


def _hash_beside(subject: str, output: str) -> str:
    """A quiet commit is often followed by `git log --oneline`."""
    listed = re.search(rf"^([0-9a-f]{{7,40}}) (?:\(.*\) )?{re.escape(subject)}$", output, re.MULTILINE)
    return listed[1] if listed else ""


def _passed(command: str, output: str, failed: bool) -> bool | None:
    """A pipe hides the exit status, and in a chain it may be another command's, so the output comes first."""
    output = output[-4000:]
    if _FAILED.search(output):
        return False
    if _NEVER_RAN.search(output):
        return None
    if failed:
        return None if _PASSED.search(output) and re.search(r"&&|;", command) else False
    return True if _PASSED.search(output) or not re.search(r"[|;]", command) else None
