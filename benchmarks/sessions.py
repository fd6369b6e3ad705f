"""People's real sessions, and the model-labelled list of the messages in them that hold something lasting."""

import json
from collections.abc import Iterator
from pathlib import Path

from keptwell.capture.events import Message, own_words
from keptwell.capture.transcripts.reader import Bookmark, Transcript

PROJECTS = ("git-sync", "context-evaluator")


class Labels:
    def __init__(self, file: Path, project: str) -> None:
        rows = json.loads(file.read_text("utf-8"))
        self.rows = [row for row in rows if row["file"].startswith(f"{project}/")]

    def of(self, message: str) -> dict[str, str] | None:
        """The row that labels a message `rule`, `fact` or `maybe`."""
        return next((row for row in self.rows if message.strip().startswith(row["starts"].strip()[:80])), None)


def typed_messages(folder: Path) -> Iterator[str]:
    for file in sorted(folder.rglob("*.jsonl")):
        transcript = Transcript.open(file)
        for batch in transcript.read(Bookmark()) if transcript else ():
            for event in batch.events:
                if isinstance(event, Message) and event.role == "user" and event.via == "typed":
                    yield own_words(event.text)
