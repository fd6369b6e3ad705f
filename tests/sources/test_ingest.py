import os
import shutil

import docx
import pytest

from keptwell import KeptwellError, limits
from keptwell.sources import write as writing

GUIDE = "".join(f"## Part {n}\n\n" + f"Shelf {n} of the north hall holds crates. " * 8 + "\n\n" for n in range(12))


def counts(report):
    return report.added, report.updated, report.unchanged, report.removed


def names(sources):
    return [document.name for document in sources.documents()]


def test_a_folder_is_searchable_at_once_and_tagged(lexical, repo, write, git):
    write(repo, {"api/login.py": "def check_password(user):\n    return oauth(user)\n", "docs/a.md": "# Zebra\nText"})
    write(repo, {".env": "A=1", "data.bin2": bytes(range(256)), "pkg/__init__.py": ""})
    before = git(repo, "status", "--porcelain")
    report = lexical.ingest(repo)
    assert (counts(report), report.failed) == ((2, 0, 0, 0), [])
    [hit] = lexical.search("check_password", lang="python", layer="api", kind="source", domain="auth")
    assert (hit.meta["path"], hit.source) == ("api/login.py", lexical.sources.document("login.py").uid)
    assert lexical.sources.text("docs/a.md") == "# Zebra\nText"
    assert git(repo, "status", "--porcelain") == before


def test_refresh_keeps_the_chunks_that_did_not_change(sources, repo, write):
    sources.ingest(write(repo, {"guide.md": GUIDE, "old.txt": "Old", "same.txt": "Same"}))
    before = sources.chunks("guide.md")
    assert counts(sources.refresh()) == (0, 0, 3, 0)
    write(repo, {"guide.md": GUIDE.replace("## Part 3\n", "## Part 3\n\nA new line.\n"), "new.txt": "New"})
    (repo / "old.txt").unlink()
    report = sources.refresh()
    after = sources.chunks("guide.md")
    assert (counts(report), report.chunks) == ((1, 1, 1, 1), 2)
    assert [old.id == new.id for old, new in zip(before, after, strict=True)] == [n != 3 for n in range(12)]
    assert after[-1].meta["line"] == before[-1].meta["line"] + 2
    assert names(sources) == ["guide.md", "new.txt", "same.txt"]


def test_only_changed_chunks_are_embedded_again(memory, repo, write):
    memory.ingest(write(repo, {"guide.md": GUIDE}), wait=True, skip_facts=True)
    write(repo, {"guide.md": "# Title\n\n" + GUIDE.replace("Shelf 5", "Rack 5")})
    memory.sources.refresh()
    write(repo, {"guide.md": "# Title\n\n" + GUIDE.replace("Shelf 5", "Bay 5")})
    memory.wait()
    memory.sources.refresh()
    assert memory.status().unembedded == 1


def test_an_edit_that_keeps_size_and_time_is_noticed(sources, repo, write):
    path = write(repo, {"a.txt": "alpha"}) / "a.txt"
    stat = path.stat()
    sources.ingest(repo)
    write(repo, {"a.txt": "omega"})
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    sources.refresh()
    assert sources.text("a.txt") == "omega"


def test_a_bad_file_is_named_and_its_last_version_stays(sources, repo, write, monkeypatch):
    sources.ingest(write(repo, {"a.json": '{"port": 1}', "big.txt": "small", "b.md": "fine"}))
    monkeypatch.setattr(limits, "FILE_BYTES", 1 << 20)
    write(repo, {"a.json": '{"port": ', "big.txt": "x " * (1 << 20), "b.md": bytes(500), "c.md": "new", "d.pdf": "?"})
    report = sources.refresh()
    reasons = {failure.name: failure.reason for failure in report.failed}
    assert "not valid JSON" in reasons.pop("a.json")
    assert "limit is 1 MB" in reasons.pop("big.txt")
    assert "binary" in reasons.pop("b.md")
    assert "corrupt" in reasons.pop("d.pdf")
    assert [sources.text(name) for name in names(sources)] == ['{\n  "port": 1\n}', "fine", "small", "new"]
    assert sources.repository_status().failed == report.failed
    with pytest.raises(KeptwellError, match=r"Cannot ingest a\.json: it is not valid JSON"):
        sources.ingest(repo / "a.json")


def test_a_nul_costs_no_word_and_no_neighbour(lexical, repo, write):
    lexical.ingest(write(repo, {"a.jsonl": '{"t": "first"}\n{"t": "alpha\\u0000omega"}\n{"t": "last"}\n'}))
    assert all(lexical.search(word) for word in ("first", "alpha", "omega", "last"))
    assert lexical.context.db.check() == []


def test_secrets_never_reach_the_store(lexical, repo, write, home):
    key = "ghp_" + "a1B2c3D4e5" * 4
    lexical.ingest(write(repo, {"a.md": f"# Token {key}\n\nUse {key}. <private>salary 9</private>"}), wait=True)
    lexical.ingest(content=f"{key} is it", title=key)
    lexical.ask(key)
    assert "[redacted]" in lexical.sources.text("a.md")
    files = [path for folder in (home, repo / ".context") for path in folder.rglob("*") if path.is_file()]
    assert not any(secret in path.read_bytes() for path in files for secret in (key.encode(), b"salary"))
    with pytest.raises(KeptwellError, match="secrets"):
        lexical.ingest(write(repo, {".env": "A=1"}) / ".env")


def test_content_is_replaced_by_name_and_only_by_name(lexical, sources):
    first = sources.ingest(content="a;b\nx;y", name="report", format="csv")
    second = sources.ingest(content="def walrus(): ...", name="report", format="code:python")
    assert (second.uid, second.updated, sources.document("report").lang) == (first.uid, 1, "py")
    assert [hit.text for hit in lexical.recent(form="chunk")] == ["def walrus(): ..."]
    untitled = [sources.ingest(content=text, title="Minutes").uid for text in ("Monday", "Tuesday", "Monday")]
    assert untitled[0] == untitled[2] != untitled[1]


def test_a_file_that_git_ignores_stays_if_it_was_named(sources, repo, write):
    write(repo, {".gitignore": "plan.md", "plan.md": "Plan", "a.md": "A", "b.md": "B"})
    sources.ingest(repo / "plan.md")
    sources.ingest(repo)
    write(repo, {".gitignore": "plan.md\nb.md", "plan.md": "Plan two"})
    assert counts(sources.refresh()) == (0, 1, 1, 1)
    sources.remove("plan.md")
    sources.refresh()
    assert names(sources) == ["a.md"]


def test_a_removed_file_stays_out_of_every_worktree_until_it_is_named(lexical, sources, repo, write, git, tmp_path):
    write(repo, {"a.md": "A", "b.md": "B"})
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add both")
    git(repo, "worktree", "add", tmp_path / "side")
    side = lexical.using(cwd=write(tmp_path / "side", {"b.md": "B on the side"})).sources
    sources.ingest(repo)
    side.refresh()
    sources.remove("b.md")
    write(repo, {"b.md": "B again"})
    sources.ingest(repo)
    side.refresh()
    assert "b.md" not in names(sources) + names(side) and sources.removed() == ["b.md"]
    side.ingest("b.md")
    sources.refresh()
    assert (sources.text("b.md"), sources.removed()) == ("B again", [])


def test_refreshing_one_folder_leaves_the_others(sources, repo, write):
    sources.ingest(write(repo, {"a/x.md": "One", "ab/x.md": "One"}))
    write(repo, {"a/x.md": "Two", "ab/x.md": "Two"})
    sources.refresh(repo / "a")
    assert (sources.text("a/x.md"), sources.text("ab/x.md")) == ("Two", "One")
    with pytest.raises(KeptwellError, match="Several documents"):
        sources.document("x.md")


def test_a_folder_outside_the_project_is_refreshed_too(sources, tmp_path, write):
    sources.ingest(write(tmp_path / "tests" / "wiki", {"a.md": "One"}))
    assert sources.document("a.md").layer == "docs"
    shutil.rmtree(tmp_path / "tests")
    assert (sources.refresh().removed, names(sources)) == (1, [])


def test_links_never_lead_a_walk_outside(sources, repo, tmp_path, write, git):
    outside = write(tmp_path / "outside", {"x.md": "Private"})
    write(repo, {"docs/x.md": "Public"})
    git(repo, "add", ".")
    shutil.rmtree(repo / "docs")
    (repo / "docs").symlink_to(outside)
    (repo / "link.md").symlink_to(outside / "x.md")
    assert {failure.name for failure in sources.ingest(repo).failed} == {"docs", "docs/x.md", "link.md"}
    assert (names(sources), sources.ask("private")) == ([], [])


def test_a_write_that_is_cut_short_is_finished_by_the_next_refresh(lexical, repo, write, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(writing, "CHUNKS_PER_TRANSACTION", 5)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing._NewVersion, "_replace_chunks", interrupt)
        lexical.ingest(write(repo, {"guide.md": GUIDE}))
    lexical.sources.refresh()
    assert (lexical.count(form="chunk"), lexical.sources.text("guide.md")) == (12, GUIDE.strip())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "exactly one"),
        ({"content": "a", "url": "b"}, "exactly one"),
        ({"content": " \n"}, "no text"),
        ({"content": b"a"}, "must be text"),
        ({"content": "a", "format": "pdf"}, "by its path"),
        ({"path": "missing.md"}, "no such file"),
        ({"path": "a\0b"}, "not a valid path|no such file"),
        ({"path": "x" * 5000}, "no such file"),
        ({"url": "example"}, "only http"),
    ],
)
def test_bad_input(sources, arguments, cause):
    with pytest.raises(KeptwellError, match=cause):
        sources.ingest(**arguments)


@pytest.mark.parametrize("validator", ["ETag", "Last_Modified"])
def test_a_url_is_read_again_only_when_its_server_says_so(sources, site, validator):
    url = site.serve("/guide", "<title>Guide</title><p>One", "text/html", **{validator: "1"})
    first = sources.ingest(url=f"{url}#top")
    site.serve("/guide", "<title>Guide</title><p>Two", "text/html", **{validator: "1"})
    assert (counts(sources.ingest(url=url)), counts(sources.refresh_urls())) == ((0, 0, 1, 0), (0, 0, 1, 0))
    site.serve("/guide", "<title>Guide</title><p>Three", "text/html", **{validator: "2"})
    assert (sources.refresh_urls().updated, sources.text(first.uid)) == (1, "Three")
    del site.pages["/guide"]
    assert ("404" in sources.refresh_urls().failed[0].reason, sources.text("Guide")) == (True, "Three")


def test_trust_in_a_typed_url_does_not_pass_to_its_redirect(sources, make_site):
    typed, other = make_site(), make_site()
    with pytest.raises(KeptwellError, match="not a public address"):
        sources.ingest(url=typed.redirect("/out", other.serve("/a", "Private")))
    assert other.requests == []


def test_an_emptied_file_is_dropped(sources, repo, write):
    sources.ingest(write(repo, {"a.py": "a = 1", "b.py": "b = 1"}))
    write(repo, {"a.py": "", "b.py": "\n"})
    assert (sources.refresh().removed, names(sources)) == (2, [])


def test_refreshing_another_repository_stays_in_its_project(lexical, make_repo, write):
    other = lexical.using(cwd=write(make_repo("other"), {"a.md": "One"}))
    other.ingest(".")
    assert (lexical.sources.refresh(other.project.folder).project, names(lexical.sources)) == ("other", [])


def test_a_new_version_stays_in_its_pod(lexical):
    pod = lexical.pods.create("launch").uid
    lexical.pods.attach(pod, [lexical.ingest(content="One", name="plan").uid])
    lexical.ingest(content="Two", name="plan")
    assert [document.name for document in lexical.sources.documents([pod])] == ["plan"]


def test_a_file_that_no_checkout_has_is_updated_not_doubled(lexical, repo, write):
    lexical.ingest(write(repo, {"a.md": "One"}))
    lexical.context.db.execute("DELETE FROM document_views")  # as after an import from another machine
    lexical.ingest(write(repo, {"a.md": "Two"}))
    assert [chunk.text for chunk in lexical.recent(form="chunk")] == ["Two"]


def test_a_failed_export_does_not_replace_the_last_good_one(sources, repo, write):
    document = docx.Document()
    document.add_paragraph("Walrus")
    document.save(repo / "plan.docx")
    sources.ingest(write(repo, {"NOTES": "Zebra"}))
    write(repo, {"plan.docx": b"", "NOTES": bytes(500)})
    reasons = {failure.name: failure.reason for failure in sources.refresh().failed}
    assert "it is empty" in reasons["plan.docx"] and "binary" in reasons["NOTES"]
    assert (sources.text("plan.docx"), sources.text("NOTES")) == ("Walrus", "Zebra")


def test_a_script_named_like_an_extension_is_ingested(sources, repo, write):
    sources.ingest(write(repo, {"bin/db": "psql shop", "shop.db": "not text"}))
    assert names(sources) == ["bin/db"]


def test_a_name_or_format_is_not_ignored_for_a_file(sources, repo, write):
    with pytest.raises(KeptwellError, match="only to inline content"):
        sources.ingest(write(repo, {"a.txt": "a;b"}) / "a.txt", format="csv")


def test_what_came_from_a_file_says_so_when_the_file_goes(lexical, repo, write, git):
    lexical.ingest(write(repo, {"docs/adr.md": "We chose Kafka for the queue."}), wait=True)
    lexical.ingest(content="Kafka has brokers", name="elsewhere.md")
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add")
    assert [hit.warnings for hit in lexical.search("kafka")] == [[], [], []]
    git(repo, "rm", "docs/adr.md")
    git(repo, "commit", "-m", "Remove")
    gone = [f"docs/adr.md is gone: removed in commit {git(repo, 'rev-parse', 'HEAD')[:10]}"]
    assert sorted(hit.warnings for hit in lexical.search("kafka")) == [[], gone, gone]


def test_the_reply_says_what_an_open_private_tag_took(lexical):
    report = lexical.ingest(content="# Tags\n\nWrite `a <private> tag`.\n\nOr <private> bare.\n\nLost", name="a.md")
    assert lexical.sources.text("a.md") == "# Tags\n\nWrite `a <private> tag`.\n\nOr [private]"
    assert "redacted: 1." in report.summary() and "Left out of a.md: all from line 5 to the end" in report.summary()
    assert lexical.ingest(content="a <private>b</private>").left_out == []


def test_secrets_in_data_and_tables_never_reach_the_store(lexical):
    secret = "Xk29fj" + "Qp7LmZa1"
    contents = {
        "a.json": '{"environment":[{"name":"DB_PASSWORD","value":"@"}], "api_keys":["@Rr51aaKd"]}',
        "a.html": "<table><tr><th>User<th>Password<tr><td>ana<td>@</table>",
        "a.csv": "user,password,role\nana,@,admin",
        "a.md": "Mi contraseña es @!\n\n私のパスワードは@です。",
    }
    for name, content in contents.items():
        assert lexical.ingest(content=content.replace("@", secret), name=name).redacted
        assert secret[:6] not in lexical.sources.text(name)
