import pytest

from keptwell.web import access
from keptwell.web.access import Keys
from keptwell.web.app import PAGES

pytestmark = pytest.mark.sqlite_only


def test_no_page_and_no_action_is_open_without_signing_in(client, keys, memory):
    saved = memory.remember("We use pnpm")
    for path in PAGES:
        response = client.get(keys.root + path.format(id=saved.id, uid="a", signature="a"))
        assert response.status_code == 401
        assert "keptwell ui" in response.text and "pnpm" not in response.text and keys.root not in response.text
    form = {"action": "forget", "id": saved.id}
    assert client.post(f"{keys.root}/act", data=form, headers={"Origin": "http://127.0.0.1:7777"}).status_code == 401
    assert memory.get(saved.id).current


def test_a_ticket_becomes_a_cookie_that_scripts_and_other_local_servers_do_not_get(client, keys):
    response = client.get("/", params={"ticket": keys.ticket(), "project": "all"}, follow_redirects=False)
    assert response.headers["location"] == f"{keys.root}/?project=all"
    cookie = response.headers["set-cookie"]
    assert "HttpOnly" in cookie and f"Path={keys.root};" in cookie and "the-token" not in cookie
    assert client.get(response.headers["location"]).status_code == 200


@pytest.mark.parametrize(
    "ticket", ["", "the-token", "9999999999.", "é.é", Keys("another").ticket()[-32:]], ids=lambda _: "ticket"
)  # a ticket holds the time
def test_a_wrong_ticket_is_refused(client, ticket):
    assert client.get("/", params={"ticket": ticket}).status_code == 401


def test_a_ticket_is_refused_if_it_is_late_spent_or_for_another_token(client, keys, monkeypatch):
    def status(ticket):
        return client.get("/", params={"ticket": ticket}, follow_redirects=False).status_code

    link, once = keys.ticket(), keys.ticket(once=True)
    assert [status(link), status(link), status(once), status(once)] == [303, 303, 303, 401]
    assert status(Keys("another").ticket()) == 401
    monkeypatch.setattr(access, "LINK_SECONDS", -1)
    assert status(keys.ticket()) == 401


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Authorization": "Bearer the-token"}, 200),
        ({"Authorization": "Bearer another"}, 401),
        ({"Cookie": "keptwell=the-token"}, 401),
    ],
)
def test_the_token_is_taken_as_a_bearer_only(client, keys, headers, code):
    assert client.get(f"{keys.root}/", headers=headers).status_code == code


@pytest.mark.parametrize("host", ["example.test", "127.0.0.1.example.test:7777", "localhost.example.test"])
def test_a_foreign_host_is_refused_even_when_signed_in(dashboard, keys, host):
    headers = {"Host": host, "Authorization": "Bearer the-token"}
    assert dashboard.client.get(f"{keys.root}/", headers=headers).status_code == 421


@pytest.mark.parametrize("origin", ["https://example.test", "http://127.0.0.1:3000", "null", None])
def test_a_form_from_anywhere_else_changes_nothing(dashboard, memory, origin):
    saved = memory.remember("We use pnpm")
    del dashboard.client.headers["Origin"]
    form, headers = {"action": "forget", "id": saved.id}, {"Origin": origin} if origin else {}
    assert dashboard.client.post(f"{dashboard.root}/act", data=form, headers=headers).status_code == 403
    assert memory.get(saved.id).current


def test_a_link_cannot_act(dashboard, memory):
    saved = memory.remember("We use pnpm")
    dashboard.open("/act", 404, action="forget", id=saved.id)
    assert memory.get(saved.id).current


@pytest.mark.parametrize(("destination", "code"), [("document", 200), ("iframe", 403), ("script", 403)])
def test_another_site_may_link_to_a_page_but_not_embed_it(dashboard, destination, code):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination}
    assert dashboard.client.get(f"{dashboard.root}/", headers=headers).status_code == code


def test_pages_are_not_cached_and_may_load_only_their_own_files(dashboard):
    headers = dashboard.client.get(f"{dashboard.root}/").headers
    assert headers["cache-control"] == "no-store"
    policy = headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize("back", ["https://example.test/?a=1", "//example.test/?a=1", ""])
def test_an_action_goes_back_only_to_the_dashboard(dashboard, back):
    form = {"action": "retry-jobs", "back": back}
    response = dashboard.client.post(f"{dashboard.root}/act", data=form, follow_redirects=False)
    assert response.headers["location"].startswith(f"{dashboard.root}/?")


def test_a_huge_form_is_refused(dashboard, memory):
    response = dashboard.client.post(f"{dashboard.root}/act", data={"action": "add", "text": "a" * 1_000_001})
    assert (response.status_code, memory.count()) == (413, 0)
