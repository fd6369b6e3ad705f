"""A skill runs unasked only for an order of its whole job, and with the inputs that the order states."""

import random

import pytest
from procedures import step

from keptwell.skills.procedure import Procedure, Shape
from keptwell.skills.replies import route_reply
from keptwell.skills.routing.match import KnownSkill, match
from keptwell.skills.routing.reading import read_task
from keptwell.skills.routing.values import value_of
from keptwell.skills.standalone.shapes import misfits

SOURCE = "1. Check that the tree is clean.\n2. Choose the next version.\n3. Tag the commit."
RELEASE = {
    "signature": "cut_release",
    "intent": "Cut a release: check that the tree is clean, choose the next version and tag the commit.",
    "inputs": {"bump": {"type": "string", "enum": ["patch", "minor", "major"], "default": "patch"}},
    "capabilities": {"commands": ["git status *", "git tag *"]},
    "steps": [
        step("clean", "check", that="not run(['git', 'status', '-s'])['stdout']", message="The tree is dirty."),
        step("choose", "code", code="name = 'next-' + bump") | {"rules": ["r2"]},
        step("tag", "code", code="run(['git', 'tag', name])") | {"rules": ["r3"]},
        {"id": "done", "kind": "return", "summary": "Tagged {name}."},
    ],
    "examples": [{"commands": [{"command": "git *"}], "assertions": ["len(ran) == 2"]}],
}
NO_ORDERS = [
    "did we cut a release?",
    "should we cut a minor release",
    "cut a release?",
    "Tell me how to cut a release",
    "Check if we cut a release",
    "Don't cut a release yet",
    "Cut a release. Actually, never mind.",
    "We cut a release yesterday",
    "Release cut.",
    "I'll cut a release later",
    "check the tree is clean",
    "Check that the tree is clean",
    "Tag the commit",
]
OTHER_JOBS = [
    "Cut a release once CI passes",
    "Sam said: cut a release",
    "Cut a release and push the tag",
    "Cut a release, it also needs to go to PyPI",
    "Cut a release candidate",
    "Cut release 2.0.0",
    "Cut a release without checking the tree",
    "Delete the release",
    "Get me the release",
    "Postpone the release",
    "Think about cutting a release",
    "Start planning a release",
    "Cut two releases",
    "Cut a release and an announcement",
    "Cut a release across every repo in the org",
    "latest release please",
]
INPUTS = {
    "source": {"type": "string", "format": "path", "description": "The file to export."},
    "output": {"type": "string", "format": "path", "default": "out.json", "description": "Where to write."},
    "days": {"type": "integer", "default": 30, "minimum": 1, "description": "How many days back to go."},
    "env": {"type": "string", "enum": ["dev", "production"], "default": "dev"},
    "dry_run": {"type": "boolean", "default": False},
    "push": {"type": "boolean", "default": True},
}
EXPORT = Procedure.model_validate(RELEASE | {"signature": "export", "intent": "Export the records.", "inputs": INPUTS})


@pytest.fixture
def release(memory):
    assert memory.skills.learn(SOURCE, RELEASE).skill
    memory.skills.approve("cut_release")


@pytest.mark.parametrize("recall_mode", ["hybrid", "lexical"])
def test_only_an_order_of_the_whole_job_runs_a_skill(release, reopen, repo, git, recall_mode):
    skills = reopen(recall_mode=recall_mode).skills
    assert [task for task in [*NO_ORDERS, *OTHER_JOBS] if skills.solve(task).route == "HIT"] == []
    assert git(repo, "tag") == ""
    orders = {
        "Cut a release": "patch",
        "Cut a minor release": "minor",
        "CI is green, so could you ship a major release for me?": "major",
        "time for a bugfix release": "patch",
    }
    assert {task: skills.solve(task).run.summary for task in orders} == {
        t: f"Tagged next-{b}." for t, b in orders.items()
    }


def test_no_model_is_asked_to_run_or_compile_for_what_is_no_order(release, reopen, frontier, repo, git):
    skills = reopen(frontier_model=frontier.name).skills
    for task in [*NO_ORDERS, "Why is the office so cold?"]:
        solved = skills.solve(task)
        assert (solved.run, solved.compiled, bool(solved.reason)) == (None, None, True), task
    assert frontier.requests == []
    frontier.say({"route": "NONE"})
    assert skills.solve("Cut a release once CI passes").compiled is None
    assert git(repo, "tag") == ""


def test_an_unsure_route_offers_the_call_that_would_run_the_skill(memory, release):
    task = "Should we cut a minor release?"
    reply = route_reply(memory.skills.solve(task), task)
    assert "Nothing was run: it is a question." in reply
    assert 'use_skill(signature="cut_release", inputs={"bump": "minor"})' in reply


@pytest.mark.parametrize(
    "task",
    [
        "Cut a minor or major release",
        "Cut a release, but not a patch",
        "Cut a tiny release",
        "Cut a release. It's enormous.",
        "The last one was a minor. Cut a release",
        "There are breaking changes. Cut a release",
    ],
)
def test_a_value_that_cannot_be_read_is_asked_for(memory, release, task):
    run = memory.skills.use("cut_release", task)
    assert (run.question.kind, run.commands) == ("inputs", [])
    assert memory.skills.resume(run.question.ticket, {"bump": "major"}).summary == "Tagged next-major."


def test_a_word_that_an_earlier_task_used_for_a_value_does_not_become_the_default(memory, release):
    assert memory.skills.use("cut_release", "Cut a huge release", {"bump": "major"}).summary == "Tagged next-major."
    assert memory.skills.solve("Cut a huge release").run.question.kind == "inputs"


@pytest.mark.parametrize(
    ("task", "values"),
    [
        ("Export a.csv to b/c.json", {"source": "a.csv", "output": "b/c.json"}),
        ("Export the prod records", {"env": "production"}),
        ("Export a.csv for the last ten days", {"source": "a.csv", "days": 10}),
        ("Export a.csv as a dry run, but don't push", {"source": "a.csv", "dry_run": True, "push": False}),
        ("Export the last 2 weeks", {"days": 14}),
        ("Export the last 48 hours, env=production", {"days": 2, "env": "production"}),
        ("Export from production rather than dev", {"env": "production"}),
        ('Export "my data.csv" to "Q3 out.json"', {"source": "my data.csv", "output": "Q3 out.json"}),
        ("Export it but don't push", {"push": False}),
        ("Export as a dry run, days=3", {"dry_run": True, "days": 3}),
        ("Export it, capped at 3 days", {"days": 3}),
    ],
)
def test_the_values_that_a_task_states_are_read(task, values, pair_model):
    assert read_task(task, EXPORT, pair_model).values == values


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("Export a.csv and b.csv", "source"),
        ("Export the last 0 days", "days"),
        ("Export the last 3 hours", "days"),
        ("Export the last 3 months", "days"),
        ("Export it on that env", "env"),
        ("Export it but keep the push", "push"),
        ("Export anywhere except production", "env"),
        ("Export from dev or production", "env"),
    ],
)
def test_a_value_in_doubt_is_neither_taken_nor_left_to_its_default(task, name, pair_model):
    stated = read_task(task, EXPORT, pair_model)
    assert name in stated.doubtful and name not in stated.values


def test_a_file_to_read_is_never_taken_for_the_one_to_write(pair_model):
    assert "output" not in read_task("Export a.csv from prod", EXPORT, pair_model).values


@pytest.mark.parametrize(
    ("intent", "inputs", "task", "wanted"),
    [
        (
            "Upgrades one package in uv.lock.",
            {"package": {"type": "string", "description": "The name of the package."}},
            "our ruff pin is ancient, move it up in uv.lock",
            {"package": "ruff"},
        ),
        (
            "Grants a user SELECT on one schema of the warehouse.",
            {"user": {"type": "string"}, "schema": {"type": "string"}},
            "request approved, grant select on core to tberg",
            {"user": "tberg", "schema": "core"},
        ),
        (
            "Shifts the page numbers in a book's index.",
            {"from_page": {"type": "integer"}, "offset": {"type": "integer", "default": 2}},
            "Could you add 4 to the index's page numbers, starting at page 210?",
            {"from_page": 210, "offset": 4},
        ),
    ],
)
def test_a_stated_value_is_read_or_asked_for(intent, inputs, task, wanted, pair_model):
    stated = read_task(task, Procedure.model_validate(RELEASE | {"intent": intent, "inputs": inputs}), pair_model)
    assert stated.values == {name: value for name, value in wanted.items() if name not in stated.doubtful}


def test_a_list_of_files_is_never_given_one_file_as_text():
    files = {"files": {"type": "array", "format": "path", "items": {"type": "string"}}}
    stated = read_task("Cut release a.csv", Procedure.model_validate(RELEASE | {"inputs": files}), None)
    assert (stated.values, stated.doubtful) == ({}, {"files"})


def test_a_task_in_the_skills_own_words_waits_for_no_download(memory, release, monkeypatch):
    fetches = []
    monkeypatch.setattr(memory.context.models, "pair_model", lambda fetch: fetches.append(fetch))
    assert memory.skills.solve("Cut a minor release").run.summary == "Tagged next-minor."
    assert fetches == [False, False]


def test_a_number_in_words_is_never_dropped(pair_model):
    procedure = Procedure.model_validate(RELEASE | {"inputs": {"days": INPUTS["days"], "limit": INPUTS["days"]}})
    stated = read_task("ten releases", procedure, pair_model)
    assert stated.doubtful or stated.values == {"limit": 10}


@pytest.mark.parametrize(
    ("task", "kind", "about", "value"),
    [
        ("the last [two weeks].", "integer", "days", 14),
        ("the last [2] weeks", "integer", "days", 14),
        ("going back [48h]", "integer", "Age in days", 2),
        ("a [30-day] window", "integer", "days", 30),
        ("for [an hour], then", "integer", "minutes", 60),
        ("[3] hours", "integer", "days", None),
        ("[3] months", "integer", "days", None),
        ("[2] GB", "integer", "Size in MB", None),
        ("top [5,] weeks ago", "integer", "days", 5),
        ("[1,200] rows", "integer", "rows", 1200),
        ("[2] thousand rows", "integer", "rows", None),
        ("[twenty] five rows", "integer", "rows", None),
        ("[ninety] days", "integer", "days", 90),
        ("[8] cm wide", "integer", "width in mm", None),
        ("at [4k]", "integer", "pixels", None),
        ("[70/30]", "integer", "percent", None),
        ("over [30%,] say", "integer", "Percentage of rows", 30),
        ("[--days=3]", "integer", "days", 3),
        ("[0.5]", "number", "share", 0.5),
        ("read [“my data.csv”.]", "string", "file", "my data.csv"),
        ('read "my [data.csv"]', "string", "file", None),
        ("[acme's] key, it's old", "string", "partner", "acme"),
        ("the folder [(../docs/)]", "string", "folder", "../docs/"),
    ],
)
def test_the_words_that_state_an_input_give_its_value_or_none(task, kind, about, value):
    first, last = (len(task[: task.index(mark) + 1].split()) for mark in "[]")
    words = task.replace("[", "").replace("]", "").split()
    assert value_of(words, slice(first - 1, last), "x", Shape(type=kind, description=about)) == value


def test_with_no_pair_model_only_a_task_in_the_skills_own_words_runs_it(release, reopen):
    skills = reopen(pair_model="off").skills
    assert skills.solve("Please cut a minor release.").run.summary == "Tagged next-minor."
    tasks = [*NO_ORDERS, *OTHER_JOBS, "Ship a release", "Cut a minor major release"]
    assert [task for task in tasks if skills.solve(task).route == "HIT"] == []
    assert skills.use("cut_release", "Ship something huge").question.kind == "inputs"


def test_a_task_too_long_to_read_whole_runs_nothing(memory, release):
    assert memory.skills.solve(f"Cut a minor release. {'It is high time. ' * 100} No, don't.").run is None


def test_what_a_skill_rules_out_is_no_word_of_its_own(pair_model):
    skill = KnownSkill(Procedure.model_validate(RELEASE | {"intent": "Cut a release for a non-production cluster."}))
    tasks = ["Cut a release for the cluster", "Cut a release for production", "Cut a release, nothing more"]
    assert [match(task, [skill], pair_model).route for task in tasks] == ["HIT", "PARTIAL", "PARTIAL"]


@pytest.mark.parametrize(
    ("task", "route"),
    [
        ("The backlog is a mess. Could you round up the neglected pull requests for standup?", "HIT"),
        ("stale PR report, 30 days, drafts too", "HIT"),
        ("List the stale pull requests in the Android repo", "PARTIAL"),
        ("List the stale issues", "PARTIAL"),
        ("Close the stale pull requests", "PARTIAL"),
        ("List the stale pull requests and download them", "PARTIAL"),
        ("Fetch the open pull requests", "PARTIAL"),
        ("CI lists the stale pull requests", "PARTIAL"),
    ],
)
def test_a_word_that_rewords_the_job_runs_it_and_one_that_changes_it_does_not(embedding_model, pair_model, task, route):
    ir = RELEASE | {
        "signature": "list_stale_pull_requests",
        "intent": "List the pull requests that have had no activity for some days.",
        "rules": [{"id": "r1", "level": "must", "quote": "Fetch the open pull requests."}],
        "inputs": {"days": INPUTS["days"], "include_drafts": INPUTS["dry_run"]},
    }
    assert match(task, [KnownSkill(Procedure.model_validate(ir))], pair_model, embedding_model).route == route


def test_a_task_never_runs_the_sibling_of_its_skill(pair_model, embedding_model):
    intents = {
        "create_migration": "Creates an empty, timestamped database migration with a given name.",
        "apply_migrations": "Applies all pending database migrations to one environment.",
    }
    library = [
        KnownSkill(Procedure.model_validate(RELEASE | {"signature": name, "intent": intent, "inputs": {}}))
        for name, intent in intents.items()
    ]
    tasks = ["apply the migrations", "just pulled main, get my db migrated", "go ahead with the pending db migrations"]
    found = [match(task, library, pair_model, embedding_model) for task in tasks]
    assert {each.signature for each in found if each.route == "HIT"} == {"apply_migrations"}


def test_a_skill_for_one_thing_is_not_run_for_all_of_them(pair_model):
    skill = KnownSkill(Procedure.model_validate(RELEASE | {"inputs": {"package": {"type": "string"}}}))
    tasks = ["Cut a release for web-app", "Cut a release for every package", "Cut a release for the whole project"]
    assert [match(task, [skill], pair_model).route for task in tasks] == ["HIT", "PARTIAL", "PARTIAL"]


def test_any_words_give_a_route_and_only_values_that_fit(pair_model):
    procedure, chance = Procedure.model_validate(RELEASE | {"inputs": INPUTS}), random.Random(1)
    pieces = " ".join([*NO_ORDERS, *OTHER_JOBS, "a.csv 3 days= prod push dry-run or , : ( ' \" ` — so 東京 it"]).split()
    for _ in range(20):
        task = " ".join(chance.choices(pieces, k=chance.randint(1, 7)))
        assert match(task, [KnownSkill(procedure)], pair_model).route != "HIT" or not task.lower().startswith(
            ("did", "don't")
        )
        values = read_task(task, procedure, pair_model).values
        assert not any(problem for name, value in values.items() for problem in misfits(value, INPUTS[name]))
