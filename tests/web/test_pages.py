from datetime import UTC, datetime, timedelta

import pytest
from conversations import ClaudeLog
from procedures import compile_example, guarded, learn, step

from keptwell import Memory, Turn
from keptwell.errors import StoreError
from keptwell.text.clean import count_tokens
from keptwell.web.pages import graph

LISTS = [
    "/",
    "/history",
    "/sessions",
    "/memories",
    "/review",
    "/review/captured",
    "/review/stale",
    "/graph",
    "/sources",
    "/skills",
]


def walk(dashboard, page, selector):
    """What each page lists, following Next to the end."""
    pages = [page.texts(selector)]
    while following := page.select_one('[rel="next"]'):
        page = dashboard.open(following["href"])
        pages.append(page.texts(selector))
    return pages


def test_an_empty_store_says_what_each_page_is_for(dashboard):
    for project in ("", "all", "global", "unfiled"):
        for path in LISTS:
            assert dashboard.open(path, project=project).select(".empty p, .first-steps"), path


def test_the_overview_shows_the_hot_context_and_its_cost(dashboard, memory):
    rule = memory.remember("Always run the linter (ruff) before a commit")
    memory.remember("We decided on these steps:\nbuild, then sign (twice)", type="decision")
    memory.using(project="blog").remember("Never publish on Fridays")
    page = dashboard.open("/")
    assert page.texts(".told h3") == ["Standing instructions", "Decisions"]
    first, second = page.texts(".told a")
    assert first.startswith(f"{rule.id}Always run the linter (ruff) before a commit (instruction,")
    assert "these steps: build, then sign (twice) (decision," in second
    assert page.texts(".budget")[0].startswith(f"about {count_tokens(memory.prime())} of")
    assert page.texts(".tile b") == ["2", "0", "0"]
    assert "2 facts and notes" in page.select(".chart title")[-1].text
    assert dashboard.open("/", project="all").texts(".links a") == ["shop2 memories", "blog1 memory"]


def test_looking_does_not_count_as_use(dashboard, memory):
    saved = memory.remember("We use pnpm")
    for path in ("/", "/memories?q=pnpm", f"/memories/{saved.id}"):
        dashboard.open(path)
    assert memory.get(saved.id).uses == 0


def test_search_gives_the_apis_order_with_the_parts_of_each_score(dashboard, memory):
    memory.remember_all(["We deploy with Terraform", "Deploys need two approvals", "The mascot is a heron"])
    page, hits = dashboard.open("/memories", q="how do we deploy"), memory.search("how do we deploy", 25)
    assert page.listed == [hit.text for hit in hits] and len(hits) == 2
    assert {name.lower() for name in page.texts(".row:first-child .why th")} == set(hits[0].why)
    assert sorted(page.texts(".listing mark")) == ["Deploys", "deploy"]


def test_filters_narrow_both_browsing_and_search(dashboard, memory):
    old = memory.remember("The cache is Memcached", at="2026-01-10T15:00", tags=["infra"])
    memory.remember("The cache is Redis", at="2026-03-01", supersedes=old.id, vital=True, type="decision")
    memory.forget(memory.remember("Cache warming takes an hour", at="2026-02-01").id)
    memory.using(agent="codex").remember("A stampede once emptied the cache", type="bug", at="2026-04-01")
    memory.add_turns("talk", [Turn("user", "Is the cache on?", datetime(2026, 5, 1, tzinfo=UTC))])
    for filters, words in [
        ({"form": "turn"}, {"on?"}),
        ({"type": "decision"}, {"Redis"}),
        ({"origin": "agent"}, {"cache"}),
        ({"agent": "codex"}, {"cache"}),
        ({"state": "vital"}, {"Redis"}),
        ({"state": "forgotten"}, {"hour"}),
        ({"state": "history", "tag": "infra", "to": "2026-01-10"}, {"Memcached"}),
        ({"from": "2026-03-15", "to": "2026-04-01"}, {"cache"}),
        ({"at": "2026-01-10"}, {"Memcached"}),
    ]:
        for query in ("", "cache"):
            listed = dashboard.open("/memories", q=query, **filters).listed
            assert {text.split()[-1] for text in listed} == words, (filters, query)


def test_projects_and_workspaces_stay_apart(dashboard, memory):
    memory.using(project="blog").remember("We use Hugo")
    hidden = memory.using(workspace="client").remember("We use Maven")
    assert dashboard.open("/memories").listed == []
    assert dashboard.open("/memories", project="all").listed == ["We use Hugo"]
    elsewhere = dashboard.open("/memories", q="Hugo").select_one(".empty a")
    assert dashboard.open(elsewhere["href"]).listed == ["We use Hugo"]
    dashboard.open(f"/memories/{hidden.id}", 404)
    page = dashboard.open("/memories", workspace="client")
    dashboard.press(page.select_one('.row [value="forget"]'))
    assert not memory.using(workspace="client").get(hidden.id).current


def test_paging_shows_every_memory_once(dashboard, memory):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    said = [f"Invoice {number} was paid" for number in range(60)]
    memory.add_turns("talk", [Turn("user", text, start + timedelta(hours=hour)) for hour, text in enumerate(said)])
    pages = walk(dashboard, dashboard.open("/memories", form="turn"), ".listing .said")
    assert pages == [said[:34:-1], said[34:9:-1], said[9::-1]]
    for number, shown in (("999", 2), ("0", 0), ("-1", 0), ("²", 0), ("9" * 30, 0)):
        assert dashboard.open("/memories", page=number).listed == pages[shown]
    found = walk(dashboard, dashboard.open("/memories", q="invoice paid"), ".listing .said")
    assert [len(page) for page in found] == [25, 25, 10]
    assert {text for page in found for text in page} == set(said)


def test_the_inbox_and_the_sources_are_paged(dashboard, memory, make_conflict):
    for number in range(13):
        make_conflict(f"Ticket {number} is about tax", f"Room {number} has a projector")
    assert [len(page) for page in walk(dashboard, dashboard.open("/review/stale"), ".row")] == [25, 1]
    pages = walk(dashboard, dashboard.open("/review"), ".conflict")
    assert len(pages[0]) == 10 and sum(map(len, pages)) == memory.count_conflicts()
    for number in range(51):
        memory.ingest(content=f"Page {number}", name=f"docs/{number}.md", skip_facts=True)
    assert [len(page) for page in walk(dashboard, dashboard.open("/sources"), ".named")] == [50, 1]
    assert dashboard.open("/sources", q="S/50").texts(".named b") == ["docs/50.md"]


def test_a_captured_fact_shows_the_conversation_that_it_came_from(dashboard, memory, repo, tmp_path):
    log = ClaudeLog(tmp_path / "logs", repo).user("Please add a date library to the app")
    log.assistant("Which package manager should I run?")
    log.user("Good question. Always use pnpm in this repository.").assistant("I added date-fns with it.")
    memory.capture.backfill(log.path)
    memory.wait()
    page = dashboard.open(dashboard.open("/review/captured").select_one(".listing .said")["href"])
    before, cited, after = page.texts(".passages p")
    assert (before, after) == ("Which package manager should I run?", "I added date-fns with it.")
    assert cited.startswith("Good question.")
    assert page.texts(".passages mark") == ["Always use pnpm in this repository."]


def test_a_documents_fact_and_passages_link_to_it(dashboard, memory):
    memory.ingest(content="# Decisions\n\nWe decided to use PostgreSQL for billing.", name="decisions.md")
    memory.wait()
    for form in ("fact", "chunk"):
        page = dashboard.open(f"/memories/{memory.recent(1, form=form)[0].id}")
        source = dashboard.open(page.select_one(".origin a")["href"])
        assert source.texts("h1") == ["Decisions"] and "PostgreSQL" in source.texts(".chunk pre")[0]


def test_a_memory_shows_its_lineage_entities_and_lost_code(dashboard, memory, repo, git):
    (repo / "cart.py").write_text("def merge_carts():\n    pass\n")
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add the cart")
    old = memory.remember("`merge_carts` uses MySQL", at="2026-01-01")
    new = memory.update(old.id, "`merge_carts` uses Redis")
    memory.wait()
    (repo / "cart.py").write_text("")
    git(repo, "commit", "-am", "Drop it")
    page = dashboard.open(f"/memories/{new.id}")
    assert page.texts(".timeline b") == ["Current", "Superseded"]
    assert "Redis" in page.texts(".chip") and "merge_carts is gone" in page.texts(".anchors .flag")[0]
    assert f"superseded by #{new.id}" in dashboard.open(f"/memories/{old.id}").texts(".notice")[0]
    assert "merge_carts is gone" in dashboard.open("/review/stale").texts(".flag")[0]


def test_the_graph_shows_what_held_and_when(dashboard, memory):
    ended = memory.relate("billing", "uses", "MySQL", at="2026-01-01")
    memory.end(ended.id)
    memory.relate("billing", "depends_on", "ledger", at="2026-03-01")
    page = dashboard.open("/graph", entity="billing")
    assert sorted(page.texts(".node text")) == ["MySQL", "billing", "ledger"]
    assert (page.texts(".line.ended"), page.texts(".chosen text")) == (["uses"], ["billing"])
    assert "ledger" not in dashboard.open("/graph", at="2026-02-01").texts(".node text")
    assert dashboard.open("/graph", q="ledg").texts(".links b") == ["ledger"]


def test_a_renamed_entity_is_drawn_without_a_line_to_itself(dashboard, memory):
    memory.relate("billing", "same_as", "invoicing")
    page = dashboard.open("/graph")
    assert len(page.select(".node")) == 1 and not page.select(".line")


def test_a_large_graph_is_drawn_in_part(dashboard, memory, monkeypatch):
    monkeypatch.setattr(graph, "MOST_DRAWN", 3)
    for day, name in enumerate(("alpha", "bravo", "charlie", "delta", "echo"), 1):
        memory.relate(name, "depends_on", f"{name}-store", at=f"2026-01-0{day}")
    page = dashboard.open("/graph")
    assert len(page.select(".line")) == 3 and "too large" in page.texts(".as-of")[0]
    assert sorted(dashboard.open("/graph", entity="alpha").texts(".node text")) == ["alpha", "alpha-store"]


def test_a_skill_shows_its_steps_and_runs(dashboard, memory):
    compile_example(memory, "record-decision")
    run = memory.skills.use("record_decision", inputs={"decision": "Use Redis", "title": "Use Redis"})
    page = dashboard.open(dashboard.open("/skills").select_one(".skill")["href"])
    assert len(page.select(".steps li")) == len(memory.skills.steps("record_decision"))
    assert "Never overwrite an earlier record." in page.texts("blockquote")
    assert page.texts(".row .said") == [run.summary]
    assert dashboard.open(page.select_one(".row .said")["href"]).texts("h1")[0].startswith("Skill run")


@pytest.mark.sqlite_only
def test_markup_stays_text_wherever_it_is_stored(dashboard, memory, make_conflict, add_work):
    markup = '"><x-tag a=b>'
    memory.using(workspace=markup).remember("We use Maven")
    memory.using(project=markup, agent=markup, session=markup).remember(f"`{markup}` {markup}", tags=[markup])
    make_conflict(f"Older {markup} </textarea>{markup}", f"</title>{markup} is newer")
    memory.add_turns(markup, [Turn(markup, markup)])
    memory.relate(markup, "uses", "Redis")
    memory.ingest(content=f"# {markup}\n\n{markup}", name=f"{markup}.md")
    asker = guarded("asker", step("ask", "ask", question=markup, into="agreed")) | {"intent": f"Ask {markup}."}
    learn(memory, asker, everywhere=True)
    memory.skills.use("asker", markup)
    add_work(markup, session=markup, agent=markup, branch=markup, reply=markup, left=[markup])
    paths = [*LISTS, "/skills/asker", f"/sources/{memory.sources.documents()[0].uid}"]
    paths += [f"/memories/{each.id}" for each in memory.recent(scope="global")]
    for path in paths:
        for parameters in ({}, {"project": "all"}, {"project": markup, "q": markup, "tag": markup}):
            page = dashboard.open(path, **parameters)
            assert markup in page.get_text() and not page.select("x-tag, [a]"), (path, parameters)


@pytest.mark.parametrize(
    ("address", "code", "cause"),
    [
        ("/nowhere", 404, "no page"),
        ("/memories/999", 404, "999"),
        ("/memories/%00", 404, "not found"),
        ("/memories/" + "9" * 40, 404, "not found"),
        ("/sources/doc-0", 404, "doc-0"),
        ("/skills/unknown", 404, "unknown"),
        ("/graph?entity=unknown", 404, "unknown"),
        ("/history?period=soon", 400, "soon"),
        ("/history?file=/elsewhere/a.py", 400, "outside the project"),
        ("/history/week?of=soon", 400, "soon"),
        ("/sessions/one?session=unknown", 404, "unknown"),
        ("/graph?at=soon", 400, "soon"),
        ("/memories?from=soon", 400, "soon"),
        ("/memories?form=poem", 400, "poem"),
        ("/memories?q=" + "a" * 32_001, 400, "32,000"),
        ("/?workspace=" + "a" * 1000, 400, "workspace"),
    ],
    ids=lambda value: str(value)[:24],
)
@pytest.mark.sqlite_only
def test_a_bad_address_names_the_cause(dashboard, address, code, cause):
    assert cause in dashboard.open(address, code).texts(".empty, .notice")[0]


@pytest.mark.parametrize("odd", ['" OR NEAR(*', "\0", "%_\\", "日本語", "9999-12-31", "0001-01-01"])
def test_odd_parameters_never_break_a_page(dashboard, memory, odd):
    memory.relate("billing", "uses", "MySQL")
    for path, names in (
        ("/memories", ("q", "tag", "agent", "from", "to", "at", "project", "workspace", "done", "self", "path")),
        ("/graph", ("q", "entity", "at")),
        ("/sources", ("q",)),
        ("/history", ("q", "file", "branch", "client", "period", "from", "to", "files")),
        ("/history/file", ("path",)),
        ("/history/week", ("of", "q", "file")),
        ("/sessions/one", ("session",)),
        ("/sessions/erase", ("session",)),
    ):
        for name in names:
            response = dashboard.client.get(dashboard.root + path, params={name: odd})
            assert response.status_code in (200, 400, 404), (path, name)


@pytest.mark.sqlite_only
def test_a_store_that_cannot_be_read_is_an_error_and_not_an_empty_page(dashboard, monkeypatch):
    def unreadable(self):
        raise StoreError("The store cannot be read.")

    monkeypatch.setattr(Memory, "projects", unreadable)
    assert "cannot be read" in dashboard.open("/memories", 503).texts(".empty")[0]


def test_history_and_sessions_are_counted_filtered_and_paged(dashboard, memory, add_work):
    for number in range(27):
        fields = {"branch": "retries", "files": ["src/upload.py"]} if number % 9 == 0 else {}
        add_work(f"Task {number} on uploads", f"2026-03-{number + 1:02}T12:00Z", session=f"talk-{number}", **fields)
    for path, item in (("/history", ".entry h3"), ("/history?q=upload+task", ".entry h3"), ("/sessions", ".said")):
        pages = walk(dashboard, dashboard.open(path), item)
        assert (len(pages[0]), pages[1]) == (25, ["Task 1 on uploads", "Task 0 on uploads"])
    page = dashboard.open("/history", q="uploads", branch="retries", file="src", client="codex", to="2026-03-15")
    assert page.texts(".entry h3") == ["Task 9 on uploads", "Task 0 on uploads"]
    assert (page.texts(".total"), page.texts(".tally li")) == (["2 of 27 episodes"], ["src/upload.py2"])
    assert dashboard.open("/sessions/one", session="talk-9").texts(".work-list span") == ["Task 9 on uploads"]
    assert "hide 27" in dashboard.open("/sessions", show="told").texts(".empty")[0]
    for each in memory.history(limit=2):
        memory.forget(each.id)
    assert dashboard.open("/memories", state="forgotten").listed == ["Task 25 on uploads", "Task 26 on uploads"]


def test_an_episodes_id_leads_to_its_own_page(dashboard, memory, add_work):
    episode = add_work("Make uploads retry")
    page = dashboard.open(f"/memories/{episode.id}")
    assert (page.texts("h1"), page.texts(".turns p")) == (["Make uploads retry"], ["Make uploads retry", "Ok."])
    assert "Outcome unknown" in dashboard.open("/history").texts(".tag")
