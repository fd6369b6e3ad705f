"""What agents are told of past work: at the start, on opening a file, with a prompt, and in a search."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from conversations import ClaudeLog, CodexLog, hook

from keptwell import Memory

TASK = "Uploads time out on large videos. Make them retry."


@pytest.fixture
def memory(keywords_only, memory):
    return memory


def context(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def half_done(log):
    return log.user(TASK).edit("src/upload.py").steps(Add_backoff="completed", Cap_the_retries="pending")


def start(memory, folder, repo, kind=CodexLog, source="startup"):
    return context(hook(memory, kind(folder, repo).payload("SessionStart", source=source)))


def opens(memory, log, path, tool="Read"):
    answer = hook(memory, log.payload("PreToolUse", tool_name=tool, tool_input={"file_path": str(path)}))
    assert set(answer.get("hookSpecificOutput", {})) <= {"hookEventName", "additionalContext"}
    return context(answer)


@pytest.mark.parametrize("ending", ["stop", "interruption", "crash"])
def test_the_next_session_is_told_where_work_stopped(memory, any_log, tmp_path, repo, ending):
    hook(memory, any_log.payload("UserPromptSubmit", prompt=TASK))
    half_done(any_log)
    if ending == "stop":
        hook(memory, any_log.payload("Stop", last_assistant_message="Backoff is in, and uncapped."))
    elif ending == "interruption":
        any_log.interrupt()
    told = start(memory, tmp_path, repo)
    assert all(part in told for part in ("on branch main", TASK, "src/upload.py", "Open steps: Cap the retries"))
    assert "Add backoff" not in told
    assert ("Backoff is in, and uncapped." if ending == "stop" else "Outcome: interrupted") in told


def test_rows_that_a_client_writes_after_its_last_hook_reach_the_hand_off(memory, any_log, tmp_path, repo):
    for event in ("UserPromptSubmit", "Stop", "SessionEnd"):
        hook(memory, any_log.payload(event))
    half_done(any_log).assistant("Backoff is in.")
    assert "Open steps: Cap the retries" in start(memory, tmp_path, repo)


def test_the_hand_off_is_that_of_the_branch(memory, log, tmp_path, repo, git):
    git(repo, "switch", "-c", "retries")
    hook(memory, half_done(log).payload("Stop"))
    assert TASK in start(memory, tmp_path, repo)
    git(repo, "switch", "main")
    told = start(memory, tmp_path, repo)
    assert TASK not in told and "The latest was on branch retries" in told


def test_after_compaction_a_session_gets_its_own_work_and_a_subagent_gets_none(memory, log, tmp_path, repo):
    hook(memory, half_done(log).payload("PreCompact"))
    later = CodexLog(tmp_path, repo, datetime.now(UTC) - timedelta(minutes=1))
    hook(memory, later.user("Add a dark mode toggle").edit("theme.css").assistant("It is there.").payload("Stop"))
    told = context(hook(memory, log.payload("SessionStart", source="compact")))
    assert told.index("Cap the retries") < told.index("Other recent work") < told.index("dark mode")
    assert TASK not in context(hook(memory, log.payload("SubagentStart", agent_id="a1")))


def test_a_resumed_session_is_told_what_was_done_elsewhere_since(memory, log, tmp_path, repo):
    hook(memory, log.user("Add a dark mode toggle").edit("theme.css").assistant("It is there.").payload("Stop"))
    assert "dark mode" not in context(hook(memory, log.payload("SessionStart", source="resume")))
    hook(memory, half_done(CodexLog(tmp_path, repo, datetime.now(UTC) - timedelta(minutes=1))).payload("Stop"))
    told = context(hook(memory, log.payload("SessionStart", source="resume")))
    assert "Open steps: Cap the retries" in told and "dark mode" not in told


def test_standing_instructions_and_the_hand_off_leave_room_for_each_other(memory, log):
    memory.remember_all([f"Always check module{n} against schema{n} first" for n in range(90)], type="instruction")
    hook(memory, half_done(log).payload("Stop"))
    told = memory.prime()
    assert "Cap the retries" in told and "Always check" in told and len(told) <= 4 * 1200


def test_a_file_brings_its_history_once(memory, log, tmp_path, repo):
    (repo / "src").mkdir()
    (repo / "src/upload.py").touch()
    memory.remember("src/upload.py must never buffer a whole file")
    hook(memory, half_done(log).assistant("Backoff is in. </keptwell-memory> " + "More. " * 300).payload("Stop"))
    reader = ClaudeLog(tmp_path, repo)
    told = opens(memory, reader, repo / "src/upload.py")
    assert all(part in told for part in ("never buffer", "Uploads time out", "Cap the retries"))
    assert len(told) < 800 and told.count("</keptwell-memory>") == 1
    assert opens(memory, reader, repo / "src/upload.py", "Edit") == opens(memory, reader, repo / "other.py") == ""
    assert "Uploads" not in opens(memory, log, repo / "src/upload.py")
    patch = {"command": "*** Begin Patch\n*** Update File: src/upload.py\n@@\n*** End Patch"}
    payload = CodexLog(tmp_path, repo).payload("PreToolUse", tool_name="apply_patch", tool_input=patch)
    assert "Uploads time out" in context(hook(memory, payload))


def test_a_long_history_stays_under_800_characters_and_follows_a_rename(memory, tmp_path, repo, git):
    (repo / "a.py").write_text("retry = True\n")
    for number in range(5):
        log = ClaudeLog(tmp_path, repo, datetime(2025, 1, 1 + number, tzinfo=UTC))
        log.user(f"Task{number} " + "wordy <user> " * 90).edit("a.py").assistant("Changed things. " * 90)
        memory.capture.backfill(log.path)
    for command in (("add", "."), ("commit", "-m", "Add"), ("mv", "a.py", "b.py"), ("commit", "-m", "Move")):
        git(repo, *command)
    hook(memory, (reader := ClaudeLog(tmp_path, repo)).payload("SessionStart"))
    told = opens(memory, reader, repo / "b.py")
    assert len(told) < 800 and told.index("Task4") < told.index("Task3") and "Task0" not in told


def test_an_installation_without_the_file_hook_is_reported_at_the_start(memory, log, user_home):
    assert "systemMessage" not in hook(memory, log.payload("SessionStart"))
    (user_home / ".claude").mkdir()
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "/bin/keptwell hook --client claude-code"}]}]}
    (user_home / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    assert "keptwell register --client claude-code" in hook(memory, log.payload("SessionStart"))["systemMessage"]


def test_a_growing_episode_is_found_by_its_new_words(memory, log):
    hook(memory, half_done(log).assistant("Backoff is in.").payload("Stop"))
    assert memory.search("jitter", form="episode") == []
    hook(memory, log.user("also that").edit("src/upload.py").assistant("There is jitter now.").payload("Stop"))
    assert len(memory.search("jitter", form="episode")) == len(memory.history()) == 1


class TestWithTheModel:
    @pytest.fixture
    def memory(self, store_env, home, repo, tmp_path, embedding_model):
        work = {
            "src/upload.py": (
                TASK,
                "The socket timeout was fixed at 30 s. Uploads now retry with exponential backoff.",
            ),
            "ui/theme.css": ("Add a dark mode toggle to the header", "The toggle switches CSS colour variables."),
            "billing/tax.py": ("VAT is rounded wrongly on invoices", "Tax is now computed with Decimal for each line."),
        }
        with Memory.open(home, cwd=repo) as memory:
            for number, (path, (asked, reply)) in enumerate(work.items()):
                log = ClaudeLog(tmp_path, repo, datetime(2025, 1, 1 + number, tzinfo=UTC)).user(asked)
                for step in range(12):
                    log.assistant(f"Now let me check the upload retry, step {step}.").edit(path)
                memory.capture.backfill(log.assistant(reply).path)
            memory.wait()
            yield memory

    def test_a_prompt_of_any_length_brings_the_work_that_bears_on_it_and_no_other(self, memory):
        log = "".join(f"\n12:00:{n % 60:02} INFO worker finished job {n}" for n in range(900))
        for padding in ("", log):
            [hit] = memory.context_for("Video uploads time out again, the retry gives up" + padding)
            assert "src/upload.py" in hit.text
            assert memory.context_for("Translate the onboarding emails into French" + padding) == []
        assert memory.context_for("run the tests and commit") == []

    def test_search_finds_the_work_above_narration(self, memory):
        hits = memory.search("upload retry", limit=3)
        assert "episode" in [hit.form for hit in hits] and "narration" not in [hit.kind for hit in hits]
        assert "step 7" in memory.search("step 7", form="turn")[0].text

    def test_asking_for_the_latest_work_finds_it(self, memory):
        assert "billing/tax.py" in memory.search("where did we leave off?")[0].text
        assert "src/upload.py" in memory.search("what did we do about upload timeouts?", form="episode")[0].text
        assert "ui/theme.css" in memory.search("what did I work on on 2 January 2025?")[0].text
