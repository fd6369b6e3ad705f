"""The nine kinds of step. Their docstrings and descriptions are what an author reads."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from keptwell.skills.ir.shape import Shape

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


class Code(BaseStep):
    """Python statements. Their variables are visible to later steps."""

    kind: Literal["code"]
    code: str = Field(min_length=1)
    writes: Writes = []


class Slot(BaseStep):
    """A judgement by a model, which sees only the prompt, the cited rules and recalled facts."""

    kind: Literal["slot"]
    prompt: Template
    shape: Shape = Field(alias="schema")
    into: Name


class Agent(BaseStep):
    """A slot whose model may use host functions and the skills in capabilities.skills."""

    kind: Literal["agent"]
    prompt: Template
    shape: Shape = Field(alias="schema")
    into: Name
    tools: list[HostFunction] = []
    budget: int = Field(default=10, ge=1, le=50, description="Most tool calls.")
    writes: Writes = []


class Check(BaseStep):
    """Fails the run with the message unless `that` is true."""

    kind: Literal["check"]
    that: Expression
    message: Template


class Branch(BaseStep):
    """Runs `then` if `when` is true, else `otherwise`."""

    kind: Literal["branch"]
    when: Expression
    then: "list[Step]"
    otherwise: "list[Step]" = []


class Loop(BaseStep):
    """Repeats for each `item` of `over`, or until `until` holds after a round. Needing over `max` rounds fails."""

    kind: Literal["loop"]
    steps: "list[Step]" = Field(min_length=1)
    max: int = Field(ge=1, le=MAX_ROUNDS)
    over: Expression | None = None
    item: Name = "item"
    until: Expression | None = None


class Ask(BaseStep):
    """A question that only a person can answer: yes or no, unless a schema is given."""

    kind: Literal["ask"]
    question: Template
    into: Name
    shape: Shape = Field(default=Shape(type="boolean"), alias="schema")
    approves: list[Label] = Field(default=[], description="Ids of steps that fail without a yes.")
    unless: Expression | None = Field(default=None, description="If true, counts as a yes, unasked.")


class Call(BaseStep):
    """Runs another skill, which cannot call a third. `into` gets the dict of its outputs."""

    kind: Literal["call"]
    skill: Name
    inputs: dict[Name, Expression] = {}
    into: Name
    writes: Writes = []


class Return(BaseStep):
    """Ends the run with every declared output."""

    kind: Literal["return"]
    outputs: dict[Name, Expression] = {}
    summary: Template
    early: bool = Field(default=False, description="There was nothing to do: no deliverables are owed.")


Step = Annotated[Code | Slot | Agent | Check | Branch | Loop | Ask | Call | Return, Field(discriminator="kind")]
Branch.model_rebuild()
Loop.model_rebuild()


def walk(steps: Sequence[Step]) -> Iterator[Step]:
    """Every step, nested ones included, in the order written."""
    for step in steps:
        yield step
        if isinstance(step, Branch):
            yield from walk([*step.then, *step.otherwise])
        elif isinstance(step, Loop):
            yield from walk(step.steps)
