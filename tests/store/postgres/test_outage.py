"""The server goes away and comes back. A relay of the test's own stands between, and plays the network."""

import json
import socket
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from keptwell import worker
from keptwell.errors import InvalidInput, StoreError, StoreUnreachable
from keptwell.store import sessions


class Relay:
    def __init__(self, url):
        self._target = urlsplit(url)
        self._listener = socket.create_server(("127.0.0.1", 0))
        login = self._target.netloc.rpartition("@")[0]
        self.url = self._target._replace(netloc=f"{login}@127.0.0.1:{self._listener.getsockname()[1]}").geturl()
        self.state, self._sockets = "up", []

    def __enter__(self):
        self._accepting = threading.Thread(target=self._accept)
        self._accepting.start()
        return self

    def __exit__(self, *exception):
        self.state = "closed"
        socket.create_connection(self._listener.getsockname()).close()
        self._accepting.join()
        self.cut("closed")
        for each in (self._listener, *self._sockets):
            each.close()

    def cut(self, state="down"):
        """`down` hangs up on new connections; `silent` accepts them and never answers.

        Setting the state to `frozen` instead also keeps the open connections, and passes nothing on.
        """
        self.state = state
        for each in list(self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while self.state != "closed":
            client, _ = self._listener.accept()
            self._sockets.append(client)
            if self.state == "down":
                self.cut()
            elif self.state == "up":
                self._sockets.append(server := socket.create_connection((self._target.hostname, self._target.port)))
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.state != "frozen":
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay(ana, closing):
    return closing(Relay(ana.url))


def test_an_outage_is_named_and_passes_by_itself(relay, machine):
    memory = machine(relay.url)
    memory.remember("We use pnpm")
    relay.cut()
    for use in (lambda: memory.search("pnpm"), lambda: memory.remember("We use bun"), lambda: machine(relay.url)):
        with pytest.raises(StoreUnreachable, match="unreachable") as caught:
            use()
        assert urlsplit(relay.url).password not in "".join(traceback.format_exception(caught.value))
    relay.state = "up"
    assert [hit.text for hit in memory.search("pnpm bun")] == ["We use pnpm"]


def test_a_restart_between_calls_goes_unnoticed(relay, machine):
    memory = machine(relay.url)
    memory.remember("We use pnpm")
    relay.cut("up")
    assert memory.remember("We use pnpm").action == "merged"


def test_a_write_that_is_cut_off_fails_whole(relay, machine):
    memory = machine(relay.url)
    with pytest.raises(StoreUnreachable), memory.context.db.transaction():
        sessions.register_workspace(memory.context.db, "half")
        relay.cut("up")
    assert "half" not in memory.workspaces()


def test_a_silent_server_is_waited_for_only_once(relay, machine, home, monkeypatch):
    from keptwell.store.postgres import connection

    relay.cut("silent")
    with pytest.raises(StoreUnreachable, match="timeout"):
        machine(f"{relay.url}?connect_timeout=2", home=home)
    # With no timeout of its own, this would wait for ever had the first not been remembered.
    with pytest.raises(StoreUnreachable, match="timeout"):
        machine(f"{relay.url}?connect_timeout=0", home=home)
    relay.cut("up")
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 30)
    assert machine(relay.url, home=home).count() == 0
    assert not list(home.glob("unreachable-*"))


def test_a_frozen_server_is_given_up_on_and_a_slow_statement_is_not(relay, machine, monkeypatch):
    from keptwell.store.postgres import connection

    monkeypatch.setattr(connection, "QUIET_SECONDS", 0.1)
    memory = machine(relay.url)
    assert memory.context.db.value("SELECT 7 FROM pg_sleep(0.5)") == 7
    relay.state = "frozen"
    with pytest.raises(StoreUnreachable, match="stopped answering"):
        memory.remember("We use pnpm")


def test_a_job_that_an_outage_cut_off_runs_again(relay, machine, monkeypatch):
    memory, runs = machine(relay.url), []

    def handler(context, payload):
        runs.append(payload)
        if len(runs) == 1:
            relay.cut()

    monkeypatch.setattr(worker.HANDLERS["facts.embed"].replace(":", "."), handler)
    memory.context.enqueue("facts.embed")
    with pytest.raises(StoreUnreachable):
        memory.wait()
    relay.state = "up"
    memory.wait()
    assert (len(runs), memory.status().jobs) == (2, {"queued": 0, "running": 0, "failed": 0})


def test_captures_wait_on_disk_and_arrive_once(relay, machine, ana, ben, home, monkeypatch, tmp_path):
    monkeypatch.setenv("KEPTWELL_DATABASE_URL", relay.url)
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "lexical")
    transcript, place = tmp_path / "talk.jsonl", {"cwd": str(ana.clone)}
    said = {"role": "user", "content": "We decided to use Kysely for all database queries. Lunch was awful today."}
    line = {"type": "user", "uuid": "1", "sessionId": "talk", "timestamp": "2025-01-01T10:00:00Z", "message": said}
    transcript.write_text(json.dumps(line | place) + "\n")

    def fire(event):
        payload = {"hook_event_name": event, "session_id": "talk", "transcript_path": str(transcript)} | place
        command = [sys.executable, "-m", "keptwell", "hook"]
        return subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True, check=True)

    relay.cut()
    fire("Stop")
    fire("SessionEnd")
    assert ben.memory.count() == 0
    relay.state = "up"
    memory = machine(relay.url, ana.clone, home=home)
    assert memory.capture.status().waiting == memory.capture.drain() == 2
    assert ana.sql("SELECT form, text FROM memories") == [
        ("fact", "We decided to use Kysely for all database queries.")
    ]
    assert len(memory.citations(memory.search("Kysely")[0].id)) == 1


@pytest.mark.parametrize("password", ["se@cr3t", "se/cr3t", "secr3t%zz", "se cr3t"])
def test_a_malformed_url_is_refused_without_being_shown(machine, relay, password):
    with pytest.raises(InvalidInput, match="percent-encoded") as caught:
        machine(f"postgresql://ana:{password}@{relay.url.rpartition('@')[2]}")
    assert "cr3t" not in "".join(traceback.format_exception(caught.value))


def test_a_missing_database_is_no_outage(databases, machine):
    with pytest.raises(StoreError, match="does not exist") as caught:
        machine(databases.url(databases.name("missing")))
    assert not isinstance(caught.value, StoreUnreachable)
