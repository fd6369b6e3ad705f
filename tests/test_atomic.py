from pathlib import Path

import pytest

from keptwell import atomic


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    return path


def test_a_write_replaces_the_file_and_leaves_no_draft(file):
    atomic.write(file, b"new\n")
    assert file.read_bytes() == b"new\n"
    assert list(file.parent.iterdir()) == [file]


def test_a_failed_write_changes_nothing(file):
    with pytest.raises(OSError, match="full"), atomic.replacing(file) as draft:
        draft.write_bytes(b"ne")
        raise OSError("The disk is full")
    assert file.read_bytes() == b"old"
    assert list(file.parent.iterdir()) == [file]


def test_a_file_that_is_briefly_held_open_is_replaced_afterwards(file, monkeypatch):
    replace, refusals = Path.replace, [PermissionError(), PermissionError()]

    def replace_once_let_go(draft, path):
        if refusals:
            raise refusals.pop()
        return replace(draft, path)

    monkeypatch.setattr(atomic, "RETRY_PAUSES", (0, 0))
    monkeypatch.setattr(Path, "replace", replace_once_let_go)
    atomic.write(file, b"new")
    assert file.read_bytes() == b"new"
