"""Tools that compile and run skills, and each compiled skill as a tool of its own."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

from keptwell.errors import InvalidInput, KeptwellError, Refused
from keptwell.mcp.caller import ask_person
from keptwell.mcp.tool import PLACE, Cwd, Loose, Tool, tool, working_in
from keptwell.memory import Memory
from keptwell.skills import library, replies
from keptwell.skills.records import REVIEW, Approval, Run

Inputs = Annotated[dict[str, Any] | None, "The skill's inputs; those left out are taken from the task"]


@tool(destructive=True, open_world=True)
def solve(memory: Memory, task: str, inputs: Inputs = None, cwd: Cwd = None) -> str:
    """Do a repeatable task with a compiled skill. HIT runs one. PARTIAL and MISS run nothing unless a model compiles
    one; they offer a skill, or ask you to write it."""
    memory = working_in(memory, cwd)
    solved = memory.skills.solve(task, inputs)
    head = replies.route_reply(solved, task)
    if solved.run:
        return run_reply(memory, solved.run, f"{head}\n")
    if solved.approvals and solved.signature:
        return run_skill(memory, solved.signature, task, inputs, f"{head}\n")
    return head


@tool(cwd=True)
def learn_skill(
    memory: Memory,
    task: Annotated[str, "The task in words, or the text or path of a SKILL.md"],
    signature: Annotated[str | None, "A skill to relearn, with `task` as the hint"] = None,
    everywhere: Annotated[bool, "For every project, not only this one"] = False,
) -> str:
    """Compile a reusable skill, without running it. Only for a procedure that will be repeated."""
    if signature:
        return replies.compiled_reply(memory.skills.relearn(signature, task))
    if path := _skill_file(memory.context.cwd, task.strip()):
        return replies.compiled_reply(memory.skills.compile(path, everywhere=everywhere))
    return replies.compiled_reply(memory.skills.learn(task, everywhere=everywhere))


@tool()
def submit_skill(
    memory: Memory,
    draft: str,
    ir: Annotated[Loose | None, "The procedure, as JSON; leave it out to see the draft's brief again"] = None,
) -> str:
    """Finish a draft from solve or learn_skill. Returns what to correct, or makes the skill a tool."""
    return replies.compiled_reply(memory.skills.submit(draft, cast(Any, ir)))


@tool(destructive=True, open_world=True)
def use_skill(memory: Memory, signature: str, task: str = "", inputs: Inputs = None, cwd: Cwd = None) -> str:
    """Run a compiled skill by its signature."""
    return run_skill(working_in(memory, cwd), signature, task, inputs)


@tool(destructive=True, open_world=True)
def resume_skill(
    memory: Memory,
    run: Annotated[str, "As the reply gave it"],
    value: Annotated[Loose | None, "Your answer, as JSON; leave it out to see where the run is"] = None,
) -> str:
    """Answer a paused skill run, so that it goes on."""
    skills = memory.skills
    if value is not None and run.endswith(f".{REVIEW}"):
        reviewed = skills.resume(run, value)
        relearnt = skills.follow_up(reviewed) if reviewed.graded_by == "self" else None
        score = "" if reviewed.score is None else f" Score: {replies.score_text(reviewed.score, reviewed.graded_by)}."
        return f"Noted.{score}" + (f"\n{replies.compiled_reply(relearnt)}" if relearnt else "")
    if value is not None:
        return run_reply(memory, skills.resume(run, value))
    found = skills.run(run)
    if approval := found.approval:
        if (answer := put_to_person(approval)) is None:
            raise Refused(replies.approval_reply(approval))
        found = skills.approve(approval.name, answer) or found
    return run_reply(memory, found)


def _skill_file(cwd: Path, task: str) -> Path | None:
    """An agent may name a SKILL.md anywhere, but no other file: this is no way to read one."""
    try:
        path = (cwd / Path(task).expanduser()).resolve()
        file = (path / "SKILL.md").resolve() if path.is_dir() else path
        if file.name.lower() == "skill.md" and file.is_file():
            return file
    except (OSError, ValueError, RuntimeError):
        return None
    if task.endswith(".md") and len(task.split()) == 1:
        raise InvalidInput(f"{task} is not the path of a SKILL.md. Correct it, or pass the file's text.")
    return None


def skill_tools(memory: Memory) -> list[Tool]:
    """The skills that the tool policy allows. The policy and the gate are applied again at each call.

    This runs with every listing, so it goes around `memory.skills`, which would load the compiler and the sandbox.
    """
    return [
        Tool(
            name=skill.tool,
            description=skill.intent,
            parameters=skill.parameters["properties"] | {"cwd": PLACE["cwd"]},
            handler=partial(_call_skill, skill.signature),
            destructive=any(skill.capabilities[what] for what in ("write", "commands", "skills")),
            open_world=any(skill.capabilities[what] for what in ("commands", "skills")),
        )
        for skill in library.describe(memory.context, library.entries(memory.context))
        if skill.gate != "denied"
    ]


def _call_skill(signature: str, memory: Memory, /, task: str = "", cwd: str | None = None, **inputs: Any) -> str:
    return run_skill(working_in(memory, cwd), signature, task, inputs)


def run_skill(memory: Memory, signature: str, task: str, inputs: Mapping[str, Any] | None, head: str = "") -> str:
    """Pass the skill gate, by asking the person if the client can, and run."""
    for approval in memory.skills.pending(signature):
        answer = put_to_person(approval)
        if answer is False:
            raise Refused(f"{head}Not run: the user did not approve the skill {approval.signature}.")
        if answer is None:
            raise Refused(head + replies.approval_reply(approval))
        memory.skills.approve(approval.name, digest=approval.digest)
    return run_reply(memory, memory.skills.use(signature, task, inputs), head)


def put_to_person(approval: Approval) -> Any:
    """None if the client cannot ask, or if the person gave no answer."""
    field = {name: each for name, each in approval.schema.items() if name not in ("format", "default")}
    title = "Yes" if field["type"] == "boolean" else "Answer"
    form = {"type": "object", "properties": {"answer": field | {"title": title}}, "required": ["answer"]}
    answer = (ask_person(approval.text, form) or {}).get("answer")
    return answer is True if field["type"] == "boolean" and answer is not None else answer


def run_reply(memory: Memory, run: Run, head: str = "") -> str:
    """A run that went wrong is an error of the call; one that a person declined is not."""
    settings = memory.settings
    review = settings.auto_eval and not (settings.small_model or settings.frontier_model)
    text = head + replies.run_reply(run, review=review)
    if run.status in ("failed", "abandoned"):
        raise KeptwellError(text)
    return text
