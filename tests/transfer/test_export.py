import json
from dataclasses import replace

import pytest

from keptwell import KeptwellError, Memory, Turn
from keptwell.store.tables import TABLES


@pytest.fixture
def other(tmp_path, repo, memory):
    """A second, empty store, on SQLite whichever engine `memory` has."""
    with Memory.open(settings=replace(memory.settings, home=tmp_path / "other", database_url=""), cwd=repo) as opened:
        yield opened


@pytest.fixture
def export(filled, tmp_path):
    filled.data.export(path := tmp_path / "first.jsonl")
    return path


def test_every_table_is_exported_or_left_out_on_purpose(other):
    tables = {name for (name,) in other.context.db.rows("SELECT name FROM sqlite_schema WHERE type = 'table'")}
    derived = {name for name in tables if name.startswith(("keywords", "sqlite_"))} | {"vectors", "layout", "rewritten"}
    left_out = ("jobs", "code_files", "skill_pauses", "skill_drafts", "skill_approvals", "skill_offers")
    assert tables - derived == {"projects", "project_keys", *left_out, *(table.name for table in TABLES)}
    for table in TABLES:
        columns = {row[1] for row in other.context.db.rows(f"PRAGMA table_info({table.name})")}
        unwritten = {"id", "owner"} | ({"fingerprint", "length", "terms"} if table.name == "memories" else set())
        unwritten |= {"folder", "probe"} if table.name == "skill_runs" else set()
        assert columns - unwritten == {column.stored_as for column in table.columns}


def test_export_import_export_gives_the_same_file(filled, export, other, tmp_path):
    assert {json.loads(line)["record"] for line in export.read_bytes().splitlines()} >= {
        *(
            "project",
            "memory",
            "citation",
            "conflict",
            "document",
            "pod_member",
            "relation",
            "skill_version",
            "tombstone",
        )
    }
    first = other.data.load(export)
    again = other.data.load(export)
    assert (again.added, again.known) == ({}, first.added.total())
    other.data.export(tmp_path / "second.jsonl")
    assert (tmp_path / "second.jsonl").read_text("utf-8") == export.read_text("utf-8")


def test_the_way_back_gives_the_same_file(fill, memory, other, tmp_path):
    fill(other).data.export(tmp_path / "first.jsonl")
    memory.data.load(tmp_path / "first.jsonl")
    memory.data.export(tmp_path / "second.jsonl")
    assert (tmp_path / "second.jsonl").read_text("utf-8") == (tmp_path / "first.jsonl").read_text("utf-8")


def test_an_imported_store_works(export, other):
    other.remember("This row moves every id along")
    other.data.load(export)
    other.wait()
    hit = other.search("package manager?")[0]
    assert [each.text for each in other.lineage(hit.id)] == ["we use npm", "we switched from npm to pnpm"]
    assert other.search("npm", at="2025-02-01")[0].text == "we use npm"
    assert other.status().unembedded == 0 and other.skills.library()


DAMAGE = [
    (lambda lines: lines[:-1], "cut short"),
    (lambda lines: [*lines[:9], lines[9][:20]], "line 10: it is cut short"),
    (lambda lines: lines[:-2] + lines[-1:], "should hold"),
    (lambda lines: [*lines, lines[1]], "follows the end"),
    (lambda lines: [*lines[:9], b"[]", *lines[10:]], "line 10: it is not a JSON object"),
    (lambda lines: [*lines[:9], b'{"record": "memory"}', *lines[10:]], "line 10: `uid` must be text"),
    (lambda lines: [*lines[:9], b'{"record": "\xff"}', *lines[10:]], "line 10: it is not UTF-8"),
    (lambda lines: [each.replace(b'"form":"turn"', b'"form":"dream"') for each in lines], "`form` must be one of"),
    (lambda lines: [each.replace(b'"memory":"fact-', b'"memory":"fact-x') for each in lines], "does not hold"),
    (lambda lines: [each.replace(b'"document":"', b'"document":"x') for each in lines], "does not hold"),
    (lambda lines: [lines[0].replace(b":1", b":2"), *lines[1:]], "line 1: .* Upgrade"),
    (lambda lines: [], "line 1"),
]


def test_a_damaged_file_is_named_by_line_and_changes_nothing(fill, memory, other, tmp_path):
    fill(other).data.export(path := tmp_path / "export.jsonl")
    lines = path.read_bytes().splitlines()
    for damage, message in DAMAGE:
        path.write_bytes(b"\n".join(damage(lines)))
        with pytest.raises(KeptwellError, match=message) as raised:
            memory.data.load(path)
        assert "line " in str(raised.value) and memory.data.export(tmp_path / "after.jsonl") == {}, message


def test_a_secret_in_an_edited_export_is_not_stored(export, other):
    key = "ghp_" + "aB3dE5" * 6
    entries = [json.loads(line) for line in export.read_bytes().splitlines()]
    fact = next(each for each in entries if each["record"] == "memory")
    fact |= {"text": f"Use {key}", "tags": [key], "source": key, "speaker": key, "meta": {"heading": key}}
    export.write_text("\n".join(map(json.dumps, entries)))
    other.data.load(export)
    assert key not in str(other.get(fact["uid"]))


def test_an_old_export_does_not_bring_back_what_was_purged(filled, export):
    filled.forget(filled.recent(vital=True)[0].id, purge=True)
    filled.data.load(export)
    assert not [hit for hit in filled.search("Priya") if "Priya" in hit.text]


def test_a_backup_is_whole_and_a_purge_reaches_it(filled, other, home):
    saved = filled.remember("The codeword is Zanzibarqx")
    filled.add_turns("later", [Turn("user", "So the codeword is Zanzibarqx, then")])
    filled.data.export(export := filled.data.backup().with_name("copy.jsonl"))
    filled.forget(saved.id, purge=True)
    assert [path for path in (home / "backups").iterdir() if b"zanzibarqx" in path.read_bytes().lower()] == []
    other.data.load(export)
    assert other.count(scope="global") == filled.count(scope="global")


def test_markdown_is_readable_and_stored_text_stays_text(filled, tmp_path):
    filled.remember("Keep `a<b` but not <script>x</script>\n# Heading")
    filled.data.export(tmp_path / "memory.md")
    text = (tmp_path / "memory.md").read_text("utf-8")
    assert "## shop" in text and "**No longer current:** we use npm" in text
    assert "`a<b`" in text and "\\<script>" in text and "\n# Heading" not in text


def test_an_export_never_overwrites_the_store(other):
    with pytest.raises(KeptwellError, match="cannot take the place"):
        other.data.export(other.settings.home / "keptwell.db")


def test_an_export_replaces_an_earlier_one_but_not_a_rules_file(other, repo):
    (repo / "CLAUDE.md").write_text("- We use pnpm\n")
    with pytest.raises(KeptwellError, match="cannot take the place"):
        other.data.export("CLAUDE.md")
    other.data.export("memory.md")
    other.remember("We use bun")
    other.data.export("memory.md")
    assert "bun" in (repo / "memory.md").read_text() and "pnpm" in (repo / "CLAUDE.md").read_text()


@pytest.mark.sqlite_only
@pytest.mark.parametrize("indent", [None, 2])
def test_a_purge_names_an_imported_export_however_it_was_saved(keywords_only, memory, other, tmp_path, indent):
    saved = memory.remember("The walrus sleeps on the ice")
    memory.data.export(path := tmp_path / "export.jsonl")
    path.write_text("\n".join(json.dumps(json.loads(line), indent=indent) for line in path.read_bytes().splitlines()))
    other.data.load(path)
    assert f"the export {path}" in other.forget(saved.uid, purge=True).beyond_reach
