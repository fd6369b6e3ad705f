"""Gate 5: deliverables are written on every path, and approvals come before their effects."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from keptwell.skills.gates import python
from keptwell.skills.ir import steps as kinds
from keptwell.skills.ir.procedure import Procedure, Rule
from keptwell.skills.ir.steps import Step, walk
from keptwell.skills.ir.templates import PLACEHOLDER
from keptwell.skills.mandates import NEVER

NAMED_FILE = re.compile(
    r"\b(?:writ\w+|sav\w+)\b[^.;]{0,60}?\b(?:to|as|into|in) [`\"']?([\w./-]*\w\.[a-z]{2,5})\b",
    re.IGNORECASE,
)
CONSENT = re.compile(
    r"\b(ask|get|obtain|wait|need|require|without)\w*\b.{0,40}"
    r"\b(consent|approval|permission|sign-?off|go-ahead)\b"
    r"|\b(ask|confirm with|check with) (the |your )?(user|human|person|maintainer)\b.{0,60}"
    r"\b(before|first)\b",
    re.IGNORECASE,
)
BEFOREHAND = re.compile(r"\b(before|first|without|until)\b", re.IGNORECASE)


def check_obligations(procedure: Procedure) -> Iterator[str]:
    rules = [rule for rule in procedure.rules if not rule.waived]
    for rule in rules:
        yield from _check_named_file(rule, procedure)
        yield from _check_consent(rule, procedure)
    done_before: dict[str, set[str]] = {}
    _follow(procedure.steps, set(), done_before)
    yield from _check_deliverables(procedure, done_before)
    yield from _check_approvals(procedure, done_before)


def _check_deliverables(procedure: Procedure, done_before: dict[str, set[str]]) -> Iterator[str]:
    returns = [s for s in walk(procedure.steps) if isinstance(s, kinds.Return) and not s.early]
    if procedure.deliverables and not returns:
        yield "No path delivers anything. End one with a return step that is not `early`."
    for step in returns:
        for path in procedure.deliverables:
            if step.id in done_before and _wrote(path) not in done_before[step.id]:
                yield (
                    f"step {step.id}: {path} is not written on every path to it. Pass just that to "
                    "write_text earlier, or list it in the `writes` of the step that makes it."
                )


def _check_approvals(procedure: Procedure, done_before: dict[str, set[str]]) -> Iterator[str]:
    for ask in (step for step in walk(procedure.steps) if isinstance(step, kinds.Ask)):
        for name in ask.approves:
            if procedure.step(name) is None:
                yield f"step {ask.id} approves {name}, but no step has that id. Correct it."
            elif name in done_before and ask.id not in done_before[name]:
                yield f"step {name} can run before {ask.id}, which approves it. Always ask first."


def _check_named_file(rule: Rule, procedure: Procedure) -> Iterator[str]:
    match = NAMED_FILE.search(rule.quote)
    if rule.level == "may" or not match or NEVER.search(rule.quote[: match.end()]):
        return
    globs = (PLACEHOLDER.sub("*", _tidy(path)) for path in procedure.deliverables)
    if not any(fnmatchcase(_tidy(match[1]), glob) for glob in globs):
        yield f"rule {rule.id} has {match[1]} written. Add it to `deliverables`."


def _check_consent(rule: Rule, procedure: Procedure) -> Iterator[str]:
    citing = [step for step in walk(procedure.steps) if rule.id in step.rules]
    if rule.level == "may" or not citing or not CONSENT.search(rule.quote):
        return
    asks = [step for step in citing if isinstance(step, kinds.Ask)]
    if not asks:
        yield f"rule {rule.id} needs a person's consent. Cite it in an ask step."
    elif BEFOREHAND.search(rule.quote) and not any(ask.approves for ask in asks):
        yield f"step {asks[0].id}: list in `approves` the steps that rule {rule.id} holds back."


def _follow(steps: Sequence[Step], done: set[str], done_before: dict[str, set[str]]) -> set[str] | None:
    """Note the steps and writes that surely come before each step. None if no path goes on."""
    for step in steps:
        done_before[step.id] = done
        done = done | {step.id} | _writes(step)
        after = None if python.ends_run(step) else done
        if isinstance(step, kinds.Branch):
            ways = [_follow(way, done, done_before) for way in (step.then, step.otherwise)]
            after = python.common(ways)
        elif isinstance(step, kinds.Loop):
            inside = _follow(step.steps, done, done_before)
            after = done if step.over else inside
        if after is None:
            return None
        done = after
    return done


def _writes(step: Step) -> set[str]:
    paths = (python.as_template(path) for _, path in python.host_calls(step, "write_text"))
    return {_wrote(path) for path in [*filter(None, paths), *getattr(step, "writes", ())]}


def _wrote(path: str) -> str:
    return f"wrote {_tidy(path)}"


def _tidy(path: str) -> str:
    return PurePosixPath(path).as_posix()
