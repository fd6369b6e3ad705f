"""History, sessions, and the controls of capture."""

import time

import pytest
from conversations import ClaudeLog, hook, on_disk
from playwright.sync_api import expect

from keptwell import Turn
from keptwell.capture.work import Commit
from keptwell.facts import write
from keptwell.records import Citation, Draft
from keptwell.text.times import now

pytestmark = [pytest.mark.sqlite_only, pytest.mark.usefixtures("keywords_only")]


@pytest.fixture
def in_los_angeles(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/Los_Angeles")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def a_week(in_los_angeles, add_work):
    commits = [Commit("a1b2c3d4e5", "Retry uploads")]
    add_work(
        "Make uploads retry", "2026-03-03T03:00Z", ["src/upload.py"], branch="retries", commits=commits, evidence="done"
    )
    add_work(
        "Speed up the cart", "2026-03-03T20:00Z", ["src/cart.py"], "claude-code", branch="main", left=["Add an index"]
    )
    add_work("Log slow uploads", "2026-03-10T20:00Z", ["src/upload.py", "src/log.py"], branch="main")


def test_the_timeline_is_by_local_day_and_can_be_filtered_and_searched(page, visit, click, press, a_week, add_work):
    add_work("Draft the post", project="blog", session="other")
    visit("/")
    click("History")
    titles = page.locator(".entry h3")
    expect(page.locator(".day h2")).to_have_text(["Tuesday10 Mar 2026", "Tuesday3 Mar 2026", "Monday2 Mar 2026"])
    for part in ("19:00", "Make uploads retry", "src/upload.py", "Done", "retries", "Codex", "a1b2c3d"):
        expect(page.locator(".entry").last).to_contain_text(part)

    for label, value, shown in (("Branch", "main", 2), ("Client", "claude-code", 1), ("Period", "7", 0)):
        with page.expect_navigation():
            page.get_by_label(label).select_option(value)
        expect(titles).to_have_count(shown)
    expect(page.locator(".empty")).to_contain_text("They hide 3 here.")
    click("Clear the filters")
    page.get_by_label("Search the history").fill("upload")
    press("Enter")
    expect(titles).to_have_text(["Log slow uploads", "Make uploads retry"])
    page.get_by_label("File or folder").fill("log.py")
    press("Enter")
    expect(titles).to_have_text(["Log slow uploads"])
    expect(page.locator(".total")).to_have_text("1 of 3 episodes")
    visit("/history?from=2026-03-02&to=2026-03-02")
    expect(titles).to_have_text(["Make uploads retry"])


def test_an_episode_shows_its_steps_turns_and_facts_and_leads_to_its_files(page, visit, click, memory, repo, tmp_path):
    log = ClaudeLog(tmp_path / "logs", repo).user("Uploads time out, so make them retry. Always use pnpm in this repo.")
    log.edit("src/upload.py").steps(Cap_the_retries="pending").assistant("Uploads now retry with backoff.")
    memory.capture.backfill(log.path)
    memory.wait()
    visit("/")
    expect(page.locator("main section").first).to_contain_text("Where work stopped")
    expect(page.locator(".stopped .open-steps")).to_have_text("Cap the retries")
    assert "1 episode, 1 facts" in "".join(page.locator(".chart title").all_text_contents())
    click("Uploads time out", page.locator(".stopped"))
    expect(page.locator(".account")).to_contain_text("Uploads now retry with backoff.")
    expect(page.locator(".open-steps")).to_have_text("Cap the retries")
    expect(page.locator(".turns p")).to_contain_text(["Uploads time out", "Uploads now retry"])
    expect(page.locator("#facts .said")).to_have_text("Always use pnpm in this repo.")
    click("upload.py")
    expect(page.locator("h1")).to_have_text("src/upload.py")
    expect(page.locator(".entry h3")).to_contain_text(["Uploads time out"])


def test_a_files_page_has_all_the_work_on_it(page, visit, click, add_work):
    for number in range(27):
        add_work(f"Task {number}", f"2026-03-{number + 1:02}T12:00Z", ["src/cart.py", "src/tax.py"][: 1 + number % 2])
    add_work("Something else", files=["README.md"])
    visit("/history/file?path=src/cart.py")
    expect(page.locator(".heading")).to_contain_text("27 episodes")
    expect(page.locator(".tally li")).to_have_text(["src/tax.py13"])
    click("Next")
    expect(page.locator(".entry h3")).to_have_text(["Task 1", "Task 0"])


def test_a_week_is_copied_as_markdown(page, visit, click, a_week, add_work):
    add_work("Why is <b> [x](y) `a<b` *slow*?", "2026-03-09T06:00Z")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit("/history")
    click("Copy a week")
    click("Week before")
    page.get_by_role("button", name="Copy as Markdown").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert [line for line in page.evaluate("navigator.clipboard.readText()").splitlines() if line] == [
        "## shop: 2 Mar 2026 to 8 Mar 2026",
        "### Monday 2 March",
        "- Make uploads retry (done, on retries)",
        "  - a1b2c3d Retry uploads",
        "### Tuesday 3 March",
        "- Speed up the cart (on main)",
        "  - Open: Add an index",
        "### Sunday 8 March",
        r"- Why is \<b\> \[x\](y) `a<b` \*slow\*?",
    ]


def test_what_an_agent_was_told_is_corrected_or_forgotten_in_one_step(page, visit, click, memory, repo, tmp_path):
    rule, decision = memory.remember("Always run the linter"), memory.remember("We chose Redis", type="decision")
    log = ClaudeLog(tmp_path / "logs", repo)
    hook(memory, log.payload("SessionStart", source="startup"))
    visit("/")
    click("What agents were told")
    expect(page.locator("tbody")).to_contain_text("2 memories")
    click(log.session)
    for told, note in zip(memory.injected(log.session), page.locator(".reason-told").all(), strict=True):
        expect(note).to_contain_text(f"{told.reason}{told.tokens} tokens")
    click(f"Forget #{rule.id}")
    page.get_by_role("button", name=f"Edit #{decision.id}").click()
    page.get_by_role("textbox", name="Text").fill("We chose Valkey")
    click("Save")
    assert [each.text for each in memory.recent()] == ["We chose Valkey"]
    expect(page.locator(".listing .ended")).to_have_text(["Forgotten", "Superseded"])


def test_a_session_is_forgotten_restored_and_erased(page, visit, click, memory, home, add_work):
    episode, kept = add_work("Rename the walrus module"), add_work("Speed up the cart", session="other")
    visit(f"/history/{episode.id}")
    click("Its session")
    click("Forget session")
    assert memory.history() == [kept]
    click("Undo")
    assert len(memory.history()) == 2
    click("Erase for good")
    expect(page.locator(".doomed .text")).to_have_text("1 episode and 2 messages will go.")
    click("Erase 3 memories")
    expect(page.locator("tbody .said")).to_have_text(["Speed up the cart"])
    assert b"walrus" not in on_disk(home)


def test_capture_is_paused_and_resumed(page, visit, click, memory):
    visit("/")
    click("Pause here")
    assert memory.status().paused == "this project"
    expect(page.locator("main > .notice")).to_contain_text("Capture is paused in this project")
    click("Pause everywhere")
    assert memory.status().paused == "every project"
    click("Resume everywhere")
    assert memory.status().paused is None


def test_tidying_is_previewed_applied_and_undone(page, visit, click, memory):
    text = "You always break the build."
    [turn] = memory.add_turns("talk", [Turn("user", text)])
    draft = Draft(text=text, type="instruction", cites=Citation(turn, 0, len(text)))
    junk = write.save(memory.using(agent="codex", session="talk").context, draft).id
    visit("/review/tidy")
    click("Preview")
    expect(page.locator("#set_aside .row")).to_contain_text([text])
    assert memory.get(junk).current
    click("Tidy as shown")
    visit(f"/memories/{junk}")
    expect(page.locator(".notice")).to_contain_text("tidying set it aside: it does not last")
    click("tidying")
    click("Undo all tidying")
    assert memory.get(junk).current


def test_a_fact_is_shared_through_the_repository(page, visit, click, memory, repo):
    visit(f"/memories/{memory.remember('We use pnpm').id}")
    click("Share in the repository")
    [file] = (repo / ".keptwell" / "facts").iterdir()
    assert file.read_text().startswith("We use pnpm")
    click("Take out of the repository")
    assert not file.exists() and memory.count() == 1


def test_the_state_of_sync_is_shown(page, visit, click, memory, tmp_path):
    started = now()
    memory.sync.start(tmp_path / "carried")
    memory.remember("We use pnpm")
    visit("/")
    expect(page.locator(".health")).to_contain_text(f"through {tmp_path / 'carried'}")
    expect(page.locator(".health")).to_contain_text("wait to be sent")
    click("Sync now")
    assert memory.sync.state().synced_at > started and not memory.sync.state().unsent


def test_a_fact_shows_the_branch_or_package_that_limits_it(page, visit, memory, repo, git):
    (repo / "apps" / "web").mkdir(parents=True)
    memory.using(cwd=repo / "apps" / "web").remember("Always indent with 2 spaces")
    old = memory.remember("We use Express")
    git(repo, "switch", "-c", "fastify")
    git(repo, "commit", "--allow-empty", "-m", "Begin")
    memory.remember("We switched from Express to Fastify", supersedes=old.id)
    visit("/memories")
    expect(page.locator(".tag.limit")).to_have_text(["Only on fastify", "In apps/web"])
