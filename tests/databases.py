"""Throwaway databases on the server that KEPTWELL_TEST_POSTGRES names. Its role must be a superuser."""

import os
import secrets
from urllib.parse import quote, urlsplit

SERVER = os.environ.get("KEPTWELL_TEST_POSTGRES", "")
NO_SERVER = "PostgreSQL cases: run .ci/postgres, or set KEPTWELL_TEST_POSTGRES to the URL of a server with pgvector"


class Databases:
    """Every database and role that it makes begins with its own prefix, so several runs can share a server."""

    def __init__(self, home):
        self._home = home
        self._prefix = f"kw{secrets.token_hex(4)}_"
        self._template = f"template_{self._prefix}"
        self._made = 0

    def __enter__(self):
        import psycopg

        from keptwell.settings import Settings
        from keptwell.store.connect import connect

        self.server = psycopg.connect(SERVER, autocommit=True)
        self.server.execute(f"CREATE DATABASE {self._template}")
        try:
            connect(Settings(home=self._home, database_url=self.url(self._template))).db.close()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        with self.server:
            self.server.execute(f"DROP DATABASE {self._template} WITH (FORCE)")

    def create(self, *, empty=False, options=""):
        """The URL of a new database: a copy of a store that is already set up, or an empty one."""
        self._made += 1
        name = self.name(self._made)
        self.server.execute(f"CREATE DATABASE {name} TEMPLATE {'template0' if empty else self._template} {options}")
        return self.url(name)

    def name(self, suffix):
        return f"{self._prefix}{suffix}"

    def url(self, database, user=None, password=""):
        parts = urlsplit(SERVER)
        if user:
            parts = parts._replace(netloc=f"{user}:{quote(password, safe='')}@{parts.netloc.rpartition('@')[2]}")
        return parts._replace(path=f"/{database}").geturl()

    def clear(self):
        for name in self._named("SELECT datname FROM pg_database"):
            self.server.execute(f"DROP DATABASE {name} WITH (FORCE)")
        for name in self._named("SELECT rolname FROM pg_roles"):
            self.server.execute(f"DROP ROLE {name}")

    def _named(self, query):
        # A team's role is named after its database.
        prefixes = (self._prefix, f"keptwell_{self._prefix}")
        return [f'"{name}"' for (name,) in self.server.execute(query).fetchall() if name.startswith(prefixes)]
