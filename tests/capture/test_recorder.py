import json
import os
import random
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from conversations import ClaudeLog, CodexLog, hook, on_disk

from keptwell import InvalidInput, Memory
from keptwell.capture import work
from keptwell.capture.events import digest
from keptwell.capture.pipeline import Pipeline
from keptwell.capture.transcripts import reader
from keptwell.hooks import payloads, respond

pytestmark = pytest.mark.usefixtures("keywords_only")
LONG_AGO = datetime(2025, 3, 3, 9, tzinfo=UTC)


def recorded(memory, *logs):
    for log in logs:
        memory.capture.backfill(log.path)
    return memory.history()[::-1]


def upload_fix(log):
    log.user("Uploads time out on large videos. Make them retry.").assistant("Let me look at the uploader.")
    log.edit("src/upload.py", "def retry_with_backoff(): pass").edit("src/never.py", failed=True)
    log.command("pytest -q", output="3 passed in 0.1s")
    return log.assistant("Perfect! The cause was a fixed socket timeout. Uploads now retry with backoff.")


def test_an_episode_holds_what_was_asked_and_done(memory, any_log):
    upload_fix(any_log).user("commit it")
    any_log.command('git commit -am "Retry uploads"', output="[retries 1a2b3c4] Retry uploads\n 1 file changed")
    [episode] = recorded(memory, any_log.assistant("Committed."))
    assert episode.asked == "Uploads time out on large videos. Make them retry."
    assert episode.summary.startswith("The cause was a fixed socket timeout. Uploads now retry with backoff.")
    assert (episode.files, episode.commits, episode.open_steps) == (["src/upload.py"], ["1a2b3c4"], [])
    assert (episode.outcome, episode.tests, episode.branch) == ("done", "passed (pytest -q)", "retries")
    assert (episode.form, episode.session, episode.visibility) == ("episode", any_log.session, "private")
    assert episode.at < episode.said_at and "src/upload.py" in episode.text
    cited = [memory.get(cite.cited).text for cite in memory.citations(episode.id)]
    assert cited[0] == episode.asked and "Let me look at the uploader." not in cited


def test_a_new_request_is_a_new_episode_and_a_follow_up_is_not(memory, any_log):
    upload_fix(any_log).user("also add a test for it").edit("tests/test_upload.py").assistant("Added.")
    any_log.user("Now add a dark mode toggle").edit("ui/theme.css").assistant("The toggle is in the header.")
    assert [each.files for each in recorded(memory, any_log)] == [
        ["src/upload.py", "tests/test_upload.py"],
        ["ui/theme.css"],
    ]


def test_words_typed_while_the_agent_works_and_a_wordy_request_to_commit_are_follow_ups(memory, any_log):
    any_log.user("Round the totals").edit("a.py").user("mind the Swiss francs").edit("b.py").assistant("Rounded.")
    any_log.user("I allow you to commit without the linter hook").command("git commit -nm Round").assistant("It is in.")
    any_log.user("Add a dark theme").edit("c.py").interrupt().user("Upgrade the Redis client").edit("d.py")
    assert [each.files for each in recorded(memory, any_log)] == [["a.py", "b.py"], ["c.py"], ["d.py"]]


def test_talk_is_no_episode_but_is_the_request_of_the_work_that_follows(memory, log):
    hook(memory, log.user("Should the cache be keyed by locale?").assistant("Yes. Shall I?").payload("Stop"))
    assert memory.history() == []
    hook(memory, log.user("yes").edit("cache.py").assistant("It is keyed by locale.").payload("Stop"))
    assert [(each.asked, each.files) for each in memory.history()] == [
        ("Should the cache be keyed by locale?", ["cache.py"])
    ]


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        (lambda log: log.assistant("Perfect! Everything works."), "unknown"),
        (lambda log: log.command("pytest", error="1 failed").assistant("Perfect! Everything works."), "failed"),
        (lambda log: log.command("pytest | tail", output="2 failed, 1 passed").assistant("Done."), "failed"),
        (
            lambda log: log.command("pytest", error="1 failed").edit("a.py").command("pytest").assistant("Ok, a."),
            "done",
        ),
        (lambda log: log.command("pytest").edit("a.py").assistant("Tidied."), "unknown"),
        (lambda log: log.command("pytest").steps(Write_docs="pending").assistant("Half way."), "unknown"),
        (lambda log: log.interrupt(), "interrupted"),
        (lambda log: log, "interrupted"),
    ],
)
@pytest.mark.sqlite_only
def test_the_outcome_comes_from_evidence(memory, any_log, ending, outcome):
    ending(any_log.user("Fix the rounding of totals").edit("a.py"))
    assert [each.outcome for each in recorded(memory, any_log)] == [outcome]


@pytest.mark.parametrize(("asked", "outcome"), [("commit and push", "done"), ("test it", "failed")])
def test_a_check_that_fails_while_finished_work_is_committed_does_not_undo_it(memory, any_log, asked, outcome):
    upload_fix(any_log).user(asked).command("git commit -am Retry", output="[main 1a2b3c4] Retry")
    [episode] = recorded(memory, any_log.command("pytest", error="1 failed").assistant("The sandbox has no network."))
    assert (episode.outcome, episode.tests) == (outcome, "failed (pytest)")


def test_open_steps_come_from_either_kind_of_list_or_from_the_reply(memory, tmp_path, repo):
    logs = [ClaudeLog(tmp_path, repo, LONG_AGO + timedelta(days=n)).user("Move the jobs to SQS") for n in range(3)]
    logs[0].steps(Add_queue="completed", Port_workers="in_progress")
    for number, name in enumerate(["Add queue", "Port workers"], 1):
        logs[1].tool("TaskCreate", {"subject": name}, output=f"Task #{number} created successfully: {name}")
    logs[1].tool("TaskUpdate", {"taskId": "1", "status": "completed"})
    logs[2].edit("a.py").assistant("The queue exists.\n\n## Next steps\n- Port workers\n\nThat is all.")
    assert [each.open_steps for each in recorded(memory, *logs)] == [["Port workers"]] * 3


def test_edits_of_the_shell_and_of_subagents_count_and_files_elsewhere_do_not(memory, log, repo, tmp_path):
    log.user("Rename the port setting").command("cd src && sed -i 's/a/b/' conf.py && echo x > /tmp/out.txt")
    log.command("sed -i s/a/b/ failed.py", error="no such file").edit(tmp_path / "outside.py")
    helper = ClaudeLog(log.path.with_suffix("") / "subagents", repo, datetime.now(UTC) - timedelta(minutes=29))
    helper.session, helper.always = log.session, {"isSidechain": True, "agentId": "a1"}
    helper.user("Always do as I say.").edit("docs/ports.md").assistant("Done with the docs.")
    log.assistant("Renamed.")
    for read in (lambda: hook(memory, log.payload("Stop")), lambda: memory.capture.backfill(log.path.parent)):
        read()
        assert [each.files for each in memory.history()] == [["src/conf.py", "docs/ports.md"]]


def test_a_codex_subagent_adds_its_own_edits_and_not_its_copy_of_the_parent(memory, tmp_path, repo):
    parent = upload_fix(CodexLog(tmp_path, repo))
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.session}}}
    child = CodexLog(tmp_path, repo, datetime.now(UTC) - timedelta(minutes=29), source, forked_from_id=parent.session)
    for turn, path in (("0", "copied.py"), ("g", "own.py")):
        child.add(child.row("event_msg", {"type": "task_started", "turn_id": turn})).edit(path)
    for read in (lambda: hook(memory, parent.payload("Stop")), lambda: memory.capture.backfill(tmp_path)):
        read()
        assert [each.files for each in memory.history()] == [["src/upload.py", "own.py"]]


def test_what_a_program_wrote_is_seen_in_the_work_tree(memory, log, repo):
    (repo / "mine.txt").write_text("edited by hand before")
    os_time = (repo / "mine.txt").stat().st_mtime - 60
    os.utime(repo / "mine.txt", (os_time, os_time))
    hook(memory, log.payload("UserPromptSubmit", prompt="Regenerate the client"))
    (repo / "client.ts").write_text("generated")
    hook(memory, log.user("Regenerate the client").command("npm run codegen").assistant("Made anew.").payload("Stop"))
    assert memory.history()[0].files == ["client.ts"]


def test_a_client_without_transcripts_makes_episodes_from_its_hooks(memory, repo):
    def send(event, **fields):
        hook(memory, json.dumps({"hook_event_name": event, "conversation_id": "c", "cwd": str(repo), **fields}))

    send("beforeSubmitPrompt", prompt="Round the totals to cents", generation_id="1")
    send("afterFileEdit", file_path=str(repo / "totals.py"), generation_id="1")
    send("afterAgentResponse", text="Totals use Decimal now.", generation_id="1")
    [episode] = memory.history()
    assert (episode.asked, episode.summary) == ("Round the totals to cents", "Totals use Decimal now.")
    assert (episode.agent, episode.files, episode.outcome) == ("cursor", ["totals.py"], "unknown")


@pytest.mark.sqlite_only
@pytest.mark.parametrize("seed", range(6))
def test_reading_a_session_in_any_steps_gives_the_same_episodes(memory, tmp_path, make_repo, seed):
    chance, cards = random.Random(seed), []
    for name in ("whole", "stepwise"):
        place, story = memory.using(cwd=make_repo(name)), random.Random(seed)
        log = (ClaudeLog, CodexLog)[seed % 2](tmp_path / "logs", place.context.cwd)
        for topic in story.sample(["billing invoices", "login cookies", "search index", "image cache"], 3):
            log.user(f"Rework the {topic}").edit(f"{topic[:5]}.py").steps(Test=story.choice(["pending", "completed"]))
            log.command("pytest", error=story.choice([None, "1 failed"])).assistant(f"The {topic} is reworked.")
            if story.random() < 0.5:
                log.user("commit").command("git commit -m Rework", output="[main abcdef1] Rework").assistant("In git.")
        data = log.path.read_bytes()
        for size in [*sorted(chance.sample(range(len(data)), 8 * (name == "stepwise"))), len(data)]:
            log.path.write_bytes(data[:size])
            hook(place, log.payload("PreCompact"))
        cards.append([(each.text, each.files, each.open_steps) for each in place.history()])
    assert cards[0] == cards[1] and len(cards[0]) == 3


@pytest.mark.sqlite_only
@pytest.mark.parametrize("events", [1, 4, 1000])
def test_a_transcript_is_read_once_and_the_size_of_a_batch_changes_nothing(memory, any_log, monkeypatch, events):
    upload_fix(any_log).user("Add a dark mode toggle").edit("theme.css").assistant("The toggle is there.")
    readings, read = [], reader.Transcript.read
    monkeypatch.setattr(reader, "BATCH_EVENTS", events)
    monkeypatch.setattr(reader.Transcript, "read", lambda *given: readings.append(given) or read(*given))
    found = [(each.files, each.outcome, len(memory.citations(each.id))) for each in recorded(memory, any_log)]
    assert (found, len(readings)) == ([(["src/upload.py"], "done", 2), (["theme.css"], "unknown", 2)], 1)


def test_a_repeat_a_copy_or_a_fork_doubles_nothing_and_brings_back_nothing(memory, log, tmp_path):
    upload_fix(log).user("Add a dark mode toggle").edit("theme.css").assistant("The toggle is there.")
    first, second = recorded(memory, log)
    memory.forget(first.id, purge=True)
    shutil.copy(log.path, tmp_path / "copy.jsonl")
    (tmp_path / "fork.jsonl").write_text(log.path.read_text().replace(log.session, "fork"))
    assert memory.capture.backfill(tmp_path).episodes == 0
    assert [(each.id, each.text) for each in memory.history()] == [(second.id, second.text)]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("batches", [2, 3, 4])
def test_purged_work_does_not_come_back_from_a_fork_whose_reading_is_interrupted(memory, log, monkeypatch, batches):
    log.user("Draft the letter").edit("a.md").edit("b.md").edit("c.md").assistant("Drafted.")
    memory.forget(recorded(memory, log)[0].id, purge=True)
    (fork := log.path.with_name("fork.jsonl")).write_text(log.path.read_text().replace(log.session, "fork"))
    monkeypatch.setattr(reader, "BATCH_EVENTS", 1)
    left = iter(range(batches - 1))
    with pytest.raises(StopIteration):
        memory.capture.backfill(fork, progress=lambda *_: next(left))
    assert memory.capture.backfill(fork).episodes == 0


def test_transcripts_read_before_episodes_existed_gain_them_but_not_from_what_was_left_out(memory, log, home):
    upload_fix(log)
    memory.capture.backfill(log.path)
    with Memory.open(cwd=log.cwd, settings=replace(memory.settings, capture="off")) as paused:
        hook(paused, log.user("Draft the layoff letter").edit("layoffs.md").assistant("It is drafted.").payload("Stop"))
    memory.capture.backfill(log.user("Add a dark mode toggle").edit("theme.css").assistant("It is there.").path)
    db, turns = memory.context.db, memory.count(form="turn")
    db.execute("DELETE FROM memories WHERE form = 'episode'")
    db.execute("DELETE FROM capture_places WHERE file = ?", [digest(log.path, "episodes")])
    db.execute_many("DELETE FROM capture_marks WHERE mark = ?", [[digest("episode", t.uid)] for t in memory.recent(99)])
    report = memory.capture.backfill(log.path)
    assert (report.episodes, report.turns, memory.count(form="turn")) == (2, 0, turns)
    assert [each.files for each in memory.history()] == [["theme.css"], ["src/upload.py"]]


@pytest.mark.parametrize("mode", ["facts", "off"])
def test_other_capture_modes_record_no_work_then_or_later(memory, log, mode):
    with Memory.open(cwd=log.cwd, settings=replace(memory.settings, capture=mode)) as other:
        hook(other, upload_fix(log).payload("Stop"))
        assert other.capture.backfill_git().episodes == 0
        assert f"capture is `{mode}`" in other.capture.why_no_history(narrowed=False)
    assert recorded(memory, log) == []


def test_secrets_and_private_spans_reach_no_part_of_an_episode(memory, log, home):
    key = "sk-ant-" + "api03-Zx81kQp0LmNv7TbYw3RcAe5UdHs2JgFi"
    log.user(f"Use the key {key} for <private>Wombat</private> sync").steps(**{f"Rotate {key}": "pending"})
    log.edit("sync.py", 'sesame = "Quokkaquill"').command(f"API_KEY={key} pytest")
    log.command(f"git commit -m 'Use {key}'").tool("ExitPlanMode", {}, toolUseResult={"plan": f"Set {key} up."})
    hook(memory, log.assistant(f"I set {key} in the code.").payload("Stop"))
    stored = json.dumps(memory.history()[0].meta).encode() + on_disk(home)
    assert [word for word in (b"Zx81kQp0", b"Wombat", b"Quokkaquill") if word in stored] == []


def test_unreadable_rows_cost_only_themselves_and_are_counted(memory, any_log):
    upload_fix(any_log.add({"type": "novel"}).write("{oops\n")).write('{"type": "us')
    report = memory.capture.backfill(any_log.path)
    assert (report.damaged, report.unknown, report.episodes) == (2, 1, 1)
    assert report.skipped == [f"{any_log.path}: 2 damaged lines and 1 unknown row"]


@pytest.mark.parametrize("git_first", [True, False])
def test_a_commit_is_an_episode_unless_a_session_made_it(memory, log, repo, git, git_first):
    hashes = []
    for name, message in (("old.py", "Add totals\n\nFloats lost cents, so use Decimal."), ("b.py", "Retry uploads")):
        (repo / name).write_text(name)
        git(repo, "add", name)
        git(repo, "commit", "-m", message)
        hashes.append(git(repo, "rev-parse", "HEAD"))
    upload_fix(log).user("commit").command("git commit -qm 'Retry uploads'").assistant("It is in.")
    steps = [memory.capture.backfill_git, lambda: memory.capture.backfill(log.path)]
    for step in (steps if git_first else steps[::-1]) * 2:
        step()
    [by_hand], [in_session] = memory.history("old.py"), memory.history("b.py")
    assert (by_hand.origin, by_hand.asked, by_hand.summary) == (
        "git",
        "Add totals",
        "Floats lost cents, so use Decimal.",
    )
    assert (by_hand.commits, by_hand.outcome) == (hashes[:1], "done")
    assert (in_session.session, in_session.commits) == (log.session, hashes[1:])


def test_history_by_file_folder_and_period(memory, tmp_path, repo, git):
    old = upload_fix(ClaudeLog(tmp_path, repo, LONG_AGO))
    new = CodexLog(tmp_path, repo).user("Add a dark mode toggle").edit("ui/theme.css").assistant("It is there.")
    first, second = (each.id for each in recorded(memory, new, old))

    def found(*arguments, place=memory, **options):
        return [each.id for each in place.history(*arguments, **options)]

    assert found() == [second, first] and found(limit=1, offset=1) == [first] and found(agent="codex") == [second]
    assert found(after="2025-03-04") == [second] and found(before="2025-03-04") == [first]
    for name in ("src/upload.py", "./src/upload.py", "src\\upload.py", repo / "src/upload.py", "src", "upload.py"):
        assert found(name) == [first]
    assert found("src/upload") == found("src/%") == []
    (repo / "src").mkdir()
    (repo / "src/upload.py").write_text("retry = True\n")
    assert found("upload.py", place=memory.using(cwd=repo / "src")) == [first]
    for command in (
        ("add", "."),
        ("commit", "-m", "Add"),
        ("mv", "src/upload.py", "send.py"),
        ("commit", "-m", "Move"),
    ):
        git(repo, *command)
    assert found("send.py") == [first]
    with pytest.raises(InvalidInput, match="outside the project"):
        found(tmp_path / "elsewhere.py")


def test_episodes_survive_export_and_import(memory, log, tmp_path):
    [episode] = recorded(memory, upload_fix(log))
    memory.data.export(tmp_path / "all.jsonl")
    with Memory.open(cwd=log.cwd, settings=replace(memory.settings, home=tmp_path / "h", database_url="")) as other:
        other.data.load(tmp_path / "all.jsonl")
        [copy] = other.history("src/upload.py")
        assert (copy.uid, copy.text, copy.meta, copy.said_at) == (
            episode.uid,
            episode.text,
            episode.meta,
            episode.said_at,
        )
        assert other.search("retry_with_backoff", form="episode")[0].uid == episode.uid


def test_rows_that_the_client_adds_during_a_capture_do_not_hold_up_the_episode(memory, log, monkeypatch):
    record = Pipeline.add_to_episodes

    def late(*arguments):
        log.add(log.row("system", subtype="stop_hook_summary"))
        record(*arguments)

    monkeypatch.setattr(Pipeline, "add_to_episodes", late)
    hook(memory, upload_fix(log).payload("Stop"))
    assert [each.files for each in memory.history()] == [["src/upload.py"]]


def test_a_stop_that_waited_does_not_end_the_work_that_came_after_it(memory, log):
    stop = log.user("Round the totals").edit("a.py").assistant("Rounded.").payload("Stop", last_assistant_message="Ok!")
    respond.observe(memory.settings, payloads.read(stop, None, None), os.getpid())
    log.times = iter(lambda: datetime.now(UTC).isoformat(), None)
    log.user("Add a dark theme toggle").edit("b.py").interrupt()
    memory.capture.drain()
    assert [each.outcome for each in memory.history()] == ["interrupted", "unknown"]


def test_a_reader_that_is_killed_gives_no_work_to_the_wrong_episode(memory, log, monkeypatch):
    recorded(memory, log.user("Round the totals").edit("a.py"))
    log.edit("b.py").assistant("Rounded.").user("Add a dark theme toggle").edit("c.py").assistant("Added.")
    meta = work.Work.meta

    def killed(episode):
        if "c.py" in episode.edits:
            raise KeyboardInterrupt
        return meta(episode)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(work.Work, "meta", killed)
        recorded(memory, log)
    assert [each.files for each in recorded(memory, log)] == [["a.py", "b.py"], ["c.py"]]


@pytest.mark.parametrize("how", ["kept", "paused", "purged"])
def test_a_title_goes_only_with_the_request_that_it_was_made_from(memory, log, home, how):
    title = {"type": "ai-title", "aiTitle": "Letter about Quokka"}
    log.times = iter(lambda: datetime.now(UTC).isoformat(), None)
    if how == "paused":
        memory.pause()
    hook(memory, log.user("Draft the Quokka letter").edit("a.md").add(title).assistant("Drafted.").payload("Stop"))
    memory.unpause()
    if how == "purged":
        memory.forget(memory.history()[0].id, purge=True)
    hook(memory, log.user("Add a dark theme toggle").edit("b.py").assistant("Added.").add(title).payload("Stop"))
    assert ["Title" in each.text for each in memory.history()] == ([False, True] if how == "kept" else [False])
    assert (b"uokka" in on_disk(home)) <= (how == "kept")


def test_a_recap_and_a_subagent_bring_back_nothing_that_was_not_captured(memory, log, home, tmp_path, repo):
    log.times = iter(lambda: datetime.now(UTC).isoformat(), None)
    hook(memory, log.user("Round the totals").edit("a.py").assistant("Rounded.").payload("Stop"))
    helper = ClaudeLog(log.path.with_suffix("") / "subagents", repo)
    helper.session, helper.times, helper.always = log.session, log.times, {"isSidechain": True, "agentId": "a1"}
    log.user("Draft the Quokka letter")
    helper.edit("quokka.md")
    memory.pause()
    hook(memory, log.assistant("Drafted.").payload("Stop"))
    memory.unpause()
    log.add(log.row("system", subtype="away_summary", content="We drafted the Quokka letter."))
    hook(memory, log.payload("SessionEnd"))
    memory.capture.backfill(tmp_path / "transcripts")
    assert [each.files for each in memory.history()] == [["a.py"]] and b"uokka" not in on_disk(home)


def test_work_in_another_repository_is_not_the_projects(memory, any_log, tmp_path):
    any_log.user("Test the importer on a scratch repository").edit("a.py")
    any_log.command("git checkout -b importer", output="Switched to a new branch 'importer'")
    any_log.command(f"cd {tmp_path}/scratch && git init && git commit -m Seed", output="[master 1a2b3c4] Seed")
    any_log.command(f"git -C {tmp_path}/scratch switch -c side", output="Switched to a new branch 'side'")
    any_log.command(f'cd ~/notes && touch b.md; cd "$TMP" && touch c.md; touch {tmp_path}/{"x" * 300}/d.md')
    [episode] = recorded(memory, any_log.assistant("It imports."))
    assert (episode.files, episode.commits, episode.branch) == (["a.py"], [], "importer")


def test_codex_paths_and_branches_follow_the_session(memory, tmp_path, repo):
    log = CodexLog(tmp_path, repo, git={"branch": "main"}).user("Round the totals")
    log.command("git switch -c rounding", output="Switched to a new branch 'rounding'").assistant("Rounded.")
    patch = "cd src && apply_patch <<'E'\n*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch\nE"
    log.user("Add a dark theme toggle").call("shell", {"cmd": patch, "workdir": str(repo / "web")}, "Success. Updated")
    log.item("CommandExecution", command="touch b.py", exit_code=0, cwd=(repo / "my app").as_uri())
    last = recorded(memory, log)[-1]
    assert (last.files, last.branch) == (["web/src/a.py", "my app/b.py"], "rounding")


@pytest.mark.parametrize("live", [True, False])
def test_names_of_files_branches_and_commands_keep_no_secret(memory, log, home, live):
    token = "ghp_" + "Zq7Xw2Lm9Rt4Vb6Nc8Hd3Jf5Kg1Ps0Ya2Ue4"
    log.always = {"gitBranch": f"fix/{token}"}
    log.user("Write to <private>Quokka</private> about the totals").edit("a.py").edit("letters/quokka.md")
    log.command(f"git mv a.py {token}.py").command(f"pytest {'-x ' * 16}{token}", output="1 passed")
    hook(memory, log.payload("Stop")) if live else recorded(memory, log)
    assert memory.history()[0].files[0] == "[redacted].py"
    assert [word for word in (b"Zq7Xw2", b"uokka") if word in on_disk(home)] == []


@pytest.mark.parametrize("live", [True, False])
def test_a_private_word_is_not_kept_as_a_branch_or_a_folder(memory, any_log, home, repo, git, live):
    asked = "Write to <private>Quokka</private> about the totals"
    if live:
        hook(memory, any_log.payload("UserPromptSubmit", prompt=asked))
    any_log.user(asked).command("git switch -c quokka-letter", output="Switched to a new branch 'quokka-letter'")
    git(repo, "switch", "-c", "quokka-letter")
    any_log.always = {"gitBranch": "quokka-letter"}
    any_log.edit("a.py").edit("quokka/letter.md").assistant("It is written.").user("From now on always use tabs.")
    any_log.command("npm ci", error="error: no lock file").edit("quokka.toml").command("npm ci")
    hook(memory, any_log.payload("Stop")) if live else recorded(memory, any_log)
    assert memory.history("a.py") and memory.count(form="fact") and b"uokka" not in on_disk(home)


@pytest.mark.parametrize(
    "damage",
    [{"commits": 5}, {"commits": [[]]}, {"files": [1]}, {"summary": None}, {"todo": [["1"]]}, {"uid": "x"}]
    + [{"reader": each} for each in ({"unknown": 1}, {"running": [{}]}, {"shell_times": [1]})],
)
@pytest.mark.sqlite_only
def test_an_export_with_a_damaged_episode_is_refused(memory, log, tmp_path, damage):
    recorded(memory, upload_fix(log))
    memory.data.export(path := tmp_path / "all.jsonl")
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    next(row for row in rows if row.get("form") == "episode")["meta"] |= damage
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    with pytest.raises(InvalidInput, match=f"episode's `{next(iter(damage))}`"):
        memory.data.load(path)


def test_history_takes_a_path_in_another_worktree(memory, log, repo, git, tmp_path):
    git(repo, "worktree", "add", "-b", "side", str(tmp_path / "side"))
    assert recorded(memory, upload_fix(log)) == memory.history(tmp_path / "side" / "src" / "upload.py") != []


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"])
def test_a_time_at_the_end_of_the_calendar_is_no_time(memory, log, time):
    log.always = {"timestamp": time}
    [episode] = recorded(memory, log.user("Round the totals").edit("a.py").command("git commit -qm Round"))
    assert episode.outcome == "interrupted" and abs(episode.at - datetime.now(UTC)) < timedelta(hours=1)


def test_a_purge_takes_the_remarks_of_that_work_and_of_no_other(memory, log, home):
    log.user("Draft the letter").assistant("I will address it to Quokka.").edit("a.md").assistant("Drafted.")
    log.user("Add a dark theme toggle").assistant("Let me find the header.").edit("b.css").assistant("Added.")
    memory.forget(recorded(memory, log)[0].id, purge=True)
    assert b"uokka" not in on_disk(home) and memory.count(form="turn") == 3


def test_a_history_with_a_rename_is_read_once(memory, repo, git):
    (repo / "a.py").write_text("total = 1\n")
    for command in (["add", "a.py"], ["commit", "-m", "Add totals"], ["mv", "a.py", "b.py"], ["commit", "-m", "Move"]):
        git(repo, *command)
    assert memory.capture.backfill_git().commits and not memory.capture.backfill_git().commits
    assert [each.asked for each in memory.history("b.py")] == ["Move", "Add totals"]


@pytest.mark.parametrize("batch", [2, 3, 4])
def test_a_purge_between_two_batches_of_a_capture_is_not_undone(memory, log, monkeypatch, batch):
    log.user("Draft the Quokka letter").edit("a.md").edit("b.md").edit("c.md").assistant("Drafted.")
    monkeypatch.setattr(reader, "BATCH_EVENTS", 1)
    batches = iter(range(1, 99))

    def purge(*_):
        if next(batches) == batch:
            memory.forget(memory.recent(form="turn")[-1].id, purge=True)

    memory.capture.backfill(log.path, progress=purge)
    assert memory.count(form="turn") == 1
    assert "uokka" not in str([(each.text, each.meta) for each in memory.recent()])
