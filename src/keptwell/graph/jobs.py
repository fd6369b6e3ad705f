"""The graph's background work."""

from collections.abc import Mapping
from typing import Any

from keptwell.graph.anchors import locate
from keptwell.scope.context import Context


def _extract(context: Context, payload: Mapping[str, Any]) -> None:
    from keptwell.graph.llm import extract  # loads pydantic

    extract(context, payload["memory"])


HANDLERS = {"extract": _extract, "anchor": locate}
