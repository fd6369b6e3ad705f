"""What an author is told: the calling agent reads it in a reply, a frontier model in a prompt."""

import json
from collections.abc import Sequence
from typing import Any

from keptwell.skills.procedure import Procedure
from keptwell.skills.sandbox import MODULES
from keptwell.skills.source import mandates
from keptwell.text.clean import shorten

GUIDE = f"""\
Write the procedure as IR: JSON that fits the schema below. Make it serve every task of this kind, with inputs for \
what varies. Put order, checks and deliverables in code; use a slot only where judgement is needed.
- Every step but a return cites, in `rules`, ids from the list below. Every listed rule must be cited; one that is \
not numbered can instead be waived in the top-level `rules`, as {{"id": "r9", "waived": "why"}}. To cite other \
words of the source, add them there too, quoted exactly.
- Inputs, `task` (the request), `facts` (recalled memories, a list of str) and each step's variables are Python \
variables in later steps. In a Template, {{name}} inserts one; it takes no expression.
- Every path ends in a return step. A failed check ends the run: to let a slot try again, put it in a loop with `until`.
- Code has no open(), while, yield or subprocess. It has read_text(path), write_text(path, text), exists(path), \
list_files(glob), parse_csv(text) -> rows, format_csv(rows) -> text, and run(argv, cwd=".", timeout=120) -> \
{{"code", "stdout", "stderr"}}, which uses no shell. Paths are relative to the working folder. csv, json, os and re \
are imported; it can import {", ".join(MODULES)}.
- Give five or more `phrasings`, each an order for the whole job with the default inputs: solve finds a skill by \
them. It decides by the intent whether to run it unasked, so say the whole job there. Describe each input, \
and give an `enum` where it is a choice.
- Declare the narrowest capabilities. A person must approve a skill that runs commands or touches dot files.
- Examples run with no model and no program: record each slot, agent, ask and call in `answers`, each command in \
`commands`."""

EXAMPLE_SOURCE = """\
1. Read the meeting notes.
2. Pick out the action items.
3. Write them to actions.md as a checklist.
Never list an item twice."""
EXAMPLE: dict[str, Any] = {
    "signature": "list_actions",
    "intent": "Turn meeting notes into a checklist of action items in actions.md.",
    "phrasings": ["Extract the action items from standup.txt", "Make a to-do list from these meeting minutes"],
    "inputs": {"notes": {"type": "string", "format": "path", "description": "The notes file."}},
    "outputs": {"count": {"type": "integer"}},
    "deliverables": ["actions.md"],
    "capabilities": {"read": ["**/*.txt"], "write": ["actions.md"]},
    "steps": [
        {"id": "read", "kind": "code", "rules": ["r1"], "code": "text = read_text(notes)"},
        {
            "id": "pick",
            "kind": "slot",
            "rules": ["r2"],
            "prompt": "List the action items in these notes:\n{text}",
            "schema": {"type": "array", "items": {"type": "string"}},
            "into": "items",
        },
        {
            "id": "distinct",
            "kind": "check",
            "rules": ["r4"],
            "that": "len(set(items)) == len(items)",
            "message": "An item is repeated in {items}",
        },
        {
            "id": "write",
            "kind": "code",
            "rules": ["r3"],
            "code": "write_text('actions.md', ''.join(f'- [ ] {each}\\n' for each in items))\ncount = len(items)",
        },
        {"id": "done", "kind": "return", "outputs": {"count": "count"}, "summary": "Listed {count} action items."},
    ],
    "examples": [
        {
            "inputs": {"notes": "notes.txt"},
            "files": {"notes.txt": "Ana will book the room."},
            "answers": [{"step": "pick", "value": ["Ana: book the room"]}],
            "assertions": ["outputs['count'] == 1", "read_text('actions.md') == '- [ ] Ana: book the room\\n'"],
        }
    ],
}
MAX_RULES_SHOWN = 16_000
MAX_EARLIER_SHOWN = 16_000
MAX_BRIEF = 40_000
"""The source gets the room that is left, so that the brief fits in one reply."""


def write_brief(source: str, signature: str | None, earlier: Procedure | None, siblings: Sequence[Procedure]) -> str:
    """`siblings` are the skills that it could call."""
    sections = [GUIDE, f"Rules found in the source:\n{_rules(source)}"]
    if signature:
        sections.append(f"The signature is {signature}.")
    if siblings:
        sections.append("Skills that it can call:\n" + "\n".join(map(_call_form, siblings)))
    sections.append(f"An example, for this source (rules r1 to r4):\n{EXAMPLE_SOURCE}\n{_compact(EXAMPLE)}")
    sections.append(f"The IR's schema. The IR is one Procedure; ? marks what is optional.\n{_schema_outline()}")
    if earlier:
        sections.append(
            "The active version follows. The new one must also pass its examples, which you need not repeat: keep "
            f"its step ids, inputs and outputs, and give new inputs a default.\n{_earlier(earlier)}"
        )
    # The author may not have seen the source, and a rule such as "Step 2: Setup" says little without it.
    if (room := MAX_BRIEF - sum(map(len, sections))) > 0:
        sections.append(f"The source{', cut short' if len(source) > room else ''}:\n{source[:room]}")
    return "\n\n".join(sections).strip()


def _call_form(skill: Procedure) -> str:
    call = f"{skill.signature}({', '.join(skill.inputs)}) -> {{{', '.join(skill.outputs)}}}"
    return f"{call}: {shorten(skill.intent, 120)}"


def _rules(source: str) -> str:
    found = mandates(source)
    width = max(40, MAX_RULES_SHOWN // max(1, len(found)))
    return "\n".join(
        f"{each.rule.id} ({each.rule.level}{', numbered' if each.numbered else ''}) {each.rule.quote[:width]}"
        for each in found
    )


def _earlier(procedure: Procedure) -> str:
    data = procedure.as_data()
    if len(_compact(data)) > MAX_EARLIER_SHOWN:
        del data["examples"]
    return _compact(data)


def _compact(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _schema_outline() -> str:
    """The JSON Schema in a notation that costs an author half the tokens."""
    schema = Procedure.model_json_schema()
    parts = {"Procedure": schema, **schema["$defs"]}
    steps = [name for name, part in parts.items() if "kind" in part["properties"]]
    lines = [f"Step = {' | '.join(steps)}. Each has id (unique; letters, digits, _ . -) and rules: string[]."]
    for name, part in parts.items():
        fields = (
            f"{field}{'' if field in part.get('required', ()) else '?'}: {_notation(shape)}{_remark(shape)}"
            for field, shape in part["properties"].items()
            if name not in steps or field not in ("id", "rules")
        )
        lines.append(f"{name} {{{', '.join(fields)}}} {part['description']}")
    return "\n".join(lines)


def _notation(shape: dict[str, Any]) -> str:
    values = [*shape.get("patternProperties", {}).values(), shape.get("additionalProperties")]
    if "$ref" in shape:
        return str(shape["$ref"]).rpartition("/")[2]
    if "discriminator" in shape:
        return "Step"
    if "anyOf" in shape:
        return "|".join(_notation(each) for each in shape["anyOf"] if each != {"type": "null"})
    if "const" in shape or "enum" in shape:
        return "|".join(map(json.dumps, shape.get("enum") or [shape["const"]]))
    if "items" in shape:
        item = _notation(shape["items"])
        return f"({item})[]" if "|" in item else f"{item}[]"
    if isinstance(values[0], dict):
        return f"{{name: {_notation(values[0])}}}"
    return str(shape.get("format") or shape.get("type", "any"))


def _remark(shape: dict[str, Any]) -> str:
    return f" ({shape['description'].rstrip('.')})" if "description" in shape else ""
