"""Distil a message with `small_model`. That is slow and can fail, so it is a job."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keptwell.atomic import write_private
from keptwell.capture.events import Message, digest
from keptwell.capture.spool import Spool
from keptwell.capture.statements import message_of, save_statements, shown_to, statements_in, where_said
from keptwell.scope.context import Context
from keptwell.store import memories
from keptwell.text.times import moment, now


def distil_later(context: Context, message: Message, turn_id: int | None) -> None:
    """The job names its input and never holds it: a message that is not to be stored waits on this machine."""
    context = where_said(context, message)
    if turn_id is not None:
        context.enqueue("capture.distil", {"turn": turn_id})
        return
    name = digest(message.key)
    held = {"role": message.role, "text": message.text, "via": message.via, "at": (message.at or now()).isoformat()}
    write_private(_held(context, name), json.dumps(held))
    context.enqueue("capture.distil", {"held": name})


def _distil(context: Context, payload: Mapping[str, Any]) -> None:
    turn_id, path = payload.get("turn"), _held(context, payload.get("held", ""))
    if message := _turn(context, turn_id) if turn_id else _read(path):
        found = statements_in(context, message, turn_id, by_model=bool(context.settings.small_model))
        # The model is slow, and the turn may have been forgotten or purged meanwhile.
        if not turn_id or _turn(context, turn_id) == message:
            echoes = shown_to(context) if message.role == "assistant" else None
            save_statements(context, found, message, turn_id, echoes)
        if not turn_id:
            path.unlink(missing_ok=True)


def _turn(context: Context, turn_id: int) -> Message | None:
    turn = memories.find(context.db, turn_id)
    return None if turn is None or turn.ended == "forgotten" else message_of(turn)


def _read(path: Path) -> Message | None:
    if not path.is_file():
        return None
    held = json.loads(path.read_bytes())
    return Message(path.name, held["role"], held["text"], moment(held["at"]), held.get("via", "typed"))


def _held(context: Context, name: str) -> Path:
    return Spool(context.settings).folder / "held" / Path(name).name


HANDLERS = {"distil": _distil}
