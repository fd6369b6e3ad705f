"""Each client's hook payloads, read into one shape, and the answers that each accepts."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from keptwell.capture.events import Call, Event, Interrupted, Message, Opened, Outcome, Steps, digest, message
from keptwell.capture.transcripts import claude, copilot, gemini, tools
from keptwell.capture.transcripts.parser import Row, folder_path, parse, prose, string
from keptwell.known_clients.paths import UserPaths
from keptwell.known_clients.table import BY_NAME, Kind
from keptwell.text.clean import clean, shorten


@dataclass(frozen=True, slots=True, kw_only=True)
class Hook:
    client: str
    name: str
    kind: Kind
    session: str
    cwd: str
    subagent: str = ""
    source: str = ""
    prompt: str = ""
    transcript: str = ""
    logged: bool = False
    """The client keeps a transcript of this conversation, which tells all that the payloads do."""
    compaction: str = ""
    """A name for the conversation's latest compaction, if only its transcript tells of it."""
    last_message: str = ""
    files: list[str] = field(default_factory=list)
    """Those that the agent is opening or editing."""
    events: list[Event] = field(default_factory=list)
    """What the payload itself tells of the conversation."""

    @property
    def failure(self) -> str:
        """The command that has just failed, with what it printed."""
        match self.events:
            case [Call(command=command), Outcome(failed=True, output=output)] if command:
                return f"{shorten(command, 300)}\n{output[-2000:]}"
        return ""

    @property
    def greets_the_user(self) -> bool:
        return self.kind == "start" and not self.subagent

    @property
    def wants_context(self) -> bool:
        return self.kind in ("start", "prompt") or bool(self.failure or self.files)


def read(payload: str, client: str | None, cwd: str | None, project_dir: str | None = None) -> Hook | None:
    """None if there is nothing to do. `cwd` is the hook process's own, `project_dir` its CLAUDE_PROJECT_DIR."""
    row = parse(payload) or Row()
    name, client = row.string("hook_event_name"), _client(row, client)
    if not (event := BY_NAME["claude-code" if client == "codex" else client].events.get(name)):
        return None
    kind, session = event.kind, shorten(clean(row.string("conversation_id", "session_id")), 150)
    if _is_no_news(row, client, kind):
        return None
    transcript = _transcript(row, client, session)
    logged = bool(transcript) or client in ("claude-code", "codex")
    actions = _actions(row) if kind in ("file", "tool") else []
    prompt = _prompt(row, client, session)
    said = [] if logged else _said(row, kind, session, prompt)
    return Hook(
        client=client,
        name=name,
        kind=kind,
        session=session,
        # The payload's folder follows the agent's `cd`, but the conversation stays in its project.
        cwd=(project_dir if client == "claude-code" else "") or str(Path(cwd or Path.home(), _folder(row))),
        subagent=shorten(clean(row.string("agent_id")), 40),
        source=row.string("source", "trigger"),
        prompt=prompt.text if prompt and kind == "prompt" else "",
        transcript="" if kind in ("file", "tool") else transcript,
        logged=logged,
        compaction=gemini.last_compression(transcript) if (client, kind) == ("gemini", "prompt") else "",
        last_message=row.prose("last_assistant_message") if logged else "",
        files=_files(row, actions) if name == BY_NAME[client].file_event else [],
        events=_work(row, client, actions, logged) if kind == "tool" else said,
    )


def answer(hook: Hook, context: str = "", warning: str = "") -> str:
    """What to print. It never holds a decision, so it can neither block the client nor ask for another turn."""
    if hook.client == "cursor":
        output: dict[str, object] = {"continue": hook.kind == "prompt", "additional_context": context}
    elif hook.client == "copilot":
        output = {"additionalContext": context}
    else:
        specific = {"hookEventName": hook.name, "additionalContext": context}
        output = {"hookSpecificOutput": context and specific, "systemMessage": warning}
    output = {name: value for name, value in output.items() if value}
    return json.dumps(output, ensure_ascii=False) + "\n" if output else ""


def _client(row: Row, named: str | None) -> str:
    name = row.string("hook_event_name")
    if named in BY_NAME and name in BY_NAME[named].events:
        return named
    # Cursor also runs the hooks in Claude Code's settings, with its own names for the events.
    for client in ("cursor", "gemini"):
        if name in BY_NAME[client].events and name not in BY_NAME["claude-code"].events:
            return client
    if named in BY_NAME and BY_NAME[named].events:
        return named
    transcript = row.string("transcript_path").replace("\\", "/")
    if "turn_id" in row or "/rollout-" in transcript:
        return "codex"
    return next((client for client in ("gemini", "qwen") if f"/.{client}/" in transcript), "claude-code")


def _is_no_news(row: Row, client: str, kind: Kind) -> bool:
    match client, kind:
        case "gemini", "compact":  # It comes before every request to the model, needed or not.
            return row.get("trigger") == "auto"
        case "qwen", "prompt":  # It also comes with every tool's result.
            return not row.get("prompt")
        case "copilot", "prompt" | "stop":  # A subagent's come as if they were a session's.
            return bool(row.get("agent_id"))
    return False


def _transcript(row: Row, client: str, session: str) -> str:
    path = row.path("transcript_path") if BY_NAME[client].transcripts else ""
    if client == "copilot" and not path and re.fullmatch(r"[\w-]+", session):  # Only some of its payloads name it.
        machine, entry = UserPaths.here(), BY_NAME[client]
        return str(machine.path(entry.editions[0].folder) / entry.transcripts[0].replace("*", session))
    # The others may name a file that they have yet to write.
    return "" if client == "gemini" and not Path(path).is_file() else path


def _folder(row: Row) -> str:
    roots = row.get("workspace_roots")
    return folder_path(string(roots[0])) if isinstance(roots, list) and roots else row.path("cwd")


def _prompt(row: Row, client: str, session: str) -> Message | None:
    key, text = digest(session, row.get("generation_id") or row.get("timestamp")), row.prose("prompt")
    if client in ("gemini", "qwen"):  # They add files and the start hook's context to it.
        return next((each for each in gemini.prompt(key, text, "") if isinstance(each, Message)), None)
    is_scripted = row.get("scripted") or (client == "cline" and text and _cline_runs_alone(session))
    return message("user", text, key, via="script" if is_scripted else "typed") if text else None


def _cline_runs_alone(session: str) -> bool:
    """Its plugins run in a hub that serves every session, and are not told. Its record of the session says."""
    machine = UserPaths.here()
    data = machine.path("$CLINE_DATA_DIR|data", machine.path(BY_NAME["cline"].editions[0].folder))
    with suppress(OSError, ValueError):
        record = parse((data / "sessions" / session / f"{session}.json").read_text(encoding="utf-8"))
        return Row.of(record).get("interactive") is False
    return False


def _said(row: Row, kind: Kind, session: str, prompt: Message | None) -> list[Event]:
    """The conversation, from the payloads of a client that keeps no transcript."""
    if kind != "stop":
        return [prompt] if prompt and kind == "prompt" else []
    text = row.prose("text", "prompt_response", "last_assistant_message")
    if row.get("interrupted"):
        return [Interrupted()]
    return [message("assistant", text, session, row.get("generation_id") or row.get("timestamp"))] if text else []


def _actions(row: Row) -> list[Event]:
    arguments = row.get("tool_input")
    key = row.string("tool_use_id") or digest(row.get("generation_id"), row.get("timestamp"), arguments)
    if row["hook_event_name"] == "afterFileEdit":
        return tools.events(key, "edit", row)
    return tools.events(key, row.string("tool_name"), arguments)


def _files(row: Row, actions: list[Event]) -> list[str]:
    paths = [getattr(each, "moved_from", "") or each.path for each in actions if isinstance(each, Call | Opened)]
    return [str(Path(_folder(row), path)) for path in paths if path]


def _work(row: Row, client: str, actions: list[Event], logged: bool) -> list[Event]:
    """The calls that have ended, with their outcome, or the new to-do list."""
    calls = [each for each in actions if isinstance(each, Call)]
    if not calls:
        return [] if row.get("agent_id") else [each for each in actions if isinstance(each, Steps)]
    if client == "codex" or row.get("is_interrupt"):
        return []  # Codex sends no exit status; its rollout has it.
    outcome = _outcome(row, client, calls[0].key)
    if outcome is None or (outcome.failed and not calls[0].command):
        return []
    # With a transcript, the payload is needed only for a failure and its fix.
    return [*calls, outcome if outcome.failed or (calls[0].command and not logged) else replace(outcome, output="")]


def _outcome(row: Row, client: str, key: str) -> Outcome | None:
    failed, response = row["hook_event_name"].endswith("Failure"), row.table("tool_response")
    if client == "claude-code":
        return Outcome(key, failed, claude.EXIT_STATUS.sub("", row.prose("error"), 1))
    if client in ("gemini", "qwen"):
        output = prose(response.get("llmContent") or row.get("error"))
        return next(gemini.outcome(key, output, not (failed or response.get("error"))), None)
    if client == "copilot":
        return next(copilot.outcome(key, row.table("tool_result").prose("text_result_for_llm")), None)
    if client != "cursor":
        output = prose(response.get("output") or row.get("error"))
        return Outcome(key, failed or bool(response.get("exit_code")), output)
    if failed:
        ran = row.get("failure_type") in (None, "error")
        return Outcome(key, True, row.prose("error_message") if ran else "")
    result = row.table("tool_output") or parse(row.string("tool_output")) or Row()
    output = prose([result.get("stderr"), result.get("stdout"), result.get("output")])
    return Outcome(key, bool(result.get("exitCode")), output)
