"""Settings: `config.toml` in the home folder, overridden by `KEPTWELL_<KEY>` variables."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from keptwell import atomic
from keptwell.errors import InvalidInput, StoreError
from keptwell.text.clean import checked_path, quoted, shorten

CHOICES = {
    "recall_mode": ("lexical", "vector", "hybrid"),
    "capture": ("all", "facts", "off"),
    "capture_projects": ("all", "facts", "off"),
}
SECRETS = ("database_url", "openai_api_key", "anthropic_api_key")
PROVIDERS = ("ollama", "openai", "anthropic")
MODEL_SPELLING = re.compile(rf"({'|'.join(PROVIDERS)})[:/](\S+?)(?:@(https?://\S+))?")
MODEL_EXAMPLES = "ollama:qwen3, anthropic:claude-haiku-4-5, openai:gpt-5-mini or openai:NAME@http://127.0.0.1:8080/v1"
_SWITCHES = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field but `home` and `warnings` is a key of `config.toml`; docs/reference/settings.md explains them."""

    home: Path
    workspace: str = "default"
    database_url: str = field(default="", repr=False)
    no_daemon: bool = False
    idle_minutes: float = 30.0
    busy_seconds: float = 15.0
    recall_mode: str = "hybrid"
    prime_tokens: int = 1200
    embed_model: str = "Xenova/all-MiniLM-L6-v2"
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    pair_model: str = "cross-encoder/nli-deberta-v3-xsmall"
    small_model: str = ""
    frontier_model: str = ""
    openai_api_key: str = field(default="", repr=False)
    anthropic_api_key: str = field(default="", repr=False)
    daily_tokens: int = 2_000_000
    auto_eval: bool = False
    eval_threshold: float = 0.6
    mcp_tools: str = "core"
    capture: str = ""
    """Empty means `all` on SQLite and `facts` on a team store."""
    capture_projects: dict[str, str] = field(default_factory=dict, hash=False)
    confirm_instructions: bool = False
    allowed_folders: tuple[str, ...] = ()
    allowed_hosts: tuple[str, ...] = ()
    allow_skills: tuple[str, ...] = ()
    deny_skills: tuple[str, ...] = ()
    warnings: tuple[str, ...] = field(default=(), compare=False)
    """A sentence for each setting that is not understood, with the nearest right one."""

    @classmethod
    def load(cls, home: str | os.PathLike[str] | None = None, env: Mapping[str, str] | None = None) -> "Settings":
        env = os.environ if env is None else env
        folder = home_folder(home or env.get("KEPTWELL_HOME") or "~/.keptwell")
        path = folder / "config.toml"
        written = _read(path)
        values = {key: parse(key, value, f"in {path}") for key, value in written.items() if key in KEYS}
        # An unknown key is only a warning, so that a file written by a later release still loads.
        warnings = [_unknown(key, value, path, values) for key, value in written.items() if key not in KEYS]
        for variable, text in env.items():
            if variable.startswith("KEPTWELL_") and text:
                if (key := _spelled(variable)) in KEYS:
                    values[key] = parse(key, text, f"in {variable}")
                elif near := get_close_matches(key, KEYS, 1, 0.8):
                    warnings.append(f"There is no setting {variable}. Did you mean KEPTWELL_{near[0].upper()}?")
        return cls(home=folder, warnings=(*warnings, *_misplaced(values)), **values)

    def make_home(self) -> None:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(
                f"Cannot create the home folder {self.home}: {error.strerror}. Set KEPTWELL_HOME to a writable folder."
            ) from error


_DEFAULTS = Settings(home=Path())
KEYS = tuple(each.name for each in fields(Settings) if each.name not in ("home", "warnings"))


def home_folder(given: str | os.PathLike[str] | None = None) -> Path:
    return checked_path(given or os.environ.get("KEPTWELL_HOME") or "~/.keptwell", "home folder").absolute()


def known_key(key: str) -> str:
    if (name := _spelled(key)) not in KEYS:
        near = get_close_matches(name, KEYS)
        raise InvalidInput(f"There is no setting {key!r}. Use one of: {', '.join(near or KEYS)}.")
    return name


def parse(key: str, value: object, where: str = "") -> Any:
    """Turn a value from TOML, or text from the environment or the command line, into the key's type."""
    try:
        parsed = _convert(getattr(_DEFAULTS, key), value)
        for each in parsed.values() if isinstance(parsed, dict) else [parsed]:
            if key in CHOICES and each not in CHOICES[key]:
                raise ValueError(f"one of {', '.join(CHOICES[key])}")
    except ValueError as expected:
        shown = "its value" if key in SECRETS else repr(value)
        raise InvalidInput(f"The setting {f'{key} {where}'.strip()} must be {expected}, not {shown}.") from None
    return parsed


def _convert(default: object, value: object) -> Any:
    if isinstance(default, bool):
        if str(value).lower() not in _SWITCHES:
            raise ValueError("true or false")
        return _SWITCHES[str(value).lower()]
    if isinstance(default, int | float):
        try:
            number = type(default)(str(value))
        except ValueError:
            number = -1
        if not 0 <= number < float("inf"):
            raise ValueError("a whole number, 0 or more" if isinstance(default, int) else "a number, 0 or more")
        return number
    if isinstance(default, tuple):
        return tuple(_items(value))
    if isinstance(default, dict):
        if isinstance(value, dict):
            return value
        return {name.strip(): mode.strip() for name, _, mode in (item.rpartition("=") for item in _items(value))}
    return value if isinstance(value, str) else ",".join(_items(value, "text"))


def _items(value: object, expected: str = "a list of text") -> list[str]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return list(value)
    raise ValueError(expected)


def _spelled(key: str) -> str:
    return key.lower().replace("-", "_").removeprefix("keptwell_")


def _unknown(key: str, value: object, path: Path, values: dict[str, Any]) -> str:
    """Name an unknown key. One that was meant to limit capture does so, since a slip must not store a conversation."""
    said = f"There is no setting {quoted(key)} (in {path})"
    if isinstance(value, dict) and (inside := [name for name in value if _spelled(name) in KEYS]):
        if "capture" in value and value["capture"] in ("off", "facts"):
            values.setdefault("capture", value["capture"])
        return f"{said}. Move {', '.join(inside)} out of that table, to the top of the file."
    near = get_close_matches(key, KEYS, 3)
    meant = "capture_projects" if isinstance(value, dict) else "capture"
    modes = list(value.values()) if isinstance(value, dict) else [value]
    if meant in near and meant not in values and all(mode in ("off", "facts") for mode in modes):
        values[meant] = value
        return f"{said}; it is taken as {meant}. Rename it."
    return f"{said}, so it is ignored. " + (f"Did you mean {near[0]}?" if near else "`keptwell config` lists them all.")


def _misplaced(values: dict[str, Any]) -> Iterator[str]:
    yield from filter(None, (_model_problem(key, value) for key, value in values.items()))
    if "capture" in values.get("capture_projects", ()):
        yield "In config.toml, `capture` stands under [capture_projects], where it names a project. Move it up."


def _model_problem(key: str, spelling: Any) -> str | None:
    """What is wrong with how a model is named, with the nearest right spelling."""
    if not key.endswith("_model") or not spelling or MODEL_SPELLING.fullmatch(spelling.strip()):
        return None
    provider, colon, name = spelling.partition(":")
    if colon and (near := get_close_matches(provider.lower(), PROVIDERS, 1)):
        guess = f"{near[0]}:{name.strip() or 'NAME'}"
    elif key in ("embed_model", "rerank_model", "pair_model"):
        return None  # a name on the hub, or a folder
    elif re.match(r"(?i)claude|anthropic|haiku|sonnet|opus", spelling):
        guess = f"anthropic:{spelling if re.fullmatch(r'claude-.*[0-9].*', spelling) else 'claude-haiku-4-5'}"
    else:
        guess = f"{'openai' if re.match(r'gpt|o[0-9]', spelling) else 'ollama'}:{spelling}"
    said = f"There is no model {quoted(spelling)} for {key}"
    return f"{said}: write PROVIDER:NAME, with one of {', '.join(PROVIDERS)}. Did you mean {shorten(guess, 80)}?"


def _text_of(path: Path) -> str:
    """PowerShell redirects to UTF-16, which is told from UTF-8 as in JSON."""
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    text = data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    return re.sub("(?<==)\xa0|\xa0(?==)", " ", text)  # as copied from a web page


def _read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(_text_of(path))
    except UnicodeError:
        raise InvalidInput(f"Cannot read {path}: it is not UTF-8. Save it in that encoding.") from None
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read {path}: {error}. Correct the file, or delete it.") from error
    return {_spelled(key): value for key, value in table.items()}


def change(home: Path, key: str, value: str | None) -> None:
    """Set a key in `config.toml`, or remove it with None. Comments and other keys stay."""
    import tomlkit

    path = home / "config.toml"
    # A misspelt key that is in the file can be removed by its own name.
    key = _spelled(key) if _spelled(key) in _read(path) and value is None else known_key(key)
    document = tomlkit.parse(_text_of(path))
    for spelling in [name for name in document if _spelled(name) == key and (value is None or name != key)]:
        del document[spelling]
    if value is not None:
        parsed = parse(key, value)
        if problem := _model_problem(key, parsed):
            raise InvalidInput(problem)
        document[key] = list(parsed) if isinstance(parsed, tuple) else parsed
    Settings(home=home).make_home()
    try:
        with atomic.replacing(path.resolve()) as draft:  # A link, as to a folder of dotfiles, stays one.
            draft.write_text(tomlkit.dumps(document), encoding="utf-8")
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from error
