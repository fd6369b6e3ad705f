"""Read a transcript on from where the last reader stopped."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from keptwell.capture.events import digest
from keptwell.capture.intake import Intake
from keptwell.capture.modes import capture_mode
from keptwell.capture.transcripts.reader import Batch, Place, Transcript
from keptwell.scope.context import Context
from keptwell.store import capture
from keptwell.text.clean import clean, shorten


def situate(context: Context, client: str, session: str, cwd: str) -> Context:
    """The context in which a conversation took place. Its folder may be gone, or on another machine."""
    folder = Path(cwd or Path.home())
    if not folder.is_absolute():
        folder = Path(Path.home().anchor, str(folder).replace("\\", "/"))
    name = shorten(clean(session), 150) or None
    return replace(context, cwd=folder.resolve(), chosen=None, session=name, agent=client)


def mode_in(context: Context) -> str:
    return capture_mode(context.settings, str(context.cwd), (context.project.name, context.project.uid))


def follow(context: Context, transcript: Transcript, intake: Intake) -> Iterator[Batch]:
    """Take in the new lines, pausing after each batch. The place moves only once a batch is stored."""
    for batch in transcript.read(Place(*capture.place(context.db, _key(transcript)))):
        intake.take(batch.events)
        _move(context, transcript, batch.place)
        yield batch


def pass_over(context: Context, transcript: Transcript) -> None:
    """What was said while capture was off stays uncaptured when it is turned on again."""
    _move(context, transcript, transcript.end())


def _move(context: Context, transcript: Transcript, place: Place) -> None:
    capture.move(context.db, context.workspace, context.project.uid, _key(transcript), place.offset, place.seal)


def _key(transcript: Transcript) -> str:
    return digest(os.path.normcase(transcript.path.resolve()))
