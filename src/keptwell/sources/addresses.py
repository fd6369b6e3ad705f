"""Decide which network addresses a URL may lead to."""

import ipaddress
import socket
from collections.abc import Iterable
from urllib.parse import urlsplit

from keptwell.errors import InvalidInput, Refused

# These IPv6 ranges carry an IPv4 address in their last 32 bits: mapped, compatible and NAT64.
IPV4_CARRIERS = tuple(map(ipaddress.IPv6Network, ("::ffff:0:0/96", "::/96", "64:ff9b::/96")))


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
