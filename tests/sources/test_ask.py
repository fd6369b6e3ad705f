import pytest

FILES = {
    "shop/router.py": 'class Router:\n    """Registers routes."""\n\n    def add_route(self, path, view): ...\n',
    "shop/app.py": "from shop.router import Router\n\nrouter = Router()\nfallback = Router()\n",
    "shop/auth.py": '"""Checks passwords at login."""\n\ndef verify(user, password): ...\n',
    "shop/patterns.js": "export const SHAPES = [/a/, /b/]\n",
    "shop/orders.go": "package shop\n\nfunc SaveOrder(order Order) {}\n",
    "tests/test_router.py": "def test_add_route_registers_routes():\n    Router().add_route('/', None)\n",
    "docs/routes.md": "# Routes\n\nRoutes are registered on the router.\n",
}


@pytest.fixture(autouse=True)
def files(repo, write):
    write(repo, FILES)


@pytest.fixture(params=["memory", "lexical"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("where are routes registered?", "shop/router.py"),
        ("Router", "shop/router.py"),
        ("where is Router.add_route defined", "shop/router.py"),
        ("how does authentication work", "shop/auth.py"),
        ("how are orders saved", "shop/orders.go"),
        ("which tests cover adding a route", "tests/test_router.py"),
        ("what does app.py do with the router", "shop/app.py"),
    ],
)
def test_the_best_file_comes_first(either, query, path):
    assert either.ask(query)[0].path == path


def test_meaning_finds_a_file_that_shares_no_word(memory):
    assert memory.ask("sign-in credentials validation")[0].path == "shop/auth.py"


@pytest.mark.parametrize("query", ["zebra crossing", '"*) OR (', "the", "???"])
def test_a_question_that_matches_nothing(lexical, query):
    assert lexical.ask(query) == []


def test_the_answer_is_written_with_signatures_and_lines(lexical, repo):
    lexical.using(cwd=repo / "docs").ask("add_route", limit=1)
    assert (repo / ".context/query-context.md").read_text() == (
        "# add_route\n\n## Files\n1. shop/router.py\n    1: class Router\n    4: def add_route(self, path, view)\n"
    )
    assert lexical.count() == 0


def test_the_index_follows_the_checkout(lexical, repo, write):
    assert lexical.ask("verify")[0].path == "shop/auth.py"
    (repo / "shop/auth.py").rename(repo / "shop/login.py")
    write(repo, {"shop/app.py": "def zebra(): ...".encode("utf-16")})
    assert [[file.path for file in lexical.ask(word)] for word in ("verify", "zebra")] == [
        ["shop/login.py"],
        ["shop/app.py"],
    ]


def test_a_relevant_note_lifts_its_file_and_no_other_note_changes_anything(either):
    question = "how are routes registered and saved"
    before = str(either.sources.answer(question))
    either.sources.note("the redaction logic lives in shop/patterns.js.")
    either.sources.note("lunch is saved for Friday, see the code in shop/auth.py for the rota")
    assert str(either.sources.answer(question)) == before
    answer = either.sources.answer("how does redaction work?")
    assert answer.files[0].path == "shop/patterns.js"
    assert "## Notes\n- [" in str(answer)
    assert (
        [note.text for note in answer.notes]
        == answer.files[0].notes
        == ["the redaction logic lives in shop/patterns.js."]
    )


def test_a_note_follows_its_file_through_a_rename(lexical, repo, git):
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add")
    lexical.sources.note("the redaction logic lives in shop/patterns.js")
    git(repo, "mv", "shop/patterns.js", "shop/shapes.js")
    answer = lexical.sources.answer("how does redaction work?")
    assert [file.path for file in answer.files] == ["shop/shapes.js"]
    for text in (str(answer), lexical.sources.read_memory()):
        assert "shop/patterns.js was renamed to shop/shapes.js" in text
