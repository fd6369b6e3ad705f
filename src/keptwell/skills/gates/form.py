"""Gates 1 to 3, which only parse: the IR is well formed, the Python in it too, and it accounts for its source."""

import ast
import difflib
import json
import keyword
import shlex
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from keptwell.skills.gates import python
from keptwell.skills.lowering import EXPRESSION_IN_BRACES, statements
from keptwell.skills.procedure import AgentStep, AskStep, CodeStep, Procedure, ReturnStep, Rule, SlotStep, Step, walk
from keptwell.skills.source import Mandate, mandates, plain
from keptwell.skills.standalone.shapes import misfits
from keptwell.text.redact import redact

MAX_IR = 200_000
MAX_STEPS = 200
MAX_DEPTH = 30
KINDS = ("code", "slot", "agent", "check", "branch", "loop", "ask", "call", "return")
ADVICE = {
    "extra_forbidden": "there is no such field. Remove it; the draft's schema has the fields",
    "union_tag_not_found": f"give the step a kind, one of {', '.join(KINDS)}",
    "missing": "this field is required. Add it",
}
INSTEAD = {
    "pattern": "a schema has no pattern. Test it with re.fullmatch in a check step",
    "else": "call it `otherwise`",
    "body": "call it `steps`",
    "condition": "call it `that` in a check step, `when` in a branch and `until` in a loop",
}
# An input becomes a parameter of the skill's tool, beside these.
TOOL_PARAMETERS = ("task", "facts", "cwd", "workspace")
# The sandbox lacks these, or they would undo what the later gates prove about variables.
UNSUPPORTED = (ast.Global, ast.Yield, ast.YieldFrom, ast.Await, ast.AsyncFunctionDef, ast.Delete)


# Gate 1: the IR fits its schema and size, and the Python in it is well formed.


def read_procedure(ir: Any, source: str) -> Procedure | list[str]:
    """The procedure, with the draft's rules that it cites; or what keeps the data or JSON text from being one."""
    try:
        data = json.loads(ir) if isinstance(ir, str) else ir
        text = json.dumps(data, ensure_ascii=False, allow_nan=False)
        text.encode()
    except (ValueError, TypeError, RecursionError) as error:
        return [f"The IR is not valid JSON: {error}. Send one JSON object."]
    if len(text) > MAX_IR:
        return [f"The IR is over {MAX_IR:,} characters. Shorten the examples, or split the skill."]
    if any(depth > MAX_DEPTH for _, depth in _values(data)):
        return [f"The IR is nested more than {MAX_DEPTH} deep. Flatten it."]
    listed = {each.rule.id: each.rule for each in mandates(source)}
    try:
        procedure = Procedure.model_validate(_with_listed_rules(data, listed))
    except ValidationError as error:
        return list(dict.fromkeys(_describe(each, data) for each in error.errors()))
    cited_by_id = _cited(procedure) - {rule.id for rule in procedure.rules}
    rules = [*(rule for name, rule in listed.items() if name in cited_by_id), *procedure.rules]
    return list(_check_form(procedure)) or procedure.model_copy(update={"rules": rules})


def _with_listed_rules(data: Any, listed: dict[str, Rule]) -> Any:
    """Complete the rules that stand for one of the draft's by its id alone, as a waiver does."""
    if not isinstance(data, dict) or not isinstance(data.get("rules"), list):
        return data
    rules = [
        dict(listed.get(str(rule.get("id")), {})) | rule if isinstance(rule, dict) and "quote" not in rule else rule
        for rule in data["rules"]
    ]
    return data | {"rules": rules}


def _check_form(procedure: Procedure) -> Iterator[str]:
    steps = list(walk(procedure.steps))
    if len(steps) > MAX_STEPS:
        yield f"There are more than {MAX_STEPS} steps. Split the skill."
    for what, items in (("step", steps), ("rule", procedure.rules)):
        for name, count in Counter(item.id for item in items).items():
            if count > 1:
                yield f"{count} {what}s have the id {name}. Give each its own."
    yield from _check_inputs(procedure)
    yield from _check_command_patterns(procedure)
    for step in steps:
        yield from (f"step {step.id}: {problem}" for problem in _check_step(step))
    for text, _ in _values(procedure.as_data()):
        if isinstance(text, str) and (redacted := redact(text)) != text:
            line = next((each for each in redacted.split("\n") if each not in text), redacted)
            yield f"A skill is stored, so it cannot hold a secret. Reword: {line[:160]}"


def _check_inputs(procedure: Procedure) -> Iterator[str]:
    for name, shape in procedure.inputs.items():
        if name in TOOL_PARAMETERS:
            yield f"inputs.{name}: {', '.join(TOOL_PARAMETERS)} are taken. Use another name."
        if shape.type == "array" and shape.items is None:
            yield f"inputs.{name}: some clients refuse a tool whose array has no `items`. Give the items' type."
        if shape.default is not None:
            problems = misfits(shape.default, shape.json_schema(), "the default")
            yield from (f"inputs.{name}: {problem}." for problem in problems)
    named = [getattr(s, f, "") for s in walk(procedure.steps) for f in ("into", "item")]
    for name in filter(keyword.iskeyword, [*procedure.inputs, *named]):
        yield f"{name} is a Python keyword, so it cannot name a variable. Use another name."


def _check_command_patterns(procedure: Procedure) -> Iterator[str]:
    recorded = [each.command for example in procedure.examples for each in example.commands]
    for pattern in [*procedure.capabilities.commands, *recorded]:
        try:
            if not shlex.split(pattern):
                yield "A command pattern is empty. Remove it."
        except ValueError as error:
            yield f"The command pattern `{pattern}` cannot be split into words: {error}."


def _check_step(step: Step) -> Iterator[str]:
    sources = [(name, text.strip(), "eval") for name, text in python.expressions(step).items()]
    if isinstance(step, CodeStep):
        sources.append(("code", statements(step.code), "exec"))
    problems = [f"{name}: {found}" for name, *rest in sources if (found := _syntax_error(*rest))]
    yield from problems
    if not problems:
        unsupported = {type(n).__name__ for n in python.nodes(step) if isinstance(n, UNSUPPORTED)}
        yield from (f"{name} is not supported in a skill. Do without." for name in unsupported)
    for name, text in python.templates(step).items():
        if match := EXPRESSION_IN_BRACES.search(text):
            yield f"{name}: {match[0]} is not a plain name. Compute it in a code step first."
    if isinstance(step, AskStep):
        if step.shape.type not in ("boolean", "string", "integer", "number"):
            yield "a person answers with a boolean, a string or a number. Change the schema."
        elif step.shape.type != "boolean" and (step.approves or step.unless):
            yield "`approves` and `unless` need a yes or a no. Remove the schema."


def _syntax_error(text: str, mode: str) -> str | None:
    try:
        with warnings.catch_warnings(action="error"):
            compile(text, "<step>", mode, dont_inherit=True)
    except SyntaxError as error:
        if "'return' outside" in error.msg:
            return "code cannot return. End the run with a return step."
        line = text.split("\n")[(error.lineno or 1) - 1 :][:1]
        return f"{error.msg}, in `{''.join(line).strip()[:160]}`. Correct the Python."
    except python.PARSE_ERRORS as error:
        return f"it cannot be parsed ({type(error).__name__}). Simplify it."
    return None


def _describe(error: ErrorDetails, data: Any) -> str:
    """Name a step by its id, not by its place in the lists."""
    where: list[str] = []
    for part in error["loc"]:
        try:
            data = data[part]
        except (LookupError, TypeError):
            if error["type"] != "missing" or part != error["loc"][-1]:
                continue
        is_step = isinstance(data, dict) and isinstance(part, int) and {"kind", "id"} <= set(data)
        where = [f"step {data['id']}"] if is_step else [*where, str(part)]
    said = INSTEAD.get(where[-1]) if error["type"] == "extra_forbidden" else None
    said = said or ADVICE.get(error["type"], error["msg"])
    return f"{'.'.join(where) or 'The IR'}: {said}."


def _values(data: Any, depth: int = 0) -> Iterator[tuple[Any, int]]:
    """Every value in some JSON, with how deep it lies."""
    yield data, depth
    if isinstance(data, dict | list):
        for child in data.values() if isinstance(data, dict) else data:
            yield from _values(child, depth + 1)


# Gates 2 and 3: rules are the source's own words, and steps and mandates account for each other.

# A quote of part of a mandate stands for it if it is at least this share of it.
LEAST_SHARE = 0.5


def check_quotes(procedure: Procedure, source: str) -> Iterator[str]:
    text = plain(source)
    for rule in procedure.rules:
        quote = plain(rule.quote)
        if not quote or quote not in text:
            lines = [plain(line) for line in source.splitlines()]
            close = difflib.get_close_matches(quote, lines, n=1, cutoff=0.5)
            hint = f' The nearest line is "{close[0][:200]}".' if close else ""
            yield f"rule {rule.id}: its quote is not in the source. Copy the exact words.{hint}"


def check_coverage(procedure: Procedure, source: str) -> Iterator[str]:
    rules = {rule.id: rule for rule in procedure.rules}
    cited = _cited(procedure)
    for name in sorted(cited - set(rules)):
        yield f"There is no rule {name}. Cite one from the draft, or add it to `rules`."
    for step in walk(procedure.steps):
        if not step.rules and not isinstance(step, ReturnStep):
            yield f"step {step.id} traces to no rule. Put the id of one in its `rules`."
    for name in procedure.capabilities.rules:
        if name in rules and rules[name].level != "never":
            yield f"capabilities.rules: limits can only enforce a never rule. Cite {name} in a step."
    quotes = [(rule, plain(rule.quote)) for rule in procedure.rules]
    for mandate in mandates(source):
        demanded = plain(mandate.rule.quote)
        standing = [rule for rule, quote in quotes if _stands_for(quote, demanded)]
        if problem := _uncovered(mandate, standing, cited):
            yield f'{mandate.rule.id} "{mandate.rule.quote[:160]}" {problem}'


def unenforced(procedure: Procedure) -> list[str]:
    """The rules that no code holds a run to. Gates prove structure, not meaning."""
    coded = (s for s in walk(procedure.steps) if not isinstance(s, SlotStep | AgentStep))
    enforced = {name for step in coded for name in step.rules} | set(procedure.capabilities.rules)
    cited, notes = _cited(procedure), []
    for rule in procedure.rules:
        if rule.waived:
            notes.append(f'Waived: "{rule.quote[:160]}" ({rule.waived})')
        elif rule.level == "never" and rule.id not in enforced:
            where = "it lives only in a prompt" if rule.id in cited else "nothing cites it"
            notes.append(f'Unenforced: "{rule.quote[:160]}" ({where})')
    return notes


def _cited(procedure: Procedure) -> set[str]:
    by_steps = {name for step in walk(procedure.steps) for name in step.rules}
    return by_steps | set(procedure.capabilities.rules)


def _uncovered(mandate: Mandate, standing: list[Rule], cited: set[str]) -> str | None:
    level = mandate.rule.level
    binding = [r for r in standing if r.level == level or (mandate.numbered and r.level != "may")]
    if standing and not binding:
        return f"is a {level} rule. Set the level of rule {standing[0].id} to {level}."
    if any(rule.id in cited or (rule.waived and not mandate.numbered) for rule in binding):
        return None
    if mandate.numbered:
        return "is a numbered step that nothing carries out. Cite it in a step's `rules`."
    waiver = f'{{"id": "{mandate.rule.id}", "waived": "why"}}'
    return f"is not covered. Cite it in a step's `rules`, or put {waiver} in the top-level `rules`."


def _stands_for(quote: str, demanded: str) -> bool:
    return demanded in quote or (quote in demanded and len(quote) >= len(demanded) * LEAST_SHARE)
