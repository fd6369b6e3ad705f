import pytest

from keptwell import Turn
from keptwell.errors import InvalidInput, NotFound, Refused
from keptwell.store import projects, sessions
from keptwell.text.times import now_micros

pytestmark = pytest.mark.usefixtures("keywords_only")


def texts(memory, pod):
    return {record.text for record in memory.pods.get(pod).memories}


def listed(memory, *kind, **options):
    return [pod.name for pod in memory.pods.list(*kind, **options)]


def test_all_five_types_are_listed(memory):
    memory.using(session="s1").remember("Priya owns the ledger")
    memory.pods.create("launch")
    memory.pods.create("acme slack", "connector_workspace", metadata={"platform": "slack"})
    assert [(pod.type, pod.name, pod.memories) for pod in memory.pods.list()] == [
        ("project", "shop", 1),
        ("custom", "launch", 0),
        ("connector_workspace", "acme slack", 0),
        ("person", "Priya", 1),
        ("session", "s1", 1),
    ]
    for pod in memory.pods.list():
        assert memory.pods.get(pod.uid).pod.name == pod.name
    assert memory.using(workspace="other").pods.list() == []


def test_a_custom_pod_scopes_a_search_across_projects(memory, make_repo):
    memory.pods.create("launch")
    memory.remember("the launch is on a Tuesday", pod="launch")
    other = memory.using(cwd=make_repo("blog")).remember("the launch post needs a picture")
    memory.remember("launch codes are rotated monthly")
    assert memory.pods.attach("Launch", [other.uid]) == 1
    assert {hit.text for hit in memory.search("launch", scope=["launch"])} == {"the launch is on a Tuesday", other.text}
    assert memory.pods.detach("launch", [other.id]) == 1
    assert texts(memory, "launch") == {"the launch is on a Tuesday"}


def test_an_archived_pod_takes_nothing_new_and_can_be_restored(memory):
    memory.pods.create("launch")
    memory.remember("the launch is on a Tuesday", pod="launch")
    memory.pods.archive("launch")
    memory.pods.archive("shop")
    assert (listed(memory), listed(memory, status="archived")) == ([], ["shop", "launch"])
    assert memory.search("launch", scope=["launch"])
    with pytest.raises(Refused, match="archived"):
        memory.remember("more", pod="launch")
    memory.pods.restore("launch")
    assert listed(memory) == ["launch"]
    memory.pods.delete("launch")
    assert (listed(memory), memory.count()) == ([], 1)


def test_a_session_pod_closes_with_its_conversation_or_after_a_silent_day(memory):
    memory.using(session="live").remember("the cache is cold after a deploy")
    memory.add_turns("crashed", [Turn("Ana", "hello", "2020-01-01")])
    assert listed(memory, "session") == ["live"]
    sessions.set_ended(memory.context.db, memory.workspace, "live", now_micros())
    assert listed(memory, "session", status="archived") == ["live", "crashed"]
    assert texts(memory, "session-live") == {"the cache is cold after a deploy"}


def test_a_person_pod_gathers_what_names_them_before_and_after(memory):
    about = ["Priya prefers small PRs", "ping @psharma about refunds", "priya@acme.test gets the pager mail"]
    memory.remember(about[0])
    memory.pods.create("Priya Sharma", "person", email="priya@acme.test")
    pod = memory.pods.create("Priya Sharma", "person", handles={"github": "psharma"})
    memory.remember_all([*about[1:], "Priya Patel joined sales", "Supriya likes tea", "the priya-bot is flaky"])
    assert pod.metadata == {"name": "Priya Sharma", "email": "priya@acme.test", "handles": {"github": "psharma"}}
    assert texts(memory, pod.uid) == set(about)
    assert [hit.text for hit in memory.search("refunds", scope=["Priya Sharma"])][:1] == [about[1]]


def test_a_handle_is_an_alias_in_the_graph(memory):
    memory.pods.create("Priya", "person", handles={"github": "psharma"})
    memory.remember_all(["@psharma owns the ledger", "Priya owns the importer"])
    assert {each.object.name for each in memory.graph.query("Priya")} == {"ledger", "importer"}
    assert listed(memory, "person") == ["Priya"]


def test_a_document_joins_a_pod_whole(memory):
    memory.ingest(content="# Runbook\n\nRestart the worker first.", title="Runbook")
    [document] = memory.pods.get("shop").documents
    memory.pods.create("on-call")
    memory.pods.attach("on-call", [document.uid])
    assert memory.pods.get("on-call").documents == [document]


def test_attaching_to_a_project_moves_a_fact(memory, make_repo):
    blog = memory.using(cwd=make_repo("blog"))
    blog.remember("posts are written in Markdown")
    misfiled = memory.remember("comments are moderated")
    memory.pods.attach("blog", [misfiled.id])
    assert (memory.search("comments"), blog.search("comments")[0].id) == ([], misfiled.id)


def test_a_moved_fact_speaks_for_its_new_project(memory, make_repo):
    memory.using(cwd=make_repo("blog")).remember("posts are written in Markdown")
    ours, named = memory.remember_all(["we use pnpm", "shop uses Redis"])
    memory.pods.attach("blog", [ours.id, named.id])
    memory.wait()
    found = {each.object.name: each.subject.name for each in memory.graph.query(predicate="uses")}
    assert (found["pnpm"], found["Redis"]) == ("blog", "shop")


def test_merged_projects_share_everything_from_either_folder(memory, make_repo):
    folder = make_repo("shop-old")
    old = memory.using(cwd=folder)
    for view in (memory, old):
        view.remember("deploys happen on Tuesdays")
        view.forget(view.remember("the cache is cold").id)
    old.remember("we use pnpm")
    assert memory.pods.merge("shop-old", "shop") == 3
    assert memory.using(cwd=folder).project.uid == memory.project.uid
    assert sorted(each.text for each in memory.recent()) == ["deploys happen on Tuesdays", "we use pnpm"]
    assert memory.search("pnpm")[0].project_name == "shop"
    assert listed(memory, "project") == ["shop"]
    assert [each.object.name for each in memory.graph.query("shop")] == ["pnpm"]


@pytest.mark.sqlite_only
def test_a_merge_reaches_every_table_that_names_a_project(memory):
    db = memory.context.db
    tables = [name for (name,) in db.rows("SELECT name FROM sqlite_master WHERE type = 'table'")]
    named = {table for table in tables if "project" in [row[1] for row in db.rows(f"PRAGMA table_info({table})")]}
    assert set(projects.project_tables()) == named


def test_an_unknown_pod_gets_near_matches_and_nothing_is_saved(memory):
    memory.pods.create("launch")
    for call in (
        memory.pods.get,
        lambda name: memory.remember("x y z", pod=name),
        lambda n: memory.search("x", scope=[n]),
    ):
        with pytest.raises(NotFound, match="Near matches: launch"):
            call("lanch")
    assert memory.count(scope="global") == 0


def test_bad_requests_change_nothing(memory):
    saved = memory.remember("deploys happen on Tuesdays")
    memory.pods.create("launch")
    for name, kind in (("launch", "custom"), ("shop", "custom"), ("global", "custom"), ("x", "session"), ("x", "club")):
        with pytest.raises(InvalidInput):
            memory.pods.create(name, kind)
    for source, target in (("shop", "shop"), ("launch", "shop"), ("shop", "global")):
        with pytest.raises(InvalidInput):
            memory.pods.merge(source, target)
    with pytest.raises(NotFound):
        memory.pods.attach("launch", [saved.id, 999])
    assert texts(memory, "launch") == set()


def test_a_correction_stays_in_the_pod(memory):
    memory.pods.create("launch")
    memory.update(memory.remember("the launch is on a Tuesday", pod="launch").id, "the launch is on a Friday")
    assert texts(memory, "launch") == {"the launch is on a Friday"}


def test_a_persons_address_comes_from_git_when_the_name_is_exactly_an_authors(memory, repo, git):
    git(repo, "commit", "-q", "--allow-empty", "-m", "Work", "--author", "Ana Souza <ana@acme.test>")
    memory.remember_all(["Ana Souza owns the ledger", "Ana owns the importer"])
    assert memory.pods.get("Ana Souza").pod.metadata == {"name": "Ana Souza", "email": "ana@acme.test"}
    assert memory.pods.get("Ana").pod.metadata == {"name": "Ana"}


def test_metadata_for_a_project_is_refused_and_not_dropped(memory):
    with pytest.raises(InvalidInput, match="no metadata"):
        memory.pods.create("blog", type="project", metadata={"owner": "Ana"})
    assert "blog" not in listed(memory, "project")
