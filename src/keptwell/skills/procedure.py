"""The IR: types of values, nine kinds of step, the whole procedure, and its outline. Authors read the docstrings."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from keptwell.skills.records import StepOutline
from keptwell.text.clean import clean

PYTHON_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}


class Shape(BaseModel):
    """A JSON Schema with only these keywords. Test patterns in a check step."""

    model_config = ConfigDict(extra="forbid", frozen=True, alias_generator=to_camel, serialize_by_alias=True)

    type: Literal["string", "integer", "number", "boolean", "array", "object"]
    description: str | None = None
    default: Any = Field(default=None, description="Makes an input optional.")
    format: Literal["path"] | None = Field(
        default=None, description="An input that is a file; it is taken from the task if that names one."
    )
    enum: list[str | int] | None = None
    items: "Shape | None" = None
    properties: "dict[str, Shape] | None" = None
    required: list[str] | None = None
    additional_properties: "bool | Shape | None" = None
    minimum: int | float | None = None
    maximum: int | float | None = None
    min_length: int | None = None
    max_length: int | None = None
    min_items: int | None = None
    max_items: int | None = None
    unique_items: bool | None = None

    def json_schema(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    def annotation(self) -> str:
        """The Python type that the type checker holds the value to."""
        if self.type == "array":
            return f"list[{self.items.annotation() if self.items else 'Any'}]"
        return PYTHON_TYPES.get(self.type, "dict[str, Any]")


def object_schema(fields: Mapping[str, Shape]) -> dict[str, Any]:
    """The schema of an object with exactly these fields; one with a default may be left out."""
    return {
        "type": "object",
        "properties": {name: shape.json_schema() for name, shape in fields.items()},
        "required": [name for name, shape in fields.items() if shape.default is None],
        "additionalProperties": False,
    }


# The nine kinds of step. Their docstrings and descriptions are what an author reads.

Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=64)]
Label = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=64)]
Expression = Annotated[str, Field(min_length=1, json_schema_extra={"format": "PythonExpression"})]
Template = Annotated[str, Field(min_length=1, json_schema_extra={"format": "Template"})]
Writes = Annotated[list[str], Field(description="Deliverables that it makes indirectly.")]
HostFunction = Literal["read_text", "write_text", "exists", "list_files", "run"]

MAX_ROUNDS = 1000


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True)


class BaseStep(Part):
    id: Label
    rules: list[Label] = Field(default=[], description="Ids of the rules that this step carries out.")


class CodeStep(BaseStep):
    """Python statements. Their variables are visible to later steps."""

    kind: Literal["code"]
    code: str = Field(min_length=1)
    writes: Writes = []


class SlotStep(BaseStep):
    """A judgement by a model, which sees only the prompt, the cited rules and recalled facts."""

    kind: Literal["slot"]
    prompt: Template
    shape: Shape = Field(alias="schema")
    into: Name


class AgentStep(BaseStep):
    """A slot whose model may use host functions and the skills in capabilities.skills."""

    kind: Literal["agent"]
    prompt: Template
    shape: Shape = Field(alias="schema")
    into: Name
    tools: list[HostFunction] = []
    budget: int = Field(default=10, ge=1, le=50, description="Most tool calls.")
    writes: Writes = []


class CheckStep(BaseStep):
    """Fails the run with the message unless `that` is true."""

    kind: Literal["check"]
    that: Expression
    message: Template


class BranchStep(BaseStep):
    """Runs `then` if `when` is true, else `otherwise`."""

    kind: Literal["branch"]
    when: Expression
    then: "list[Step]"
    otherwise: "list[Step]" = []


class LoopStep(BaseStep):
    """Repeats for each `item` of `over`, or until `until` holds after a round. Needing over `max` rounds fails."""

    kind: Literal["loop"]
    steps: "list[Step]" = Field(min_length=1)
    max: int = Field(ge=1, le=MAX_ROUNDS)
    over: Expression | None = None
    item: Name = "item"
    until: Expression | None = None


class AskStep(BaseStep):
    """A question that only a person can answer: yes or no, unless a schema is given."""

    kind: Literal["ask"]
    question: Template
    into: Name
    shape: Shape = Field(default=Shape(type="boolean"), alias="schema")
    approves: list[Label] = Field(default=[], description="Ids of steps that fail without a yes.")
    unless: Expression | None = Field(default=None, description="If true, counts as a yes, unasked.")


class CallStep(BaseStep):
    """Runs another skill, which cannot call a third. `into` gets the dict of its outputs."""

    kind: Literal["call"]
    skill: Name
    inputs: dict[Name, Expression] = {}
    into: Name
    writes: Writes = []


class ReturnStep(BaseStep):
    """Ends the run with every declared output."""

    kind: Literal["return"]
    outputs: dict[Name, Expression] = {}
    summary: Template
    early: bool = Field(default=False, description="There was nothing to do: no deliverables are owed.")


Step = Annotated[
    CodeStep | SlotStep | AgentStep | CheckStep | BranchStep | LoopStep | AskStep | CallStep | ReturnStep,
    Field(discriminator="kind"),
]
Answered = SlotStep | AgentStep | AskStep
"""The steps that a model or a person answers."""
BranchStep.model_rebuild()
LoopStep.model_rebuild()


def walk(steps: Sequence[Step]) -> Iterator[Step]:
    """Every step, nested ones included, in the order written."""
    for step in steps:
        yield step
        if isinstance(step, BranchStep):
            yield from walk([*step.then, *step.otherwise])
        elif isinstance(step, LoopStep):
            yield from walk(step.steps)


MAX_QUOTE = 600
MAX_EXAMPLES = 30
# With "skill_" and a client's own prefix, a tool name must stay within 64 characters.
MAX_SIGNATURE = 40

Level = Literal["must", "may", "never"]


class Capabilities(Part):
    """All that the skill may touch. Globs are relative to the working folder."""

    read: list[str] = Field(default=[], description="Globs; ** spans folders; wildcards skip dot files.")
    write: list[str] = Field(default=[], description="Globs; what may be written may also be read.")
    commands: list[str] = Field(
        default=[], description='As "git log *": a glob for each argument; a last * takes the rest.'
    )
    skills: list[str] = Field(default=[], description="Signatures, or globs, of skills that it may call.")
    rules: list[Label] = Field(default=[], description="Ids of never rules that these limits enforce.")


class Rule(Part):
    """Words of the source that steps can cite."""

    id: Label
    level: Level
    quote: str = Field(min_length=1, max_length=MAX_QUOTE)
    waived: str | None = Field(default=None, description="Why no step can carry it out; users see this.")


class RecordedAnswer(Part):
    """What a slot, agent, ask or call step yields. A step's last answer repeats."""

    step: Label
    value: Any
    files: dict[str, str] = Field(default={}, description="Files that the step leaves behind.")


class RecordedCommand(Part):
    """What a command yields. Matches are used in order, and the last one repeats."""

    command: str = Field(description="A pattern, as in capabilities.commands.")
    code: int = 0
    stdout: str = ""
    stderr: str = ""
    files: dict[str, str] = Field(default={}, description="Files that the command leaves behind.")


class Example(Part):
    """A test, run in a scratch folder with no model and no real program."""

    name: str = ""
    task: str = ""
    inputs: dict[str, Any] = Field(default={})
    files: dict[str, str] = Field(default={}, description="Path to text, there before the run.")
    answers: list[RecordedAnswer] = Field(default=[])
    commands: list[RecordedCommand] = Field(default=[])
    assertions: list[Expression] = Field(
        [], description="Can use outputs, summary, steps, ran (commands), read_text, exists, re."
    )
    fails: str | None = Field(default=None, description="The run must fail with this in its message.")


class Procedure(Part):
    """A typed procedure."""

    signature: str = Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=MAX_SIGNATURE, description="In snake_case.")
    intent: str = Field(min_length=1, max_length=1024, description="What it does and when to use it.")
    phrasings: list[str] = Field(default=[], max_length=20, description="Varied ways in which users would ask for it.")
    inputs: dict[Name, Shape] = Field(default={})
    outputs: dict[Name, Shape] = Field(default={})
    deliverables: list[str] = Field(default=[], description="Files a run must write; {name} is allowed.")
    capabilities: Capabilities = Capabilities()
    rules: list[Rule] = Field(default=[], description="Waivers, and quotes that the draft does not list.")
    steps: list[Step] = Field(min_length=1)
    examples: list[Example] = Field(min_length=1, max_length=MAX_EXAMPLES)

    def step(self, step_id: str) -> Step | None:
        return next((step for step in walk(self.steps) if step.id == step_id), None)

    def citing(self, rule: Rule) -> list[Step]:
        return [step for step in walk(self.steps) if rule.id in step.rules]

    def called(self) -> list[str]:
        """The signatures that its call steps name."""
        return sorted({step.skill for step in walk(self.steps) if isinstance(step, CallStep)})

    def rules_for(self, step: Step) -> str:
        """The rules that a step cites, as the end of its prompt."""
        quotes = [f"\n- {rule.quote}" for rule in self.rules if rule.id in step.rules]
        return f"\n\nRules for this step:{''.join(quotes)}" if quotes else ""

    def as_data(self) -> dict[str, Any]:
        """Defaults are left out, so that a field added later changes no stored digest."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def as_json(self) -> str:
        return json.dumps(self.as_data(), ensure_ascii=False)

    def digest(self) -> str:
        """What an approval is bound to."""
        return hashlib.sha256(self.as_json().encode()).hexdigest()


def outline(procedure: Procedure) -> list[StepOutline]:
    """The steps as lines for a person to read."""
    quotes = {rule.id: rule.quote for rule in procedure.rules}

    def block(steps: Sequence[Step], depth: int, otherwise: bool = False) -> Iterator[StepOutline]:
        for step in steps:
            rules, text = [quotes[name] for name in step.rules if name in quotes], _visible("\n".join(_parts(step)))
            yield StepOutline(id=step.id, kind=step.kind, depth=depth, text=text, rules=rules, otherwise=otherwise)
            if isinstance(step, BranchStep):
                yield from block(step.then, depth + 1)
                yield from block(step.otherwise, depth + 1, otherwise=True)
            elif isinstance(step, LoopStep):
                yield from block(step.steps, depth + 1)

    return list(block(procedure.steps, 0))


def outline_text(procedure: Procedure) -> str:
    """Nothing is cut short. A bar marks the lines that a step holds, so that none can pass for a step."""
    lines = [f"Input {name}: {_json(shape.json_schema())}" for name, shape in procedure.inputs.items()]
    lines += [f"It must write: {_json(procedure.deliverables)}"] if procedure.deliverables else []
    lines.append("Steps:")
    for step in outline(procedure):
        indent = "  " * (step.depth + 1)
        lines.append(f"{indent}{step.id} ({'otherwise, ' * step.otherwise}{step.kind})")
        lines += [f"{indent}| {line}" for line in step.text.split("\n")]
    return clean("\n".join(lines))


def _parts(step: Step) -> Iterator[str]:
    match step:
        case CodeStep():
            yield step.code
        case SlotStep():
            yield step.prompt
        case AgentStep():
            tools = ", ".join([*step.tools, "the skills that it may call"])
            yield f"{step.prompt}\nmay use {tools}, in at most {step.budget} calls"
        case CheckStep():
            yield f"{step.that}\nor else fail with: {step.message}"
        case BranchStep():
            yield f"if {step.when}"
        case LoopStep():
            parts = [step.over and f"for {step.item} in {step.over}", step.until and f"until {step.until}"]
            yield ", ".join([*filter(None, parts), f"at most {step.max} rounds"])
        case AskStep():
            yield step.question
            if step.unless:
                yield f"NOT ASKED, and taken as a yes, if {step.unless}"
            if step.approves:
                yield f"a no stops {', '.join(step.approves)}"
        case CallStep():
            yield f"{step.into} = {step.skill}({', '.join(f'{name}={value}' for name, value in step.inputs.items())})"
        case ReturnStep():
            yield step.summary
            yield from (f"output {name} = {value}" for name, value in step.outputs.items())
            if step.early:
                yield "ends early, with no files owed"
    if isinstance(step, Answered):
        yield f"the answer becomes {step.into}: {_json(step.shape.json_schema())}"
    if writes := getattr(step, "writes", None):
        yield f"also writes {', '.join(writes)}"


def _json(value: object) -> str:
    return _visible(json.dumps(value, ensure_ascii=False))


def _visible(text: str) -> str:
    """A character that could hide or reorder text is shown as its escape."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)
