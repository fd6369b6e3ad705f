"""Settings: `config.toml` in the home folder, overridden by `KEPTWELL_<KEY>` variables."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from keptwell import atomic
from keptwell.errors import InvalidInput, StoreError
from keptwell.text.clean import checked_path

CHOICES = {
    "recall_mode": ("lexical", "vector", "hybrid"),
    "capture": ("all", "facts", "off"),
    "capture_projects": ("all", "facts", "off"),
}
SECRETS = ("database_url", "openai_api_key", "anthropic_api_key")
_SWITCHES = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field but `home` is a key of `config.toml`; docs/settings.md explains them."""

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

    @classmethod
    def load(cls, home: str | os.PathLike[str] | None = None, env: Mapping[str, str] | None = None) -> "Settings":
        env = os.environ if env is None else env
        folder = home_folder(home or env.get("KEPTWELL_HOME") or "~/.keptwell")
        path = folder / "config.toml"
        # Unknown keys are passed over, so that a file written by a later release still loads.
        values = {key: parse(key, value, f"in {path}") for key, value in _read(path).items() if key in KEYS}
        for key in KEYS:
            if value := env.get(variable := f"KEPTWELL_{key.upper()}"):
                values[key] = parse(key, value, f"in {variable}")
        return cls(home=folder, **values)

    def make_home(self) -> None:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(
                f"Cannot create the home folder {self.home}: {error.strerror}. Set KEPTWELL_HOME to a writable folder."
            ) from error


_DEFAULTS = Settings(home=Path())
KEYS = tuple(each.name for each in fields(Settings) if each.name != "home")


def home_folder(given: str | os.PathLike[str] | None = None) -> Path:
    return checked_path(given or os.environ.get("KEPTWELL_HOME") or "~/.keptwell", "home folder").absolute()


def known_key(key: str) -> str:
    name = key.lower().removeprefix("keptwell_").replace("-", "_")
    if name not in KEYS:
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


def _read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read {path}: {error}. Correct the file, or delete it.") from error
    return {key.lower(): value for key, value in table.items()}


def change(home: Path, key: str, value: str | None) -> None:
    """Set a key in `config.toml`, or remove it with None. Comments and other keys stay."""
    import tomlkit

    key, path = known_key(key), home / "config.toml"
    _read(path)
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
    for spelling in [name for name in document if name.lower() == key and (value is None or name != key)]:
        del document[spelling]
    if value is not None:
        parsed = parse(key, value)
        document[key] = list(parsed) if isinstance(parsed, tuple) else parsed
    Settings(home=home).make_home()
    try:
        with atomic.replacing(path) as draft:
            draft.write_text(tomlkit.dumps(document), encoding="utf-8")
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from error
