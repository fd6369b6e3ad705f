"""What must hold on every page, with long and hostile words in all that is stored."""

import os
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from procedures import compile_example

from keptwell.capture.work import Commit
from keptwell.web.app import PAGES

pytestmark = [pytest.mark.sqlite_only, pytest.mark.usefixtures("keywords_only")]
AXE = os.environ.get("KEPTWELL_TEST_AXE")
LONG = "word" * 30
MARKUP = '"></textarea><x-tag>'
SMALL_CONTROLS = """[...document.querySelectorAll('.button, .tool, select, .search, .side nav a, .links a')]
    .filter((each) => each.checkVisibility() && each.offsetHeight < 44).map((each) => each.outerHTML)"""


@pytest.fixture
def paths(memory, make_conflict, add_work):
    """An address for each page, on a store that gives each something to show."""
    text, name = f"{MARKUP} {LONG}", f"{MARKUP}{LONG}".replace("/", "")
    fact, _ = make_conflict(f"Run `{LONG}` first {MARKUP}", f"See https://example.test/{LONG} {MARKUP}")
    memory.remember(f"{text} " * 60, vital=True)
    memory.relate("billing", "uses", "MySQL")
    memory.using(agent="codex").remember(f"Agents saw {text}", at="2020-01-01")
    source = memory.ingest(content=f"# {text}\n\n{text}", name=f"{name}.md").uid
    compile_example(memory, "release-notes")
    words = dict.fromkeys(("title", "reply", "tests"), text) | {"branch": name, "left": [text]}
    episode = add_work(
        text, files=[f"{name}.py", "a.py"], agent=name, session=name, commits=[Commit(name, text)], **words
    )
    memory.using(agent=name, session=name).prime()
    asks = {"/history/file": f"path={quote(name)}.py", "/history/week": "of=2026-03-03", "/graph": "q=bill"}
    asks |= dict.fromkeys(("/sessions/one", "/sessions/erase"), f"session={quote(name)}")
    ids = {"uid": source, "signature": "release_notes"}
    found = [
        f"{path.format(id=episode.id if 'history' in path else fact, **ids)}?{asks.get(path, '')}" for path in PAGES
    ]
    return [*found, "/graph?entity=billing", "/memories?q=first&to=2030-01-01", "/history?q=x&to=2030-01-01"]


def test_every_page_is_usable_on_a_phone_and_keeps_text_as_text(page, visit, paths):
    page.set_viewport_size({"width": 340, "height": 700})
    for path in paths:
        assert visit(path).ok, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path
        assert page.evaluate(SMALL_CONTROLS) == [], path
        assert page.locator("x-tag").count() == 0, path
        assert not path.startswith(("/history", "/sessions")) or "x-tag" in page.content(), path
    visit("/graph?q=bill")
    expect(page.locator("#matches a")).to_be_in_viewport()


def test_labels_stay_whole_in_a_wide_font(page, visit, memory):
    memory.remember("We use pnpm")
    visit("/")
    page.evaluate("document.body.style.cssText = 'font-family: monospace; letter-spacing: 0.12em'")
    lines = """[...document.querySelectorAll('.health li > b, .tile span, .side nav span')].map((label) => {
        const range = new Range(); range.selectNodeContents(label); return range.getClientRects().length })"""
    assert set(page.evaluate(lines)) == {1}


@pytest.mark.skipif(not AXE, reason="The accessibility check needs axe-core. `.ci/browser` installs it.")
def test_no_page_has_a_serious_accessibility_fault_in_either_theme(page, visit, paths):
    page.add_init_script(Path(AXE).read_text("utf-8"))
    check = """(options) => axe.run(options).then((result) => result.violations.filter(
        (each) => ["serious", "critical"].includes(each.impact)).map((each) => [each.id, each.nodes[0].html]))"""
    for path in paths:
        visit(path)
        for scheme, options in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(check, options) == [], (path, scheme)
