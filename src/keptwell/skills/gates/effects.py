"""Gate 6: the effects that can be seen in the IR fit its capabilities. The host checks the rest."""

import ast
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath, PureWindowsPath

from keptwell.skills.gates import python
from keptwell.skills.ir.lowering import placeholders
from keptwell.skills.ir.procedure import AgentStep, CallStep, Capabilities, Procedure, Step, walk
from keptwell.skills.sandbox.worker import MODULES
from keptwell.skills.standalone.effects import command_matches, in_git_folder, path_matches

FIELD_FOR = {"read_text": "read", "exists": "read", "list_files": "read", "write_text": "write", "run": "commands"}
# The sandbox lacks these, or they would hide from the gates what the code does.
OPAQUE = {"open", "eval", "exec", "compile", "globals", "locals", "vars", "input", "__import__"}


def check_effects(procedure: Procedure) -> Iterator[str]:
    allowed = procedure.capabilities
    yield from _check_capabilities(allowed)
    for path in procedure.deliverables:
        by_program = allowed.commands or allowed.skills
        if not (by_program or placeholders(path) or _within(path, allowed.write)):
            yield f"The deliverable {path} cannot be written. Add it to capabilities.write."
    for step in walk(procedure.steps):
        problems = [*_check_calls(step, allowed), *_check_code(step)]
        if isinstance(step, CallStep) and step.skill == procedure.signature:
            problems.append("a skill cannot call itself. Use a loop step.")
        elif isinstance(step, CallStep) and not any(fnmatchcase(step.skill, glob) for glob in allowed.skills):
            problems.append(f"it calls {step.skill}. Add that to capabilities.skills.")
        yield from (f"step {step.id}: {problem}" for problem in dict.fromkeys(problems))


def _check_capabilities(allowed: Capabilities) -> Iterator[str]:
    for glob in [*allowed.read, *allowed.write]:
        path = PureWindowsPath(glob)
        if path.anchor or ".." in path.parts or "\\" in glob or glob.startswith("~"):
            yield f"The glob {glob} must be relative to the working folder, with / between names."
    for glob in filter(in_git_folder, allowed.write):
        yield f"No skill may write to .git. Remove {glob} from capabilities.write."
    for pattern in allowed.commands:
        if set(shlex.split(pattern)[0]) & set("*?["):
            yield f"The command `{pattern}` must begin with a program's name. List each program."


def _check_calls(step: Step, allowed: Capabilities) -> Iterator[str]:
    tools = step.tools if isinstance(step, AgentStep) else []
    calls = [*python.host_calls(step, *FIELD_FOR), *((tool, None) for tool in tools)]
    for name, argument in calls:
        field = FIELD_FOR[name]
        granted = [*getattr(allowed, field), *(allowed.write if field == "read" else ())]
        if name == "run":
            yield from _check_command(argument, granted)
        elif (path := python.literal(argument)) and name != "list_files":
            if not _within(path, granted):
                yield f"it uses {name} on {path}. Add that to capabilities.{field}."
        elif not granted:
            yield f"it uses {name}. Say on which files in capabilities.{field}."


def _check_command(argument: ast.expr | None, patterns: list[str]) -> Iterator[str]:
    words = [python.literal(each) for each in getattr(argument, "elts", [None])]
    known = [word for word in words[: [*words, None].index(None)] if word is not None]
    if not (is_whole := len(known) == len(words)):  # it is enough that a pattern could begin so
        patterns = [shlex.join(shlex.split(pattern)[: len(known)]) for pattern in patterns]
    if not any(command_matches(known, pattern) for pattern in patterns):
        command = shlex.join(known) + ("" if is_whole else " *")
        what = f"`{command}`. Add that" if known else "a program. Name it in a pattern, and add that"
        yield f"it runs {what} to capabilities.commands."


def _check_code(step: Step) -> Iterator[str]:
    for name, _ in python.host_calls(step, *OPAQUE):
        yield f"a skill cannot use {name}(). Files go through read_text and write_text."
    for node in python.nodes(step):
        if isinstance(node, ast.alias) and node.name == "*":
            yield "`import *` hides which names it defines. Import each by name."
        modules = [each.name for each in node.names] if isinstance(node, ast.Import) else []
        for module in [node.module or "."] if isinstance(node, ast.ImportFrom) else modules:
            if module.split(".")[0] not in MODULES:
                yield f"the sandbox has no module {module}. It has {', '.join(MODULES)}."


def _within(path: str, globs: list[str]) -> bool:
    return any(path_matches(PurePosixPath(path).as_posix(), glob) for glob in globs)
