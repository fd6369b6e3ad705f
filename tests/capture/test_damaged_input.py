"""Damaged payloads and transcripts, all the way into the store. KEPTWELL_TEST_SEEDS=500 makes this a fuzzer."""

import json
import os
import random

import pytest
from conversations import RECORDINGS, ClaudeLog, CodexLog, hook, texts
from damage import damage

from keptwell import Memory

SEEDS = range(int(os.environ.get("KEPTWELL_TEST_SEEDS", 4)))
RECORDED = [json.loads(line) for path in sorted(RECORDINGS.glob("*/hook_*")) for line in path.read_bytes().splitlines()]
CURSOR = {"conversation_id": "c", "generation_id": "g", "workspace_roots": ["/shop"], "tool_input": {"command": "make"}}
GEMINI = {"session_id": "s", "cwd": "/shop", "timestamp": "2026-01-01T00:00:00Z", "tool_input": {"command": "make"}}
DOCUMENTED = [
    CURSOR | {"hook_event_name": "beforeSubmitPrompt", "prompt": "We use pnpm."},
    CURSOR | {"hook_event_name": "afterAgentResponse", "text": "The cause was a stale lock."},
    CURSOR | {"hook_event_name": "afterFileEdit", "file_path": "/shop/Makefile"},
    CURSOR | {"hook_event_name": "postToolUse", "tool_name": "Shell", "tool_output": {"exitCode": 1, "stderr": "no"}},
    CURSOR | {"hook_event_name": "postToolUseFailure", "tool_name": "Shell", "error_message": "not found"},
    GEMINI | {"hook_event_name": "BeforeAgent", "prompt": "Never push to main."},
    GEMINI | {"hook_event_name": "AfterAgent", "prompt_response": "The tests need Docker."},
    GEMINI | {"hook_event_name": "AfterTool", "tool_name": "run_shell_command", "tool_response": {"llmContent": "ok"}},
]


@pytest.fixture
def store(home, repo, monkeypatch):
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")
    with Memory.open(home, cwd=repo) as memory:
        yield memory


@pytest.mark.parametrize("seed", SEEDS)
def test_any_payload_is_answered_without_a_decision_and_its_capture_is_taken_in(store, seed):
    chance = random.Random(seed)
    store.remember("Always answer briefly", pod="global")
    for payload in chance.sample(RECORDED, 25) + 2 * DOCUMENTED:
        answer = hook(store, json.dumps(damage(payload, chance, 0.15)))
        assert answer.keys() <= {"hookSpecificOutput", "additional_context", "continue"}
        assert answer.get("continue", True) is True
    status = store.capture.status()
    assert (status.waiting, status.problem) == (0, None)


@pytest.mark.parametrize(("kind", "recordings"), [(ClaudeLog, "claude_*/[!h]*"), (CodexLog, "codex_*/rollout-*")])
@pytest.mark.parametrize("seed", SEEDS)
def test_any_rows_leave_their_neighbours_captured_once(store, repo, tmp_path, kind, recordings, seed):
    chance, log = random.Random(seed), kind(tmp_path, repo).user("The first words")
    for line in chance.choice(sorted(RECORDINGS.glob(recordings))).read_bytes().splitlines():
        log.add(damage(json.loads(line), chance))
    hook(store, log.user("The last words").payload("Stop"))
    turns = texts(store, "turn")
    assert store.capture.status().problem is None
    assert (turns.count("The first words"), turns.count("The last words")) == (1, 1)
    assert store.capture.backfill(log.path).turns == 0
