"""Results as text for an agent. Each ends with the call that takes the work further."""

import json
from typing import Any

from keptwell.skills.records import REVIEW, Approval, Compiled, Question, Run, Solved
from keptwell.text.clean import shorten
from keptwell.text.times import day

MAX_OUTPUTS_SHOWN = 20_000
MOST_LISTED = 40


def compiled_reply(compiled: Compiled) -> str:
    lines = [f"Warning: {warning}" for warning in compiled.warnings]
    if skill := compiled.skill:
        lines += [f"Compiled {skill.signature}, version {skill.version}: all gates passed.", *skill.notes]
        follow = {
            "denied": "The tool policy denies it, so it cannot run.",
            "needs approval": f"A person must approve it, at first use or with `keptwell approve {skill.signature}`.",
        }
        call = f'Run it as the tool {skill.tool}, or with use_skill(signature="{skill.signature}", task=...).'
        return "\n".join([*lines, *([] if skill.gate == "denied" else [call]), follow.get(skill.gate, "")]).strip()
    if compiled.diagnostics:
        lines += ["Not compiled; the library is unchanged.", *(f"- {each}" for each in compiled.diagnostics)]
    verb = "Correct the IR, and send all of it" if compiled.diagnostics else "You are the author. Send the IR"
    lines.append(f'{verb} with submit_skill(draft="{compiled.draft}", ir=...).')
    return "\n".join([*lines, "", compiled.brief]).strip()


def route_reply(solved: Solved, task: str) -> str:
    """How the task was routed, and what came of any compile."""
    signature, compiled = solved.signature, solved.compiled
    if solved.route == "HIT":
        return f"HIT: {signature}."
    if compiled and (skill := compiled.skill):
        notes = [*compiled.warnings, *skill.notes]
        return "\n".join([f"{solved.route}: compiled {skill.signature}, version {skill.version}.", *notes])
    why = f"Nothing was run: {solved.reason}." if solved.reason else "Nothing was run."
    if solved.route == "MISS":
        head = "MISS: no skill serves this kind of task. "
        head += "If it will not come up again, just do it yourself." if compiled else f"{why} Deal with it yourself."
    else:
        # A task that a skill did is a HIT from then on, which one that orders no whole job must never become.
        arguments = {"signature": signature, "task": shorten(task, 500) if compiled else "", "inputs": solved.inputs}
        call = ", ".join(f"{name}={_json(value)}" for name, value in arguments.items() if value)
        head = (
            f"PARTIAL: the nearest skill is {signature}: {solved.intent}\n{why}\n"
            f"If the user wants all of that done now, call use_skill({call})."
        )
        head += " If the task is of another kind, call learn_skill. Otherwise extend it." if compiled else ""
    return f"{head}\n{compiled_reply(compiled)}" if compiled else head


def approval_reply(approval: Approval) -> str:
    return (
        f"This needs an answer from a person, which you cannot give:\n{approval.text}\n"
        f"Ask the user to run `keptwell approve {approval.name}`, then call again."
    )


def run_reply(run: Run, review: bool = False) -> str:
    """With `review`, the agent is asked to grade the run, as no model will."""
    if run.question:
        return _question_reply(run, run.question)
    offer = run.status == "succeeded" and run.score is None
    return result_text(run) + (f"\n{_review_offer(run, review)}" if offer else "")


def result_text(run: Run) -> str:
    """For a person too: it names no tool."""
    if run.status == "running":
        return f"The run {run.id} of {run.signature} has not ended. If its process died, it will not be retried."
    trace = "in a copy that was thrown away" if run.probe else f"attempt [{run.attempt}]"
    lines = [f"{run.signature} {run.status}: {run.summary}", f"Run {run.id}, {trace}, {day(run.started_at)}."]
    if run.outputs:
        outputs = _json(run.outputs)
        lines.append(f"Outputs: {outputs[:MAX_OUTPUTS_SHOWN]}{' (cut off)' * (len(outputs) > MAX_OUTPUTS_SHOWN)}")
    done = (("Steps", list(dict.fromkeys(run.steps))), ("Wrote", run.files), ("Ran", run.commands))
    lines += [f"{label}: {_listed(items)}" for label, items in done if items]
    lines += [f"{path}:\n{text}" for path, text in run.produced.items()]
    if run.status != "succeeded" and not run.probe and (run.files or run.commands):
        lines.append("Those effects stand. Look at them before you run it again.")
    if run.score is not None:
        lines.append(f"Score: {score_text(run.score, run.graded_by)}. {run.verdict}".strip())
    return "\n".join(lines)


def _listed(items: list[str]) -> str:
    more = f", and {len(items) - MOST_LISTED} more" if len(items) > MOST_LISTED else ""
    return ", ".join(shorten(item, 200) for item in items[:MOST_LISTED]) + more


def score_text(score: float, graded_by: str | None) -> str:
    how = {"self": "self-graded", "model": "judged by a model"}.get(graded_by or "", "by assertions")
    return f"{score:.2f} ({how})"


def _question_reply(run: Run, question: Question) -> str:
    head = f"{run.signature} is paused at {question.step}"
    if question.kind == "ask":
        return (
            f"{head}, with a question that only the user can answer:\n{question.prompt}\n{run.origin}\n"
            f'Call resume_skill(run="{question.ticket}") with no value: it asks them, or goes on once they have run '
            f"`keptwell approve {question.ticket}`."
        )
    return (
        f"{head}, and needs your answer.\n\n{question.prompt}\n\n"
        f'Call resume_skill(run="{question.ticket}", value=...) with a value that fits {_json(question.schema)}'
    )


def _review_offer(run: Run, graded: bool) -> str:
    call = f'resume_skill(run="{run.id}.{REVIEW}", value='
    if graded:
        return f'Look at what it produced, then grade it: {call}{{"score": 0 to 1, "reason": "...", "facts": []}}).'
    return f'If it showed something worth remembering: {call}{{"facts": ["..."]}}).'


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
