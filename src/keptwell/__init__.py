"""One current, private memory for every coding agent."""

# Hooks import this package on every prompt, so even `typing` is left out and each name loads on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from keptwell.exports import *  # noqa: F403

__version__ = "0.1.0"

# What most programs need is taken from its own module. The rest comes from `exports`, which loads every feature.
_COMMON = {
    "memory": ("Memory",),
    "records": ("Episode", "Hit", "Record", "Saved", "Turn"),
    "errors": ("InvalidInput", "KeptwellError", "ModelError", "NotFound", "Refused", "StoreError"),
}


def __getattr__(name: str) -> object:
    if name[:1].isupper() or name == "__all__":
        from importlib import import_module

        home = next((module for module, names in _COMMON.items() if name in names), "exports")
        if hasattr(module := import_module(f"keptwell.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'keptwell' has no attribute {name!r}")
