"""Find a run's inputs: those given, then a file that the task names, then a model's or the caller's reading."""

from collections.abc import Mapping
from typing import Any

from keptwell.errors import InvalidInput, ModelError
from keptwell.models.language import LanguageModel
from keptwell.skills.ir.procedure import Procedure
from keptwell.skills.ir.shape import object_schema
from keptwell.skills.particulars import particulars
from keptwell.skills.running.host import Host
from keptwell.skills.running.journal import Pause
from keptwell.skills.standalone.shapes import from_text, misfits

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


def complete_inputs(host: Host, inputs: dict[str, Any], task: str, model: LanguageModel | None) -> None:
    """Add to `inputs` what the task says. Raises `Pause` if the caller has to read it."""
    from_task_alone = bool(task and not inputs)
    inputs |= _named_file(host, inputs, task)
    unset = {name: shape for name, shape in host.procedure.inputs.items() if name not in inputs}
    required = any(shape.default is None for shape in unset.values())
    # Running on defaults would quietly ignore the "v1.2" of "notes since v1.2".
    unread = any(_is_unread(each, inputs, host) for each in particulars(task))
    if not required and not (unset and from_task_alone and (model or unread)):
        return
    prompt = f"The procedure: {host.procedure.intent}\nThe task: {task}\nGive the procedure's inputs for this task."
    schema = object_schema(unset)
    if model is None:
        raise Pause("inputs", "inputs", prompt, schema)
    try:
        inputs |= model.ask_json(INSTRUCTIONS, prompt, schema)
    except ModelError as error:
        raise Pause("inputs", "inputs", f"{prompt}\n\n(This comes to you because: {error})", schema) from None


def _named_file(host: Host, given: dict[str, Any], task: str) -> dict[str, Any]:
    """Only when there is no doubt: one input that needs a file, and one readable file named that is no output."""
    shapes = host.procedure.inputs
    wanted = [n for n, shape in shapes.items() if shape.format == "path" and shape.default is None and n not in given]
    named = {each for each in particulars(task) if not _is_output(each, host) and host.folder.readable(each)}
    return {wanted[0]: named.pop()} if len(wanted) == len(named) == 1 else {}


def _is_unread(particular: str, inputs: dict[str, Any], host: Host) -> bool:
    defaults = [str(shape.default) for shape in host.procedure.inputs.values()]
    return particular not in [*inputs.values(), *defaults] and not _is_output(particular, host)


def _is_output(particular: str, host: Host) -> bool:
    return particular in host.procedure.deliverables
