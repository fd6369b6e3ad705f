import threading
import time

from keptwell import priority


def background(steps):
    def run():
        priority.enter_background()
        priority.give_way()
        steps.append("background")

    thread = threading.Thread(target=run)
    thread.start()
    return thread


def test_background_work_waits_for_a_request_and_other_work_does_not(monkeypatch):
    monkeypatch.setattr(priority, "URGENT_SECONDS", 600)
    steps = []
    with priority.urgent():
        thread = background(steps)
        thread.join(0.05)
        priority.give_way()
        steps.append("request")
    thread.join()
    assert steps == ["request", "background"]


def test_endless_requests_do_not_stop_background_work(monkeypatch):
    monkeypatch.setattr(priority, "URGENT_SECONDS", 600)
    steps = []
    with priority.urgent():
        monkeypatch.setattr(priority, "URGENT_SECONDS", 0.01)
        background(steps).join(60)
        assert steps == ["background"]


def test_rests_grow_with_the_quiet_within_limits():
    now = time.monotonic()
    assert priority.rest(now + 600, 2) == 2
    assert 8 <= priority.rest(now - 8, 2) <= priority.rest(now - 3600, 2) == priority.LONGEST_REST_SECONDS


def test_background_work_never_stands_still_while_it_holds_the_lock_of_the_store(memory, monkeypatch):
    """The request that it gave way to may be waiting for that lock."""
    monkeypatch.setattr(priority, "URGENT_SECONDS", 600)
    db, locked, asked, is_background = memory.context.db, threading.Event(), threading.Event(), []

    def save():
        priority.enter_background()
        with db.transaction():
            with db.transaction():
                locked.set()
            asked.wait()
            priority.give_way()  # as a model does before it runs
        is_background.append(priority.is_background())

    thread = threading.Thread(target=save)
    thread.start()
    locked.wait()
    with priority.urgent():
        asked.set()
        thread.join(20)
        assert is_background == [True]
