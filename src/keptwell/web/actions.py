"""Every form posts to one address, which runs the action that it names and goes back.

Here are the actions on capture, sessions, sync, jobs, sources and skills. `memory_actions.py` has those on memories.
"""

import json
import re
import secrets
import unicodedata
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from starlette.responses import RedirectResponse, Response

from keptwell.errors import InvalidInput, KeptwellError, StoreError
from keptwell.text.clean import counted, shorten
from keptwell.web import memory_actions
from keptwell.web.visit import DONE, Notice, Visit

_NUMBER = re.compile(r"[-+]?(?:(?:[1-9]\d{0,2}([, _'’])\d{3}(?:\1\d{3})*|\d{1,30})(?:\.\d+)?|\.\d+)", re.ASCII)
_TRUTHS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
_RUN_STATES = {"paused": "is waiting again", "declined": "was declined", "abandoned": "has ended"}


def act(visit: Visit) -> Response:
    try:
        if (action := ACTIONS.get(visit.form.get("action", ""))) is None:
            raise InvalidInput("There is no such action. Reload the page and try again.")
        notice = action(visit)
    except KeptwellError as error:
        notice = Notice(str(error), failed=True, unsaved=visit.form.get("text", ""))
    back = visit.form.get("back", "")
    notice.back = back if back.startswith(f"{visit.root}/") and urlsplit(back).query else visit.url("/")
    visit.outcomes.add(notice)
    return RedirectResponse(f"{notice.destination or notice.back}&{DONE}={notice.key}", 303)


def undo(visit: Visit) -> Notice:
    earlier = visit.outcomes.take(visit.form.get("outcome", ""))
    if earlier is None:
        raise InvalidInput("That can no longer be undone from here. Each memory's own page can restore it.")
    steps, refusals = list(earlier.undo), []
    while steps:
        try:
            steps[-1]()
        except StoreError as error:  # what is left can be tried again
            return Notice(str(error), steps, failed=True, destination=earlier.back)
        except KeptwellError as error:
            refusals.append(str(error))
        steps.pop()
    message = f"Not all of it could be undone. {refusals[0]}" if refusals else "Undone."
    return Notice(message, failed=bool(refusals), destination=earlier.back)


def set_paused(paused: bool, visit: Visit) -> Notice:
    memory, everywhere = visit.memory, "everywhere" in visit.form
    do, undo = (memory.pause, memory.unpause)[:: 1 if paused else -1]
    before = memory.status(brief=True)
    # Resuming everywhere also ends the pauses of single projects, which no Undo must do or would bring back.
    can_undo = not (everywhere and (before.paused == "this project" or before.paused_elsewhere))
    if not do(everywhere=everywhere):
        return Notice("Nothing was changed.")
    place = "every project" if everywhere else memory.project.name
    message = f"Capture is paused in {place}." if paused else f"Capture goes on in {place}."
    return Notice(message, [partial(undo, everywhere=everywhere)] * can_undo)


def forget_session(visit: Visit) -> Notice:
    session = visit.form.get("session", "")
    hidden = counted(len(visit.memory.forget_session(session).erased), "memory")
    message = f"Forgot {hidden} of this session. No more of it will be captured."
    return Notice(message, [partial(visit.memory.restore_session, session)])


def restore_session(visit: Visit) -> Notice:
    session = visit.form.get("session", "")
    if not (restored := visit.memory.restore_session(session)):
        return Notice("Nothing was changed. What was forgotten one by one is restored from Memories, under Forgotten.")
    return Notice(f"Restored {counted(len(restored), 'memory')}.", [partial(visit.memory.forget_session, session)])


def preview_tidy(visit: Visit) -> Notice:
    visit.outcomes.previews[visit.memory.workspace] = secrets.token_hex(6), visit.memory.capture.plan_tidy()
    return Notice("This is a preview. Nothing has been changed.", destination=visit.url("/review/tidy"))


def tidy(visit: Visit) -> Notice:
    previews, workspace = visit.outcomes.previews, visit.memory.workspace
    name, plan = previews.get(workspace, (None, None))
    if plan is None or name != visit.form.get("preview"):
        raise InvalidInput("That preview is out of date, so nothing was changed. Preview again.")
    visit.memory.capture.tidy(plan)
    previews.pop(workspace, None)
    facts, conflicts = counted(len(plan.set_aside), "fact"), counted(len(plan.dismissed), "conflict")
    return Notice(f"Set aside {facts} and dismissed {conflicts}.", destination=visit.url("/review/tidy"))


def untidy(visit: Visit) -> Notice:
    undone = visit.memory.capture.untidy()
    return Notice(f"Put back {counted(undone.facts, 'fact')} and {counted(undone.conflicts, 'conflict')}.")


def sync_now(visit: Visit) -> Notice:
    state = visit.memory.sync.run(wait=10)
    message = f"Synced: {state.sent:,} sent, {state.received:,} received."
    return Notice(" ".join([message, *state.problems]), failed=bool(state.problems))


def retry_jobs(visit: Visit) -> Notice:
    return Notice(f"Queued {counted(visit.memory.retry_jobs(), 'job')} again.")


def remove_source(visit: Visit) -> Notice:
    document = visit.memory.sources.remove(visit.form.get("source", ""))
    return Notice(f"Removed {document.name}.", destination=visit.url("/sources"))


def ingest_again(visit: Visit) -> Notice:
    """Only a file that was removed, so that no form can name another."""
    memory, name = visit.memory, visit.form.get("name", "")
    if name not in memory.sources.removed():
        raise InvalidInput(f"{name[:200]} is not among this project's removed sources.")
    memory.ingest(Path(memory.project.folder or "", name))
    return Notice(f"Ingested {name} again.")


def approve_skill(visit: Visit) -> Notice:
    """The digest is that of the version on the page, so a skill that changed meanwhile is refused."""
    skills, name = visit.memory.skills, visit.form.get("name", "")
    skills.approve(skills.get(name).signature, digest=visit.form.get("digest", ""))
    return Notice(f"Approved {name}.", [partial(skills.approve, name, False)])


def withdraw_approval(visit: Visit) -> Notice:
    skill = visit.memory.skills.get(visit.form.get("name", ""))
    approve = partial(visit.memory.skills.approve, skill.signature)
    approve(False)
    undo = partial(approve, digest=skill.digest)
    return Notice(f"Withdrew the approval of {skill.signature}.", [undo] if skill.gate == "approved" else [])


def answer_run(visit: Visit) -> Notice:
    ticket = visit.form.get("name", "")
    question = visit.memory.skills.run(ticket).question  # a signature is no ticket, and must not be approved unseen
    if question is None:
        raise InvalidInput("That run no longer waits for an answer.")
    run = visit.memory.skills.approve(ticket, read_answer(visit.form, question.schema))
    assert run
    state = _RUN_STATES.get(run.status, run.status)
    return Notice(f"Answered. The run {state}. {run.summary}".strip(), failed=run.status in ("failed", "abandoned"))


def read_answer(form: Mapping[str, str], schema: Mapping[str, Any]) -> Any:
    """A button sends `value`, as JSON. What is typed is in `text`, or for an object in one field for each part."""
    if "value" in form:
        return _json(form["value"])
    if "text" in form:
        return _read(form["text"], schema)
    parts = {name: (form.get(f"part:{name}", ""), shape) for name, shape in schema.get("properties", {}).items()}
    return {name: _read(text, shape) for name, (text, shape) in parts.items() if text.strip()}


def _read(text: str, schema: Mapping[str, Any]) -> Any:
    kind, typed = schema.get("type"), text.strip()
    if kind == "string":
        return text
    if kind in ("number", "integer"):
        return _number(typed, whole=kind == "integer")
    if kind == "boolean":
        if typed.lower() not in _TRUTHS:
            raise InvalidInput(f"“{shorten(typed, 40)}” is neither yes nor no. Answer with one of them.")
        return _TRUTHS[typed.lower()]
    if kind == "array" and not typed.startswith("["):
        return [_read(line.strip(), schema.get("items", {})) for line in typed.splitlines() if line.strip()]
    if kind in ("array", "object"):
        return _json(typed)
    try:  # any value will do
        return _json(typed)
    except InvalidInput:
        return _number(typed, whole=False) if _NUMBER.fullmatch(typed) else text


def _number(text: str, *, whole: bool) -> int | float:
    plain = unicodedata.normalize("NFKC", text).replace("−", "-")
    if not _NUMBER.fullmatch(plain) or len(plain) > 60:
        raise InvalidInput(f"“{shorten(text, 40)}” cannot be read as a number. Write it like 1500, 1,500 or 2.5.")
    digits = re.sub(r"[^\d.+-]", "", plain)
    if "." not in digits:
        return int(digits)
    if whole:
        raise InvalidInput(f"This question needs a whole number, and “{text}” has a decimal point.")
    return float(digits)


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InvalidInput('That answer cannot be read. Write it like {"name": "value"} or [1, 2].') from None


ACTIONS: dict[str, Callable[[Visit], Notice]] = {
    **memory_actions.ACTIONS,
    "undo": undo,
    "pause": partial(set_paused, True),
    "unpause": partial(set_paused, False),
    "forget-session": forget_session,
    "restore-session": restore_session,
    "preview-tidy": preview_tidy,
    "tidy": tidy,
    "untidy": untidy,
    "sync": sync_now,
    "ingest-again": ingest_again,
    "retry-jobs": retry_jobs,
    "remove-source": remove_source,
    "approve": approve_skill,
    "withdraw": withdraw_approval,
    "answer": answer_run,
}
