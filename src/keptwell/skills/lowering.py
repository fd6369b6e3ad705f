"""Turn a procedure into Python, for the sandbox or as a script. The same procedure always gives the same text."""

import ast
import pprint
import re
import textwrap
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import Any, NamedTuple

from keptwell.skills import procedure as ir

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


# A procedure as one function, after a prelude that all share.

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


class Line(NamedTuple):
    text: str
    step: str | None = None
    """The id of the step that it came from."""


def lower(procedure: ir.Procedure, prelude: str = PRELUDE) -> list[Line]:
    """The prelude, then the function `skill_<signature>`, which needs that and the host functions."""
    head = f"def skill_{procedure.signature}(kw_inputs: dict[str, Any], task: str, facts: list[str]) -> Any:"
    lowering = _Lowering(procedure)
    opening = [*prelude.splitlines(), "", "", head, *(INDENT + each for each in lowering.opening())]
    return [*map(Line, opening), *lowering.block(procedure.steps, INDENT)]


def as_text(lines: Sequence[Line]) -> str:
    return "".join(f"{line.text}\n" for line in lines)


def statements(code: str) -> str:
    """A code step's text as it is both checked and lowered."""
    code = code.replace("\r\n", "\n").replace("\r", "\n")
    first = next((line for line in code.split("\n") if line.strip()), "")
    return (textwrap.dedent(code) if first[:1].isspace() else code).strip("\n")


def _expression(text: str) -> str:
    """Parsed and printed again, so that it is one line and cannot run into its surroundings."""
    return ast.unparse(ast.parse(text.strip(), mode="eval"))


def _indented(code: str, indent: str) -> list[str]:
    """The later lines of a string literal are left alone, since indenting would change it."""
    literals = (n for n in ast.walk(ast.parse(code)) if isinstance(n, ast.Constant | ast.JoinedStr))
    inside = {at for node in literals for at in range(node.lineno, node.end_lineno or 0)}
    return [text if at in inside or not text else indent + text for at, text in enumerate(code.split("\n"))]


def _fail_if(condition: str, message: str) -> list[str]:
    return [f"if {condition}:", f"{INDENT}kw_fail({message})"]


class _Lowering:
    def __init__(self, procedure: ir.Procedure) -> None:
        self.procedure, self.steps = procedure, list(ir.walk(procedure.steps))
        self.numbers = {step.id: number for number, step in enumerate(self.steps)}
        self.asks = [step for step in self.steps if isinstance(step, ir.AskStep) and step.approves]

    def opening(self) -> Iterator[str]:
        """An import in one step makes the name local to all of them, so the prelude's are bound again at the top."""
        codes = (ast.parse(statements(step.code)) for step in self.steps if isinstance(step, ir.CodeStep))
        imported = {n.name.split(".")[0] for code in codes for n in ast.walk(code) if isinstance(n, ast.alias)}
        yield from (f"import {name}" for name in PRELUDE_MODULES if name in imported)
        for name, shape in self.procedure.inputs.items():
            yield f"{name}: {shape.annotation()} = kw_inputs[{name!r}]"
        yield from (f"{self._consent(ask)} = False" for ask in self.asks)

    def block(self, steps: Sequence[ir.Step], indent: str) -> Iterator[Line]:
        if not steps:
            yield Line(f"{indent}pass")
        for step in steps:
            for part in self._parts(step):
                if isinstance(part, str):
                    yield Line(indent + part, step.id)
                else:
                    yield from self.block(part, indent + INDENT)
            if isinstance(step, ir.CodeStep):
                yield from (Line(text, step.id) for text in _indented(statements(step.code), indent))

    def _consent(self, ask: ir.AskStep) -> str:
        return f"kw_approved_{self.numbers[ask.id]}"

    def _parts(self, step: ir.Step) -> Iterator[str | list[ir.Step]]:
        """Its lines, and the blocks of steps that it holds."""
        yield f"kw_step({step.id!r})"
        for ask in self.asks:
            if step.id in ask.approves:
                yield from _fail_if(f"not {self._consent(ask)}", repr(f"it was not approved at {ask.id}"))
        match step:
            case ir.SlotStep() | ir.AgentStep():
                siblings = ", kw_siblings()" if isinstance(step, ir.AgentStep) else ""
                call = f"kw_{step.kind}({step.id!r}, {as_expression(step.prompt)}{siblings})"
                yield f"{step.into}: {step.shape.annotation()} = {call}"
            case ir.CheckStep():
                yield from _fail_if(f"not ({_expression(step.that)})", as_expression(step.message))
            case ir.BranchStep():
                yield from (f"if {_expression(step.when)}:", step.then)
                if step.otherwise:
                    yield from ("else:", step.otherwise)
            case ir.LoopStep():
                yield from self._loop(step)
            case ir.AskStep():
                given = f"bool({_expression(step.unless)}) or " if step.unless else ""
                call = f"kw_ask({step.id!r}, {as_expression(step.question)})"
                yield f"{step.into}: {step.shape.annotation()} = {given}{call}"
                if step.approves:
                    yield f"{self._consent(step)} = {step.into}"
            case ir.CallStep():
                inputs = ", ".join(f"{k!r}: {_expression(v)}" for k, v in step.inputs.items())
                yield f"{step.into}: dict[str, Any] = kw_call({step.id!r}, {{{inputs}}})"
            case ir.ReturnStep():
                for path in [] if step.early else self.procedure.deliverables:
                    yield f"kw_deliver({as_expression(path)})"
                for name, value in step.outputs.items():
                    yield f"kw_out_{name}: {self.procedure.outputs[name].annotation()} = {_expression(value)}"
                outputs = ", ".join(f"{name!r}: kw_out_{name}" for name in step.outputs)
                yield f"return {{'outputs': {{{outputs}}}, 'summary': {as_expression(step.summary)}}}"

    def _loop(self, step: ir.LoopStep) -> Iterator[str | list[ir.Step]]:
        if step.over:
            items = f"kw_items_{self.numbers[step.id]}"
            yield f"{items} = list({_expression(step.over)})"
            yield from _fail_if(f"len({items}) > {step.max}", repr(f"there are more than {step.max} items"))
            yield f"for {step.item} in {items}:"
        else:
            yield f"for kw_round in range({step.max}):"
        yield step.steps
        if step.until:
            yield from (f"{INDENT}if {_expression(step.until)}:", f"{INDENT * 2}break")
        if step.until and not step.over:
            reason = f"`{step.until}` is still false after {step.max} rounds"
            yield from ("else:", f"{INDENT}kw_step({step.id!r})", f"{INDENT}kw_fail({reason!r})")


# An ejected skill: one script that needs only the standard library.

HEADER = '''\
#!/usr/bin/env python3
"""The skill {signature}, ejected from Keptwell. It needs Python 3.11 or later; try --help.

Its host functions keep to the skill's globs and commands, but its code is not in a sandbox.
"""
'''
FOOTER = """\
SKILLS = {skills}

if __name__ == "__main__":
    command_line(SKILLS, globals())
"""


def as_script(procedure: ir.Procedure, siblings: Sequence[ir.Procedure] = ()) -> str:
    """`siblings` are the skills that its call steps name, which are copied in."""
    procedures = [procedure, *siblings]
    standalone = resources.files("keptwell.skills.standalone")
    runtime = [(standalone / name).read_text(encoding="utf-8") for name in ("shapes.py", "effects.py", "script.py")]
    parts = [_split(source) for source in (PRELUDE, *runtime)]
    imports = sorted({line for lines, _ in parts for line in lines}, key=lambda line: (line[0] == "f", line))
    described = pprint.pformat({each.signature: _described(each) for each in procedures}, width=120, sort_dicts=False)
    sections = [
        HEADER.format(signature=procedure.signature) + "\n" + "\n".join(imports),
        *(as_text(lower(each, prelude="")).strip() for each in procedures),
        *(body for _, body in parts),
        FOOTER.format(skills=described),
    ]
    return "\n\n\n".join(sections)


def _split(source: str) -> tuple[list[str], str]:
    """A module's imports of the standard library, and all that follows its imports."""
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
    kept = [line for line in map(ast.unparse, imports) if "keptwell" not in line]
    return kept, "\n".join(source.splitlines()[imports[-1].end_lineno :]).strip()


def _described(procedure: ir.Procedure) -> dict[str, Any]:
    steps: dict[str, Any] = {}
    for step in ir.walk(procedure.steps):
        if isinstance(step, ir.CallStep):
            steps[step.id] = {"skill": step.skill}
        elif isinstance(step, ir.Answered):
            rules = "" if isinstance(step, ir.AskStep) else procedure.rules_for(step)
            steps[step.id] = {"schema": step.shape.json_schema(), "rules": rules}
    return {
        "intent": procedure.intent,
        "inputs": ir.object_schema(procedure.inputs),
        "outputs": ir.object_schema(procedure.outputs),
        **procedure.capabilities.model_dump(include={"read", "write", "commands"}),
        "steps": steps,
    }
