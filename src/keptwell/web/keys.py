"""The dashboard's secrets. Each is derived from the token, and none gives the token away."""

import hmac
import secrets
import time

LINK_SECONDS = 3600
ONCE_SECONDS = 120


class Keys:
    def __init__(self, token: str) -> None:
        self._token = token
        self._spent: set[str] = set()
        # Browsers send a cookie to every port of its host. Tied to a path that no other program can guess,
        # this one never reaches another local server.
        self.root = f"/{self._sign('root')[:16]}"
        self.cookie = self._sign("cookie")

    def ticket(self, *, once: bool = False) -> str:
        """What signs a browser in. One that is passed on a command line, where others can see it, works `once`."""
        expires = int(time.time()) + (ONCE_SECONDS if once else LINK_SECONDS)
        claim = f"{expires}.{secrets.token_hex(4)}" if once else str(expires)
        return f"{claim}.{self._sign(f'ticket {claim}')}"

    def redeem(self, ticket: str) -> bool:
        claim, _, signature = ticket.rpartition(".")
        if not _same(signature, self._sign(f"ticket {claim}")) or ticket in self._spent:
            return False
        expires, _, once = claim.partition(".")
        if once:
            self._spent.add(ticket)
        return time.time() < int(expires)

    def is_cookie(self, value: str) -> bool:
        return _same(value, self.cookie)

    def is_bearer(self, authorization: str) -> bool:
        scheme, _, token = authorization.partition(" ")
        return scheme.lower() == "bearer" and _same(token.strip(), self._token)

    def _sign(self, purpose: str) -> str:
        return hmac.new(self._token.encode(), purpose.encode("utf-8", "replace"), "sha256").hexdigest()[:32]


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode("utf-8", "replace"), expected.encode())
