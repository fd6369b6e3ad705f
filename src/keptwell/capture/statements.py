"""From what was distilled out of a message to the facts that are saved."""

from collections.abc import Iterable

from keptwell.capture.echoes import Echoes
from keptwell.capture.events import Message
from keptwell.facts.distil import Distilled
from keptwell.records import Citation, Draft
from keptwell.scope.context import Context
from keptwell.scope.sessions import Shown
from keptwell.store import memories
from keptwell.text.redact import only_redactions


def drafts_from(
    found: Iterable[Distilled], message: Message, turn_id: int | None, echoes: Echoes | None
) -> list[Draft]:
    """The origin is the speaker's, so only the user's own words can set a rule or retire a fact."""
    return [
        Draft(
            text=each.text,
            origin=message.role,
            type=each.type,
            confidence=each.confidence,
            at=message.at,
            cites=Citation(turn_id, each.start, each.end) if turn_id else Citation(),
        )
        for each in found
        if not only_redactions(each.text) and not (echoes and echoes.repeats(each.text))
    ]


def shown_to(context: Context) -> Echoes:
    """What this session has been shown."""
    echoes = Echoes()
    ids = memories.ids_of(context.db, list(Shown(context.settings.home, context.session).uids()))
    echoes.add(record.text for record in memories.load(context.db, ids.values()))
    return echoes
