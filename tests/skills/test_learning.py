import pytest
from procedures import SOURCE, coded, compile_example, learn, step, tidy
from scripted_model import Status

from keptwell.errors import NotFound, Refused

NAMES = ["first_name", "total"]
SORT = "Clean up messy.csv and sort the rows"
BROKEN = tidy(unique={"that": "nothing"})


def sorting():
    """Version 2 of tidy_table, for SORT. It brings its own example and not the old one."""
    ir = tidy(examples=[{"inputs": {"path": "in.csv", "sort": True}, "files": {"in.csv": "A\n2\n1\n"}}])
    ir["examples"][0] |= {
        "answers": [{"step": "name", "value": ["a"]}],
        "assertions": ["'1\\n2' in read_text('tidy.csv')"],
    }
    ir["inputs"]["sort"] = {"type": "boolean", "default": False}
    ir["steps"].insert(3, step("sort", "code", code="rows = sorted(rows) if sort else rows") | {"rules": ["r6"]})
    return ir


def reworded():
    return tidy(name={"prompt": "Give these columns clear names: {header}"})


def test_with_no_model_a_miss_hands_back_a_draft_and_the_next_such_task_is_a_hit(memory, repo):
    (repo / "a.txt").write_text("one two")
    missed = memory.skills.solve("Count the words in a.txt")
    assert missed.route == "MISS"
    assert "r1 (must) Count the words in a.txt" in missed.compiled.brief
    assert 'SlotStep {kind: "slot", prompt: Template' in missed.compiled.brief

    ir = coded("count_words", "result = str(len(read_text(text).split()))") | {"intent": "Count the words in a file."}
    assert [each.gate for each in memory.skills.submit(missed.compiled.draft, ir).diagnostics] == ["capabilities"]
    assert memory.skills.library() == []
    assert memory.skills.submit(missed.compiled.draft, ir | {"capabilities": {"read": ["*.txt"]}}).skill.version == 1
    with pytest.raises(NotFound):
        memory.skills.submit(missed.compiled.draft, ir)

    hit = memory.skills.solve("please count the words of docs/b.txt", {"text": "a.txt"})
    assert (hit.route, hit.run.outputs) == ("HIT", {"result": "2"})


@pytest.mark.parametrize("recall_mode", ["hybrid", "lexical"])
def test_only_a_task_that_a_skill_covers_is_a_hit(table, reopen, recall_mode):
    memory = reopen(recall_mode=recall_mode)
    compile_example(memory, "check-links")
    routes = {
        "Tidy up the headers in data/export-2024.csv": "HIT",
        "Check the docs for broken links": "HIT",
        "Clean the messy headers of a.csv and upload it": "PARTIAL",
        "Do not clean the headers of a.csv": "PARTIAL",
        "Find the broken links and fix them": "PARTIAL",
        "Find the broken external links": "PARTIAL",
        "Deploy the app to staging": "MISS",
    }
    assert {task: memory.skills.solve(task).route for task in routes} == routes
    assert memory.skills.solve("Delete messy.csv").route != "HIT"


def test_a_task_that_the_caller_sent_to_a_skill_is_a_hit_from_then_on(memory, table):
    assert memory.skills.solve("Relabel the columns of messy.csv").route == "PARTIAL"
    run = memory.skills.use("tidy_table", "Relabel the columns of messy.csv")
    done = memory.skills.resume(run.question.ticket, NAMES)
    assert memory.skills.solve("Relabel the columns of b.csv").route == "HIT"
    memory.forget(done.attempt)
    assert memory.skills.solve("Relabel the columns of b.csv").route == "PARTIAL"


def test_a_partial_makes_a_version_that_covers_both(memory, table):
    partial = memory.skills.solve(SORT)
    assert (partial.route, partial.signature, partial.run) == ("PARTIAL", "tidy_table", None)
    assert '"id":"unique"' in partial.compiled.brief
    draft = partial.compiled.draft

    assert SORT in memory.skills.submit(draft, tidy()).diagnostics[0].message
    only_new = sorting()
    del only_new["inputs"]["sort"]["default"]
    assert [each.gate for each in memory.skills.submit(draft, only_new).diagnostics] == ["regression"]
    assert memory.skills.submit(draft, sorting()).skill.version == 2
    newest, oldest = memory.skills.versions("tidy_table")
    assert (newest.active, newest.reason, len(newest.ir["examples"]), oldest.active) == (True, "extend", 2, False)
    assert memory.skills.solve(SORT.replace("messy", "b")).route == "HIT"


def test_the_frontier_authors_and_repairs_and_the_small_model_runs(reopen, frontier, small, repo):
    (repo / "messy.csv").write_text("B,A\n2,2\n1,1\n")
    skills = reopen(frontier_model=frontier.name, small_model=small.name).skills
    frontier.say("Sorry, no JSON.", BROKEN, tidy())
    small.say(NAMES)
    task = "Read messy.csv. Name its columns. Write tidy.csv. Names must be unique. Never invent one."
    solved = skills.solve(task, {"path": "messy.csv"})
    assert (solved.route, solved.run.status) == ("MISS", "succeeded")
    assert "nothing is not defined" in frontier.prompts[2]

    small.say({"route": "PARTIAL"}, {"sort": True}, NAMES)
    frontier.say(sorting())
    solved = skills.solve(SORT)
    assert (solved.route, solved.run.version) == ("PARTIAL", 2)
    assert (repo / "tidy.csv").read_text() == "first_name,total\n1,1\n2,2\n"

    small.say({"route": "HIT"}, {}, NAMES)
    assert skills.solve("Relabel the columns of messy.csv").run.status == "succeeded"
    assert len(frontier.requests) == 4


@pytest.mark.parametrize("answer", [BROKEN, Status(401)], ids=["never passes", "is down"])
def test_a_failed_compile_leaves_the_active_version_and_an_open_draft(table, reopen, frontier, answer):
    frontier.otherwise = answer
    skills = reopen(frontier_model=frontier.name).skills
    compiled = skills.learn(SOURCE)
    assert (compiled.skill, len(compiled.warnings)) == (None, 1)
    assert skills.get("tidy_table") == table
    assert skills.submit(compiled.draft, reworded()).skill.version == 2


def test_a_new_skill_cannot_take_anothers_signature_and_compiling_twice_changes_nothing(memory, table):
    clash = memory.skills.learn("Do something else.", coded("tidy_table", "result = 'x'"))
    assert [each.gate for each in clash.diagnostics] == ["library"]
    assert memory.skills.learn(SOURCE, tidy()).skill == table


def test_a_relearn_that_fails_the_old_assertions_is_refused(memory, table):
    worse = tidy(write={"code": "write_text('tidy.csv', format_csv([names]))"})
    worse["examples"][0]["assertions"] = ["exists('tidy.csv')"]
    assert [each.gate for each in memory.skills.relearn("tidy_table", ir=worse).diagnostics] == ["regression"]
    assert memory.skills.get("tidy_table") == table


@pytest.mark.parametrize(("score", "version"), [(0.5, 1), (0.8, 2)])
def test_a_relearn_replaces_only_if_it_is_judged_no_worse(table, reopen, small, score, version):
    small.say(["a", "b"], {"score": 0.8}, ["x", "y"], {"score": score})
    skills = reopen(small_model=small.name).skills
    skills.relearn("tidy_table", ir=reworded())
    assert skills.get("tidy_table").version == version
    assert 'x,y\n1,"2,3"' in small.prompts[-1]


def test_eval_shows_the_judge_the_files_of_the_probe(memory, table, reopen, small):
    keyless = memory.skills.evaluate("tidy_table")
    assert (keyless.score, keyless.graded_by) == (1.0, "assertions")
    skills = reopen(small_model=small.name).skills
    small.say(NAMES, {"score": 0.9, "reason": "Good names."})
    judged = skills.evaluate("tidy_table", "Tidy messy.csv")
    assert (judged.score, judged.graded_by, judged.verdict) == (0.9, "model", "Good names.")
    assert "first_name,total\nAda,12" in small.prompts[-1]
    small.say(["same", "same"])
    assert skills.evaluate("tidy_table", "Tidy messy.csv").score == 0
    skill = skills.get("tidy_table")
    assert (skill.runs, skill.successes, skill.failures, skill.score, skill.self_graded) == (0, 0, 0, 0.45, False)


@pytest.mark.parametrize(("score", "version"), [(0.9, 1), (0.2, 2)])
def test_auto_eval_relearns_a_degraded_skill_without_running_it_again(table, reopen, frontier, small, score, version):
    memory = reopen(frontier_model=frontier.name, small_model=small.name, auto_eval="1", eval_threshold="0.6")
    small.otherwise = NAMES
    frontier.say({"score": score, "reason": "Vague names."}, reworded(), {"score": 0.3}, {"score": 0.9})
    run = memory.skills.use("tidy_table", "Tidy messy.csv")
    memory.wait()
    assert memory.skills.run(run.id).score == score
    assert (memory.skills.get("tidy_table").version, memory.skills.get("tidy_table").runs) == (version, 1)
    assert version == 1 or "Vague names." in frontier.prompts[1]


def test_auto_eval_waits_for_a_second_failure_tries_once_and_cannot_add_capabilities(table, reopen, frontier):
    memory = reopen(frontier_model=frontier.name, auto_eval="1")
    frontier.otherwise = tidy(capabilities={"read": ["**/*.csv"], "write": ["**"]})
    asked = []
    for _ in range(3):
        memory.skills.use("tidy_table", inputs={"path": "missing.csv"})
        memory.wait()
        asked.append(len(frontier.requests))
    assert asked == [0, 4, 4]
    assert "cannot add capabilities" in frontier.prompts[-1]
    assert memory.skills.get("tidy_table").version == 1


def test_a_self_graded_score_is_labelled_and_given_once(table, reopen):
    skills = reopen(auto_eval="1").skills
    run = skills.resume(skills.use("tidy_table", "Tidy messy.csv").question.ticket, NAMES)
    graded = skills.resume(f"{run.id}.review", {"score": 0.1, "reason": "Poor."})
    assert (graded.graded_by, skills.get("tidy_table").self_graded) == ("self", True)
    assert "The active version follows" in skills.follow_up(graded).brief
    with pytest.raises(Refused, match="graded already"):
        skills.resume(f"{run.id}.review", {"score": 1})


def test_forget_takes_every_version_and_the_approval_and_matches_exactly(memory):
    ir = coded("job", "run(['git', 'status'])", commands=["git status"])
    learn(memory, ir)
    memory.skills.approve("job")
    attempt = memory.skills.use("job").attempt
    for near in ("jo", "JOB", "job%"):
        with pytest.raises(NotFound):
            memory.skills.forget(near)
    memory.skills.forget("job")
    assert memory.skills.library() == memory.skills.runs() == []
    assert memory.get(attempt).current
    assert (learn(memory, ir).version, memory.skills.get("job").gate) == (1, "needs approval")


def test_steps_are_outlined_with_their_rules(memory):
    compile_example(memory, "record-decision")
    slot = memory.skills.steps("record_decision")[2]
    assert (slot.kind, slot.depth, slot.rules[0]) == ("slot", 1, "Give the decision a short title, unless it has one.")
