"""What a person is shown before they say yes, and what comes of a no."""

import shutil

import pytest
from procedures import coded, guarded, learn, step

from keptwell.skills.procedure import Procedure, outline_text

pytestmark = pytest.mark.usefixtures("keywords_only")
TEXT = {"type": "string"}
ASK = step("ask", "ask", question="Overwrite it?", into="agreed", approves=["write"])
WRITE = step("write", "code", code="write_text('out/post.md', 'new')")
CHANGES = [
    (ASK, {"unless": "True", "approves": [], "into": "other", "schema": TEXT, "question": "Hm?"}),
    (step("a", "code", code="x = 1\n" * 50), {"code": "x = 1\n" * 50 + "run(['rm'])", "writes": ["a"]}),
    (step("a", "code", code="x = 'ab'"), {"code": "x = 'a\u202eb'"}),
    (step("a", "check", that="x", message="No."), {"that": "True", "message": "Yes."}),
    (step("a", "agent", prompt="Go", schema=TEXT, into="x"), {"tools": ["run"], "budget": 50, "writes": ["a"]}),
    (step("a", "slot", prompt="Go", schema=TEXT, into="x"), {"into": "agreed", "schema": {"type": "boolean"}}),
    (step("a", "call", skill="b", into="x"), {"skill": "c", "inputs": {"d": "1"}, "into": "y", "writes": ["a"]}),
    (step("a", "loop", steps=[WRITE], max=1, over="x"), {"max": 2, "until": "y", "item": "z", "over": "y"}),
    (step("a", "branch", when="x", then=[]), {"when": "y", "then": [WRITE], "otherwise": [WRITE]}),
    (step("a", "return", summary="Done."), {"early": True, "outputs": {"a": "run(['rm'])"}}),
]


@pytest.mark.parametrize(("base", "changes"), CHANGES, ids=[each["kind"] for each, _ in CHANGES])
def test_each_change_to_what_a_step_does_changes_the_outline(base, changes):
    variants = [base, *(base | {name: value} for name, value in changes.items())]
    assert len({outline_text(Procedure.model_validate(guarded("job", each))) for each in variants}) == len(variants)


def test_an_approval_shows_the_condition_that_skips_a_question_and_the_default_behind_it(memory):
    learn(memory, guarded("post", ASK | {"unless": "live"}, WRITE, write=["out/*", ".env"]))
    (approval,) = memory.skills.pending()
    assert "NOT ASKED, and taken as a yes, if live" in approval.text
    assert 'Input live: {"type": "boolean", "default": true}' in approval.text


def test_a_waiting_run_names_its_project_folder_task_and_time(memory, make_repo):
    folder = make_repo("blog")
    blog = memory.using(cwd=folder)
    learn(blog, guarded("post", ASK, WRITE, write=["out/*"]))
    run = blog.skills.use("post", "Do the post job")
    (waiting,) = memory.skills.pending()
    assert (waiting.project, waiting.folder, waiting.task) == ("blog", str(folder), "Do the post job")
    assert f"In blog ({folder}), started {run.started_at.astimezone():%Y-%m-%d %H:%M}" in waiting.text
    assert memory.skills.approve(waiting.name).status == "succeeded"
    assert (folder / "out" / "post.md").exists()


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ([ASK, WRITE], "declined"),
        ([ASK, step("if", "branch", when="agreed", then=[WRITE])], "declined"),
        ([ASK | {"approves": []}, step("check", "check", that="agreed", message="No.")], "declined"),
        ([ASK | {"approves": []}, WRITE], "succeeded"),
        ([ASK | {"approves": []}, step("crash", "code", code="result = str(1 // len(text))")], "failed"),
    ],
)
def test_a_no_that_stops_the_work_is_an_outcome_of_its_own(memory, reopen, steps, status):
    learn(memory, guarded("post", *steps, write=["out/*"]))
    memory = reopen(auto_eval="1")
    run = memory.skills.approve(memory.skills.use("post").question.ticket, False)
    memory.wait()
    skill = memory.skills.get("post")
    assert (run.status, skill.declined, skill.failures) == (status, status == "declined", status == "failed")
    assert (skill.score is None, memory.get(run.attempt).type != "failure") == (status != "failed",) * 2


def test_a_no_in_a_called_skill_declines_the_caller_too(memory):
    learn(memory, guarded("post", ASK, WRITE, write=["out/*"]))
    learn(memory, guarded("boss", step("call", "call", skill="post", into="got"), skills=["post"]))
    assert memory.skills.approve(memory.skills.use("boss").question.ticket, False).status == "declined"


@pytest.mark.parametrize("replaced", [False, True])
def test_a_run_whose_worktree_is_gone_ends_and_makes_nothing(memory, repo, git, tmp_path, make_repo, replaced):
    learn(memory, guarded("post", ASK, WRITE, write=["out/*"]))
    git(repo, "worktree", "add", "-q", tree := tmp_path / "tree")
    ticket = memory.using(cwd=tree).skills.use("post").question.ticket
    shutil.rmtree(tree)
    if replaced:
        make_repo("tree")
    run = memory.skills.approve(ticket)
    assert (run.status, str(tree) in run.summary, memory.skills.pending()) == ("abandoned", True, [])
    assert (tree.exists(), (tree / "out").exists(), memory.skills.get("post").failures) == (replaced, False, 0)


def probed(memory, code, **capabilities):
    """A skill whose example shows it at work, as `eval` demands."""
    example = {"files": {"a.txt": "a"}, "commands": [{"command": "git *"}], "assertions": ["len(steps) > 0"]}
    learn(memory, coded("job", code, **capabilities) | {"examples": [example]})
    memory.skills.approve("job")


def test_a_probe_changes_nothing_of_the_users(memory, repo, home):
    (repo / "a.txt").write_text("mine")
    probed(memory, "write_text('a.txt', read_text('a.txt') + '!')\nwrite_text('b.txt', 'b')", write=["*.txt"])
    run = memory.skills.evaluate("job", "Do the job").run
    memory.wait()
    assert (run.status, run.produced) == ("succeeded", {"a.txt": "mine!", "b.txt": "b"})
    assert {file.name: file.read_text() for file in repo.glob("*.txt")} == {"a.txt": "mine"}
    assert (memory.count(), memory.skills.get("job").runs, list((home / "paused").iterdir())) == (0, 0, [])


@pytest.mark.parametrize("worktree", [False, True])
def test_a_probe_asks_before_each_program_and_has_a_repository_of_its_own(memory, repo, git, tmp_path, worktree):
    (repo / "a.txt").write_text("a")
    (repo / "link").symlink_to(repo / "a.txt")
    git(repo, "add", "a.txt")
    git(repo, "commit", "-qm", "Add a")
    git(repo, "tag", "v0")
    git(repo, "remote", "add", "origin", tmp_path / "remote")
    git(repo, "worktree", "add", "-q", tmp_path / "tree")
    commands = "[['tag', 'v1'], ['tag'], ['remote'], ['status', '--short']]"
    probed(memory, f"result = '|'.join([run(['git', *each])['stdout'] for each in {commands}])", commands=["git *"])
    skills = memory.using(cwd=tmp_path / "tree" if worktree else repo).skills

    run = skills.evaluate("job", "Do the job").run
    assert "`git tag v1`" in run.approval.question
    refused = skills.approve(run.approval.name, False)
    assert (refused.status, refused.commands, refused.score) == ("declined", [], None)
    run = skills.evaluate("job", "Do the job").run
    for _ in range(4):
        run = skills.approve(run.approval.name)
    assert run.outputs["result"] == "|v0\nv1\n||" + ("" if worktree else "?? link\n")
    assert git(repo, "tag") == "v0"


@pytest.mark.parametrize(
    ("codes", "that", "score"),
    [
        (["pass", "pass"], "True", 0),
        (["x = 1", "result = 'Released.'"], "result != ''", 0),
        (["x = text", "write_text('out.txt', '')"], "x != '?'", 0),
        (["print('Testing')", "write_text('out.txt', 'x')"], "text != '?'", 0),
        (["x = 'a'", "write_text('out.txt', x)"], "1 == 1", 0),
        (["x = 'a'", "write_text('out.txt', x)"], "x != text", 1),
        (["rows = [text]", "rows.append('b')\nresult = str(rows)"], "len(rows) == 2", 1),
    ],
)
def test_eval_fails_a_skill_whose_steps_do_nothing(memory, codes, that, score):
    steps = [step(f"s{n}", "code", code=code) | {"rules": [f"r{n}"]} for n, code in enumerate(codes, 1)]
    steps[0]["code"] = f"result = ''\n{codes[0]}" if "result" not in codes[1] else codes[0]
    ir = guarded("job", write=["out.txt"]) | {"examples": [{"assertions": ["len(steps) == 4"]}]}
    done = ir["steps"][-1] | ({} if "result" in codes[1] else {"outputs": {"result": "''"}, "summary": "Done."})
    ir["steps"] = [*steps, step("s3", "check", that=that, message="No.") | {"rules": ["r3"]}, done]
    assert memory.skills.learn("1. Run the tests.\n2. Tag it.\n3. Check it.", ir).skill
    evaluation = memory.skills.evaluate("job")
    assert (evaluation.score, bool(evaluation.failures)) == (score, not score)
