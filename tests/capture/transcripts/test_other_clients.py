"""The readers for Gemini CLI, Qwen Code, Copilot CLI and Continue, on recordings of one task in each real client."""

import json
import os
import random
import sys
from dataclasses import replace

import pytest
from conversations import RECORDINGS
from damage import damage

from keptwell.capture.events import Call, Interrupted, Message, Outcome, Steps, Summary
from keptwell.capture.transcripts.copilot import CopilotParser
from keptwell.capture.transcripts.parser import Row
from keptwell.capture.transcripts.reader import Bookmark, Transcript

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ASKED = "Round the cart total to cents, see @notes.md please"
REPLY = "The total is now rounded to cents, because floats added up to 0.30000000000000004."
FILES = {
    "gemini": next(RECORDINGS.glob("gemini_interactive/session-*")),
    "qwen": next(RECORDINGS.glob("qwen_basic/*-*.jsonl")),
    "copilot": RECORDINGS / "copilot_basic/events.jsonl",
    "continue": next(RECORDINGS.glob("continue_basic/*.json")),
}


def read(path, place=None):
    batches = list(Transcript.open(path).read(place or Bookmark()))
    return [event for batch in batches for event in batch.events], batches[-1].place if batches else place


def said(events):
    return [(event.role, event.text) for event in events if isinstance(event, Message)]


def open_steps(events):
    steps = {}
    for event in events:
        if isinstance(event, Steps):
            steps = ({} if event.whole else steps) | event.texts
    return [text for text in steps.values() if text]


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


@pytest.mark.parametrize("client", FILES)
def test_a_recording_gives_the_request_the_edits_the_tests_and_the_open_step(client):
    transcript, (events, _) = Transcript.open(FILES[client]), read(FILES[client])
    assert (transcript.client, transcript.header.cwd, transcript.header.parent) == (client, "/home/dev/shop", None)
    assert said(events)[0] == ("user", ASKED)
    assert said(events).count(("assistant", REPLY)) == 1
    assert not [text for _, text in said(events) if "Fridays" in text or "Invoices" in text or "changelog" in text]
    outcomes = {event.key: event for event in events if isinstance(event, Outcome)}
    ended = [(event, outcomes[event.key]) for event in events if isinstance(event, Call) and event.key in outcomes]
    assert {call.path.rpartition("/")[2] for call, _ in ended} - {"", "CHANGES.md"} == {"cart.py"}
    # Continue records a failure without standard error as it does a success, so neither can be told.
    expected = [] if client == "continue" else [(True, "1 failed"), (False, "1 passed")]
    assert [(outcome.failed, outcome.output) for call, outcome in ended if call.command] == expected
    assert open_steps(events) == ["Describe rounding in the manual"]


def test_gemini_gives_a_dialog_an_interruption_and_nothing_that_compression_copied():
    events, _ = read(FILES["gemini"])
    assert [(e.text, e.via) for e in events if isinstance(e, Message) and e.role == "user"] == [
        (ASKED, "typed"),
        ("Half to even", "dialog"),
        ("Which rounding does it use", "typed"),
        ("Now run the slow checks", "typed"),
    ]
    assert [e.text for e in events if isinstance(e, Summary)] == ["1. [DONE] Round\n2. [TODO] Manual"]
    assert isinstance(events[-1], Interrupted)


def test_a_gemini_subagent_gives_its_edits_to_its_parent(tmp_path):
    recorded = next(RECORDINGS.glob("gemini_interactive/*/*.jsonl"))
    path = write_rows(tmp_path / "shop/chats" / recorded.parent.name / recorded.name, rows_of(recorded))
    (tmp_path / "shop/.project_root").write_text("/home/dev/shop")
    header = Transcript.open(path).header
    assert (header.parent, header.cwd) == (Transcript.open(FILES["gemini"]).header.session, "/home/dev/shop")
    assert [(type(event), getattr(event, "path", "")) for event in read(path)[0]] == [
        (Call, "CHANGES.md"),
        (Outcome, ""),
    ]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"content": [{"text": "<hook_context>x</hook_context>\n\nAnswer in JSON."}]}, [("Answer in JSON.", "script")]),
        ({"content": "A long template", "displayContent": "/review the cart"}, [("/review the cart", "command")]),
        ({"content": "/etc/hosts is wrong"}, [("/etc/hosts is wrong", "typed")]),
        ({"content": "I ran the following shell command:\n```sh\nls\n```"}, []),
    ],
)
def test_how_a_gemini_prompt_came(tmp_path, row, expected):
    path = write_rows(tmp_path / "chat.jsonl", [rows_of(FILES["gemini"])[0], {"id": "1", "type": "user", **row}])
    assert [(event.text, event.via) for event in read(path)[0] if isinstance(event, Message)] == expected


def test_an_older_gemini_chat_is_one_document_that_names_its_project_by_a_hash(tmp_path):
    head, _, *rows = rows_of(FILES["gemini"])
    messages = {row["id"]: row for row in rows[: rows.index({"$set": {"sessionId": head["sessionId"]}})]}
    path = tmp_path / "session.json"
    text = json.dumps(head | {"messages": list(messages.values())}, indent=2)
    path.write_text(text.replace('"cart.py"', '"/home/dev/shop/src/cart.py"'))
    assert Transcript.open(path).header.cwd == "/home/dev/shop"
    assert said(read(path)[0]) == said(read(FILES["gemini"])[0])[:-1]


def test_a_document_that_is_written_again_is_read_on_from_its_place(tmp_path):
    document, path = json.loads(FILES["continue"].read_text()), tmp_path / "session.json"
    path.write_text(json.dumps(document | {"history": document["history"][:3], "title": "Earlier"}))
    first, place = read(path)
    path.write_text(json.dumps(document))
    assert [replace(event, at=None) for event in first + read(path, place)[0]] == [
        replace(event, at=None) for event in read(path)[0]
    ]
    os.utime(path, (86_400, 86_400))
    assert {event.at.date().isoformat() for event in read(path)[0]} == {"1970-01-02"}


@pytest.mark.parametrize(
    ("sql", "left"),
    [
        (
            "insert into todos(id,title,status) values('c','Ana''s (new), page','pending'),('d','Old','done')",
            ["One", "Two", "Ana's (new), page"],
        ),
        ("UPDATE todos SET status='done' WHERE id IN ('a', 'b'); SELECT * FROM todos", []),
        ("UPDATE todos SET status = 'in_progress' WHERE id = 'a'", ["One", "Two"]),
        ("UPDATE todos SET status = 'in_progress' WHERE status = 'done'", ["One", "Two"]),
        ("UPDATE todos SET updated_at = 1, status = 'done' WHERE id = 'a'", ["Two"]),
        ("DELETE FROM todos", []),
        ("INSERT INTO todo_deps (todo_id, depends_on) VALUES ('a', 'b')", ["One", "Two"]),
    ],
)
def test_copilots_to_do_list_follows_its_sql(sql, left):
    row = {"type": "tool.execution_start", "data": {"toolName": "sql", "arguments": {"query": sql}}}
    assert open_steps([Steps({"a": "One", "b": "Two"}), *CopilotParser().events(Row(row))]) == left


def test_a_compressed_rollout_is_the_same_transcript(tmp_path):
    content = next(RECORDINGS.glob("codex_basic/*07-23*")).read_bytes()
    plain, packed = tmp_path / "rollout.jsonl", tmp_path / "rollout.jsonl.zst"
    plain.write_bytes(content)
    transcript, (events, place) = Transcript.open(plain), read(plain)
    plain.unlink()
    packed.write_bytes(zstd.compress(content))
    assert (Transcript.open(packed), read(packed), read(packed, place)[0]) == (transcript, (events, place), [])

    packed.write_bytes(zstd.compress(content) + zstd.compress(content)[:-9])
    assert read(packed)[0][: len(events)] == events
    assert sum(batch.damaged for batch in Transcript.open(packed).read(Bookmark())) == 1
    packed.write_bytes(b"not compressed at all")
    with pytest.raises(OSError, match="cannot be decompressed"):
        Transcript.open(packed)


@pytest.mark.parametrize("seed", range(5))
def test_no_damage_to_a_document_raises(tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "session.json"
    head, *rows = rows_of(FILES["gemini"])
    for document in 10 * [json.loads(FILES["continue"].read_text()), head | {"messages": rows}]:
        path.write_text(json.dumps(damage(document, chance)))
        if Transcript.open(path):
            assert all(isinstance(text, str) and text for _, text in said(read(path)[0]))
