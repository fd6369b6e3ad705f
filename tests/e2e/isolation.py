"""Run a command where a real client can reach nothing: loopback only, no inherited variables, no survivors.

`command()` builds the command line. It runs this file as the first process of the new namespaces.
"""

import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

# The clients start login shells, which would read the machine's variables back in from these.
SHELL_PROFILES = ("/etc/profile", "/etc/bash.bashrc")
SET_INTERFACE_FLAGS = 0x8914
UP = 1


def command(*argv):
    as_root = ["--map-root-user"] if os.geteuid() else []
    return [
        "unshare",
        *as_root,
        "--net",
        "--mount",
        "--pid",
        "--mount-proc",
        "--kill-child",
        sys.executable,
        __file__,
        *argv,
    ]


def is_possible():
    return bool(shutil.which("unshare")) and not subprocess.run(command("/bin/true"), capture_output=True).returncode


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"] and __file__ in Path("/proc/1/cmdline").read_text()


def main(argv):
    import fcntl

    if os.getpid() != 1:
        sys.exit("Start this through command(): it changes the mounts and the network of its namespace.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    for profile in filter(os.path.exists, SHELL_PROFILES):
        subprocess.run(["mount", "--bind", os.devnull, profile], check=True)
    child = os.posix_spawn(argv[0], argv, os.environ)
    while (ended := os.wait())[0] != child:  # Orphans, such as the daemon, are ours to reap.
        pass
    return os.waitstatus_to_exitcode(ended[1])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
