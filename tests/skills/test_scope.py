"""Where a skill lives: in one project, in all, or in a repository's files."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from procedures import EXAMPLES, SOURCE, coded, learn, tidy

from keptwell import Memory
from keptwell.errors import NotFound, Refused
from keptwell.settings import Settings

pytestmark = pytest.mark.usefixtures("keywords_only")
TAG = coded("tag", "run(['git', 'tag', 'v1'])", commands=["git tag *"])
RELEASED = Path(__file__).parents[1] / "fixtures" / "skills" / "format-5.db.gz"


def listed(memory):
    return {each.signature: (each.scope, each.gate) for each in memory.skills.library()}


@pytest.fixture
def clone(memory, repo, git, tmp_path):
    """A teammate, with a home of their own, in a clone that has the skill `tag`."""
    learn(memory, TAG)
    memory.skills.approve("tag")
    assert memory.skills.share("tag") == repo / ".keptwell" / "skills" / "tag"
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Add a skill")
    git(tmp_path, "clone", "-q", repo, "clone")
    with Memory.open(
        cwd=tmp_path / "clone", settings=Settings(home=tmp_path / "other", recall_mode="lexical")
    ) as other:
        yield other


def test_a_skill_and_its_approval_belong_to_their_repository(memory, repo, make_repo, git, tmp_path):
    learn(memory, TAG)
    memory.skills.approve("tag")
    blog = memory.using(cwd=make_repo("blog"))
    assert listed(blog) == {} and blog.skills.pending() == []
    with pytest.raises(NotFound, match="belongs to shop"):
        blog.skills.use("tag")
    assert [(project.name, skill.signature) for project, skill in blog.skills.elsewhere()] == [("shop", "tag")]
    assert (learn(blog, TAG).version, listed(blog)) == (1, {"tag": ("project", "needs approval")})
    blog.skills.forget("tag")
    git(repo, "worktree", "add", "-q", tmp_path / "branch")
    assert listed(memory.using(cwd=tmp_path / "branch")) == {"tag": ("project", "approved")}
    assert git(repo, "status", "--porcelain") == ""


def test_a_global_skill_serves_each_project_that_has_none_of_its_name(memory, make_repo, user_home):
    blog = memory.using(cwd=make_repo("blog"))
    learn(memory, coded("say", "result = 'all'"), everywhere=True)
    learn(memory.using(cwd=user_home), coded("home", "result = 'x'"))
    learn(blog, coded("say", "result = 'blog'"))
    assert [each.skills.use("say").outputs["result"] for each in (memory, blog)] == ["all", "blog"]
    assert listed(memory) == {"home": ("global", "open"), "say": ("global", "open")}
    assert memory.skills.relearn("say", ir=coded("say", "result = 'new'")).skill.scope == "global"
    assert [(each.skills.get("say").version, len(each.skills.runs("say"))) for each in (memory, blog)] == [
        (2, 1),
        (1, 1),
    ]


def test_a_committed_skill_is_listed_unapproved_in_a_clone_and_runs_after_approval(memory, clone, git):
    assert listed(memory) == {"tag": ("repository", "approved")}
    assert listed(clone) == {"tag": ("repository", "needs approval")}
    with pytest.raises(Refused, match="approval"):
        clone.skills.use("tag")
    (approval,) = clone.skills.solve("Do the tag job").approvals
    assert git(clone.context.cwd, "tag") == ""
    clone.skills.approve("tag", digest=approval.digest)
    assert clone.skills.solve("Do the tag job").run.status == "succeeded"
    assert git(clone.context.cwd, "tag") == "v1"
    with pytest.raises(Refused, match="Delete"):
        clone.skills.forget("tag")


@pytest.mark.parametrize(("name", "old", "new"), [("ir.json", "v1", "v2"), ("SKILL.md", "job.", "job. Never push.")])
def test_an_approval_ends_when_a_file_changes_and_the_skill_goes_with_its_files(clone, name, old, new):
    clone.skills.approve("tag")
    seen = clone.skills.get("tag").digest
    file = clone.context.cwd / ".keptwell" / "skills" / "tag" / name
    file.write_text(file.read_text().replace(old, new))
    assert listed(clone) == {"tag": ("repository", "needs approval")}
    assert ("does not match" in clone.skills.pending()[0].question) == (name == "SKILL.md")
    with pytest.raises(Refused, match="has changed"):
        clone.skills.approve("tag", digest=seen)
    shutil.rmtree(file.parent)
    assert listed(clone) == {}


def test_listing_files_runs_nothing_and_even_a_harmless_one_needs_approval(memory, repo, monkeypatch):
    shutil.copytree(EXAMPLES, repo / ".keptwell" / "skills")
    with monkeypatch.context() as patch:
        patch.setattr("keptwell.skills.sandbox._session", lambda **_: pytest.fail("the sandbox was started"))
        assert set(listed(memory).values()) == {("repository", "needs approval")}
        assert len(memory.skills.pending()) == 3
        assert memory.skills.solve("Check the docs for broken links").approvals
    assert memory.context.db.value("SELECT count(*) FROM skills") == 0
    memory.skills.approve("check_links")
    assert memory.skills.use("check_links").status == "succeeded"


def test_files_that_are_unsound_are_named_and_hide_no_others(memory, repo, tmp_path):
    def place(name, ir, source=SOURCE):
        (folder := repo / ".keptwell" / "skills" / name).mkdir(parents=True)
        (folder / "ir.json").write_text(ir if isinstance(ir, str) else json.dumps(ir), encoding="utf-16")
        (folder / "SKILL.md").write_text(source, newline="\r\n")
        return folder

    place("a", tidy(write={"code": "write_text('tidy.csv', 'x')"}))
    place("b", tidy())
    place("c", "<<<<<<< HEAD")
    place("d", tidy(signature="d", read={"code": "def"}))
    (tmp_path / "private.md").write_text(SOURCE)
    (link := place("e", tidy(signature="e")) / "SKILL.md").unlink()
    link.symlink_to(tmp_path / "private.md")
    assert list(listed(memory)) == ["tidy_table"]
    for problem, cause in zip(memory.skills.problems(), ["that of a", "JSON", "Python", "link out"], strict=True):
        assert cause in problem
    with pytest.raises(Refused, match="does not pass the gates"):
        memory.skills.approve("tidy_table")


def test_a_persons_own_version_leaves_the_files_alone_until_it_is_shared(clone, git):
    folder, skills = clone.context.cwd, clone.skills
    compiled = skills.relearn("tag", ir=coded("tag", "result = 'harmless'"))
    assert "keptwell share tag" in compiled.warnings[0]
    assert (listed(clone), git(folder, "status", "--porcelain")) == ({"tag": ("project", "needs approval")}, "")
    skills.share("tag")
    assert listed(clone) == {"tag": ("repository", "needs approval")}
    assert git(folder, "status", "--porcelain") == "M .keptwell/skills/tag/ir.json"
    assert skills.compile(".keptwell/skills/tag", coded("tag", "result = 'third'")).skill.scope == "repository"
    assert "third" in (folder / ".keptwell/skills/tag/ir.json").read_text()


def test_skills_approvals_and_paused_runs_of_the_released_version_keep_working(home, make_repo, git):
    """The store was written by that version, in a repository that is gone."""
    home.mkdir()
    (home / "keptwell.db").write_bytes(gzip.decompress(RELEASED.read_bytes()))
    blog = make_repo("blog")
    with Memory.open(home, cwd=blog) as memory:
        assert listed(memory) == {
            "careful": ("global", "open"),
            "status": ("global", "needs approval"),
            "tag": ("global", "approved"),
        }
        assert (memory.skills.get("tag").runs, memory.context.db.check()) == (1, [])
        assert memory.skills.use("tag").status == "succeeded"
        waiting = memory.skills.pending()[-1]
        assert (waiting.project, Path(waiting.folder).name, waiting.task) == ("shop", "shop", "Be careful")
    assert git(blog, "tag") == "v1"
