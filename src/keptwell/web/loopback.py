"""Listen on this machine only."""

import socket

from keptwell.errors import InvalidInput

HOSTS = ("127.0.0.1", "localhost", "[::1]")
"""What a request's `Host` may be, less its port."""


class CannotListen(InvalidInput):
    """The port is taken, or may not be used."""


def listen(port: int) -> socket.socket:
    """Port 0 is any that is free."""
    try:
        listening = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        reason = (getattr(error, "strerror", None) or str(error)).partition(" (")[0]
        raise CannotListen(f"Cannot listen on port {port}: {reason}. Choose another with `--port`.") from error
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening
