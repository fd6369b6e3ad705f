"""Runs leave episodes, and episodes suggest skills."""

import pytest
from conversations import ClaudeLog, hook
from procedures import coded, guarded, learn, step
from processes import injected

from keptwell.capture import work
from keptwell.records import new_uid
from keptwell.skills.offers import offer
from keptwell.text.times import now

pytestmark = pytest.mark.usefixtures("keywords_only")


def worked(memory, *commands, outcome="done"):
    episode = work.Work(uid=new_uid("episode"), started=now(), ended=now(), asked="Ship it", outcome_known=outcome)
    episode.commands = list(commands)
    work.save(memory.context, episode)


def released(memory, number, **options):
    tag = f'cd app && git tag -a v1.{number} -m "Release {number}"'
    worked(memory, f"./fix-{'abcdef'[number]}", "make build 2>&1 | tail -5", tag, "twine upload dist", **options)


def test_a_run_leaves_one_episode_that_is_found_by_its_files(memory, repo):
    (repo / "docs").mkdir()
    learn(memory, coded("write", "write_text('out.md', 'x')", write=["out.md"]))
    learn(memory, guarded("boss", step("call", "call", skill="write", into="got"), skills=["write"]))
    memory.using(cwd=repo / "docs").skills.use("boss", "Do the boss job")
    (episode,) = memory.history(file="docs/out.md")
    assert (episode.asked, episode.outcome, episode.branch) == ("Do the boss job", "done", "main")
    learn(memory, coded("crash", "result = str(1 // len(text))"))
    memory.skills.use("crash")
    assert [each.outcome for each in memory.history()] == ["failed", "done"]


def test_with_capture_off_a_run_leaves_no_episode(reopen):
    memory = reopen(capture="off")
    learn(memory, coded("job", "result = 'x'"))
    assert (memory.skills.use("job").status, memory.history()) == ("succeeded", [])


def test_commands_that_ended_well_three_times_are_offered_once(memory, make_repo, repo, tmp_path):
    released(memory, 1)
    released(memory, 2)
    released(memory, 3, outcome="failed")
    released(memory.using(cwd=make_repo("blog")), 3)
    assert offer(memory.context) == ""
    released(memory, 4)
    told = injected(hook(memory, ClaudeLog(tmp_path, repo).payload("SessionStart", source="startup")))
    assert "`make build`; `git tag -a v1.4 -m 'Release 4'`; `twine upload dist`." in told
    released(memory, 5)
    assert offer(memory.context) == ""


def test_nothing_is_offered_for_committing_or_for_what_a_skill_does(memory):
    learn(memory, coded("ship", "run(['make'])", commands=["make *", "git tag *", "twine *"]))
    for number in range(3):
        worked(memory, "git add -A", f"git commit -m 'Fix {number}'", "git push")
        released(memory, number)
    assert offer(memory.context) == ""
