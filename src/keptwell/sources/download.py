"""Download a URL, checking the address at every redirect."""

import ipaddress
import socket
import ssl
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

import httpx2 as httpx

from keptwell.errors import InvalidInput, Refused
from keptwell.sources.files import check_size
from keptwell.sources.readers.formats import known_lang

MAX_REDIRECTS = 10
STEP_SECONDS = 20
TOTAL_SECONDS = 120
DEFAULT_PORTS = {"http": 80, "https": 443}
MEDIA_TYPES = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/markdown": "md",
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    "application/json": "json",
    "application/x-ndjson": "jsonl",
    "application/yaml": "yaml",
    "application/toml": "toml",
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": "pptx",
}
# These IPv6 ranges carry an IPv4 address in their last 32 bits: mapped, compatible and NAT64.
IPV4_CARRIERS = tuple(map(ipaddress.IPv6Network, ("::ffff:0:0/96", "::/96", "64:ff9b::/96")))


@dataclass(frozen=True, slots=True)
class Download:
    data: bytes
    lang: str
    charset: str | None
    etag: str | None
    last_modified: str | None


def checked_url(text: str) -> str:
    """The URL without its fragment, which no server sees."""
    return str(_parse(text.strip()).copy_with(fragment=None))


def origin_of(url: str) -> str:
    """The entry of `allowed_hosts` that covers just this URL's host and port."""
    parsed = _parse(url)
    return parsed.netloc.decode("ascii") + ("" if parsed.port else f":{DEFAULT_PORTS[parsed.scheme]}")


def fetch(url: str, allowed: Sequence[str], etag: str | None = None, modified: str | None = None) -> Download | None:
    """The page, or None if it has not changed since the server gave these validators."""
    conditions = {"If-None-Match": etag, "If-Modified-Since": modified}
    headers = {name: value for name, value in conditions.items() if value and value.isascii()}
    target, deadline = _parse(url), time.monotonic() + TOTAL_SECONDS
    try:
        for _ in range(MAX_REDIRECTS + 1):
            # A client for each hop, so that no connection or cookie passes from one host to another.
            with httpx.Client(timeout=STEP_SECONDS, trust_env=False, verify=_certificates()) as client:
                response = _send(client, target, allowed, headers)
                if response.status_code == httpx.codes.NOT_MODIFIED and headers:
                    return None
                if not response.has_redirect_location:
                    return _page(response, target, deadline)
                target = _parse(str(target.join(response.headers["location"])))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InvalidInput(f"the download failed ({error or type(error).__name__}); try again later") from error
    raise InvalidInput(f"it redirects more than {MAX_REDIRECTS} times")


@cache
def _certificates() -> ssl.SSLContext:
    """Made apart from the client, which ignores the environment, so that SSL_CERT_FILE counts."""
    return httpx.create_ssl_context()


def _parse(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, ValueError) as error:
        raise InvalidInput(f"it is not a valid URL ({error})") from None
    if url.scheme not in DEFAULT_PORTS or not url.raw_host or (url.port or 0) > 65535:
        raise InvalidInput("only http and https URLs can be fetched; give one that starts with https://")
    if url.userinfo:
        raise InvalidInput("the URL holds a user name or password; download the page and ingest the file")
    return url


def _send(client: httpx.Client, url: httpx.URL, allowed: Sequence[str], headers: dict[str, str]) -> httpx.Response:
    host = url.raw_host.decode("ascii")
    *others, last = permitted_addresses(host, url.port or DEFAULT_PORTS[url.scheme], allowed)
    headers = {"Host": url.netloc.decode("ascii"), "User-Agent": "keptwell", "Accept-Encoding": "gzip", **headers}

    def send(address: str) -> httpx.Response:
        pinned = url.copy_with(host=address)
        request = client.build_request("GET", pinned, headers=headers, extensions={"sni_hostname": host})
        return client.send(request, stream=True)

    for address in others:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return send(address)
    return send(last)


def _page(response: httpx.Response, url: httpx.URL, deadline: float) -> Download:
    if not response.is_success:
        raise InvalidInput(f"the server answered {response.status_code} {response.reason_phrase}")
    if (length := response.headers.get("content-length", "")).isdecimal():
        check_size(int(length))
    # Layers of compression multiply, and would be unpacked before their size could be checked.
    if response.headers.get("content-encoding", "identity").lower() not in ("identity", "gzip", "deflate"):
        raise InvalidInput("the server sent it in an encoding that was not asked for")
    data = bytearray()
    for part in response.iter_bytes():
        data += part
        check_size(len(data))
        if time.monotonic() > deadline:
            raise InvalidInput(f"the download took more than {TOTAL_SECONDS} seconds; try again later")
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    lang = MEDIA_TYPES.get(media_type) or known_lang(url.path) or "txt"
    if not media_type and data[:200].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        lang = "html"
    validators = response.headers.get("etag"), response.headers.get("last-modified")
    return Download(bytes(data), lang, response.charset_encoding, *validators)


def permitted_addresses(host: str, port: int, allowed: Iterable[str]) -> list[str]:
    """Resolve a host once. The caller connects to these addresses, so a second answer cannot differ."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InvalidInput(f"the host {host} was not found; check the address and the network") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(map(is_public, addresses)) and not any(_names(entry, host, port) for entry in allowed):
        name = f"[{host}]" if ":" in host else host
        raise Refused(f"{host} is not a public address; to allow it, add {name}:{port} to the setting allowed_hosts")
    return addresses


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in carrier for carrier in IPV4_CARRIERS):
            ip = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)
        elif ip.is_site_local:
            return False
        else:
            ip = ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def _names(entry: str, host: str, port: int) -> bool:
    """Whether an entry of `allowed_hosts` (a host, a host and port, or a URL) covers this host and port."""
    if entry == host:
        return True
    try:
        parts = urlsplit(entry if "//" in entry else f"//{entry}")
        return (parts.hostname or "").rstrip(".") == host.rstrip(".") and parts.port in (None, port)
    except ValueError:
        return False
