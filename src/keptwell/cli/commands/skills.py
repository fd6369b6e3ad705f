"""Commands that compile, run and list skills, and put their questions to the person at the terminal."""

import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keptwell.cli.commands import Commands, OpenMemory, pairs
from keptwell.cli.terminal import note, show
from keptwell.errors import InvalidInput, KeptwellError, Refused
from keptwell.skills import replies
from keptwell.skills.records import REVIEW, Approval, Compiled, Evaluation, Run, Skill, Solved
from keptwell.skills.replies import score_text
from keptwell.skills.standalone.shapes import from_typed, misfits
from keptwell.text.clean import clean, shorten
from keptwell.text.decoding import NotText, decode
from keptwell.text.times import day

if TYPE_CHECKING:
    from keptwell import Skills

app = Commands("Skills")
tools = app.group("tools", "List tools that agents see.")
SCOPES = {"repository": "in the repository", "project": "this project only", "global": "every project"}
EMPTY = "There are no skills yet in this project. Make one with `keptwell compile SKILL.md`."
Signature = Annotated[str, typer.Argument(help="As `keptwell library` lists it.")]
InputPairs = Annotated[list[str] | None, typer.Option("--input", "-i", metavar="NAME=VALUE", help="May be repeated.")]
IrFile = Annotated[Path | None, typer.Option("--ir", help="A JSON file with the IR, so that no model is needed.")]
UNFINISHED = 3
EXIT_CODES = {"succeeded": 0, "failed": 1, "abandoned": 1, "running": UNFINISHED, "paused": UNFINISHED, "declined": 4}
"""So that a script can tell how a run went."""


@app.add("compile")
def compile_skill(
    memory: OpenMemory,
    source: Annotated[str, typer.Argument(help="A SKILL.md, its folder, or the id of a draft.")],
    ir: IrFile = None,
    everywhere: Annotated[bool, typer.Option("--global", help="For every project, not only this one.")] = False,
) -> int:
    """Compile a SKILL.md into a skill whose steps and checks are enforced by code."""
    skills, text = memory.skills, read_ir(ir)
    is_draft = source.startswith("draft-") and not Path(source).exists()
    compiled = skills.submit(source, text) if is_draft else skills.compile(source, text, everywhere=everywhere)
    show(compiled, compiled.brief if is_draft and ir is None else compiled_lines(compiled))
    return bool(compiled.diagnostics)


@app.add()
def relearn(
    memory: OpenMemory,
    signature: Signature,
    hint: Annotated[str, typer.Argument(help="What to do better.")] = "",
    ir: IrFile = None,
) -> int:
    """Write a skill afresh. The new version takes over only if it scores no worse."""
    compiled = memory.skills.relearn(signature, hint, read_ir(ir))
    show(compiled, compiled_lines(compiled))
    return bool(compiled.diagnostics)


@app.add("eval")
def evaluate(
    memory: OpenMemory,
    signature: Signature,
    probe: Annotated[str, typer.Argument(help="A task to run, in a copy of this folder.")] = "",
    inputs: InputPairs = None,
) -> int:
    """Test a skill's examples, then judge the files that it produces."""
    if probe or inputs:
        pass_gate(memory.skills, signature)
    result = memory.skills.evaluate(signature, probe, pairs(inputs))
    if result.run:
        run = attend(memory.skills, result.run)
        result = replace(result, run=run, score=run.score, graded_by=run.graded_by, verdict=run.verdict)
    poor = result.score is not None and result.score < memory.settings.eval_threshold
    show(result, _evaluation_lines(result))
    return poor or (EXIT_CODES[result.run.status] if result.run else 0)


@app.add(json=False)
def eject(
    memory: OpenMemory,
    signature: Signature,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="SIGNATURE.py if omitted; - prints it.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a skill as one Python script that runs without Keptwell."""
    script = memory.skills.eject(signature)
    path = output or Path(f"{signature}.py")
    if str(path) == "-":
        print(script, end="")
        return
    try:
        with path.open("w" if force else "x", encoding="utf-8", newline="\n") as file:
            file.write(script)
    except OSError as error:
        remedy = "Pass --force to replace it" if isinstance(error, FileExistsError) else "Choose another --output"
        raise InvalidInput(f"Cannot write {path}: {error.strerror}. {remedy}.") from error
    print(f"Wrote {path}. It is not sandboxed. Try: python {path} --help")


def _evaluation_lines(result: Evaluation) -> Iterator[str]:
    outcome = "fails" if result.failures else f"its examples ({result.examples}) pass"
    yield f"{result.signature} version {result.version}: {outcome}."
    yield from (f"  {failure}" for failure in result.failures)
    if result.run:
        yield from run_lines(result.run)
    elif result.score is not None:
        yield f"Score: {score_text(result.score, result.graded_by)}. {result.verdict}"
    if result.run and result.run.status == "succeeded" and result.score is None:
        yield f"""No model has judged it. To grade it: keptwell resume {result.run.id}.{REVIEW} '{{"score": 1}}'"""


@app.add()
def solve(
    memory: OpenMemory,
    task: Annotated[str, typer.Argument(help="What to do, in words.")] = "",
    inputs: InputPairs = None,
    skill: Annotated[str | None, typer.Option(help="Use this skill, without routing.")] = None,
) -> int:
    """Do a task with the skill that serves it, extending or compiling one if need be. A question runs nothing."""
    skills, given = memory.skills, pairs(inputs)
    solved = Solved(route="HIT", signature=skill) if skill else skills.solve(task, given)
    if solved.signature and (skill or solved.approvals):
        pass_gate(skills, solved.signature)
        solved = replace(solved, approvals=[], run=skills.use(solved.signature, task, given))
    run = solved.run and attend(skills, solved.run)
    show(replace(solved, run=run), _solved_lines(solved, run, task))
    return EXIT_CODES[run.status] if run else UNFINISHED


@app.add()
def resume(
    memory: OpenMemory,
    ticket: Annotated[str, typer.Argument(help="As the paused run printed it.")],
    value: Annotated[str | None, typer.Argument(help="The answer, as JSON; omit it to see the question.")] = None,
) -> int:
    """Fill the slot that a run is paused at."""
    skills = memory.skills
    run = attend(skills, skills.run(ticket) if value is None else skills.resume(ticket, value))
    show(run, run_lines(run))
    return EXIT_CODES[run.status]


@app.add()
def approve(
    memory: OpenMemory,
    name: Annotated[str | None, typer.Argument(help="A skill, or a paused run; omit it to list what waits.")] = None,
    yes: Annotated[bool | None, typer.Option("--yes/--no", "-y", help="Answer unasked; --no also withdraws.")] = None,
    answer: Annotated[str | None, typer.Option(help="For a question that is not yes or no.")] = None,
) -> None:
    """Allow a skill to run its programs, or answer a question that a run has for you."""
    skills = memory.skills
    if name is None:
        waiting = skills.pending()
        show(waiting, [f"{each.name}\n{each.text}\n" for each in waiting] or "Nothing waits for you.")
    elif name.startswith("run-"):
        if (approval := skills.run(name).approval) is None:
            raise Refused(f"{name} has no question for you. See `keptwell resume {name}`.")
        # An answer given unasked must not land on a later question than the one that was meant.
        ticket = approval.name if yes is None and answer is None else name
        run = attend(skills, skills.approve(ticket, _answer(approval, yes, answer)) or skills.run(name))
        show(run, run_lines(run))
    else:
        if yes is False:
            skills.approve(name, False)
        else:
            for approval in skills.pending(name):
                skills.approve(approval.name, _answer(approval, yes, None), digest=approval.digest)
        skill = skills.get(name)
        show(skill, f"{name}: {'needs no approval' if skill.gate == 'open' else skill.gate}.")


@app.add(json=False)
def chat(memory: OpenMemory) -> None:
    """Talk to the configured model, which has your memory and your skills."""
    conversation = memory.using(agent="keptwell-chat").skills.chat(_ask_at_terminal)
    for line in _typed_lines():
        try:
            print(clean(conversation.say(line)), flush=True)
        except KeptwellError as error:
            note(f"keptwell: {error}")


def _answer(approval: Approval, yes: bool | None, text: str | None) -> Any:
    if yes is None and text is None:
        if (answer := ask(approval.text, approval.schema)) is None:
            raise Refused("There was no answer, so nothing has changed. Pass --yes or --no to answer unasked.")
        return answer
    note(approval.text)
    return yes if text is None else from_typed(text, approval.schema)


def _ask_at_terminal(approval: Approval) -> Any:
    """Only at a terminal: a pipe is not a person."""
    return ask(approval.text, approval.schema) if sys.stdin.isatty() else None


def _typed_lines() -> Iterator[str]:
    if sys.stdin.isatty():
        note("Type /exit to leave.")
    with suppress(EOFError):
        while (line := input("> " if sys.stdin.isatty() else "").strip()) not in ("/exit", "/quit", "exit", "quit"):
            if line:
                yield line


def _solved_lines(solved: Solved, run: Run | None, task: str) -> Iterator[str]:
    yield f"{solved.route}: {solved.signature or 'no skill serves this kind of task'}"
    if solved.reason and run is None:
        yield f"Nothing was run: {solved.reason}."
    if solved.route == "PARTIAL" and run is None:
        options = (f"--input={name}={v if isinstance(v, str) else json.dumps(v)}" for name, v in solved.inputs.items())
        command = ["keptwell", "solve", *([task] if solved.compiled else []), "--skill", str(solved.signature)]
        yield f"The skill says: {solved.intent}"
        yield f"To do all of that: {shlex.join([*command, *options])}"
    if solved.compiled:
        yield from compiled_lines(solved.compiled)
    if run:
        yield from run_lines(run)


@app.add()
def library(
    memory: OpenMemory,
    signature: Annotated[str | None, typer.Argument(help="Show this skill's steps and runs.")] = None,
) -> None:
    """List the compiled skills, with their run statistics."""
    skills = memory.skills
    if signature is None:
        listed = skills.library()
        show(listed, [_summary(each) for each in listed] or EMPTY)
        note(*skills.problems())
        return
    skill, runs = skills.get(signature), skills.runs(signature, 10)
    whole = {"skill": skill, "versions": skills.versions(signature), "runs": runs}
    show(whole, _details(skill, skills.outline(signature), runs))


@tools.add("skills")
def skills_as_tools(memory: OpenMemory) -> None:
    """List the name that each skill answers to, and its gate."""
    listed = memory.skills.library()
    width = max((len(each.tool) for each in listed), default=0)
    show(listed, [f"{each.tool:{width}}  {each.gate:14}  {shorten(each.intent, 100)}" for each in listed] or EMPTY)


def _summary(skill: Skill) -> str:
    declined = f", {skill.declined} declined" if skill.declined else ""
    ended = f"{skill.successes} succeeded, {skill.failures} failed{declined}"
    facts = [f"version {skill.version}", f"runs {skill.runs} ({ended})", SCOPES[skill.scope]]
    if skill.score is not None:
        grader = " (self-graded)" if skill.self_graded else ""
        facts.append(f"score {skill.score:.2f}{grader}")
    if skill.last_run:
        facts.append(f"last run {day(skill.last_run)}")
    if skill.gate in ("denied", "needs approval"):
        facts.append(skill.gate)
    return f"{skill.signature}: {', '.join(facts)}\n  {skill.intent}"


def _details(skill: Skill, outline: str, runs: Sequence[Run]) -> Iterator[str]:
    yield _summary(skill)
    yield from (clean(f"{what.capitalize()}: {'; '.join(each)}") for what, each in skill.capabilities.items() if each)
    yield from map(clean, skill.notes)
    yield outline
    if runs:
        yield "Runs:"
    yield from (f"  {run.id} {day(run.started_at)} {run.status} {shorten(run.summary, 80)}" for run in runs)


def read_ir(path: Path | None) -> str | None:
    try:
        return None if path is None else decode(path.read_bytes())
    except (OSError, ValueError, NotText) as error:
        raise InvalidInput(f"Cannot read the IR in {path}: {error}. Give a JSON file.") from error


def ask(question: str, schema: dict[str, Any]) -> Any:
    """Ask until the answer fits. None for an empty line, or at the end of the input."""
    hint = {"boolean": "y or n", "string": "Answer"}.get(schema["type"], f"JSON that fits {json.dumps(schema)}")
    note(question)
    while True:
        typer.echo(f"{hint}: ", err=True, nl=False)
        if not (text := sys.stdin.readline().strip()):
            return None
        answer = from_typed(text, schema)
        if not (problem := next(misfits(answer, schema), None)):
            return answer
        note(f"That does not fit: {problem}.")


def pass_gate(skills: "Skills", signature: str) -> None:
    for approval in skills.pending(signature):
        if _ask_at_terminal(approval) is not True:
            raise Refused(f"The skill {approval.name} needs your approval. Run `keptwell approve {approval.name}`.")
        skills.approve(approval.name, digest=approval.digest)


def attend(skills: "Skills", run: Run) -> Run:
    """At a terminal, the person answers each pause, slots included."""
    while run.question and sys.stdin.isatty():
        if (answer := ask(f"{run.question.prompt}\n{run.origin}", run.question.schema)) is None:
            break
        answered = skills.approve if run.approval else skills.resume
        run = answered(run.question.ticket, answer) or run
    return run


def run_lines(run: Run) -> Iterator[str]:
    if run.question is None:
        yield replies.result_text(run)
        return
    yield f"{run.signature} is paused at {run.question.step}.\n\n{run.question.prompt}\n{run.origin}\n"
    if run.approval:
        yield f"Answer with: keptwell approve {run.question.ticket}"
    else:
        yield f"Answer with: keptwell resume {run.question.ticket} VALUE"
        yield f"The value must fit {json.dumps(run.question.schema)}"


def compiled_lines(compiled: Compiled) -> Iterator[str]:
    yield from (f"Warning: {warning}" for warning in compiled.warnings)
    if skill := compiled.skill:
        yield f"Compiled {skill.signature}, version {skill.version}. Agents see it as the tool {skill.tool}."
        yield from skill.notes
        if skill.gate == "needs approval":
            yield f"It needs your approval before it runs: keptwell approve {skill.signature}"
        return
    if compiled.diagnostics:
        yield "Not compiled; the library is unchanged."
        yield from (f"  {each}" for each in compiled.diagnostics)
    yield f"Saved as {compiled.draft}. To finish it, do one of these:"
    yield f'  ask your coding agent to call submit_skill(draft="{compiled.draft}"), from the `skills` tools'
    yield f"  write the IR that `keptwell compile {compiled.draft}` describes, and add --ir FILE to that command"
    if not compiled.diagnostics and not compiled.warnings:
        yield "  set frontier_model with `keptwell config`, and run this again"
