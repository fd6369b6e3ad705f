import json
import socket
import subprocess
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
from bs4 import BeautifulSoup
from processes import KEPTWELL, PATIENCE, run
from typer.testing import CliRunner

from keptwell import cli, link

pytestmark = pytest.mark.usefixtures("keywords_only")


@pytest.fixture
def visitor():
    with httpx2.Client(follow_redirects=True, trust_env=False, timeout=PATIENCE) as client:
        yield client


def heading(response):
    return BeautifulSoup(response.raise_for_status().text, "lxml").h1.text


def test_the_daemon_serves_each_folder_and_keeps_what_can_be_undone(ui, visitor, make_repo):
    shop = visitor.get(ui(make_repo("shop")))
    assert heading(shop) == "shop" and shop.url.host == "127.0.0.1"
    origin = {"Origin": f"http://127.0.0.1:{shop.url.port}"}
    act = shop.url.join("act")
    added = visitor.post(act, data={"action": "add", "text": "We use pnpm"}, headers=origin)

    blog = make_repo("blog")
    empty = visitor.get(ui(blog))
    assert heading(empty) == "blog"
    assert heading(visitor.get(ui(make_repo("wiki"), "--project", "shop"))) == "shop"
    earlier_link = BeautifulSoup(empty.text, "lxml").select_one(".brand")["href"]
    assert heading(visitor.get(empty.url.join(earlier_link))) == "blog"
    undone = visitor.post(act, data={"action": "undo", "outcome": added.url.params["done"]}, headers=origin)
    assert "Undone." in undone.text
    assert visitor.post(shop.url.join("/mcp"), json={}).status_code == 401


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(ui, visitor, repo, home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = run("ui", "--no-open", "--port", str(port))
        assert refused.returncode == 1 and f"Cannot listen on port {port}" in refused.stderr
        Path(link.run_file(str(home), "http-port")).write_text(str(port))  # the port that it would try first
        address = run("ui", "--no-open", cwd=repo).stdout.strip()
    assert urlsplit(address).port != port and heading(visitor.get(address)) == "shop"


def test_the_link_given_to_the_browser_works_once(ui, visitor, monkeypatch):
    opened = []
    monkeypatch.setenv("BROWSER", "any")
    monkeypatch.setattr(webbrowser, "open", lambda address: not opened.append(address))
    printed = CliRunner().invoke(cli.build(), ["ui", "--port", "0"], catch_exceptions=False).stdout.strip()
    assert [visitor.get(each).status_code for each in (*opened, *opened, printed, printed)] == [200, 401, 200, 200]


def test_with_no_daemon_the_command_itself_serves(visitor, repo, home):
    command = [*KEPTWELL, "ui", "--no-open", "--json"]
    with subprocess.Popen(command, cwd=repo, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert heading(visitor.get(json.loads(process.stdout.readline())["url"])) == "shop"
        finally:
            process.terminate()
    assert not (home / "daemon.log").exists()
