import json

import pytest
from conversations import ClaudeLog, hook, on_disk, texts

from keptwell.capture.exclusions import capture_mode
from keptwell.settings import Settings

pytestmark = pytest.mark.usefixtures("keywords_only")
PNPM = "We use pnpm as the package manager."


def test_facts_only_keeps_no_other_words(store_env, reopen, home, log):
    memory = reopen(capture="facts")
    hook(memory, log.user(f"Look at the walrus page. {PNPM}").payload("Stop", last_assistant_message="A walrus!"))
    assert [record.text for record in memory.recent()] == [PNPM]
    assert b"walrus" not in on_disk(home)


def test_what_was_said_while_capture_was_off_is_never_captured(memory, reopen, home, log):
    off = reopen(capture="off")
    hook(off, log.user("The walrus merger is on Friday").payload("Stop", last_assistant_message="Walrus noted."))
    hook(off, json.dumps({"hook_event_name": "BeforeAgent", "session_id": "s", "cwd": log.cwd, "prompt": "walrus"}))
    hook(memory, log.user("Fix the cart").payload("Stop"))
    assert texts(memory, "turn") == ["Fix the cart"]
    assert b"alrus" not in on_disk(home)


def test_a_project_can_be_left_out(store_env, reopen, log, make_repo, tmp_path):
    memory, blog = reopen(capture_projects="shop=off"), make_repo("blog")
    hook(memory, log.user("In the shop").payload("Stop"))
    hook(memory, ClaudeLog(tmp_path, blog).user("In the blog").payload("Stop"))
    assert [record.text for record in memory.recent(scope="global")] == ["In the blog"]


@pytest.mark.parametrize(
    ("settings", "folder", "mode"),
    [
        ({}, "work/shop", "all"),
        ({"database_url": "postgresql://db"}, "work/shop", "facts"),
        ({"database_url": "postgresql://db", "capture": "all"}, "work/shop", "all"),
        ({"capture": "off", "capture_projects": {"Shop": "all"}}, "work/shop", "all"),
        ({"capture_projects": {"~/work": "off"}}, "work/shop/src", "off"),
        ({"capture_projects": {"~/work": "off"}}, "workshop", "all"),
        ({"capture_projects": {"~/work": "off", "~/work/shop": "facts"}}, "work/shop/src", "facts"),
        ({"capture_projects": {"~/work": "off", "shop": "all"}}, "work/shop", "off"),
    ],
)
def test_the_nearest_folder_or_the_name_decides_and_the_stricter_wins(user_home, settings, folder, mode):
    assert capture_mode(Settings(home=user_home, **settings), str(user_home / folder)) == mode
