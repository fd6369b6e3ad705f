"""Distil a message with `small_model`. That is slow and can fail, so it is a job."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keptwell.atomic import write_json
from keptwell.capture.events import Message, digest
from keptwell.capture.spool import Spool
from keptwell.capture.statements import Statements, message_of, shown_to
from keptwell.scope.context import Context
from keptwell.store import memories
from keptwell.text.times import moment, now


def distil_later(said: Statements) -> None:
    """The job names its input and never holds it: a message that is not to be stored waits on this machine."""
    message, name = said.message, digest(said.message.key)
    if said.turn_id is None:
        held = {"role": message.role, "text": message.text, "via": message.via, "at": (message.at or now()).isoformat()}
        write_json(_held(said.context, name), held)
    said.context.enqueue("capture.distil", {"held": name} if said.turn_id is None else {"turn": said.turn_id})


def _distil(context: Context, payload: Mapping[str, Any]) -> None:
    turn_id, path = payload.get("turn"), _held(context, payload.get("held", ""))
    if message := _turn(context, turn_id) if turn_id else _read(path):
        said = Statements(context, message, turn_id)
        found = said.find(by_model=bool(context.settings.small_model))
        # The model is slow, and the turn may have been forgotten or purged meanwhile.
        if not turn_id or _turn(context, turn_id) == message:
            said.save(found, shown_to(context) if message.role == "assistant" else None)
        if not turn_id:
            path.unlink(missing_ok=True)


def _turn(context: Context, turn_id: int) -> Message | None:
    turn = memories.find(context.db, turn_id)
    return None if turn is None or turn.ended == "forgotten" else message_of(turn)


def _read(path: Path) -> Message | None:
    held = json.loads(path.read_bytes()) if path.is_file() else None
    return Message(path.name, **held | {"at": moment(held["at"])}) if held else None


def _held(context: Context, name: str) -> Path:
    return Spool(context.settings).folder / "held" / Path(name).name


HANDLERS = {"distil": _distil}
