import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from keptwell import Memory
from keptwell.settings import Settings


class Site:
    """A loopback web server. `pages` maps a path to (status, headers, body)."""

    def __init__(self, tls):
        self.pages, self.requests = {}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.requests.append((self.path, self.headers))
                status, headers, body = site.pages.get(self.path, (404, {}, b""))
                validators = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
                if any(name in headers and headers[name] == self.headers[asked] for name, asked in validators.items()):
                    status, body = 304, b""
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.host = f"127.0.0.1:{self.port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, path, text, media_type="text/plain", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = (
            200,
            {"Content-Type": media_type, **headers},
            text.encode() if isinstance(text, str) else text,
        )
        return f"http://{self.host}{path}"

    def redirect(self, path, target):
        self.pages[path] = (302, {"Location": target}, b"")
        return f"http://{self.host}{path}"


@pytest.fixture
def make_site():
    sites = []

    def make(tls=None):
        sites.append(Site(tls))
        return sites[-1]

    yield make
    for site in sites:
        site.server.shutdown()
        site.server.server_close()


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture
def write():
    def files(folder, contents):
        for name, content in contents.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return files


@pytest.fixture
def lexical(store_env, home, repo):
    """A memory with no embedding model, for what does not depend on one."""
    with Memory.open(cwd=repo, settings=Settings(home=home, database_url=store_env, recall_mode="lexical")) as opened:
        yield opened


@pytest.fixture
def sources(lexical):
    return lexical.sources
