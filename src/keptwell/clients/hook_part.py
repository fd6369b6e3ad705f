"""Keptwell's hooks among the user's own, in a client's JSON settings."""

import re
from dataclasses import dataclass
from typing import Any

from keptwell.clients.formats import jsonc
from keptwell.clients.parts import Part

# The whole command, so that a script of the user's that also calls Keptwell stays theirs.
OUR_HOOK = re.compile(r"""(& )?(['"].*[/\\]|\S*[/\\])?keptwell(\.cmd|\.exe)?['"]? hook( --client [\w-]+)?""")


@dataclass(frozen=True)
class Hooks(Part):
    """For each event, one group of Claude Code's shape, or one bare handler of Cursor's."""

    what = "hooks"
    command: str
    groups: dict[str, dict[str, Any]]
    strict: bool = False
    versioned: bool = False

    def add(self, text: str) -> str:
        jsonc.require(text, self.strict)
        if self.versioned and jsonc.get(text, ["version"]) is None:
            text = jsonc.put(text, ["version"], 1)
        kept = []
        for event, group in self.groups.items():
            # In place: Codex remembers approved hooks by their position, the user's own included.
            groups = jsonc.get(text, ["hooks", event]) or []
            index = next((index for index, old in enumerate(groups) if _is_wholly_ours(old)), len(groups))
            text = jsonc.put(text, ["hooks", event, index], group)
            kept.append(("hooks", event, index))
        return jsonc.drop_all(text, [keys for keys in self.find(text) if keys[:3] not in kept])

    def remove(self, text: str) -> str:
        rest = jsonc.drop_all(text, self.find(text))
        return jsonc.drop(rest, ["version"]) if rest != text and list(jsonc.load(rest)) == ["version"] else rest

    def leads_here(self, text: str) -> bool:
        groups = (jsonc.get(text, ["hooks", event]) or [] for event in self.groups)
        handlers = ([each for group in event for each in _handlers(group) or [group]] for event in groups)
        return all(any(_is_ours(each) and each["command"] == self.command for each in event) for event in handlers)

    def find(self, text: str) -> list[tuple[Any, ...]]:
        """Return the place of each Keptwell hook, or of its group if it shares that with no other."""
        events = jsonc.get(text, ["hooks"]) or {}
        if not isinstance(events, dict):
            raise ValueError("hooks is not an object")
        places: list[tuple[Any, ...]] = []
        for event, groups in events.items():
            for index, group in enumerate(groups if isinstance(groups, list) else ()):
                inner = [
                    ("hooks", event, index, "hooks", at) for at, each in enumerate(_handlers(group)) if _is_ours(each)
                ]
                places += [("hooks", event, index)] if _is_wholly_ours(group) else inner
        return places


def _handlers(group: object) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(OUR_HOOK.fullmatch(str(handler.get("command"))))


def _is_wholly_ours(group: object) -> bool:
    return all(map(_is_ours, _handlers(group) or [group]))
