import json
import random
from dataclasses import replace

import pytest
from conversations import RECORDINGS, ClaudeLog, CodexLog
from damage import damage

from keptwell.capture.events import Call, Injected, Message, Outcome
from keptwell.capture.transcripts import reader
from keptwell.capture.transcripts.reader import Bookmark, Transcript

both = pytest.mark.parametrize("kind", [ClaudeLog, CodexLog])
FILES = sorted(path for path in RECORDINGS.glob("*/*.jsonl") if path.name != "hook_payloads.jsonl")


def read(path, place=None):
    place, events, transcript = place or Bookmark(), [], Transcript.open(path)
    for batch in transcript.read(place) if transcript else ():
        events, place = events + batch.events, batch.place
    return events, place


def said(path, role=None, place=None):
    return [e.text for e in read(path, place)[0] if isinstance(e, Message) and role in (None, e.role)]


def recording(pattern):
    return next(RECORDINGS.glob(pattern))


def test_a_claude_recording_gives_the_typed_prompts_and_nothing_the_harness_wrote():
    assert said(recording("claude_basic/7ef*"), "user") == [
        "We use pnpm, never npm.",
        "Run some tools.",
        "Stop hook blocks once.",
        "After the blocked compactions.",
        "After the real compaction.",
        "Use a subagent.",
    ]
    assert not [text for text in said(recording("claude_basic/7ef*")) if "MARK" in text]


def test_a_claude_recording_gives_commands_edits_and_injected_text():
    events, _ = read(recording("claude_basic/7ef*"))
    calls = {e.key: e.command or e.path for e in events if isinstance(e, Call)}
    assert (calls["toolu_0003"], calls["toolu_0005"]) == ("ls no-such-file", "/home/dev/my_proj.v1/a.txt")
    assert Injected("MARK_SESSION_START") in events
    failures = [(e.key, e.output) for e in events if isinstance(e, Outcome) and e.failed]
    assert failures == [("toolu_0003", "ls: cannot access 'no-such-file': No such file or directory")]


def test_a_codex_recording_gives_the_conversation_once():
    path = recording("codex_basic/*07-15*")
    transcript = Transcript.open(path)
    assert (transcript.client, transcript.header.cwd) == ("codex", "/home/dev/my_proj.v1")
    assert transcript.header.session == "01a2abcf-8c11-7020-86da-51126b03e455"
    assert said(path) == ["Run some tools.", "Tools done."]
    assert {(e.key, e.command) for e in read(path)[0] if isinstance(e, Call)} == {("call_2", "echo hi")}
    assert not [text for text in said(recording("codex_basic/*07-23*")) if "MARK" in text]


def messages(log):
    return [(e.role, e.via, e.text) for e in read(log.path)[0] if isinstance(e, Message)]


def test_a_message_says_how_it_came(tmp_path):
    log = ClaudeLog(tmp_path, "/shop").user("By hand.", promptSource="typed").user("By script.", promptSource="sdk")
    log.user("Implement the following plan:\n\n# Queue")
    log.user(
        "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>12</command-args>"
    )
    log.user("<command-name>/compact</command-name><command-args>keep all the decisions</command-args>")
    log.user("<command-name>/clear</command-name><command-args></command-args>")
    log.dialog({"Which queue?": "SQS (Recommended)", "Retry?": "SQS"}).refusal("we never edit generated files")
    assert messages(log) == [
        ("user", "typed", "By hand."),
        ("user", "script", "By script."),
        ("user", "plan", "Implement the following plan:\n\n# Queue"),
        ("user", "command", "/fix 12"),
        ("assistant", "dialog", "Which queue?"),
        ("user", "dialog", "SQS"),
        ("assistant", "dialog", "Retry?"),
        ("user", "dialog", "SQS"),
        ("user", "refusal", "we never edit generated files"),
    ]
    assert len({e.key for e in read(log.path)[0] if isinstance(e, Message)}) == 9
    assert messages(CodexLog(tmp_path, "/shop", source="exec").user("Review.")) == [("user", "script", "Review.")]


@both
def test_what_an_agent_says_before_a_tool_call_is_narration(kind, tmp_path):
    log = kind(tmp_path, "/shop").user("Fix it.")
    for _ in range(40):
        log.assistant("Now the tests.").command("pytest")
    log.assistant("It is fixed.").user("Thanks.")
    assert [e.text for e in read(log.path)[0] if isinstance(e, Message) and not e.narration] == [
        "Fix it.",
        "It is fixed.",
        "Thanks.",
    ]


def test_an_older_codex_command_is_followed_until_its_process_ends(tmp_path):
    log = CodexLog(tmp_path, "/shop").call(
        "exec_command", {"cmd": "go test"}, "Process running with session ID 7\nOutput:\na"
    )
    log.call("write_stdin", {"session_id": 7}, "Process running with session ID 7\nOutput:\nb")
    log.call("write_stdin", {"session_id": 7}, "Process exited with code 1\nOutput:\nc")
    call, outcome = read(log.path)[0]
    assert (call.command, outcome.key, outcome.failed, outcome.output) == ("go test", call.key, True, "a\nb\nc")


@both
def test_rows_that_cannot_be_read_are_counted(kind, tmp_path):
    log = kind(tmp_path, "/shop").user("a").write('{"cut\n').add({"type": "novel"})
    log.add({"type": "user" if kind is ClaudeLog else "event_msg", "message": 7}).user("b")
    [batch] = Transcript.open(log.path).read(Bookmark())
    assert (batch.damaged, batch.unknown, said(log.path)) == (1, 2, ["a", "b"])


def test_the_recordings_hold_no_unknown_row():
    assert {batch.unknown for path in FILES for batch in Transcript.open(path).read(Bookmark())} == {0}


def test_what_one_agent_tells_another_is_not_the_users(tmp_path):
    assert said(recording("claude_basic/agent-*")) == []
    assert said(CodexLog(tmp_path, "/shop", source={"subagent": "review"}).user("Always use tabs.").path) == []
    assert said(ClaudeLog(tmp_path, "/shop").user("Use tabs.", origin={"kind": "task-notification"}).path) == []


def test_older_codex_events_are_read_and_not_doubled(tmp_path):
    log = CodexLog(tmp_path, "/shop")
    for text in ("old only", "both", "both"):
        log.add(log.row("event_msg", {"type": "user_message", "message": text}))
        if text == "both":
            log.user(text)
    log.user("# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nrename it")
    assert said(log.path) == ["old only", "both", "both", "rename it"]


@both
def test_half_a_line_waits_for_its_other_half(kind, tmp_path):
    log = kind(tmp_path, "/shop").user("first").user("second")
    whole = log.path.read_bytes()
    log.path.write_bytes(whole[:-20])
    _, place = read(log.path)
    assert said(log.path) == ["first"]
    log.path.write_bytes(whole)
    assert said(log.path, place=place) == ["second"]


@both
def test_a_rewritten_file_is_read_from_the_start(kind, tmp_path):
    log = kind(tmp_path, "/shop").user("one")
    _, place = read(log.path)
    kind(tmp_path, "/shop").user("two").user("three").path.replace(log.path)
    assert said(log.path, place=place) == ["two", "three"]


@both
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b"\n", b"\n\0\0\xff{]\n" + b"[" * 100_000 + b"\n", 1),
    ],
)
def test_saving_it_another_way_changes_nothing(kind, resave, tmp_path):
    log = kind(tmp_path, "/shop").user("café \ud83d").assistant("b\0c")
    log.path.write_bytes(resave(log.path.read_bytes()))
    assert said(log.path) == ["café \ufffd", "b c"]


def test_an_endless_line_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "LONGEST_LINE", 1000)
    assert said(ClaudeLog(tmp_path, "/shop").user("a").user("x" * 5000).user("b").path) == ["a", "b"]


def test_other_files_are_not_transcripts(tmp_path):
    assert Transcript.open(recording("claude_basic/hook_payloads.jsonl")) is None
    assert Transcript.open(tmp_path) is None
    assert Transcript.open(tmp_path / "missing.jsonl") is None


def essence(events):
    """Without what only the rows before or after an event can tell."""
    keys = {e.key for e in events if isinstance(e, Call) and e.command}
    events = [replace(e, narration=False) if isinstance(e, Message) else e for e in events]
    return [replace(e, output="") if isinstance(e, Outcome) and e.key not in keys else e for e in events]


@pytest.mark.parametrize("seed", range(12))
def test_reading_a_growing_file_in_any_steps_equals_reading_it_whole(seed, tmp_path):
    chance = random.Random(seed)
    source, growing = FILES[seed % len(FILES)], tmp_path / "growing.jsonl"
    data, events, place = source.read_bytes(), [], Bookmark()
    for size in [*sorted(chance.sample(range(len(data)), 15)), len(data)]:
        growing.write_bytes(data[:size])
        new, place = read(growing, place)
        events += new
    assert essence(events) == essence(read(source)[0])


@both
@pytest.mark.parametrize("seed", range(16))
def test_rows_of_any_shape_never_hide_the_rows_around_them(kind, seed, tmp_path):
    chance, log = random.Random(seed), kind(tmp_path, "/shop").user("before")
    for line in FILES[seed % len(FILES)].read_text(encoding="utf-8").splitlines():
        log.add(damage(json.loads(line), chance))
    texts = said(log.user("after").path)
    assert (texts[0], texts[-1]) == ("before", "after")
    assert all(text.encode() for text in texts)
