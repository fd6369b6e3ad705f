import json
import os

import pytest

from keptwell import KeptwellError
from keptwell.sources import notes

LOG = (
    b'{"ts":"2026-06-08T09:40:00.000Z","text":"extracted the token store","branch":"feat/auth"}\r\n'
    b"<<<<<<< HEAD\n\x00\x01\x02\x03\x04\xff\n[1]\n"
    b'{"ts":"soon","text":"caf\xe9 menu is next","branch":null,"tag":"todo"}\n'
    b'{"ts":"2026-06-08T10:13:00.000Z","text":"cut sho'
)


def texts(sources):
    return [note.text for note in sources.notes()]


def test_a_note_is_logged_and_searchable(lexical, repo, git):
    note = lexical.sources.note("Switched auth to JWT\nwith password=hunter2x9Q", tag="auth")
    [entry] = map(json.loads, (repo / ".context/notes.ndjson").read_text().splitlines())
    assert entry == {"ts": entry["ts"], "text": note.text, "branch": "main", "tag": "auth"}
    assert "hunter2" not in note.text
    assert lexical.sources.notes() == [note]
    assert [(hit.id, hit.form) for hit in lexical.search("JWT")] == [(note.id, "note")]
    lexical.ask("auth")
    assert git(repo, "status", "--porcelain", "-uall") == "?? .context/notes.ndjson"


def test_an_existing_log_is_read_past_its_damage(lexical, repo, write):
    write(repo, {".context/notes.ndjson": LOG})
    assert [hit.text for hit in lexical.search("token store")] == ["extracted the token store"]
    lexical.sources.note("newest")
    assert texts(lexical.sources) == ["newest", "café menu is next", "extracted the token store"]
    assert (repo / ".context/notes.ndjson").read_bytes().startswith(LOG)


def test_a_log_in_utf16_stays_readable(sources, repo, write):
    write(repo, {".context/notes.ndjson": '{"text": "first"}\r\n'.encode("utf-16")})
    sources.note("second")
    assert texts(sources) == ["second", "first"]


@pytest.mark.parametrize("purge", [False, True])
def test_a_forgotten_note_does_not_return_from_the_log(lexical, purge):
    lexical.forget(lexical.sources.note("wrong turn").id, purge=purge)
    assert (texts(lexical.sources), lexical.search("wrong turn")) == ([], [])


def test_nothing_is_written_through_a_link(lexical, repo, tmp_path, write):
    (repo / ".context").symlink_to(elsewhere := write(tmp_path / "elsewhere", {"keep": ""}))
    with pytest.raises(KeptwellError, match="symbolic link"):
        lexical.sources.note("hello")
    lexical.ask("hello")
    assert ([path.name for path in elsewhere.iterdir()], lexical.count()) == (["keep"], 0)


def test_read_memory_has_the_notes_and_the_last_question(sources, repo, write):
    write(repo, {"tokens.py": "def rotate_token(): ..."})
    assert "None yet" in sources.read_memory()
    assert not (repo / ".context").exists()
    for text in ("older", "newer"):
        sources.note(text)
    sources.ask("token rotation")
    text = sources.read_memory(limit=1)
    assert "(main)] newer" in text
    assert "older" not in text
    assert text.endswith("**Last query:** token rotation\n**Focus files:** tokens.py")


@pytest.mark.parametrize("index", [lambda sources, repo: sources.ingest(repo), lambda sources, repo: sources.ask("a")])
def test_status_says_how_stale_the_index_is(sources, repo, write, index):
    write(repo, {"a.py": "a = 1", "b.py": "b = 1", "c.py": "c = 1"})
    assert sources.repository_status().indexed_at is None
    index(sources, repo)
    assert "Last index: just now (3 files), up to date" in sources.repository_status().lines()
    write(repo, {"a.py": "a = 22", "d.py": "d = 1"})
    (repo / "b.py").unlink()
    sources.note("halfway")
    assert sources.repository_status().lines() == [
        "Branch: main",
        "Working tree: 4 files changed",
        "Last index: just now (3 files), STALE: 3 files changed since",
        "Notes: 1 (latest: halfway)",
    ]


def test_an_entry_of_another_log_is_taken_in_once(lexical, repo):
    entry = {"ts": "2026-06-08T10:13:00.000Z", "text": "switched auth to JWT", "branch": "feat/auth", "tag": "auth"}
    assert [notes.take_in(lexical.context, each) for each in (entry, entry, {"text": " "})] == [True, False, False]
    [hit] = lexical.search("JWT")
    assert (hit.form, hit.text) == ("note", "switched auth to JWT")
    assert not (repo / ".context").exists()


def test_status_does_not_call_a_queued_folder_indexed(lexical, sources, repo, write):
    sources.ingest(write(repo, {"a.py": "a = 1", "b.py": "b = 1"}), background=True)
    assert "Last index: not finished: 0 files read, 2 to go" in sources.repository_status().lines()
    lexical.wait()
    assert "Last index: just now (2 files), up to date" in sources.repository_status().lines()


def test_an_old_file_that_is_moved_in_makes_the_index_stale(sources, repo, write):
    sources.ingest(write(repo, {"a.py": "a = 1"}))
    assert not sources.repository_status().stale
    os.utime(write(repo, {"old.py": "b = 1"}) / "old.py", (0, 0))
    assert sources.repository_status().changed_files == 1


def test_refresh_mends_the_index_of_ask(sources, repo, write):
    write(repo, {"a.py": "a = 1"})
    sources.ask("a")
    write(repo, {"b.py": "b = 1"})
    assert sources.repository_status().stale
    sources.refresh()
    assert "Last index: just now (2 files), up to date" in sources.repository_status().lines()


def test_a_name_with_a_combining_accent_does_not_stay_stale(sources, repo, write):
    sources.ingest(write(repo, {"cafe\u0301.md": "Menu"}))
    assert "Last index: just now (1 file), up to date" in sources.repository_status().lines()
