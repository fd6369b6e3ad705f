import pytest

from keptwell.sources import code_index
from keptwell.store import documents

FILLER = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(80))
FILES = {
    "shop/router.py": f"{FILLER}class Router:\n    def add_route(self, path): ...  # registers a route\n",
    "shop/app.py": "from shop.router import Router\n\nrouter = Router()\nfallback = Router()\n",
    "docs/routes.md": "# Routes\n\nRoutes are registered on the router, and never removed from it.\n",
    **{
        f"tests/test_{n}.py": f"def test_routes_are_registered_{n}():\n    Router().add_route('/')\n" for n in range(40)
    },
}


@pytest.fixture
def indexed(lexical, repo, write):
    lexical.ingest(write(repo, FILES), skip_facts=True)
    return lexical


def paths(hits):
    return [hit.meta.get("path") for hit in hits]


def profiled(memory):
    found = documents.profiles(memory.context.db, [memory.workspace], [memory.project.uid])
    return {each.name for each in found}


def test_code_comes_before_the_tests_that_repeat_the_question(indexed):
    assert paths(indexed.search("where are routes registered?"))[0] == "shop/router.py"


def test_a_name_finds_the_chunk_that_defines_it(indexed):
    assert "class Router" in indexed.search("Router")[0].text


def test_a_quotation_finds_its_passage(indexed):
    assert paths(indexed.search("registered on the router"))[0] == "docs/routes.md"


def test_filters_hold_for_the_chunks_of_the_best_files(indexed):
    assert paths(indexed.search("Router", lang="md")) == ["docs/routes.md"]


def test_a_fact_keeps_its_rank(indexed):
    fact = indexed.remember("Routes are registered once, at start-up").id

    def rank():
        return [hit.id for hit in indexed.search("where are routes registered?", 50)].index(fact)

    with_files = rank()
    indexed.context.db.execute("DELETE FROM code_files")
    assert rank() == with_files


def test_a_folder_outside_the_project_is_ranked_by_the_paths_within_it(lexical, tmp_path, write):
    lexical.ingest(write(tmp_path / "tests" / "elsewhere", FILES), skip_facts=True)
    assert paths(lexical.search("where are routes registered?"))[0].endswith("shop/router.py")


def test_profiles_follow_the_documents(indexed, repo, write):
    indexed.context.db.execute("DELETE FROM code_files")  # as in a store from an earlier release
    (repo / "shop/app.py").unlink()
    write(repo, {"shop/router.py": "class Dispatcher: ...\n"})
    indexed.sources.refresh()
    indexed.sources.remove("tests/test_0.py")
    assert profiled(indexed) == FILES.keys() - {"shop/app.py", "tests/test_0.py"}
    assert indexed.context.db.value("SELECT count(*) FROM code_files") == len(FILES) - 2


def test_ask_takes_over_the_profiles_of_files_that_have_not_changed(indexed, repo, write, monkeypatch):
    write(repo, {"shop/app.py": "def zebra(): ...\n"})
    made, profile = [], code_index.profile
    monkeypatch.setattr(code_index, "profile", lambda path, text: made.append(path) or profile(path, text))
    assert [indexed.ask(name)[0].path for name in ("Router", "zebra")] == ["shop/router.py", "shop/app.py"]
    assert FILES.keys() & made == {"shop/app.py"}


def test_a_purge_leaves_no_hash_of_the_words(indexed):
    indexed.forget(indexed.sources.chunks("docs/routes.md")[0].id, purge=True)
    assert profiled(indexed) == FILES.keys() - {"docs/routes.md"}


def test_documents_without_code_are_not_ranked_as_files(lexical, repo, write):
    lexical.ingest(write(repo, {"docs/routes.md": FILES["docs/routes.md"]}))
    assert not profiled(lexical)
    assert "file" not in lexical.search("routes", include_chunks=True)[0].why
