import pytest
from bs4 import BeautifulSoup
from processes import run
from starlette.testclient import TestClient

from keptwell import Turn, link
from keptwell.capture.work import Work, save
from keptwell.records import new_uid
from keptwell.store import conflicts
from keptwell.text.times import moment
from keptwell.web.access import Keys
from keptwell.web.app import create_app

ORIGIN = "http://127.0.0.1:7777"


class Dashboard:
    """A signed-in browser without scripts."""

    def __init__(self, client, keys):
        self.client, self.root = client, keys.root
        client.get("/", params={"ticket": keys.ticket()}, follow_redirects=False)
        client.headers["Origin"] = ORIGIN

    def open(self, path, code=200, **parameters):
        address = path if path.startswith(self.root) else self.root + path
        return self._read(self.client.get(address, params=parameters or None), code)

    def act(self, action, **fields):
        return self._read(self.client.post(f"{self.root}/act", data={"action": action, **fields}))

    def press(self, button, **typed):
        """Send a button's form as the page gives it."""
        form = button.find_parent("form")
        fields = {each["name"]: each["value"] for each in form.select('input[type="hidden"]')}
        if button.get("name"):
            fields[button["name"]] = button["value"]
        return self._read(self.client.post(form["action"], data=fields | typed))

    def undo(self, page):
        return self.press(page.select_one(".toast .undo"))

    def _read(self, response, code=200):
        page = Page(response.text, "lxml")
        assert response.status_code == code, page.texts("main")
        return page


class Page(BeautifulSoup):
    def texts(self, selector):
        return [" ".join(each.get_text().split()) for each in self.select(selector)]

    @property
    def message(self):
        return self.texts(".toast p")[0]

    @property
    def listed(self):
        return self.texts(".listing .said")


@pytest.fixture
def keys():
    return Keys("the-token")


@pytest.fixture
def client(memory):
    """Not signed in."""
    with TestClient(create_app(memory, "the-token"), ORIGIN) as opened:
        yield opened


@pytest.fixture
def dashboard(client, keys):
    return Dashboard(client, keys)


@pytest.fixture
def make_conflict(memory):
    """Two facts in an open conflict, whatever the judge makes of their words."""

    def make(older="Integration tests run against staging", newer="The nightly suite needs Docker Compose"):
        ids = memory.remember(older, at="2026-01-05").id, memory.remember(newer, at="2026-02-05").id
        conflicts.flag(memory.context.db, *ids, "the value differs")
        return ids

    return make


@pytest.fixture
def ui(home, monkeypatch):
    """Runs `keptwell ui` in a folder and returns its link. The daemon is stopped afterwards."""

    def start(folder, *arguments):
        done = run("ui", "--no-open", "--port", "0", *arguments, cwd=folder)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    monkeypatch.delenv("KEPTWELL_NO_DAEMON")
    monkeypatch.setenv("KEPTWELL_IDLE_MINUTES", "1")
    yield start
    link.stop(str(home))


@pytest.fixture
def add_work(memory):
    """Records an episode with two turns, as capture does."""

    def add(asked, at="2026-03-03T12:00Z", files=(), agent="codex", session="talk", project=None, **fields):
        view, when = memory.using(agent=agent, session=session, project=project), moment(at)
        turns = view.add_turns(
            session, [Turn("user", asked, when), Turn("assistant", fields.get("reply", "Ok."), when)]
        )
        work = Work(uid=new_uid("episode"), started=when, ended=when, turns=turns, asked=asked, **fields)
        work.edits = dict.fromkeys(files, 1)
        save(view.context, work)
        return memory.get(work.uid)

    return add
