"""Run a skill's code in a Monty worker: a subprocess whose only way out is the functions that `host.py` gives it."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from keptwell.errors import KeptwellError
from keptwell.skills.standalone.effects import Stop

try:
    import pydantic_monty as monty
except ImportError:  # it is not built for Windows on ARM
    monty = None  # type: ignore[assignment]

MAX_SECONDS = 10.0
MAX_MEMORY = 512_000_000
MAX_HOST_CALLS = 50_000
MODULES = (
    *("base64", "collections", "copy", "csv", "dataclasses", "datetime", "decimal", "fnmatch"),
    *("functools", "hashlib", "itertools", "json", "math", "os", "pathlib", "random", "re"),
    *("statistics", "time", "tomllib", "typing", "unicodedata"),
)
STUBS = """\
from typing import Any, NoReturn
def read_text(path: str) -> str: ...
def write_text(path: str, text: str) -> None: ...
def exists(path: str) -> bool: ...
def list_files(glob: str = "**") -> list[str]: ...
def run(argv: list[str], cwd: str = ".", timeout: float = 120) -> dict[str, Any]: ...
def kw_step(step: str) -> None: ...
def kw_fail(message: str) -> NoReturn: ...
def kw_deliver(path: str) -> None: ...
def kw_slot(step: str, prompt: str) -> Any: ...
def kw_agent(step: str, prompt: str, siblings: list[str]) -> Any: ...
def kw_ask(step: str, question: str) -> Any: ...
def kw_call(step: str, inputs: dict[str, Any]) -> Any: ...
"""
TYPE_ERROR = re.compile(r"^\S+?:(\d+):\d+: \w+\[[\w-]+\] (.*)$", re.MULTILINE)
# What a host function may raise into the skill, whose code can catch it.
CATCHABLE = (OSError, ValueError, TypeError)

Functions = Mapping[str, Callable[..., Any]]


def execute(
    code: str, variables: dict[str, Any], functions: Functions, *, now: datetime, environment: Mapping[str, str]
) -> Any:
    """The value of the code's last expression. Raises `Stop` if it fails or passes a limit.

    The clock stands at `now`, which also seeds `random`, so that a paused run replays exactly.
    """
    _require_monty()
    policy: monty.OSPolicy = {"datetime": now, "sleep": "zero", "random_start": {"seed": now.isoformat()}}
    try:
        with _session(os_policy=policy) as session:
            state = session.feed_start(code, inputs=variables, print_callback=lambda *_: None)
            while not isinstance(state, monty.MontyComplete):
                state = _answer(state, functions, environment)
            return state.output
    except monty.MontyError as error:
        raise Stop(_explain(error, code)) from None


def type_errors(code: str) -> list[tuple[int, str]]:
    """Line numbers and messages, for code that only defines things."""
    _require_monty()
    try:
        with _session(type_check=True, type_check_stubs=STUBS, type_check_format="concise") as session:
            session.feed_run(code)
    except monty.MontyTypingError as error:
        found = TYPE_ERROR.findall(error.display())
        return [(int(line), message) for line, message in found] or [(0, error.display())]
    except (monty.MontySyntaxError, monty.MontyRuntimeError) as error:
        return [(next((frame.line for frame in error.traceback()), 0), str(error))]
    except monty.MontyError as error:
        return [(0, str(error))]
    return []


def _require_monty() -> None:
    if monty is None:
        raise KeptwellError(
            "Skills cannot run here: their sandbox, pydantic-monty, is not installed. "
            "On Windows on ARM, install Keptwell with an x64 Python."
        )


@contextlib.contextmanager
def _session(**options: Any) -> Iterator[monty.MontySession]:
    limits: monty.ResourceLimits = {
        "max_feed_duration_secs": MAX_SECONDS,
        "max_memory": MAX_MEMORY,
        "max_suspensions": MAX_HOST_CALLS,
    }
    pool = monty.Monty(binary_path=_worker(), min_processes=0, max_processes=1, request_timeout=MAX_SECONDS + 30)
    with pool, pool.checkout(script_name="skill.py", limits=limits, **options) as session:
        yield session


@functools.cache
def _worker() -> Path | None:
    """Monty looks beside the interpreter, which misses a package installed anywhere else."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("pydantic-monty-runtime") or ():
            if file.name in ("monty", "monty.exe") and Path(file.locate()).is_file():
                return Path(file.locate())
    return None


def _answer(state: Any, functions: Functions, environment: Mapping[str, str]) -> Any:
    if isinstance(state, monty.NameLookupSnapshot):
        known = functions.get(state.variable_name)
        return state.resume(value=known) if known else state.resume()
    if not isinstance(state, monty.FunctionSnapshot):
        raise Stop("a skill cannot use async code")
    name = str(state.function_name)
    if state.is_os_function:
        return state.resume({"return_value": _system_call(name, state.args, environment)})
    if name not in functions:
        return state.resume({"exception": NameError(f"name {name!r} is not defined")})
    try:
        value = functions[name](*state.args, **state.kwargs)
    except CATCHABLE as error:
        return state.resume({"exception": error})
    return state.resume({"return_value": value})


def _system_call(name: str, args: tuple[Any, ...], environment: Mapping[str, str]) -> Any:
    if name == "os.environ":
        return dict(environment)
    if name == "os.getenv":
        return environment.get(*args)
    if name == "import":
        raise Stop(f"the sandbox has no module {args[0]}; it has {', '.join(MODULES)}")
    raise Stop(f"the sandbox has no {name}; use read_text, write_text, exists or list_files")


def _explain(error: monty.MontyError, code: str) -> str:
    crashed = isinstance(error, monty.MontyCrashedError)
    if (crashed and getattr(error, "timed_out", False)) or "time limit exceeded" in str(error):
        return f"the skill's code ran past its time limit of {MAX_SECONDS:g} s"
    if isinstance(error.exception(), MemoryError):
        return f"the skill's code passed its memory limit of {MAX_MEMORY // 10**6} MB"
    if "suspension limit" in str(error):
        return f"the skill passed its limit of {MAX_HOST_CALLS:,} steps and host calls"
    if crashed:
        return f"the sandbox crashed: {error}"
    frames = error.traceback() if isinstance(error, monty.MontyRuntimeError) else []
    lines = code.split("\n")
    if frames and 0 < frames[-1].line <= len(lines):
        return f"{error}, in `{lines[frames[-1].line - 1].strip()[:160]}`"
    return str(error)
