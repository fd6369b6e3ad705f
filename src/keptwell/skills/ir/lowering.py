"""Turn a procedure into one Python module. The same procedure always gives the same text."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from keptwell.skills.ir.procedure import (
    AgentStep,
    AskStep,
    BranchStep,
    CallStep,
    CheckStep,
    CodeStep,
    LoopStep,
    Procedure,
    ReturnStep,
    SlotStep,
    Step,
    walk,
)

# Text with `{name}` placeholders. Other braces, such as those of JSON, are plain text.

# `{{name}}` is the way to write a literal `{name}`.
PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_]\w*\})\}|\{([A-Za-z_]\w*)\}", re.ASCII)
EXPRESSION_IN_BRACES = re.compile(r"\{[A-Za-z_]\w*[.\[(][^{}\n]{0,80}\}")


def placeholders(template: str) -> list[str]:
    return [match[2] for match in PLACEHOLDER.finditer(template) if match[2]]


def as_expression(template: str) -> str:
    """The Python expression that fills the template in."""
    pieces, start = [], 0
    for match in PLACEHOLDER.finditer(template):
        pieces.append(repr(template[start : match.start()] + (match[1] or "")))
        if match[2]:
            pieces.append(f"kw_show({match[2]})")
        start = match.end()
    pieces.append(repr(template[start:]))
    return " + ".join(piece for piece in pieces if piece != "''") or "''"


PRELUDE = """\
import csv
import json
import os
import re
from typing import Any


def kw_show(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def kw_siblings() -> list[str]:
    return json.loads(os.getenv("KEPTWELL_SKILL_TOOLS") or "[]")


class KwLines:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def write(self, line: str) -> None:
        self.lines.append(line)


def parse_csv(text: str, delimiter: str = ",") -> list[list[str]]:
    lines = re.findall(r"[^\\r\\n]*(?:\\r\\n|\\r|\\n)|[^\\r\\n]+", text)
    return list(csv.reader(lines, delimiter=delimiter))


def format_csv(rows: Any, delimiter: str = ",") -> str:
    out = KwLines()
    csv.writer(out, delimiter=delimiter).writerows(rows)
    return "".join(line[:-2] + "\\n" for line in out.lines)
"""
PRELUDE_MODULES = ("csv", "json", "os", "re")
INDENT = "    "


@dataclass(frozen=True)
class Line:
    text: str
    step: str | None = None
    in_string: bool = False
    """A later line of a string literal, which indenting would change."""


@dataclass(frozen=True)
class Module:
    lines: tuple[Line, ...]

    @property
    def text(self) -> str:
        return "".join(f"{line.text}\n" for line in self.lines)

    def line(self, number: int) -> Line:
        """The line with this number, counted from 1, and the step that it came from."""
        return self.lines[number - 1] if 0 < number <= len(self.lines) else Line("")


def lower(procedure: Procedure) -> Module:
    prelude = [Line(text) for text in [*PRELUDE.splitlines(), "", ""]]
    return Module((*prelude, *lower_function(procedure).lines))


def lower_function(procedure: Procedure) -> Module:
    """The function `skill_<signature>`, which needs the prelude and the host functions."""
    parameters = "kw_inputs: dict[str, Any], task: str, facts: list[str]"
    head = Line(f"def skill_{procedure.signature}({parameters}) -> Any:")
    lowering = _Lowering(procedure)
    return Module((head, *_indented([*lowering.opening(), *lowering.block(procedure.steps)])))


def statements(code: str) -> str:
    """A code step's text as it is both checked and lowered."""
    code = code.replace("\r\n", "\n").replace("\r", "\n")
    first = next((line for line in code.split("\n") if line.strip()), "")
    return (textwrap.dedent(code) if first[:1].isspace() else code).strip("\n")


def _indented(lines: Sequence[Line]) -> list[Line]:
    return [
        line if line.in_string or not line.text else Line(INDENT + line.text, line.step)
        for line in lines or [Line("pass")]
    ]


def _expression(text: str) -> str:
    """Parsed and printed again, so that it is one line and cannot run into its surroundings."""
    return ast.unparse(ast.parse(text.strip(), mode="eval"))


def _code_lines(step: CodeStep) -> Iterator[Line]:
    code = statements(step.code)
    literals = (n for n in ast.walk(ast.parse(code)) if isinstance(n, ast.Constant | ast.JoinedStr))
    inside = {at for node in literals for at in range(node.lineno, node.end_lineno or 0)}
    for index, text in enumerate(code.split("\n")):
        yield Line(text, step.id, in_string=index in inside)


def _imports_again(procedure: Procedure) -> list[str]:
    """An import in one step makes the name local to all of them, so it is bound at the top."""
    codes = (statements(s.code) for s in walk(procedure.steps) if isinstance(s, CodeStep))
    nodes = (node for code in codes for node in ast.walk(ast.parse(code)))
    imported = {node.name.split(".")[0] for node in nodes if isinstance(node, ast.alias)}
    return [name for name in PRELUDE_MODULES if name in imported]


class _Lowering:
    def __init__(self, procedure: Procedure) -> None:
        self.procedure = procedure
        self.numbers = {step.id: number for number, step in enumerate(walk(procedure.steps))}
        self.asks = [s for s in walk(procedure.steps) if isinstance(s, AskStep) and s.approves]

    def opening(self) -> Iterator[Line]:
        for name in _imports_again(self.procedure):
            yield Line(f"import {name}")
        for name, shape in self.procedure.inputs.items():
            yield Line(f"{name}: {shape.annotation()} = kw_inputs[{name!r}]")
        for ask in self.asks:
            yield Line(f"{self._consent(ask)} = False")

    def block(self, steps: Sequence[Step]) -> list[Line]:
        lines = []
        for step in steps:
            parts = [f"kw_step({step.id!r})", *self._guards(step), *self._step(step)]
            lines += [Line(part, step.id) if isinstance(part, str) else part for part in parts]
        return lines

    def _consent(self, ask: AskStep) -> str:
        return f"kw_approved_{self.numbers[ask.id]}"

    def _guards(self, step: Step) -> Iterator[str]:
        for ask in self.asks:
            if step.id in ask.approves:
                yield f"if not {self._consent(ask)}:"
                yield f"{INDENT}kw_fail({f'it was not approved at {ask.id}'!r})"

    def _step(self, step: Step) -> Iterator[str | Line]:
        match step:
            case CodeStep():
                yield from _code_lines(step)
            case SlotStep() | AgentStep():
                shelf = ", kw_siblings()" if isinstance(step, AgentStep) else ""
                call = f"kw_{step.kind}({step.id!r}, {as_expression(step.prompt)}{shelf})"
                yield f"{step.into}: {step.shape.annotation()} = {call}"
            case CheckStep():
                yield f"if not ({_expression(step.that)}):"
                yield f"{INDENT}kw_fail({as_expression(step.message)})"
            case BranchStep():
                yield f"if {_expression(step.when)}:"
                yield from _indented(self.block(step.then))
                if step.otherwise:
                    yield "else:"
                    yield from _indented(self.block(step.otherwise))
            case LoopStep():
                yield from self._loop(step)
            case AskStep():
                yield from self._ask(step)
            case CallStep():
                inputs = ", ".join(f"{k!r}: {_expression(v)}" for k, v in step.inputs.items())
                yield f"{step.into}: dict[str, Any] = kw_call({step.id!r}, {{{inputs}}})"
            case ReturnStep():
                yield from self._return(step)

    def _loop(self, step: LoopStep) -> Iterator[str | Line]:
        if step.over:
            items = f"kw_items_{self.numbers[step.id]}"
            yield f"{items} = list({_expression(step.over)})"
            yield f"if len({items}) > {step.max}:"
            yield f"{INDENT}kw_fail({f'there are more than {step.max} items'!r})"
            yield f"for {step.item} in {items}:"
        else:
            yield f"for kw_round in range({step.max}):"
        yield from _indented(self.block(step.steps))
        if step.until:
            yield f"{INDENT}if {_expression(step.until)}:"
            yield f"{INDENT * 2}break"
        if step.until and not step.over:
            reason = f"`{step.until}` is still false after {step.max} rounds"
            yield "else:"
            yield f"{INDENT}kw_step({step.id!r})"
            yield f"{INDENT}kw_fail({reason!r})"

    def _ask(self, step: AskStep) -> Iterator[str]:
        call = f"kw_ask({step.id!r}, {as_expression(step.question)})"
        given = f"bool({_expression(step.unless)}) or " if step.unless else ""
        yield f"{step.into}: {step.shape.annotation()} = {given}{call}"
        if step.approves:
            yield f"{self._consent(step)} = {step.into}"

    def _return(self, step: ReturnStep) -> Iterator[str]:
        for path in [] if step.early else self.procedure.deliverables:
            yield f"kw_deliver({as_expression(path)})"
        for name, value in step.outputs.items():
            annotation = self.procedure.outputs[name].annotation()
            yield f"kw_out_{name}: {annotation} = {_expression(value)}"
        outputs = ", ".join(f"{name!r}: kw_out_{name}" for name in step.outputs)
        yield f"return {{'outputs': {{{outputs}}}, 'summary': {as_expression(step.summary)}}}"
