"""Notice a sequence of commands that keeps coming back in episodes, and offer once to make a skill of it.

This runs as a session starts, so it loads neither the compiler nor the sandbox.
"""

import hashlib
import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from keptwell.scope.context import Context
from keptwell.store import episodes, skills
from keptwell.text.clean import shorten

EPISODES_READ = 100
TIMES = 3
SHORTEST, LONGEST = 2, 10
MAX_COMMAND = 200
# What differs from one time to the next: a message, a version, an id.
VARYING = re.compile(r"\S*\d\S*|.*\s.*", re.DOTALL)
# All work ends with these, so they make no procedure by themselves.
ROUTINE = re.compile(r"git (?:-C \S+ )?(?:add|commit|status|diff|log|show|push|pull|fetch|stash)\b")
NO_STEP = ("cd", "echo", "sleep", "true", "export", "pwd", "ls", "cat")


def offer(context: Context) -> str:
    """What to tell the agent, which is nothing unless there is a sequence of which nothing was offered before."""
    db, place = context.db, (context.workspace, context.project.uid)
    found = episodes.newest(db, context.here(), EPISODES_READ)
    done = [
        [each for command in episode.meta.get("commands", ()) for each in _steps(command)]
        for episode in found
        if episode.origin != "agent" and episode.outcome not in ("failed", "interrupted")
    ]
    repeated = _repeated(done)
    offered = skills.offered(db, *place) if repeated else set()
    for steps in repeated:
        marks = {_mark(shape) for shape, _ in steps if not ROUTINE.match(shape)}
        commands = [command for _, command in steps]
        if not marks & offered and not _has_skill(context, commands) and skills.add_offer(db, *place, marks):
            listed = "; ".join(f"`{shorten(each, MAX_COMMAND)}`" for each in commands)
            return (
                f"These commands ended well, in this order, in {TIMES} or more pieces of work here: {listed}. "
                "When it fits, ask the user whether they want a skill that does this. If so, call learn_skill, or "
                "write the steps as a SKILL.md and run `keptwell compile` on it. This is offered only once."
            )
    return ""


def _steps(line: str) -> list[tuple[str, str]]:
    """Each command of a line, as its shape and as it was typed. What only trims its output is left out."""
    lexer = shlex.shlex(line.replace("2>&1", ""), posix=True, punctuation_chars=";&|")
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:
        return []
    commands = (list(words) for is_break, words in groupby(tokens, lambda each: each in ("&&", ";")) if not is_break)
    heads = (words[: [*words, "|"].index("|")] for words in commands)
    return [
        (" ".join([words[0], *("*" if VARYING.fullmatch(word) else word for word in words[1:])]), shlex.join(words))
        for words in heads
        if words and words[0] not in NO_STEP
    ]


def _repeated(done: Sequence[list[tuple[str, str]]]) -> list[list[tuple[str, str]]]:
    """The sequences that enough episodes share, the longest first, each as it was last typed."""
    seen: dict[tuple[str, ...], dict[int, list[tuple[str, str]]]] = defaultdict(dict)
    for number, steps in enumerate(done):
        steps = [next(same) for _, same in groupby(steps, lambda step: step[0])]
        for start in range(len(steps)):
            for end in range(start + SHORTEST, min(start + LONGEST, len(steps)) + 1):
                shapes = tuple(shape for shape, _ in steps[start:end])
                if len(set(shapes)) == len(shapes) and not all(map(ROUTINE.match, shapes)):
                    seen[shapes].setdefault(number, steps[start:end])
    often = [next(iter(each.values())) for each in seen.values() if len(each) >= TIMES]
    return sorted(often, key=len, reverse=True)


def _mark(shape: str) -> str:
    """Of the program and its subcommand, so that the same routine with other flags or files is not offered again."""
    words = [word for word in shape.split() if word not in ("run", "env") and "=" not in word and word[0] != "-"]
    return hashlib.sha256(" ".join(words[:2]).encode()).hexdigest()[:16]


def _has_skill(context: Context, commands: Sequence[str]) -> bool:
    from keptwell.skills import library
    from keptwell.skills.standalone.effects import command_matches

    allowed = (each.procedure.capabilities.commands for each in library.entries(context))
    return any(
        all(any(command_matches(shlex.split(command), each) for each in patterns) for command in commands)
        for patterns in allowed
    )
