"""The dashboard in a real Chromium."""

import re
import shutil
import socket
import threading
from contextlib import ExitStack

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from procedures import compile_example
from starlette.responses import HTMLResponse

from keptwell import Turn
from keptwell.web.app import create_app

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
MARKUP = '<b>Bold</b> <script>document.title = "ran"</script> <img src=x onerror="document.title = \'ran\'"></textarea>'
NO_BROWSER = "The browser tests need Chromium on PATH. `.ci/browser` installs it and runs them."

pytestmark = [pytest.mark.sqlite_only] if CHROMIUM else [pytest.mark.sqlite_only, pytest.mark.skip(NO_BROWSER)]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """For this module only: while it lives, Playwright's event loop holds the main thread."""
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE) as started:
        yield started


@pytest.fixture
def serve():
    """Serves an app on a free loopback port, and returns its origin."""
    with ExitStack() as stack:

        def start(app):
            listening = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(app, interface="asgi3", lifespan="off", ws="none", log_config=None))
            origin = f"http://127.0.0.1:{listening.getsockname()[1]}"
            thread = threading.Thread(target=server.run, args=([listening],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return origin

        yield start


@pytest.fixture
def page(browser, serve):
    """A script error, or a file that the page may not load, fails the test."""
    problems = []
    with browser.new_context(reduced_motion="reduce") as context:
        opened = context.new_page()
        opened.on("pageerror", problems.append)
        opened.on("console", lambda message: message.type == "error" and problems.append(message.text))
        yield opened
    assert problems == []


@pytest.fixture
def visit(page, serve, memory, keys):
    """Signs in, and opens a page by its path."""
    origin = serve(create_app(memory, "the-token"))
    page.request.get(f"{origin}/?ticket={keys.ticket()}", max_redirects=0)
    return lambda path: page.goto(origin + keys.root + path)


def press(page, key):
    """Press a key that loads a page, and wait for its scripts."""
    with page.expect_navigation():
        page.keyboard.press(key)


def test_search_from_the_link_that_the_command_prints(page, ui, memory, repo):
    memory.remember_all(["We use pnpm", "The mascot is a heron"])
    memory.add_turns("talk", [Turn("user", "Why is pnpm slow today?")])
    page.goto(ui(repo))
    assert "ticket" not in page.url
    page.keyboard.press("/")
    page.keyboard.type("pnpm")
    press(page, "Enter")
    results = page.locator(".listing .said")
    expect(results).to_have_text(["We use pnpm", "Why is pnpm slow today?"])

    reason = page.get_by_text("It shares words with the query.").first
    expect(reason).to_be_hidden()
    page.get_by_text("Why?").first.click()
    expect(reason).to_be_visible()

    page.get_by_label("Form").select_option("Message")
    expect(results).to_have_text(["Why is pnpm slow today?"])
    results.click()
    expect(page.get_by_role("heading", name="Where it was said")).to_be_visible()


def test_settling_a_conflict(page, visit, memory, make_conflict):
    older, newer = make_conflict()
    visit("/review")
    left, right = (page.get_by_role("group", name=side) for side in ("Older", "Newer"))
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    right.get_by_role("button", name="Keep only this").click()
    expect(page.get_by_role("heading", name="No conflicts")).to_be_visible()
    assert memory.get(older).superseded_by == newer

    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Merge…").click()
    page.get_by_label("Merged text").fill("All suites run in Docker Compose")
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Merged")
    assert [each.text for each in memory.recent()] == ["All suites run in Docker Compose"]


def test_forgetting_one_or_all_with_undo(page, visit, memory):
    saved = memory.remember_all(["We use pnpm", "The mascot is a heron"])
    visit("/memories")
    rows = page.locator(".listing .said")
    with page.expect_navigation():
        page.get_by_role("button", name=f"Forget #{saved[1].id}").click()
    page.mouse.down(click_count=2)  # the rest of a double click, which meets the next row's button
    page.mouse.up(click_count=2)
    expect(rows).to_have_text(["We use pnpm"])
    assert memory.search("heron") == []
    page.get_by_role("button", name="Undo").click()
    expect(rows).to_have_count(2)
    assert memory.search("heron")[0].id == saved[1].id

    page.wait_for_load_state()
    page.get_by_label("Select all").check()
    expect(page.locator("#bulk")).to_contain_text("2 selected")
    page.locator("#bulk").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("status")).to_contain_text("Forgot 2 memories.")
    assert memory.count() == 0
    page.get_by_role("button", name="Undo").click()
    expect(rows).to_have_count(2)


def test_html_and_script_tags_are_shown_as_text(page, visit, memory, make_conflict):
    _, saved = make_conflict(newer=MARKUP)
    for path in ("/", "/memories", "/memories?q=bold+script", "/review", f"/memories/{saved}"):
        visit(path)
        expect(page.locator(".said", has_text=MARKUP).first).to_be_visible()
        assert page.title() != "ran"
        assert page.locator("main script, main img, .said b, .text b").count() == 0

    page.get_by_role("button", name="Edit").click()
    field = page.get_by_role("textbox", name="Text")
    expect(field).to_have_value(MARKUP)
    field.fill(f"{MARKUP} <i>again</i>")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".subject .text")).to_have_text(f"{MARKUP} <i>again</i>")


def test_the_keyboard_is_enough(page, visit, memory):
    first, _ = memory.remember_all(["We use pnpm", "The mascot is a heron"])
    visit("/skills")
    press(page, "2")
    page.keyboard.type("jj")
    press(page, "v")
    assert memory.get(first.id).vital
    press(page, "f")  # the row has kept the focus
    assert not memory.get(first.id).current
    press(page, "u")
    assert memory.get(first.id).current

    page.keyboard.press("n")
    page.keyboard.type("Invoices are rounded to the cent")
    press(page, "Control+Enter")
    assert memory.recent(1)[0].text == "Invoices are rounded to the cent"

    page.get_by_label("Form").focus()
    press(page, "f")  # typing in a list picks Fact, and is no shortcut
    expect(page.get_by_label("Form")).to_be_focused()
    assert "form=fact" in page.url and memory.count() == 3


def test_the_graphs_slider_goes_back_in_time(page, visit, memory):
    memory.end(memory.relate("billing", "uses", "MySQL", at="2026-01-01").id)
    memory.relate("billing", "depends_on", "ledger", at="2026-03-01")
    visit("/graph")
    mysql, ledger = (page.locator(f'.node[aria-label="{name}"]') for name in ("MySQL", "ledger"))
    expect(mysql).to_have_class(re.compile("ended"))
    page.get_by_role("slider").press("Home")
    expect(page.locator("output")).to_contain_text("1 Jan 2026")
    expect(ledger).to_be_hidden()
    expect(mysql).not_to_have_class(re.compile("ended"))

    before = mysql.get_attribute("transform")
    mysql.locator("circle").drag_to(page.locator(".picture > svg"), target_position={"x": 60, "y": 60})
    assert mysql.get_attribute("transform") != before and "entity" not in page.url
    mysql.locator("circle").click()
    expect(page.get_by_role("heading", name="MySQL")).to_be_visible()


def test_every_page_fits_a_narrow_window(page, visit, memory, make_conflict):
    long = "word" * 45
    saved, _ = make_conflict(f"Run `{long}` first", f"See https://example.test/{long}")
    memory.relate("billing", "uses", "MySQL")
    memory.ingest(content=f"# {long}\n\n{long}", name=f"{long}.md")
    compile_example(memory, "release-notes")
    page.set_viewport_size({"width": 340, "height": 700})
    paths = [
        "/",
        "/memories?q=first&to=2030-01-01",
        f"/memories/{saved}",
        "/review",
        "/review/stale",
        "/graph",
        "/sources",
    ]
    for path in (*paths, f"/sources/{memory.sources.documents()[0].uid}", "/skills", "/skills/release_notes"):
        visit(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path


def test_the_theme_follows_the_system_until_it_is_chosen(page, visit):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    visit("/")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    assert not is_dark()


def test_another_local_site_gets_no_cookie_and_cannot_act(page, visit, serve, memory):
    saved, cookies = memory.remember("We use pnpm"), []
    visit("/")
    form = f'<form method="post" action="{page.url}act"><input name="id" value="{saved.id}">'

    async def neighbour(scope, receive, send):
        cookies.append(dict(scope["headers"]).get(b"cookie"))
        await HTMLResponse(f'{form}<button name="action" value="forget">Go</button></form>')(scope, receive, send)

    tab = page.context.new_page()
    tab.goto(serve(neighbour))
    tab.get_by_role("button").click()
    expect(tab.get_by_text("from its own pages only")).to_be_visible()
    assert set(cookies) == {None} and memory.get(saved.id).current
