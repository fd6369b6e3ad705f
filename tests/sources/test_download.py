import gzip
import socket
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from keptwell import KeptwellError, limits
from keptwell.errors import Refused
from keptwell.sources import download
from keptwell.sources.download import fetch, is_public, permitted_addresses


@pytest.fixture
def resolver(monkeypatch):
    """Maps a name to its answers, one list for each look-up. Only loopback resolves besides."""
    real, answers = socket.getaddrinfo, {}

    def look_up(host, port, *arguments, **options):
        if host == "127.0.0.1":
            return real(host, port, *arguments, **options)
        if not answers.get(host):
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in answers[host].pop(0)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "192.168.0.9",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "::",
        "fe80::1",
        "fd00::1",
        "fec0::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


def test_a_name_passes_only_if_every_address_is_public(resolver):
    resolver["docs.test"] = [["93.184.216.34", "2606:2800::1"], ["93.184.216.34", "127.0.0.1"]]
    assert permitted_addresses("docs.test", 443, []) == ["93.184.216.34", "2606:2800::1"]
    with pytest.raises(Refused, match=r"docs\.test:443 to the setting allowed_hosts"):
        permitted_addresses("docs.test", 443, [])


def test_the_address_that_was_checked_is_the_one_used(site, resolver):
    site.serve("/a", "hello")
    resolver["wiki.test"] = [["127.0.0.1"]]
    assert fetch(f"http://wiki.test:{site.port}/a", ["WIKI.test"]).data == b"hello"
    assert site.requests[0][1]["Host"] == f"wiki.test:{site.port}"


def test_a_host_that_is_not_allowed_gets_no_request(make_site):
    allowed, other = make_site(), make_site()
    target = other.serve("/private", "private")
    for url in (target, allowed.redirect("/out", target)):
        with pytest.raises(Refused, match="not a public address"):
            fetch(url, [allowed.host])
    assert (len(allowed.requests), other.requests) == (1, [])


def test_redirects_are_followed_but_not_for_ever(site):
    site.serve("/new.md", "moved")
    page = fetch(site.redirect("/old", "new.md"), [site.host])
    assert (page.data, page.lang) == (b"moved", "md")
    with pytest.raises(KeptwellError, match="redirects more than"):
        fetch(site.redirect("/loop", "/loop"), [site.host])


def test_only_http_is_fetched(site, tmp_path):
    for url in (tmp_path.as_uri(), site.redirect("/file", tmp_path.as_uri())):
        with pytest.raises(KeptwellError, match="only http and https"):
            fetch(url, [site.host])


def test_validators_spare_the_download(site):
    url = site.serve("/a", "hello", ETag='"1"')
    assert fetch(url, [site.host], etag='"1"') is None
    assert fetch(url, [site.host], etag='"0"').etag == '"1"'


def test_the_size_limit_counts_unpacked_bytes(site, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1 << 20)
    with pytest.raises(Refused, match="limit is 1 MB"):
        fetch(site.serve("/big", gzip.compress(bytes(2 << 20)), Content_Encoding="gzip"), [site.host])


def test_an_error_status_is_named(site):
    with pytest.raises(KeptwellError, match="404 Not Found"):
        fetch(f"http://{site.host}/missing", [site.host])


def test_https_checks_the_name_although_it_connects_by_address(make_site, resolver, tmp_path, monkeypatch):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=wiki.test")
    today = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, today - timedelta(1), today + timedelta(1))
    certificate = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("wiki.test")]), False)
    pem = tmp_path / "wiki.pem"
    pem.write_bytes(
        certificate.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
        + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    server.load_cert_chain(pem)
    client.load_verify_locations(pem)
    monkeypatch.setattr(download, "_certificates", lambda: client)
    site = make_site(tls=server)
    site.serve("/", "hello")
    resolver |= {"wiki.test": [["127.0.0.1"]], "other.test": [["127.0.0.1"]]}
    assert fetch(f"https://wiki.test:{site.port}/", ["wiki.test"]).data == b"hello"
    with pytest.raises(KeptwellError, match="certificate verify failed"):
        fetch(f"https://other.test:{site.port}/", ["other.test"])


def test_layers_of_compression_are_refused(site):
    url = site.serve("/a", gzip.compress(gzip.compress(b"a")), Content_Encoding="gzip, gzip")
    with pytest.raises(KeptwellError, match="encoding"):
        fetch(url, [site.host])
