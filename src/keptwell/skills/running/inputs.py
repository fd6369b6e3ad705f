"""Find a run's inputs: those given, then those that the task states, then a model's or the caller's reading."""

from collections.abc import Mapping
from typing import Any

from keptwell.errors import InvalidInput, ModelError
from keptwell.models.language import LanguageModel
from keptwell.skills.ir.procedure import Procedure
from keptwell.skills.ir.shape import object_schema
from keptwell.skills.routing.known import Known
from keptwell.skills.routing.values import MAX_READ, TARGET_NAMES, TaskReading
from keptwell.skills.running.host import Host
from keptwell.skills.running.journal import Pause
from keptwell.skills.standalone.shapes import from_text, misfits
from keptwell.skills.standalone.stop import Stop

INSTRUCTIONS = "Take the inputs of a procedure from the task. Leave out an optional input that the task does not set."


def checked_inputs(procedure: Procedure, given: Mapping[str, Any] | None, task: str) -> dict[str, Any]:
    """Values may come as text. With a task, some may be missing still."""
    if not isinstance(given or {}, Mapping):
        raise InvalidInput('The inputs must be an object, such as {"path": "data.csv"}.')
    schema = object_schema(procedure.inputs)
    fields = schema["properties"]
    inputs = {
        name: from_text(value, fields.get(name, {"type": "string"}))
        for name, value in (given or {}).items()
        if value is not None
    }
    if problems := list(misfits(inputs, schema | ({"required": []} if task else {}), "inputs")):
        raise InvalidInput(f"The skill {procedure.signature} was not run: {'; '.join(problems)}.")
    return inputs


def complete_inputs(host: Host, inputs: dict[str, Any], task: str, model: LanguageModel | None, scored: bool) -> None:
    """Add to `inputs` what the task says. Raises `Pause` if the caller has to read it.

    An input keeps its default only if nothing in the task could be meant for it. If routing has `scored` the
    task, a word that the skill lacks is known to be no value.
    """
    procedure, from_task_alone = host.procedure, bool(task and not inputs)
    stated = TaskReading(task, Known(procedure))
    missing = {name for name, value in stated.values.items() if _is_missing_file(host, name, value)}
    inputs |= {name: value for name, value in stated.values.items() if name not in {*inputs, *missing}}
    unset = {name: shape for name, shape in procedure.inputs.items() if name not in inputs}
    needed = [name for name, shape in unset.items() if shape.default is None or name in stated.doubtful | missing]
    says_more = model or stated.unread or len(task) > MAX_READ or (not scored and stated.may_set(unset.values()))
    if not needed and not (unset and from_task_alone and says_more):
        return
    prompt = f"The procedure: {procedure.intent}\nThe task: {task}\nGive the procedure's inputs for this task."
    schema = object_schema(unset) | {"required": needed}
    if model is None:
        raise Pause("inputs", "inputs", prompt, schema)
    try:
        inputs |= model.ask_json(INSTRUCTIONS, prompt, schema)
    except ModelError as error:
        raise Pause("inputs", "inputs", f"{prompt}\n\n(This comes to you because: {error})", schema) from None


def _is_missing_file(host: Host, name: str, value: Any) -> bool:
    """A task may name a file loosely, as `export.csv` for `data/export.csv`. An output need not exist."""
    shape = host.procedure.inputs[name]
    if shape.format != "path" or value == shape.default or set(name.split("_")) & TARGET_NAMES:
        return False
    try:
        return not host.folder.locate(value).exists()
    except (Stop, OSError, ValueError):
        return True
