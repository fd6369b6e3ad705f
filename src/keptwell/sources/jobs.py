"""The jobs that follow from an ingest."""

from collections.abc import Mapping
from typing import Any

from keptwell.scope.context import Context
from keptwell.sources import extraction, ingesting


def _refresh_folder(context: Context, payload: Mapping[str, Any]) -> None:
    ingesting.finish_folder(context, payload["checkout"], payload["name"])


HANDLERS = {
    "folder": _refresh_folder,
    "entities": extraction.link_entities,
    "facts": extraction.extract_facts,
    "topics": extraction.name_topics,
}
