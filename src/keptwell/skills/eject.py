"""Write a skill as one Python script that needs only the standard library."""

import ast
import inspect
import pprint
from collections.abc import Sequence
from typing import Any

from keptwell.skills.ir.lowering import PRELUDE, as_text, lower
from keptwell.skills.ir.procedure import Answered, AskStep, CallStep, Procedure, object_schema, walk
from keptwell.skills.standalone import effects, script, shapes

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


def as_script(procedure: Procedure, siblings: Sequence[Procedure] = ()) -> str:
    """`siblings` are the skills that its call steps name, which are copied in."""
    procedures = [procedure, *siblings]
    runtime = [_split(inspect.getsource(each)) for each in (shapes, effects, script)]
    parts = [_split(PRELUDE), *runtime]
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


def _described(procedure: Procedure) -> dict[str, Any]:
    steps: dict[str, Any] = {}
    for step in walk(procedure.steps):
        if isinstance(step, CallStep):
            steps[step.id] = {"skill": step.skill}
        elif isinstance(step, Answered):
            rules = "" if isinstance(step, AskStep) else procedure.rules_for(step)
            steps[step.id] = {"schema": step.shape.json_schema(), "rules": rules}
    return {
        "intent": procedure.intent,
        "inputs": object_schema(procedure.inputs),
        "outputs": object_schema(procedure.outputs),
        **procedure.capabilities.model_dump(include={"read", "write", "commands"}),
        "steps": steps,
    }
