from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from keptwell import Memory
from keptwell.settings import Settings


@dataclass
class Member:
    name: str
    url: str
    clone: Path
    memory: Memory
    connection: object

    def sql(self, statement, *params):
        """Plain SQL, as this person could send it with psql: the rows, or else how many were changed."""
        cursor = self.connection.execute(statement, params or None)
        return cursor.fetchall() if cursor.description else cursor.rowcount


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def machine(databases, closing, tmp_path_factory, repo):
    """Opens a store from a home folder of its own."""

    def open_on(url, cwd=repo, home=None, recall_mode="lexical", **more):
        home = home or tmp_path_factory.mktemp("machine")
        settings = Settings(home=home, database_url=url, recall_mode=recall_mode, **more)
        return closing(Memory.open(cwd=cwd, settings=settings))

    return open_on


@pytest.fixture
def plain(databases, closing):
    import psycopg

    return lambda url: closing(psycopg.connect(url, autocommit=True))


@pytest.fixture
def url(databases):
    return databases.create()


@pytest.fixture
def team(url, closing, home, repo, git):
    from keptwell.scope.team import Team

    git(repo, "remote", "add", "origin", "https://example.com/acme/shop.git")
    return closing(Team(Settings(home=home, database_url=url), cwd=repo))


@pytest.fixture
def join(team, databases, machine, plain, repo, git, tmp_path):
    """Adds a person, who clones the shop on a machine of their own."""

    def add(name, *, granted=True, **settings):
        role, clone = databases.name(name), tmp_path / name / "shop"
        url = team.add(role, ["shop"] if granted else []).database_url
        git(tmp_path, "clone", "-q", repo, clone)
        git(clone, "remote", "set-url", "origin", "git@example.com:acme/shop.git")
        return Member(role, url, clone, machine(url, clone, **settings), plain(url))

    return add


@pytest.fixture
def ana(join):
    return join("ana")


@pytest.fixture
def ben(join):
    return join("ben")
