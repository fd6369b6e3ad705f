"""A whole procedure: its interface, capabilities, rules, steps and examples."""

import hashlib
import json
from typing import Any, Literal

from pydantic import Field

from keptwell.skills.ir.shape import Shape
from keptwell.skills.ir.steps import Expression, Label, Name, Part, Step, walk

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
