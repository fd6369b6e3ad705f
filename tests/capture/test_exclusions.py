"""Pausing, going off the record, forgetting a session, and seeing what agents were told."""

import json
from datetime import UTC, datetime

import pytest
from conversations import ClaudeLog, CodexLog, hook, on_disk, texts
from procedures import coded, learn
from typer.testing import CliRunner

from keptwell import NotFound, Refused, cli
from keptwell.capture.exclusions import asks_for_secrecy
from keptwell.capture.spool import Spool
from keptwell.hooks import payloads, respond
from keptwell.scope import injections


@pytest.fixture
def memory(keywords_only, memory):
    return memory


@pytest.fixture
def run(memory, repo, monkeypatch):
    monkeypatch.chdir(repo)

    def run(*arguments):
        result = CliRunner().invoke(cli.build(), list(arguments), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def say(log, request, reply="That is changed.", path="a.py"):
    log.times = iter(lambda: datetime.now(UTC).isoformat(), None)
    return log.user(request).edit(path).assistant(reply)


def turn(memory, log, request, *rest):
    answer = hook(memory, log.payload("UserPromptSubmit", prompt=request))
    hook(memory, say(log, request, *rest).payload("Stop", last_assistant_message=rest[0] if rest else ""))
    return answer


@pytest.mark.parametrize("hooks_run", [True, False])
def test_what_is_said_in_a_pause_is_never_captured(memory, log, home, hooks_run):
    speak = (lambda *words: turn(memory, log, *words)) if hooks_run else (lambda *words: say(log, *words))
    speak("Round the totals")
    assert memory.pause() and not memory.pause()
    speak("Draft the Quokka letter", "The Quokka letter is drafted.", "quokka.md")
    assert memory.unpause() and not memory.unpause()
    speak("Add a dark theme")
    memory.capture.backfill(log.path)
    assert [each.asked for each in memory.history()] == ["Add a dark theme", "Round the totals"]
    assert "Quokka" not in str(texts(memory, "turn")) and b"uokka" not in on_disk(home)


def test_a_reply_that_comes_after_a_pause_goes_with_its_request(memory, log, home):
    memory.pause()
    hook(memory, log.payload("UserPromptSubmit", prompt="Draft the Quokka letter"))
    say(log, "Draft the Quokka letter", "On it.")
    memory.unpause()
    hook(memory, log.assistant("Quokka is told.").payload("Stop", last_assistant_message="Quokka is told."))
    assert memory.count() == 0


def test_it_does_so_when_another_reader_takes_over_in_between(memory, log):
    memory.pause()
    say(log, "Draft the Quokka letter", "On it.")
    memory.unpause()
    memory.capture.backfill(log.path)
    memory.capture.backfill(log.assistant("Quokka is told.").path)
    assert memory.count() == 0
    memory.capture.backfill(say(log, "Add a dark theme", "It is there.").path)
    assert texts(memory, "turn") == ["Add a dark theme", "It is there."]


def test_a_pause_is_for_one_project_or_for_all_and_is_shown(memory, run, make_repo, log):
    blog = memory.using(cwd=make_repo("blog"))
    run("pause")
    assert (memory.capture.status().mode, blog.capture.status().mode) == ("off", "all")
    assert "paused in this project" in run("status") and blog.status().paused_elsewhere == 1
    assert "paused" in hook(memory, log.payload("SessionStart"))["systemMessage"]
    run("pause", "--all")
    assert blog.status().paused == "every project" and "still paused in every project" in run("unpause")
    run("unpause", "--all")
    assert (memory.status().paused, blog.status().paused, "paused" in run("status")) == (None, None, False)


@pytest.mark.parametrize(
    "prompt",
    [
        "Off the record, don't remember any of this conversation",
        "quick one, this is off the record: what should I ask for?",
        "Please don’t save this chat.",
        "Can you keep this out of your memory? I need advice.",
        "I'd rather you didn't store any of this",
        "I don't want this conversation saved.",
        "Do not save anything we discuss here.",
        "This is confidential, please don't save it to memory",
        "Nothing in this chat should be remembered.",
        "I don't want you to remember any of this.",
        "Don't keep a record of this conversation.",
        "Turn off memory for this session",
        "Everything from here on is off the record.",
        "Don't remember this conversation, it is about the database password",
        "Por favor, no guardes esta conversación.",
    ],
)
def test_plain_words_ask_for_secrecy(prompt):
    assert asks_for_secrecy(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "Add an off the record mode to the chat app",
        'The button should say "Off the record"',
        "Don't store this session token in localStorage",
        "I don't remember this conversation about caching",
        "Don't save this file yet",
        "Forget what I said, use Postgres",
        "Hmm, don't remember that. What does it do?",
        "Don't store this in memory, stream it from disk",
        "Don't save this session, its token has expired",
        "Don't save anything until the user clicks OK",
        "Turn off memory profiling for this session",
        "keep this out of memory-mapped files",
        "Take the id off the record, then save it",
    ],
)
def test_a_task_in_like_words_does_not(prompt):
    assert not asks_for_secrecy(prompt)


@pytest.mark.parametrize("kind", [ClaudeLog, CodexLog])
def test_nothing_more_is_stored_of_a_conversation_off_the_record(memory, kind, tmp_path, repo, home):
    log = kind(tmp_path, repo)
    assert "systemMessage" not in turn(memory, log, "Round the totals")
    told = turn(memory, log, "Off the record, don't remember any of this conversation")
    assert "off the record" in told["systemMessage"] and log.session in told["systemMessage"]
    assert "systemMessage" not in turn(memory, log, "My salary is 91500 at Quokka", "Quokka pays fairly.")
    with pytest.raises(Refused, match="off the record"):
        memory.using(agent="codex", session=log.session).remember("The salary is 91500")
    memory.capture.backfill(log.path)
    assert texts(memory, "turn") == ["Round the totals", "That is changed."] and b"uokka" not in on_disk(home)
    turn(memory, kind(tmp_path, repo), "Add a dark theme")
    assert memory.history()[0].asked == "Add a dark theme"


def test_a_backfill_honours_it_too(memory, log):
    say(say(log, "Keep this conversation out of memory."), "My salary is 91500")
    memory.capture.backfill(log.path)
    assert memory.count() == 0


@pytest.mark.parametrize("live", [True, False])
def test_an_agent_does_not_leak_a_private_span_by_repeating_it(memory, log, home, live):
    words = "Fix the payslip for <private>Quokka, who earns 91500</private>", "Tax is right now. It shows 91,500."
    if live:
        turn(memory, log, *words)
        turn(memory, log, "Add a dark theme", "There is a toggle. Quokka will like it.")
    else:
        memory.capture.backfill(
            say(say(log, *words), "Add a dark theme", "There is a toggle. Quokka will like it.").path
        )
    assert texts(memory, "turn")[1::2] == ["Tax is right now. [private]", "There is a toggle. [private]"]
    assert [word for word in (b"uokka", b"91,500") if word in on_disk(home)] == []


@pytest.fixture
def discreet(memory, log, repo, git):
    """The agent of a session in which Quokka is private, on a branch of that name."""
    memory.remember("We use pnpm")
    turn(memory, log, "Write to <private>Quokka, who is in the red</private> about totals")
    git(repo, "switch", "-c", "quokka-letter")
    git(repo, "commit", "--allow-empty", "-m", "Draft it")
    return memory.using(agent="claude-code", session=log.session)


def test_what_an_agent_saves_on_purpose_does_not_name_a_private_branch(memory, discreet, log, home, repo):
    discreet.remember("The letters are in the outbox")
    discreet.relate("Ana", "signs", "letters")
    discreet.sources.note("Drafted a letter")
    learn(discreet, coded("greet", "result = 'hello'"))
    discreet.skills.use("greet")
    assert "on branch [private]" in str(hook(memory, log.payload("SessionStart", source="clear")))
    memory.wait()
    assert b"uokka" not in on_disk(home) + (repo / ".context/notes.ndjson").read_bytes()


def test_a_correction_on_a_private_branch_holds_there_until_it_is_merged(memory, discreet, home, repo, git):
    [old] = memory.recent(form="fact")
    assert discreet.update(old.id, "We use bun").replaced == [old.id]
    assert texts(memory, "fact") == ["We use bun"]
    git(repo, "switch", "-")
    assert texts(memory, "fact") == ["We use pnpm"]
    git(repo, "merge", "quokka-letter")
    assert texts(memory, "fact") == ["We use bun"] and b"uokka" not in on_disk(home)


@pytest.mark.parametrize(
    "save",
    [
        lambda agent: agent.remember("Quokka pays late"),
        lambda agent: agent.update(agent.recent(form="fact")[0].id, "Quokka uses bun"),
        lambda agent: agent.relate("Quokka", "uses", "bun"),
        lambda agent: agent.sources.note("Wrote to Quokka"),
    ],
    ids=["remember", "update", "relate", "note"],
)
def test_no_way_to_save_lets_an_agent_past_its_users_secrecy(memory, discreet, log, home, save):
    with pytest.raises(Refused, match="marked private"):
        save(discreet)
    turn(memory, log, "Keep this conversation out of memory.")
    with pytest.raises(Refused, match="off the record"):
        save(discreet)
    assert b"uokka" not in on_disk(home)
    save(memory)


def session_with_facts(memory, log):
    turn(memory, log, "Round the Quokka totals")
    agent = memory.using(agent="claude-code", session=log.session)
    saved = agent.remember_all(["Quokka invoices go out on Fridays", "We use pnpm", "Wombat owns billing"])
    memory.using(session="another").remember("We use pnpm")
    memory.forget(saved[2].id)


def test_a_session_is_forgotten_and_restored(memory, log, run):
    session_with_facts(memory, log)
    before = {each.id for each in memory.recent(99)}
    assert "Forgot 4 memories" in run("forget", "--session", log.session)
    turn(memory, log, "Add a dark theme")
    assert [each.text for each in memory.recent(99)] == ["We use pnpm"]
    run("restore", "--session", log.session)
    assert {each.id for each in memory.recent(99)} == before and memory.history("a.py")
    with pytest.raises(NotFound, match="session 'nobody'"):
        memory.forget_session("nobody")
    turn(memory, log, "Upgrade the Redis client")
    assert [each.asked for each in memory.history()] == ["Upgrade the Redis client", "Round the Quokka totals"]


def test_a_session_that_crashed_in_its_first_turn_can_be_forgotten(memory, log, tmp_path, repo):
    hook(memory, log.payload("UserPromptSubmit", prompt="Draft the Quokka letter"))
    say(log, "Draft the Quokka letter")
    assert memory.forget_session(log.session).erased == []
    hook(memory, CodexLog(tmp_path, repo).payload("SessionStart"))
    memory.capture.backfill(log.path)
    assert memory.count() == 0


def test_a_purged_session_leaves_no_word_and_does_not_come_back(memory, log, run, home, tmp_path, repo):
    session_with_facts(memory, log)
    hook(memory, CodexLog(tmp_path, repo).payload("SessionStart"))
    run("forget", "--session", log.session, "--purge")
    memory.capture.backfill(log.path)
    assert [each.text for each in memory.recent(99, history=True)] == ["We use pnpm"]
    assert [each.text for each in memory.injected()] == ["We use pnpm"]
    assert [word for word in (b"uokka", b"ombat") if word in on_disk(home)] == []
    assert b"episode-" not in on_disk(home / "injected")


@pytest.mark.parametrize("how", ["hooks", "backfill", "set aside"])
def test_a_purged_session_leaves_nothing_of_the_commands_that_were_still_failing(memory, log, home, how):
    log.user("Deploy the shop").command("deploy --client walrus", error="error: no such client walrus")
    failure = {"tool_name": "Bash", "tool_input": {"command": "deploy --client walrus"}, "error": "no such client"}
    if how == "hooks":
        hook(memory, log.payload("PostToolUseFailure", **failure))
        hook(memory, log.payload("Stop"))
    else:
        memory.capture.backfill(log.path)
    if how == "set aside":
        respond.observe(memory.settings, payloads.read(log.payload("PostToolUseFailure", **failure), None, None), 0)
        (spool := Spool(memory.settings)).set_aside(*spool.waiting(), "It is damaged")
    assert b"walrus" in on_disk(home / "spool")
    memory.forget_session(log.session, purge=True)
    assert (b"walrus" in on_disk(home), memory.capture.status().problem) == (False, None)


def test_injected_shows_what_a_session_was_told_and_why(memory, log, run, tmp_path, repo, make_repo):
    rule = memory.remember("Always run the linter before a commit")
    turn(memory, log, "Round the totals")
    [episode], later = memory.history(), ClaudeLog(tmp_path, repo)
    start = hook(memory, later.payload("SessionStart"))["hookSpecificOutput"]["additionalContext"]
    fact = memory.remember("The staging database listens on port 5433")
    hook(memory, later.payload("UserPromptSubmit", prompt="connect to the staging database"))
    hook(memory, later.payload("PreToolUse", tool_name="Read", tool_input={"file_path": str(repo / "a.py")}))
    told = json.loads(run("injected", "--session", later.session, "--json"))
    assert [(each["id"], each["reason"].split()[:2]) for each in told] == [
        (episode.id, ["Earlier", "work"]),
        (fact.id, ["Bears", "on"]),
        (rule.id, ["Standing", "instructions"]),
        (episode.id, ["Where", "work"]),
    ]
    assert 0.5 < sum(each["tokens"] for each in told[2:]) / (len(start) / 4) < 1
    assert f"Session {later.session} in claude-code" in run("injected")
    assert memory.using(cwd=make_repo("blog")).injected() == []


@pytest.mark.sqlite_only
def test_the_log_is_bounded(memory, home, monkeypatch):
    monkeypatch.setattr(injections, "MOST_SESSIONS", 3)
    monkeypatch.setattr(injections, "MOST_BYTES", 2000)
    memory.remember("Always run the linter before a commit")
    for number in range(100):
        memory.using(session=f"s{min(number, 5)}").prime()
    sizes = [path.stat().st_size for path in (home / "injected").iterdir()]
    assert len(sizes) == 3 and max(sizes) <= 2000 and memory.injected()[0].session == "s5"
