"""Become the one daemon of a home folder: `python -m keptwell.daemon HOME`."""

import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from keptwell import git, link

# These describe whoever happened to start the daemon. Each connection brings its own.
CALLER_VARIABLES = ("KEPTWELL_", "CLAUDE", *git.LOCATIONS)
DETACHED = "--detached"
LONGEST_LOG = 1 << 20


def main(home: Path) -> None:
    from keptwell.daemon.listener import Listener

    gc.set_threshold(20_000)  # as for the command
    os.chdir(home.anchor)
    overrides = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(CALLER_VARIABLES)}
    try:
        listener = Listener.claim(home)
    except OSError as error:  # The log is in the same folder, so it may be no place to say so.
        _announce(f"{error}\n".encode(errors="replace"))
        sys.exit(1)
    _announce(link.LISTENING)
    if listener is None:
        return
    # Callers can connect from here on, and wait in the backlog while the rest loads.
    _start_log(home)
    from keptwell.daemon.server import Daemon

    sys.setswitchinterval(0.0005)  # until background work gives way, a request waits this long after each system call
    daemon = Daemon(home, listener)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: daemon.leave())
    daemon.serve(overrides)
    # A job that is still running is taken up again by the next daemon.
    os._exit(0)


def _leave_process_tree() -> None:
    """Clients kill their whole process tree when they exit.

    The child starts afresh, since macOS's system libraries may crash in a process that was only forked.
    """
    if sys.platform != "win32" and DETACHED not in sys.argv:
        if os.fork():
            os._exit(0)
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:], DETACHED])


def _announce(line: bytes) -> None:
    """Tell the process that started this one that a daemon is listening, or why not, and let go of its pipe."""
    with suppress(OSError):  # It did not wait.
        os.write(1, line)
    os.dup2(2, 1)


def _start_log(home: Path) -> None:
    log = home / "daemon.log"
    if log.exists() and log.stat().st_size > LONGEST_LOG:
        os.truncate(log, 0)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=logging.WARNING)


if __name__ == "__main__":
    _leave_process_tree()
    main(Path(sys.argv[1]).absolute())
