"""The `keptwell` command."""

import atexit
import gc
import sys


def main() -> None:
    """Run the command line.

    Clients start `hook` on every prompt and keep `mcp` running all day, so those two skip the
    command-line framework and load only the standard library.
    """
    gc.set_threshold(20_000)  # with Python's default, looking for cycles takes a fifth of the time of imports
    atexit.register(gc.freeze)  # and the last look, at exit, would take as long again
    command, *arguments = sys.argv[1:] or [""]
    if command == "hook" and "--help" not in arguments:
        from keptwell.hooks import process

        # Never a usage error: its exit status would make the client discard the user's prompt.
        process.run(_option(arguments, "--client"))
    elif command == "mcp" and _has_only(arguments, "--tools"):
        from keptwell.daemon import relay

        relay.run(_option(arguments, "--tools"))
    else:
        from keptwell import cli

        cli.main()


def _option(arguments: list[str], name: str) -> str | None:
    for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
        if argument == name:
            return following
        if argument.startswith(f"{name}="):
            return argument.partition("=")[2]
    return None


def _has_only(arguments: list[str], name: str) -> bool:
    value = _option(arguments, name)
    return arguments in ([], [name, value], [f"{name}={value}"])


if __name__ == "__main__":
    main()
