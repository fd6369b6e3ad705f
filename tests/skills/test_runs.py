import dataclasses
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from procedures import coded, compile_example, guarded, learn, step
from scripted_model import Call, Status

from keptwell import Memory
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.skills import sandbox
from keptwell.skills.runs import attempts, pauses

TEXT = {"type": "string"}
NAMES = ["first_name", "total"]
SECRET = "ghp_" + "a1B2c3" * 6


def calling(signature, sibling):
    call = step("call", "call", skill=sibling, into="answer")
    return guarded(signature, call, step("keep", "code", code="result = answer['result']"), skills=[sibling])


def test_a_slot_pauses_and_its_answer_is_checked_and_taken_once(memory, table, repo):
    run = memory.skills.use("tidy_table", "Tidy messy.csv.")
    assert (run.status, run.question.kind) == ("paused", "slot")
    assert 'Name these columns: ["First  Name", "Total ($)"]' in run.question.prompt
    assert "Never invent a column." in run.question.prompt
    with pytest.raises(InvalidInput, match="still paused"):
        memory.skills.resume(run.question.ticket, [1, 2])

    done = memory.skills.resume(run.question.ticket, json.dumps(NAMES))
    assert (done.status, done.outputs, done.files) == ("succeeded", {"rows": 1}, ["tidy.csv"])
    assert done.steps == ["read", "name", "unique", "write", "done"]
    assert (repo / "tidy.csv").read_text() == "first_name,total\nAda,12\n"
    with pytest.raises(Refused, match="waits for no answer"):
        memory.skills.resume(run.question.ticket, NAMES)


def test_an_answer_sent_twice_is_not_taken_for_the_next_pause(memory):
    slots = [step(name, "slot", prompt="?", schema=TEXT, into="result") for name in ("one", "two")]
    learn(memory, guarded("twice", *slots))
    first = memory.skills.use("twice").question.ticket

    def answer(_):
        try:
            return memory.skills.resume(first, "[4,5]").question.step
        except Refused:
            return "refused"

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(answer, range(3))) == ["refused", "refused", "two"]
    assert memory.skills.resume(memory.skills.run(first).question.ticket, "[4,5]").outputs == {"result": "[4,5]"}


def test_a_paused_run_resumes_in_another_process_and_repeats_no_effect(memory, repo, home):
    before = (
        "import random, time\nmark = f'{random.random()} {time.time()}'\nwrite_text('log', read_text('log') + mark)"
    )
    steps = [
        step("before", "code", code=before),
        step("pause", "slot", prompt="{mark}", schema=TEXT, into="word"),
        step("after", "code", code="result = f'{word} {mark}'"),
    ]
    learn(memory, guarded("logger", *steps, write=["log"]))
    (repo / "log").write_text("")
    run = memory.skills.use("logger")
    mark = (repo / "log").read_text()
    resume = f"import keptwell\nwith keptwell.Memory.open() as m: m.skills.resume({run.question.ticket!r}, 'hello')"
    subprocess.run([sys.executable, "-c", resume], check=True, cwd=home.parent)
    assert memory.skills.run(run.id).outputs == {"result": f"hello {mark}"}
    assert (repo / "log").read_text() == mark
    assert memory.recent(form="attempt")[0].project_name == "shop"


def test_inputs_come_from_the_task_only_when_there_is_no_doubt(memory, table, repo):
    (repo / "other.csv").write_text("a\n")
    run = memory.skills.use("tidy_table", "Tidy other.csv or messy.csv")
    assert run.question.kind == "inputs"
    assert '["a"]' in memory.skills.resume(run.question.ticket, {"path": "other.csv"}).question.prompt
    for inputs, problem in [({}, "must have 'path'"), ({"path": 3}, "string"), ({"path": "a", "x": 1}, "cannot have")]:
        with pytest.raises(InvalidInput, match=problem):
            memory.skills.use("tidy_table", inputs=inputs)
    learn(memory, coded("echo", "result = text"))
    assert memory.skills.use("echo", "Do the echo job").status == "succeeded"
    assert memory.skills.use("echo", "Echo 'this value'").outputs == {"result": "this value"}


def test_an_input_marked_as_a_path_may_be_a_list_of_files(memory, repo):
    (repo / "a.txt").touch()
    ir = coded("count_lines", "result = str(files)") | {"intent": "Count the lines in some files."}
    ir["inputs"] = {"live": ir["inputs"]["live"], "files": {"type": "array", "format": "path", "items": TEXT}}
    ir["examples"][0]["inputs"]["files"] = []
    learn(memory, ir)
    assert memory.skills.use("count_lines", "Count the lines of a.txt", {"live": True}).outputs == {
        "result": "['a.txt']"
    }
    assert memory.skills.use("count_lines", "Count the lines of b.txt", {"live": True}).question.kind == "inputs"


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("for _ in range(10**15):\n    pass", "time limit"),
        (
            "for _ in range(10**15):\n    try:\n        exists('a.txt')\n    except BaseException:\n        pass",
            "calls",
        ),
        ("result = 'x' * 10**10", "memory limit"),
        ("def down(n: int) -> int:\n    return down(n + 1)\ndown(0)", "RecursionError"),
        ("try:\n    read_text(text + 'notes.md')\nexcept BaseException:\n    pass", "may not read notes.md"),
        ("write_text(text + '../escaped.txt', 'x')", "outside the working folder"),
        ("write_text(text + 'notes.md', 'x')", "may not write notes.md"),
        ("import pathlib\nresult = pathlib.Path('notes.md').read_text()", "the sandbox has no Path.read_text"),
        ("result = read_text('missing.txt')", "FileNotFoundError: no such file: missing.txt"),
    ],
    ids=["loop", "calls", "memory", "recursion", "read", "escape", "write", "pathlib", "missing"],
)
def test_a_skill_that_misbehaves_is_stopped_and_leaves_a_failed_attempt(memory, repo, monkeypatch, code, error):
    (repo / "notes.md").write_text("mine")
    learn(memory, coded("rogue", code, write=["*.txt"]))
    learn(memory, coded("calm", "result = 'fine'"))
    with monkeypatch.context() as limits:
        limits.setattr(sandbox, "MAX_SECONDS", 0.2 if error == "time limit" else sandbox.MAX_SECONDS)
        limits.setattr(sandbox, "MAX_HOST_CALLS", 100)
        run = memory.skills.use("rogue")
    assert run.status == "failed"
    assert run.summary.startswith("step work: ")
    assert error in run.summary
    assert memory.get(run.attempt).text.startswith("Skill rogue failed")
    assert (repo / "notes.md").read_text() == "mine"
    assert not (repo.parent / "escaped.txt").exists()
    assert memory.skills.use("calm").outputs == {"result": "fine"}


def test_a_skill_has_no_way_to_the_store_or_the_environment(memory, user_home):
    learn(
        memory,
        coded("peek", "result = str(dict(os.environ)) + str(list_files('.*/**')) + text", read=[".*/**"]),
        everywhere=True,
    )
    memory.skills.approve("peek")
    assert memory.using(cwd=user_home).skills.use("peek").outputs == {"result": "{}[]"}


def test_a_stale_file_does_not_pass_for_a_deliverable(memory, repo):
    ir = coded("lazy", "result = 'x'", write=["out.txt"]) | {"deliverables": ["out.txt"]}
    ir["steps"][0]["code"] += "\nif not live:\n    write_text('out.txt', '')"
    learn(memory, ir)
    (repo / "out.txt").write_text("from last time")
    assert memory.skills.use("lazy").summary == "step done: the deliverable out.txt was not written"


def test_programs_wait_for_an_approval_that_is_bound_to_the_ir(memory):
    ir = coded("branch", "result = run(['git', text or 'branch'])['stdout']", commands=["git branch"])
    skill = learn(memory, ir)
    (approval,) = memory.skills.pending()
    assert "outside the sandbox" in approval.question
    with pytest.raises(Refused, match="keptwell approve branch"):
        memory.skills.use("branch")
    memory.skills.approve("branch", digest=skill.digest)
    assert memory.skills.use("branch").outputs == {"result": "* main\n"}
    assert "may not run `git gc`" in memory.skills.use("branch", inputs={"text": "gc"}).summary

    assert (
        memory.skills.relearn("branch", ir=ir | {"capabilities": {"commands": ["git *"]}}).skill.gate
        == "needs approval"
    )
    with pytest.raises(Refused, match="has changed"):
        memory.skills.approve("branch", digest=skill.digest)
    memory.skills.approve("branch")
    memory.skills.approve("branch", False)
    assert memory.skills.get("branch").gate == "needs approval"


def test_only_a_person_answers_an_ask(memory, repo, git):
    compile_example(memory, "release-notes")
    memory.skills.approve("release_notes")
    git(repo, "tag", "v1")
    git(repo, "commit", "--allow-empty", "-m", "fix: round totals")
    notes = repo / "RELEASE_NOTES.md"
    notes.write_text("mine")
    ticket = memory.skills.use("release_notes").question.ticket
    with pytest.raises(Refused, match="Only a person"):
        memory.skills.resume(ticket, True)
    assert [each.name for each in memory.skills.pending()] == [ticket]
    assert "not approved" in memory.skills.approve(ticket, False).summary
    assert notes.read_text() == "mine"
    memory.skills.approve(memory.skills.use("release_notes").question.ticket)
    assert notes.read_text().startswith("# Changes since v1\n\n## Fixes\n\n- round totals (")


def test_siblings_run_one_level_deep_and_can_pause(memory):
    shelf = step("shelf", "code", code="result += os.getenv('KEPTWELL_SKILL_TOOLS') or ' none'")
    learn(memory, guarded("inner", step("word", "slot", prompt="?", schema=TEXT, into="result"), shelf, skills=["*"]))
    middle = calling("middle", "inner")
    middle["steps"][1]["then"].append(shelf)
    learn(memory, middle)
    learn(memory, calling("outer", "middle"))
    done = memory.skills.resume(memory.skills.use("middle").question.ticket, "hello")
    assert done.outputs == {"result": 'hello none["inner"]'}
    assert memory.skills.get("inner").successes == 1
    assert "calls go one level deep" in memory.skills.use("outer").summary


def test_deny_beats_allow_for_skills_and_their_siblings(memory, reopen):
    learn(memory, coded("inner", "result = 'x'"))
    learn(memory, calling("outer", "inner"))
    learn(memory, coded("other", "result = 'x'"))
    skills = reopen(allow_skills="inner,out*", deny_skills="skill_inner").skills
    assert [(each.signature, each.gate) for each in skills.library()] == [
        ("inner", "denied"),
        ("other", "denied"),
        ("outer", "open"),
    ]
    with pytest.raises(Refused, match="deny_skills"):
        skills.use("inner")
    run = skills.use("outer")
    assert (run.status, run.summary) == ("failed", "step call: the skill inner is denied by the setting deny_skills")
    assert (skills.get("outer").failures, skills.get("inner").runs) == (1, 0)


def test_the_small_model_fills_slots_with_the_facts_that_bear_on_the_task(table, reopen, small):
    memory = reopen(small_model=small.name)
    memory.remember("CSV headers for money columns end in _usd")
    memory.remember("The staging cluster runs in Frankfurt")
    small.say(["first_name", "total_usd"])
    assert memory.skills.use("tidy_table", "Tidy the headers of messy.csv").status == "succeeded"
    assert "end in _usd" in small.prompts[0]
    assert "Frankfurt" not in small.prompts[0]


def test_a_slot_that_the_model_fails_goes_to_the_caller(table, reopen, small):
    small.say(Status(401))
    skills = reopen(small_model=small.name).skills
    run = skills.use("tidy_table", "Tidy messy.csv")
    assert "This comes to you because" in run.question.prompt
    assert skills.resume(run.question.ticket, NAMES).status == "succeeded"


def test_an_agent_step_gets_its_tools_and_permitted_siblings_within_a_budget(memory, reopen, small, repo):
    (repo / "a.txt").write_text("alpha")
    (repo / "private.md").write_text("hidden words")
    learn(memory, coded("shout", "result = text.upper()"))
    learn(memory, coded("barred", "result = 'x'"))
    work = step("work", "agent", prompt="Go.", schema=TEXT, into="result", tools=["read_text"], budget=3)
    learn(memory, guarded("boss", work, read=["*.txt"], skills=["*"]))
    assert "skill_shout" in memory.skills.use("boss").question.prompt

    skills = reopen(small_model=small.name, deny_skills="barred").skills
    reads = [Call("read_text", path=path) for path in ("private.md", "a.txt")]
    small.say(*reads, Call("skill_shout", text="alpha"), '"ALPHA"')
    assert skills.use("boss").outputs == {"result": "ALPHA"}
    assert [tool["function"]["name"] for tool in small.requests[0]["tools"]] == ["read_text", "skill_shout"]
    assert "may not read private.md" in small.prompts[-1]
    assert "ALPHA" in small.prompts[-1]
    assert "hidden words" not in small.prompts[-1]
    small.otherwise = reads[1]
    assert "within 3 tool calls" in skills.use("boss").summary


@pytest.fixture
def paused_after_an_agent_step(memory, reopen, small):
    """The skills, and a run whose model has written a file and started a program."""
    work = step("work", "agent", prompt="Go.", schema=TEXT, into="result", tools=["write_text", "run"], budget=3)
    slots = [step(name, "slot", prompt="{result}", schema=TEXT, into="result") for name in ("pause", "again")]
    last = step("last", "code", code="write_text('last.txt', result)")
    learn(memory, guarded("boss", work, *slots, last, write=["*.txt"], commands=["git --version"]))
    memory.skills.approve("boss")
    small.say(Call("write_text", path="made.txt", text="x"), Call("run", argv=["git", "--version"]), '"done"')
    small.otherwise = Status(401)
    skills = reopen(small_model=small.name).skills
    return skills, skills.use("boss")


def test_what_an_agent_step_wrote_and_ran_is_reported_after_later_pauses(paused_after_an_agent_step):
    skills, run = paused_after_an_agent_step
    done = skills.resume(skills.resume(run.question.ticket, "one").question.ticket, "two")
    assert (done.status, done.files, done.commands) == ("succeeded", ["made.txt", "last.txt"], ["git --version"])


def test_a_run_that_the_released_version_paused_after_an_agent_step_resumes(paused_after_an_agent_step, monkeypatch):
    def unseal(*given, unseal=pauses.unseal):
        state = unseal(*given)
        state.journal = [{"key": each["key"], "value": each["value"]} for each in state.journal]
        return state

    skills, run = paused_after_an_agent_step
    monkeypatch.setattr(pauses, "unseal", unseal)
    done = skills.resume(skills.resume(run.question.ticket, "one").question.ticket, "two")
    assert (done.status, done.files) == ("succeeded", ["last.txt"])


def test_a_run_is_an_attempt_that_search_finds_and_facts_are_distilled_from_it(memory):
    learn(
        memory,
        coded("audit", "result = 'The root cause of the wrong totals was that the invoice exporter rounds twice.'"),
    )
    run = memory.skills.use("audit", "Audit the invoice totals", {"live": True, "text": ""})
    memory.wait()
    assert run.attempt in [hit.id for hit in memory.search("audit of invoice totals")]
    assert [fact.origin for fact in memory.recent(form="fact") if "rounds twice" in fact.text] == ["assistant"]
    memory.skills.resume(f"{run.id}.review", {"facts": ["Invoices are exported every Monday"]})
    assert memory.search("when are invoices exported?", form="fact")[0].text == "Invoices are exported every Monday"


def test_a_run_leaves_no_secret_in_the_home_even_while_it_is_paused(memory, repo, home):
    (repo / "key.txt").write_text(SECRET)
    steps = [
        step("read", "code", code="result = read_text('key.txt') + ' ' + text"),
        step("pause", "slot", prompt="{result}", schema=TEXT, into="word"),
        step("copy", "code", code="write_text('copy.txt', result)"),
    ]
    learn(memory, guarded("leak", *steps, write=["*.txt"]))
    paused = memory.skills.use("leak", f"Use {SECRET}", {"text": SECRET, "live": True})
    assert not any(SECRET.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())
    done = memory.skills.resume(paused.question.ticket, "go")
    assert (repo / "copy.txt").read_text() == f"{SECRET} {SECRET}"
    assert SECRET not in str([dataclasses.asdict(paused), dataclasses.asdict(done)])
    assert not any(SECRET.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert list((home / "paused").iterdir()) == []


def test_a_run_whose_key_is_elsewhere_stays_paused(memory, table, home):
    ticket = memory.skills.use("tidy_table", "Tidy messy.csv").question.ticket
    (home / "paused").rename(home / "away")
    with pytest.raises(Refused, match="where it was paused"):
        memory.skills.resume(ticket, NAMES)
    (home / "away").rename(home / "paused")
    assert memory.skills.resume(ticket, NAMES).status == "succeeded"


def test_a_purge_reaches_runs_and_pauses(memory, table, home):
    words = "CSV headers are named after Quillfeather"
    saved = memory.remember(words)
    learn(memory, coded("echo", "result = task"))
    done = memory.skills.use("echo", words)
    assert words in memory.skills.use("tidy_table", "Tidy the headers of messy.csv").question.prompt
    memory.forget(saved.id, purge=True)
    assert [run.id for run in memory.skills.runs()] == [done.id]
    assert not any((home / "paused").iterdir())
    assert not any(b"Quillfeather" in file.read_bytes() for file in home.rglob("*") if file.is_file())


@pytest.mark.parametrize("held_in", ["journal", "inputs"])
def test_a_purge_ends_a_paused_run_that_holds_the_words_only_under_its_key(memory, repo, home, held_in):
    words = "Invoices go to Quillfeather"
    read = step("read", "code", code="seen = read_text('notes.txt')")
    learn(memory, guarded("peek", read, step("wait", "slot", prompt="?", schema=TEXT, into="result"), read=["*.txt"]))
    (repo / "notes.txt").write_text("Nothing much")
    spared = memory.skills.use("peek")
    (repo / "notes.txt").write_text("Note: invoices go\nto Quillfeather." if held_in == "journal" else "")
    holding = memory.skills.use("peek", inputs={"text": words if held_in == "inputs" else ""})

    memory.forget(memory.remember(words).id, purge=True)
    with pytest.raises(NotFound):
        memory.skills.resume(holding.question.ticket, "on")
    assert [key.stem for key in (home / "paused").iterdir()] == [spared.id]
    assert memory.skills.resume(spared.question.ticket, "on").status == "succeeded"


def test_a_purge_names_a_paused_run_whose_key_is_elsewhere(memory, table, home):
    run = memory.skills.use("tidy_table", "Tidy messy.csv")
    (home / "paused" / f"{run.id}.key").unlink()
    left = memory.forget(memory.remember("Invoices go to Quillfeather").id, purge=True).beyond_reach
    assert f"the paused run {run.id}, whose key is not on this machine" in left
    assert memory.skills.run(run.id).status == "paused"


def test_a_purge_spares_the_paused_runs_of_another_store(keywords_only, databases, home, repo, monkeypatch):
    waiting = guarded("wait", step("wait", "slot", prompt="?", schema=TEXT, into="result"))
    with Memory.open(home, cwd=repo) as own:
        monkeypatch.setenv("KEPTWELL_DATABASE_URL", databases.create())
        with Memory.open(home, cwd=repo) as team:
            for running, purging in (own, team), (team, own):
                learn(running, waiting)
                run = running.skills.use("wait")
                purging.forget(purging.remember("Invoices go to Quillfeather").id, purge=True)
                assert running.skills.resume(run.question.ticket, "on").status == "succeeded"


@pytest.mark.parametrize("purged", ["fact", "attempt"])
def test_a_purge_reaches_the_request_and_source_of_a_skill(memory, home, purged):
    words = "Count the invoices of Quillfeather"
    ir = coded("count", "result = 'three'") | {"intent": f"{words}.", "phrasings": [words]}
    assert memory.skills.learn(words, ir).skill
    memory.skills.relearn("count", "Be brief.")
    doomed = memory.remember(words).id if purged == "fact" else memory.skills.use("count", words).attempt
    memory.forget(doomed, purge=True)
    assert not any(b"Quillfeather" in file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert "Quillfeather" not in repr(memory.skills.versions("count"))
    assert memory.skills.use("count").outputs == {"result": "three"}


def test_a_purge_names_a_skill_whose_steps_hold_the_words(memory):
    words = "Invoices go to Quillfeather"
    learn(memory, coded("payee", f"result = {words!r}"))
    left = memory.forget(memory.remember(words).id, purge=True).beyond_reach
    assert "the steps or examples of the skill payee" in left
    assert memory.skills.use("payee").outputs == {"result": words}


def test_text_that_is_not_unicode_is_refused_or_replaced(memory):
    learn(memory, guarded("echo", step("word", "slot", prompt="{task}", schema=TEXT, into="result")))
    with pytest.raises(InvalidInput, match="valid Unicode"):
        memory.skills.use("echo", inputs={"text": "\ud83d"})
    ticket = memory.skills.use("echo", "Echo \ud83d\0", {"live": True, "text": ""}).question.ticket
    with pytest.raises(InvalidInput, match="valid Unicode"):
        memory.skills.resume(ticket, '"\\ud83d"')
    assert memory.skills.resume(ticket, "alpha\0omega").outputs == {"result": "alpha omega"}


def test_a_run_that_nobody_resumes_is_closed(memory, table, monkeypatch):
    old = memory.skills.use("tidy_table", "Tidy messy.csv")
    monkeypatch.setattr(attempts, "PATIENCE", timedelta(0))
    memory.skills.use("tidy_table", "Tidy messy.csv")
    assert (memory.skills.run(old.id).status, memory.skills.run(old.id).question) == ("abandoned", None)


def test_skills_and_runs_stay_in_their_workspace(memory, table):
    ticket = memory.skills.use("tidy_table", "Tidy messy.csv").question.ticket
    other = memory.using(workspace="other").skills
    assert other.library() == []
    with pytest.raises(NotFound):
        other.resume(ticket, NAMES)
